#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <stdexcept>
#include <vector>

#include "field.hpp"
#include "support/harness.hpp"

// The statements are checked against plain loops elsewhere. Here they must give the same bits when
// `fuse` tiles them in time, for caches so small that these arrays have many tiles.

namespace stencil_test {

inline void set_cache(hta::Context& ctx, std::size_t bytes) {
  runtime_of(ctx).limits().cache_bytes = bytes;
}

/// Arrays of random shape, leaves and boundaries, and random statements on them, whose weights
/// round. A seed means one program on any number of ranks.
template <class T, int N>
class RandomBand {
 public:
  RandomBand(hta::Context& ctx, unsigned seed) : ctx_(ctx), random_(seed) {
    const bool column_major = one_in(3);
    const int inner = column_major ? 0 : N - 1;
    options_.order = column_major ? hta::column_major : hta::row_major;
    for (int d = 0; d < N; ++d) {
      const index_t least = d == inner ? (N == 1 ? 2000 : 16) : (N == 2 ? 40 : 12);
      half_[d] = between(least, (d == inner && N == 2 ? 6 : 2) * least);
      shape_[d] = 2 * half_[d];
      leaf_[d] = d != inner  ? between(1, least / 3)
                 : one_in(2) ? 16 * between(1, 4)
                             : between(16, 70);
      options_.overlap[d] = between(1, 2);
      options_.boundary[d] = std::array{hta::fixed(0.3), hta::periodic, hta::mirror}[between(0, 2)];
    }
    cut_axis_ = one_in(4) ? static_cast<int>(between(0, N - 1)) : N - 1 - inner;
    for (int k = 0; k < 3; ++k) grids_.push_back(filled(slabs(shape_), options_));
    grids_.push_back(filled(slabs(half_), options_));
    // A coefficient in many tiles, of which some may be absent.
    hta::Options<N> plain{.distribution = hta::block(grids_[0].tiles()), .order = options_.order};
    if (one_in(2)) plain.present = [](Index<N> tile) { return (tile[0] + tile[N - 1]) % 3 != 0; };
    grids_.push_back(filled(Tiling<N>::by_size(shape_, leaf_), plain));
    set_cache(ctx, std::size_t{1024} * sizeof(T) << between(0, 2));
  }

  std::vector<T> run(bool fused) {
    const hta::Future<T> factor = hta::max(grids_[0]) / 7;
    const auto all = [&] {
      for (index_t count = between(2, 16); count > 0; --count) add_statement(factor);
    };
    fused ? hta::fuse(ctx_, all) : all();
    // This reads whatever shadows are taken to be fresh.
    grids_[2] =
        hta::convolve(weights(), grids_[0]) + hta::convolve(weights(), grids_[1]) + grids_[2];
    std::vector<T> values;
    for (const Grid& grid : grids_) {
      const std::vector<T> more = hta::gather(grid);
      values.insert(values.end(), more.begin(), more.end());
    }
    return values;
  }

 private:
  using Grid = hta::HTA<T, N>;

  index_t between(index_t low, index_t high) {
    return low + static_cast<index_t>(random_() % static_cast<unsigned>(high - low + 1));
  }

  bool one_in(index_t count) { return between(1, count) == 1; }

  Tiling<N> slabs(const Index<N>& shape) const {
    Index<N> slab = shape;
    const index_t leaf = leaf_[cut_axis_];
    slab[cut_axis_] = ((shape[cut_axis_] - 1) / (leaf * ctx_.ranks()) + 1) * leaf;
    return Tiling<N>::by_size(shape, slab).split(leaf_);
  }

  Grid filled(const Tiling<N>& tiling, const hta::Options<N>& options) {
    Grid grid(ctx_, tiling, options);
    const auto seed = static_cast<int>(grids_.size());
    hta::generate(grid,
                  [seed](Index<N> at) { return static_cast<T>(reference::noise(at, seed)) / 7; });
    return grid;
  }

  hta::BoxStencil<N, T> weights() {
    hta::BoxStencil<N, T> stencil;
    for (T& weight : stencil.weights) weight = one_in(3) ? 0 : static_cast<T>(between(-9, 9)) / 71;
    return stencil;
  }

  Index<N> offset() {
    Index<N> result;
    for (int d = 0; d < N; ++d) result[d] = between(-options_.overlap[d], options_.overlap[d]);
    return result;
  }

