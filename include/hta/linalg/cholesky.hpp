#pragma once

#include "hta/linalg/arguments.hpp"
#include "hta/linalg/potrf.hpp"
#include "hta/linalg/substitution.hpp"

namespace hta {
namespace detail {

inline constexpr Triangle stored_lower{.lower = true, .unit = false};

/// Right-looking Cholesky: n^3 / 3 operations.
template <class T>
void factor_positive_definite(const MatrixView& A, const ColumnProgress& progress) {
  const auto factor = [](Frame&, MatrixRef<T> block, index_t column) { potrf(block, column); };
  for (const Strip& k : diagonal_strips(A)) {
    const Interval rest{k.end, A.extent(0)};
    factor_diagonal_block<T>("cholesky", A(k, k), factor);
    // A(rest, k) L^-H is the transpose of conj(L)^-1 A(rest, k)^T.
    solve_triangular<T>(A(k, k).conjugated(), stored_lower, A(rest, k).transposed());
    accumulate_product<T>(A(rest, rest), -1, A(rest, k), A(rest, k).adjoint(),
                          {.mask = {Mask::Keep::lower}, .lookahead = length(k)});
    if (progress) progress(k.end);
  }
}

template <class T>
void solve_positive_definite(const MatrixView& L, const MatrixView& B) {
  solve_triangular<T>(L, stored_lower, B);
  solve_triangular<T>(L.adjoint(), stored_lower.transposed(), B);
}

}  // namespace detail

/// A = L L^H in place, from and into the lower triangle. The rest of A keeps its values.
template <detail::Array Matrix>
void cholesky(Matrix&& A, const detail::ColumnProgress& progress = {}) {
  detail::as_call(detail::runtime_in(A), "cholesky()", [&] {
    detail::factor_positive_definite<detail::Value<std::remove_cvref_t<Matrix>>>(
        detail::factored_matrix<Matrix>("cholesky", A, {detail::Mask::Keep::lower}), progress);
  });
}

/// Overwrites the vector or matrix B with the solution, given what `cholesky` made.
template <detail::Array Matrix, detail::Array Sides>
void cholesky_solve(const Matrix& L, Sides&& B) {
  using T = detail::Value<Matrix>;
  detail::require_blas_elements<T, detail::Value<std::remove_cvref_t<Sides>>>();
  detail::require_right_sides("cholesky_solve", L.shape(), B.shape());
  detail::as_call(detail::runtime_in(L), "cholesky_solve()", [&] {
    const detail::MatrixView factor(selection_of(L));
    detail::solve_positive_definite<T>(
        factor,
        detail::overwritten_sides("cholesky_solve", factor, detail::written_selection<Sides>(B)));
  });
}

}  // namespace hta
