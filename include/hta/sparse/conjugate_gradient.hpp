#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>

#include "hta/array/assign.hpp"
#include "hta/array/reductions.hpp"
#include "hta/sparse/matmul.hpp"

namespace hta {

struct CgOptions {
  /// On |b - A x| / |b|.
  double tolerance = 1e-8;
  /// By default ten for each unknown, and at least a thousand.
  std::optional<index_t> max_iterations{};
  /// Starts from x's values, not from zero.
  bool warm_start = false;
  /// Called before each iteration with the count so far and the estimated relative residual.
  std::function<void(index_t, double)> progress{};
};

enum class CgStatus {
  converged,
  iteration_limit,
  stagnated,   ///< rounding keeps the residual above the tolerance
  indefinite,  ///< the operator or the preconditioner
  not_finite,
};

struct CgResult {
  CgStatus status = CgStatus::converged;
  index_t iterations = 0;
  /// |b - A x| / |b|, computed from the final x.
  double residual = 0;
};

namespace detail {

struct NoPreconditioner {};

template <class Operator, class Vector>
auto apply_operator(const Operator& A, const Vector& x) {
  if constexpr (std::is_invocable_v<const Operator&, const Vector&>) {
    return A(x);
  } else {
    return matmul(A, x);
  }
}

/// Decides when the recurrence stops. A definite operator keeps the sign of p.Ap, and a definite
/// preconditioner that of r.z; either sign will do. A dry run has no values, and never stops early.
class CgTest {
 public:
  CgTest(const CgOptions& options, double floor, bool dry)
      : options_(options), floor_(floor), dry_(dry) {}

  std::optional<CgStatus> operator()(index_t iteration, double residual, double rho,
                                     double curvature) {
    if (dry_) return std::nullopt;
    if (residual <= std::max(options_.tolerance, floor_)) return CgStatus::converged;
    if (!std::isfinite(residual + rho + curvature)) return CgStatus::not_finite;
    if (!keeps_sign(rho, rho_sign_) || !keeps_sign(curvature, curvature_sign_)) {
      return CgStatus::indefinite;
    }
    if (options_.progress) options_.progress(iteration, residual);
    return std::nullopt;
  }

 private:
  static bool keeps_sign(double value, double& sign) {
    if (sign == 0) sign = std::copysign(1.0, value);
    return value * sign > 0;
  }

  const CgOptions& options_;
  double floor_;  ///< Below this residual the dot products would underflow.
  bool dry_;
  double rho_sign_ = 0;
  double curvature_sign_ = 0;
};

/// The recurrence, from the residual r = (b - A x) / scale. Counts its steps in `iteration`.
template <class Operator, class Preconditioner, class Solution, class Vector, class Real>
CgStatus cg_recurrence(const Operator& A, const Preconditioner& M, Solution& x, Vector& r,
                       Real scale, CgTest& test, index_t& iteration, index_t limit) {
  constexpr bool plain = std::is_same_v<Preconditioner, NoPreconditioner>;
  auto p = like(r);
  auto q = like(r);
  const Vector& z = plain ? r : q;  // q is free between its use and the next product

  if constexpr (!plain) q = apply_operator(M, r);
  p = z;
  auto rho = dot(r, z);
  for (; iteration < limit; ++iteration) {
    const auto r_squared = plain ? rho : dot(r, r);
    q = apply_operator(A, p);
    const auto curvature = dot(p, q);
    const auto verdict = test(iteration, std::sqrt(std::real(r_squared.get())),
                              std::real(rho.get()), std::real(curvature.get()));
    if (verdict) return *verdict;

    const auto alpha = rho / curvature;
    r -= alpha * q;
    if constexpr (!plain) q = apply_operator(M, r);
    const auto next_rho = dot(r, z);
    x += (alpha * scale) * p;
    p = z + (next_rho / rho) * p;
    rho = next_rho;
  }
  return CgStatus::iteration_limit;
}

inline index_t cg_iteration_limit(const CgOptions& options, index_t unknowns) {
  if (!(options.tolerance >= 0)) fail("conjugate_gradient: the tolerance is negative or NaN");
  const index_t limit = options.max_iterations.value_or(std::max<index_t>(10 * unknowns, 1000));
  if (limit < 0) fail("conjugate_gradient: max_iterations is ", limit);
  return limit;
}

}  // namespace detail

/// Solves A x = b for a symmetric or Hermitian definite A. Collective.
///
/// `A`, and `M` which approximates its inverse, are each a matrix or a function from an array like
/// x to an expression. The recurrence's residual drifts from the true one, so the iteration starts
/// again from x for as long as the true one is too large and still falling.
template <class Operator, class Right, class Solution,
          class Preconditioner = detail::NoPreconditioner>
CgResult conjugate_gradient(const Operator& A, const Right& b, Solution&& x,
                            const CgOptions& options = {}, const Preconditioner& M = {}) {
  const index_t limit = detail::cg_iteration_limit(options, detail::volume(x.shape()));
  // Copying b first lets x be b. Dividing by |b| keeps the dot products within range.
  auto right = like(x);
  right = b;
  const bool dry = x.context().is_dry_run();
  const auto scale = norm2(right).get() + (dry ? 1 : 0);
  using Real = std::remove_const_t<decltype(scale)>;
  using Limits = std::numeric_limits<Real>;
  detail::CgTest test(options, std::sqrt(Limits::min()) / Limits::epsilon(), dry);

  auto r = like(x);
  const auto true_residual = [&]() -> double {
    r = detail::apply_operator(A, x);
    r = (right - r) / scale;
    return norm2(r).get();
  };
  static_cast<void>(detail::apply_operator(A, r));  // a wrong shape throws while x is untouched
  if (!std::isfinite(scale)) return {CgStatus::not_finite, 0, scale};
  if (!options.warm_start || scale == 0) x = r;
  if (scale == 0) return {};
  r = right / scale;

  CgResult result{.residual = options.warm_start ? true_residual() : 1};
  while (!(result.residual <= options.tolerance)) {
    const double before = result.residual;
    result.status = detail::cg_recurrence(A, M, x, r, scale, test, result.iterations, limit);
    result.residual = true_residual();
    if (result.residual <= options.tolerance) break;
    if (result.status != CgStatus::converged) return result;
    if (!(result.residual < before))
      return {CgStatus::stagnated, result.iterations, result.residual};
  }
  return {CgStatus::converged, result.iterations, result.residual};
}

}  // namespace hta
