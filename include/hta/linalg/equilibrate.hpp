#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "hta/array/kernels.hpp"
#include "hta/linalg/balance.hpp"

namespace hta {
namespace detail {

template <class R>
bool all_ones(const std::vector<R>& factors) {
  return std::ranges::all_of(factors, [](R factor) { return factor == 1; });
}

}  // namespace detail

/// Powers of two that turn A x = b into diag(rows) A diag(columns) y = diag(rows) b, where
/// x = diag(columns) y. Every rank has them all.
template <class Real>
struct Equilibration {
  std::vector<Real> rows;
  std::vector<Real> columns;

  bool is_identity() const { return detail::all_ones(rows) && detail::all_ones(columns); }
};

namespace detail {

template <BlasScalar T>
Equilibration<RealPart<T>> powers_of_two(const Scales& scales) {
  const auto powers = [](const Logarithms& logarithms) {
    std::vector<RealPart<T>> factors;
    for (const double each : logarithms) {
      factors.push_back(std::ldexp(RealPart<T>{1}, static_cast<int>(std::lround(each))));
    }
    return factors;
  };
  return {powers(scales.rows), powers(scales.columns)};
}

template <BlasScalar T>
void apply_equilibration(HTA<T, 2>& A, const Equilibration<RealPart<T>>& scaling) {
  if (scaling.is_identity()) return;
  const auto scale = [&](Index<2> i, T element) {
    const auto row = scaling.rows[i[0]];
    const auto column = scaling.columns[i[1]];
    // In this order no step leaves the range unless the result does.
    return (row < 1) == (column < 1) ? element * row * column : element * (row * column);
  };
  generate(A, scale, A);
}

}  // namespace detail

/// Scales the rows and columns of a badly scaled matrix to about one size, in place and without
/// rounding. A well-scaled matrix is only read. Collective and blocking.
template <class T>
auto equilibrate(HTA<T, 2>& A) {
  detail::require_blas_elements<T>();
  return detail::as_call(detail::runtime_in(A), "equilibrate()", [&] {
    auto scaling = detail::powers_of_two<T>(detail::general_scales<T>(detail::matrix_of(A)));
    detail::apply_equilibration(A, scaling);
    return scaling;
  });
}

/// The same with equal factors for rows and columns, for a symmetric or Hermitian matrix of which
/// both triangles are stored.
template <class T>
auto equilibrate_symmetric(HTA<T, 2>& A) {
  detail::require_blas_elements<T>();
  detail::require_square("equilibrate_symmetric", A.shape());
  return detail::as_call(detail::runtime_in(A), "equilibrate_symmetric()", [&] {
    auto scaling = detail::powers_of_two<T>(detail::symmetric_scales<T>(detail::matrix_of(A)));
    detail::apply_equilibration(A, scaling);
    return scaling;
  });
}

/// Multiplies row i of a matrix, or element i of a vector, by `factors[i]`.
template <class T, int N>
void scale_rows(HTA<T, N>& B, const std::vector<detail::RealPart<T>>& factors) {
  if (std::ssize(factors) != B.shape()[0]) {
    detail::fail("scale_rows() was given ", factors.size(), " factors for the shape ", B.shape());
  }
  if (detail::all_ones(factors)) return;
  const auto scale = [&](Index<N> i, T element) { return element * factors[i[0]]; };
  generate(B, scale, B);
}

}  // namespace hta
