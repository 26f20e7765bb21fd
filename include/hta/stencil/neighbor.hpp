#pragma once

#include <cstdint>
#include <utility>

#include "hta/array/expression.hpp"
#include "hta/core/error.hpp"
#include "hta/core/linkage.hpp"
#include "hta/storage/shadows.hpp"

namespace hta {
namespace detail {

/// Throws unless the array's overlap covers `reach[d]` steps along each axis d of the view.
HTA_ONCE void require_overlap(const char* what, const Selection& view, const Point& reach) {
  const int dims = view.mapping().dims;
  const auto overlap_along = [&](int d) { return view.layout().overlap[view.mapping().axis(d)]; };
  for (int d = 0; d < dims; ++d) {
    if (reach[d] > overlap_along(d) || reach[d] < -overlap_along(d)) {
      Point overlap;
      for (int e = 0; e < dims; ++e) overlap[e] = overlap_along(e);
      fail(what, " reads at the offset ", show(reach, dims), ", past the array's overlap of ",
           show(overlap, dims), "; construct the array with a larger .overlap along axis ", d);
    }
  }
}

template <class T, int N>
struct Neighbor : Expression {
  using value_type = T;
  static constexpr int rank = N;
  static constexpr bool pointwise = false;

  Selection view;
  Index<N> offset;

  Index<N> shape() const { return to_index<N>(view.mapping().shape); }

  auto lower(Operands& operands) const {
    Source source{view};
    for (int d = 0; d < N; ++d) {
      if (offset[d] == 0) continue;
      source.footprint[d].shift = static_cast<std::int32_t>(offset[d]);
      source.refresh = &refresh_shadows;
      if (view.mapping().has_lost_step(d)) source.view.edit().restore_step(d);
    }
    return bind_source<T, N>(operands.add(std::move(source)));
  }
};

}  // namespace detail

/// The expression whose element i is `array[i + offset]`. Past the edge of a view lies the rest of
/// its array, and past the array's edge its boundary. The offset is within the array's `.overlap`.
template <detail::Array A>
auto neighbor(const A& array, const Index<A::rank>& offset) {
  detail::require_overlap("neighbor()", selection_of(array), detail::to_point(offset));
  return detail::Neighbor<typename A::value_type, A::rank>{{}, selection_of(array), offset};
}

}  // namespace hta
