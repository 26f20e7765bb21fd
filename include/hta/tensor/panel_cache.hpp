#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "hta/storage/buffer.hpp"
#include "hta/tasks/task.hpp"
#include "hta/tensor/contraction_plan.hpp"

namespace hta::detail {

/// The packed operands that every rank keeps. All ranks hold the same account, which changes only
/// as statements are submitted, so each knows without asking which tiles another needs. It has one
/// number for each packing and rank: the rank keeps the panels whose `end` is within it.
///
/// An iteration reads its packings in a cycle, for which evicting the oldest is the worst rule. So
/// what fits stays until its tensor changes, or until it has missed its turn. What a single product
/// used before its tensor last changed is not kept again until a second asks for it.
class PanelCache {
 public:
  struct Entry {
    std::vector<int> ranks;          ///< Empty while nothing is kept.
    std::vector<index_t> granted;    ///< Bytes, for each of `ranks`.
    std::vector<BufferRef> buffers;  ///< This rank's, by `place`.
    int requests = 0;
    bool repaid = true;
    index_t last_product = 0;
  };

  /// Drops everything.
  void set_limit(index_t bytes) {
    *this = {};
    limit_ = bytes;
  }

  index_t limit() const { return limit_; }

  void begin_product() {
    constexpr index_t memory = 4096;
    if (++product_ % memory != 0) return;
    for (auto& [array, entries] : arrays_) {
      std::erase_if(entries, [&](const auto& item) {
        return item.second.ranks.empty() && item.second.last_product + memory < product_;
      });
    }
    std::erase_if(arrays_, [](const auto& item) { return item.second.empty(); });
  }

  /// Notes that the current product reads a packing. The entry is valid until the next product.
  Entry& request(std::uint64_t array, const Packing& packing) {
    Entry& entry = arrays_[array][packing.key];
    if (entry.requests++ > 0) patience_ = std::max(patience_, 2 * (product_ - entry.last_product));
    entry.last_product = product_;
    return entry;
  }

  /// Grants the packing, on each of its ranks, what room there is to outlast its product. That
  /// leaves a part of the budget to panels that are shared within one product.
  void admit(Entry& entry, const Packing& packing, const std::vector<int>& ranks, index_t element) {
    if (!entry.repaid && entry.requests == 1) return;
    if (entry.ranks.empty()) entry.ranks = ranks;
    entry.granted.resize(ranks.size());
    entry.buffers.resize(packing.own_panels);
    for (std::size_t k = 0; k < ranks.size(); ++k) {
      const index_t wanted = packing.shares[k] * element - entry.granted[k];
      if (wanted == 0) continue;
      if (ranks[k] >= std::ssize(kept_)) kept_.resize(ranks[k] + 1);
      if (wanted > room(ranks[k]) - limit_ / 4) drop_overdue();
      const index_t more = std::min(wanted, room(ranks[k]) - limit_ / 4);
      entry.granted[k] += more;
      kept_[ranks[k]] += more;
    }
  }

  /// The bytes of the budget that are not granted.
  index_t room(int rank) const { return limit_ - (rank < std::ssize(kept_) ? kept_[rank] : 0); }

  void array_changed(std::uint64_t array) {
    const auto found = arrays_.find(array);
    if (found == arrays_.end()) return;
    for (auto& [key, entry] : found->second) {
      if (entry.requests > 0) entry.repaid = entry.requests > 1;
      entry.requests = 0;
      drop(entry);
    }
  }

  /// Ranks may destroy an array at different times, so only the memory goes, not the entries.
  void array_destroyed(std::uint64_t array) {
    const auto found = arrays_.find(array);
    if (found == arrays_.end()) return;
    for (auto& [key, entry] : found->second) entry.buffers.clear();
  }

 private:
  void drop(Entry& entry) {
    for (std::size_t k = 0; k < entry.ranks.size(); ++k) kept_[entry.ranks[k]] -= entry.granted[k];
    entry = {{}, {}, {}, entry.requests, entry.repaid, entry.last_product};
  }

  void drop_overdue() {
    if (std::exchange(swept_, product_) == product_) return;
    for (auto& [array, entries] : arrays_) {
      for (auto& [key, entry] : entries) {
        if (entry.last_product + patience_ < product_) drop(entry);
      }
    }
  }

  index_t limit_ = 0;
  index_t product_ = 0;
  index_t swept_ = 0;
  index_t patience_ = 128;     ///< In products: twice the longest wait seen between two uses.
  std::vector<index_t> kept_;  ///< Bytes, by rank.
  std::map<std::uint64_t, std::map<std::uint64_t, Entry>> arrays_;
};

}  // namespace hta::detail
