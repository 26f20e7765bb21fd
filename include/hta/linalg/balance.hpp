#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "hta/array/kernels.hpp"
#include "hta/linalg/arguments.hpp"
#include "hta/linalg/product.hpp"

// Chooses the scale of each row and column of a matrix. Sizes and scales are binary logarithms,
// which cannot overflow, and every rank holds all of them.

namespace hta::detail {

using Logarithms = std::vector<double>;

/// Within a factor of the square root of two, and much cheaper for complex numbers.
template <BlasScalar T>
RealPart<T> rough_magnitude(const T& x) {
  return std::max(std::abs(std::real(x)), std::abs(std::imag(x)));
}

/// y[i] is the largest |a(i, p)| x[p], for one real column x.
template <BlasScalar T>
void largest_in_rows(MatrixIn<T> a, MatrixIn<T> x, MatrixRef<T> y) {
  using R = RealPart<T>;
  const auto raise = [](R most, const T& element, const T& weight) {
    if constexpr (BlasComplex<T>) {
      return std::max(most, rough_magnitude(element) * weight.real());
    } else {
      return std::max(most, std::abs(element) * weight);
    }
  };
  constexpr index_t lanes = 16;
  std::fill_n(y.data, a.rows, T(0));
  if (is_column_major(a)) {
    for (index_t p = 0; p < a.columns; ++p) {
      const T weight = x.data[p];
      const T* column = &a(0, p);
      for (index_t i = 0; i < a.rows; ++i) {
        y.data[i] = raise(std::real(y.data[i]), column[i], weight);
      }
    }
    return;
  }
  for (index_t i = 0; i < a.rows; ++i) {
    R most[lanes]{};
    index_t p = 0;
    for (; p + lanes <= a.columns && a.column_stride == 1; p += lanes) {
      const T* run = &a(i, p);
#pragma GCC unroll 8
      for (index_t k = 0; k < lanes; ++k) most[k] = raise(most[k], run[k], x.data[p + k]);
    }
    for (; p < a.columns; ++p) most[0] = raise(most[0], a(i, p), x.data[p]);
    y.data[i] = *std::max_element(most, most + lanes);
  }
}

/// Keeps a scale, and its reciprocal, among the normal numbers.
template <BlasScalar T>
double clamp_scale(double logarithm) {
  constexpr double most = std::numeric_limits<RealPart<T>>::max_exponent - 2;
  return std::clamp(logarithm, -most, most);
}

/// The size of each row of A once its columns are scaled: the sum, over the row's leaves, of the
/// largest magnitude in each. Minus infinity for a row of zeros. Collective and blocking.
template <BlasScalar T>
Logarithms sizes_of_rows(const MatrixView& A, const Logarithms& columns) {
  const HTA<T, 1> sums = vector_beside<T>(A);
  HTA<T, 1> weights = vector_beside<T>(A.transposed());
  generate(weights, [&](Index<1> j) { return T(std::exp2(columns[j[0]])); });
  thin_product(Summa(matrix_of(sums), A, matrix_of(weights), {}), T(1), largest_in_rows<T>);
  constexpr double overflowed = std::numeric_limits<RealPart<T>>::max_exponent;
  Logarithms sizes;
  for (const T& sum : gather(sums)) {
    sizes.push_back(std::min(overflowed, std::log2(static_cast<double>(std::real(sum)))));
  }
  return sizes;
}

inline bool has_zero(const Logarithms& sizes) { return std::isinf(std::ranges::min(sizes)); }

/// Whether the sizes are within a factor of 16, and their squares within range.
template <BlasScalar T>
bool are_even(const Logarithms& sizes) {
  constexpr double most = std::numeric_limits<RealPart<T>>::max_exponent / 2.0;
  const auto [low, high] = std::ranges::minmax(sizes);
  return high - low <= 4 && low > -most && high < most;
}

/// The scales that bring the sizes to one.
template <BlasScalar T>
Logarithms normalising(Logarithms sizes) {
  for (double& size : sizes) size = std::isinf(size) ? 0 : clamp_scale<T>(-size);
  return sizes;
}

/// Ruiz's iteration: divides each row and each column by the root of its size, until all sizes are
/// near one. Each step halves the distance. Returns the rows' scales.
template <BlasScalar T>
Logarithms scales_by_roots(const MatrixView& A, bool symmetric) {
  constexpr int most_steps = 16;
  const auto advance = [](Logarithms& scales, const Logarithms& sizes) {
    double farthest = 0;
    for (std::size_t k = 0; k < scales.size(); ++k) {
      const double size = std::isinf(sizes[k]) ? 0 : sizes[k] + scales[k];
      scales[k] = clamp_scale<T>(scales[k] - size / 2);
      farthest = std::max(farthest, std::abs(size));
    }
    return farthest;
  };
  Logarithms rows(A.extent(0));
  Logarithms columns(A.extent(1));
  for (int step = 0; step < most_steps; ++step) {
    const Logarithms row_sizes = sizes_of_rows<T>(A, columns);
    const Logarithms column_sizes = symmetric ? row_sizes : sizes_of_rows<T>(A.transposed(), rows);
    if (std::max(advance(rows, row_sizes), advance(columns, column_sizes)) < 1) break;
  }
  return rows;
}

struct Scales {
  Logarithms rows;
  Logarithms columns;
};

/// All zeros for a matrix that is well scaled, or that no scaling can save.
///
/// Rows are brought to size one, and then columns if they need it. But a few large columns then set
/// the scale of the sparse rows that they cross, and can make those nearly parallel. So in that
/// case two other choices of the rows' scales compete, and the largest determinant wins.
template <BlasScalar T>
Scales general_scales(const MatrixView& A) {
  Scales best{Logarithms(A.extent(0)), Logarithms(A.extent(1))};
  if (A.empty()) return best;
  const Logarithms row_sizes = sizes_of_rows<T>(A, best.columns);
  if (has_zero(row_sizes)) return best;
  const Logarithms own_column_sizes = sizes_of_rows<T>(A.transposed(), best.rows);
  if (has_zero(own_column_sizes) || (are_even<T>(row_sizes) && are_even<T>(own_column_sizes))) {
    return best;
  }
  best.rows = normalising<T>(row_sizes);
  const Logarithms column_sizes = sizes_of_rows<T>(A.transposed(), best.rows);
  if (are_even<T>(column_sizes)) return best;

  double largest = -std::numeric_limits<double>::infinity();
  const auto consider = [&](const Logarithms& rows, const Logarithms& sizes) {
    constexpr double worthwhile = 4;
    const double determinant = std::accumulate(rows.begin(), rows.end(), 0.0) -
                               std::accumulate(sizes.begin(), sizes.end(), 0.0);
    if (has_zero(sizes) || determinant < largest + worthwhile) return;
    largest = determinant;
    best = Scales{rows, normalising<T>(sizes)};
  };
  consider(best.rows, column_sizes);
  for (const Logarithms& rows :
       {normalising<T>(sizes_of_rows<T>(A, normalising<T>(own_column_sizes))),
        scales_by_roots<T>(A, /*symmetric=*/false)}) {
    consider(rows, sizes_of_rows<T>(A.transposed(), rows));
  }
  return best;
}

/// The same for rows and columns. A definite matrix ends with a diagonal near one.
template <BlasScalar T>
Scales symmetric_scales(const MatrixView& A) {
  Logarithms scales(A.extent(0));
  if (!A.empty()) {
    const Logarithms sizes = sizes_of_rows<T>(A, scales);
    if (!has_zero(sizes) && !are_even<T>(sizes)) scales = scales_by_roots<T>(A, /*symmetric=*/true);
  }
  return {scales, scales};
}

}  // namespace hta::detail
