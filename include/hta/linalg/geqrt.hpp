#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "hta/linalg/lean_gemm.hpp"

namespace hta::detail {

template <class T>
RealPart<T> sum_of_squares(const T* values, index_t count) {
  using R = RealPart<T>;
  const R* parts = reinterpret_cast<const R*>(values);
  const index_t length = BlasComplex<T> ? 2 * count : count;
  constexpr int lanes = 4 * simd_lanes<R>;
  R sums[lanes]{};
  index_t k = 0;
  for (; k + lanes <= length; k += lanes) {
    for (int lane = 0; lane < lanes; ++lane) sums[lane] += parts[k + lane] * parts[k + lane];
  }
  R total = 0;
  for (; k < length; ++k) total += parts[k] * parts[k];
  for (const R sum : sums) total += sum;
  return total;
}

template <class T>
struct Reflection {
  T tau;
  T beta;
};

/// Turns x into the v, with v[0] = 1, for which (I - tau v v^H)^H x is a real beta and then zeros.
template <class T>
Reflection<T> make_reflector(T* x, index_t count) {
  using R = RealPart<T>;
  using Limit = std::numeric_limits<R>;
  R squares = sum_of_squares(x, count);
  int exponent = 0;
  if (!(squares >= Limit::min() / Limit::epsilon() && squares <= Limit::max())) {
    // Zero, not finite, or in need of an exact scaling.
    R* parts = reinterpret_cast<R*>(x);
    const index_t length = BlasComplex<T> ? 2 * count : count;
    R largest = 0;
    for (index_t k = 0; k < length; ++k) largest = std::max(largest, std::abs(parts[k]));
    if (std::isnan(squares) || std::isinf(largest) || largest == 0) {
      x[0] = 1;
      return {0, squares};
    }
    exponent = std::ilogb(largest);
    for (index_t k = 0; k < length; ++k) parts[k] = std::ldexp(parts[k], -exponent);
    squares = sum_of_squares(x, count);
  }
  const T alpha = x[0];
  const R beta = -std::copysign(std::sqrt(squares), std::real(alpha));
  const T factor = T(1) / (alpha - beta);
  for (index_t i = 1; i < count; ++i) x[i] *= factor;
  x[0] = 1;
  return {(beta - alpha) / beta, std::ldexp(beta, exponent)};
}

/// Householder QR of a panel with contiguous columns, Q = I - V T V^H. It halves the columns
/// recursively (Elmroth and Gustavson), so nearly all of its 2 m n^2 operations are products.
template <BlasScalar T>
class PanelQr {
 public:
  /// `t` is square, with a row for each reflector, and `r` has as many rows and the panel's
  /// columns. The panel's first columns become V, with its zeros and ones. Without `whole_t`, t is
  /// only working memory.
  static void factor(MatrixRef<T> panel, MatrixRef<T> t, MatrixRef<T> r, bool whole_t) {
    const PanelQr qr(panel, t, r);
    scale_matrix<T>(0, t);
    scale_matrix<T>(0, r);
    qr.factor_columns(0, t.rows, panel.columns, whole_t);
    copy_matrix(panel.block(0, t.rows, t.rows, panel.columns - t.rows),
                r.column_range(t.rows, panel.columns));
  }

 private:
  PanelQr(MatrixRef<T> panel, MatrixRef<T> t, MatrixRef<T> r)
      : a_(panel), t_(t), r_(r), work_(2 * t.rows * panel.columns) {}

  MatrixRef<T> v(index_t top, index_t begin, index_t end) const {
    return a_.block(top, begin, a_.rows - top, end - begin);
  }
  MatrixRef<T> t(index_t begin, index_t end) const {
    return t_.block(begin, begin, end - begin, end - begin);
  }
  MatrixRef<T> work(int k, index_t rows, index_t columns) const {
    return MatrixRef<T>::by_columns(work_.data() + k * rows * columns, rows, columns);
  }

  /// Makes the reflectors from `begin` to `end`, and applies them to the columns before `last`.
  void factor_columns(index_t begin, index_t end, index_t last, bool whole_t) const {
    if (end - begin == 1) {
      const auto [tau, beta] = make_reflector(&a_(begin, begin), a_.rows - begin);
      t_(begin, begin) = tau;
      r_(begin, begin) = beta;
      for (index_t i = 0; i < begin; ++i) r_(i, begin) = std::exchange(a_(i, begin), T(0));
      return reflect(begin, end, last);
    }
    const index_t half = (end - begin) / 2;
    const index_t middle = begin + (half < 4 ? half : round_up(half, 4));
    factor_columns(begin, middle, middle, true);
    reflect(begin, middle, last);
    factor_columns(middle, end, last, whole_t);
    if (!whole_t) return;
    const auto overlaps = work(0, middle - begin, end - middle);
    const auto scaled = work(1, middle - begin, end - middle);
    multiply_matrices<T>(1, v(middle, begin, middle).adjoint(), v(middle, middle, end), false,
                         overlaps);
    multiply_matrices<T>(1, t(begin, middle), overlaps, false, scaled);
    multiply_matrices<T>(-1, scaled, t(middle, end), false,
                         t_.block(begin, middle, middle - begin, end - middle));
  }

  void reflect(index_t begin, index_t end, index_t last) const {
    if (end == last) return;
    const auto overlaps = work(0, end - begin, last - end);
    const auto scaled = work(1, end - begin, last - end);
    multiply_matrices<T>(1, v(begin, begin, end).adjoint(), v(begin, end, last), false, overlaps);
    multiply_matrices<T>(1, t(begin, end).adjoint(), overlaps, false, scaled);
    lean_gemm<T>(-1, v(begin, begin, end), scaled, true, v(begin, end, last));
  }

  MatrixRef<T> a_;
  MatrixRef<T> t_;
  MatrixRef<T> r_;
  Scratch<T> work_;
};

/// Moves the upper triangle of `from` to that of `to`. With `unit`, `from` is left unit lower.
template <class T>
void move_upper(MatrixRef<T> from, MatrixRef<T> to, bool unit) {
  for (index_t j = 0; j < std::min(from.columns, to.columns); ++j) {
    for (index_t i = 0; i <= j; ++i) {
      to(i, j) = from(i, j);
      if (unit) from(i, j) = i == j ? 1 : 0;
    }
  }
}

}  // namespace hta::detail
