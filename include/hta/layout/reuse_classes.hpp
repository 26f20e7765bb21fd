#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "hta/layout/polygon.hpp"
#include "hta/layout/reuse.hpp"

namespace hta {

/// The iterations whose chains, or cycles, of reuse have one length.
struct ReuseClass {
  /// 1 for iterations that share nothing. Chains of 8 stand for the longer ones too.
  index_t length = 1;
  bool cyclic = false;
  index_t iterations = 0;
  /// Convex, by their corners. Those of cycles and of chains of 8 may hold the few points of
  /// shorter cycles. Chains have none if the map skips iterations, since they are not polygons
  /// then.
  std::vector<std::vector<std::array<double, 2>>> polygons{};
};

namespace detail {

/// Sorts the points of a line or a rectangle by what following a one-to-one map does with them.
class ReuseAnalysis {
 public:
  ReuseAnalysis(AffineMap map, Point shape) : all_(shape[0], map.rows == 2 ? shape[1] : 1) {
    if (map.rows == 1) {
      map.matrix[1][1] = shape[1] = 1;
      map.rows = map.columns = 2;
    }
    shape_ = shape;
    const Step step{{{map.matrix[0][0], map.matrix[0][1], map.offset[0]},
                     {map.matrix[1][0], map.matrix[1][1], map.offset[1]}}};
    const Int128 det = step[0][0] * step[1][1] - step[0][1] * step[1][0];
    ahead_ = powers_of(step);
    if (det != 1 && det != -1) return;
    Step back{{{det * step[1][1], -det * step[0][1], 0}, {-det * step[1][0], det * step[0][0], 0}}};
    for (auto& row : back) row[2] = -row[0] * step[0][2] - row[1] * step[1][2];
    behind_ = powers_of(back);
  }

  /// Cycles and then chains, the longest first.
  std::vector<ReuseClass> classes() const {
    std::vector<ReuseClass> cycles;
    index_t left = shape_[0] * shape_[1];
    for (const int length : {1, 2, 3, 4, 6}) {
      const Polygon returning = returns_after(length);
      ReuseClass found{length, true, returning.count(), {returning.corners()}};
      for (const ReuseClass& shorter : cycles)
        found.iterations -= length % shorter.length == 0 ? shorter.iterations : 0;
      if (found.iterations > 0) cycles.insert(cycles.begin(), found);
      left -= found.iterations;
    }
    // A chain of length L has L - k + 1 points from which k in a row are inside.
    std::vector<index_t> runs{0};
    for (int k = 1; k <= longest_chain + 1; ++k) runs.push_back(inside(all_, 0, k).count());
    std::vector<ReuseClass> chains;
    for (int length = 1; length <= longest_chain; ++length) {
      const index_t iterations =
          length < longest_chain ? length * (runs[length] - 2 * runs[length + 1] + runs[length + 2])
                                 : left;
      if (iterations > 0)
        chains.insert(chains.begin(), {length, false, iterations, polygons_of(length)});
      left -= iterations;
    }
    cycles.insert(cycles.end(), chains.begin(), chains.end());
    return cycles;
  }

 private:
  /// Each row has two coefficients and a constant.
  using Step = std::array<std::array<Int128, 3>, 2>;

  /// From the identity on.
  static std::vector<Step> powers_of(const Step& step) {
    std::vector<Step> powers{{{{1, 0, 0}, {0, 1, 0}}}};
    for (int k = 0; k < longest_chain; ++k) {
      Step next{{{0, 0, step[0][2]}, {0, 0, step[1][2]}}};
      for (int s = 0; s < 2; ++s) {
        for (int d = 0; d < 3; ++d) {
          next[s][d] += step[s][0] * powers.back()[0][d] + step[s][1] * powers.back()[1][d];
          const Int128 most = Int128{1} << (d < 2 ? 36 : 80);
          if (next[s][d] > most || next[s][d] < -most)
            fail("reuse_classes() cannot follow a map whose coefficients grow so fast");
        }
      }
      powers.push_back(next);
    }
    return powers;
  }

  /// Where `power` steps lead inside.
  std::array<HalfPlane, 4> sides(int power) const {
    const Step& step = power < 0 ? behind_[-power] : ahead_[power];
    std::array<HalfPlane, 4> result;
    for (std::size_t s = 0; s < 2; ++s) {
      const auto [x, y, constant] = step[s];
      result[2 * s] = {-x, -y, constant};
      result[2 * s + 1] = {x, y, shape_[static_cast<int>(s)] - 1 - constant};
    }
    return result;
  }

  Polygon inside(Polygon polygon, int first, int end) const {
    for (int power = first; power < end; ++power) {
      for (const HalfPlane& side : sides(power)) polygon = polygon.with(side);
    }
    return polygon;
  }

  /// The parts from which `power` steps lead outside, one for each side that they pass first.
  std::vector<Polygon> outside(const std::vector<Polygon>& polygons, int power) const {
    std::vector<Polygon> parts;
    for (Polygon rest : polygons) {
      for (const HalfPlane& side : sides(power)) {
        if (const Polygon part = rest.with(side.opposite()); part.count() > 0)
          parts.push_back(part);
        rest = rest.with(side);
      }
    }
    return parts;
  }

  Polygon returns_after(int length) const {
    Polygon polygon = inside(all_, 1, length);
    for (int s = 0; s < 2; ++s) {
      std::array<Int128, 3> row = ahead_[length][s];
      --row[s];
      polygon = polygon.with({row[0], row[1], -row[2]}).with({-row[0], -row[1], row[2]});
    }
    return polygon;
  }

  /// Of the points that have 0, 1, 2... others before them in their chains. Those of the longest
  /// class are told by how many follow them.
  std::vector<std::vector<std::array<double, 2>>> polygons_of(int length) const {
    std::vector<std::vector<std::array<double, 2>>> result;
    for (int before = 0; before < length && !behind_.empty(); ++before) {
      std::vector<Polygon> parts{inside(all_, -before, length - before)};
      if (length < longest_chain) parts = outside(parts, -before - 1);
      if (length < longest_chain || before > 0) parts = outside(parts, length - before);
      for (const Polygon& part : parts) result.push_back(part.corners());
    }
    return result;
  }

  Polygon all_;
  Point shape_;
  std::vector<Step> ahead_;
  std::vector<Step> behind_;  ///< Empty unless the map has an integer inverse.
};

}  // namespace detail
}  // namespace hta
