#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>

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

  bool same_route(const ReplicaKey& other) const {
    return array == other.array && transfer.tile == other.transfer.tile &&
           transfer.peer == other.transfer.peer;
  }

  bool operator<(const ReplicaKey& other) const {
    return array != other.array ? array < other.array : precedes(transfer, other.transfer);
  }
};

/// A box that has been sent. It is dense, `offset` bytes into the buffer whose part `part` it is.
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
  /// A box that holds the transfer's, which now counts as just used; or null. It has a buffer only at
  /// the receiving end.
  const Replica* find(std::uint64_t array, const Transfer& transfer) {
    return entries_.empty() ? nullptr : search({array, transfer});
  }

  [[gnu::noinline]] const Replica* search(const ReplicaKey& key) {
    const auto from = entries_.upper_bound(key);
    auto at = from;
    // A box that holds this one sorts before it. Both ends look equally far.
    for (int tries = 0; tries < 16 && at != entries_.begin(); ++tries) {
      if (!(--at)->first.same_route(key)) break;
      if (!at->first.transfer.box.contains(key.transfer.box)) continue;
      Ledger& ledger = *at->second.ledger;
      ledger.ages.splice(ledger.ages.end(), ledger.ages, at->second.age);
      return &at->second.replica;
    }
    return nullptr;
  }

  /// Changes nothing if it throws.
  [[gnu::noinline]] void insert(const ReplicaKey& key, const Replica& replica, index_t bytes,
                                bool external) {
    const Transfer& transfer = key.transfer;
    Ledger& ledger = ledger_of(route(transfer.outgoing, transfer.peer));
    Ages age(1);
    const auto at = entries_.try_emplace(key).first;
    Entry& entry = at->second;
    try {
      entry.place = places_.insert(static_cast<index_t>(at->first.array), transfer.box, &at->first);
    } catch (...) {
      entries_.erase(at);
      throw;
    }
    entry.replica = replica;
    entry.bytes = bytes + 1024;
    entry.external = external;
    entry.ledger = &ledger;
    entry.age = age.begin();
    age.front() = &at->first;
    ledger.ages.splice(ledger.ages.end(), age);
    ledger.bytes += entry.bytes;
    externals_ += entry.external ? 1 : 0;
  }

  /// Drops the least recently used boxes of one route, but never the last.
  [[gnu::noinline]] void evict(int route_number, std::size_t budget) {
    Ledger& ledger = ledger_of(route_number);
    while (ledger.bytes > budget && ledger.ages.size() > 1) {
      erase(entries_.find(*ledger.ages.front()));
    }
  }

  [[gnu::noinline]] void invalidate(std::uint64_t array, const AnyBox& written) {
    if (entries_.empty() || written.empty()) return;
    places_.for_each_near(static_cast<index_t>(array), written, [&](const ReplicaKey* key) {
      if (key->transfer.box.overlaps(written)) erase(entries_.find(*key));
    });
  }

  /// Ranks may destroy an array at different times, so its entries stay, without their memory.
  [[gnu::cold]] void forget(std::uint64_t array) {
    for (auto at = entries_.lower_bound({array, {.tile = -1}});
         at != entries_.end() && at->first.array == array; ++at) {
      at->second.replica.buffer.reset();
    }
  }

  /// Drops the boxes of wrapped arrays, or all.
  [[gnu::cold]] void drop(bool all) {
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
    Ages::iterator age;
    Places::Handle place;
  };

  using Entries = std::map<ReplicaKey, Entry>;

  [[gnu::noinline]] Ledger& ledger_of(int route_number) { return ledgers_[route_number]; }

  [[gnu::noinline]] void erase(Entries::iterator at) {
    at->second.ledger->bytes -= at->second.bytes;
    at->second.ledger->ages.erase(at->second.age);
    places_.erase(at->second.place);
    externals_ -= at->second.external ? 1 : 0;
    entries_.erase(at);
  }

  Entries entries_;
  Places places_;
  std::size_t externals_ = 0;
  SparseTable<Ledger> ledgers_;
};

}  // namespace hta::detail
