#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <type_traits>
#include <utility>

#include "hta/array/expression.hpp"
#include "hta/array/future.hpp"
#include "hta/array/integers.hpp"
#include "hta/array/map.hpp"

// Elementwise operators and functions. Given an array or an expression they build an expression;
// given only futures and scalars, a future.

namespace hta {
namespace detail {

template <class X>
concept Lazy = Shaped<X> || is_future<X>;

template <class X>
concept Element = std::is_trivially_copyable_v<X> && !Lazy<X> && !std::is_array_v<X>;

template <class A, class B>
concept ValuePair = (is_future<A> && (is_future<B> || Number<B>)) || (Number<A> && is_future<B>);

template <class A, class B>
concept OperandPair = (Shaped<A> && (Lazy<B> || Element<B>)) ||
                      (Shaped<B> && (Lazy<A> || Element<A>)) || ValuePair<A, B>;

/// What a forwarding reference deduces for an expression that is about to go, and can be moved.
template <class X>
concept Expiring = std::derived_from<X, Expression> && !std::is_const_v<X>;

/// `x` in the precision of both `A` and `B`, if either is complex; C++ mixes the rest itself.
template <class A, class B, class X>
auto widen(const X& x) {
  if constexpr ((is_complex<A> || is_complex<B>)&&Number<A> && Number<B>) {
    using R = std::common_type_t<Real<A>, Real<B>>;
    return static_cast<std::conditional_t<is_complex<X>, std::complex<R>, R>>(x);
  } else {
    return x;
  }
}

template <class Op>
struct Mixed {
  template <class A, class B>
  auto operator()(const A& a, const B& b) const {
    return Op{}(widen<A, B>(a), widen<A, B>(b));
  }
};

/// Multiplies complex numbers by the plain formula, since the library's recovery of infinities
/// is a call that stops vectorisation.
struct Product {
  template <class A, class B>
  auto operator()(const A& a, const B& b) const {
    if constexpr (is_complex<A> && is_complex<B>) {
      return A(a.real() * b.real() - a.imag() * b.imag(),
               a.real() * b.imag() + a.imag() * b.real());
    } else {
      return std::multiplies<>{}(a, b);
    }
  }
};

/// A power of integers may be a fraction or huge, so it is floating-point: a `long double`, which
/// holds every integer of 64 bits, if an operand is that wide.
struct Power {
  template <class A, class B>
  auto operator()(const A& a, const B& b) const {
    if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
      using R = std::conditional_t<(sizeof(A) < 8 && sizeof(B) < 8), double, long double>;
      return static_cast<R>(integer_power(a, b));
    } else {
      using std::pow;
      return pow(a, b);
    }
  }
};

/// A power in an expression. The square of a floating-point number is a product, which vectorises.
struct Raise : Mixed<Power> {
  static constexpr bool takes_rows = true;

  template <class A, class B>
  static constexpr bool may_square =
      Number<A>&& std::is_floating_point_v<Real<A>>&& std::is_arithmetic_v<B> &&
      !std::same_as<B, bool>;

  template <class B>
  static bool is_two(B b) {
    return b == 2;
  }

  template <class Base, class Exponent>
  static bool is_general(const std::tuple<Base, Exponent>& nodes) {
    using B = typename Exponent::value_type;
    if constexpr (std::same_as<Exponent, Scalar<B>> && may_square<typename Base::value_type, B>) {
      return !is_two(std::get<1>(nodes).value);
    } else {
      return true;
    }
  }

  using Mixed<Power>::operator();

  template <class Base, class Exponent>
  auto operator()(Column column, const Base& base, const Exponent& exponent) const {
    const auto a = base(column);
    const auto b = exponent(column);
    using R = decltype((*this)(a, b));
    if constexpr (may_square<decltype(base(column)), decltype(exponent(column))>) {
      if (!column.general || is_two(b)) return R(Product{}(R(a), R(a)));
    }
    return (*this)(a, b);
  }
};

using Add = Mixed<std::plus<>>;
using Subtract = Mixed<std::minus<>>;
using Multiply = Mixed<Product>;

struct Conjugate {
  template <class A>
  A operator()(const A& a) const {
    if constexpr (is_complex<A>) {
      return {a.real(), -a.imag()};
    } else {
      return a;
    }
  }
};

/// Whether `a` is more extreme than `b`. A NaN is more so than any number.
template <bool Largest, class T>
bool beats(const T& a, const T& b) {
  const bool ahead = Largest ? b < a : a < b;
  if constexpr (std::is_floating_point_v<T>) {
    // Without branches, so that it vectorises.
    const bool a_is_nan = std::isnan(a);
    const bool b_is_number = !std::isnan(b);
    return ahead | (a_is_nan & b_is_number);
  } else {
    return ahead;
  }
}

template <bool Largest>
struct Better {
  template <class A, class B>
  auto operator()(const A& a, const B& b) const {
    using T = std::common_type_t<A, B>;
    if constexpr (LosesSign<A, B>) {
      // The larger is not negative, and the smaller is at most the signed one.
      using R = std::conditional_t<Largest, T, index_t>;
      return ByValue<std::less<>>{}(a, b) == Largest ? static_cast<R>(b) : static_cast<R>(a);
    } else {
      return beats<Largest, T>(b, a) ? T(b) : T(a);
    }
  }
};

/// Evaluates only the chosen branch, unless both are floating-point and so cannot trap.
struct Select {
  static constexpr bool takes_rows = true;

