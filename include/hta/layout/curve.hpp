#pragma once

#include <algorithm>
#include <bit>

#include "hta/core/any_box.hpp"

namespace hta::detail {

/// The position of `point` on a Hilbert curve through `shape`, from 0 to its volume less 1.
///
/// A box is halved along each axis that is more than half as long as its longest, and the parts are
/// visited in the order of a Gray code, turned to start at the corner where the curve enters. The
/// first cut is the one that `block` makes.
inline index_t curve_position(const Point& point, const Point& shape, int dims) {
  Point at;
  Point size;
  int n = 0;
  for (int d = 0; d < dims; ++d) {
    if (shape[d] == 1) continue;
    at[n] = point[d];
    size[n++] = shape[d];
  }
  const auto gray = [](unsigned k) { return k ^ k >> 1U; };
  unsigned entry = 0;
  int turn = 1;
  const auto turned = [&](unsigned bits) {
    return (bits << turn | bits >> (n - turn)) & ((1U << n) - 1);
  };
  index_t position = 0;
  while (volume(size, n) > 1) {
    const index_t longest = *std::max_element(&size[0], &size[0] + n);
    Point low;
    unsigned corner = 0;
    for (int d = 0; d < n; ++d) {
      const index_t uncut = (entry >> d & 1U) != 0 ? 0 : size[d];
      low[d] = 2 * size[d] > longest ? (size[d] + 1) / 2 : uncut;
      corner |= (at[d] >= low[d] ? 1U : 0U) << d;
    }
    const auto part = [&](unsigned which) {
      Point extents;
      for (int d = 0; d < n; ++d) extents[d] = (which >> d & 1U) != 0 ? size[d] - low[d] : low[d];
      return extents;
    };
    unsigned k = 0;
    for (; (turned(gray(k)) ^ entry) != corner; ++k)
      position += volume(part(turned(gray(k)) ^ entry), n);
    size = part(corner);
    for (int d = 0; d < n; ++d) at[d] -= (corner >> d & 1U) != 0 ? low[d] : 0;
    if (k > 0) entry ^= turned(gray((k - 1) & ~1U));
    turn = (turn + (k > 0 ? std::countr_one((k - 1) | 1U) : 0)) % n + 1;
  }
  return position;
}

}  // namespace hta::detail
