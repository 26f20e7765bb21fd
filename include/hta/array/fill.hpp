#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <numbers>
#include <type_traits>

#include "hta/array/kernels.hpp"
#include "hta/core/linkage.hpp"

// Filling an array with the caller's values, or with random ones.

namespace hta {
namespace detail {

/// `values` is all of `target` in row-major order.
HTA_ONCE void scatter_values(const Selection& target, const void* values, index_t count) {
  const Mapping& mapping = target.mapping();
  if (count != target.box().volume()) {
    fail("scatter() was given ", count, " values for the ", target.box().volume(),
         " elements of the shape ", show(mapping.shape, mapping.dims));
  }
  const Strided whole{static_cast<std::byte*>(const_cast<void*>(values)),
                      dense_strides(mapping.shape, mapping.dims, mapping.dims - 1)};
  for_each_leaf({.name = "scatter", .target = target, .wait = true}, [whole](const Leaf& leaf) {
    const index_t element = leaf.frame.operand(0).element;
    copy_strided(leaf.target(Fit::any, -1, false),
                 {whole.at(leaf.begin, leaf.dims(), element), whole.stride}, leaf.shape(),
                 leaf.dims(), element);
  });
}

template <class Values, class T>
concept LiesAs =
    std::same_as<T, std::remove_cvref_t<decltype(*std::data(std::declval<const Values&>()))>>;

/// Random bits for one element. Each coordinate of its index picks from a SplitMix64 sequence,
/// whose seed is the pick before it; then the element draws from one of its own.
class RandomBits {
 public:
  template <int N>
  RandomBits(std::uint64_t seed, const Index<N>& index) : state_(scramble(seed + increment)) {
#pragma GCC unroll 6
    for (int d = 0; d < N; ++d)
      state_ = scramble(state_ + increment * static_cast<std::uint64_t>(index[d] + 1));
  }

  /// In [0, 1).
  template <class R>
  R uniform() {
    constexpr int digits = std::min(std::numeric_limits<R>::digits, 53);
    const auto bits = static_cast<std::int64_t>(scramble(state_ += increment) >> (64 - digits));
    return static_cast<R>(bits) / static_cast<R>(std::int64_t{1} << digits);
  }

  /// By Box and Muller's method.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform<double>()));
    return radius * std::cos(2 * std::numbers::pi * uniform<double>());
  }

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;

  static std::uint64_t scramble(std::uint64_t x) {
    x = (x ^ x >> 30U) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27U) * 0x94d049bb133111eb;
    return x ^ x >> 31U;
  }

  std::uint64_t state_;
};

template <bool Normal, class T, int N>
struct RandomElement {
  static_assert(std::is_floating_point_v<Real<T>>,
                "hta: random_uniform and random_normal fill floating-point or complex arrays");

  std::uint64_t seed;

  T operator()(const Index<N>& index) const {
    RandomBits bits(seed, index);
    const auto draw = [&] {
      if constexpr (Normal) return static_cast<Real<T>>(bits.normal());
      return bits.uniform<Real<T>>();
    };
    if constexpr (is_complex<T>) {
      return T{draw(), draw()};
    } else {
      return draw();
    }
  }
};

}  // namespace detail

/// The inverse of `gather`. Every rank passes the same range of values, in row-major order.
template <detail::Array A,
          class Values = std::initializer_list<typename std::remove_cvref_t<A>::value_type>>
void scatter(A&& target, const Values& values) {
  using T = typename std::remove_cvref_t<A>::value_type;
  const detail::Selection& view = detail::written_selection<A>(target);
  detail::as_call(runtime_of(view), "scatter()", [&] {
    if constexpr (detail::LiesAs<Values, T>) {
      detail::scatter_values(view, std::data(values), std::ssize(values));
    } else {
      detail::List<T> converted;
      for (const auto& value : values) converted.push_back(static_cast<T>(value));
      detail::scatter_values(view, converted.data(), std::ssize(converted));
    }
  });
}

/// Values in [0, 1), each a function of `seed` and of its index in the whole array alone. The two
/// parts of a complex number are independent.
template <detail::Array A>
void random_uniform(A&& target, std::uint64_t seed) {
  using Plain = std::remove_cvref_t<A>;
  hta::generate(target,
                hta::async(detail::RandomElement<false, detail::Value<Plain>, Plain::rank>{seed}));
}

/// The same with a normal distribution, of mean 0 and variance 1.
template <detail::Array A>
void random_normal(A&& target, std::uint64_t seed) {
  using Plain = std::remove_cvref_t<A>;
  hta::generate(target,
                hta::async(detail::RandomElement<true, detail::Value<Plain>, Plain::rank>{seed}));
}

}  // namespace hta
