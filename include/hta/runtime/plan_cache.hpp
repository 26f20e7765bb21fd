#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/core/share.hpp"
#include "hta/plan/key.hpp"
#include "hta/plan/plan.hpp"

namespace hta::detail {

/// A context's one cache of plans, and of the tables that planners make on the way to them. It is
/// bounded in entries and in bytes, and drops what has not been used lately.
class PlanCache {
 public:
  template <class T>
  std::shared_ptr<T> find(const PlanKey& key) {
    Entry* entry = entry_of(key);
    return entry != nullptr ? std::shared_ptr<T>(entry->value, static_cast<T*>(entry->value.get()))
                            : nullptr;
  }

  /// Whether this key has missed lately too. A statement whose views never recur is not kept.
  bool seen_before(const PlanKey& key) {
    if (seen_.empty()) seen_.resize(4096);
    // Two places for each, so that two keys which share one do not keep each other out.
    std::uint64_t* place = &seen_[key.hash() % seen_.size() & ~std::size_t{1}];
    if (place[0] == key.hash() || place[1] == key.hash()) return true;
    place[1] = std::exchange(place[0], key.hash());
    return false;
  }

  /// The bound is 32 MiB and a quarter of the `data_bytes` that the rank holds. False if the value
  /// is too large to keep.
  [[gnu::cold]] HTA_ONCE bool keep(const PlanKey& key, std::shared_ptr<void> value,
                                   std::size_t bytes, std::size_t data_bytes) {
    const std::size_t most_bytes = (std::size_t{32} << 20) + data_bytes / 4;
    if (bytes > most_bytes / 2) return false;
    if (entries_.empty()) open();
    while (bytes_ + bytes > most_bytes) drop(oldest(true));
    const std::size_t place = oldest(false);
    drop(place);
    put(place, key, std::move(value), bytes);
    return true;
  }

  /// For a value that the ranks make together. Whether it is found depends on these calls alone,
  /// and so is the same on all ranks.
  [[gnu::cold]] HTA_ONCE void keep_agreed(const PlanKey& key, std::shared_ptr<void> value) {
    if (entries_.empty()) open();
    const std::size_t place = capacity + next_agreed_++ % agreed_capacity;
    drop(place);
    put(place, key, std::move(value), 0);
  }

  /// After a failure, only some ranks may have made the last of them.
  [[gnu::cold]] HTA_ONCE void drop_agreed() {
    for (std::size_t place = capacity; place < entries_.size(); ++place) drop(place);
    next_agreed_ = 0;
  }

  /// An empty plan, whose lists may have room already.
  std::shared_ptr<Plan> blank_plan() {
    if (blanks_.empty()) return share(new Plan);
    std::shared_ptr<Plan> plan = std::move(blanks_.back().plan);
    blank_bytes_ -= blanks_.back().bytes;
    blanks_.pop_back();
    return plan;
  }

  /// Takes a plan that a statement has done with.
  HTA_ONCE void recycle(std::shared_ptr<Plan> plan) {
    if (plan.use_count() != 1) return;
    const std::size_t bytes = plan->bytes();
    if (bytes > 65536 || blank_bytes_ + bytes > (std::size_t{4} << 20)) return;
    plan->clear();
    try {
      blanks_.push_back({std::move(plan), bytes});
      blank_bytes_ += bytes;
    } catch (const std::bad_alloc&) {
    }
  }

  std::size_t bytes() const { return bytes_; }
  std::size_t spare_bytes() const { return blank_bytes_; }

 private:
  static constexpr std::size_t capacity = 1024;
  static constexpr std::size_t agreed_capacity = 256;

  struct Blank {
    std::shared_ptr<Plan> plan;
    std::size_t bytes;
  };

  struct Entry {
    PlanKey key;
    std::shared_ptr<void> value;
    std::size_t bytes = 0;
    Entry* next = nullptr;       ///< In its bucket.
    std::uint64_t last_use = 0;  ///< 0 while it is empty.
  };

  Entry*& bucket(const PlanKey& key) { return buckets_[key.hash() % capacity]; }

  HTA_ONCE Entry* entry_of(const PlanKey& key) {
    Entry* entry = entries_.empty() ? nullptr : bucket(key);
    while (entry != nullptr && entry->key != key) entry = entry->next;
    if (entry != nullptr) entry->last_use = ++uses_;
    return entry;
  }

  [[gnu::cold]] HTA_ONCE void open() {
    buckets_ = List<Entry*>(capacity);
    entries_ = List<Entry>(capacity + agreed_capacity);
  }

  [[gnu::cold]] HTA_ONCE void put(std::size_t place, const PlanKey& key,
                                  std::shared_ptr<void> value, std::size_t bytes) {
    Entry& entry = entries_[place];
    entry = {key, std::move(value), bytes, bucket(key), ++uses_};
    bucket(key) = &entry;
    bytes_ += bytes;
  }

  /// The entry that has not been used for longest, which may be an empty one unless `in_use`.
  HTA_ONCE std::size_t oldest(bool in_use) const {
    std::size_t found = 0;
    std::uint64_t least = UINT64_MAX;
    for (std::size_t place = 0; place < capacity && least > 0; ++place) {
      const std::uint64_t last_use = entries_[place].last_use;
      if (last_use >= least || (in_use && last_use == 0)) continue;
      least = last_use;
      found = place;
    }
    return found;
  }

  [[gnu::cold]] HTA_ONCE void drop(std::size_t place) {
    Entry& entry = entries_[place];
    if (!entry.value) return;
    Entry** link = &bucket(entry.key);
    while (*link != &entry) link = &(*link)->next;
    *link = entry.next;
    bytes_ -= entry.bytes;
    entry = {};
  }

  List<Entry> entries_;
  List<Entry*> buckets_;
  List<std::uint64_t> seen_;
  std::uint64_t uses_ = 0;
  std::size_t next_agreed_ = 0;
  std::size_t bytes_ = 0;
  List<Blank> blanks_;
  std::size_t blank_bytes_ = 0;
};

}  // namespace hta::detail
