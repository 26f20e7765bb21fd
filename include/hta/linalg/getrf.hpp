#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <utility>

#include "hta/linalg/trsm.hpp"

namespace hta::detail {

/// LAPACK's measure of a pivot, |re| + |im|, as an integer in the same order. A NaN is the largest,
/// and a search for the largest integer vectorises.
template <class T>
auto pivot_size(T value) {
  using Bits = std::conditional_t<sizeof(RealPart<T>) == 4, std::int32_t, std::int64_t>;
  RealPart<T> size = std::real(value);
  if constexpr (BlasComplex<T>) size = std::abs(size) + std::abs(std::imag(value));
  return std::bit_cast<Bits>(size) & std::numeric_limits<Bits>::max();
}

/// The first of the largest of `count` values.
template <class T>
index_t find_pivot(const T* values, index_t count) {
  constexpr index_t chunk = 128;
  index_t best_chunk = 0;
  auto best = pivot_size(values[0]);
  for (index_t begin = 0; begin < count; begin += chunk) {
    auto largest = best;
    const index_t end = std::min(begin + chunk, count);
    for (index_t i = begin; i < end; ++i) largest = std::max(largest, pivot_size(values[i]));
    if (largest > best) best_chunk = begin;
    best = largest;
  }
  while (pivot_size(values[best_chunk]) != best) ++best_chunk;
  return best_chunk;
}

template <class T>
void divide_all(T* values, index_t count, T divisor) {
  if constexpr (BlasComplex<T>) {
    // Complex division is slow: use the reciprocal where that neither overflows nor underflows.
    const T reciprocal = T(1) / divisor;
    if (is_finite(reciprocal) && std::isnormal(std::abs(reciprocal) / 4)) {
      for (index_t i = 0; i < count; ++i) values[i] *= reciprocal;
      return;
    }
  }
  for (index_t i = 0; i < count; ++i) values[i] /= divisor;
}

/// The LU factorisation of a tall panel with contiguous columns, in place. It halves the columns
/// recursively, so nearly all of its m n^2 operations are products.
template <BlasScalar T>
class PanelLu {
 public:
  /// Row j is swapped with row `pivots[j]`, counted from the panel's top; with no `pivots`, no rows
  /// are swapped. `first_column` is the panel's place in the matrix, for errors.
  static void factor(MatrixRef<T> panel, index_t* pivots, index_t first_column) {
    PanelLu(panel, pivots, first_column).factor_columns(0, panel.columns);
  }

  /// The same for finding the pivots alone. A column that has none is passed over, not an error.
  static void select(MatrixRef<T> panel, index_t* pivots) {
    PanelLu lu(panel, pivots, 0);
    lu.strict_ = false;
    lu.factor_columns(0, panel.columns);
  }

 private:
  PanelLu(MatrixRef<T> panel, index_t* pivots, index_t first_column)
      : a_(panel), pivots_(pivots), first_column_(first_column) {}

  void factor_columns(index_t begin, index_t end) const {
    constexpr index_t narrowest = 4;
    if (end - begin <= narrowest) {
      for (index_t j = begin; j < end; ++j) eliminate(j, end);
      return;
    }
    const index_t size = round_up((end - begin) / 2, narrowest);
    const index_t middle = begin + size;
    const auto upper = a_.block(begin, middle, size, end - middle);
    factor_columns(begin, middle);
    trsm(a_.block(begin, begin, size, size), {.lower = true, .unit = true}, upper);
    gemm(-1, a_.block(middle, begin, a_.rows - middle, size), upper, 1,
         a_.block(middle, middle, a_.rows - middle, end - middle));
    factor_columns(middle, end);
  }

  /// One step of Gaussian elimination, applied to the columns before `end`.
  void eliminate(index_t j, index_t end) const {
    if (pivots_ != nullptr) {
      const index_t row = j + find_pivot(&a_(j, j), a_.rows - j);
      pivots_[j] = row;
      for (index_t column = 0; column < a_.columns; ++column) {
        std::swap(a_(j, column), a_(row, column));
      }
    }
    if (strict_) check_pivot(j);
    if (a_(j, j) == T(0)) return;
    const index_t below = a_.rows - j - 1;
    T* multipliers = &a_(j, j) + 1;
    divide_all(multipliers, below, a_(j, j));
    for (index_t column = j + 1; column < end; ++column) {
      const T factor = a_(j, column);
      T* __restrict values = &a_(j, column) + 1;
      for (index_t i = 0; i < below; ++i) values[i] -= factor * multipliers[i];
    }
  }

  void check_pivot(index_t j) const {
    const index_t column = first_column_ + j;
    if (!is_finite(a_(j, j))) fail("LU met a NaN or an infinity in column ", column);
    if (a_(j, j) != T(0)) return;
    if (pivots_ == nullptr) fail("LU without pivoting met a zero pivot in column ", column);
    fail("the matrix is singular: LU found no pivot in column ", column);
  }

  MatrixRef<T> a_;
  index_t* pivots_;
  index_t first_column_;
  bool strict_ = true;
};

}  // namespace hta::detail
