#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "hta/core/index.hpp"
#include "hta/core/simd.hpp"

// The numbers that a `vectorised` function computes with. No lane depends on another.

namespace hta {

template <std::floating_point T>
struct Pack;

namespace detail {

template <class T>
using PackBits = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

/// A truth value for each lane of a `Pack<T>`.
template <class T>
struct PackMask {
  static constexpr int lanes = simd_lanes<T>;

  typename Simd<PackBits<T>>::Native native;

  bool operator[](int lane) const { return native[lane] != 0; }

  friend PackMask operator&&(const PackMask& a, const PackMask& b) { return {a.native & b.native}; }
  friend PackMask operator||(const PackMask& a, const PackMask& b) { return {a.native | b.native}; }
  friend PackMask operator!(const PackMask& a) { return {~a.native}; }
};

/// A parameter that a plain number converts to.
template <class T>
using PackOrNumber = const std::type_identity_t<Pack<T>>&;

}  // namespace detail

/// As many floats or doubles as one of the processor's vectors holds.
template <std::floating_point T>
struct Pack {
  static_assert(sizeof(T) <= 8, "hta: a Pack holds floats or doubles");

  using Mask = detail::PackMask<T>;
  using Native = typename detail::Simd<T>::Native;
  static constexpr int lanes = detail::simd_lanes<T>;

  Native native;

  Pack() = default;
  /// The same in every lane.
  Pack(T value) : native(value - Native{}) {}
  explicit Pack(const Native& values) : native(values) {}

  /// The first `count` lanes from adjacent elements, and zeros.
  static Pack load(const T* source, int count = lanes);
  void store(T* target, int count = lanes) const;

  T operator[](int lane) const { return native[lane]; }

  friend Pack operator-(const Pack& a) { return Pack(-a.native); }

#define HTA_ARITHMETIC(op, update)                                                             \
  friend Pack operator op(const Pack& a, const Pack& b) { return Pack(a.native op b.native); } \
  friend Pack& operator update(Pack& a, const Pack& b) { return a = a op b; }
  HTA_ARITHMETIC(+, +=)
  HTA_ARITHMETIC(-, -=)
  HTA_ARITHMETIC(*, *=)
  HTA_ARITHMETIC(/, /=)
#undef HTA_ARITHMETIC

#define HTA_COMPARISON(op)                                                   \
  friend Mask operator op(const Pack& a, const Pack& b) {                    \
    return {reinterpret_cast<decltype(Mask::native)>(a.native op b.native)}; \
  }
  HTA_COMPARISON(<)
  HTA_COMPARISON(<=)
  HTA_COMPARISON(>)
  HTA_COMPARISON(>=)
  HTA_COMPARISON(==)
  HTA_COMPARISON(!=)
#undef HTA_COMPARISON
};

namespace detail {

template <class T>
auto bits_of(const Pack<T>& x) {
  return reinterpret_cast<typename Simd<PackBits<T>>::Native>(x.native);
}

template <class T>
Pack<T> with_bits(const typename Simd<PackBits<T>>::Native& bits) {
  return Pack<T>(reinterpret_cast<typename Pack<T>::Native>(bits));
}

/// `f(lane)` in each lane.
template <class T, class F>
Pack<T> lane_by_lane(F f) {
  Pack<T> result{};
  for (int lane = 0; lane < Pack<T>::lanes; ++lane) result.native[lane] = f(lane);
  return result;
}

/// The element that is `ahead` of this one, which need not exist.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T* at, index_t ahead) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(at) + ahead * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(*-int-to-ptr)
}

/// For a processor without masks.
template <class T>
[[gnu::noinline]] void copy_lanes(T* target, const T* source, int count) {
  for (int lane = 0; lane < Pack<T>::lanes; ++lane) {
    if (lane < count) target[lane] = source[lane];
  }
}

#if defined(__AVX512F__)
inline constexpr bool has_lane_masks = true;
#else
inline constexpr bool has_lane_masks = false;
#endif

/// The first `count` lanes from memory, and zeros.
template <class T, bool Masked = has_lane_masks>
[[gnu::always_inline]] inline Pack<T> load_pack(const T* source, int count) {
#if defined(__AVX512F__)
  const Pack<T> zeros{};
  const unsigned mask = (1U << count) - 1;
  if constexpr (Masked && sizeof(T) == 8) {
    return Pack<T>(__builtin_ia32_loadupd512_mask(source, zeros.native, mask));
  } else if constexpr (Masked) {
    return Pack<T>(__builtin_ia32_loadups512_mask(source, zeros.native, mask));
  }
#endif
  T some[Pack<T>::lanes];
  if (count < Pack<T>::lanes) [[unlikely]] {
    std::memset(some, 0, sizeof(some));
    copy_lanes(some, source, count);
    source = some;
  }
  return Pack<T>(Simd<T>::load(source).value);
}

template <class T, bool Masked = has_lane_masks>
[[gnu::always_inline]] inline void store_pack(T* target, const Pack<T>& x, int count) {
#if defined(__AVX512F__)
  const unsigned mask = (1U << count) - 1;
  if constexpr (Masked && sizeof(T) == 8) {
    return __builtin_ia32_storeupd512_mask(target, x.native, mask);
  } else if constexpr (Masked) {
    return __builtin_ia32_storeups512_mask(target, x.native, mask);
  }
#endif
  if (count == Pack<T>::lanes) [[likely]]
    return Simd<T>{x.native}.store(target);
  T all[Pack<T>::lanes];
  Simd<T>{x.native}.store(all);
  copy_lanes(target, all, count);
}

}  // namespace detail

