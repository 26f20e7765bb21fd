#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <hta/hta.hpp>
#include <numbers>
#include <vector>

// The physics: Kobayashi's bent duct, the directions and the spherical harmonics. Vectors in space
// are in the order z, y, x, like the arrays' axes.

namespace kripke {

using hta::index_t;
using Three = std::array<double, 3>;
using std::numbers::pi;

struct Problem {
  hta::Index<3> zones{16, 16, 16};
  index_t groups = 32;
  index_t polar = 0;  ///< The product quadrature's nodes, or 0 for the plain one.
  index_t directions = 96;
  index_t legendre = 4;
  Three total{0.1, 0.0001, 0.1};  // by material
  Three scattering{0.05, 0.00005, 0.05};
  bool coupled = false;

  friend bool operator==(const Problem&, const Problem&) = default;

  index_t moments() const { return (legendre + 1) * (legendre + 1); }
  static index_t length(int axis) { return axis == 1 ? 200 : 120; }
  double width(int axis) const {
    return static_cast<double>(length(axis)) / static_cast<double>(zones[axis]);
  }

  /// Into group g, out of group `from`.
  double table(int material, index_t degree, index_t g, index_t from) const {
    if (coupled) return scattering[material] / static_cast<double>(2 + degree + g + 2 * from);
    return degree == 0 && g == from ? scattering[material] : 0;
  }

  /// The shares of the source, the duct and the shield among 64 points, compared in integers.
  Three fractions(const hta::Index<3>& zone) const {
    struct Region {
      int material;
      index_t low[3], high[3];
    };
    constexpr Region regions[]{{0, {0, 0, 0}, {10, 10, 10}},     {1, {0, 0, 0}, {10, 60, 10}},
                               {1, {0, 50, 0}, {10, 60, 40}},    {1, {0, 50, 30}, {40, 60, 40}},
                               {1, {30, 50, 30}, {40, 100, 40}}, {2, {0, 0, 0}, {60, 100, 60}}};
    Three shares{};
    for (int point = 0; point < 64; ++point) {
      index_t at[3];  // Times 10 for each zone along the axis.
      for (int d = 0; d < 3; ++d)
        at[d] = length(d) * std::abs(10 * zone[d] + 2 * (point >> 2 * d & 3) + 2 - 5 * zones[d]);
      const auto contains = [&](const Region& region) {
        bool inside = true;
        for (int d = 0; inside && d < 3; ++d)
          inside =
              at[d] >= 10 * zones[d] * region.low[d] && at[d] <= 10 * zones[d] * region.high[d];
        return inside;
      };
      shares[std::ranges::find_if(regions, contains)->material] += 1.0 / 64;
    }
    return shares;
  }
};

struct Direction {
  Three unit;
  double weight;
};

/// Node k of Gauss and Legendre's rule of n points, and its weight, by Newton's method.
inline std::array<double, 2> gauss_legendre(index_t n, index_t k) {
  const auto order = static_cast<unsigned>(n);
  double x = std::cos(pi * (static_cast<double>(k) + 0.75) / (order + 0.5)), slope = 0;
  for (int step = 0; step < 8; ++step) {
    slope = order * (std::legendre(order - 1, x) - x * std::legendre(order, x)) / (1 - x * x);
    x -= std::legendre(order, x) / slope;
  }
  return {x, 2 / ((1 - x * x) * slope * slope)};
}

/// Those whose components are all positive. The other octants are their mirror images.
inline std::vector<Direction> first_octant(const Problem& problem) {
  if (problem.polar == 0) {
    const Direction only{{0.5, 0.5, std::sqrt(0.5)},
                         4 * pi / static_cast<double>(problem.directions)};
    return {static_cast<std::size_t>(problem.directions / 8), only};
  }
  const index_t angles = problem.directions / problem.polar;
  const double step = 2 * pi / static_cast<double>(angles);
  std::vector<Direction> directions;
  for (index_t k = 0; k < problem.polar / 2; ++k) {
    const auto [c, weight] = gauss_legendre(problem.polar, k);
    for (index_t j = 0; j < angles / 4; ++j) {
      const double a = (static_cast<double>(j) + 0.5) * step, s = std::sqrt(1 - c * c);
      directions.push_back({{c, s * std::sin(a), s * std::cos(a)}, weight * step});
    }
  }
  return directions;
}

/// The real spherical harmonic of moment n, scaled so that the first is 1.
inline double harmonic(index_t n, const Three& unit) {
  const auto l = static_cast<index_t>(std::sqrt(n));
  const index_t m = n - l * l - l;
  const double a = static_cast<double>(std::abs(m)) * std::atan2(unit[1], unit[2]);
  return std::sqrt((m == 0 ? 4 : 8) * pi) * (m >= 0 ? std::cos(a) : std::sin(a)) *
         std::sph_legendre(static_cast<unsigned>(l), static_cast<unsigned>(std::abs(m)),
                           std::acos(unit[0]));
}

}  // namespace kripke
