#pragma once

#include <hta/testing.hpp>

#include "arrays.hpp"
#include "lu/tiled_lu.hpp"

namespace factor_cases {

using arrays::collect, arrays::spread;
using dense::threshold;
using hta::all, hta::index_t, hta::range;

template <class T>
void check_lu(hta::HTA<T, 2> A, hta::HTA<T, 2> B) {
  const auto a = collect(A);
  const auto b = collect(B);
  const auto pivots = hta::lu_factor(A);
  hta::lu_solve(A, pivots, B);
  EXPECT(dense::lu_residual<T>(a, collect(A), hta::gather(pivots)) < threshold);
  EXPECT(dense::solve_residual<T>(a, collect(B), b) < threshold);
}

template <class T>
void check_cholesky(hta::HTA<T, 2> A, hta::HTA<T, 2> B) {
  const auto a = collect(A);
  const auto b = collect(B);
  hta::cholesky(A);
  hta::cholesky_solve(A, B);
  const auto factor = collect(A);
  EXPECT(dense::cholesky_residual<T>(a, factor) < threshold);
  EXPECT(triangle(factor, false, true) == triangle(a, false, true));
  EXPECT(dense::solve_residual<T>(a, collect(B), b) < threshold);
}

TEMPLATE_TEST_CASE("factorisations pass LAPACK's residual checks on every grid", "[distributed]",
                   float, double, std::complex<float>, std::complex<double>) {
  using T = TestType;
  test::everywhere([](hta::Context& ctx) {
    for (const hta::Distribution& grid : arrays::grids(ctx)) {
      for (const index_t n : {0, 1, 17}) {
        const arrays::Placement how{{5, 5}, {.distribution = grid}};
        const auto B = spread<T>(ctx, dense::random<T>(n, 6, 1), how);
        check_lu(spread<T>(ctx, dense::random<T>(n, n, 2), how), B);
        check_cholesky(spread<T>(ctx, dense::positive_definite<T>(n, 3), how), B);
      }
    }
  });
}

TEST_CASE("factorisations take any tiling, order and owners", "[distributed]") {
  using Tiling = hta::Tiling<2>;
  test::everywhere([](hta::Context& ctx) {
    constexpr index_t n = 14;
    const std::pair<Tiling, hta::Options<2>> layouts[] = {
        {Tiling::by_size({n, n}, {4, 6}), {arrays::scattered(ctx), hta::column_major}},
        {Tiling::by_count({n, n}, {2, 2}).split({4, 4}), {.overlap = 1}},
        {Tiling::by_cuts({n, n}, {{1, 9}, {13}}), {}},
        {Tiling::by_size({n, n}, {n, n}), {}}};
    const auto B = spread<double>(ctx, dense::random<double>(n, 2, 1), {{5, 1}});
    for (const auto& [tiling, options] : layouts) {
      check_lu(spread<double>(ctx, dense::random<double>(n, n, 4), tiling, options), B);
      check_cholesky(spread<double>(ctx, dense::positive_definite<double>(n, 5), tiling, options),
                     B);
    }
  });
}

TEST_CASE("leaves deeper than one step are factored in several") {
  hta::Context ctx;
  constexpr index_t n = 390;
  const auto b = dense::random<double>(n, 1, 1);
  const auto a = dense::random<double>(n, n, 6);
  auto A = spread<double>(ctx, a, {{n, n}});
  auto x = arrays::spread_vector<double>(ctx, b, n);
  hta::lu_solve(A, hta::lu_factor(A), x);
  CHECK(dense::solve_residual<double>(a, collect(x), b) < threshold);
}

TEST_CASE("hard matrices pass too", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto hilbert =
        dense::make(10, 10, [](index_t i, index_t j) { return 1.0 / (i + j + 1); });
    const auto B = spread<double>(ctx, dense::random<double>(10, 1, 1), {{4, 4}});
    for (const double scale : {1.0, 0x1p970, 0x1p-970}) {
      const auto A = spread<double>(ctx, scale * hilbert, {{4, 4}});
      check_lu<double>(A, scale * B);
      check_cholesky<double>(A, scale * B);
    }
  });
}

TEST_CASE("Wilkinson's matrix grows as it does in LAPACK, and the anti-diagonal is solved",
          "[distributed]") {
  test::everywhere(
      [](hta::Context& ctx) {
        const auto growing = dense::make(
            13, 13, [](index_t i, index_t j) { return i == j || j == 12 ? 1.0 : -1.0 * (i > j); });
        auto W = spread<double>(ctx, growing, {{5, 5}});
        const auto pivots = hta::lu_factor(W);
        EXPECT(W.get({12, 12}) == 4096);
        EXPECT(dense::lu_residual<double>(growing, collect(W), hta::gather(pivots)) == 0);

        const auto anti =
            dense::make(7, 7, [](index_t i, index_t j) { return 1.0 * (i + j == 6); });
        const auto b = dense::random<double>(7, 2, 1);
        auto A = spread<double>(ctx, anti);
        auto B = spread<double>(ctx, b);
        hta::lu_solve(A, hta::lu_factor(A), B);
        EXPECT(collect(B) == anti * b);
      },
      3);
}

