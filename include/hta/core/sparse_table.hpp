#pragma once

#include <cstddef>
#include <utility>

#include "hta/core/list.hpp"

namespace hta::detail {

/// Values for a few of many numbers, such as a rank's peers, in increasing order. They never move.
template <class T>
class SparseTable {
 public:
  struct Entry {
    int key;
    Owned<T> value;
  };

  /// Adds a default value if there is none. Changes nothing if it throws.
  [[gnu::noinline]] T& operator[](int key) {
    std::size_t low = 0;
    for (std::size_t high = entries_.size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      entries_[middle].key < key ? low = middle + 1 : high = middle;
    }
    if (low == entries_.size() || entries_[low].key != key) add(low, key);
    return *entries_[low].value;
  }

  const Entry* begin() const { return entries_.begin(); }
  const Entry* end() const { return entries_.end(); }

  /// Keeps the values' memory.
  void clear() {
    for (; !entries_.empty(); entries_.pop_back()) {
      *entries_.back().value = T();
      spare_.push_back(std::move(entries_.back().value));
    }
  }

 private:
  void add(std::size_t at, int key) {
    entries_.reserve(entries_.size() + 1);
    if (spare_.empty()) {
      spare_.reserve(entries_.capacity());
      spare_.push_back(Owned<T>(new T()));
    }
    entries_.insert(at, {key, std::move(spare_.back())});
    spare_.pop_back();
  }

  List<Entry> entries_;
  List<Owned<T>> spare_;  ///< It has room for all values.
};

}  // namespace hta::detail
