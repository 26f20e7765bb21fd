#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "hta/array/reductions.hpp"
#include "hta/sparse/sparse_hta.hpp"

// A few large rows, such as those of a penalty boundary, make up all of |b| and hide the others'
// residuals. Divided by its row's size, each residual is in the units of x.

namespace hta::detail {

template <class R, int N>
struct RowSizes {
  /// Infinite for a row of size zero, which then weighs nothing.
  HTA<R, N> sizes;
  double smallest;
  double largest;

  /// Whether the plain recurrence would lose the small rows, or leave the range of `R`.
  bool extreme() const {
    using Range = std::numeric_limits<R>;
    return smallest < largest * std::sqrt(Range::epsilon()) || smallest < std::sqrt(Range::min()) ||
           largest > std::sqrt(Range::max());
  }

  /// With r in this unit, r.(r / sizes) lies as far above 1 as it would lie below if all of
  /// r / sizes were in the smallest row.
  template <class T>
  double unit_for(const HTA<T, N>& r) const {
    const double whole = norm2(r / sqrt(sizes)).get();
    const double scaled = norm2(r / sizes).get();
    return std::sqrt(whole) * std::sqrt(scaled) * std::sqrt(std::sqrt(smallest));
  }
};

/// The magnitudes of the diagonal, laid out like `model`; nothing if all are zero or one is not
/// finite.
template <class Element, class T>
std::optional<RowSizes<Real<T>, 1>> row_sizes(const SparseHTA<Element>& A, const HTA<T, 1>& model) {
  using R = Real<T>;
  auto sizes = like<R>(model);
  sizes = abs(A.diagonal());
  const Future<R> most = max(sizes);
  sizes = where(sizes == R{0}, std::numeric_limits<R>::infinity(), sizes);
  const double smallest = min(sizes).get();
  const double largest = most.get();
  if (!(largest > 0 && std::isfinite(largest))) return std::nullopt;
  return {{std::move(sizes), smallest, largest}};
}

/// A function has no rows to look at.
template <class Function, class T, int N>
std::optional<RowSizes<Real<T>, N>> row_sizes(const Function& /*A*/, const HTA<T, N>& /*model*/) {
  return std::nullopt;
}

}  // namespace hta::detail
