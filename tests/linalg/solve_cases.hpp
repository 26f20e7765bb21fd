#pragma once

#include <cblas.h>
#include <lapacke.h>

#include "arrays.hpp"

namespace solve_cases {

using arrays::collect, arrays::spread;
using dense::threshold;
using hta::all, hta::index_t;
using Complex = std::complex<double>;

inline dense::Matrix hilbert(index_t n) {
  return dense::make(n, n, [](index_t i, index_t j) { return 1.0 / (i + j + 1); });
}

TEMPLATE_TEST_CASE("triangular solves work from either side", "[distributed]", double, Complex) {
  using T = TestType;
  test::everywhere([](hta::Context& ctx) {
    const auto a = dense::dominant<T>(11, 1);
    const auto b = dense::random<T>(11, 11, 2);
    auto A = spread<T>(ctx, a, {{4, 5}});
    const auto B = spread<T>(ctx, b, {{6, 4}, {arrays::scattered(ctx), hta::column_major}});
    auto X = hta::like(B);
    const auto check = [&](const auto& divisor, const dense::Matrix& values) {
      X = hta::mldivide(divisor, B);
      EXPECT(dense::solve_residual<T>(values, collect(X), b) < threshold);
      const auto Y = hta::eval(hta::mrdivide(B, divisor));
      EXPECT(dense::solve_residual<T>(transpose(values), transpose(collect(Y)), transpose(b)) <
             threshold);
    };
    check(A.lt(), triangle(a, true, true));
    check(A.ut(), triangle(a, false, false));
    check(hta::lower_triangle(A), triangle(a, true, false));
    check(hta::upper_triangle(conj(transpose(A)), hta::Diagonal::unit),
          triangle(adjoint(a), false, true));
    A = hta::mldivide(A.ut(), B);
    EXPECT(dense::solve_residual<T>(triangle(a, false, false), collect(A), b) < threshold);
  });
}

TEST_CASE("solves take vectors and leave their inputs alone", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto a = dense::random<double>(9, 9, 3) + 4 * dense::identity(9);
    const auto b = dense::random<double>(9, 1, 4);
    const auto many = dense::random<double>(9, 20, 5);
    auto A = spread<double>(ctx, a);
    const auto B = arrays::spread_vector<double>(ctx, b, 4);
    EXPECT(dense::solve_residual<double>(a, collect(hta::solve(A, B)), b) < threshold);
    const auto X = hta::solve(A, spread<double>(ctx, many, {{5, 8}}));
    EXPECT(dense::solve_residual<double>(a, collect(X), many) < threshold);
    const auto y = collect(hta::eval(hta::mrdivide(B, A.ut())));
    EXPECT(dense::solve_residual<double>(transpose(triangle(a, false, false)), y, b) < threshold);
    EXPECT(collect(A) == a && collect(B) == b);

    A.set({5, 5}, 0);
    hta::eval(hta::mldivide(A.ut(), B));
    EXPECT_TASK_ERROR("diagonal is zero in column 5", ctx.wait());
    hta::HTA<index_t, 1> pivots(ctx, {9});
    pivots = 9;
    hta::lu_solve(A, pivots, hta::like(B)(all));
    EXPECT_TASK_ERROR("pivots[0] is 9", ctx.wait());
  });
}

TEST_CASE("pivots and the condition estimate agree with LAPACK", "[distributed]") {
  constexpr int n = 10;
  const auto a =
      dense::make(n, n, [](index_t i, index_t j) { return std::sin(i * i + 3 * j * i + j); });
  std::vector<double> factors;
  for (const Complex& value : a.values) factors.push_back(value.real());
  std::vector<int> expected(n);
  double rcond = 0;
  LAPACKE_dgetrf(LAPACK_ROW_MAJOR, n, n, factors.data(), n, expected.data());
  LAPACKE_dgecon(LAPACK_ROW_MAJOR, '1', n, factors.data(), n, dense::norm(a), &rcond);
  for (int& pivot : expected) --pivot;
  test::everywhere([&](hta::Context& ctx) {
    for (const double scale : {1.0, 0x1p-1000}) {
      auto A = spread<double>(ctx, scale * a, {{4, 4}});
      const double norm = hta::matrix_norm1(A).get();
      EXPECT(std::abs(norm / scale / dense::norm(a) - 1) < 1e-14);
      EXPECT(std::abs(hta::matrix_norm_inf(A).get() / scale / dense::norm(transpose(a)) - 1) <
             1e-14);
      const auto pivots = hta::gather(hta::lu_factor(A));
      EXPECT(std::equal(pivots.begin(), pivots.end(), expected.begin()));
      EXPECT(std::abs(hta::lu_rcond(A, norm) / rcond - 1) < 1e-9);
    }
  });
}

