#pragma once

#include <algorithm>
#include <vector>

#include "field.hpp"
#include "support/harness.hpp"

namespace stencil_test {

/// Two-grid cycles with weights that round, and with a reduction that feeds back.
inline std::vector<double> two_grid_cycles(hta::Context& ctx, bool fused) {
  const std::array edges{Edge::periodic, Edge::mirror};
  Field<2> fine(ctx, Tiling<2>::by_size({18, 22}, {6, 13}).split({2, 13}), edges);
  Field<2> coarse(ctx, Tiling<2>::by_size({9, 11}, {4, 11}), edges);
  auto& U = fine.array;
  auto R = hta::like(U);
  const auto w = hta::box_stencil<2>(1.0 / 3, 1.0 / 7, 1.0 / 41);
  const auto cycles = [&] {
    for (int cycle = 0; cycle < 4; ++cycle) {
      R = U - hta::convolve(w, U);
      coarse.array = hta::coarsen(w, R);
      U += hta::refine(w, coarse.array);
      U = hta::neighbor(U, {1, -1}) / hta::norm2(R);
    }
  };
  if (fused) {
    hta::fuse(ctx, cycles);
  } else {
    cycles();
  }
  return hta::gather(U);
}

TEST_CASE("fuse changes no bits", "[distributed]") {
  test::same_bits_everywhere(
      [](hta::Context& ctx) {
        auto fused = two_grid_cycles(ctx, true);
        EXPECT(fused == two_grid_cycles(ctx, false));
        return fused;
      },
      2);
}

TEST_CASE("fuse runs leaves as a skewed wavefront") {
  constexpr int steps = 4;
  constexpr index_t leaves = 20;
  hta::Context ctx(hta::serial_executor());
  hta::HTA<double, 1> U(ctx, Tiling<1>::by_size({leaves}, {leaves}).split({1}), {.overlap = 1});
  auto V = hta::like(U);
  std::vector<index_t> fronts;
  hta::fuse(ctx, [&] {
    for (int step = 0; step < steps; ++step) {
      const auto kernel = [&fronts, step](hta::Tile<double, 1> out, hta::Tile<const double, 1> in) {
        out(0) = in(-1) + in(1);
        fronts.push_back(out.origin()[0] + step);
      };
      hta::hmap(hta::async(kernel), hta::out(V), hta::in(U, hta::shadows));
      swap(U, V);
    }
  });
  CHECK(fronts.size() == steps * leaves);
  CHECK(std::is_sorted(fronts.begin(), fronts.end()));
}

TEST_CASE("a front fills the cache, and takes in a few statements left over") {
  const auto first_front = [](int steps) {
    const index_t leaf = hta::detail::cache_per_thread() / 16 / 8;  // eight steps fill the cache
    hta::Context ctx(hta::serial_executor());
    hta::HTA<double, 1> U(ctx, Tiling<1>::by_size({3 * leaf}, {3 * leaf}).split({leaf}));
    std::vector<index_t> origins;
    const auto kernel = [&](hta::Tile<double, 1> tile) { origins.push_back(tile.origin()[0]); };
    hta::fuse(ctx, [&] {
      for (int step = 0; step < steps; ++step) hta::hmap(hta::async(kernel), hta::inout(U));
    });
    CHECK(std::ssize(origins) == 3 * steps);
    return std::find(origins.begin(), origins.end(), leaf) - origins.begin();
  };
  CHECK(first_front(8) == 8);
  CHECK(first_front(10) == 10);
  CHECK(first_front(11) == 8);
  CHECK(first_front(40) == 8);
}

TEST_CASE("a long fused block outlasts every window", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    Field<1> u(ctx, Tiling<1>::by_size({7}, {2}), {Edge::periodic});
    hta::fuse(ctx, [&] {
      hta::fuse(ctx, [&] {
        for (int step = 0; step < 300; ++step) u.array = hta::neighbor(u.array, {1});
      });
    });
    EXPECT(holds(u.array, [&](Index<1> at) { return u.plain[{at[0] + 300}]; }));
  });
}

TEST_CASE("waiting inside fuse throws, and earlier statements stand", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    hta::HTA<double, 1> U(ctx, Tiling<1>::by_size({7}, {2}));
    const auto after_increment = [&](auto wait) {
      hta::fuse(ctx, [&] {
        U += 1.0;
        wait();
      });
    };
    EXPECT_ERROR("after the block", after_increment([&] { hta::sum(U).get(); }));
    EXPECT_ERROR("after the block", after_increment([&] { U.get({0}); }));
    EXPECT_ERROR("after the block", after_increment([&] { hta::gather(U); }));
    EXPECT_ERROR("after the block", after_increment([&] { ctx.wait(); }));
    EXPECT(hta::sum(U).get() == 4 * 7);
  });
}

}  // namespace stencil_test
