#pragma once

#include <functional>
#include <utility>

#include "hta/array/tree_reduction.hpp"
#include "hta/array/view.hpp"

namespace hta {
namespace detail {

[[gnu::cold]] inline Future<index_t> count_stored_bytes(const Selection& view) {
  LeafStatement statement{.name = "stored_bytes", .target = view, .access = Access::none};
  statement.sources.push_back({view});
  return reduce_by_tree(std::move(statement), index_t{0}, std::plus<>(), [](const Leaf& leaf) {
    const Frame& frame = leaf.frame;
    const Operand& planned = frame.planned(1);
    const index_t dense = volume(leaf.shape(), leaf.dims()) * planned.element;
    if (planned.pieces.count == 0) return dense;
    const Place& place = frame.place(1, 0);
    if (place.in == Place::In::leaf) return frame.leaves()->stored(planned, place).bytes;
    return place.in == Place::In::constant ? 0 : dense;
  });
}

}  // namespace detail

/// The bytes in which all ranks store the leaves of an array, or those that a view meets: one
/// element for a constant leaf, a compressed one's payload, and none for an absent one. Shadows and
/// bookkeeping are not counted.
template <detail::Array A>
Future<index_t> stored_bytes(const A& array) {
  const detail::Selection& view = selection_of(array);
  return detail::as_call(runtime_of(view), "stored_bytes()",
                         [&] { return detail::count_stored_bytes(view); });
}

}  // namespace hta
