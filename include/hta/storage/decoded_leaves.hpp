#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "hta/core/limits.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"
#include "hta/core/share.hpp"
#include "hta/core/spin_lock.hpp"
#include "hta/layout/codec.hpp"
#include "hta/storage/pool.hpp"

namespace hta::detail {

/// Bytes that no longer change: a compressed leaf, or what that decodes to.
struct Payload : Counted {
  Allocation bytes;
  std::uint64_t checksum = 0;
};

/// The compressed leaves that a rank has decoded last. They are found by their contents, so a write
/// need not tell it, and it serves other ranks' leaves too. Any thread may call it.
class DecodedLeaves {
 public:
  explicit DecodedLeaves(const Limits& limits) : limits_(limits) {}

  HTA_ONCE Shared<Payload> find(const Codec* codec, std::uint64_t key) {
    const std::lock_guard guard(lock_);
    for (Entry& entry : entries_) {
      if (entry.key != key || entry.codec.get() != codec) continue;
      entry.last_use = ++uses_;
      return entry.leaf;
    }
    return nullptr;
  }

  HTA_ONCE void keep(std::shared_ptr<const Codec> codec, std::uint64_t key, Shared<Payload> leaf) {
    const std::size_t most_bytes = limits_.reuse_bytes / 32;
    const std::size_t bytes = leaf->bytes.size();
    if (bytes > most_bytes) return;
    const std::lock_guard guard(lock_);
    while (bytes_ + bytes > most_bytes || entries_.size() == most_entries) {
      std::swap(*std::ranges::min_element(entries_, {}, &Entry::last_use), entries_.back());
      bytes_ -= entries_.back().leaf->bytes.size();
      entries_.pop_back();
    }
    entries_.push_back({std::move(codec), key, std::move(leaf), ++uses_});
    bytes_ += bytes;
  }

  /// While no task runs.
  HTA_ONCE void clear() {
    entries_.clear();
    bytes_ = 0;
  }

 private:
  static constexpr std::size_t most_entries = 256;

  struct Entry {
    std::shared_ptr<const Codec> codec;
    std::uint64_t key;
    Shared<Payload> leaf;
    std::uint64_t last_use;
  };

  const Limits& limits_;
  SpinLock lock_;
  List<Entry> entries_;
  std::size_t bytes_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace hta::detail
