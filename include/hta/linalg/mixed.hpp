#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hta/array/along_axis.hpp"
#include "hta/core/hash.hpp"
#include "hta/linalg/condition.hpp"
#include "hta/linalg/equilibrate.hpp"
#include "hta/linalg/matmul.hpp"
#include "hta/linalg/solve.hpp"

namespace hta {

template <class T, int N>
struct MixedSolution {
  HTA<T, N> X;
  /// Solves with the factors in single precision.
  int iterations = 0;
  /// Why the matrix was factored again in double precision; empty if it was not.
  std::string fallback{};
  /// As `lu_rcond` of the equilibrated matrix, from the factors that gave X, which it keeps alive.
  /// Collective.
  std::function<double()> rcond{};
};

namespace detail {

template <class T>
using Single = std::conditional_t<BlasComplex<T>, std::complex<float>, float>;

/// Assigns between vectors and matrices of one column, as a product by the 1 x 1 identity.
template <class T, int M, int N>
void assign_columns(const View<T, M>& target, const View<const T, N>& source) {
  if constexpr (M == N) {
    target = source;
  } else {
    HTA<T, 2> one(target.context(), {1, 1});
    one = T(1);
    accumulate_product<T>(matrix_of(target), 1, matrix_of(source), matrix_of(one), {true});
  }
}

/// For a matrix that is about to be factored in place.
template <class T>
std::function<double()> deferred_rcond(const HTA<T, 2>& LU) {
  return
      [factors = LU(all, all), norm = matrix_norm1(LU)] { return lu_rcond(factors, norm.get()); };
}

/// Iterative refinement: X += LU \ (B - A X) until the backward error of every column is that of
/// double precision. Returns false if it stops shrinking before.
template <class T>
bool refine_solution(const View<const T, 2>& A, double norm, const HTA<Single<T>, 2>& LU,
                     const HTA<index_t, 1>& pivots, const HTA<T, 2>& B, HTA<T, 2>& X,
                     int& iterations) {
  using Double = std::numeric_limits<double>;
  const double tolerance = Double::epsilon() * std::max(std::sqrt(A.shape()[0]) / 2, 2.0);
  HTA<T, 2> R = B;
  auto correction = like<Single<T>>(B);
  // The error is at least halved in each pass, so there are few.
  for (double previous = Double::infinity();;) {
    const auto scale = max(abs(R));
    correction = R / scale;
    lu_solve(LU, pivots, correction);
    generate(
        X, [](Index<2>, T x, Single<T> step, double size) { return x + T(step) * size; }, X,
        correction, scale);
    R = B;
    R -= matmul(A, X);
    ++iterations;
    const double error = max(max(abs(R), 0) / (max(abs(X), 0) + Double::min())).get() / norm;
    if (error <= tolerance) return true;
    if (!(error < previous / 2)) return false;
    previous = error;
  }
}

/// Refinement makes the errors of a column of Y small beside its largest element. The `factors`
/// that turn Y into the solution must not raise them far above that solution's.
template <class T>
bool keeps_accuracy(const HTA<T, 2>& Y, const std::vector<double>& factors) {
  constexpr double most_growth = 64;
  if (all_ones(factors)) return true;
  HTA<T, 2> X = Y;
  scale_rows(X, factors);
  const double largest = std::ranges::max(factors) / most_growth;
  return max(largest * max(abs(Y), 0) - max(abs(X), 0)).get() <= 0;
}

/// Fills in `solution` for the equilibrated A, or returns the reason why single precision will not
/// do.
template <class T, int N>
std::string solve_in_single(const View<const T, 2>& A, const std::vector<double>& column_factors,
                            MixedSolution<T, N>& solution, const ColumnProgress& progress) {
  const index_t n = A.shape()[0];
  const index_t count = solution.X.size() / n;
  Runtime& runtime = runtime_of(selection_of(A));
  auto LU = system_array<Single<T>>(runtime, n, n);
  LU = A;
  const double norm = matrix_norm_inf(LU).get();
  if (!std::isfinite(norm)) return "the matrix overflows single precision";
  const auto rcond = deferred_rcond(LU);
  const HTA<index_t, 1> pivots = lu_factor(LU, progress);
  try {
    A.context().wait();
  } catch (const TaskError& error) {
    if (std::string_view(error.what()).starts_with("out of memory")) throw;
    return text("in single precision, ", error.what());
  }
  // Refinement can converge for a singular matrix whose right sides happen to lie in its range.
  // One more column, of arbitrary values, does not.
  auto B = system_array<T>(runtime, n, count + 1);
  generate(B, [](Index<2> i) { return T(static_cast<double>(mix(1, i[0]) % 1024) - 511.5); });
  if (const double size = max(abs(solution.X)).get(); size > 0) B.slice(all, count) *= size / 512;
  assign_columns<T, 2, N>(B.slice(all, range(0, count)), solution.X);
  auto X = like(B);
  if (!refine_solution(A, norm, LU, pivots, B, X, solution.iterations)) return "refinement stalled";
  const HTA<T, 2> wanted = X.slice(all, range(0, count));
  if (!keeps_accuracy(wanted, column_factors)) return "the unknowns are scaled too unevenly";
  assign_columns<T, N, 2>(solution.X, wanted);
  solution.rcond = rcond;
  return {};
}

template <class T, class Matrix, class Sides>
auto solve_by_refinement(const Matrix& A, const Sides& B, const ColumnProgress& progress) {
  const View<const T, 2> matrix(readable(A));
  MixedSolution<T, Sides::rank> solution{HTA<T, Sides::rank>(dense_copy<T>(readable(B)))};
  require_same_context(selection_of(matrix), selection_of(solution.X));
  // Earlier failures are the caller's; those after this are ours to answer with double precision.
  matrix.context().wait();

  // Only a badly scaled matrix is copied before it must be.
  std::optional<HTA<T, 2>> copy;
  const auto make_copy = [&] {
    const index_t n = A.shape()[0];
    copy.emplace(system_array<T>(runtime_of(selection_of(matrix)), n, n)) = matrix;
  };
  const auto scaling = powers_of_two<T>(general_scales<T>(matrix_of(matrix)));
  if (!scaling.is_identity()) {
    make_copy();
    apply_equilibration(*copy, scaling);
  }
  scale_rows(solution.X, scaling.rows);
  if (solution.X.size() > 0) {
    const View<const T, 2> scaled = copy ? std::as_const(*copy)(all, all) : matrix;
    solution.fallback = solve_in_single(scaled, scaling.columns, solution, progress);
  }
  if (!solution.rcond) {
    if (!copy) make_copy();
    solution.rcond = deferred_rcond(*copy);
    lu_solve(*copy, lu_factor(*copy, progress), solution.X);
  }
  scale_rows(solution.X, scaling.columns);
  return solution;
}

}  // namespace detail

/// `solve` to the accuracy of double precision, from factors in single precision where those
/// suffice. Collective, and it calls `wait` on the context.
template <detail::Shaped Matrix, detail::Shaped Sides>
auto solve_mixed(const Matrix& A, const Sides& B, const detail::ColumnProgress& progress = {}) {
  using T = detail::Value<Matrix>;
  detail::require_blas_elements<T, detail::Value<Sides>>();
  static_assert(std::same_as<detail::RealPart<T>, double>,
                "hta: solve_mixed takes double or std::complex<double>");
  detail::require_right_sides("solve_mixed", A.shape(), B.shape());
  return detail::as_call(detail::runtime_in(A), "solve_mixed()",
                         [&] { return detail::solve_by_refinement<T>(A, B, progress); });
}

}  // namespace hta
