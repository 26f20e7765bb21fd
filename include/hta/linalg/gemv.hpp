#pragma once

#include <algorithm>

#include "hta/linalg/lean_gemm.hpp"

namespace hta::detail {

/// y = a x for `Rows` contiguous rows. Lanes add up in a fixed order, whatever the alignment. The
/// rows that come next lie `ahead` elements further on.
template <int Rows, class T>
void dot_rows(MatrixRef<const T> a, const T* x, T* y, index_t ahead) {
  using Vector = Simd<T>;
  Vector sums[Rows]{};
  index_t p = 0;
  for (; p + Vector::lanes <= a.columns; p += Vector::lanes) {
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) {
      __builtin_prefetch(&a(i, p) + ahead);
      sums[i].value += Vector::load(&a(i, p)).value * Vector::load(x + p).value;
    }
  }
  for (int i = 0; i < Rows; ++i) {
    T sum = 0;
    for (int lane = 0; lane < Vector::lanes; ++lane) sum += sums[i][lane];
    for (index_t tail = p; tail < a.columns; ++tail) sum += a(i, tail) * x[tail];
    y[i] = sum;
  }
}

/// y = a x for contiguous columns.
template <class T>
void add_columns(MatrixRef<const T> a, const T* x, T* y) {
  using Vector = Simd<T>;
  std::fill_n(y, a.rows, T(0));
  for (index_t p = 0; p < a.columns; ++p) {
    const T factor = x[p];
    const T* column = &a(0, p);
    index_t i = 0;
    for (; i + Vector::lanes <= a.rows; i += Vector::lanes) {
      Vector sum = Vector::load(y + i);
      sum.value += factor * Vector::load(column + i).value;
      sum.store(y + i);
    }
    for (; i < a.rows; ++i) y[i] += factor * column[i];
  }
}

template <BlasReal T>
void gemv(MatrixRef<const T> a, const T* x, T* y) {
  if (is_column_major(a) && a.rows > 1) return add_columns(a, x, y);
  index_t i = 0;
  for (; i + 4 <= a.rows; i += 4) {
    dot_rows<4>(a.row_range(i, i + 4), x, y + i, i + 8 <= a.rows ? 4 * a.row_stride : 0);
  }
  for (; i < a.rows; ++i) dot_rows<1>(a.row_range(i, i + 1), x, y + i, 0);
}

/// y = a x, where x and y have a few contiguous columns. Packing a would cost more than the
/// product, so real matrices are read where they lie.
template <BlasScalar T>
void thin_gemm(MatrixIn<T> a, MatrixIn<T> x, MatrixRef<T> y) {
  if constexpr (BlasReal<T>) {
    const bool contiguous = is_column_major(a) || is_column_major(a.transposed());
    if (y.columns <= 3 && a.rows > 1 && a.columns > 1 && contiguous) {
      for (index_t j = 0; j < y.columns; ++j) gemv(a, &x(0, j), &y(0, j));
      return;
    }
  }
  multiply_matrices<T>(1, a, x, false, y);
}

/// y = |a| x, with the magnitudes of a's elements, for one column.
template <BlasScalar T>
void magnitude_gemv(MatrixIn<T> a, MatrixIn<T> x, MatrixRef<T> y) {
  std::fill_n(y.data, a.rows, T(0));
  if (is_column_major(a)) {
    for (index_t p = 0; p < a.columns; ++p) {
      const T factor = x.data[p];
      for (index_t i = 0; i < a.rows; ++i) y.data[i] += std::abs(a(i, p)) * factor;
    }
    return;
  }
  constexpr index_t lanes = 8;
  for (index_t i = 0; i < a.rows; ++i) {
    T sums[lanes]{};
    index_t p = 0;
    for (; p + lanes <= a.columns && a.column_stride == 1; p += lanes) {
      const T* run = &a(i, p);
      for (index_t k = 0; k < lanes; ++k) sums[k] += std::abs(run[k]) * x.data[p + k];
    }
    for (; p < a.columns; ++p) y.data[i] += std::abs(a(i, p)) * x.data[p];
    for (const T& sum : sums) y.data[i] += sum;
  }
}

}  // namespace hta::detail
