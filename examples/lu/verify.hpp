#pragma once

#include <algorithm>
#include <cmath>
#include <hta/linalg.hpp>
#include <limits>
#include <vector>

#include "common/program.hpp"
#include "lu/problem.hpp"

// Whether a solution can be trusted, however its equations and unknowns are scaled.

namespace lu {

inline constexpr double epsilon = std::numeric_limits<double>::epsilon() / 2;
inline constexpr double largest_residual = 16;
inline constexpr double largest_uncertainty = 0.1;

struct Errors {
  double residual = 0;
  /// The relative error of the solution, where the residual and rcond do not bound it.
  double uncertainty = 0;
};

/// The infinity norm of each column, and never zero.
template <class T>
hta::HTA<double, 1> column_norms(const hta::HTA<T, 2>& M) {
  return hta::maximum(hta::max(hta::abs(M), 0), std::numeric_limits<double>::denorm_min());
}

/// HPL's |A x - b| / (epsilon (|A| |x| + |b|) n) in the infinity norm, for the worst column, given
/// R = B - A X. It is divided through by |A|, lest the denominator overflow and hide the error.
template <class T>
double scaled_residual(const hta::HTA<T, 2>& A, const hta::HTA<T, 2>& X, const hta::HTA<T, 2>& B,
                       const hta::HTA<T, 2>& R) {
  const double norm = hta::matrix_norm_inf(A).get();
  if (!std::isfinite(norm)) return std::numeric_limits<double>::quiet_NaN();
  const auto scale = column_norms(X) + hta::max(hta::abs(B), 0) / norm;
  return hta::max(hta::max(hta::abs(R), 0) / norm / scale).get() /
         (epsilon * static_cast<double>(A.shape()[0]));
}

/// How far X = diag(factors) Y moves, relative to its size, when each equation of A Y = B errs by
/// its residual R and by one rounding of its terms: the most for a few draws of the signs.
/// Overwrites A.
template <class T>
double sensitivity(hta::HTA<T, 2>& A, const hta::HTA<T, 2>& Y, const hta::HTA<T, 2>& R,
                   const hta::HTA<T, 2>& X, const std::vector<double>& factors) {
  auto doubt = hta::like(Y);
  auto change = hta::like(Y);
  auto magnitudes = hta::like(A);
  magnitudes = hta::abs(A);
  change = hta::abs(Y);
  doubt = hta::matmul(magnitudes, change);
  doubt = epsilon * doubt + hta::abs(R);
  const auto pivots = hta::lu_factor(A);
  double most = 0;
  for (index_t draw = 0; draw < 4; ++draw) {
    const auto sign = [=](hta::Index<2> i, T size) {
      return random_entry(i[0], draw) < 0 ? -size : size;
    };
    hta::generate(change, sign, doubt);
    hta::lu_solve(A, pivots, change);
    hta::scale_rows(change, factors);
    const double moved = hta::max(hta::max(hta::abs(change), 0) / column_norms(X)).get();
    if (!(moved <= most)) most = moved;
  }
  return most;
}

/// Judges X in the equilibrated system, where no equation hides another. Overwrites A and B.
template <class T>
Errors measure_errors(hta::HTA<T, 2>& A, const hta::HTA<T, 2>& X, hta::HTA<T, 2>& B, double rcond) {
  if (B.size() == 0) return {};
  const auto scaling = hta::equilibrate(A);
  std::vector<double> inverses = scaling.columns;
  for (double& factor : inverses) factor = 1 / factor;
  hta::HTA<T, 2> Y = X;
  hta::scale_rows(Y, inverses);
  hta::scale_rows(B, scaling.rows);
  hta::HTA<T, 2> R = B;
  R -= hta::matmul(A, Y);
  Errors errors{scaled_residual(A, Y, B, R)};
  if (scaling.is_identity() || !(errors.residual < largest_residual) || rcond < epsilon) {
    return errors;
  }
  // Y errs by about epsilon / rcond of its largest element, and a column's factor magnifies that.
  const double growth =
      std::ranges::max(scaling.columns) * hta::max(column_norms(Y) / column_norms(X)).get();
  if (growth > 1 && growth * epsilon / rcond > largest_uncertainty / 100) {
    errors.uncertainty = sensitivity(A, Y, R, X, scaling.columns);
  }
  return errors;
}

inline void require_trust(const Settings& settings, const Errors& errors, double rcond) {
  if (std::isnan(errors.residual)) {
    throw example::Unverified(
        "the residual is not a number: the system or its solution holds a "
        "NaN, or overflows");
  }
  if (errors.residual >= largest_residual) {
    const char* hint = settings.cholesky   ? "; --cholesky needs a symmetric or Hermitian matrix"
                       : settings.no_pivot ? "; try without --no-pivot"
                                           : "";
    throw example::Unverified(example::format("the scaled residual %.3g is not below %g%s",
                                              errors.residual, largest_residual, hint));
  }
  if (rcond < epsilon) {
    throw example::Unverified(example::format(
        "warning: the matrix is singular to working precision (rcond %.3g), so the solution "
        "cannot be trusted",
        rcond));
  }
  if (!(errors.uncertainty < largest_uncertainty)) {
    throw example::Unverified(example::format(
        "the unknowns of the matrix's small columns are lost in rounding: the solution may err by "
        "%.3g times its size",
        errors.uncertainty));
  }
}

}  // namespace lu
