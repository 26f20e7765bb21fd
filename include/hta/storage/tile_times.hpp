#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "hta/core/list.hpp"
#include "hta/core/share.hpp"

namespace hta::detail {

/// The time that tasks have spent on each of a rank's tiles, by `Geometry::place_of_tile`. Arrays
/// of one placement that meet in a statement share the oldest of their tables, so the work on a
/// temporary counts for the arrays that it came from.
class TileTimes : public Counted {
 public:
  TileTimes(std::size_t places, std::uint64_t number) : nanoseconds_(places + 1), number_(number) {}

  TileTimes(const TileTimes&) = delete;
  TileTimes& operator=(const TileTimes&) = delete;

  [[gnu::cold]] ~TileTimes() {
    for (std::size_t k = 0; heir && k < nanoseconds_.size(); ++k) heir->add(k, take(k));
  }

  /// The place for the time of tasks that work on many tiles.
  std::size_t all_tiles() const { return nanoseconds_.size() - 1; }
  bool is_older_than(const TileTimes& other) const { return number_ < other.number_; }

  /// From any thread.
  void add(std::size_t place, std::uint64_t nanoseconds) {
    nanoseconds_[place].fetch_add(nanoseconds, std::memory_order_relaxed);
  }

  std::uint64_t take(std::size_t place) {
    return nanoseconds_[place].exchange(0, std::memory_order_relaxed);
  }

  /// An older table, which gets what this one has when it ends.
  Shared<TileTimes> heir;
  /// What `rebalance` remembers between its calls.
  std::shared_ptr<void> history;

 private:
  List<std::atomic<std::uint64_t>> nanoseconds_;
  std::uint64_t number_;  ///< Among those that its rank has made.
};

}  // namespace hta::detail
