#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>

#include "hta/layout/box_index.hpp"
#include "hta/runtime/network.hpp"
#include "hta/runtime/store.hpp"

namespace hta::detail {

/// Orders transfers alike at both their ends.
struct TransferKey {
  std::uint64_t store = 0;
  index_t tile = 0;
  int peer = 0;
  Region box{};

  static TransferKey of(const Transfer& transfer) {
    return {transfer.store->id(), transfer.store->layout().number(transfer.tile), transfer.peer,
            transfer.box};
  }

  bool same_route(const TransferKey& other) const {
    return store == other.store && tile == other.tile && peer == other.peer;
  }

  /// Of boxes with one corner the largest comes first, since it may hold the others.
  bool operator<(const TransferKey& other) const {
    if (store != other.store) return store < other.store;
    if (tile != other.tile) return tile < other.tile;
    if (peer != other.peer) return peer < other.peer;
    for (int d = 0; d < max_rank; ++d) {
      if (box.begin[d] != other.box.begin[d]) return box.begin[d] < other.box.begin[d];
      if (box.end[d] != other.box.end[d]) return box.end[d] > other.box.end[d];
    }
    return false;
  }
};

/// The boxes that this rank has received, and those that it knows its peers to hold. Both ends of
/// a pair make the same calls in the same order, at submission, so they agree without messages.
class Replicas {
 public:
  /// A box that holds the key's, which now counts as just used; or null. It has a packet only at
  /// the receiving end.
  [[gnu::noinline]] const Replica* find(const TransferKey& key) {
    const auto from = entries_.upper_bound(key);
    auto at = from;
    // A box that holds this one sorts before it. Both ends look equally far.
    for (int tries = 0; tries < 16 && at != entries_.begin(); ++tries) {
      if (!(--at)->first.same_route(key)) break;
      if (!at->first.box.contains(key.box)) continue;
      Ledger& ledger = *at->second.ledger;
      ledger.ages.splice(ledger.ages.end(), ledger.ages, at->second.age);
      return &at->second.replica;
    }
    return nullptr;
  }

  /// Changes nothing if it throws.
  [[gnu::noinline]] void insert(const Transfer& transfer, const Replica& replica) {
    Ledger& ledger = ledger_of(transfer.outgoing, transfer.peer);
    Ages age(1);
    const auto at = entries_.try_emplace(TransferKey::of(transfer)).first;
    Entry& entry = at->second;
    try {
      entry.place = places_.insert(static_cast<index_t>(at->first.store), transfer.box, &at->first);
    } catch (...) {
      entries_.erase(at);
      throw;
    }
    entry.replica = replica;
    entry.bytes = transfer.box.volume() * transfer.store->type().size + 1024;
    entry.external = transfer.store->external();
    entry.ledger = &ledger;
    entry.age = age.begin();
    age.front() = &at->first;
    ledger.ages.splice(ledger.ages.end(), age);
    ledger.bytes += entry.bytes;
    externals_ += entry.external ? 1 : 0;
  }

  /// Drops the least recently used boxes of one direction of one pair, but never the last.
  [[gnu::noinline]] void evict(bool outgoing, int peer, std::size_t budget) {
    Ledger& ledger = ledger_of(outgoing, peer);
    while (ledger.bytes > budget && ledger.ages.size() > 1) {
      erase(entries_.find(*ledger.ages.front()));
    }
  }

  [[gnu::noinline]] void invalidate(const Store& store, const Region& written) {
    if (entries_.empty() || written.empty()) return;
    places_.for_each_near(static_cast<index_t>(store.id()), written, [&](const TransferKey* key) {
      if (key->box.overlaps(written)) erase(entries_.find(*key));
    });
  }

  /// Ranks may destroy an array at different times, so its entries stay, without their memory.
  [[gnu::cold]] void forget(const Store& store) {
    for (auto at = entries_.lower_bound({store.id(), -1});
         at != entries_.end() && at->first.store == store.id(); ++at) {
      at->second.replica.packet.reset();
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
  using Ages = std::list<const TransferKey*>;
  using Places = BoxIndex<const TransferKey*>;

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

  using Entries = std::map<TransferKey, Entry>;

  [[gnu::noinline]] Ledger& ledger_of(bool outgoing, int peer) {
    return ledgers_[2 * peer + (outgoing ? 1 : 0)];
  }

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
  std::map<int, Ledger> ledgers_;
};

}  // namespace hta::detail
