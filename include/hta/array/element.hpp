#pragma once

#include <array>
#include <bit>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "hta/core/hash.hpp"
#include "hta/storage/store.hpp"

// What the library needs to know about element types.

namespace hta::detail {

template <class T>
inline constexpr bool is_complex = false;
template <class R>
inline constexpr bool is_complex<std::complex<R>> = true;

template <class T>
struct RealOf {
  using Type = T;
};
template <class R>
struct RealOf<std::complex<R>> {
  using Type = R;
};

/// The type of a complex number's parts; any other type itself.
template <class T>
using Real = typename RealOf<T>::Type;

template <class T>
concept Number = std::is_arithmetic_v<T> || is_complex<T>;

/// Not a compiler's own type, such as `__float128`.
template <class T>
concept StandardFloat =
    std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, long double>;

/// Needs no default constructor.
template <class T>
T load(const std::byte* data) {
  std::array<std::byte, sizeof(T)> bytes;
  std::memcpy(bytes.data(), data, sizeof(T));
  return std::bit_cast<T>(bytes);
}

/// Numbers by value, so that -0.0 is zero; other types by their bytes.
template <class T>
[[gnu::cold]] bool all_zero(const std::byte* data, index_t count) {
  using Unit = std::conditional_t<Number<T>, Real<T>, unsigned char>;
  const auto* units = reinterpret_cast<const Unit*>(data);
  const auto* end = reinterpret_cast<const Unit*>(data + count * sizeof(T));
  while (units != end && *units == Unit{}) ++units;
  return units == end;
}

template <class T>
concept Addable = requires(T sum, const T& term) {
  sum += term;
};

template <class T>
void add_elements(std::byte* to, const std::byte* from, index_t count) {
  for (index_t k = 0; k < count; ++k)
    reinterpret_cast<T*>(to)[k] += reinterpret_cast<const T*>(from)[k];
}

template <class T>
inline constexpr ElementType element_type{sizeof(T), type_hash<T>, &all_zero<T>};

/// False if the value does not convert to `T`.
template <class T>
bool convert_edge_value(const EdgeValue& value, std::byte* out) {
  using Kind = EdgeValue::Kind;
  if (value.kind == Kind::zero) return true;
  if constexpr (Number<T>) {
    if (value.kind == Kind::other || (value.kind == Kind::complex && !is_complex<T>)) return false;
    T converted{};
    if constexpr (is_complex<T>) {
      converted = {static_cast<Real<T>>(value.real), static_cast<Real<T>>(value.imaginary)};
    } else if (std::is_integral_v<T> && value.kind == Kind::integer) {
      converted = static_cast<T>(value.integer);
    } else {
      converted = static_cast<T>(value.real);
    }
    std::memcpy(out, &converted, sizeof(T));
    return true;
  } else {
    if (value.size == sizeof(T)) std::memcpy(out, value.bytes, value.size);
    return value.size == sizeof(T) || (value.kind != Kind::other && value.real == 0);
  }
}

/// See `Block::constants`. A value that does not convert is an error if `strict`, else zero.
template <class T>
[[gnu::cold]] List<std::byte> boundary_constants(const Layout& layout, bool strict) {
  List<std::byte> constants((layout.dims + 1) * sizeof(T));
  for (std::size_t d = 0; d < layout.boundaries.size(); ++d) {
    if (!convert_edge_value<T>(edge_value(layout.boundaries[d]), &constants[(d + 1) * sizeof(T)]) &&
        strict) {
      fail("the fixed boundary value of axis ", d, " does not convert to the array's elements");
    }
  }
  return constants;
}

}  // namespace hta::detail
