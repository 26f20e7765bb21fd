#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "hta/core/any_box.hpp"
#include "hta/core/error.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"
#include "hta/layout/axis.hpp"

namespace hta {

template <int N>
class Tiling;

namespace detail {

using Axes = List<Axis>;

/// The most elements in an array: their bytes still fit an `index_t` for any usual type.
inline constexpr index_t max_elements = index_t{1} << 56;

[[gnu::cold]] HTA_ONCE void check_shape(const Point& shape, int dims) {
  index_t room = max_elements;
  for (int d = 0; d < dims; ++d) {
    if (shape[d] < 0) fail("the shape ", show(shape, dims), " has a negative extent");
    room /= std::max<index_t>(shape[d], 1);
  }
  if (room == 0) fail("the shape ", show(shape, dims), " has more than 2^56 elements");
}

[[gnu::cold]] HTA_ONCE void check_positive(const char* what, const Point& values, int dims) {
  for (int d = 0; d < dims; ++d) {
    if (values[d] <= 0) fail(what, " must be positive, not ", show(values, dims));
  }
}

[[gnu::cold]] HTA_ONCE Axes cut_axes(const Point& shape, const Point& amounts, int dims,
                                     const char* what, Axis (*cut)(index_t, index_t)) {
  check_shape(shape, dims);
  Axes axes(dims);
  for (int d = 0; d < dims; ++d) {
    // An empty axis has no tiles, so its own extent serves as a size too.
    if (shape[d] == 0 && amounts[d] == 0) continue;
    if (amounts[d] <= 0) check_positive(what, amounts, dims);
    axes[d] = cut(shape[d], amounts[d]);
  }
  return axes;
}

[[gnu::cold]] HTA_ONCE Axis axis_by_cuts(index_t extent, const std::vector<index_t>& cuts, int d) {
  Axis axis;
  for (const index_t cut : cuts) {
    if (cut <= axis.extent() || cut >= extent) {
      fail("the cuts of axis ", d, " must increase and lie strictly between 0 and ", extent,
           ", but ", cut, " follows ", axis.extent());
    }
    axis.append(1, cut - axis.extent());
  }
  axis.append(1, extent - axis.extent());
  return axis;
}

[[gnu::cold]] HTA_ONCE Axes staggered_axes(Axes axes, const std::vector<index_t>& chosen) {
  bool seen[max_dims]{};
  for (const index_t d : chosen) {
    if (d < 0 || d >= std::ssize(axes))
      fail("staggered() was given axis ", d, ", but there are ", axes.size(), " dimensions");
    if (std::exchange(seen[d], true)) fail("staggered() was given axis ", d, " twice");
    axes[d].extend();
  }
  return axes;
}

struct TilingAccess {
  template <int N>
  static const Axes& axes(const Tiling<N>& tiling) {
    return tiling.axes_;
  }

  template <int N>
  static Tiling<N> make(Axes axes) {
    return Tiling<N>(std::move(axes));
  }
};

}  // namespace detail

/// How an N-dimensional shape is cut into tiles, and those into smaller tiles. No tile is empty.
template <int N>
class Tiling {
 public:
  /// Tiles of `size`. The last ones may be ragged; a size past the extent gives one tile.
  static Tiling by_size(const Index<N>& shape, const Index<N>& size) {
    return Tiling(detail::cut_axes(detail::to_point(shape), detail::to_point(size), N, "tile sizes",
                                   detail::axis_by_size));
  }

  /// `count` tiles along each axis, the larger ones first; one per element if those are fewer.
  static Tiling by_count(const Index<N>& shape, const Index<N>& count) {
    return Tiling(detail::cut_axes(detail::to_point(shape), detail::to_point(count), N,
                                   "tile counts", detail::axis_by_count));
  }

  /// Along each axis, a new tile starts at each of its cuts.
  static Tiling by_cuts(const Index<N>& shape, const std::vector<std::vector<index_t>>& cuts) {
    detail::check_shape(detail::to_point(shape), N);
    if (cuts.size() != N) {
      detail::fail("by_cuts needs ", N, " lists of cuts, one for each axis, not ", cuts.size());
    }
    detail::Axes axes(N);
    for (int d = 0; d < N; ++d) axes[d] = detail::axis_by_cuts(shape[d], cuts[d], d);
    return Tiling(std::move(axes));
  }

  /// This tiling with every leaf cut into tiles of `size`.
  [[nodiscard]] Tiling split(const Index<N>& size) const {
    detail::check_positive("tile sizes", detail::to_point(size), N);
    Tiling result = *this;
    for (int d = 0; d < N; ++d) result.axes_[d].split(size[d]);
    return result;
  }

  /// This tiling with one more element along each of `axes`, in the last tile of every level: that
  /// of the faces or nodes, if this one is of the cells.
  [[nodiscard]] Tiling staggered(const std::vector<index_t>& axes) const {
    return Tiling(detail::staggered_axes(axes_, axes));
  }

  Index<N> shape() const {
    Index<N> result;
    for (int d = 0; d < N; ++d) result[d] = axes_[d].extent();
    return result;
  }

  /// The grid of top-level tiles.
  Index<N> tiles() const {
    Index<N> result;
    for (int d = 0; d < N; ++d) result[d] = axes_[d].tiles();
    return result;
  }

  /// The tiling of axis `d` alone, with all its levels.
  Tiling<1> axis(int d) const {
    if (d < 0 || d >= N) detail::fail("there is no axis ", d, " in ", N, " dimensions");
    return detail::TilingAccess::make<1>(detail::Axes(1, axes_[d]));
  }

  friend bool operator==(const Tiling&, const Tiling&) = default;

 private:
  friend detail::TilingAccess;

  explicit Tiling(detail::Axes axes) : axes_(std::move(axes)) {}

  detail::Axes axes_;
};

}  // namespace hta
