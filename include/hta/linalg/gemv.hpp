#pragma once

#include <algorithm>

#include "hta/linalg/lean_gemm.hpp"

namespace hta::detail {

/// y = a x for `Rows` contiguous rows, whose results lie `apart`. Lanes add up in a fixed order,
/// whatever the alignment. The rows that come later lie `ahead` elements further on.
template <int Rows, class T>
void dot_rows(MatrixRef<const T> a, const T* x, T* y, index_t apart, index_t ahead) {
  using Vector = Simd<T>;
  Vector sums[Rows]{};
  index_t p = 0;
  for (; p + Vector::lanes <= a.columns; p += Vector::lanes) {
#pragma GCC unroll 4
    for (int i = 0; i < Rows; ++i) {
      prefetch(&a(i, p), ahead);
      sums[i].value += Vector::load(&a(i, p)).value * Vector::load(x + p).value;
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < Rows; ++i) {
    T sum = 0;
    for (int lane = 0; lane < Vector::lanes; ++lane) sum += sums[i][lane];
    for (index_t tail = p; tail < a.columns; ++tail) sum += a(i, tail) * x[tail];
    y[i * apart] = sum;
  }
}

/// y += a x for `Columns` contiguous columns, whose factors lie `apart`.
template <int Columns, class T>
void add_columns(MatrixRef<const T> a, const T* x, T* y, index_t apart, index_t ahead) {
  using Vector = Simd<T>;
  T factors[Columns];
  for (int p = 0; p < Columns; ++p) factors[p] = x[p * apart];
  index_t i = 0;
  for (; i + Vector::lanes <= a.rows; i += Vector::lanes) {
    Vector sum = Vector::load(y + i);
#pragma GCC unroll 4
    for (int p = 0; p < Columns; ++p) {
      prefetch(&a(i, p), ahead);
      sum.value += factors[p] * Vector::load(&a(i, p)).value;
    }
    sum.store(y + i);
  }
  for (; i < a.rows; ++i) {
    for (int p = 0; p < Columns; ++p) y[i] += factors[p] * a(i, p);
  }
}

/// It reads the four quarters of a side by side, since memory serves four streams faster than one.
template <BlasReal T>
void gemv(MatrixRef<const T> a, const T* x, T* y) {
  const bool by_columns = is_column_major(a) && a.rows > 1;
  const MatrixRef<const T> lines = by_columns ? a.transposed() : a;
  const index_t quarter = lines.rows / 4;
  const index_t ahead = ceil_div(1024 / index_t{sizeof(T)}, lines.columns) * lines.row_stride;
  if (by_columns) std::fill_n(y, a.rows, T(0));
  for (index_t k = 0; k < quarter; ++k) {
    const MatrixRef<const T> four{&lines(k, 0), 4, lines.columns, quarter * lines.row_stride, 1};
    by_columns ? add_columns<4>(four.transposed(), x + k, y, quarter, ahead)
               : dot_rows<4>(four, x, y + k, quarter, ahead);
  }
  for (index_t k = 4 * quarter; k < lines.rows; ++k) {
    const MatrixRef<const T> one = lines.row_range(k, k + 1);
    by_columns ? add_columns<1>(one.transposed(), x + k, y, 0, 0)
               : dot_rows<1>(one, x, y + k, 0, 0);
  }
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
