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

  auto lower(Operands& /*operands*/) const {
    return [kept = function](const Binding& binding) {
      return [&f = *kept, origin = binding.leaf.begin, inner = binding.inner](const Point& at) {
        Index<N> first;
        for (int d = 0; d < N; ++d) first[d] = origin[d] + at[d];
        return [&f, first, inner](index_t i) { return static_cast<T>(call(f, first, inner, i)); };
      };
    };
  }

 private:
  /// Row-major order has a call of its own, in which a compiler sees what a row leaves unchanged.
  static auto call(const F& f, Index<N> index, int inner, index_t i) {
    if (inner == N - 1) {
      index[N - 1] += i;
      return f(std::as_const(index));
    }
    for (int d = 0; d < N - 1; ++d) index[d] += d == inner ? i : 0;
    return f(std::as_const(index));
  }
};

}  // namespace hta::detail::fourier
