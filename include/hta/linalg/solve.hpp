#pragma once

#include <utility>

#include "hta/linalg/equilibrate.hpp"
#include "hta/linalg/lu.hpp"

namespace hta {
namespace detail {

/// The tile size for factoring an n x n matrix: small enough to leave parallel work beside the
/// panels, large enough for the product's kernel. It depends on n alone, and so do the bits.
constexpr index_t factorisation_tile(index_t n) { return n <= 1536 ? 96 : n <= 3072 ? 144 : 192; }

/// An array for n rows of a system, dealt out cyclically. It is uninitialised, unless of `zeros`.
template <class T>
HTA<T, 2> system_array(Runtime& runtime, index_t n, index_t columns, bool composite = false,
                       bool zeros = false) {
  const index_t tile = factorisation_tile(n);
  Axes axes{axis_by_size(n, tile), axis_by_size(columns, tile)};
  return HTA<T, 2>(
      allocate<T>(runtime, plain_layout(std::move(axes), runtime, true, composite), zeros));
}

}  // namespace detail

/// The X for which A X = B, laid out like B. It equilibrates and factors a copy of A. Collective.
template <detail::Shaped Matrix, detail::Shaped Sides>
auto solve(const Matrix& A, const Sides& B) {
  using T = detail::Value<Matrix>;
  detail::require_blas_elements<T, detail::Value<Sides>>();
  detail::require_right_sides("solve", A.shape(), B.shape());
  return detail::as_call(detail::runtime_in(B), "solve()", [&] {
    HTA<T, Sides::rank> X(detail::dense_copy<T>(detail::readable(B)));
    bool composite = false;
    if constexpr (detail::Array<Matrix>) composite = selection_of(A).layout().composite;
    const index_t n = A.shape()[0];
    auto LU = detail::system_array<T>(runtime_of(selection_of(X)), n, n, composite);
    LU = A;
    const auto scaling = equilibrate(LU);
    scale_rows(X, scaling.rows);
    lu_solve(LU, lu_factor(LU), X);
    scale_rows(X, scaling.columns);
    return X;
  });
}

}  // namespace hta