  static hta::View<T, N> box(Grid& grid, const Index<N>& first, const Index<N>& shape) {
    const auto along = [&](int d) { return hta::range(first[d], first[d] + shape[d]); };
    if constexpr (N == 1) return grid.slice(along(0));
    if constexpr (N == 2) return grid.slice(along(0), along(1));
    if constexpr (N == 3) return grid.slice(along(0), along(1), along(2));
  }

  /// On the inside of the arrays, or on one face.
  void add_slices(Grid& to, Grid& from) {
    Index<N> shape;
    Index<N> first;
    Index<N> other;
    const index_t face = one_in(2) ? between(0, N - 1) : -1;
    for (int d = 0; d < N; ++d) {
      const index_t margin = between(0, 3);
      shape[d] = d == face ? 1 : shape_[d] - margin;
      first[d] = d == face ? between(0, 1) * (shape_[d] - 1) : between(0, margin);
      other[d] = d == face ? between(0, 1) * (shape_[d] - 3) + 1 : between(0, margin);
    }
    if (one_in(3)) {
      box(to, first, shape) = box(face < 0 ? from : to, other, shape);
    } else {
      box(to, first, shape) += T(0.3) * hta::neighbor(box(from, other, shape), offset());
    }
  }

  void add_two_targets(Grid& first, Grid& second, Grid& from, const Index<N>& shift) {
    const auto mix = hta::vectorised([](hta::Pack<T> a, hta::Pack<T> b) {
      return std::array{0.3 * a + b, a - 0.7 * b};
    });
    hta::tie(first, second) = hta::map(mix, second, hta::neighbor(one_in(4) ? first : from, shift));
  }

  void add_statement(const hta::Future<T>& factor) {
    const index_t target = between(0, 2);
    Grid& V = grids_[target];
    Grid& U = grids_[(target + between(1, 2)) % 3];
    Grid& coarse = grids_[3];
    const Grid& F = grids_[4];
    const auto w = weights();
    const Index<N> here = offset();
    const Index<N> there = offset();
    switch (between(0, 13)) {
      case 0:
        return void(V = F - hta::convolve(w, U));
      case 1:
        return void(V = T(0.3) * hta::neighbor(U, here) + T(0.7) * hta::neighbor(U, there) * F);
      case 2:
        return void(V = T(0.3) * V + factor / 3 * hta::convolve(w, U));
      case 3:
        return void(coarse = hta::coarsen(w, U));
      case 4:
        return void(V += hta::refine(w, coarse));
      case 5:
      case 6:
        return add_slices(V, U);
      case 7:
        return swap(U, V);
      case 8:
        return void(V += hta::convolve(w, V));
      case 9:
        return void(V = T(0.3) * hta::neighbor(V, here) + U);
      case 10:
      case 11:
        return add_two_targets(V, U, grids_[3 - target - (&U - grids_.data())], here);
      default:
        V = hta::convolve(w, U);
    }
  }

  hta::Context& ctx_;
  std::minstd_rand random_;
  hta::Options<N> options_;
  Index<N> shape_;
  Index<N> half_;
  Index<N> leaf_;
  int cut_axis_ = 0;
  std::vector<Grid> grids_;
};

/// Returns in how many of the programs `fuse` has saved this rank some tasks.
template <class T, int N>
unsigned compare_bands(hta::Context& ctx, unsigned programs) {
  unsigned tiled = 0;
  for (unsigned seed = 1; seed <= programs; ++seed) {
    const std::uint64_t start = ctx.stats().tasks;
    const std::vector<T> plain = RandomBand<T, N>(ctx, 7919 * seed).run(false);
    const std::uint64_t middle = ctx.stats().tasks;
    const std::vector<T> fused = RandomBand<T, N>(ctx, 7919 * seed).run(true);
    test::expect(std::memcmp(plain.data(), fused.data(), plain.size() * sizeof(T)) == 0,
                 "the same bits", __FILE__, __LINE__, hta::detail::text(N, "-D, seed ", seed));
    tiled += ctx.stats().tasks - middle < middle - start ? 1 : 0;
  }
  return tiled;
}

TEST_CASE("tiling time changes no bits") {
  for (const bool threads : {false, true}) {
    hta::Context ctx(threads ? hta::tbb_executor({.threads = 3}) : hta::serial_executor());
    CHECK(compare_bands<double, 1>(ctx, 40) > 10);
    CHECK(compare_bands<double, 2>(ctx, 40) > 10);
    CHECK(compare_bands<float, 2>(ctx, 40) > 10);
    CHECK(compare_bands<double, 3>(ctx, 40) > 0);
  }
  test::check_expectations();
}

TEST_CASE("tiling time changes no bits between ranks", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    compare_bands<double, 1>(ctx, 4);
    compare_bands<double, 2>(ctx, 4);
    compare_bands<double, 3>(ctx, 2);
  });
}