TEST_CASE("the condition of Hilbert's matrix is its known value") {
  hta::Context ctx;
  constexpr double condition = 29070279;
  // Unitary scaling of rows and columns changes no magnitude, in the inverse either.
  const auto phases = dense::make(
      6, 6, [](index_t i, index_t j) { return i == j ? std::polar(1.0, 0.7 * i) : 0.0; });
  const auto a = phases * hilbert(6) * adjoint(phases);
  auto L = spread<Complex>(ctx, a, {{4, 4}});
  auto LU = L;
  const double norm = hta::matrix_norm1(L).get();
  hta::cholesky(L);
  hta::lu_factor(LU);
  CHECK(1 / hta::cholesky_rcond(L, norm) == Approx(condition));
  CHECK(1 / hta::lu_rcond(LU, norm) == Approx(condition));
  const auto empty = spread<double>(ctx, {0, 0});
  CHECK(hta::lu_rcond(empty, hta::matrix_norm1(empty).get()) == 1);
}

template <class T>
void check_mixed(hta::Context& ctx, const dense::Matrix& a, const dense::Matrix& b,
                 const std::string& fallback) {
  const auto solution = hta::solve_mixed(spread<T>(ctx, a, {{7, 7}}), spread<T>(ctx, b, {{6, 6}}));
  EXPECT(dense::solve_residual<T>(a, collect(solution.X), b) < threshold);
  EXPECT(solution.fallback.empty() == fallback.empty());
  EXPECT(solution.fallback.find(fallback) != std::string::npos);
}

TEST_CASE("mixed precision reaches double precision, or says why it factored again",
          "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto a = 1.0 / 3 * dense::random<double>(12, 12, 6);
    const auto b = dense::random<double>(12, 2, 7);
    check_mixed<double>(ctx, a, 1e-200 * b, "");
    check_mixed<Complex>(ctx, 1.0 / 3 * dense::random<Complex>(12, 12, 8), b, "");
    check_mixed<double>(ctx, 1e60 * a, b, "overflows");
    check_mixed<double>(ctx, 1e-60 * a, b, "no pivot in column 0");
    check_mixed<double>(ctx, hilbert(12), b, "stalled");
    check_mixed<double>(ctx, {0, 0}, {0, 2}, "");

    const auto x = dense::random<double>(12, 1, 9);
    const auto solution =
        hta::solve_mixed(spread<double>(ctx, a), arrays::spread_vector<double>(ctx, x, 5));
    EXPECT(dense::solve_residual<double>(a, collect(solution.X), x) < threshold);
    EXPECT(solution.iterations >= 2 && solution.rcond() > 1e-4);
  });
}

TEST_CASE("mixed precision does not hide a singular matrix behind a consistent right side") {
  hta::Context ctx;
  const auto random =
      dense::make(15, 15, [](index_t i, index_t j) { return std::sin((i + 1) * (j * j + 2)); });
  const auto skew = random - transpose(random);
  const auto solution = hta::solve_mixed(
      spread<double>(ctx, skew), spread<double>(ctx, skew * dense::random<double>(15, 1, 10)));
  CHECK(solution.fallback == "refinement stalled");
  CHECK(solution.rcond() < dense::epsilon<double>);
}

TEST_CASE("the program has its BLAS threads again after a wait") {
  const int before = openblas_get_num_threads();
  openblas_set_num_threads(2);
  hta::Context ctx;
  hta::lu_factor(spread<Complex>(ctx, dense::random<Complex>(9, 9, 11))(all, all));
  ctx.wait();
  CHECK(openblas_get_num_threads() == 2);
  openblas_set_num_threads(before);
}

}  // namespace solve_cases
