#pragma once

#include <hta/testing.hpp>

#include "arrays.hpp"

// The reference's values make these products exact, so they are compared for equality.

namespace product_cases {

using arrays::collect, arrays::spread;
using hta::all, hta::index_t, hta::matmul, hta::range;
using Complex = std::complex<double>;

TEMPLATE_TEST_CASE("matmul takes any shapes, tilings and owners", "[distributed]", double,
                   Complex) {
  using T = TestType;
  test::everywhere([](hta::Context& ctx) {
    for (const auto [m, n, k] :
         {std::array<index_t, 3>{13, 11, 7}, {9, 1, 10}, {2, 9, 17}, {0, 3, 2}, {1, 1, 1}}) {
      const auto a = dense::random<T>(m, k, 1);
      const auto b = dense::random<T>(n, k, 2);
      const auto product = a * adjoint(b);
      const auto A = spread<T>(ctx, a, {{4, 9}, {.distribution = arrays::scattered(ctx)}});
      const auto B = spread<T>(ctx, b, {{5, 8}, {.order = hta::column_major}});
      const auto node = matmul(A, conj(transpose(B)));
      auto C = spread<T>(ctx, NAN * product, {{6, 4}});
      C = node;
      EXPECT(collect(C) == product);
      C += 2 * node;
      EXPECT(collect(C) == 3 * product);
      auto D = spread<T>(ctx, product, {{4, 5}, {arrays::scattered(ctx), hta::column_major}});
      D = D - node;
      EXPECT(collect(D) == 0 * product);
      EXPECT(collect(hta::eval(node)) == product);
    }
  });
}

TEST_CASE("matmul takes vectors, strided views and expressions", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto a = dense::random<double>(11, 7, 3);
    const auto x = dense::random<double>(7, 1, 4);
    const auto A = spread<double>(ctx, a, {{4, 5}});
    auto X = arrays::spread_vector<double>(ctx, x, 3);
    const hta::HTA<double, 1> Y = matmul(A, X);
    EXPECT(collect(Y) == a * x);
    X -= matmul(Y, A);
    EXPECT(collect(X) == x - transpose(a) * (a * x));

    const auto even = dense::make(6, 7, [&](index_t i, index_t j) { return a(2 * i, j); });
    const auto square = even * transpose(2 * a);
    auto C = spread<double>(ctx, {6, 22}, {{4, 5}});
    C.slice(all, range(0, 22, 2)) = matmul(A.slice(range(0, 11, 2), all), transpose(A + A));
    EXPECT(collect(C) == dense::make(6, 22, [&](index_t i, index_t j) {
             return j % 2 == 0 ? square(i, j / 2) : 0.0;
           }));
  });
}

TEST_CASE("a product may overwrite its own factors", "[distributed]") {
  test::everywhere(
      [](hta::Context& ctx) {
        const auto a = dense::random<double>(5, 5, 5);
        auto A = spread<double>(ctx, a, {{2, 2}});
        A = matmul(A, A);
        EXPECT(collect(A) == a * a);
        A -= matmul(transpose(A), A);
        EXPECT(collect(A) == a * a - transpose(a * a) * (a * a));
      },
      3);
}

TEST_CASE("a product with nothing to sum is exactly zero", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const dense::Matrix zero{5, 4};
    auto C = spread<double>(ctx, NAN * zero);
    C = matmul(spread<double>(ctx, {5, 0}), spread<double>(ctx, {0, 4}));
    EXPECT(collect(C) == zero);
    C = NAN;
    const auto left = [](hta::Index<2> t) { return t[1] == 0; };
    const auto bottom = [](hta::Index<2> t) { return t[0] == 1; };
    C = matmul(spread<double>(ctx, NAN * dense::Matrix{5, 6}, {{3, 3}, {.present = left}}),
               spread<double>(ctx, NAN * dense::Matrix{6, 4}, {{3, 3}, {.present = bottom}}));
    EXPECT(collect(C) == zero);
  });
}

TEST_CASE("a product skips absent tiles and does not fill them", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const arrays::Placement lower{{3, 3},
                                  {.present = [](hta::Index<2> t) { return t[0] >= t[1]; }}};
    const auto L = spread<double>(ctx, dense::random<double>(8, 8, 6), lower);
    const auto l = collect(L);
    auto C = hta::like(L);
    C = matmul(L, L);
    C += matmul(L, L);
    EXPECT(collect(C) == 2 * (l * l));
    const auto x = dense::random<double>(8, 1, 7);
    EXPECT(collect(hta::eval(matmul(L, arrays::spread_vector<double>(ctx, x, 4)))) == l * x);
    C = matmul(L, transpose(L));
    EXPECT_TASK_ERROR("absent tile", ctx.wait());
  });
}

TEST_CASE("a product sends no more than SUMMA, and a vector's leaves the matrix in place",
          "[distributed]") {
  test::on_ranks(6, [](hta::Context& ctx) {
    constexpr index_t n = 30;
    const arrays::Placement grid{{5, 5}, {.distribution = hta::cyclic({2, 3})}};
    const auto A = spread<double>(ctx, dense::random<double>(n, n, 8), grid);
    auto C = hta::like(A);
    auto x = arrays::spread_vector<double>(ctx, {n, 1}, 5);
    auto y = hta::like(x);
    arrays::Traffic traffic(ctx);
    C = matmul(A, A);
    EXPECT(traffic.bytes() == n * n * 8 * ((3 - 1) + (2 - 1)));
    y = matmul(A, x);
    EXPECT(traffic.bytes() <= (n * 6 + n * 2) * 8);
  });
}