template <std::floating_point T>
Pack<T> Pack<T>::load(const T* source, int count) {
  return detail::load_pack(source, count);
}

template <std::floating_point T>
void Pack<T>::store(T* target, int count) const {
  detail::store_pack(target, *this, count);
}

template <class T>
Pack<T> where(const detail::PackMask<T>& condition, detail::PackOrNumber<T> a,
              detail::PackOrNumber<T> b) {
  return Pack<T>(condition.native ? a.native : b.native);
}

template <class T>
Pack<T> abs(const Pack<T>& x) {
  return detail::with_bits<T>(detail::bits_of(x) & std::numeric_limits<detail::PackBits<T>>::max());
}

template <class T>
typename Pack<T>::Mask isnan(const Pack<T>& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class T>
typename Pack<T>::Mask isfinite(const Pack<T>& x) {
  return abs(x) <= std::numeric_limits<T>::max();
}

/// A NaN where either is one.
template <class T>
Pack<T> minimum(const Pack<T>& a, detail::PackOrNumber<T> b) {
  return where(isnan(b), b, Pack<T>(b.native < a.native ? b.native : a.native));
}

template <class T>
Pack<T> maximum(const Pack<T>& a, detail::PackOrNumber<T> b) {
  return where(isnan(b), b, Pack<T>(a.native < b.native ? b.native : a.native));
}

template <class T>
Pack<T> minimum(std::type_identity_t<T> a, const Pack<T>& b) {
  return minimum(b, a);
}

template <class T>
Pack<T> maximum(std::type_identity_t<T> a, const Pack<T>& b) {
  return maximum(b, a);
}

/// A loop over `std::sqrt` would stay scalar, since that may set `errno`.
template <class T>
Pack<T> sqrt(const Pack<T>& x) {
#if defined(__SSE2__)
#if defined(__AVX__)
#define HTA_ROOT(type) asm("vsqrt" type " %1, %0" : "=v"(root) : "v"(x.native))
#else
#define HTA_ROOT(type) asm("sqrt" type " %1, %0" : "=x"(root) : "x"(x.native))
#endif
  typename Pack<T>::Native root;
  if constexpr (sizeof(T) == 8) {
    HTA_ROOT("pd");
  } else {
    HTA_ROOT("ps");
  }
#undef HTA_ROOT
  return Pack<T>(root);
#elif defined(__aarch64__)
  typename Pack<T>::Native root;
  if constexpr (sizeof(T) == 8) {
    asm("fsqrt %0.2d, %1.2d" : "=w"(root) : "w"(x.native));
  } else {
    asm("fsqrt %0.4s, %1.4s" : "=w"(root) : "w"(x.native));
  }
  return Pack<T>(root);
#else
  return detail::lane_by_lane<T>([&](int lane) { return std::sqrt(x[lane]); });
#endif
}

/// Within one unit in the last place.
template <class T>
Pack<T> cbrt(const Pack<T>& x) {
  using detail::bits_of, detail::with_bits;
  constexpr int half = 4 * sizeof(T);
  constexpr int fraction = std::numeric_limits<T>::digits - 1;
  constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  const auto small = abs(x) < T{0x1p-60};
  const auto large = abs(x) > T{0x1p60};
  const Pack<T> a = abs(x) * where(small, T{0x1p54}, where(large, T{0x1p-54}, 1));

  // The upper half of the bits is about linear in the logarithm, so a third of it gives the root
  // to 4%. Beside `whole`, it is a number that can be divided.
  const Pack<T> whole = static_cast<T>(index_t{1} << fraction);
  const auto offset = static_cast<T>((2.0 / 3 * bias - 0.0337) * (1 << (fraction - half)));
  const Pack<T> upper = with_bits<T>(bits_of(a) >> half | bits_of(whole)) - whole;
  const auto guess = bits_of(upper * (T{1} / 3) + offset + whole) - bits_of(whole);
  Pack<T> y = with_bits<T>(guess << half);

  // Each of Halley's steps triples the digits, and Newton's removes their rounding.
  for (int step = 0; step < (sizeof(T) == 8 ? 2 : 1); ++step) {
    const Pack<T> cube = y * y * y;
    y *= (cube + 2 * a) / (2 * cube + a);
  }
  y -= (y - a / (y * y)) * (T{1} / 3);
  y *= where(small, T{0x1p-18}, where(large, T{0x1p18}, 1));
  return where(x == 0 || !isfinite(x), x, where(x < 0, -y, y));
}

#define HTA_LANE_BY_LANE(name)                                                    \
  template <class T>                                                              \
  Pack<T> name(const Pack<T>& x) {                                                \
    return detail::lane_by_lane<T>([&](int lane) { return std::name(x[lane]); }); \
  }
HTA_LANE_BY_LANE(exp)
HTA_LANE_BY_LANE(log)
HTA_LANE_BY_LANE(sin)
HTA_LANE_BY_LANE(cos)
HTA_LANE_BY_LANE(tan)
HTA_LANE_BY_LANE(tanh)
HTA_LANE_BY_LANE(erf)
HTA_LANE_BY_LANE(floor)
HTA_LANE_BY_LANE(ceil)
#undef HTA_LANE_BY_LANE

template <class T>
Pack<T> pow(const Pack<T>& x, detail::PackOrNumber<T> power) {
  return detail::lane_by_lane<T>([&](int lane) { return std::pow(x[lane], power[lane]); });
}

}  // namespace hta
