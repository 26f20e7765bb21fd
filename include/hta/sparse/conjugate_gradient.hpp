#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "hta/array/assign.hpp"
#include "hta/array/reductions.hpp"
#include "hta/sparse/cg_boundary.hpp"
#include "hta/sparse/cg_scaling.hpp"
#include "hta/sparse/matmul.hpp"

namespace hta {

struct CgOptions {
  /// On |b - A x| / |b|, and for a matrix on the same with its rows scaled to one size.
  double tolerance = 1e-8;
  /// By default ten for each unknown, and at least a thousand.
  std::optional<index_t> max_iterations{};
  /// Starts from x's values, not from zero.
  bool warm_start = false;
  /// Called before each iteration with the count so far and the estimated relative residual.
  std::function<void(index_t, double)> progress{};
  /// A maps constants to zero, as in a Neumann or periodic problem. The mean of b is then left out,
  /// and x gets the mean zero.
  bool singular = false;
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
  /// |b - A x| / |b|, computed from the final x. Here b includes what the boundary of x adds.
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

template <class Vector>
[[gnu::noinline]] void remove_mean(Vector& v) {
  v -= sum(v) / v.size();
}

/// Decides when the recurrence stops. A definite operator keeps the sign of p.Ap, and a definite
/// preconditioner that of r.z; either sign will do. A dry run has no values, and never stops early.
class CgTest {
 public:
  CgTest(const CgOptions& options, double floor, double least_rho, bool dry)
      : options_(options),
        enough_(std::max(options.tolerance, floor)),
        least_rho_(least_rho),
        dry_(dry) {}

  /// The `scaled` residual costs a reduction, so it is asked for only once the other is small.
  std::optional<CgStatus> operator()(index_t iteration, double residual,
                                     FunctionRef<double()> scaled, double rho, double curvature) {
    if (dry_) return std::nullopt;
    if (residual <= enough_) residual = std::max(scaled(), residual);
    if (residual <= enough_ || std::abs(rho) < least_rho_) return CgStatus::converged;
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
  // Below the floor of the residual, or below `least_rho_`, the dot products would underflow.
  double enough_;
  double least_rho_;
  bool dry_;
  double rho_sign_ = 0;
  double curvature_sign_ = 0;
};

/// The system as the recurrence sees it: linear, whatever lies around x.
template <class Vector>
struct CgSystem {
  using R = Real<Value<Vector>>;
  using Apply = FunctionRef<void(Vector& result, const Vector& operand)>;

  Apply multiply;
  std::optional<Apply> precondition{};
  std::optional<RowSizes<R, Vector::rank>> rows{};
  /// The residual of x = 0, and the same divided by the rows' sizes.
  double norm = 1;
  double scaled_norm = 1;
  bool singular = false;