  template <class A, class B>
  using Result =
      Either<decltype(widen<A, B>(std::declval<A>())), decltype(widen<A, B>(std::declval<B>()))>;

  template <class C, class A, class B>
  requires(!std::is_invocable_v<A, Column>) Result<A, B>
  operator()(C chosen, A a, B b) const {
    return chosen ? Result<A, B>(widen<A, B>(a)) : Result<A, B>(widen<A, B>(b));
  }

  /// By a mask, since a compiler would move the arithmetic into branches, and not vectorise.
  template <class R, class C>
  static R blend(C chosen, R a, R b) {
    if constexpr (sizeof(R) > 8) {
      return chosen ? a : b;
    } else {
      using Bits = std::conditional_t<sizeof(R) == 8, std::uint64_t, std::uint32_t>;
      const Bits mask = chosen ? ~Bits{} : Bits{};
      return std::bit_cast<R>((std::bit_cast<Bits>(a) & mask) | (std::bit_cast<Bits>(b) & ~mask));
    }
  }

  template <class C, class A, class B>
  auto operator()(Column i, const C& chosen, const A& a, const B& b) const {
    using R = Result<decltype(a(i)), decltype(b(i))>;
    if constexpr (std::is_floating_point_v<decltype(a(i))> &&
                  std::is_floating_point_v<decltype(b(i))>) {
      return blend<R>(chosen(i), a(i), b(i));
    } else {
      return chosen(i) ? R(widen<R, R>(a(i))) : R(widen<R, R>(b(i)));
    }
  }
};

template <class Partner, class X>
auto future_beside(const X& x) {
  if constexpr (is_future<X>) {
    return x;
  } else {
    return Future<Adopted<X, Partner>>(static_cast<Adopted<X, Partner>>(x));
  }
}

template <class Op, class GivenA, class GivenB>
auto binary(GivenA&& a, GivenB&& b) {
  using A = std::remove_cvref_t<GivenA>;
  using B = std::remove_cvref_t<GivenB>;
  if constexpr (Shaped<A> || Shaped<B>) {
    return make_map<Op>(node_beside<Value<B>>(std::forward<GivenA>(a)),
                        node_beside<Value<A>>(std::forward<GivenB>(b)));
  } else {
    return then(Op{}, future_beside<Value<B>>(a), future_beside<Value<A>>(b));
  }
}

template <class Op, class A>
auto unary(const A& a) {
  if constexpr (Shaped<A>) {
    return make_map<Op>(as_node(a));
  } else {
    return then(Op{}, a);
  }
}

}  // namespace detail

#define HTA_BINARY(name, ...)                                                                 \
  template <class A, class B>                                                                 \
  requires detail::OperandPair<A, B>                                                          \
  auto name(const A& a, const B& b) { return detail::binary<__VA_ARGS__>(a, b); }             \
  template <detail::Expiring A, class B>                                                      \
  requires detail::OperandPair<A, B>                                                          \
  auto name(A&& a, const B& b) { return detail::binary<__VA_ARGS__>(std::forward<A>(a), b); } \
  template <class A, detail::Expiring B>                                                      \
  requires detail::OperandPair<A, B>                                                          \
  auto name(const A& a, B&& b) { return detail::binary<__VA_ARGS__>(a, std::forward<B>(b)); } \
  template <detail::Expiring A, detail::Expiring B>                                           \
  auto name(A&& a, B&& b) {                                                                   \
    return detail::binary<__VA_ARGS__>(std::forward<A>(a), std::forward<B>(b));               \
  }

#define HTA_UNARY(name, ...)              \
  template <detail::Lazy A>               \
  auto name(const A& a) {                 \
    return detail::unary<__VA_ARGS__>(a); \
  }