TEST_CASE("steps that are tiled in time match a plain loop, with few tasks") {
  constexpr index_t n = 4000;
  constexpr int steps = 20;
  hta::Context ctx(hta::serial_executor());
  set_cache(ctx, 4096);
  Field<1> u(ctx, Tiling<1>::by_size({n}, {n}).split({32}), {Edge::periodic});
  const std::uint64_t before = (ctx.wait(), ctx.stats().tasks);
  hta::fuse(ctx, [&] {
    for (int step = 0; step < steps; ++step)
      u.array = hta::neighbor(u.array, {1}) - hta::neighbor(u.array, {-1});
  });
  CHECK(ctx.stats().tasks - before < steps * n / 32 / 5);
  for (int step = 0; step < steps; ++step) {
    u.plain.values = reference::tabulate(
        u.plain.shape, [&](Index<1> at) { return u.plain[{at[0] + 1}] - u.plain[{at[0] - 1}]; });
  }
  CHECK(hta::gather(u.array) == u.plain.values);
}

TEST_CASE("steps on cells and nodes with several targets are tiled in time", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    set_cache(ctx, 32768);
    const auto slopes = [](std::array<double, 4> x) { return std::pair(x[3] - x[0], x[2] - x[1]); };
    const auto advance = [](double x, double y) { return std::pair(0.3 * y - x, 0.7 * x + y); };
    const auto slabs = Tiling<2>::by_count({360, 40}, {ctx.ranks(), 1}).split({4, 40});
    std::vector<double> values[2];
    std::uint64_t tasks[2];
    for (const int fused : {0, 1}) {
      hta::HTA<double, 2> P(ctx, slabs, {.overlap = 1, .boundary = hta::slope(0.5)});
      auto Q = hta::like(P), R = hta::like(P);
      auto X = hta::staggered(P, {0, 1}, hta::fixed(0.0)), Y = hta::like(X);
      hta::random_normal(X, 1);
      const auto steps = [&] {
        for (int step = 0; step < 3; ++step) {
          hta::tie(X, Y) = hta::map(advance, X, Y);
          hta::tie(P, Q) = hta::map(slopes, hta::corners(Y));
          R += hta::neighbor(P, {1, 0}) * hta::neighbor(Q, {-1, 1});
        }
      };
      const std::uint64_t before = (ctx.wait(), ctx.stats().tasks);
      fused == 1 ? hta::fuse(ctx, steps) : steps();
      tasks[fused] = (ctx.wait(), ctx.stats().tasks - before);
      values[fused] = hta::gather(R);
    }
    EXPECT(values[0] == values[1] && (ctx.ranks() > 1 || 2 * tasks[1] < tasks[0]));
  });
}

TEST_CASE("poison keeps to its leaves when time is tiled", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    set_cache(ctx, 1024);
    const auto tiling = Tiling<1>::by_size({3072}, {3072 / ctx.ranks()}).split({32});
    hta::HTA<double, 1> U(ctx, tiling, {.overlap = 1});
    auto V = hta::like(U);
    const auto fail = [](hta::Tile<double, 1>) { throw std::runtime_error("spoilt"); };
    hta::execute(fail, hta::out(U.slice(hta::range(0, 32))));
    hta::execute(fail, hta::out(V.slice(hta::range(320, 352))));
    hta::fuse(ctx, [&] {
      for (int step = 0; step < 4; ++step) {
        V = hta::neighbor(U, {-1}) + 1;
        swap(U, V);
      }
    });
    EXPECT_TASK_ERROR("spoilt", ctx.wait());
    EXPECT_TASK_ERROR("spoilt", U.get({0}));
    EXPECT(hta::sum(U.slice(hta::from(160))).get() == 4 * (3072 - 160));
  });
}

TEST_CASE("statements that are held back stand when the block throws", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    set_cache(ctx, 1024);
    hta::HTA<double, 1> U(ctx, Tiling<1>::by_size({2000}, {50}));
    EXPECT_ERROR("cannot assign", hta::fuse(ctx, [&] {
                   U += 1.0;
                   U *= 3.0;
                   U = U.slice(hta::from(1));
                 }));
    EXPECT(hta::sum(U).get() == 6000);
  });
}

}  // namespace stencil_test
