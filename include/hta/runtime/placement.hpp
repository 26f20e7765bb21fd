#pragma once

#include <span>

#include "hta/core/function_ref.hpp"
#include "hta/layout/distribution.hpp"
#include "hta/runtime/leaf_statement.hpp"

// The calls that move tiles and work between ranks.

namespace hta {

/// What `rebalance` found and did; the same on all ranks.
struct RebalanceOutcome {
  /// Places in the grid of top-level tiles whose owner changed.
  index_t tiles_moved = 0;
  /// The largest rank's time over the mean: as it was, and as it is expected to be.
  double imbalance_before = 1;
  double imbalance_after = 1;
};

namespace detail {

using Group = std::span<const Selection>;
using TileCost = FunctionRef<double(const Point&)>;

/// Throws unless the views are whole arrays that can move together. Returns each array once.
List<Selection> movable_arrays(const char* name, Group views);

/// Gives `movable_arrays` new owners. It waits for all ranks, unless nothing changes.
void move_tiles(const char* name, Group arrays, const OwnerRule& rule);

/// For `movable_arrays`. Without `cost`, by their tiles' measured times.
RebalanceOutcome balance_tiles(Group arrays, const TileCost* cost);

/// `run_leaves` for a statement that `leafwise` made, whose leaves idle ranks may take.
void run_anywhere(LeafStatement&& statement, Shared<Kernels> kernel);

}  // namespace detail
}  // namespace hta
