#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "hta/core/any_box.hpp"
#include "hta/layout/footprint.hpp"

namespace hta::detail {

__extension__ using Int128 = __int128;

/// From points of `columns` axes to points of `rows` axes: p goes to `matrix` p + `offset`. Its
/// users see to it that the images of their boxes are indices of an array.
struct AffineMap {
  int rows = 0;
  int columns = 0;
  Point matrix[max_dims]{};
  Point offset{};

  Point operator()(const Point& point) const {
    Point image = offset;
    for (int s = 0; s < rows; ++s) {
      for (int d = 0; d < columns; ++d) image[s] += matrix[s][d] * point[d];
    }
    return image;
  }

  /// The smallest box around the image of one that is not empty.
  AnyBox bounds(const AnyBox& box) const {
    AnyBox image{rows, (*this)(box.begin)};
    for (int s = 0; s < rows; ++s) {
      image.end[s] = image.begin[s] + 1;
      for (int d = 0; d < columns; ++d) {
        const index_t reach = matrix[s][d] * (box.extent(d) - 1);
        (reach < 0 ? image.begin[s] : image.end[s]) += reach;
      }
    }
    return image;
  }

  /// Of the `count` points from `first` along axis `d`, those whose images lie in `cell`.
  Interval clip(const Point& first, int d, index_t count, const AnyBox& cell) const {
    const Point image = (*this)(first);
    Interval kept{0, count};
    for (int s = 0; s < rows; ++s)
      narrow(kept, matrix[s][d], cell.begin[s] - image[s], cell.end[s] - 1 - image[s]);
    return kept;
  }

  /// The same for several rows, which follow each other along `across`.
  void clip_rows(const Point& first, int across, int d, index_t count, const AnyBox& cell,
                 std::span<Interval> kept) const {
    const Point image = (*this)(first);
    std::ranges::fill(kept, Interval{0, count});
    for (int s = 0; s < rows; ++s) {
      const index_t step = matrix[s][d], down = matrix[s][across], last = cell.extent(s) - 1;
      index_t low = cell.begin[s] - image[s];
      for (Interval& each : kept) {
        narrow(each, step, low, low + last);
        low -= down;
      }
    }
  }

  /// A part of `box` that still has all the points whose images lie in `cell`.
  AnyBox tightened(AnyBox box, const AnyBox& cell) const {
    for (int k = 0; k < 2 * columns && !box.empty(); ++k) {
      const int d = k % columns;
      AnyBox face = box;
      face.end[d] = face.begin[d] + 1;
      const AnyBox image = bounds(face);
      Interval kept{0, box.extent(d)};
      for (int s = 0; s < rows; ++s)
        narrow(kept, matrix[s][d], cell.begin[s] - image.end[s] + 1,
               cell.end[s] - 1 - image.begin[s]);
      box.end[d] = box.begin[d] + kept.end;
      box.begin[d] += kept.begin;
    }
    return box;
  }

  /// Visits the first point and the length of each stretch of a row along `d` that maps into
  /// `cell`, until `visit` returns false.
  template <class Visit>
  void for_each_stretch(const AnyBox& whole, int d, const AnyBox& cell, Visit visit) const {
    const AnyBox box = tightened(whole, cell);
    if (box.empty()) return;
    Point starts = box.shape();
    starts[d] = 1;
    Point k;
    do {
      Point first = box.begin;
      for (int e = 0; e < columns; ++e) first[e] += k[e];
      const Interval kept = clip(first, d, box.extent(d), cell);
      first[d] += kept.begin;
      if (kept.begin < kept.end && !visit(first, kept.end - kept.begin)) return;
    } while (advance(k, starts, columns));
  }

 private:
  /// Keeps the t for which `low` <= `step` t <= `high`.
  static void narrow(Interval& kept, index_t step, index_t low, index_t high) {
    if (step < 0) {
      step = -step;
      low = -std::exchange(high, -low);
    }
    if (step == 0) return void(kept.end = low <= 0 && high >= 0 ? kept.end : kept.begin);
    kept.begin = std::max(kept.begin, step == 1 ? low : -floor_div(-low, step));
    kept.end = std::min(kept.end, (step == 1 ? high : floor_div(high, step)) + 1);
  }
};

/// A map after dropping the axes that it ignores, and merging those that it only adds or subtracts,
/// as in a Toeplitz matrix. Few of the remaining points then have one image.
struct CompactMap {
  AffineMap map;
  int dims = 0;          ///< Before.
  int axis[max_dims]{};  ///< What each of those axes has become,
  int sign[max_dims]{};  ///< and with which sign; 0 if it was dropped.

  explicit CompactMap(const AffineMap& whole)
      : map{whole.rows, 0, {}, whole.offset}, dims(whole.columns) {
    for (int d = 0; d < dims; ++d) {
      const auto equals = [&](int k, int factor) {
        bool all = true;
        for (int s = 0; s < map.rows; ++s)
          all = all && whole.matrix[s][d] == factor * map.matrix[s][k];
        return all;
      };
      if (equals(0, 0)) continue;
      while (axis[d] < map.columns && !equals(axis[d], 1) && !equals(axis[d], -1)) ++axis[d];
      sign[d] = axis[d] < map.columns && equals(axis[d], -1) ? -1 : 1;
      if (axis[d] < map.columns) continue;
      for (int s = 0; s < map.rows; ++s) map.matrix[s][map.columns] = whole.matrix[s][d];
      ++map.columns;
    }
    map.columns = std::max(map.columns, 1);
  }

  /// All of its points come from some point of `box`.
  AnyBox compact(const AnyBox& box) const {
    AnyBox result{map.columns};
    for (int k = 0; k < result.dims; ++k) result.end[k] = 1;
    for (int d = 0; d < dims; ++d) {
      result.begin[axis[d]] += sign[d] * (sign[d] > 0 ? box.begin[d] : box.end[d] - 1);
      result.end[axis[d]] += sign[d] * (sign[d] > 0 ? box.end[d] - 1 : box.begin[d]);
    }
    return result;
  }
};

}  // namespace hta::detail
