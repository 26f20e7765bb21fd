#pragma once

#include <cstring>

namespace hta::detail {

#if defined(__AVX512F__)
inline constexpr int simd_bytes = 64;
#elif defined(__AVX__)
inline constexpr int simd_bytes = 32;
#else
inline constexpr int simd_bytes = 16;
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
  return {__builtin_shufflevector(a.value, b.value, Picks...)};
}

}  // namespace hta::detail
