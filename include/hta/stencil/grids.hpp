#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "hta/array/hta.hpp"
#include "hta/core/linkage.hpp"
#include "hta/layout/derived.hpp"

// Staggered arrays, and boundaries that change.

namespace hta {
namespace detail {

/// Without `boundaries`, it has those of the view. Absent tiles stay absent only if `sparse`.
[[gnu::cold]] HTA_ONCE std::shared_ptr<const Layout> staggered_layout(
    const Selection& view, const std::vector<index_t>& axes, const List<Boundary>* boundaries,
    bool sparse) {
  const auto cells = layout_of_view(view.array()->shared_layout(), view.mapping(), sparse);
  OwnerRule rule{cells->cyclic, cells->dims, cells->grid};
  if (!cells->owners.empty()) rule.map = [&](const Point& tile, int) { return cells->owner(tile); };
  const auto layout = make_layout(
      staggered_axes(cells->axes, axes), cells->ranks,
      {rule, cells->order, cells->overlap, boundaries != nullptr ? *boundaries : cells->boundaries,
       cells->composite, cells->compressor});
  layout->exists = cells->exists;
  layout->seal();
  return layout;
}

template <class T, int N>
HTA<T, N> staggered_array(const Selection& view, const std::vector<index_t>& axes,
                          const List<Boundary>* boundaries) {
  return HTA<T, N>(as_call(runtime_of(view), "staggered()", [&] {
    return allocate<T>(runtime_of(view), staggered_layout(view, axes, boundaries, true), true,
                       true);
  }));
}

[[gnu::cold]] HTA_ONCE std::shared_ptr<const Layout> with_boundary(const Layout& old, int axis,
                                                                   const Boundary& boundary) {
  if (axis < 0 || axis >= old.dims)
    fail("set_boundary() was given axis ", axis, ", but there are ", old.dims, " dimensions");
  if (!old.ruled)
    fail("set_boundary() needs an array that was constructed with a wall, a slope or sides");
  if (old.edges[axis] == Edge::periodic || side_of(boundary, 0).rule == Side::Rule::periodic)
    fail("set_boundary() cannot change axis ", axis, " from or to periodic");
  const auto layout = share(new Layout(old));
  layout->boundaries[axis] = sides(boundary, boundary);
  tabulate_profiles(*layout, axis);
  return layout;
}

}  // namespace detail

/// Zeros with one more element along each of `axes`, in the leaves and on the ranks of `cells`, and
/// with its options.
template <detail::Array A>
auto staggered(const A& cells, const std::vector<index_t>& axes) {
  return detail::staggered_array<typename A::value_type, A::rank>(selection_of(cells), axes,
                                                                  nullptr);
}

/// The same with another `.boundary`.
template <detail::Array A>
auto staggered(const A& cells, const std::vector<index_t>& axes,
               const detail::PerAxis<Boundary, A::rank>& boundary) {
  detail::List<Boundary> each;
  for (int d = 0; d < A::rank; ++d) each.push_back(boundary[d]);
  return detail::staggered_array<typename A::value_type, A::rank>(selection_of(cells), axes, &each);
}

/// Later statements read this boundary along `axis`. The array has a wall, a slope or sides on some
/// axis, and this one neither is nor becomes periodic. Collective; it does not wait.
template <class T, int N>
void set_boundary(HTA<T, N>& array, int axis, const Boundary& boundary) {
  const detail::Selection& view = selection_of(array);
  detail::as_call(runtime_of(view), "set_boundary()", [&] {
    auto layout = detail::with_boundary(view.layout(), axis, boundary);
    detail::boundary_constants<T>(*layout, true);
    state_of(view).change_boundaries(std::move(layout));
  });
}

}  // namespace hta
