#pragma once

#include <algorithm>
#include <memory>

#include "hta/array/assign.hpp"

// A stencil reads past the edge of x: a boundary, or the rest of the array around a view.
// Those values belong to the problem's right side, and the search directions must not see them.

namespace hta::detail {

inline bool has_fixed_values(const Layout& layout) {
  return std::ranges::any_of(layout.boundaries, [](const Boundary& boundary) {
    const auto has_value = [](const Side& side) {
      return side.profile || side.value.real != 0 || side.value.imaginary != 0;
    };
    return has_value(side_of(boundary, 0)) || has_value(side_of(boundary, 1));
  });
}

/// Whether a stencil may meet other values than zeros and the view's own.
inline bool has_surroundings(const Selection& view) {
  return view.layout().overlap != Point{} && (!view.is_whole() || has_fixed_values(view.layout()));
}

/// As `like`, with zeros for the values of its boundaries too, and no compression.
template <class T>
[[gnu::cold]] Selection homogeneous_like(const Selection& view) {
  auto layout = layout_of_view(view.array()->shared_layout(), view.mapping(), true);
  if (has_fixed_values(*layout) || layout->compressor) {
    const auto copy = std::make_shared<Layout>(*layout);
    if (copy->compressor) copy->set_storage(true);
    for (Boundary& boundary : copy->boundaries) {
      for (const int end : {0, 1}) side_of(boundary, end) = {side_of(boundary, end).rule};
    }
    layout = copy;
  }
  return allocate<T>(runtime_of(view), layout, true);
}

/// The same view of an array of zeros.
template <class T, int N>
View<T, N> amid_zeros(const View<T, N>& view) {
  const Selection& part = selection_of(view);
  return View<T, N>({homogeneous_like<T>(whole_of(part.array())).array(), part.mapping()});
}

/// Zeros in the surroundings of `x`.
template <class T, int N>
HTA<T, N> zeros_in_place_of(const HTA<T, N>& x) {
  return like(x);
}

template <class T, int N>
View<T, N> zeros_in_place_of(const View<T, N>& x) {
  const Selection& part = selection_of(x);
  const View<T, N> zeros(
      {evaluate_as<T>(View<T, N>(whole_of(part.array()))).array(), part.mapping()});
  zeros = T{};
  return zeros;
}

}  // namespace hta::detail
