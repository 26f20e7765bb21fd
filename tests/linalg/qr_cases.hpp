#pragma once

#include <cmath>
#include <hta/testing.hpp>

#include "arrays.hpp"

namespace qr_cases {

using arrays::collect, arrays::spread;
using dense::Matrix, dense::threshold;
using hta::index_t;
using hta::detail::matrix_of, hta::detail::QrLeaves;

/// |I - Q^H Q| / (m epsilon), as LAPACK scales it.
template <class T>
double orthogonality(const Matrix& q) {
  if (q.values.empty()) return 0;
  return norm(adjoint(q) * q - dense::identity(q.columns)) / static_cast<double>(q.rows) /
         dense::epsilon<T>;
}

template <class T>
void check_qr(const Matrix& a, const hta::QrFactors<T>& factors) {
  const Matrix q = collect(factors.Q), r = collect(factors.R);
  EXPECT(q.rows == a.rows && q.columns == a.columns && r == triangle(r, false, false));
  EXPECT(orthogonality<T>(q) < threshold);
  EXPECT(dense::factor_residual<T>(q * r, a) < threshold);
  for (index_t j = 0; j < r.rows; ++j) EXPECT(r(j, j).imag() == 0);
}

/// The residual is orthogonal to the columns, as LAPACK scales it.
template <class T>
double normal_residual(const Matrix& a, const Matrix& x, const Matrix& b) {
  return norm(adjoint(a) * (b - a * x)) / norm(a) / (norm(a) * norm(x) + norm(b)) /
         static_cast<double>(a.rows) / dense::epsilon<T>;
}

template <class Real>
Matrix diagonal(const hta::HTA<Real, 1>& values) {
  const std::vector<Real> all = hta::gather(values);
  return dense::make(values.size(), values.size(),
                     [&](index_t i, index_t j) { return i == j ? all[i] : 0; });
}

inline bool largest_are_positive(const Matrix& vectors) {
  for (index_t j = 0; j < vectors.columns; ++j) {
    double positive = 0, largest = 0;
    for (index_t i = 0; i < vectors.rows; ++i) {
      largest = std::max(largest, std::abs(vectors(i, j)));
      if (vectors(i, j).imag() == 0) positive = std::max(positive, vectors(i, j).real());
    }
    if (positive < largest * (1 - 1e-6)) return false;
  }
  return true;
}

template <class T>
void check_svd(const hta::HTA<T, 2>& A) {
  const auto [U, s, Vh] = hta::svd(A);
  const Matrix a = collect(A), u = collect(U), vh = collect(Vh);
  const auto values = hta::gather(s);
  EXPECT(s.size() == std::min(a.rows, a.columns) && std::is_sorted(values.rbegin(), values.rend()));
  EXPECT(orthogonality<T>(u) < threshold && orthogonality<T>(adjoint(vh)) < threshold);
  EXPECT(dense::factor_residual<T>(u * diagonal(s) * vh, a) < threshold);
  EXPECT(largest_are_positive(a.rows < a.columns ? u : transpose(vh)));
}

/// Powers of points in [0, 1].
inline Matrix vandermonde(index_t rows, index_t columns) {
  return dense::make(rows, columns, [&](index_t i, index_t j) {
    return std::pow(static_cast<double>(i) / static_cast<double>(rows - 1), static_cast<double>(j));
  });
}

TEMPLATE_TEST_CASE("QR and least squares pass LAPACK's checks, in trees and panels of any size",
                   "[distributed]", double, std::complex<float>) {
  using T = TestType;
  test::everywhere([](hta::Context& ctx) {
    const arrays::Placement how{{7, 3}, {arrays::scattered(ctx), hta::column_major}};
    for (const auto& [m, n] : {std::pair<index_t, index_t>{1, 1}, {83, 4}, {37, 9}, {10, 10}}) {
      const Matrix a = dense::random<T>(m, n, 1), b = dense::random<T>(m, 2, 2);
      const auto A = spread<T>(ctx, a, how), B = spread<T>(ctx, b);
      const QrLeaves leaves{4, 4};
      check_qr(a, hta::detail::thin_qr<T>(matrix_of(A), leaves));
      const Matrix x = collect(hta::detail::least_squares<T>(matrix_of(A), matrix_of(B), leaves));
      EXPECT(normal_residual<T>(a, x, b) < threshold);
      // A solution that lies in the range of the adjoint has the least norm.
      const Matrix y = a * dense::random<T>(n, 2, 3);
      const auto C = spread<T>(ctx, adjoint(a) * y);
      const Matrix found = collect(hta::detail::least_norm<T>(matrix_of(A), matrix_of(C), leaves));
      EXPECT(dense::factor_residual<T>(found, y) < threshold);
    }
  });
}

TEMPLATE_TEST_CASE("svd and eigh pass LAPACK's checks, and fix their signs", "[distributed]",
                   double, std::complex<float>) {
  using T = TestType;
  test::everywhere([](hta::Context& ctx) {
    for (const auto& [m, n] :
         {std::pair<index_t, index_t>{0, 0}, {0, 3}, {4, 0}, {1, 1}, {19, 5}, {4, 11}, {7, 7}}) {
      const auto A = spread<T>(ctx, dense::random<T>(m, n, 4));
      check_svd(A);
      if (m >= n) check_qr(collect(A), hta::qr(A));
      const auto x = hta::lstsq(A, arrays::spread_vector<T>(ctx, dense::random<T>(m, 1, 5), 2));
      EXPECT(x.size() == n);
      if (m * n > 0)
        EXPECT(normal_residual<T>(collect(A), collect(x), dense::random<T>(m, 1, 5)) < threshold);
      const Matrix c = dense::positive_definite<T>(n, 6);
      const auto [w, V] = hta::eigh(spread<T>(ctx, triangle(c, true, false)));
      const Matrix v = collect(V);
      EXPECT(std::ranges::is_sorted(hta::gather(w)) && largest_are_positive(v));
      EXPECT(orthogonality<T>(v) < threshold);
      EXPECT(dense::factor_residual<T>(v * diagonal(w) * adjoint(v), c) < threshold);
    }
  });
}

TEST_CASE("QR of ill-conditioned, singular, tiny and huge matrices") {
  hta::Context ctx;
  const Matrix powers = vandermonde(300, 13),
               ones = dense::make(300, 30, [](index_t, index_t) { return 1.0; });
  for (const Matrix& a : {powers, vandermonde(60, 40), ones, 1e-300 * powers, 1e300 * powers}) {
    const auto A = spread<double>(ctx, a, {{50, 8}});
    check_qr(a, hta::qr(A));
    check_qr(a, hta::detail::thin_qr<double>(matrix_of(A), {8, 32}));
    check_svd(A);
  }
  // The normal equations lose every digit of this fit.
  const Matrix wanted = dense::random<double>(13, 1, 7);
  const auto X = hta::lstsq(spread<double>(ctx, powers, {{50, 8}}),
                            spread<double>(ctx, powers * wanted, {{50, 8}}));
  CHECK(norm(collect(X) - wanted) < 1e-6);
  const auto [U, s, Vh] =
      hta::detail::thin_svd<double>(spread<double>(ctx, powers, {{50, 8}}), {4, 16});
  CHECK(dense::factor_residual<double>(collect(U) * diagonal(s) * collect(Vh), powers) < threshold);
  // Wide enough for several panels of the library's own.
  const Matrix a = dense::random<double>(270, 260, 8);
  const auto [Q, R] = hta::qr(spread<double>(ctx, a, {{100, 100}}));
  CHECK(hta::norm2(hta::matmul(Q, R) - spread<double>(ctx, a, {{100, 100}})).get() < 1e-12);
  test::check_expectations();
}

TEST_CASE("least squares and spectra name what is wrong", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    Matrix a = dense::random<double>(20, 6, 9);
    const auto b = spread<double>(ctx, dense::random<double>(20, 1, 10));
    const auto c = spread<double>(ctx, dense::random<double>(6, 1, 10));
    EXPECT_ERROR("at least as many rows", hta::qr(spread<double>(ctx, transpose(a))));
    EXPECT_ERROR("cannot fit", hta::lstsq(spread<double>(ctx, a), c));
    EXPECT_ERROR("square matrix", hta::eigh(b));
    const hta::HTA<double, 2> vast(ctx, hta::Tiling<2>::by_count({30000, 30000}, {1, 1}),
                                   {.present = [](hta::Index<2>) { return false; }});
    EXPECT_ERROR("must fit on one rank", hta::svd(vast));
    // A small difference of two columns, so that its own pivot looks sound.
    for (index_t i = 0; i < 20; ++i) {
      a(i, 1) = a(i, 0) + 0x1p-20 * a(i, 1);
      a(i, 4) = a(i, 1) - a(i, 0);
    }
    EXPECT_TASK_ERROR("rank-deficient: column 4", hta::lstsq(spread<double>(ctx, a), b));
    for (index_t i = 0; i < 20; ++i) a(i, 2) = 3.0 * a(i, 0);
    EXPECT_TASK_ERROR("rank-deficient: row 2", hta::lstsq(spread<double>(ctx, transpose(a)), c));
    a(17, 3) = INFINITY;
    EXPECT_TASK_ERROR("infinity in column 3", hta::gather(hta::svd(spread<double>(ctx, a)).s));
    EXPECT_TASK_ERROR("infinity in column 3", ctx.wait());
    const auto A = spread<double>(ctx, a);
    EXPECT_TASK_ERROR("infinity in column 3",
                      hta::gather(hta::eigh(A.slice(hta::from(14), hta::all)).w));
    EXPECT_TASK_ERROR("infinity in column 3", ctx.wait());
  });
}

TEST_CASE("the bits of QR ignore the ranks", "[distributed]") {
  test::same_bits_everywhere([](hta::Context& ctx) {
    const auto A = spread<double>(ctx, vandermonde(90, 10), {{11, 4}});
    std::vector<double> values = hta::gather(hta::detail::thin_qr<double>(matrix_of(A), {3, 6}).Q);
    const auto X = hta::detail::least_squares<double>(
        matrix_of(A), matrix_of(A.slice(hta::all, hta::range(0, 1))), {10, 10});
    for (const double x : hta::gather(X)) values.push_back(x);
    for (const double x : hta::gather(hta::svd(A).U)) values.push_back(x);
    return values;
  });
}

}  // namespace qr_cases
