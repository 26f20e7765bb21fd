#pragma once

#include <memory>
#include <utility>

#include "hta/array/expression.hpp"

namespace hta::detail::fourier {

/// The expression node whose element is `f(index)`, as a `T`. It has no array, so every rank has
/// all of it; it stands only as a factor of a transform's whole input.
template <class T, int N, class F>
struct Weights : Expression {
  using value_type = T;
  static constexpr int rank = N;
  static constexpr bool pointwise = false;
  static constexpr bool has_no_array = true;

  Index<N> extents;
  std::shared_ptr<const F> function;

  Index<N> shape() const { return extents; }

  auto lower(Operands& operands) const {
    operands.by_rows = operands.indexed = true;
    return [kept = function](const Binding& binding) {
      return [&f = *kept, origin = binding.leaf.begin, inner = binding.inner](const Point& at) {
        Index<N> first;
        for (int d = 0; d < N; ++d) first[d] = origin[d] + at[d];
        return [&f, first, inner](Column column) {
          return static_cast<T>(call(f, first, inner, column));
        };
      };
    };
  }

 private:
  /// The vector loop is only for rows along the last axis, so a compiler sees what they leave
  /// unchanged.
  static auto call(const F& f, Index<N> index, int inner, Column column) {
#pragma GCC unroll 6
    for (int d = 0; d < N; ++d) index[d] += d == (column.general ? inner : N - 1) ? column.i : 0;
    return f(std::as_const(index));
  }
};

}  // namespace hta::detail::fourier
