#pragma once

#include <concepts>
#include <type_traits>

#include "hta/array/view.hpp"
#include "hta/runtime/call.hpp"
#include "hta/runtime/placement.hpp"

// Calls that give arrays new owners. The arrays of one call have one grid of top-level tiles and
// move together. Their values, tilings and views stay, and no later result changes.

namespace hta {
namespace detail {

template <class Move, class... A>
auto with_movable(const char* name, const Move& move, const A&... arrays) {
  const Selection views[]{selection_of(arrays)...};
  return as_call(runtime_of(views[0]), name, [&] { return move(movable_arrays(name, views)); });
}

}  // namespace detail

/// Gives the arrays the owners of `distribution`. Collective; it waits for all ranks.
template <detail::Array A, detail::Array... More>
void redistribute(const Distribution& distribution, const A& array, const More&... more) {
  const auto move = [&](const detail::List<detail::Selection>& arrays) {
    detail::move_tiles("redistribute", arrays, owner_rule(distribution));
  };
  detail::with_movable("redistribute()", move, array, more...);
}

/// Evens out the time that tasks have spent on the arrays' tiles since the last call, if the gain
/// would pay for the move. Collective; it waits for all ranks.
template <detail::Array A, detail::Array... More>
RebalanceOutcome rebalance(const A& array, const More&... more) {
  const auto move = [](const detail::List<detail::Selection>& arrays) {
    return detail::balance_tiles(arrays, nullptr);
  };
  return detail::with_movable("rebalance()", move, array, more...);
}

/// The same by `cost(tile index)`, in any unit, which is called for each tile on its owner.
template <class Cost, detail::Array A, detail::Array... More>
requires(!detail::Array<Cost> &&
         std::is_invocable_r_v<double, const Cost&, Index<A::rank>>) RebalanceOutcome
    rebalance(const Cost& cost, const A& array, const More&... more) {
  const auto of_point = [&](const detail::Point& tile) {
    return static_cast<double>(cost(detail::to_index<A::rank>(tile)));
  };
  const auto move = [&](const detail::List<detail::Selection>& arrays) {
    const detail::TileCost erased(of_point);
    return detail::balance_tiles(arrays, &erased);
  };
  return detail::with_movable("rebalance()", move, array, more...);
}

}  // namespace hta