TEST_CASE("factors have the same bits everywhere, also twice with no wait", "[distributed]") {
  test::same_bits_everywhere(
      [](hta::Context& ctx) {
        auto A = spread<double>(ctx, dense::random<double>(41, 41, 7), {{13, 13}});
        auto x = arrays::spread_vector<double>(ctx, dense::random<double>(41, 1, 8), 13);
        auto one_tile = spread<double>(ctx, dense::random<double>(4, 4, 9), {{4, 4}});
        hta::lu_solve(A, hta::lu_factor(A), x);
        hta::lu_solve(A, hta::lu_factor(A), x);
        hta::lu_factor(one_tile);
        auto S = spread<double>(ctx, dense::positive_definite<double>(41, 10), {{13, 13}});
        hta::cholesky(S);
        hta::cholesky_solve(S, A);
        std::vector<double> bits = hta::gather(x);
        for (const double value : hta::gather(A)) bits.push_back(value);
        for (const double value : hta::gather(one_tile)) bits.push_back(value);
        return bits;
      },
      3);
}

TEST_CASE("the four-statement loop and lu_nopivot factor without pivoting", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto a = dense::dominant<double>(14, 11);
    auto A = spread<double>(ctx, a, {{4, 4}});
    auto whole = A;
    auto nested = spread<double>(ctx, a, A.tiling().split({3, 3}), {});
    lu::tiled_lu(A, [](index_t) {});
    lu::tiled_lu(nested, [](index_t) {});
    hta::lu_nopivot(whole);
    EXPECT(dense::lu_residual<double>(a, collect(A), {}) < threshold);
    EXPECT(dense::lu_residual<double>(a, collect(nested), {}) < threshold);
    EXPECT(collect(whole) == collect(A));
  });
}

TEST_CASE("LU sends each finished tile once to each rank that reads it", "[distributed]") {
  test::on_ranks(6, [](hta::Context& ctx) {
    constexpr index_t tiles = 7;
    constexpr index_t tile_bytes = 8 * 8 * 8;
    const auto a = dense::dominant<double>(8 * tiles, 12);
    auto A = spread<double>(ctx, a, {{8, 8}, {.distribution = hta::cyclic({2, 3})}});
    auto flat = spread<double>(ctx, a, {{8, 8}, {.distribution = hta::cyclic({1, 6})}});
    index_t on_grid = 0;
    index_t on_row = 0;
    for (index_t rest = 0; rest < tiles; ++rest) {
      // A tile of L goes to the other ranks of its row that own one of the `rest` later columns;
      // likewise for U, and the diagonal tile goes both ways.
      on_grid += (rest + 1) * (std::min<index_t>(rest, 2) + std::min<index_t>(rest, 1));
      on_row += (rest + 1) * std::min<index_t>(rest, 5);
    }
    arrays::Traffic traffic(ctx);
    lu::tiled_lu(A, [](index_t) {});
    EXPECT(traffic.bytes() == on_grid * tile_bytes);
    hta::lu_factor(flat);
    const index_t pivot_bytes = 5 * (8 * tiles) * 8;
    EXPECT(traffic.bytes() == on_row * tile_bytes + pivot_bytes);
  });
}

TEST_CASE("a dry run counts what a real run sends") {
  const auto counts = [](hta::Context& ctx, const hta::Distribution& grid, bool pivoting) {
    auto A = spread<double>(ctx, dense::positive_definite<double>(40, 14), {{8, 8}, {grid}});
    pivoting ? void(hta::lu_factor(A)) : hta::cholesky(A);
    ctx.wait();
    return std::array{ctx.stats().tasks, ctx.stats().messages_sent, ctx.stats().bytes_sent};
  };
  // On one row of ranks, no message's length depends on the pivots.
  for (const bool pivoting : {true, false}) {
    const auto grid = pivoting ? hta::cyclic({1, 6}) : hta::cyclic({2, 3});
    test::on_ranks(6, [&](hta::Context& ctx) {
      hta::Context dry(hta::dry_run_executor(ctx.rank(), ctx.ranks()));
      EXPECT(counts(dry, grid, pivoting) == counts(ctx, grid, pivoting));
    });
  }
}

TEST_CASE("a failed factorisation names its column on every rank", "[distributed]") {
  test::everywhere(
      [](hta::Context& ctx) {
        const auto a = dense::positive_definite<double>(8, 13);
        const auto with_column = [&](double value) {
          auto A = spread<double>(ctx, a);
          A.slice(all, 4) = value;
          return A;
        };
        EXPECT_TASK_ERROR("NaN or an infinity in column 4",
                          hta::gather(hta::lu_factor(with_column(NAN)(all, all))));
        EXPECT_TASK_ERROR("column 4", ctx.wait());
        hta::lu_factor(with_column(0)(all, all));
        EXPECT_TASK_ERROR("singular: LU found no pivot in column 4", ctx.wait());
        auto A = with_column(0);
        lu::tiled_lu(A, [](index_t) {});
        EXPECT_TASK_ERROR("zero pivot in column 4", ctx.wait());
        hta::cholesky(with_column(-1)(all, all));
        EXPECT_TASK_ERROR("not positive definite: Cholesky failed in column 4", ctx.wait());

        A = spread<double>(ctx, a);
        A.set({0, 7}, INFINITY);
        hta::lu_factor(A);
        EXPECT_TASK_ERROR("column 7", ctx.wait());
        A = hta::matmul(spread<double>(ctx, a), spread<double>(ctx, dense::identity(8)));
        EXPECT(collect(A) == a);
      },
      3);
}

}  // namespace factor_cases
