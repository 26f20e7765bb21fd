#pragma once

#include <cmath>

#include "hta/linalg/trsm.hpp"

namespace hta::detail {

template <BlasScalar T>
void unblocked_potrf(MatrixRef<T> a, index_t first_column) {
  for (index_t j = 0; j < a.rows; ++j) {
    const auto square = std::real(a(j, j));
    if (!std::isfinite(square)) {
      fail("Cholesky met a NaN or an infinity in column ", first_column + j);
    }
    if (square <= 0) {
      fail("the matrix is not positive definite: Cholesky failed in column ", first_column + j);
    }
    const auto root = std::sqrt(square);
    a(j, j) = root;
    for (index_t i = j + 1; i < a.rows; ++i) {
      a(i, j) /= root;
      for (index_t p = j + 1; p <= i; ++p) a(i, p) -= a(i, j) * conjugate_if(true, a(p, j));
    }
  }
}

/// a = L L^H in the lower triangle, in place; the upper triangle keeps its values. `first_column`
/// is the block's place in the matrix, for errors.
template <BlasScalar T>
void potrf(MatrixRef<T> a, index_t first_column) {
  constexpr index_t smallest = 16;
  if (a.rows <= smallest) return unblocked_potrf(a, first_column);
  const index_t size = round_up(a.rows / 2, 4);
  const index_t rest = a.rows - size;
  const auto corner = a.block(0, 0, size, size);
  const auto below = a.block(size, 0, rest, size);
  const auto trailing = a.block(size, size, rest, rest);
  potrf(corner, first_column);
  // below L^-H = (conj(L)^-1 below^T)^T
  trsm(corner.adjoint().transposed(), {.lower = true}, below.transposed());
  gemm(-1, below, below.adjoint(), 1, trailing, {.keep = Mask::Keep::lower});
  potrf(trailing, first_column + size);
}

}  // namespace hta::detail
