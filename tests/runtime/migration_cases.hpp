#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "hta/layout/curve.hpp"
#include "runtime/vectors.hpp"

// `redistribute` and `rebalance`.

namespace test::migration {

using Matrix = hta::HTA<double, 2>;

inline hta::Distribution all_on(int rank) {
  return hta::mapped([rank](hta::Index<1>) { return rank; });
}

TEST_CASE("views, expressions, shadows and pending tasks follow their tiles", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector x(ctx, hta::Tiling<1>::by_size({47}, {6}).split({4}),
             {.overlap = 2, .boundary = hta::fixed(7.0)});
    Vector y = hta::like(x);
    count_up(x);
    const auto part = x.slice(hta::range(5, 40, 3));
    const auto ahead = hta::neighbor(x, {2});
    const auto reversed = hta::mapped([&](hta::Index<1> k) { return (9 - k[0]) % ctx.ranks(); });
    std::vector<double> wanted = counted(47);
    for (const auto& owners : {hta::cyclic(), reversed, all_on(0), hta::block(), hta::cyclic()}) {
      for (int step = 0; step < 3; ++step) y = ahead;
      run_ahead(x(3), [](Out tile) {
        sleep_ms(1);
        tile(0) += 100;
      });
      hta::redistribute(owners, x, y, x);
      wanted[18] += 100;
      const Vector fresh(ctx, x.tiling(), {.distribution = owners});
      for (int k = 0; k < 8; ++k) EXPECT(x.owner({k}) == fresh.owner({k}));
      EXPECT(hta::owner_map(y) == hta::owner_map(fresh) && x.tiling() == fresh.tiling());
      part += 1.0;
      for (int i = 5; i < 40; i += 3) wanted[i] += 1;
      y = ahead;
      std::vector<double> shifted(wanted.begin() + 2, wanted.end());
      shifted.resize(47, 7.0);
      EXPECT(hta::gather(x) == wanted && hta::gather(y) == shifted);
    }
    Vector empty(ctx, {0});
    hta::redistribute(hta::cyclic(), empty);
    EXPECT(hta::rebalance(empty).tiles_moved == 0);
  });
}

TEST_CASE("absent tiles stay absent, and poison stays in its leaf", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector x(ctx, hta::Tiling<1>::by_size({24}, {4}).split({2}),
             {.present = [](hta::Index<1> k) { return k[0] != 2; }});
    count_up(x);
    run_ahead(x(1)(1), [](Out) { throw std::runtime_error("broken"); });
    hta::redistribute(all_on(ctx.ranks() - 1), x);
    EXPECT(x.get({5}) == 5 && x.get({9}) == 0 && x.get({23}) == 23);
    EXPECT_TASK_ERROR("broken", x.get({6}));
    EXPECT_TASK_ERROR("broken", ctx.wait());
    x(2) = 1.0;
    EXPECT_TASK_ERROR("absent tile", ctx.wait());
  });
}

TEST_CASE("arrays that cannot move together are refused, and stay", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector x = vector_on(ctx, 6, 2, 0);
    const Vector other = vector_on(ctx, 4, 3, 0);
    std::vector<double> memory(12);
    const Vector wrapped = hta::wrap(ctx, x.tiling(), memory.data(), {1});
    count_up(x);
    EXPECT_ERROR("operand 1, which wraps", hta::redistribute(hta::cyclic(), x, wrapped));
    EXPECT_ERROR("operand 0, which wraps", hta::rebalance(wrapped));
    EXPECT_ERROR("one grid of top-level tiles", hta::redistribute(hta::cyclic(), x, other));
    EXPECT_ERROR("whole arrays", hta::redistribute(hta::cyclic(), x(1)));
    EXPECT_ERROR("on rank 99", hta::redistribute(all_on(99), x));
    EXPECT_ERROR("inside fuse", hta::fuse(ctx, [&] { hta::redistribute(hta::cyclic(), x); }));
    EXPECT_ERROR("tile {4} has -1",
                 hta::rebalance([](hta::Index<1> k) { return k[0] == 4 ? -1.0 : 1.0; }, x));
    EXPECT_ERROR(
        "threw: no cost",
        hta::rebalance([](hta::Index<1>) -> double { throw std::runtime_error("no cost"); }, x));
    EXPECT(x.owner({5}) == 0 && hta::gather(x) == counted(12));
  });
}

