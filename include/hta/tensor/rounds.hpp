#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "hta/core/index.hpp"

namespace hta::detail {

/// A list of work that all ranks cut into the same rounds, though each may keep only its own items.
template <class Item>
class Rounds {
 public:
  /// `elements` is at least what the item moves between ranks.
  void add(Item item, index_t elements) {
    items_.push_back(std::move(item));
    starts_.push_back(std::exchange(total_, total_ + elements));
    ++count_;
  }

  /// `keeps` may also edit the item.
  template <class Predicate>
  void keep_if(const Predicate& keeps) {
    std::vector<Item> items;
    std::vector<index_t> starts;
    for (std::size_t k = 0; k < items_.size(); ++k) {
      if (!keeps(items_[k])) continue;
      items.push_back(std::move(items_[k]));
      starts.push_back(starts_[k]);
    }
    items_ = std::move(items);
    starts_ = std::move(starts);
  }

  const std::vector<Item>& items() const { return items_; }

  /// Calls `round(span of items)` for every round, of about `elements` over all ranks. There are
  /// no more rounds than items were added, and some may be empty.
  template <class Round>
  void for_each(index_t elements, const Round& round) const {
    if (count_ == 0) return;
    const index_t size = std::max(elements, total_ / count_ + 1);
    std::size_t begin = 0;
    for (index_t start = 0; start <= total_; start += size) {
      std::size_t end = begin;
      while (end < items_.size() && starts_[end] < start + size) ++end;
      round(std::span(items_).subspan(begin, end - begin));
      begin = end;
    }
  }

 private:
  std::vector<Item> items_;
  std::vector<index_t> starts_;
  index_t total_ = 0;
  index_t count_ = 0;
};

}  // namespace hta::detail
