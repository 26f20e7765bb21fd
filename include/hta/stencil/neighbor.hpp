#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "hta/array/expression.hpp"
#include "hta/array/runtime_in.hpp"
#include "hta/array/vectorised.hpp"
#include "hta/core/error.hpp"
#include "hta/core/linkage.hpp"
#include "hta/storage/shadows.hpp"

namespace hta {
namespace detail {

/// Throws unless the array's overlap covers `reach[d]` steps along each axis d of the view. An axis
/// that repeats one element needs none.
HTA_ONCE void require_overlap(const char* what, const Selection& view, const Point& reach) {
  const int dims = view.mapping().dims;
  const auto overlap_along = [&](int d) { return view.layout().overlap[view.mapping().axis(d)]; };
  for (int d = 0; d < dims; ++d) {
    if ((reach[d] > overlap_along(d) || reach[d] < -overlap_along(d)) &&
        view.mapping().step(d) != 0) {
      Point overlap;
      for (int e = 0; e < dims; ++e) overlap[e] = overlap_along(e);
      fail(what, " reads at the offset ", show(reach, dims), ", past the array's overlap of ",
           show(overlap, dims), "; construct the array with a larger .overlap along axis ", d);
    }
  }
}

/// The same for the halo of a source, each of whose points is off centre along at least
/// `least_axes` axes.
HTA_ONCE void require_halo(const char* what, const Selection& view, const Footprint& footprint,
                           int least_axes) {
  const int dims = view.mapping().dims;
  for (int side = 0; side < 2 * dims; ++side) {
    const auto halo = [&](int d) {
      return side < dims ? footprint[d].after : -footprint[d].before;
    };
    const int axis = side % dims;
    const index_t overlap = view.layout().overlap[view.mapping().axis(axis)];
    if (std::abs(footprint[axis].shift + halo(axis)) <= overlap) continue;
    Point reach;
    for (int k = 0; k < dims; ++k) {
      const int d = (axis + k) % dims;
      reach[d] = footprint[d].shift + (k < least_axes ? halo(d) : 0);
    }
    require_overlap(what, view, reach);
  }
}

HTA_ONCE void require_even_spacing(const char* what, const Selection& view, int d) {
  if (view.mapping().regular(d)) return;
  fail(what, " needs evenly spaced elements, but an array is rolled, repeated or skips tiles ",
       "along axis ", d, "; copy it with eval() first");
}

/// What a stencil asks of all the arrays in an expression.
struct Reads {
  const char* what;
  Point offset{};
  Point halo{};
  int halo_axes = max_dims;  ///< See `Footprint`.
  int least_axes = 1;        ///< See `require_halo`.
  bool may_skip_tiles = false;

  /// To the sources from `first` on.
  HTA_ONCE void apply(List<Source>& sources, std::size_t first) const {
    for (std::size_t k = first; k < sources.size(); ++k) apply(sources[k]);
  }

 private:
  void apply(Source& source) const {
    Footprint& footprint = source.footprint;
    const int dims = source.view.mapping().dims;
    Point shift;
    for (int d = 0; d < dims; ++d) {
      const int along = footprint.followed(d);
      shift[d] = footprint[d].shift;
      if (footprint[d].kind == Reach::Kind::whole || (offset[along] | halo[along]) == 0) continue;
      if (!may_skip_tiles) require_even_spacing(what, source.view, d);
      if (source.view.mapping().has_lost_step(d)) source.view.edit().restore_step(d);
      if (source.view.mapping().step(d) != 0) shift[d] += offset[along];
      footprint[d].before += static_cast<std::int32_t>(halo[along]);
      footprint[d].after += static_cast<std::int32_t>(halo[along]);
      source.refresh = &refresh_shadows;
    }
    require_overlap(what, source.view, shift);
    bool wide = false;
    for (int d = 0; d < dims; ++d) {
      footprint[d].shift = static_cast<std::int32_t>(shift[d]);
      wide = wide || footprint[d].after > 0;
    }
    footprint.halo_axes = halo_axes;
    if (wide) require_halo(what, source.view, footprint, least_axes);
  }
};

template <class Node>
struct Neighbor : Expression {
  using value_type = typename Node::value_type;
  static constexpr int rank = Node::rank;
  static constexpr bool pointwise = false;

  Node node;
  Index<rank> offset;
  bool of_view;

  Index<rank> shape() const { return node.shape(); }

  auto lower(Operands& operands) const {
    const std::size_t first = operands.sources.size();
    auto bind = lower_apart(operands, node);
    reads().apply(operands.sources, first);
    return bind;
  }

  auto lower_packs(Operands& operands) const {
    const std::size_t first = operands.sources.size();
    auto bind = lower_apart_to_packs(operands, node);
    reads().apply(operands.sources, first);
    return bind;
  }

  Reads reads() const {
    return {.what = "neighbor()", .offset = to_point(offset), .may_skip_tiles = of_view};
  }
};

}  // namespace detail

/// The expression whose element i is `value[i + offset]`. Past the edge of a view lies the rest of
/// its array, and past the array's edge its boundary; in an expression, each array supplies its
/// own. The offset is within their `.overlap`.
template <detail::Shaped E>
auto neighbor(const E& value, const Index<E::rank>& offset) {
  if constexpr (detail::Array<E>)
    detail::require_overlap("neighbor()", selection_of(value), detail::to_point(offset));
  return detail::Neighbor<detail::NodeOf<E>>{{}, detail::as_node(value), offset, detail::Array<E>};
}

}  // namespace hta
