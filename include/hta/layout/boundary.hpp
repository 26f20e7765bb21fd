#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>

#include "hta/core/any_box.hpp"
#include "hta/core/error.hpp"
#include "hta/core/list.hpp"
#include "hta/core/share.hpp"

namespace hta {
namespace detail {

/// Where the elements past an edge come from.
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

template <class T>
EdgeValue edge_value(const T& value) {
  using Kind = EdgeValue::Kind;
  if constexpr (std::is_integral_v<T>) {
    return {.kind = Kind::integer,
            .integer = static_cast<index_t>(value),
            .real = static_cast<long double>(value)};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {.kind = Kind::real, .real = value};
  } else if constexpr (requires { value.imag(); }) {
    return {.kind = Kind::complex, .real = value.real(), .imaginary = value.imag()};
  } else {
    EdgeValue kept{.kind = Kind::other, .size = sizeof(T)};
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(kept.bytes),
                  "hta: a boundary value is trivially copyable and at most 64 bytes long");
    std::memcpy(kept.bytes, &value, sizeof(T));
    return kept;
  }
}

/// Values that vary along a face: the user's function, or in a layout the table made of it.
struct Profile : Counted {
  int dims = 0;
  std::function<EdgeValue(const Point&)> function;
  /// Real and imaginary parts, in row-major order over the other axes.
  List<double> table;
};

/// The rule at one end of an axis.
struct Side {
  enum class Rule { fixed, periodic, mirror, wall, slope };

  Rule rule = Rule::fixed;
  EdgeValue value{};  ///< Beside a profile, a zero of its kind.
  Shared<Profile> profile{};
};

/// From a number, or from a function of an `Index<N>`.
template <class V, int N = 1>
Side make_side(Side::Rule rule, const V& value) {
  if constexpr (std::is_arithmetic_v<V> || requires { value.imag(); }) {
    return {rule, edge_value(value)};
  } else if constexpr (std::is_invocable_v<const V&, Index<N>>) {
    Shared<Profile> profile(new Profile);
    profile->dims = N;
    profile->function = [value](const Point& at) { return edge_value(value(to_index<N>(at))); };
    return {rule, edge_value(decltype(value(Index<N>())){}), std::move(profile)};
  } else if constexpr (N < max_dims) {
    return make_side<V, N + 1>(rule, value);
  } else {
    static_assert(N < max_dims, "hta: wall() and slope() take a number, or a function of an Index");
    return {};
  }
}

}  // namespace detail

/// What lies past the edges of an array along one axis.
class Boundary {
 public:
  constexpr Boundary() = default;
  constexpr explicit Boundary(const detail::Side& both)
      : low_(both),
        high_(both),
        ruled_(both.rule == detail::Side::Rule::wall || both.rule == detail::Side::Rule::slope) {}
  Boundary(const detail::Side& low, const detail::Side& high)
      : low_(low), high_(high), ruled_(true) {}

 private:
  /// 0 is the low end, and 1 the high one.
  friend const detail::Side& side_of(const Boundary& self, int end) {
    return end == 0 ? self.low_ : self.high_;
  }
  friend detail::Side& side_of(Boundary& self, int end) {
    return end == 0 ? self.low_ : self.high_;
  }
  /// Whether elements past it are computed, and not just copied or constant.
  friend bool is_ruled(const Boundary& self) { return self.ruled_; }

  // Under UBSan, GCC 12 cannot destroy an array in a constant expression.
  detail::Side low_{}, high_{};
  bool ruled_ = false;
};

inline constexpr Boundary periodic{detail::Side{detail::Side::Rule::periodic}};
inline constexpr Boundary mirror{detail::Side{detail::Side::Rule::mirror}};

template <class T>
Boundary fixed(const T& value) {
  return Boundary(detail::Side{detail::Side::Rule::fixed, detail::edge_value(value)});
}

/// The value on the face, half a cell outside: U[-1] = 2 value - U[0]. It is a number, or a
/// function of the `Index` of the element beside the face.
template <class V>
Boundary wall(const V& value) {
  return Boundary(detail::make_side(detail::Side::Rule::wall, value));
}

/// Rising by this much for each cell outward: U[-1] = U[0] + rise. It may be a function too.
template <class V>
Boundary slope(const V& rise) {
  return Boundary(detail::make_side(detail::Side::Rule::slope, rise));
}

/// One rule before an axis's first element, and another after its last.
inline Boundary sides(const Boundary& low, const Boundary& high) {
  constexpr auto wraps = detail::Side::Rule::periodic;
  if (side_of(low, 0).rule == wraps || side_of(high, 1).rule == wraps)
    detail::fail("sides() cannot take periodic, which joins both ends of an axis");
  return {side_of(low, 0), side_of(high, 1)};
}

}  // namespace hta
