#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <vector>

#include "support/harness.hpp"

#include "hta/layout/box_index.hpp"

namespace test::geometry {

using hta::index_t;
using hta::Tiling;
using namespace hta::detail;

/// The begins of the tiles after cutting each of `begins` into pieces of `size`.
inline std::vector<index_t> split_plainly(std::vector<index_t> begins, index_t extent,
                                          index_t size) {
  begins.push_back(extent);
  std::vector<index_t> result;
  for (std::size_t k = 0; k + 1 < begins.size(); ++k) {
    for (index_t x = begins[k]; x < begins[k + 1]; x += size) result.push_back(x);
  }
  return result;
}

TEST_CASE("an axis finds the tiles that a plain list has, on every level") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Axis axis;
    std::vector<index_t> begins;
    for (int run = 0; run < 1 + trial % 4; ++run) {
      const index_t size = 1 + random() % 20;
      for (auto count = 1 + random() % 3; count > 0; --count) {
        begins.push_back(axis.extent());
        axis.append(1, size);
      }
    }
    for (int level = 0; level < 4; ++level) {
      bool same = axis.count(level) == std::ssize(begins);
      for (index_t x = 0; x < axis.extent(); ++x) {
        const auto next = std::upper_bound(begins.begin(), begins.end(), x);
        const index_t end = next == begins.end() ? axis.extent() : *next;
        const index_t ordinal = next - begins.begin() - 1;
        for (const Part& part : {axis.locate(level, x), axis.nth(level, ordinal)}) {
          same = same && part.begin == next[-1] && part.end == end && part.ordinal == ordinal &&
                 part.tile == axis.locate(0, x).ordinal;
        }
      }
      REQUIRE(same);
      const index_t size = 1 + random() % 9;
      axis.split(size);
      begins = split_plainly(begins, axis.extent(), size);
    }
  }
}

TEST_CASE("tilings are ragged, never have empty tiles, and refuse bad numbers") {
  using Grid = hta::Index<2>;
  CHECK(Tiling<2>::by_size({7, 5}, {3, 2}).tiles() == Grid{3, 3});
  CHECK(Tiling<2>::by_size({7, 0}, {100, 2}).tiles() == Grid{1, 0});
  CHECK(Tiling<2>::by_count({7, 2}, {3, 5}) == Tiling<2>::by_cuts({7, 2}, {{3, 5}, {1}}));
  CHECK(Tiling<2>::by_size({8, 6}, {4, 2}).split({2, 1}).axis(1) ==
        Tiling<1>::by_count({6}, {3}).split({1}));
  CHECK(Tiling<1>::by_size({index_t{1} << 50}, {4}).tiles()[0] == index_t{1} << 48);
  EXPECT_ERROR("{3, 0}", Tiling<2>::by_size({7, 5}, {3, 0}));
  EXPECT_ERROR("negative", Tiling<2>::by_count({-1, 5}, {1, 1}));
  EXPECT_ERROR("2 follows 4", Tiling<2>::by_cuts({7, 5}, {{4, 2}, {}}));
  EXPECT_ERROR("2^56", Tiling<2>::by_count({index_t{1} << 40, index_t{1} << 40}, {1, 1}));
  EXPECT_ERROR("positive", Tiling<1>::by_size({4}, {2}).split({0}));
  check_expectations();
}

inline Layout layout_of(hta::Index<2> tiles, const hta::Distribution& distribution, int ranks) {
  return {TilingAccess::axes(Tiling<2>::by_size(tiles, {1, 1})), owner_rule(distribution), ranks};
}

TEST_CASE("each rank enumerates exactly the tiles that it owns") {
  const auto skewed = hta::mapped([](hta::Index<2> t) { return (t[0] + 2 * t[1]) % 6; });
  for (const auto& distribution : {hta::block(), hta::cyclic(), hta::block({3, 2}),
                                   hta::cyclic({2, 3}), hta::cyclic({2, 2}), skewed}) {
    for (const hta::Index<2> tiles : {hta::Index<2>{7, 5}, {1, 1}, {2, 13}}) {
      const Layout layout = layout_of(tiles, distribution, 6);
      std::set<index_t> seen;
      for (int rank = 0; rank < 6; ++rank) {
        layout.for_each_owned(rank, layout.whole(), [&](const Point& tile) {
          CHECK(layout.owner(tile) == rank);
          CHECK(seen.insert(layout.number(tile)).second);
        });
      }
      CHECK(std::ssize(seen) == volume(tiles));
    }
  }
}

