#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <vector>

#include "hta/hta.hpp"
#include "hta/linalg/householder.hpp"

namespace hta {

template <class T>
struct QrFactors {
  HTA<T, 2> Q;  ///< Orthonormal columns.
  HTA<T, 2> R;  ///< Square and upper triangular, with a real diagonal.
};

namespace detail {

template <class T, Shaped E>
MatrixView adjoint_of(const E& matrix) {
  const MatrixView plain = matrix_of(matrix);
  const MatrixView turned = matrix_of(transpose(View<const T, 2>(plain.view())));
  return plain.is_conjugated() ? turned : turned.conjugated();
}

template <BlasScalar T>
QrFactors<T> thin_qr(const MatrixView& A, const QrLeaves& leaves,
                     const char* column_word = "column") {
  const index_t n = A.extent(1);
  const MatrixView q = qr_array<T>(A.runtime(), leaves, A.extent(0), n);
  QrFactors<T> result{HTA<T, 2>(q.view()), zero_system<T>(A.runtime(), n, n)};
  const MatrixView r = matrix_of(result.R);
  if (n > leaves.width) {
    const Householder<T> factors(A, nullptr, r, leaves, column_word);
    generate(result.Q, [](Index<2> i) { return T(i[0] == i[1] ? 1 : 0); });
    factors.multiply(q, true);
  } else if (n > 0) {
    factor_tall<T>({.a = A, .q = q, .r = r, .column_word = column_word});
  }
  return result;
}

/// Throws if the triangle of a matrix with `rows` rows is singular to working precision, once its
/// columns are scaled alike. Its diagonal alone can hide that, so it is also solved with once.
template <BlasScalar T>
void require_full_rank(const View<T, 2>& R, index_t rows, const char* column_word) {
  using Real = RealPart<T>;
  const index_t n = R.shape()[0];
  const auto sizes = std::make_shared<const std::vector<Real>>(gather(max(abs(R), 0)));
  HTA<T, 2> scaled = system_array<T>(runtime_in(R), n, n);
  generate(scaled, async([sizes](Index<2> i, T x) { return x == T(0) ? x : x / (*sizes)[i[1]]; }),
           R);
  HTA<T, 2> diagonal = like(scaled);
  generate(
      diagonal, [](Index<2> i, T x) { return i[0] == i[1] ? x : T(0); }, scaled);
  const std::vector<Real> pivots = gather(max(abs(View<T, 2>(selection_of(diagonal))), 0));
  if (R.context().is_dry_run()) return;
  const Real tolerance =
      std::numeric_limits<Real>::epsilon() *
      static_cast<Real>(std::clamp<index_t>(rows, 16, std::max<index_t>(n, 512)));
  auto column = std::ranges::find_if(pivots, [&](Real pivot) { return pivot <= tolerance; });
  if (column == pivots.end()) {
    HTA<T, 2> z = system_array<T>(runtime_in(R), n, 1);
    generate(z, [](Index<2> i) { return T((mix(i[0], 1) >> 20 & 1) != 0 ? 1 : -1); });
    solve_triangular<T>(matrix_of(scaled), stored_upper, matrix_of(z));
    if (std::ranges::all_of(gather(z), [&](T x) { return std::abs(x) * tolerance < 1; })) return;
    column = std::ranges::min_element(pivots);
  }
  throw TaskError(text("lstsq(): the matrix is rank-deficient: ", column_word, ' ',
                       column - pivots.begin(),
                       " is zero, or depends on those before it to working precision"));
}

template <BlasScalar T>
HTA<T, 2> least_squares(const MatrixView& A, const MatrixView& B, const QrLeaves& leaves) {
  const index_t n = A.extent(1);
  const index_t end = n + B.extent(1);
  HTA<T, 2> X(A.runtime().context(), {n, B.extent(1)});
  if (n == 0) return X;
  HTA<T, 2> R = zero_system<T>(A.runtime(), n, end);
  const MatrixView r = matrix_of(R);
  if (n <= leaves.width && B.extent(1) <= std::max<index_t>(n, 16)) {
    factor_tall<T>(
        {.a = A, .sides = B, .r = r, .leaf_height = std::max<index_t>(leaves.height * n / end, 1)});
  } else {
    const Householder<T> factors(A, &B, r, leaves, "column");
  }
  require_full_rank<T>(R.slice(all, range(0, n)), A.extent(0), "column");
  copy_values(selection_of(X), r(r.all(0), {n, end}).view());
  solve_triangular<T>(r(r.all(0), {0, n}), stored_upper, matrix_of(X));
  return X;
}

/// With the adjoint of A as Q R, X is Q inverse(R^H) B.
template <BlasScalar T>
HTA<T, 2> least_norm(const MatrixView& adjoint, const MatrixView& B, const QrLeaves& leaves) {
  const index_t m = adjoint.extent(1);
  const MatrixView x = qr_array<T>(B.runtime(), leaves, adjoint.extent(0), B.extent(1));
  HTA<T, 2> X(x.view());
  X = T(0);
  if (m == 0) return X;
  HTA<T, 2> R = zero_system<T>(B.runtime(), m, m);
  const Householder<T> factors(adjoint, nullptr, matrix_of(R), leaves, "row");
  require_full_rank<T>(R.slice(all, all), adjoint.extent(0), "row");
  assign_matrix<T>(x.rows({0, m}), B);
  solve_triangular<T>(matrix_of(R).adjoint(), stored_upper.transposed(), x.rows({0, m}));
  factors.multiply(x, false);
  return X;
}

}  // namespace detail

/// A = Q R, for a matrix with at least as many rows as columns. Q has the shape of A.
template <detail::Shaped Matrix>
auto qr(const Matrix& A) {
  using T = detail::Value<Matrix>;
  static_assert(Matrix::rank == 2, "hta: a matrix has two dimensions");
  detail::require_blas_elements<T>();
  if (A.shape()[0] < A.shape()[1]) {
    detail::fail("qr() needs at least as many rows as columns, not the shape ", A.shape());
  }
  return detail::as_call(detail::runtime_in(A), "qr()", [&] {
    return detail::thin_qr<T>(detail::matrix_of(A), detail::QrLeaves::of(A.shape()[1], sizeof(T)));
  });
}

/// The X that minimises |A X - B| in each column, or for a wide A the solution of least norm.
/// Collective and blocking: it throws a TaskError unless A has full rank.
template <detail::Shaped Matrix, detail::Shaped Sides>
auto lstsq(const Matrix& A, const Sides& B) {
  using T = detail::Value<Matrix>;
  static_assert(Matrix::rank == 2, "hta: a matrix has two dimensions");
  static_assert(Sides::rank <= 2, "hta: right sides are a vector or a matrix");
  detail::require_blas_elements<T, detail::Value<Sides>>();
  const index_t m = A.shape()[0];
  const index_t n = A.shape()[1];
  if (B.shape()[0] != m) {
    detail::fail("lstsq() cannot fit a matrix of shape ", A.shape(), " to right sides of shape ",
                 B.shape());
  }
  return detail::as_call(detail::runtime_in(A), "lstsq()", [&] {
    if constexpr (Sides::rank == 1) {
      return HTA<T, 1>(squeeze(lstsq(A, HTA<T, 2>(expand_dims(B, 1))), 1));
    } else {
      const detail::MatrixView matrix = m < n ? detail::adjoint_of<T>(A) : detail::matrix_of(A);
      const detail::MatrixView sides = detail::matrix_of(B);
      detail::require_same_context(matrix.view(), sides.view());
      const auto leaves = detail::QrLeaves::of(std::min(m, n), sizeof(T));
      return m < n ? detail::least_norm<T>(matrix, sides, leaves)
                   : detail::least_squares<T>(matrix, sides, leaves);
    }
  });
}

}  // namespace hta