  double scaled_residual(const Vector& r, double unit) const {
    return rows ? norm2(r / rows->sizes).get() * (unit / scaled_norm) : 0;
  }
};

/// The recurrence, from the residual r = b - A x. Counts its steps in `iteration`.
template <class Solution, class Vector>
CgStatus cg_recurrence(const CgSystem<Vector>& system, Solution& x, Vector& r, CgTest& test,
                       index_t& iteration, index_t limit) {
  // Counting r in this unit keeps the dot products within range.
  const auto& rows = system.rows;
  const auto unit = static_cast<typename CgSystem<Vector>::R>(
      rows && rows->extreme() ? rows->unit_for(r) : system.norm);
  r = r / unit;
  const auto scaled = [&] { return system.scaled_residual(r, unit); };

  const auto& precondition = system.precondition;
  auto p = like(r);
  auto q = like(r);
  const Vector& z = precondition ? q : r;  // q is free between its use and the next product

  if (precondition) (*precondition)(q, r);
  p = z;
  auto rho = dot(r, z);
  for (; iteration < limit; ++iteration) {
    const auto r_norm = precondition ? std::optional(norm2(r)) : std::nullopt;
    system.multiply(q, p);
    const auto curvature = dot(p, q);
    const double size = r_norm ? r_norm->get() : std::sqrt(std::real(rho.get()));
    const auto verdict = test(iteration, size * (unit / system.norm), scaled, std::real(rho.get()),
                              std::real(curvature.get()));
    if (verdict) return *verdict;

    const auto alpha = rho / curvature;
    r -= alpha * q;
    if (system.singular) remove_mean(r);
    if (precondition) (*precondition)(q, r);
    const auto next_rho = dot(r, z);
    x += (alpha * unit) * p;
    p = z + (next_rho / rho) * p;
    rho = next_rho;
  }
  return CgStatus::iteration_limit;
}

/// Runs the recurrence from x, and again for as long as the true residual, which `renew` puts in
/// `r`, is too large and still falling. From a cold start, `r` holds it already.
template <class Solution, class Vector>
CgResult cg_restarts(const CgSystem<Vector>& system, Solution& x, Vector& r,
                     FunctionRef<void()> renew, const CgOptions& options, index_t limit) {
  using Range = std::numeric_limits<typename CgSystem<Vector>::R>;
  const double floor = std::sqrt(Range::min()) / Range::epsilon();
  const bool extreme = system.rows && system.rows->extreme();
  CgTest test(options, floor, extreme ? floor * floor : 0, x.context().is_dry_run());

  CgResult result{.residual = 1};
  const auto measure = [&] {
    renew();
    result.residual = norm2(r).get() / system.norm;
    return std::max(result.residual, system.scaled_residual(r, 1));
  };
  for (double error = options.warm_start ? measure() : 1; !(error <= options.tolerance);) {
    const CgStatus status = cg_recurrence(system, x, r, test, result.iterations, limit);
    const double before = std::exchange(error, measure());
    if (error <= options.tolerance) break;
    if (status != CgStatus::converged) return {status, result.iterations, result.residual};
    if (!(error < before)) return {CgStatus::stagnated, result.iterations, result.residual};
  }
  return result;
}

inline index_t cg_iteration_limit(const CgOptions& options, index_t unknowns) {
  if (!(options.tolerance >= 0)) fail("conjugate_gradient: the tolerance is negative or NaN");
  const index_t limit = options.max_iterations.value_or(std::max<index_t>(10 * unknowns, 1000));
  if (limit < 0) fail("conjugate_gradient: max_iterations is ", limit);
  return limit;
}

template <class Operator, class Right, class Solution, class Preconditioner>
CgResult solve_by_cg(const Operator& A, const Right& b, Solution& x, const CgOptions& options,
                     const Preconditioner& M) {
  using T = Value<std::remove_cvref_t<Solution>>;
  constexpr int n = std::remove_cvref_t<Solution>::rank;
  using Vector = HTA<T, n>;
  constexpr bool is_function = std::is_invocable_v<const Operator&, const Vector&>;
  constexpr bool is_view = !std::is_same_v<std::remove_cvref_t<Solution>, Vector>;
  const index_t limit = cg_iteration_limit(options, volume(x.shape()));
  const bool surrounded = is_function && has_surroundings(selection_of(x));

  // Copying b first lets x be b. Nothing writes x until the shapes have proved right.
  Vector right(homogeneous_like<T>(selection_of(x)));
  right = b;
  if (options.singular) remove_mean(right);
  auto r = like(right);
  static_cast<void>(apply_operator(A, r));
  const auto residual_of = [&](const auto& guess) {
    r = apply_operator(A, guess);
    r = right - r;
    if (options.singular) remove_mean(r);
  };
  if (surrounded) {
    residual_of(zeros_in_place_of(x));
  } else {
    r = right;
    if (options.singular) remove_mean(r);  // A large mean leaves some rounding behind.
  }

  std::optional<View<T, n>> frame;
  const auto multiply = [&](Vector& q, const Vector& p) {
    if constexpr (is_function && is_view) {
      if (surrounded && !frame) frame.emplace(amid_zeros(x));
      if (frame) return void(q = apply_operator(A, *frame = p));
    }
    q = apply_operator(A, p);
  };
  CgSystem<Vector> system{.multiply = multiply, .singular = options.singular};
  system.norm = norm2(r).get() + (x.context().is_dry_run() ? 1 : 0);
  if (!std::isfinite(system.norm)) return {CgStatus::not_finite, 0, system.norm};
  if (system.norm > 0 && options.tolerance > 0) system.rows = row_sizes(A, r);
  if (system.rows) system.scaled_norm = norm2(r / system.rows->sizes).get();
  if (!(system.scaled_norm > 0 && std::isfinite(system.scaled_norm))) system.rows.reset();
  if (!options.warm_start || system.norm == 0) x = T{};
  if (system.norm == 0) return {};

  constexpr bool plain = std::is_same_v<Preconditioner, NoPreconditioner>;
  const auto precondition = [&](Vector& z, const Vector& residual) {
    if constexpr (plain) {
      z = residual / system.rows->sizes;
    } else {
      z = apply_operator(M, residual);
    }
    if (options.singular) remove_mean(z);
  };
  if (!plain || (system.rows && system.rows->extreme())) system.precondition.emplace(precondition);
  const CgResult result = cg_restarts(
      system, x, r, [&] { residual_of(x); }, options, limit);
  if (options.singular) remove_mean(x);
  return result;
}

}  // namespace detail

/// Solves A x = b for a symmetric or Hermitian A that is definite, or `singular`. Collective.
///
/// `A`, and `M` which approximates its inverse, are each a sparse matrix or a function from an
/// array like x to an expression. What a stencil reads past the edge of x is held fixed, as a
/// Dirichlet boundary. With a matrix, the residual must be small with each row scaled to one size
/// too.
template <class Operator, class Right, class Solution,
          class Preconditioner = detail::NoPreconditioner>
CgResult conjugate_gradient(const Operator& A, const Right& b, Solution&& x,
                            const CgOptions& options = {}, const Preconditioner& M = {}) {
  return detail::as_call(detail::runtime_in(x), "conjugate_gradient()",
                         [&] { return detail::solve_by_cg(A, b, x, options, M); });
}

}  // namespace hta