TEST_CASE("grids of ranks are numbered as BLACS does, and checked") {
  CHECK(layout_of({7, 5}, hta::cyclic({2, 3}), 6).owner(to_point<2>({3, 4})) == 1 * 3 + 1);
  CHECK(layout_of({7, 5}, hta::block({3, 2}), 6).owner(to_point<2>({3, 4})) == 1 * 2 + 1);
  CHECK(layout_of({12, 1}, hta::block(), 6).owner(to_point<2>({11, 0})) == 5);
  EXPECT_ERROR("{2, 3}", layout_of({4, 4}, hta::cyclic({2, 3}), 4));
  EXPECT_ERROR("2 dimensions", layout_of({4, 4}, hta::cyclic({2, 1, 1}), 4));
  EXPECT_ERROR("tile {3, 0} on rank 3",
               layout_of({4, 4}, hta::mapped([](hta::Index<2> t) { return t[0]; }), 3));
  check_expectations();
}

TEST_CASE("an exact sum is correctly rounded in any order") {
  const auto sum_of = [](const std::vector<double>& values) {
    ExactSum halves[2];
    for (std::size_t k = 0; k < values.size(); ++k) halves[k % 2].add(values[k]);
    std::vector<std::byte> packed(halves[1].packed_bytes());
    CHECK(halves[1].pack(packed.data()) == packed.data() + packed.size());
    CHECK(halves[0].add_packed(packed.data()) == packed.data() + packed.size());
    return halves[0].value();
  };
  CHECK(sum_of({}) == 0);
  CHECK(sum_of({1e308, 1e308, 5e-324, -1e308, -1e308}) == 5e-324);
  CHECK(sum_of({1, 0x1p-53}) == 1);
  CHECK(sum_of({1, 0x1p-53, 0x1p-900}) == 1 + 0x1p-52);
  CHECK(sum_of({-1, -0x1p-52, -0x1p-53}) == -1 - 0x1p-51);
  CHECK(sum_of({1.7e308, 1.7e308}) == INFINITY);
  CHECK(std::isnan(sum_of({INFINITY, 1, -INFINITY})));
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> values;
    std::int64_t exact = 0;
    const int exponent = static_cast<int>(random() % 1800) - 950;
    for (int k = 0; k < 50; ++k) {
      const auto value = static_cast<std::int64_t>(random()) / 4096 * (k % 8 + 1) / 8 * 16;
      exact += value;
      values.push_back(std::ldexp(static_cast<double>(value), exponent));
    }
    REQUIRE(sum_of(values) == std::ldexp(static_cast<double>(exact), exponent));
  }
  ExactSum repeated;
  repeated.add(0.1, 4'900'000'001);
  CHECK(repeated.value() == 0.1 * 4'900'000'001.0);
}

TEST_CASE("the box index finds every overlap, and looks at few other boxes") {
  using hta::detail::AnyBox;
  std::uint64_t state = 1;
  const auto below = [&](hta::index_t n) {
    return static_cast<hta::index_t>((state = hta::detail::mix(state, 1)) >> 20U) % n;
  };
  const auto random_box = [&] {
    AnyBox box{3};
    for (int d = 0; d < 3; ++d) {
      box.begin[d] = below(40);
      box.end[d] = box.begin[d] + 1 + below(1 + below(20));
    }
    return box;
  };
  std::vector<AnyBox> boxes;
  hta::detail::BoxIndex<int> index;
  for (int k = 0; k < 600; ++k) index.insert(k % 3, boxes.emplace_back(random_box()), k);
  for (int trial = 0; trial < 200; ++trial) {
    const AnyBox box = random_box();
    int missing = 0;
    for (int k = 1; k < 600; k += 3) missing += boxes[k].overlaps(box) ? 1 : 0;
    index.for_each_near(1, box, [&](int k) { missing -= boxes[k].overlaps(box) ? 1 : 0; });
    CHECK(missing == 0);
  }

  for (const int across : {0, 1}) {
    const auto line = [&](int k) {
      AnyBox box{2, {}, {5000, 5000, 0, 0, 0, 0}};
      box.end[across] = (box.begin[across] = k) + 1;
      return box;
    };
    hta::detail::BoxIndex<int> lines;
    for (int k = 0; k < 5000; ++k) lines.insert(0, line(k), k);
    std::vector<int> seen;
    lines.for_each_near(0, line(2500), [&](int k) { seen.push_back(k); });
    CHECK(seen == std::vector<int>{2500});
  }
}

}  // namespace test::geometry
