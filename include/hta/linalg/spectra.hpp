#pragma once

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "hta/linalg/lapack.hpp"
#include "hta/linalg/matmul.hpp"
#include "hta/linalg/qr.hpp"

// Square problems are one task each. They take and give arrays, as a distributed solver would.

namespace hta {

template <class T>
struct Eigenpairs {
  HTA<detail::RealPart<T>, 1> w;  ///< Ascending.
  HTA<T, 2> V;                    ///< In columns.
};

template <class T>
struct SvdFactors {
  HTA<T, 2> U;
  HTA<detail::RealPart<T>, 1> s;  ///< Descending.
  HTA<T, 2> Vh;
};

namespace detail {

[[noreturn]] inline void fail_square(const char* name, index_t order, const char* cause) {
  fail(name, "() solves its square problem of order ", order,
       " in one task, which must fit on one rank: ", cause);
}

inline void require_lapack_order(const char* name, index_t order) {
  static_assert(largest_lapack_order == 20000);
  if (order > largest_lapack_order) fail_square(name, order, "the limit is 20000");
}

template <class T>
MatrixRef<T> matrix_ref(const Tile<T, 2>& tile) {
  return {tile.data(), tile.extent(0), tile.extent(1), tile.stride(0), tile.stride(1)};
}

/// Calls `solve` with a copy of the tile, stored by columns, whose `used` part is finite.
template <class T, class Solve>
void solve_square(const char* name, const Tile<const T, 2>& tile, Mask used,
                  const Solve& solve) try {
  const index_t n = tile.extent(0);
  const Scratch<T> memory(n * n);
  const auto a = MatrixRef<T>::by_columns(memory.data(), n, n);
  copy_matrix(matrix_ref(tile), a);
  for (index_t j = 0; j < n; ++j) {
    for (index_t i = 0; i < n; ++i) {
      if (used.contains(i, j) && !is_finite(a(i, j)))
        fail(name, "() met a NaN or an infinity in column ", j);
    }
  }
  solve(a);
} catch (const std::bad_alloc&) {
  fail_square(name, tile.extent(0), "out of memory");
}

/// Makes the first of each column's largest elements real and positive, and turns the same row of
/// the `partner`, if there is one, the other way.
template <class T>
void fix_signs(MatrixRef<T> vectors, MatrixRef<T> partner = {}) {
  for (index_t j = 0; j < vectors.columns; ++j) {
    index_t largest = 0;
    RealPart<T> size = 0;
    for (index_t i = 0; i < vectors.rows; ++i) {
      if (std::abs(vectors(i, j)) > size) size = std::abs(vectors(largest = i, j));
    }
    const T phase = vectors(largest, j) / size;
    scale_matrix(conjugate_if(true, phase), vectors.column_range(j, j + 1));
    vectors(largest, j) = size;
    if (!partner.empty()) scale_matrix(phase, partner.row_range(j, j + 1));
  }
}

template <BlasScalar T>
Eigenpairs<T> square_eigh(const View<const T, 2>& A) {
  using Real = RealPart<T>;
  const index_t n = A.shape()[0];
  Eigenpairs<T> result{{A.context(), Index<1>{n}}, {A.context(), A.shape()}};
  const auto kernel = [](Tile<T, 2> V, Tile<Real, 1> w, Tile<const T, 2> matrix) {
    solve_square<T>("eigh", matrix, {Mask::Keep::lower}, [&](MatrixRef<T> a) {
      heevd(a, w.data());
      fix_signs(a);
      copy_matrix(a, matrix_ref(V));
    });
  };
  if (n > 0) execute(kernel, out(result.V), out(result.w), in(A));
  return result;
}

template <BlasScalar T>
SvdFactors<T> square_svd(const View<const T, 2>& A) {
  using Real = RealPart<T>;
  const index_t n = A.shape()[0];
  SvdFactors<T> result{
      {A.context(), A.shape()}, {A.context(), Index<1>{n}}, {A.context(), A.shape()}};
  const auto kernel = [](Tile<T, 2> U, Tile<Real, 1> s, Tile<T, 2> Vh, Tile<const T, 2> matrix) {
    solve_square<T>("svd", matrix, {}, [&](MatrixRef<T> a) {
      const Scratch<T> memory(2 * a.rows * a.rows);
      const auto u = MatrixRef<T>::by_columns(memory.data(), a.rows, a.rows);
      const auto vh = MatrixRef<T>::by_columns(memory.data() + a.rows * a.rows, a.rows, a.rows);
      gesdd(a, u, s.data(), vh);
      fix_signs(vh.transposed(), u.transposed());
      copy_matrix(u, matrix_ref(U));
      copy_matrix(vh, matrix_ref(Vh));
    });
  };
  if (n > 0) execute(kernel, out(result.U), out(result.s), out(result.Vh), in(A));
  return result;
}

/// Q = Q U, for a Q in one column of leaves.
template <BlasScalar T>
void multiply_in_place(const MatrixView& Q, const MatrixView& U) {
  Bindings bindings = step_bindings(
      "svd", {&Q, &U}, blas_kernels([](Frame& frame) {
        const auto q = frame.take<BlockHandle>().open<T>(frame);
        const MatrixRef<T> u = scratch_matrix<T>(frame, q.columns, q.columns).transposed();
        const MatrixRef<T> old = scratch_matrix<T>(frame, q.columns, q.rows).transposed();
        frame.take<BlockHandle>().copy(frame, u);
        copy_matrix(q, old);
        lean_gemm<T>(1, old, u, false, q);
      }));
  submit(bindings, [&](PlanBuilder& plan) {
    for (const Part& leaf : Q.leaves(0)) {
      plan.job(Q.owner(leaf.tile, 0), 0)
          .pass(Q.use(plan, {leaf.begin, leaf.end}, Q.all(1), Access::update));
      plan.pass(U.use(plan, Access::read));
    }
    plan.writes(Q.view());
  });
}

template <BlasScalar T>
SvdFactors<T> thin_svd(const View<const T, 2>& A, const QrLeaves& leaves) {
  const index_t m = A.shape()[0];
  const index_t n = A.shape()[1];
  if (m == n) return square_svd(A);
  auto [Q, R] =
      m > n ? thin_qr<T>(matrix_of(A), leaves) : thin_qr<T>(adjoint_of<T>(A), leaves, "row");
  SvdFactors<T> small = square_svd<T>(R);
  const bool one_panel = R.size() > 0 && R.shape()[0] <= leaves.width;
  if (one_panel) multiply_in_place<T>(matrix_of(Q), matrix_of(small.U));
  HTA<T, 2> tall = one_panel ? std::move(Q) : HTA<T, 2>(matmul(Q, small.U));
  if (m > n) return {std::move(tall), std::move(small.s), std::move(small.Vh)};
  return {conj(transpose(small.Vh)), std::move(small.s), conj(transpose(tall))};
}

}  // namespace detail

/// The eigenvalues and eigenvectors of a symmetric or Hermitian matrix, from its lower triangle.
/// The matrix must fit on one rank.
template <detail::Shaped Matrix>
auto eigh(const Matrix& A) {
  using T = detail::Value<Matrix>;
  detail::require_blas_elements<T>();
  detail::require_square("eigh", A.shape());
  detail::require_lapack_order("eigh", A.shape()[0]);
  return detail::as_call(detail::runtime_in(A), "eigh()", [&] {
    return detail::square_eigh(View<const T, 2>(detail::readable(A)));
  });
}

/// A = U diag(s) Vh, with as many singular values as the shorter side. The square of that side must
/// fit on one rank.
template <detail::Shaped Matrix>
auto svd(const Matrix& A) {
  using T = detail::Value<Matrix>;
  static_assert(Matrix::rank == 2, "hta: a matrix has two dimensions");
  detail::require_blas_elements<T>();
  const index_t order = std::min(A.shape()[0], A.shape()[1]);
  detail::require_lapack_order("svd", order);
  return detail::as_call(detail::runtime_in(A), "svd()", [&] {
    return detail::thin_svd(View<const T, 2>(detail::readable(A)),
                            detail::QrLeaves::of(order, sizeof(T)));
  });
}

}  // namespace hta
