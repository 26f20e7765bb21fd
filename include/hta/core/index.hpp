#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>

namespace hta {

using index_t = std::int64_t;

/// A position or a shape in N dimensions, built from braces of any integer types.
template <int N>
class Index {
 public:
  static_assert(N >= 1, "hta: an index has at least one dimension");

  constexpr Index() = default;

  template <std::integral... Integers>
  requires(sizeof...(Integers) == N) constexpr Index(Integers... values)
      : values_{static_cast<index_t>(values)...} {}

  constexpr index_t& operator[](index_t d) { return values_[d]; }
  constexpr const index_t& operator[](index_t d) const { return values_[d]; }

  friend constexpr bool operator==(const Index&, const Index&) = default;

 private:
  index_t values_[N]{};
};

/// The indices from `begin` up to but excluding `end`, in every dimension.
template <int N>
struct Box {
  Index<N> begin;
  Index<N> end;

  friend constexpr bool operator==(const Box&, const Box&) = default;
};

template <class Traits, int N>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             const Index<N>& index) {
  for (int d = 0; d < N; ++d) out << (d == 0 ? "{" : ", ") << index[d];
  return out << '}';
}

namespace detail {

/// Rounds towards minus infinity; `divisor` is positive.
constexpr index_t floor_div(index_t value, index_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

/// Rounds towards plus infinity; `divisor` is positive.
constexpr index_t ceil_div(index_t value, index_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

/// The remainder in [0, divisor).
constexpr index_t modulo(index_t value, index_t divisor) {
  const index_t remainder = value % divisor;
  return remainder < 0 ? remainder + divisor : remainder;
}

constexpr index_t round_up(index_t value, index_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

template <int N>
constexpr index_t volume(const Index<N>& shape) {
  index_t product = 1;
  for (int d = 0; d < N; ++d) product *= shape[d];
  return product;
}

/// Of a number above 1.
constexpr index_t largest_prime_factor(index_t number) {
  for (index_t p = 2; p * p <= number; ++p) {
    while (number % p == 0 && number > p) number /= p;
  }
  return number;
}

}  // namespace detail
}  // namespace hta
