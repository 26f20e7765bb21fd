#pragma once

#include <hta/linalg.hpp>

namespace lu {

/// Tiled LU without pivoting, in place. `on_step` is told how many columns of tiles are submitted.
template <class T>
void tiled_lu(hta::HTA<T, 2>& A, const auto& on_step) {
  for (hta::index_t k = 0; k < A.tiles()[0]; ++k) {
    const auto rest = hta::from(k + 1);
    hta::lu_nopivot(A(k, k));
    A(k, rest) = hta::mldivide(A(k, k).lt(), A(k, rest));
    A(rest, k) = hta::mrdivide(A(rest, k), A(k, k).ut());
    A(rest, rest) -= hta::matmul(A(rest, k), A(k, rest));
    on_step(k + 1);
  }
}

}  // namespace lu
