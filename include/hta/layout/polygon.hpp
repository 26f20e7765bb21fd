#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "hta/layout/affine_map.hpp"

// Convex polygons in the plane, as half-planes.

namespace hta::detail {

/// The points with x * i + y * j <= limit.
struct HalfPlane {
  Int128 x = 0;
  Int128 y = 0;
  Int128 limit = 0;

  /// The integer points that it lacks.
  HalfPlane opposite() const { return {-x, -y, -limit - 1}; }
};

/// The points of a box from the origin that lie in all of some half-planes.
class Polygon {
 public:
  Polygon(index_t rows, index_t columns)
      : rows_(rows), columns_(columns), sides_{{0, -1, 0}, {0, 1, columns - 1}} {}

  Polygon with(const HalfPlane& side) const {
    Polygon result = *this;
    result.sides_.push_back(side);
    return result;
  }

  /// Its integer points. Between the rows where two sides cross, one side bounds it on the left and
  /// one on the right, so the time grows only with the logarithm of their slopes' terms.
  index_t count() const {
    std::vector<Int128> cuts{0, rows_};
    const auto cut_around = [&](Int128 numerator, Int128 denominator) {
      if (denominator == 0) return;
      const Int128 row = floor_of(numerator, denominator);
      if (row >= 0 && row < rows_) cuts.insert(cuts.end(), {row, row + 1});
    };
    for (const HalfPlane& a : sides_) {
      for (const HalfPlane* b = sides_.data(); b != &a; ++b)
        cut_around(a.limit * b->y - b->limit * a.y, a.x * b->y - b->x * a.y);
    }
    std::ranges::sort(cuts);
    Int128 total = 0;
    for (std::size_t k = 1; k < cuts.size(); ++k) {
      if (cuts[k - 1] < cuts[k]) total += count_rows(cuts[k - 1], cuts[k] - cuts[k - 1]);
    }
    return static_cast<index_t>(total);
  }

  /// In order around it. Each side is moved out by a hair, so that a line or a point has some too.
  std::vector<std::array<double, 2>> corners() const {
    using Corner = std::array<long double, 2>;
    constexpr long double hair = 1e-6;
    const long double bottom = rows_ - 1 + hair;
    const long double right = columns_ - 1 + hair;
    std::vector<Corner> kept{{-hair, -hair}, {-hair, right}, {bottom, right}, {bottom, -hair}};
    for (const HalfPlane& side : sides_) {
      const auto beyond = [&](const Corner& at) {
        return static_cast<long double>(side.x) * at[0] + static_cast<long double>(side.y) * at[1] -
               static_cast<long double>(side.limit) - 2 * hair;
      };
      const std::vector<Corner> old = std::exchange(kept, {});
      for (std::size_t k = 0; k < old.size(); ++k) {
        const Corner &from = old[k], &to = old[(k + 1) % old.size()];
        if (beyond(from) <= 0) kept.push_back(from);
        if ((beyond(from) <= 0) == (beyond(to) <= 0)) continue;
        const long double part = beyond(from) / (beyond(from) - beyond(to));
        kept.push_back({from[0] + part * (to[0] - from[0]), from[1] + part * (to[1] - from[1])});
      }
    }
    std::vector<std::array<double, 2>> result;
    result.reserve(kept.size());
    for (std::size_t k = 0; k < kept.size(); ++k) {
      const Corner &at = kept[k], &next = kept[(k + 1) % kept.size()];
      if (std::abs(at[0] - next[0]) + std::abs(at[1] - next[1]) > hair / 1000)
        result.push_back({static_cast<double>(at[0]), static_cast<double>(at[1])});
    }
    return result;
  }

 private:
  static Int128 floor_of(Int128 numerator, Int128 denominator) {
    const Int128 quotient = numerator / denominator;
    return quotient -
           (numerator % denominator != 0 && (numerator < 0) != (denominator < 0) ? 1 : 0);
  }

  /// The sum of floor((slope * k + start) / divisor) for k below `count`, by Euclid's algorithm.
  static Int128 floor_sum(Int128 count, Int128 slope, Int128 start, Int128 divisor) {
    Int128 total = 0;
    while (count > 0) {
      const Int128 steps = floor_of(slope, divisor);
      const Int128 base = floor_of(start, divisor);
      total += steps * (count * (count - 1) / 2) + base * count;
      slope -= steps * divisor;
      const Int128 top = slope * count + start - base * divisor;
      count = top / divisor;
      start = top % divisor;
      std::swap(slope, divisor);
    }
    return total;
  }

  /// No two sides cross within these rows, unless there is only one.
  Int128 count_rows(Int128 first, Int128 count) const {
    const auto room = [&](const HalfPlane& side) { return side.limit - side.x * first; };
    const HalfPlane* left = sides_.data();
    const HalfPlane* right = sides_.data() + 1;
    for (const HalfPlane& side : sides_) {
      if (side.y == 0 && room(side) < 0) return 0;
      if (side.y > 0 && room(side) * right->y < room(*right) * side.y) right = &side;
      if (side.y < 0 && room(side) * left->y > room(*left) * side.y) left = &side;
    }
    if (room(*right) * left->y > room(*left) * right->y) return 0;
    return floor_sum(count, -right->x, room(*right), right->y) +
           floor_sum(count, -left->x, room(*left), -left->y) + count;
  }

  index_t rows_;
  index_t columns_;
  std::vector<HalfPlane> sides_;
};

}  // namespace hta::detail
