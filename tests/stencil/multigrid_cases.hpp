#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <vector>

#include "support/harness.hpp"
#include "walled.hpp"

// checkerboard, and transfers between cell-centred grids.

namespace stencil_test {

template <int N>
void set_colour(Walled<N>& U, int colour, const std::function<double(Index<N>)>& value) {
  U.values = reference::tabulate(U.shape, [&](const Index<N>& at) {
    index_t sum = 0;
    for (int d = 0; d < N; ++d) sum += at[d];
    return sum % 2 == colour ? value(at) : U[at];
  });
}

TEST_CASE("checkerboard writes one colour, from the values before", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    for (const Index<2> shape : {Index<2>{46, 96}, {13, 35}, {1, 1}, {4, 0}}) {
      for (const auto& rules : mixed_rules) {
        const auto tiling = Tiling<2>::by_count(shape, {ctx.ranks(), 1}).split({5, 32});
        Walled<2> U(ctx, tiling, rules);
        const Walled<2> F(ctx, tiling, rules, {}, 2);
        hta::fuse(ctx, [&] {
          for (int sweep = 0; sweep < 7; ++sweep) {
            // The last reads its own colour too.
            const std::array<double, 3> w{-1, 1, sweep == 6 ? 1.0 : 0.0};
            hta::checkerboard(U.array, sweep % 2) =
                convolve(hta::BoxStencil<2>{w}, U.array) + F.array;
            set_colour<2>(U, sweep % 2, [&](Index<2> i) {
              return reference::box_sum<double, 2>(w, i, [&](Index<2> j) { return U[j]; }) + F[i];
            });
          }
        });
        hta::checkerboard(U.array, 1) -= hta::neighbor(U.array, {0, 1});
        set_colour<2>(U, 1, [&](Index<2> i) { return U[i] - U[plus(i, {0, 1})]; });
        EXPECT(hta::gather(U.array) == U.values);
      }
    }
  });
}

TEST_CASE("checkerboard counts within a view, and needs no temporary") {
  hta::Context ctx(hta::serial_executor());
  hta::HTA<int, 1> I(ctx, {40});
  hta::generate(I, [](Index<1> i) { return i[0] % 2 * 3; });
  hta::checkerboard(I.slice(hta::from(1)), 0) = 6 / I.slice(hta::from(1));
  CHECK(holds(I, [](Index<1> i) { return i[0] % 2 == 0 ? 0 : 2; }));
  CHECK_THROWS_WITH(hta::checkerboard(I, 2), Catch::Contains("0 or 1"));

  hta::HTA<double, 2> U(ctx, {512, 512}, {.overlap = 1, .boundary = hta::wall(1.0)});
  ctx.wait();
  const auto before = ctx.stats().peak_bytes;
  for (const int colour : {0, 1})
    hta::checkerboard(U, colour) = convolve(hta::box_stencil<2>(0.0, 0.25), U) + U;
  ctx.wait();
  CHECK(ctx.stats().peak_bytes < before + before / 10);
}

template <int N>
void check_cell_transfers(hta::Context& ctx, const Index<N>& half, const Index<N>& tile,
                          const typename Walled<N>::Rules& rules, hta::Order order) {
  Index<N> full;
  for (int d = 0; d < N; ++d) full[d] = 2 * half[d];
  Walled<N> coarse(ctx, Tiling<N>::by_size(half, tile), rules, {.overlap = 1});
  Walled<N> fine(ctx, Tiling<N>::by_size(full, tile), rules, {.order = order}, 2);
  EXPECT(equals<N>(hta::coarsen(hta::cell_centred, fine.array), [&](Index<N> i) {
    double sum = 0;
    reference::for_each_index(reference::filled<N>(2),
                              [&](Index<N> k) { sum += fine[plus(plus(i, i), k)]; });
    return sum / (1 << N);
  }));
  fine.array -= hta::refine(hta::cell_centred, coarse.array);
  EXPECT(equals<N>(fine.array, [&](Index<N> i) {
    double sum = 0;
    reference::for_each_index(reference::filled<N>(2), [&](Index<N> far) {
      double weight = 1;
      for (int d = 0; d < N; ++d) {
        weight *= far[d] == 1 ? 0.25 : 0.75;
        far[d] = i[d] / 2 + far[d] * (i[d] % 2 == 0 ? -1 : 1);
      }
      sum += weight * coarse[far];
    });
    return fine[i] - sum;
  }));
}

TEST_CASE("cell-centred coarsen and refine, with every boundary", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    for (const auto& rules : mixed_rules) {
      check_cell_transfers<2>(ctx, {5, 43}, {3, 37}, rules, hta::row_major);
      check_cell_transfers<2>(ctx, {1, 2}, {1, 1}, rules, hta::column_major);
    }
    check_cell_transfers<2>(ctx, {0, 2}, {1, 1}, mixed_rules[0], hta::row_major);
    check_cell_transfers<3>(ctx, {3, 2, 18}, {3, 3, 33},
                            {mixed_rules[0][0], mixed_rules[1][0], mixed_rules[2][0]},
                            hta::row_major);
  });
}

/// For 4 U - its neighbours = F, with no flow through the walls.
inline void neumann_v_cycle(hta::HTA<double, 2>& U, const hta::HTA<double, 2>& F) {
  const auto smooth = [&](int sweeps) {
    for (int k = 0; k < 2 * sweeps; ++k)
      hta::checkerboard(U, k % 2) = convolve(hta::box_stencil<2>(0.0, 0.25), U) + 0.25 * F;
  };
  if (U.shape()[0] == 2) return smooth(20);
  smooth(2);
  const hta::HTA<double, 2> R = F - convolve(hta::box_stencil<2>(4.0, -1.0), U);
  hta::HTA<double, 2> S = hta::coarsen(hta::cell_centred, R);
  S *= 4;
  auto Z = hta::like(S);
  neumann_v_cycle(Z, S);
  U += hta::refine(hta::cell_centred, Z);
  smooth(2);
}

TEST_CASE("a Neumann V-cycle converges at a rate that does not depend on the grid") {
  hta::Context ctx;
  for (const index_t n : {16, 64, 256}) {
    hta::HTA<double, 2> U(ctx, {n, n}, {.overlap = 1, .boundary = hta::slope(0.0)});
    auto F = hta::like(U);
    hta::random_normal(F, 1);
    F -= hta::sum(F) / F.size();
    std::vector<double> residuals;
    for (int cycle = 0; cycle < 6; ++cycle) {
      neumann_v_cycle(U, F);
      const hta::HTA<double, 2> R = F - convolve(hta::box_stencil<2>(4.0, -1.0), U);
      residuals.push_back(hta::norm2(R).get());
    }
    // In the long run it is about 0.15, on grids of up to 2048 cells a side too.
    CHECK(residuals[5] / residuals[4] < 0.16);
  }
}

}  // namespace stencil_test
