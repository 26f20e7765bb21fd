#pragma once

#include <utility>
#include <vector>

#include "hta/linalg/arguments.hpp"
#include "hta/linalg/pivoting.hpp"
#include "hta/linalg/tournament.hpp"

namespace hta {

/// How LU chooses the rows of a panel: the largest element of each column in turn, on one rank; or
/// by a tournament of the panel's leaves, which no rank holds whole.
enum class Pivoting { partial, tournament };

namespace detail {

inline constexpr Triangle unit_lower{.lower = true, .unit = true};
inline constexpr Triangle stored_upper{.lower = false, .unit = false};

using PanelFactorisation = Swaps (*)(const MatrixView&, index_t, const MatrixView&);

/// Right-looking LU with pivoting: 2 n^3 / 3 operations.
template <class T>
void factor_with_pivots(const MatrixView& A, const Strips& steps, const MatrixView& pivots,
                        const ColumnProgress& progress,
                        PanelFactorisation factor = factor_panel<T>) {
  const index_t n = A.extent(0);
  // Nothing waits for the finished columns, so their swaps fill the idle time of the last steps.
  // Only a very large matrix has them done earlier, so as not to keep all pivots on every rank.
  constexpr std::size_t most_kept = 256;
  std::vector<Swaps> swaps;
  for (const Strip& k : steps) {
    const Interval below{k.begin, n};
    const Interval rest{k.end, n};
    swaps.push_back(factor(A(below, k), k.begin, pivots.rows(k)));
    swap_and_solve<T>(A(below, rest), swaps.back(), A(k, k));
    accumulate_product<T>(A(rest, rest), -1, A(rest, k), A(k, rest), {.lookahead = length(k)});
    if (progress) progress(k.end);
    if (k.end < n && swaps.size() < most_kept) continue;
    const Strip* step = &k + 1 - swaps.size();
    for (const Swaps& each : std::exchange(swaps, {})) {
      const index_t first = step++->begin;
      swap_rows<T>(A({first, n}, {0, first}), each, urgency::filler);
    }
  }
}

template <class T>
void factor_without_pivots(const MatrixView& A) {
  const auto factor = [](Frame& frame, MatrixRef<T> block, index_t first_column) {
    factor_blocks<T>(frame, {{0, block}}, nullptr, first_column);
  };
  for (const Strip& k : diagonal_strips(A)) {
    const Interval rest{k.end, A.extent(0)};
    factor_diagonal_block<T>("lu_nopivot", A(k, k), factor);
    solve_triangular<T>(A(k, k), unit_lower, A(k, rest));
    solve_triangular<T>(A(k, k).transposed(), stored_upper.transposed(), A(rest, k).transposed());
    accumulate_product<T>(A(rest, rest), -1, A(rest, k), A(k, rest), {.lookahead = length(k)});
  }
}

template <class T>
void solve_with_pivots(const MatrixView& LU, const MatrixView& pivots, const MatrixView& B) {
  if (B.empty()) return;
  const index_t n = LU.extent(0);
  for (const Strip& k : common_strips({pivots.leaves(0)})) {
    swap_rows<T>(B.rows({k.begin, n}), recall_swaps(pivots.rows(k), k.begin, n), urgency::feeding);
  }
  solve_triangular<T>(LU, unit_lower, B);
  solve_triangular<T>(LU, stored_upper, B);
}

template <class Matrix>
HTA<index_t, 1> factor_lu(const std::remove_cvref_t<Matrix>& A, const ColumnProgress& progress,
                          PanelFactorisation factor) {
  return as_call(runtime_in(A), "lu_factor()", [&] {
    const MatrixView matrix = factored_matrix<Matrix>("lu_factor", A);
    const Strips steps = diagonal_strips(matrix);
    const Selection pivots = allocate<index_t>(
        matrix.runtime(), plain_layout({axis_of(steps)}, matrix.runtime(), true), false);
    factor_with_pivots<Value<std::remove_cvref_t<Matrix>>>(matrix, steps, MatrixView(pivots),
                                                           progress, factor);
    return HTA<index_t, 1>(pivots);
  });
}

}  // namespace detail

/// P A = L U in place, as LAPACK's getrf stores it. Row i was swapped with row `pivots[i]`.
template <detail::Array Matrix>
HTA<index_t, 1> lu_factor(Matrix&& A, const detail::ColumnProgress& progress = {}) {
  return detail::factor_lu<Matrix>(
      A, progress, detail::factor_panel<detail::Value<std::remove_cvref_t<Matrix>>>);
}

/// A template in its second argument, so that `lu_factor(A, {})` means no progress.
template <detail::Array Matrix, std::same_as<Pivoting> Choice>
HTA<index_t, 1> lu_factor(Matrix&& A, Choice pivoting,
                          const detail::ColumnProgress& progress = {}) {
  using T = detail::Value<std::remove_cvref_t<Matrix>>;
  return detail::factor_lu<Matrix>(A, progress,
                                   pivoting == Pivoting::tournament
                                       ? detail::factor_panel_by_tournament<T>
                                       : detail::factor_panel<T>);
}

/// A = L U in place. Stable only for some matrices, such as diagonally dominant ones.
template <detail::Array Matrix>
void lu_nopivot(Matrix&& A) {
  detail::as_call(detail::runtime_in(A), "lu_nopivot()", [&] {
    detail::factor_without_pivots<detail::Value<std::remove_cvref_t<Matrix>>>(
        detail::factored_matrix<Matrix>("lu_nopivot", A));
  });
}

/// Overwrites the vector or matrix B with the solution, given what `lu_factor` made.
template <detail::Array Matrix, detail::Array Sides>
void lu_solve(const Matrix& LU, const View<const index_t, 1>& pivots, Sides&& B) {
  using T = detail::Value<Matrix>;
  detail::require_blas_elements<T, detail::Value<std::remove_cvref_t<Sides>>>();
  detail::require_right_sides("lu_solve", LU.shape(), B.shape());
  if (pivots.size() != LU.shape()[0]) {
    detail::fail("lu_solve() was given ", pivots.size(), " pivots for the shape ", LU.shape());
  }
  detail::as_call(detail::runtime_in(LU), "lu_solve()", [&] {
    const detail::MatrixView factors(selection_of(LU));
    detail::require_same_context(factors.view(), selection_of(pivots));
    detail::solve_with_pivots<T>(
        factors, detail::MatrixView(selection_of(pivots)),
        detail::overwritten_sides("lu_solve", factors, detail::written_selection<Sides>(B)));
  });
}

}  // namespace hta
