#pragma once

#include <algorithm>
#include <string>

#include "hta/core/error.hpp"
#include "hta/core/index.hpp"

// Indices and boxes whose number of dimensions is a run-time value, so that the layers under the
// arrays need no templates. Entries past the rank are zero.

namespace hta::detail {

inline constexpr int max_dims = 6;

using Point = Index<max_dims>;

template <int N>
constexpr Point to_point(const Index<N>& index) {
  static_assert(N <= max_dims, "hta: an array has at most 6 dimensions");
  Point point;
#pragma GCC unroll 6
  for (int d = 0; d < N; ++d) point[d] = index[d];
  return point;
}

template <int N>
constexpr Index<N> to_index(const Point& point) {
  Index<N> index;
  for (int d = 0; d < N; ++d) index[d] = point[d];
  return index;
}

inline index_t volume(const Point& shape, int dims) {
  index_t product = 1;
  for (int d = 0; d < dims; ++d) product *= shape[d];
  return product;
}

/// The position of `point` among the points of `shape`, in row-major order.
inline index_t linear(const Point& point, const Point& shape, int dims) {
  index_t position = 0;
  for (int d = 0; d < dims; ++d) position = position * shape[d] + point[d];
  return position;
}

/// Steps to the next point of `shape` in row-major order; false after the last.
inline bool advance(Point& point, const Point& shape, int dims) {
  for (int d = dims - 1; d >= 0; --d) {
    if (++point[d] < shape[d]) return true;
    point[d] = 0;
  }
  return false;
}

/// Visits the points of `shape` in row-major order.
template <class Visit>
void for_each_point(const Point& shape, int dims, Visit visit) {
  if (volume(shape, dims) == 0) return;
  Point point;
  do {
    visit(point);
  } while (advance(point, shape, dims));
}

/// For `text` and `fail`. It borrows the point.
inline TextPart show(const Point& point, int dims) { return {&point[0], dims}; }

/// A `Box` of any number of dimensions.
struct AnyBox {
  int dims = 0;
  Point begin{};
  Point end{};

  index_t extent(int d) const { return end[d] - begin[d]; }

  Point shape() const {
    Point result;
    for (int d = 0; d < dims; ++d) result[d] = extent(d);
    return result;
  }

  bool empty() const {
    for (int d = 0; d < dims; ++d) {
      if (end[d] <= begin[d]) return true;
    }
    return false;
  }

  index_t volume() const { return empty() ? 0 : detail::volume(shape(), dims); }

  bool contains(const AnyBox& other) const {
    for (int d = 0; d < dims; ++d) {
      if (other.begin[d] < begin[d] || other.end[d] > end[d]) return false;
    }
    return true;
  }

  bool overlaps(const AnyBox& other) const {
    for (int d = 0; d < dims; ++d) {
      if (std::min(end[d], other.end[d]) <= std::max(begin[d], other.begin[d])) return false;
    }
    return true;
  }

  friend bool operator==(const AnyBox&, const AnyBox&) = default;
};

inline AnyBox common_box(AnyBox a, const AnyBox& b) {
  for (int d = 0; d < a.dims; ++d) {
    a.begin[d] = std::max(a.begin[d], b.begin[d]);
    a.end[d] = std::min(a.end[d], b.end[d]);
  }
  return a;
}

template <int N>
AnyBox any_box(const Box<N>& box) {
  return {N, to_point(box.begin), to_point(box.end)};
}

}  // namespace hta::detail