TEST_CASE("a long summed axis takes bounded memory") {
  constexpr index_t tile = 16;
  constexpr index_t k = 1000 * tile;
  std::uint64_t growth[2]{};
  const auto program = [&](hta::Context& ctx) {
    hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({tile, k}, {tile, tile}));
    hta::HTA<double, 2> C(ctx, {tile, tile});
    A = 1;
    ctx.wait();
    const auto before = ctx.stats().peak_bytes;
    C = matmul(A, transpose(A));
    EXPECT(hta::gather(C) == std::vector<double>(tile * tile, k));
    growth[ctx.rank()] = ctx.stats().peak_bytes - before;
  };
  hta::detail::run_ranks(2, 1, {.window_bytes = 1 << 16, .credit_bytes = 1 << 16}, program);
  test::check_expectations();
  // All the packed panels together are 4 MB.
  CHECK(std::max(growth[0], growth[1]) < 1 << 18);
}

TEST_CASE("a small product of a long sum takes any tilings, owners and absent tiles",
          "[distributed]") {
  constexpr index_t k = 701;
  const auto a = dense::random<double>(k, 5, 10);
  const auto b = dense::random<double>(k, 3, 11);
  test::everywhere([&](hta::Context& ctx) {
    const auto gaps = [](hta::Index<2> t) { return t[0] % 5 != t[1] && t[0] / 4 != 2; };
    const auto A = spread<double>(ctx, a, {{17, 3}, {.present = gaps}});
    const auto B = spread<double>(ctx, b, {{40, 2}, {arrays::scattered(ctx), hta::column_major}});
    const auto product = transpose(collect(A)) * b;
    auto C = spread<double>(ctx, NAN * product, {{2, 3}});
    C = matmul(transpose(A), B);
    EXPECT(collect(C) == product);
    auto D = spread<double>(ctx, transpose(product), {{2, 2}});
    D += 2 * matmul(transpose(B), A);
    EXPECT(collect(D) == 3 * transpose(product));
  });
  test::same_bits_everywhere([&](hta::Context& ctx) {
    auto X = spread<double>(ctx, a, {{23, 3}});
    X /= 7.0;
    return hta::gather(hta::eval(matmul(transpose(X), X)));
  });
}

TEST_CASE("products of a tall or a wide matrix take a small part of its memory") {
  constexpr index_t n = 16;
  constexpr index_t m = 1 << 16;
  // The result is a quarter as wide as a leaf is long, and then more than that.
  for (const index_t rows : {4 * n, 3 * n}) {
    for (const int ranks : {1, 2, 3}) {
      test::on_ranks(ranks, [&](hta::Context& ctx) {
        hta::HTA<double, 2> X(ctx, hta::Tiling<2>::by_size({m, n}, {rows, n}));
        hta::HTA<double, 2> W(ctx, hta::Tiling<2>::by_size({n, m}, {n, rows}));
        hta::HTA<double, 1> y(ctx, hta::Tiling<1>::by_size({m}, {rows}));
        hta::HTA<double, 2> C(ctx, {n, n});
        hta::HTA<double, 1> x(ctx, {n});
        auto Y = hta::like(X);
        X = 1;
        W = 2;
        y = 3;
        ctx.wait();
        const auto before = ctx.stats().peak_bytes;
        C = matmul(conj(transpose(X)), X);
        C += matmul(W, transpose(W));
        x = matmul(transpose(X), y);
        Y = matmul(X, C);
        ctx.wait();
        EXPECT(ctx.stats().peak_bytes - before < m * n * sizeof(double) / 16);
        EXPECT(hta::gather(C) == std::vector<double>(n * n, 5 * m));
        EXPECT(hta::gather(x) == std::vector<double>(n, 3 * m));
        EXPECT(hta::sum(Y).get() == 5.0 * m * n * m * n);
      });
    }
  }
}

TEST_CASE("mismatched shapes throw at the statement and change nothing", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto a = dense::random<double>(4, 5, 9);
    auto A = spread<double>(ctx, a);
    auto S = spread<double>(ctx, dense::identity(5));
    EXPECT_ERROR("{4, 5} and {4, 5}", A = matmul(A, A));
    EXPECT_ERROR("{4, 4}", A -= matmul(A, transpose(A)));
    EXPECT_ERROR("square matrix, not the shape {4, 5}", hta::lu_factor(A));
    EXPECT_ERROR("square", hta::lu_nopivot(A));
    EXPECT_ERROR("square", hta::cholesky(A));
    EXPECT_ERROR("right sides of shape {4, 5}", A = hta::mldivide(S.lt(), A));
    EXPECT_ERROR("right sides of shape {5, 4}", hta::mrdivide(transpose(A), S.ut()));
    EXPECT_ERROR("right sides", hta::solve(S, A));
    EXPECT_ERROR("right sides", hta::solve_mixed(S, A));
    EXPECT_ERROR("its own factors", hta::cholesky_solve(S, S));
    EXPECT_ERROR("3 pivots",
                 hta::lu_solve(S, hta::HTA<index_t, 1>(ctx, {3}), hta::like(S)(all, all)));
    const auto diagonal = [](hta::Index<2> t) { return t[0] == t[1]; };
    auto D = spread<double>(ctx, dense::identity(5), {{3, 3}, {.present = diagonal}});
    EXPECT_ERROR("absent tile", hta::lu_factor(D));
    EXPECT(collect(A) == a);
  });
}

}  // namespace product_cases
