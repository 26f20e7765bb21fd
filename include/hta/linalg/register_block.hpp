#pragma once

#include "hta/core/index.hpp"
#include "hta/core/simd.hpp"

namespace hta::detail {

/// The innermost loop of the product: a block of `Vectors * Lanes` rows and `Columns` columns,
/// summed in registers. Each element is its own chain of multiply-adds from zero, in order of
/// depth, so its bits do not depend on where in a block it lies.
template <class T, int Lanes, int Vectors, int Columns>
struct RegisterBlock {
  using Vector = Simd<T, Lanes>;

  Vector sums[Columns][Vectors]{};

  /// For each step of depth, `a` holds a value for each row and `b` one for each column.
  [[gnu::always_inline]] void accumulate(const T* a, const T* b, index_t depth) {
#pragma GCC unroll 4
    for (index_t p = 0; p < depth; ++p, a += Vectors * Lanes, b += Columns) step(a, b);
  }

  [[gnu::always_inline]] void step(const T* a, const T* b) {
    Vector column[Vectors];
#pragma GCC unroll 4
    for (index_t v = 0; v < Vectors; ++v) column[v] = Vector::load(a + v * Lanes);
#pragma GCC unroll 16
    for (int j = 0; j < Columns; ++j) {
      const Vector factor = Vector::broadcast(b[j]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[j][v].value += column[v].value * factor.value;
    }
  }

  /// c = alpha sums + c, or alpha sums when `overwrite`; c's columns are `stride` apart.
  [[gnu::always_inline]] void store(T alpha, bool overwrite, T* c, index_t stride) const {
    const Vector factor = Vector::broadcast(alpha);
#pragma GCC unroll 16
    for (index_t j = 0; j < Columns; ++j) {
#pragma GCC unroll 4
      for (index_t v = 0; v < Vectors; ++v) {
        T* place = c + j * stride + v * Lanes;
        Vector result = overwrite ? Vector{} : Vector::load(place);
        result.value += factor.value * sums[j][v].value;
        result.store(place);
      }
    }
  }
};

}  // namespace hta::detail
