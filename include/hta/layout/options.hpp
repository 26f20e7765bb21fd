#pragma once

#include <concepts>
#include <functional>
#include <memory>

#include "hta/core/index.hpp"
#include "hta/layout/boundary.hpp"
#include "hta/layout/codec.hpp"
#include "hta/layout/distribution.hpp"
#include "hta/layout/order.hpp"

namespace hta {

namespace detail {

/// One value for all axes, or one for each.
template <class T, int N>
class PerAxis {
 public:
  // Not defaulted: GCC 12 crashes on that inside nested braces.
  constexpr PerAxis() noexcept {}

  template <std::convertible_to<T> Value>
  constexpr PerAxis(const Value& value) {
    for (T& each : values_) each = static_cast<T>(value);
  }

  template <std::convertible_to<T>... Values>
  requires(N > 1 && sizeof...(Values) == N) constexpr PerAxis(const Values&... values)
      : values_{static_cast<T>(values)...} {}

  constexpr PerAxis(const Index<N>& values) requires std::same_as<T, index_t> {
    for (int d = 0; d < N; ++d) values_[d] = values[d];
  }

  constexpr T& operator[](int d) { return values_[d]; }
  constexpr const T& operator[](int d) const { return values_[d]; }

 private:
  T values_[N]{};
};

}  // namespace detail

template <int N>
struct Options {
  Distribution distribution{};
  Order order = row_major;
  /// How far a stencil may read past a tile's edge.
  detail::PerAxis<index_t, N> overlap{};
  detail::PerAxis<Boundary, N> boundary{};
  /// Which top-level tiles exist. The others read as zero and take no memory.
  std::function<bool(Index<N>)> present{};
  /// Each leaf is stored apart, in the cheapest form that this finds whenever it is written.
  std::shared_ptr<const Codec> codec{};
};

}  // namespace hta
