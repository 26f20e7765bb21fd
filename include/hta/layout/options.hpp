#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <functional>
#include <type_traits>

#include "hta/core/index.hpp"
#include "hta/layout/distribution.hpp"

namespace hta {

/// The order of the elements of a tile in memory.
enum class Order { row_major, column_major };

inline constexpr Order row_major = Order::row_major;
inline constexpr Order column_major = Order::column_major;

namespace detail {

enum class Edge { fixed, periodic, mirror };

/// A boundary value, kept until the element type is known.
struct EdgeValue {
  enum class Kind { zero, integer, real, complex, other };

  Kind kind = Kind::zero;
  index_t integer = 0;
  long double real = 0;
  long double imaginary = 0;
  std::size_t size = 0;  ///< Of the object in `bytes`, for a type that is not a number.
  std::byte bytes[64]{};
};

}  // namespace detail

/// What lies past the edge of an array: `fixed(value)`, `periodic` or `mirror`.
class Boundary {
 public:
  constexpr Boundary() = default;
  constexpr explicit Boundary(detail::Edge edge, const detail::EdgeValue& value = {})
      : value_(value), edge_(edge) {}

 private:
  friend detail::Edge edge_of(const Boundary& self) { return self.edge_; }
  friend const detail::EdgeValue& edge_value(const Boundary& self) { return self.value_; }

  detail::EdgeValue value_;
  detail::Edge edge_ = detail::Edge::fixed;
};

inline constexpr Boundary periodic{detail::Edge::periodic};
inline constexpr Boundary mirror{detail::Edge::mirror};

template <class T>
Boundary fixed(const T& value) {
  using Kind = detail::EdgeValue::Kind;
  detail::EdgeValue kept;
  if constexpr (std::is_integral_v<T>) {
    kept = {.kind = Kind::integer,
            .integer = static_cast<index_t>(value),
            .real = static_cast<long double>(value)};
  } else if constexpr (std::is_floating_point_v<T>) {
    kept = {.kind = Kind::real, .real = value};
  } else if constexpr (requires { value.imag(); }) {
    kept = {.kind = Kind::complex, .real = value.real(), .imaginary = value.imag()};
  } else {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(kept.bytes),
                  "hta: a boundary value is trivially copyable and at most 64 bytes long");
    kept = {.kind = Kind::other, .size = sizeof(T)};
    std::memcpy(kept.bytes, &value, sizeof(T));
  }
  return Boundary(detail::Edge::fixed, kept);
}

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
};

}  // namespace hta
