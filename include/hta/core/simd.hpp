#pragma once

#include <cstring>
#include <utility>

namespace hta::detail {

#if defined(__AVX512F__)
inline constexpr int simd_bytes = 64;
#elif defined(__AVX__)
inline constexpr int simd_bytes = 32;
#else
inline constexpr int simd_bytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int simd_registers = 32;
#else
inline constexpr int simd_registers = 16;
#endif

template <class T>
inline constexpr int simd_lanes = simd_bytes / static_cast<int>(sizeof(T));

/// `Lanes` values of an arithmetic type in one of the compiler's vectors. Any power of two works
/// on any processor, since the compiler splits what is too wide: a kernel that is a template over
/// `Lanes` can be tested at every width on one machine.
template <class T, int Lanes = simd_lanes<T>>
struct Simd {
  using Native [[gnu::vector_size(sizeof(T) * Lanes)]] = T;
  static constexpr int lanes = Lanes;

  Native value;

  [[gnu::always_inline]] static Simd broadcast(T scalar) { return {scalar - Native{}}; }

  [[gnu::always_inline]] static Simd load(const T* source) {
    Simd result;
    std::memcpy(&result.value, source, sizeof(Native));
    return result;
  }

  [[gnu::always_inline]] void store(T* target) const {
    std::memcpy(target, &value, sizeof(Native));
  }

  [[gnu::always_inline]] T operator[](int lane) const { return value[lane]; }

  [[gnu::always_inline]] friend Simd operator+(const Simd& a, const Simd& b) {
    return {a.value + b.value};
  }
  [[gnu::always_inline]] friend Simd operator-(const Simd& a, const Simd& b) {
    return {a.value - b.value};
  }
  [[gnu::always_inline]] friend Simd operator*(const Simd& a, const Simd& b) {
    return {a.value * b.value};
  }
  [[gnu::always_inline]] friend Simd operator-(const Simd& a) { return {-a.value}; }
};

/// Lane i of the result is lane `Picks[i]` of `a` followed by `b`.
template <int... Picks, class T, int Lanes>
[[gnu::always_inline]] inline Simd<T, Lanes> shuffle(const Simd<T, Lanes>& a,
                                                     const Simd<T, Lanes>& b) {
#if __has_builtin(__builtin_shufflevector)
  return {__builtin_shufflevector(a.value, b.value, Picks...)};
#else
  return {__builtin_shuffle(a.value, b.value, decltype(a.value < b.value){Picks...})};
#endif
}

/// The same for a result of another width.
template <int... Picks, class T, int Lanes>
[[gnu::always_inline]] inline Simd<T, sizeof...(Picks)> pick_lanes(const Simd<T, Lanes>& a,
                                                                   const Simd<T, Lanes>& b) {
#if __has_builtin(__builtin_shufflevector)
  return {__builtin_shufflevector(a.value, b.value, Picks...)};
#else
  return {typename Simd<T, sizeof...(Picks)>::Native{(Picks < Lanes ? a : b)[Picks % Lanes]...}};
#endif
}

/// A shuffle for any width: lane i of the result is lane `Pick{}(i)` of `a` followed by `b`.
template <class Pick, class T, int Lanes, int... Lane>
[[gnu::always_inline]] inline Simd<T, Lanes> shuffle_by(const Simd<T, Lanes>& a,
                                                        const Simd<T, Lanes>& b,
                                                        std::integer_sequence<int, Lane...>) {
  return shuffle<Pick{}(Lane)...>(a, b);
}

template <class Pick, class T, int Lanes>
[[gnu::always_inline]] inline Simd<T, Lanes> shuffle_by(const Simd<T, Lanes>& a,
                                                        const Simd<T, Lanes>& b, Pick /*pick*/) {
  return shuffle_by<Pick>(a, b, std::make_integer_sequence<int, Lanes>{});
}

/// Lanes `First` to `First + Lanes - 1` of `a` followed by `b`.
template <int First, class T, int Lanes>
[[gnu::always_inline]] inline Simd<T, Lanes> slide(const Simd<T, Lanes>& a,
                                                   const Simd<T, Lanes>& b) {
  constexpr int half = Lanes / 2;
  if constexpr (sizeof(T) * Lanes == 32 && First != half) {
    // AVX moves lanes cheaply only within a half, so cross the halves once, in a step that all
    // slides of the same pair share.
    const auto middle = slide<half>(a, b);
    const auto within_halves = [](int lane) {
      return lane + First % half + (lane % half + First % half < half ? 0 : half);
    };
    return First < half ? shuffle_by(a, middle, within_halves)
                        : shuffle_by(middle, b, within_halves);
  } else {
    return shuffle_by(a, b, [](int lane) { return First + lane; });
  }
}

/// a[k], b[k], a[k + 1], b[k + 1], ... from k = `Half * Lanes / 2`.
template <int Half, class T, int Lanes>
[[gnu::always_inline]] inline Simd<T, Lanes> interleave(const Simd<T, Lanes>& a,
                                                        const Simd<T, Lanes>& b) {
  return shuffle_by(a, b, [](int lane) { return Half * Lanes / 2 + lane / 2 + lane % 2 * Lanes; });
}

/// Every second lane of `a` followed by `b`, from lane `First`.
template <int First, class T, int Lanes>
[[gnu::always_inline]] inline Simd<T, Lanes> deinterleave(const Simd<T, Lanes>& a,
                                                          const Simd<T, Lanes>& b) {
  return shuffle_by(a, b, [](int lane) { return First + 2 * lane; });
}

}  // namespace hta::detail
