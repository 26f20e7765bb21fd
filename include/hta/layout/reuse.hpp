#pragma once

#include <cstdlib>
#include <numeric>
#include <optional>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/layout/affine_map.hpp"

// Two reads Ra I + ra and Rb I + rb of one array meet where I' = T I + t, with T = Rb^-1 Ra and
// t = Rb^-1 (ra - rb). Following that map from an iteration gives the others that share its data.

namespace hta::detail {

/// Chains of iterations are cut at this length, past which the data would have left the cache. No
/// cycle of a plane map is longer.
inline constexpr int longest_chain = 8;

/// Coefficients beyond this have no reuse worth finding, and the analysis could overflow.
inline constexpr index_t largest_coefficient = 64;

/// The integer map whose image under `b` is `a`, if there is just one.
[[gnu::cold]] HTA_ONCE std::optional<AffineMap> quotient_map(const AffineMap& a,
                                                             const AffineMap& b) {
  const int n = b.columns;
  Int128 rows[max_dims][2 * max_dims + 1]{};
  for (int s = 0; s < b.rows; ++s) {
    for (int d = 0; d < 2 * n; ++d) {
      rows[s][d] = (d < n ? b : a).matrix[s][d % n];
      if (std::abs((d < n ? b : a).matrix[s][d % n]) > largest_coefficient) return {};
    }
    rows[s][2 * n] = a.offset[s] - b.offset[s];
  }
  // Bareiss's elimination, whose divisions are exact. Every diagonal element ends as `last`.
  Int128 last = 1;
  for (int d = 0; d < n; ++d) {
    int pivot = d;
    while (pivot < b.rows && rows[pivot][d] == 0) ++pivot;
    if (pivot >= b.rows) return {};
    std::swap(rows[d], rows[pivot]);
    for (int s = 0; s < b.rows; ++s) {
      const Int128 factor = rows[s][d];
      for (int k = 0; k <= 2 * n && s != d; ++k)
        rows[s][k] = (rows[s][k] * rows[d][d] - factor * rows[d][k]) / last;
    }
    last = rows[d][d];
  }
  AffineMap result{n, n};
  for (int s = 0; s < b.rows; ++s) {
    for (int k = n; k <= 2 * n; ++k) {
      if (s < n ? rows[s][k] % last != 0 : rows[s][k] != 0) return {};
      const Int128 value = rows[s][k] / last;
      const Int128 most = k < 2 * n ? largest_coefficient : index_t{1} << 54;
      if (value > most || value < -most) return {};
      if (s < n)
        (k < 2 * n ? result.matrix[s][k - n] : result.offset[s]) = static_cast<index_t>(value);
    }
  }
  return result;
}

/// From each iteration to the other that reads what it does. Empty unless both reads are one to
/// one, and it is an integer map in one of the two directions.
[[gnu::cold]] HTA_ONCE std::optional<AffineMap> reuse_map(const AffineMap& a, const AffineMap& b) {
  if (!quotient_map(a, a) || !quotient_map(b, b)) return {};
  const std::optional<AffineMap> forward = quotient_map(a, b);
  return forward ? forward : quotient_map(b, a);
}

/// The distance between the two is then constant, which suits rectangles.
inline bool is_translation(const AffineMap& map) {
  for (int s = 0; s < map.rows; ++s) {
    for (int d = 0; d < map.columns; ++d) {
      if (map.matrix[s][d] != (s == d ? 1 : 0)) return false;
    }
  }
  return true;
}

/// The iteration that stands for a cycle, or for a piece of a chain.
struct Leader {
  Point point;
  int steps = 0;  ///< That lead to it.
};

/// Of a cycle, its first point in row-major order. Of a chain, the end of the piece that has
/// `start`, counting pieces back from where the chain leaves `domain`.
[[gnu::cold]] HTA_ONCE Leader leader_of(const AffineMap& map, const AnyBox& domain,
                                        const Point& start) {
  constexpr int most_steps = 64 * longest_chain;
  const auto is_inside = [&](const Point& point) {
    bool inside = true;
    for (int d = 0; d < domain.dims; ++d)
      inside = inside && point[d] >= 0 && point[d] < domain.end[d];
    return inside;
  };
  Leader least{start};
  int steps = 0;
  for (Point at = map(start); is_inside(at) && steps < most_steps; at = map(at)) {
    if (at == start) return least;
    ++steps;
    if (linear(at, domain.end, domain.dims) < linear(least.point, domain.end, domain.dims))
      least = {at, steps};
  }
  Leader end{start};
  for (; end.steps < steps % longest_chain; ++end.steps) end.point = map(end.point);
  return end;
}

}  // namespace hta::detail
