#pragma once

#include <cmath>
#include <hta/testing.hpp>

#include "arrays.hpp"

namespace tournament_cases {

using arrays::collect, arrays::spread;
using dense::Matrix, dense::threshold;
using hta::index_t;

/// Checks the factors and a solution, and returns the largest element of U over that of A.
template <class T>
double growth(hta::HTA<T, 2> A, hta::Pivoting pivoting = hta::Pivoting::tournament) {
  const Matrix a = collect(A), b = dense::random<T>(a.rows, 2, 1);
  auto B = spread<T>(A.context(), b, {{16, 2}});
  const auto pivots = hta::lu_factor(A, pivoting);
  hta::lu_solve(A, pivots, B);
  EXPECT(dense::lu_residual<T>(a, collect(A), hta::gather(pivots)) < threshold);
  EXPECT(dense::solve_residual<T>(a, collect(B), b) < threshold);
  const auto largest = [](const Matrix& x) {
    double most = 1e-300;
    for (const dense::Wide& value : x.values) most = std::max(most, std::abs(value));
    return most;
  };
  return largest(triangle(collect(A), false, false)) / largest(a);
}

TEMPLATE_TEST_CASE("tournament pivoting passes LAPACK's checks in any tiling", "[distributed]",
                   double, std::complex<float>) {
  using T = TestType;
  using Tiling = hta::Tiling<2>;
  test::everywhere([](hta::Context& ctx) {
    for (const index_t n : {0, 1, 35})
      growth(spread<T>(ctx, dense::random<T>(n, n, 2), {{2, 2}, {arrays::grids(ctx).back()}}));
    constexpr index_t n = 20;
    const std::pair<Tiling, hta::Options<2>> layouts[] = {
        {Tiling::by_size({n, n}, {7, 3}), {arrays::scattered(ctx), hta::column_major}},
        {Tiling::by_count({n, n}, {2, 2}).split({4, 4}), {.overlap = 1}},
        {Tiling::by_cuts({n, n}, {{12, 13, 14, 15, 16, 17, 18}, {12}}), {}}};
    for (const auto& [tiling, options] : layouts)
      growth(spread<T>(ctx, dense::random<T>(n, n, 3), tiling, options));
  });
}

TEST_CASE("a tournament grows about as partial pivoting does") {
  hta::Context ctx;
  constexpr index_t n = 96;
  const Matrix random = dense::random<double>(n, n, 4);
  // In the last, most leaves and matches are singular.
  for (const Matrix& a :
       {random,
        dense::make(n, n,
                    [](index_t i, index_t j) {
                      return std::sin(static_cast<double>((i + 1) * (j + 1)) * M_PI / (n + 1));
                    }),
        dense::make(n, n,
                    [](index_t i, index_t j) { return std::abs(static_cast<double>(i - j)); }),
        dense::make(n, n, [&](index_t i, index_t j) {
          return (37 * i) % n == j ? 2.0 : (i * j) % 97 == 1 ? random(i, j) : 0.0;
        })}) {
    const auto A = spread<double>(ctx, a, {{4, 4}});
    CHECK(growth(A) < 4 * growth(A, hta::Pivoting::partial));
  }
  test::check_expectations();
}

TEST_CASE("a tournament names a singular column, and its bits ignore the ranks", "[distributed]") {
  test::same_bits_everywhere([](hta::Context& ctx) {
    Matrix a = dense::random<double>(30, 30, 5);
    auto A = spread<double>(ctx, a);
    hta::lu_factor(A, hta::Pivoting::tournament);
    for (const auto& [value, cause] :
         {std::pair{0.0, "no pivot in column 7"}, {std::nan(""), "infinity in column 7"}}) {
      for (index_t i = 0; i < 30; ++i) a(i, 7) = i == 25 ? value : 0.0;
      auto B = spread<double>(ctx, a);
      hta::lu_factor(B, hta::Pivoting::tournament);
      EXPECT_TASK_ERROR(cause, ctx.wait());
    }
    return hta::gather(A);
  });
}

}  // namespace tournament_cases
