#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <concepts>
#include <cstring>
#include <type_traits>

#include "hta/core/index.hpp"

namespace hta::detail {

template <class T>
concept BlasReal = std::same_as<T, float> || std::same_as<T, double>;

template <class T>
concept BlasComplex = std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

template <class T>
concept BlasScalar = BlasReal<T> || BlasComplex<T>;

/// The type of the real part of T.
template <class T>
using RealPart = decltype(std::real(std::declval<T>()));

template <class T>
T conjugate_if(bool wanted, T value) {
  if constexpr (BlasComplex<T>) {
    if (wanted) return std::conj(value);
  }
  return value;
}

/// A strided matrix in this rank's memory. Transposing and conjugating only relabel it.
template <class T>
struct MatrixRef {
  T* data = nullptr;
  index_t rows = 0;
  index_t columns = 0;
  index_t row_stride = 1;     ///< From (i, j) to (i + 1, j).
  index_t column_stride = 1;  ///< From (i, j) to (i, j + 1).
  bool conjugated = false;    ///< The matrix is the conjugate of what is stored. Inputs only.

  static MatrixRef by_columns(T* first, index_t height, index_t width) {
    return {first, height, width, 1, height};
  }
  static MatrixRef by_rows(T* first, index_t height, index_t width) {
    return {first, height, width, width, 1};
  }

  /// The stored element, whatever `conjugated` says.
  T& operator()(index_t i, index_t j) const { return data[i * row_stride + j * column_stride]; }
  std::remove_const_t<T> value(index_t i, index_t j) const {
    return conjugate_if(conjugated, (*this)(i, j));
  }

  bool empty() const { return rows == 0 || columns == 0; }

  MatrixRef block(index_t row, index_t column, index_t height, index_t width) const {
    T* first = height > 0 && width > 0 ? &(*this)(row, column) : nullptr;
    return {first, height, width, row_stride, column_stride, conjugated};
  }
  MatrixRef row_range(index_t begin, index_t end) const {
    return block(begin, 0, end - begin, columns);
  }
  MatrixRef column_range(index_t begin, index_t end) const {
    return block(0, begin, rows, end - begin);
  }
  MatrixRef transposed() const {
    return {data, columns, rows, column_stride, row_stride, conjugated};
  }
  MatrixRef adjoint() const {
    return {data, columns, rows, column_stride, row_stride, !conjugated};
  }

  operator MatrixRef<const T>() const requires(!std::is_const_v<T>) {
    return {data, rows, columns, row_stride, column_stride, conjugated};
  }
};

/// A read-only parameter that takes no part in deducing T, so that a MatrixRef<T> converts to it.
template <class T>
using MatrixIn = std::type_identity_t<MatrixRef<const T>>;

/// A column stride of an odd number of cache lines, so that columns do not share cache sets.
template <class T>
index_t padded_column(index_t rows) {
  constexpr index_t line = 64 / sizeof(T);
  return (ceil_div(rows, line) | 1) * line;
}

template <class T>
bool is_finite(T value) {
  return std::isfinite(std::real(value)) && std::isfinite(std::imag(value));
}

/// Asks for the cache lines of `count` adjacent elements, where the processor cannot foresee them.
template <class T>
[[gnu::always_inline]] inline void prefetch_run(const T* first, index_t count) {
  for (index_t k = 0; k < count; k += 64 / sizeof(T)) __builtin_prefetch(first + k);
}

template <class T>
void copy_matrix(MatrixIn<T> source, MatrixRef<T> target) {
  if (target.row_stride > target.column_stride) {
    source = source.transposed();
    target = target.transposed();
  }
  index_t first = 0;
  if (target.row_stride == 1 && source.row_stride != 1) {
    // A transposition: read a few rows side by side and write whole cache lines.
    constexpr index_t strip = 8;
    for (; first + strip <= target.rows; first += strip) {
      const index_t next = std::min(first + strip, target.rows - strip);
      for (index_t j = 0; j < target.columns; ++j) {
        __builtin_prefetch(&source(next + j % strip, j));
        __builtin_prefetch(&target(next + strip - 1, j));
        T line[strip];
#pragma GCC unroll 8
        for (index_t i = 0; i < strip; ++i) line[i] = source.value(first + i, j);
        std::memcpy(&target(first, j), line, sizeof(line));
      }
    }
  }
  for (index_t j = 0; j < target.columns; ++j) {
    for (index_t i = first; i < target.rows; ++i) target(i, j) = source.value(i, j);
  }
}

/// A factor of zero overwrites, so that a NaN in the matrix does not survive it.
template <class T>
void scale_matrix(std::type_identity_t<T> factor, MatrixRef<T> matrix) {
  if (factor == T(1)) return;
  if (matrix.row_stride > matrix.column_stride) matrix = matrix.transposed();
  for (index_t j = 0; j < matrix.columns; ++j) {
    for (index_t i = 0; i < matrix.rows; ++i) {
      matrix(i, j) = factor == T(0) ? T(0) : factor * matrix(i, j);
    }
  }
}

}  // namespace hta::detail
