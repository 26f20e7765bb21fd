#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <utility>

#include "hta/core/sparse_table.hpp"
#include "hta/layout/box_index.hpp"
#include "hta/network/message.hpp"
#include "hta/network/network.hpp"
#include "hta/plan/plan.hpp"
#include "hta/storage/buffer.hpp"
#include "hta/storage/store.hpp"

namespace hta::detail {

/// A box of an array, and the rank with which it travels.
struct ReplicaKey {
  std::uint64_t array = 0;
  Transfer transfer{};

  bool operator<(const ReplicaKey& other) const {
    return array != other.array ? array < other.array : precedes(transfer, other.transfer);
  }
};

/// A box that has been sent. It, or its head, is `offset` bytes into the buffer whose part `part`
/// it is.
struct Replica {
  BufferRef buffer;
  std::size_t part = 0;
  index_t offset = 0;
  AnyBox held;
};

/// The boxes that this rank has received, and those that it knows its peers to hold. Both ends of
/// a pair make the same calls in the same order, at submission, so they agree without messages.
class Replicas {
 public:
  /// A box that holds the transfer's, which now counts as just used; or null. It has a buffer only
  /// at the receiving end.
  const Replica* find(std::uint64_t array, const Transfer& transfer) {
    return entries_.empty() && recent_.empty() ? nullptr : search(array, transfer);
  }

  /// Changes nothing if it throws.
  [[gnu::noinline]] void insert(const ReplicaKey& key, Replica replica, index_t bytes,
                                bool external) {
    if (recent_.size() == most_recent) file_recent();
    Ledger& ledger = ledger_of(route(key.transfer.outgoing, key.transfer.peer));
    recent_.reserve(most_recent);
    recent_.push_back(
        {key, {std::move(replica), static_cast<std::size_t>(bytes) + 1024, external, &ledger}});
    ledger.bytes += recent_.back().entry.bytes;
  }

  /// Drops the least recently used boxes of one route, but never the last.
  [[gnu::noinline]] void evict(int route_number, std::size_t budget) {
    Ledger& ledger = ledger_of(route_number);
    if (ledger.bytes > budget) file_recent();
    while (ledger.bytes > budget && ledger.ages.size() > 1) {
      erase(entries_.find(*ledger.ages.front()));
    }
  }

  [[gnu::noinline]] void invalidate(std::uint64_t array, const AnyBox& written) {
    recent_.remove_if([&](const Recent& each) {
      const bool stale = each.key.array == array && each.key.transfer.box.overlaps(written);
      if (stale) each.entry.ledger->bytes -= each.entry.bytes;
      return stale;
    });
    if (entries_.empty() || written.empty()) return;
    places_.for_each_near(static_cast<index_t>(array), written, [&](const ReplicaKey* key) {
      if (key->transfer.box.overlaps(written)) erase(entries_.find(*key));
    });
  }

  /// Ranks may destroy an array at different times, so its entries stay, without their memory.
  [[gnu::cold]] void forget(std::uint64_t array) {
    for (Recent& each : recent_) {
      if (each.key.array == array) each.entry.replica.buffer.reset();
    }
    for (auto at = entries_.lower_bound({array, {.tile = -1}});
         at != entries_.end() && at->first.array == array; ++at) {
      at->second.replica.buffer.reset();
    }
  }

  /// Drops the boxes of wrapped arrays, or all.
  [[gnu::cold]] void drop(bool all) {
    recent_.remove_if([&](const Recent& each) {
      if (all || each.entry.external) each.entry.ledger->bytes -= each.entry.bytes;
      return all || each.entry.external;
    });
    for (auto at = entries_.begin(); at != entries_.end() && (all || externals_ > 0);) {
      const auto entry = at++;
      if (all || entry->second.external) erase(entry);
    }
  }

 private:
  using Ages = std::list<const ReplicaKey*>;
  using Places = BoxIndex<const ReplicaKey*>;

  struct Ledger {
    Ages ages;
    std::size_t bytes = 0;
  };

  struct Entry {
    Replica replica;
    std::size_t bytes = 0;
    bool external = false;
    Ledger* ledger = nullptr;
    Ages::iterator age{};
    Places::Handle place{};
  };

  /// In a loop, a box is usually overwritten a statement or two after it has travelled. So the
  /// newest few stay out of the trees until an answer depends on them.
  struct Recent {
    ReplicaKey key;
    Entry entry;
  };

  static constexpr std::size_t most_recent = 8;

  using Entries = std::map<ReplicaKey, Entry>;

  [[gnu::noinline]] Ledger& ledger_of(int route_number) { return ledgers_[route_number]; }

  [[gnu::noinline]] const Replica* search(std::uint64_t array, const Transfer& transfer) {
    const auto same_route = [&](const ReplicaKey& key) {
      return key.array == array && key.transfer.tile == transfer.tile &&
             key.transfer.peer == transfer.peer && key.transfer.outgoing == transfer.outgoing;
    };
    if (std::any_of(recent_.begin(), recent_.end(),
                    [&](const Recent& each) { return same_route(each.key); })) {
      file_recent();
    }
    if (entries_.empty()) return nullptr;
    auto at = entries_.upper_bound({array, transfer});
    // A box that holds this one sorts before it. Both ends look equally far.
    for (int tries = 0; tries < 16 && at != entries_.begin(); ++tries) {
      if (!same_route((--at)->first)) break;
      if (!at->first.transfer.box.contains(transfer.box)) continue;
      file_recent();
      Ledger& ledger = *at->second.ledger;
      ledger.ages.splice(ledger.ages.end(), ledger.ages, at->second.age);
      return &at->second.replica;
    }
    return nullptr;
  }

  [[gnu::noinline]] void file_recent() {
    std::size_t filed = 0;
    try {
      for (; filed < recent_.size(); ++filed) file(recent_[filed]);
    } catch (...) {
      recent_.remove_if([&](const Recent& each) { return &each < recent_.data() + filed; });
      throw;
    }
    recent_.clear();
  }

  /// Changes nothing if it throws.
  void file(Recent& recent) {
    Ages age(1);
    const auto at = entries_.try_emplace(recent.key).first;
    try {
      recent.entry.place =
          places_.insert(static_cast<index_t>(at->first.array), at->first.transfer.box, &at->first);
    } catch (...) {
      entries_.erase(at);
      throw;
    }
    Entry& entry = at->second = std::move(recent.entry);
    entry.age = age.begin();
    age.front() = &at->first;
    entry.ledger->ages.splice(entry.ledger->ages.end(), age);
    externals_ += entry.external ? 1 : 0;
  }

  [[gnu::noinline]] void erase(Entries::iterator at) {
    at->second.ledger->bytes -= at->second.bytes;
    at->second.ledger->ages.erase(at->second.age);
    places_.erase(at->second.place);
    externals_ -= at->second.external ? 1 : 0;
    entries_.erase(at);
  }

  List<Recent> recent_;  ///< The oldest first.
  Entries entries_;
  Places places_;
  std::size_t externals_ = 0;
  SparseTable<Ledger> ledgers_;
};

}  // namespace hta::detail
