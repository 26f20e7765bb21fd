#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "hta/array/kernels.hpp"
#include "hta/array/reductions.hpp"
#include "hta/linalg/cholesky.hpp"
#include "hta/linalg/lu.hpp"

namespace hta {
namespace detail {

/// The largest element of |A| times ones; zero for an empty matrix.
template <BlasScalar T>
Future<RealPart<T>> largest_row_sum(const MatrixView& A) {
  const HTA<T, 1> sums = vector_beside<T>(A);
  HTA<T, 1> ones = vector_beside<T>(A.transposed());
  ones = T(1);
  thin_product(Summa(matrix_of(sums), A, matrix_of(ones), {}), T(1), magnitude_gemv<T>);
  return sums.size() == 0 ? sum(real(sums)) : max(real(sums));
}

/// Overwrites a vector with its product by a matrix, or by that matrix's adjoint.
using ApplyMatrix = FunctionRef<void(const MatrixView& x, bool adjoint)>;

/// A lower bound on `scale` times the 1-norm of a matrix B known only by its products, and seldom
/// far below it. This is Hager's ascent of |B x| over the unit ball, with Higham's extra vector for
/// matrices that mislead it. Infinite if a product is not finite.
template <class T>
RealPart<T> estimate_norm(HTA<T, 1>& x, RealPart<T> scale, ApplyMatrix apply) {
  using R = RealPart<T>;
  constexpr int most_ascents = 5;
  const auto n = static_cast<R>(x.size());
  const MatrixView vector(selection_of(x));
  // Sets x to a combination of the uniform vector, the alternating one and a unit vector.
  const auto measure = [&](R uniform, R alternating, index_t unit) {
    generate(x, async([=](Index<1> i) {
               const R wave = (i[0] % 2 == 0 ? 1 : -1) * (1 + i[0] / std::max<R>(n - 1, 1));
               return T(scale * (uniform + alternating * wave + (i[0] == unit ? 1 : 0)));
             }));
    apply(vector, false);
    const R norm = sum(abs(x)).get();
    return std::isnan(norm) ? std::numeric_limits<R>::infinity() : norm;
  };
  R estimate = measure(1 / n, 0, -1);
  for (index_t ascent = 0, previous = -1; ascent < most_ascents; ++ascent) {
    generate(x, async([=](Index<1>, T y) { return y == T(0) ? scale : y / std::abs(y) * scale; }),
             x);
    apply(vector, true);
    const index_t steepest = argmax(abs(x)).get()[0];
    if (std::exchange(previous, steepest) == steepest) break;
    const R next = measure(0, 0, steepest);
    if (next <= estimate) break;
    estimate = next;
  }
  return std::max(estimate, measure(0, 2 / (3 * n), -1));
}

/// 1 / (|A| |inverse(A)|) in the 1-norm, where `solve` applies the inverse.
template <class T>
RealPart<T> reciprocal_condition(const MatrixView& factors, RealPart<T> norm, ApplyMatrix solve) {
  if (factors.empty()) return 1;
  if (norm < 0) fail("the norm of a matrix cannot be negative");
  if (norm == 0 || !std::isfinite(norm)) return 0;
  return as_call(factors.runtime(), "a condition estimate", [&] {
    HTA<T, 1> x = vector_beside<T>(factors);
    // Right sides of size sqrt|A| keep the solutions in range, however large or small A is.
    const RealPart<T> scale = std::sqrt(norm);
    return 1 / (scale * estimate_norm(x, scale, solve));
  });
}

}  // namespace detail

/// The largest column sum of magnitudes.
template <detail::Shaped E>
auto matrix_norm1(const E& A) {
  return detail::as_call(detail::runtime_in(A), "matrix_norm1()", [&] {
    return detail::largest_row_sum<detail::Value<E>>(detail::matrix_of(A).transposed());
  });
}

/// The largest row sum of magnitudes.
template <detail::Shaped E>
auto matrix_norm_inf(const E& A) {
  return detail::as_call(detail::runtime_in(A), "matrix_norm_inf()", [&] {
    return detail::largest_row_sum<detail::Value<E>>(detail::matrix_of(A));
  });
}

/// An estimate of the reciprocal condition number in the 1-norm, from LU factors and the
/// `matrix_norm1` of the matrix before. Below epsilon, the matrix is singular to working precision.
/// Collective.
template <detail::Array Matrix>
auto lu_rcond(const Matrix& LU, detail::RealPart<detail::Value<Matrix>> norm1) {
  using T = detail::Value<Matrix>;
  using detail::solve_triangular, detail::stored_upper, detail::unit_lower;
  detail::require_blas_elements<T>();
  detail::require_square("lu_rcond", LU.shape());
  const detail::MatrixView factors(selection_of(LU));
  // The pivots only permute the columns of the inverse, which keeps its norm.
  const auto solve = [&](const detail::MatrixView& x, bool adjoint) {
    const detail::MatrixView both = adjoint ? factors.adjoint() : factors;
    solve_triangular<T>(both, adjoint ? stored_upper.transposed() : unit_lower, x);
    solve_triangular<T>(both, adjoint ? unit_lower.transposed() : stored_upper, x);
  };
  return detail::reciprocal_condition<T>(factors, norm1, solve);
}

/// The same from a Cholesky factor.
template <detail::Array Matrix>
auto cholesky_rcond(const Matrix& L, detail::RealPart<detail::Value<Matrix>> norm1) {
  using T = detail::Value<Matrix>;
  detail::require_blas_elements<T>();
  detail::require_square("cholesky_rcond", L.shape());
  const detail::MatrixView factor(selection_of(L));
  const auto solve = [&](const detail::MatrixView& x, bool) {
    detail::solve_positive_definite<T>(factor, x);
  };
  return detail::reciprocal_condition<T>(factor, norm1, solve);
}

}  // namespace hta
