#pragma once

#include <array>
#include <hta/hta.hpp>
#include <tuple>
#include <utility>

// The geometry of a trilinear hexahedron. An axis is a bit: 1, 2 or 4. The bits of a corner's
// number are the axes along which its sign is +1, and those of a mode's number are the mode's axes.

namespace lulesh {

using Real = hta::Pack<double>;
using Vec = std::array<Real, 3>;
using Hex = std::array<Vec, 8>;  ///< A vector for each corner, or for each mode.

struct Axes {
  int a, b, c;
};
inline constexpr Axes turns[]{{1, 2, 4}, {2, 4, 1}, {4, 1, 2}};

inline Vec operator+(const Vec& x, const Vec& y) { return {x[0] + y[0], x[1] + y[1], x[2] + y[2]}; }
inline Vec operator-(const Vec& x, const Vec& y) { return {x[0] - y[0], x[1] - y[1], x[2] - y[2]}; }
inline Vec operator*(const Real& s, const Vec& x) { return {s * x[0], s * x[1], s * x[2]}; }
inline Real dot(const Vec& x, const Vec& y) { return x[0] * y[0] + x[1] * y[1] + x[2] * y[2]; }

inline Vec cross(const Vec& x, const Vec& y) {
  return {x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]};
}

/// Applies `step` to the two ends of each edge, one axis after another.
inline Hex along_edges(const Hex& values, double scale, auto step) {
  Hex x;
#pragma GCC unroll 8
  for (int s = 0; s < 8; ++s) x[s] = scale * values[s];
#pragma GCC unroll 3
  for (const Axes t : turns) {
#pragma GCC unroll 4
    for (const int s : {0, t.b, t.c, t.b + t.c})
      std::tie(x[s], x[s + t.a]) = step(x[s], x[s + t.a]);
  }
  return x;
}

/// X_m, the mean over the corners s of s_m x(s).
inline Hex modes(const Hex& x) {
  return along_edges(x, 0.125, [](Vec low, Vec high) { return std::pair(high + low, high - low); });
}

/// f(s), the sum over the modes m of s_m F_m.
inline Hex at_corners(const Hex& F) {
  return along_edges(F, 1, [](Vec even, Vec odd) { return std::pair(even - odd, even + odd); });
}

inline Vec C(const Hex& X, Axes t) { return cross(X[t.b], X[t.c]); }
inline Vec D(const Hex& X, Axes t) { return cross(X[t.a + t.b], X[t.a + t.c]); }
inline Real jacobian(const Hex& X) { return dot(X[1], C(X, turns[0])); }

inline Real volume(const Hex& X) {
  Real V = 8 * jacobian(X);
#pragma GCC unroll 8
  for (const Axes t : turns) V += 8.0 / 3 * dot(X[t.a], D(X, t));
  return V;
}

inline Real largest_face(const Hex& X) {
  Real square = 0;
#pragma GCC unroll 8
  for (const auto [a, b, c] : turns) {
    const Vec low = cross(X[b] - X[a + b], X[c] - X[a + c]);
    const Vec high = cross(X[b] + X[a + b], X[c] + X[a + c]);
    square = maximum(square, maximum(dot(low, low), dot(high, high)));
  }
  return 4 * sqrt(square);
}

}  // namespace lulesh
