#pragma once

#include <algorithm>
#include <optional>

#include "hta/array/tile_product.hpp"
#include "hta/linalg/gemm.hpp"

// Products that read their operands where they lie. With a short side, packing the large operand
// would cost as much as multiplying it.

namespace hta::detail {

/// The copies and vector operations of `multiply_by_rows`, in cycles, roughly.
template <class T>
index_t cost_by_rows(MatrixRef<const T> b, MatrixRef<T> c) {
  const index_t copied = (b.column_stride == 1 ? 0 : b.rows) + (c.column_stride == 1 ? 0 : c.rows);
  return copied * c.columns + c.rows * ceil_div(c.columns, simd_lanes<T>) * b.rows / 2;
}

/// With vectors along the rows of b and c. Those that are not contiguous are copied.
template <class T>
void multiply_by_rows(T alpha, MatrixRef<const T> a, MatrixRef<const T> b, bool adds,
                      MatrixRef<T> c) {
  std::optional<Scratch<T>> right;
  std::optional<Scratch<T>> result;
  if (b.column_stride != 1) {
    const auto copy =
        MatrixRef<T>::by_rows(right.emplace(b.rows * b.columns).data(), b.rows, b.columns);
    copy_matrix(b, copy);
    b = copy;
  }
  const auto out =
      c.column_stride == 1
          ? c
          : MatrixRef<T>::by_rows(result.emplace(c.rows * c.columns).data(), c.rows, c.columns);
  if (adds && out.data != c.data) copy_matrix(c, out);
  // A strip of b stays in the first-level cache, and a band of a in the second.
  const index_t depth = ceil_div(b.rows, ceil_div(b.rows, 128));
  constexpr index_t band = 192;
  for (index_t i = 0; i < c.rows; i += band) {
    for (index_t p = 0; p < b.rows; p += depth) {
      const SmallProduct<T> product{
          .out = &out(i, 0),
          .left = &a(i, p),
          .right = &b(p, 0),
          .rows = std::min(band, c.rows - i),
          .columns = c.columns,
          .depth = std::min(depth, b.rows - p),
          .out_row = out.row_stride,
          .left_row = a.row_stride,
          .left_step = a.column_stride,
          .right_step = b.row_stride,
          .scale = alpha,
          .adds = adds || p > 0,
          .next_right = c.columns > 4 * simd_lanes<T> ? 4 * simd_lanes<T> : 8 * b.row_stride};
      product.run();
    }
  }
  if (out.data != c.data) copy_matrix(out, c);
}

/// A block of c as inner products of contiguous rows of a and columns of b.
template <int Rows, int Columns, class T>
void inner_products(T alpha, MatrixRef<const T> a, MatrixRef<const T> b, bool adds,
                    MatrixRef<T> c) {
  constexpr int lanes = Pack<T>::lanes;
  Pack<T> sums[Rows * Columns]{};
  const auto step = [&](index_t p, int count) __attribute__((always_inline)) {
    Pack<T> right[Columns];
#pragma GCC unroll 4
    for (int j = 0; j < Columns; ++j) right[j] = load_pack(b.data + j * b.column_stride + p, count);
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) {
      const Pack<T> left = load_pack(a.data + i * a.row_stride + p, count);
#pragma GCC unroll 4
      for (int j = 0; j < Columns; ++j) sums[i * Columns + j] += left * right[j];
    }
  };
  index_t p = 0;
  for (; p + lanes <= a.columns; p += lanes) step(p, lanes);
  if (p < a.columns) step(p, static_cast<int>(a.columns - p));
#pragma GCC unroll 16
  for (int k = 0; k < Rows * Columns; ++k) {
    T total = 0;
    for (int lane = 0; lane < lanes; ++lane) total += sums[k][lane];
    T& place = c(k / Columns, k % Columns);
    place = adds ? alpha * total + place : alpha * total;
  }
}

template <class T>
void multiply_by_inner_products(T alpha, MatrixRef<const T> a, MatrixRef<const T> b, bool adds,
                                MatrixRef<T> c) {
  constexpr int wide = simd_bytes == 64 ? 4 : 2;
  for (index_t i = 0, rows = 0; i < c.rows; i += rows) {
    rows = c.rows - i >= 4 ? 4 : 1;
    for (index_t j = 0, columns = 0; j < c.columns; j += columns) {
      columns = c.columns - j >= wide ? wide : 1;
      const auto run = rows == 1
                           ? (columns == 1 ? inner_products<1, 1, T> : inner_products<1, wide, T>)
                           : (columns == 1 ? inner_products<4, 1, T> : inner_products<4, wide, T>);
      run(alpha, a.row_range(i, i + rows), b.column_range(j, j + columns), adds,
          c.block(i, j, rows, columns));
    }
  }
}

/// c = alpha a b, plus the old c if `adds`. The order of its sums follows from the shapes and from
/// which strides are 1. The caller holds a SingleThreadedBlas.
template <BlasScalar T>
void lean_gemm(std::type_identity_t<T> alpha, MatrixIn<T> a, MatrixIn<T> b, bool adds,
               MatrixRef<T> c) {
  if constexpr (!std::same_as<DefaultKernel<T>, BlasKernel<T>>) {
    if (!c.empty() && a.columns > 0) {
      const index_t by_rows = cost_by_rows(b, c);
      const index_t by_columns = cost_by_rows(a.transposed(), c.transposed());
      const index_t inner = c.rows * c.columns * (2 * a.columns / (3 * simd_lanes<T>)+6);
      if (a.column_stride == 1 && b.row_stride == 1 && inner < std::min(by_rows, by_columns))
        return multiply_by_inner_products<T>(alpha, a, b, adds, c);
      if (by_rows <= by_columns) return multiply_by_rows<T>(alpha, a, b, adds, c);
      return multiply_by_rows<T>(alpha, b.transposed(), a.transposed(), adds, c.transposed());
    }
  }
  gemm<T>(alpha, a, b, adds ? 1 : 0, c);
}

/// `lean_gemm` if c has a short side, and otherwise `gemm`.
template <BlasScalar T>
void multiply_matrices(std::type_identity_t<T> alpha, MatrixIn<T> a, MatrixIn<T> b, bool adds,
                       MatrixRef<T> c) {
  if (std::min(c.rows, c.columns) <= 64) return lean_gemm<T>(alpha, a, b, adds, c);
  gemm<T>(alpha, a, b, adds ? 1 : 0, c);
}

}  // namespace hta::detail
