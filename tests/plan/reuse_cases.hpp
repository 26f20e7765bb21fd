#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>
#include <utility>

#include "hta/layout/reuse_classes.hpp"
#include "support/harness.hpp"

// The classes of reuse, against following the map from every point.

namespace reuse_test {

using hta::index_t, hta::detail::AffineMap, hta::detail::Point, hta::detail::ReuseAnalysis;
using Kind = std::pair<bool, index_t>;  // cyclic, length
using Counts = std::map<Kind, index_t>;
using Pair = std::array<index_t, 2>;

inline Point pair(index_t i, index_t j = 0) { return {i, j, 0, 0, 0, 0}; }

inline AffineMap plane_map(const std::array<index_t, 4>& m, index_t i = 0, index_t j = 0) {
  return {2, 2, {pair(m[0], m[1]), pair(m[2], m[3])}, pair(i, j)};
}

inline Counts analysed(const AffineMap& map, const Point& shape) {
  Counts counts;
  for (const hta::ReuseClass& each : ReuseAnalysis(map, shape).classes())
    counts[{each.cyclic, each.length}] = each.iterations;
  return counts;
}

inline std::map<Pair, Kind> followed(const AffineMap& map, const Point& shape) {
  std::map<Pair, Pair> next, previous;
  std::map<Pair, Kind> kinds;
  for (index_t k = 0; k < shape[0] * shape[1]; ++k) {
    const Pair at{k / shape[1], k % shape[1]};
    const Point to = map(pair(at[0], at[1]));
    kinds[at] = {false, 1};
    if (to[0] >= 0 && to[0] < shape[0] && to[1] >= 0 && to[1] < shape[1])
      previous[next[at] = {to[0], to[1]}] = at;
  }
  for (auto& [start, kind] : kinds) {
    auto& [cyclic, length] = kind;
    for (Pair at = start; next.contains(at) && !(cyclic = (at = next[at]) == start);) ++length;
    for (Pair at = start; !cyclic && previous.contains(at); at = previous[at]) ++length;
    length = std::min<index_t>(length, 8);
  }
  return kinds;
}

inline bool encloses(const std::vector<std::array<double, 2>>& corners, const Pair& point) {
  std::set<bool> sides;
  for (std::size_t k = 0; k < corners.size(); ++k) {
    const auto &a = corners[k], &b = corners[(k + 1) % corners.size()];
    const double turn = (b[0] - a[0]) * (static_cast<double>(point[1]) - a[1]) -
                        (b[1] - a[1]) * (static_cast<double>(point[0]) - a[0]);
    if (turn != 0) sides.insert(turn > 0);
  }
  return sides.size() == 1;
}

TEST_CASE("the classes of the published loop have the published sizes") {
  // In indices from 0, T = [[0, -1], [1, 1]] and t = (-3, 3) move to the middle of the square.
  const auto map_for = [](index_t n) { return plane_map({0, -1, 1, 1}, 2 * n - 3, 3 - n); };
  for (const auto& [n, cycles, chains] : {std::array<index_t, 3>{128, 47'250, 1860},
                                          {256, 192'786, 3780},
                                          {4096, 50'270'226, 61'380}}) {
    const auto map =
        hta::detail::reuse_map(plane_map({1, 0, 1, 1}, n, 3), plane_map({1, 1, 0, 1}, 0, n));
    REQUIRE(map);
    CHECK((*map)(pair(5, 7)) == map_for(n)(pair(5, 7)));
    Counts counts = analysed(*map, pair(2 * n + 1, 2 * n + 1));
    CHECK((counts[{true, 6}] == cycles && counts[{false, 5}] == chains));
  }
  // No loop over the rows would end in time. The chains grow by 15 for each step of N.
  const index_t n = 1'000'000'000;
  CHECK(analysed(map_for(n), pair(2 * n + 1, 2 * n + 1))[{false, 5}] == 15 * n - 60);
}

TEST_CASE("classes and their polygons agree with following the map") {
  // Of order 1, 2, 2, 3, 4 and 6, and then of infinite order.
  const std::array<index_t, 4> matrices[]{
      {1, 0, 0, 1},  {0, 1, 1, 0}, {-1, 0, 0, -1}, {0, -1, 1, -1}, {0, -1, 1, 0},
      {0, -1, 1, 1}, {1, 1, 0, 1}, {2, 1, 1, 1},   {2, 0, 0, 1},   {1, -1, 1, 1}};
  std::mt19937 random(2);
  const auto below = [&](index_t end) { return static_cast<index_t>(random() % end); };
  for (int trial = 0; trial < 200; ++trial) {
    const Point shape = pair(1 + below(24), 1 + below(24));
    AffineMap map = plane_map(matrices[trial % 10]);
    const Point middle = pair(shape[0] / 2, shape[1] / 2), image = map(middle);
    for (int d = 0; d < 2; ++d) map.offset[d] = middle[d] - image[d] + below(5) - 2;
    const std::vector<hta::ReuseClass> classes = ReuseAnalysis(map, shape).classes();
    Counts wanted;
    index_t misplaced = 0;
    for (const auto& [point, kind] : followed(map, shape)) {
      ++wanted[kind];
      for (const hta::ReuseClass& each : classes) {
        const Pair at = point;
        const bool inside = std::ranges::any_of(
            each.polygons, [&](const auto& polygon) { return encloses(polygon, at); });
        const bool belongs = Kind{each.cyclic, each.length} == kind;
        if (trial % 10 < 8 && inside != belongs &&
            !(inside && (each.cyclic || each.length == 8) && kind.first))
          ++misplaced;
      }
    }
    CAPTURE(trial);
    CHECK((analysed(map, shape) == wanted && misplaced == 0));
  }
}

TEST_CASE("long chains are cut, and some reads have no integer map") {
  using hta::detail::reuse_map;
  const auto line = [](index_t step, index_t offset) {
    return AffineMap{1, 1, {pair(step)}, pair(offset)};
  };
  const auto doubling = reuse_map(line(1, 0), line(2, 1));
  REQUIRE(doubling);
  Counts wanted;
  for (const auto& [point, kind] : followed(plane_map({2, 0, 0, 1}, 1), pair(3000, 1)))
    ++wanted[kind];
  CHECK((analysed(*doubling, pair(3000)) == wanted && wanted[{false, 8}] > 0));
  CHECK(!reuse_map(line(2, 0), line(3, 0)));
  CHECK(!reuse_map(line(2, 0), line(2, 1)));
  CHECK(!reuse_map(plane_map({1, 1, 1, 1}), plane_map({1, 0, 0, 1})));
}

}  // namespace reuse_test