TEST_CASE("a domain restores an array that its body has moved", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector x = vector_on(ctx, 6, 2, 0, 1);
    count_up(x);
    int attempts = 0;
    const auto body = [&] {
      x(1) += 5.0;
      if (++attempts == 1 && ctx.rank() == 0) throw std::runtime_error("before the move");
      hta::redistribute(all_on(attempts % ctx.ranks()), x);
      x += 1.0;
    };
    hta::contain(
        ctx, {.retries = 2}, body, [&] { return attempts == 3; }, hta::inout(x));
    EXPECT(hta::sum(x).get() == 66 + 10 + 12 && x.owner({0}) == 3 % ctx.ranks());
  });
}

TEST_CASE("only the tiles whose owner changes travel", "[distributed]") {
  on_ranks(3, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 30, 1000, 0, 1);
    ctx.wait();
    const hta::Stats before = ctx.stats();
    hta::redistribute(hta::mapped([](hta::Index<1> k) { return k[0] == 4 ? 2 : k[0] % 3; }), x);
    ctx.wait();
    EXPECT(ctx.stats().bytes_sent - before.bytes_sent == (ctx.rank() == 1 ? 8000 : 0));
  });
}

TEST_CASE("a rank never holds two copies of its share", "[distributed]") {
  const auto moves = [](const hta::Tiling<2>& tiling, const hta::Distribution& owners) {
    on_ranks(2, [&](hta::Context& ctx) {
      Matrix A(ctx, tiling, {.overlap = 1, .boundary = hta::fixed(3.0)});
      hta::generate(A, [](hta::Index<2> i) { return static_cast<double>(1024 * i[0] + i[1]); });
      ctx.wait();
      const auto share = static_cast<double>(ctx.stats().peak_bytes);
      hta::redistribute(owners, A);
      EXPECT(static_cast<double>(ctx.stats().peak_bytes) < 1.4 * share);
      const double n = 1 << 20;
      EXPECT(hta::sum(A).get() == n * (n - 1) / 2 && A.get({600, 5}) == 600 * 1024 + 5);
      EXPECT(hta::sum(hta::neighbor(A.slice(hta::all, 0), {0, -1})).get() == 3 * 1024);
    });
  };
  moves(hta::Tiling<2>::by_size({1024, 1024}, {32, 32}), hta::cyclic());
  moves(hta::Tiling<2>::by_count({1024, 1024}, {2, 1}).split({128, 128}),
        hta::mapped([](hta::Index<2> k) { return 1 - k[0]; }));
}

TEST_CASE("the curve visits every tile once, and mostly steps to a neighbour") {
  using hta::detail::Point;
  for (const Point& shape :
       {Point{7, 0, 0, 0, 0, 0}, Point{16, 16, 0, 0, 0, 0}, Point{12, 10, 0, 0, 0, 0},
        Point{64, 3, 0, 0, 0, 0}, Point{8, 1, 8, 8, 0, 0}, Point{5, 6, 7, 0, 0, 0}}) {
    int dims = 0;
    while (shape[dims] > 0) ++dims;
    std::map<hta::index_t, Point> tiles;
    hta::detail::for_each_point(shape, dims, [&](const Point& tile) {
      tiles[hta::detail::curve_position(tile, shape, dims)] = tile;
    });
    const hta::index_t count = hta::detail::volume(shape, dims);
    REQUIRE((std::ssize(tiles) == count && tiles.rbegin()->first == count - 1));
    hta::index_t length = 0;
    for (hta::index_t k = 1; k < count; ++k) {
      for (int d = 0; d < dims; ++d) length += std::abs(tiles[k][d] - tiles[k - 1][d]);
    }
    const bool is_cube = shape[0] == 8 || shape[0] == 16 || dims == 1;
    CHECK(length <= (is_cube ? count - 1 : count * 3 / 2));
  }
}

TEST_CASE("the user's costs are evened out once, with few moves", "[distributed]") {
  for (const int ranks : {1, 2, 3, 6}) {
    on_ranks(ranks, [](hta::Context& ctx) {
      Matrix A(ctx, hta::Tiling<2>::by_size({47, 48}, {2, 2}));
      A = 3.0;
      EXPECT(hta::rebalance([](hta::Index<2>) { return 1; }, A).tiles_moved == 0);
      const auto plain = [](hta::Index<2> k) { return k[0] < 8 && k[1] < 12 ? 12.0 : 1.0; };
      const auto cost = [&](hta::Index<2> k) {
        EXPECT(A.owner(k) == ctx.rank());
        return plain(k);
      };
      const Matrix before = hta::like(A);
      const hta::RebalanceOutcome outcome = hta::rebalance(cost, A);
      std::vector<double> was(ctx.ranks());
      std::vector<double> is(ctx.ranks());
      hta::index_t moved = 0;
      for (int k = 0; k < 24 * 24; ++k) {
        const hta::Index<2> tile{k / 24, k % 24};
        was[before.owner(tile)] += plain(tile);
        is[A.owner(tile)] += plain(tile);
        moved += A.owner(tile) != before.owner(tile) ? 1 : 0;
      }
      const double mean = (96 * 12 + 480.0) / ctx.ranks();
      EXPECT(std::abs(outcome.imbalance_before - std::ranges::max(was) / mean) < 1e-12);
      EXPECT(std::abs(outcome.imbalance_after - std::ranges::max(is) / mean) < 1e-12);
      EXPECT(outcome.tiles_moved == moved && outcome.imbalance_after < 1.05);
      EXPECT(ctx.ranks() != 2 || moved < 288);
      const auto noisy = [&](hta::Index<2> k) { return plain(k) * (k[1] % 2 == 0 ? 1.1 : 0.9); };
      EXPECT(hta::rebalance(noisy, A).tiles_moved == 0);
      EXPECT(hta::sum(A).get() == 3 * 47 * 48);
    });
  }
}