/// Finds an element type's own overload too.
#define HTA_FUNCTION(name, Op)          \
  namespace detail {                    \
  struct Op {                           \
    template <class A>                  \
    auto operator()(const A& a) const { \
      using std::name;                  \
      return name(a);                   \
    }                                   \
  };                                    \
  }                                     \
  HTA_UNARY(name, detail::Op)

namespace detail {

struct Magnitude {
  template <class A>
  auto operator()(const A& a) const {
    using std::abs;
    if constexpr (std::is_unsigned_v<A>) {
      return a;
    } else {
      return abs(a);
    }
  }
};

struct Angle {
  template <class A, class B>
  auto operator()(const A& y, const B& x) const {
    using std::atan2;
    return atan2(y, x);
  }
};

/// A complex number is a NaN if either part is, and finite if both are.
template <bool Finite>
struct Classify {
  template <class A>
  bool operator()(const A& a) const {
    if constexpr (is_complex<A>) {
      return Finite ? (*this)(a.real()) && (*this)(a.imag())
                    : (*this)(a.real()) || (*this)(a.imag());
    } else {
      return Finite ? std::isfinite(a) : std::isnan(a);
    }
  }
};

template <bool Imaginary>
struct Component {
  template <class A>
  Real<A> operator()(const A& a) const {
    if constexpr (is_complex<A>) {
      return Imaginary ? a.imag() : a.real();
    } else {
      return Imaginary ? A{} : a;
    }
  }
};

}  // namespace detail

HTA_BINARY(operator+, detail::Add)
HTA_BINARY(operator-, detail::Subtract)
HTA_BINARY(operator*, detail::Multiply)
HTA_BINARY(operator/, detail::Mixed<std::divides<>>)
HTA_BINARY(operator%, std::modulus<>)
HTA_BINARY(operator==, detail::Mixed<detail::ByValue<std::equal_to<>>>)
HTA_BINARY(operator!=, detail::Mixed<detail::ByValue<std::not_equal_to<>>>)
HTA_BINARY(operator<, detail::ByValue<std::less<>>)
HTA_BINARY(operator<=, detail::ByValue<std::less_equal<>>)
HTA_BINARY(operator>, detail::ByValue<std::greater<>>)
HTA_BINARY(operator>=, detail::ByValue<std::greater_equal<>>)
HTA_BINARY(operator&&, std::logical_and<>)
HTA_BINARY(operator||, std::logical_or<>)
HTA_BINARY(operator&, std::bit_and<>)
HTA_BINARY(operator|, std::bit_or<>)
HTA_BINARY(operator^, std::bit_xor<>)
HTA_BINARY(pow, detail::Raise)
HTA_BINARY(atan2, detail::Angle)
HTA_BINARY(minimum, detail::Better<false>)
HTA_BINARY(maximum, detail::Better<true>)

HTA_UNARY(operator-, std::negate<>)
HTA_UNARY(operator!, std::logical_not<>)
HTA_UNARY(abs, detail::Magnitude)
HTA_UNARY(real, detail::Component<false>)
HTA_UNARY(imag, detail::Component<true>)
HTA_UNARY(conj, detail::Conjugate)
HTA_UNARY(isnan, detail::Classify<false>)
HTA_UNARY(isfinite, detail::Classify<true>)

HTA_FUNCTION(sqrt, SquareRoot)
HTA_FUNCTION(cbrt, CubeRoot)
HTA_FUNCTION(exp, Exponential)
HTA_FUNCTION(log, Logarithm)
HTA_FUNCTION(sin, Sine)
HTA_FUNCTION(cos, Cosine)
HTA_FUNCTION(tan, Tangent)
HTA_FUNCTION(tanh, HyperbolicTangent)
HTA_FUNCTION(erf, ErrorFunction)
HTA_FUNCTION(floor, Floor)
HTA_FUNCTION(ceil, Ceiling)

#undef HTA_FUNCTION
#undef HTA_UNARY
#undef HTA_BINARY

/// `a` where `condition` holds and `b` elsewhere. Any of the three may be a scalar or a future.
template <class C, class A, class B>
requires detail::Shaped<C> || detail::Shaped<A> || detail::Shaped<B>
auto where(const C& condition, const A& a, const B& b) {
  using detail::Shaped, detail::Value;
  return detail::make_map<detail::Select>(
      detail::node_beside<bool>(condition),
      detail::node_beside<std::conditional_t<Shaped<B>, Value<B>, bool>>(a),
      detail::node_beside<std::conditional_t<Shaped<A>, Value<A>, bool>>(b));
}

}  // namespace hta
