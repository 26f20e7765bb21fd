#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "hta/core/index.hpp"

// Operations on integers whose values C++'s own conversions would change.

namespace hta::detail {

/// Whether C++ would turn a negative operand into a large unsigned one.
template <class A, class B>
concept LosesSign = std::integral<A> && std::integral<B> &&
    std::is_unsigned_v<std::common_type_t<A, B>> &&(std::is_signed_v<A> || std::is_signed_v<B>);

/// The comparison `Op` of two values.
template <class Op>
struct ByValue {
  template <class A, class B>
  auto operator()(const A& a, const B& b) const {
    if constexpr (!LosesSign<A, B>) {
      return Op{}(a, b);
    } else {
      using Unsigned = std::common_type_t<A, B>;
      const bool if_not_negative = Op{}(static_cast<Unsigned>(a), static_cast<Unsigned>(b));
      if constexpr (std::is_signed_v<A>) {
        return a < 0 ? Op{}(0, 1) : if_not_negative;
      } else {
        return b < 0 ? Op{}(1, 0) : if_not_negative;
      }
    }
  }
};

/// The common type, widened to hold the values of both if 64 bits can.
template <class A, class B>
using Either = typename std::conditional_t<LosesSign<A, B>, std::common_type<A, B, index_t>,
                                           std::common_type<A, B>>::type;

/// Exact if it is a whole number of at most 64 bits, as every partial product then is.
template <std::integral A, std::integral B>
long double integer_power(A base, B exponent) {
  if (exponent > B{0}) {
    long double result = 1;
    auto factor = static_cast<long double>(base);
    constexpr long double limit = 0x1p64L;
    for (auto rest = static_cast<std::uint64_t>(exponent); rest > 1 && factor <= limit; rest /= 2) {
      if (rest % 2 == 1) result *= factor;
      factor *= factor;
    }
    result *= factor;
    if (std::abs(result) <= limit) return result;
  }
  return std::pow(static_cast<double>(base), static_cast<double>(exponent));
}

/// The product modulo 2^64, so that a sum of products is exact whenever it fits.
struct WideProduct {
  template <std::integral A, std::integral B>
  auto operator()(A a, B b) const {
    constexpr bool is_signed = LosesSign<A, B> || std::is_signed_v<decltype(a * b)>;
    return static_cast<std::conditional_t<is_signed, index_t, std::uint64_t>>(
        static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
  }
};

}  // namespace hta::detail