TEST_CASE("deciding sends each rank only a part of the costs") {
  on_ranks(16, [](hta::Context& ctx) {
    Vector x(ctx, hta::Tiling<1>::by_size({16'000}, {1}));
    const auto cost = [](hta::Index<1> k) { return k[0] < 1000 ? 1.2 : 1.0; };
    EXPECT(hta::rebalance(cost, x).tiles_moved > 0);
    EXPECT(ctx.stats().bytes_sent < 16'000 * sizeof(double) / 2);
  });
}

/// Stands in for the time that tasks would have taken on this rank's tiles.
inline void spend(const Vector& x, const std::function<double(hta::index_t)>& seconds) {
  hta::detail::ArrayState& array = state_of(selection_of(x));
  hta::detail::Geometry* const arrays[]{&array};
  const auto times = share_times(arrays, array);
  for (std::size_t k = 0; k < array.tile_count(); ++k)
    times->add(array.place_of_tile(k), std::llround(1e9 * seconds(array.tile(k).index[0])));
}

TEST_CASE("measured times: noise moves nothing, and a slow rank gets less") {
  for (const int ranks : {2, 3, 6}) {
    on_ranks(ranks, [](hta::Context& ctx) {
      Vector x(ctx, hta::Tiling<1>::by_size({600}, {1}));
      for (int call = 0; call < 20; ++call) {
        spend(x, [&](hta::index_t) { return (call + ctx.rank()) % 2 == 0 ? 1.1 : 0.9; });
        EXPECT(hta::rebalance(x).tiles_moved == 0);
      }
      // Rank 0 is five times as slow, and the others' tiles are the costlier at first.
      for (const double heavy : {1.0, 40.0}) {
        const auto seconds = [&](hta::index_t k) {
          return (ctx.rank() == 0 ? 5 : 1) * (k >= 450 ? heavy : 1);
        };
        hta::RebalanceOutcome last;
        int moves = 0;
        for (int call = 0; call < 24; ++call) {
          spend(x, seconds);
          last = hta::rebalance(x);
          moves += last.tiles_moved > 0 ? 1 : 0;
        }
        EXPECT(last.imbalance_before < 1.07 && moves <= 6);
      }
    });
  }
}

TEST_CASE("a cost that jumps to and fro is soon left alone, and so is a gain that is too small") {
  on_ranks(2, [](hta::Context& ctx) {
    Vector x(ctx, hta::Tiling<1>::by_size({100}, {1}));
    for (int call = 0; call < 20; ++call) {
      spend(x, [&](hta::index_t) { return call % 2 == ctx.rank() ? 2.0 : 1.0; });
      EXPECT(hta::rebalance(x).tiles_moved == 0 || call < 6);
    }
    Vector large(ctx, hta::Tiling<1>::by_count({8'000'000}, {10}));
    spend(large, [](hta::index_t k) { return k < 5 ? 0.003 : 0; });
    const hta::RebalanceOutcome outcome = hta::rebalance(large);
    EXPECT(outcome.tiles_moved == 0 && outcome.imbalance_before == 2);
  });
}

TEST_CASE("the time of tasks on a temporary counts for the array that it came from",
          "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 8, 1, 0);
    {
      Vector temporary = hta::like(x);
      temporary = 1.0;
      hta::hmap([](Out, In) { sleep_ms(10); }, hta::inout(temporary), hta::in(x));
    }
    const hta::RebalanceOutcome outcome = hta::rebalance(x);
    EXPECT(outcome.imbalance_before == 2 && outcome.imbalance_after < 2 && outcome.tiles_moved > 0);
  });
}

}  // namespace test::migration
