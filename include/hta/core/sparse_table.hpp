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
    if (low == entries_.size() || entries_[low].key != key)
      entries_.insert(low, {key, Owned<T>(new T())});
    return *entries_[low].value;
  }

  const Entry* begin() const { return entries_.begin(); }
  const Entry* end() const { return entries_.end(); }
  void clear() { entries_.clear(); }

 private:
  List<Entry> entries_;
};

}  // namespace hta::detail
