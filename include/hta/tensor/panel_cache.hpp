#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "hta/runtime/task.hpp"
#include "hta/tensor/product_plan.hpp"

namespace hta::detail {

/// The packed operands that every rank keeps. All ranks hold the same account, which changes only
/// as statements are submitted, so each knows without asking which tiles another needs.
///
/// An iteration reads its panels in a cycle, for which evicting the oldest is the worst rule. So a
/// panel that fits stays until its tensor changes, or until it has missed its turn. One that a
/// single product used before its tensor last changed is not kept again until a second asks for it.
class PanelCache {
 public:
  static constexpr index_t default_limit = index_t{256} << 20;

  struct Entry {
    PacketRef packet;   ///< On the panel's own rank.
    index_t bytes = 0;  ///< Not 0 while the panel is kept.
    int rank = 0;
    int requests = 0;
    bool repaid = true;
    index_t last_product = 0;
  };

  /// Drops everything.
  void set_limit(index_t bytes) {
    *this = {};
    limit_ = bytes;
  }

  void begin_product() {
    constexpr index_t memory = 4096;
    if (++product_ % memory != 0) return;
    for (auto& [array, entries] : arrays_) {
      std::erase_if(entries, [&](const auto& item) {
        return item.second.bytes == 0 && item.second.last_product + memory < product_;
      });
    }
    std::erase_if(arrays_, [](const auto& item) { return item.second.empty(); });
  }

  /// Notes that the current product reads a panel. The entry is valid until the next product.
  Entry& request(std::uint64_t array, const OperandPanel& panel) {
    Entry& entry = arrays_[array][panel.key];
    if (entry.requests++ > 0) patience_ = std::max(patience_, 2 * (product_ - entry.last_product));
    entry.last_product = product_;
    entry.rank = panel.rank;
    return entry;
  }

  /// Whether the panel, about to be made, will outlast its product. Such panels leave a part of
  /// the budget to those that are shared within one product.
  bool admit(Entry& entry, index_t bytes) {
    if (!entry.repaid && entry.requests == 1) return false;
    bytes += entry_overhead;
    const index_t room = limit_ - limit_ / 4 - bytes;
    if (kept_[entry.rank] > room) drop_overdue();
    if (kept_[entry.rank] > room) return false;
    entry.bytes = bytes;
    kept_[entry.rank] += bytes;
    return true;
  }

  /// Room for a panel until `give_back`.
  bool borrow(int rank, index_t bytes) {
    if (kept_[rank] + bytes > limit_) return false;
    kept_[rank] += bytes;
    return true;
  }

  void give_back(int rank, index_t bytes) { kept_[rank] -= bytes; }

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
    for (auto& [key, entry] : found->second) entry.packet.reset();
  }

 private:
  static constexpr index_t entry_overhead = 512;

  void drop(Entry& entry) {
    give_back(entry.rank, std::exchange(entry.bytes, 0));
    entry.packet.reset();
  }

  void drop_overdue() {
    if (std::exchange(swept_, product_) == product_) return;
    for (auto& [array, entries] : arrays_) {
      for (auto& [key, entry] : entries) {
        if (entry.bytes > 0 && entry.last_product + patience_ < product_) drop(entry);
      }
    }
  }

  index_t limit_ = default_limit;
  index_t product_ = 0;
  index_t swept_ = 0;
  index_t patience_ = 128;  ///< In products: twice the longest wait seen between two uses.
  std::map<int, index_t> kept_;
  std::map<std::uint64_t, std::unordered_map<std::string, Entry>> arrays_;
};

}  // namespace hta::detail
