#pragma once

#include <algorithm>

#include "hta/linalg/gemm.hpp"

namespace hta::detail {

/// The shape of a triangular matrix.
struct Triangle {
  bool lower = true;
  bool unit = false;  ///< The diagonal is taken as ones and never read.

  Triangle transposed() const { return {!lower, unit}; }
};

/// The same elements with the rows in reverse order.
template <class T>
MatrixRef<T> upside_down(MatrixRef<T> matrix) {
  matrix.data += (matrix.rows - 1) * matrix.row_stride;
  matrix.row_stride = -matrix.row_stride;
  return matrix;
}

/// Forward substitution on one sliver of right sides, in place. `rows` holds the triangle as
/// packed slivers of depth n. All but the diagonal blocks run in the product's inner loop.
template <class Kernel, class T>
void substitute_sliver(const T* rows, index_t n, bool unit, T* sliver) {
  constexpr index_t width = Kernel::width;
  using Sums = RegisterBlock<T, Kernel::lanes, 3, width>;
  using Vector = typename Sums::Vector;
  for (index_t i = 0; i < n; i += width) {
    Sums block;
    block.accumulate(sliver, rows + i * n, i);
#pragma GCC unroll 8
    for (index_t j = 0; j < width; ++j) {
      if (i + j == n) break;
      T* unknowns = sliver + (i + j) * Kernel::height;
      const T* column = rows + i * n + (i + j) * width;
#pragma GCC unroll 3
      for (index_t v = 0; v < 3; ++v) {
        Vector x = Vector::load(unknowns + v * Kernel::lanes) - block.sums[j][v];
        if (!unit) x.value /= column[j];
        x.store(unknowns + v * Kernel::lanes);
#pragma GCC unroll 8
        for (index_t below = j + 1; below < width; ++below) {
          block.sums[below][v].value += column[below] * x.value;
        }
      }
    }
  }
}

template <BlasReal T>
void substitute(MatrixIn<T> lower, bool unit, MatrixRef<T> b) {
  using Kernel = SimdKernel<T>;
  const index_t n = lower.rows;
  const Scratch<T> rows(round_up(n, Kernel::width) * n);
  for (index_t i = 0; i < n; i += Kernel::width) {
    const index_t end = std::min(i + Kernel::width, n);
    pack_sliver<Kernel::width>(lower.block(i, 0, end - i, end), rows.data() + i * n);
  }
  const Scratch<T> sliver(Kernel::height * n);
  for (index_t j = 0; j < b.columns; j += Kernel::height) {
    const auto sides = b.column_range(j, std::min(j + Kernel::height, b.columns)).transposed();
    pack_sliver<Kernel::height>(sides, sliver.data());
    substitute_sliver<Kernel>(rows.data(), n, unit, sliver.data());
    unpack_sliver<Kernel::height>(sliver.data(), sides);
  }
}

template <BlasComplex T>
void substitute(MatrixIn<T> lower, bool unit, MatrixRef<T> b) {
  for (index_t i = 0; i < b.rows; ++i) {
    for (index_t j = 0; j < b.columns; ++j) {
      T x = b(i, j);
      for (index_t p = 0; p < i; ++p) x -= lower.value(i, p) * b(p, j);
      b(i, j) = unit ? x : x / lower.value(i, i);
    }
  }
}

/// b = inverse(a) b for a triangular a, halving it into products until substitution is as fast.
/// It divides by the diagonal, whose reciprocal may overflow. Transpose both to solve on the right.
template <BlasScalar T>
void trsm(MatrixIn<T> a, Triangle shape, MatrixRef<T> b) {
  constexpr bool own_kernel = !std::same_as<DefaultKernel<T>, BlasKernel<T>>;
  constexpr index_t smallest = BlasComplex<T> ? 6 : own_kernel ? 256 : 32;
  if (b.empty()) return;
  const index_t n = a.rows;
  if (n <= smallest) {
    if (shape.lower) return substitute(a, shape.unit, b);
    return substitute(upside_down(upside_down(a).transposed()).transposed(), shape.unit,
                      upside_down(b));
  }
  const index_t size = n / 2;
  const index_t first = shape.lower ? 0 : n - size;
  const index_t second = shape.lower ? size : 0;
  const auto solved = b.row_range(first, first + size);
  const auto rest = b.row_range(second, second + n - size);
  trsm(a.block(first, first, size, size), shape, solved);
  gemm(-1, a.block(second, first, n - size, size), solved, 1, rest);
  trsm(a.block(second, second, n - size, n - size), shape, rest);
}

}  // namespace hta::detail
