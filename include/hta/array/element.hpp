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

/// A number that has a mirror image about a value.
template <class T>
concept Reflectable = Number<T> && !std::is_same_v<T, bool>;

/// See `ElementType::reflect`.
template <class T>
void reflect_elements(std::byte* data, index_t count, index_t stride, int sign, index_t times,
                      const EdgeValue& value) {
  std::byte bytes[sizeof(T)]{};
  convert_edge_value<T>(value, bytes);
  for (; count > 0; --count, data += stride * index_t{sizeof(T)}) {
    if (sign == 0) {
      std::memcpy(data, bytes, sizeof(T));
    } else if constexpr (Reflectable<T>) {
      T& x = *reinterpret_cast<T*>(data);
      const auto shift = static_cast<Real<T>>(times) * load<T>(bytes);
      x = static_cast<T>(sign > 0 ? shift + x : shift - x);
    }
  }
}

template <class T>
inline constexpr ElementType element_type{sizeof(T), type_hash<T>, &all_zero<T>,
                                          &reflect_elements<T>};

/// See `Block::constants`. A value that does not convert is an error if `strict`, else zero.
template <class T>
[[gnu::cold]] List<std::byte> boundary_constants(const Layout& layout, bool strict) {
  List<std::byte> constants((layout.dims + 1) * sizeof(T));
  for (std::size_t k = 0; k < 2 * layout.boundaries.size(); ++k) {
    const std::size_t d = k / 2;
    const Side& side = side_of(layout.boundaries[d], k % 2);
    if (!convert_edge_value<T>(side.value, &constants[(d + 1) * sizeof(T)]) && strict)
      fail("the boundary value of axis ", d, " does not convert to the array's elements");
    if (!Reflectable<T> && strict && side.rule >= Side::Rule::wall)
      fail("the wall or slope of axis ", d, " needs an array of numbers");
  }
  return constants;
}

}  // namespace hta::detail
