#pragma once

#include <complex>
#include <utility>

#include "hta/core/index.hpp"
#include "hta/core/simd.hpp"

namespace hta::detail::fourier {

/// The same element of `Lanes` pencils, one per lane. Real and imaginary parts are kept apart, so
/// the arithmetic needs no shuffle, and no lane's result depends on its neighbours.
/// Local packs are never `const`: GCC 12 would keep them on the stack.
template <class RealType, int Lanes>
struct alignas(2 * Lanes * sizeof(RealType)) Pack {
  using Real = RealType;
  using Complex = std::complex<Real>;
  using Vector = Simd<Real, Lanes>;
  static constexpr int lanes = Lanes;
  static constexpr int cache_lines = (Lanes * static_cast<int>(sizeof(Complex)) + 63) / 64;

  Vector re;
  Vector im;

  [[gnu::always_inline]] friend Pack operator+(const Pack& a, const Pack& b) {
    return {a.re + b.re, a.im + b.im};
  }
  [[gnu::always_inline]] friend Pack operator-(const Pack& a, const Pack& b) {
    return {a.re - b.re, a.im - b.im};
  }
  [[gnu::always_inline]] friend Pack operator*(const Pack& a, Real factor) {
    auto scale = Vector::broadcast(factor);
    return {a.re * scale, a.im * scale};
  }
  [[gnu::always_inline]] friend Pack operator*(const Pack& a, const Complex& factor) {
    auto cosine = Vector::broadcast(factor.real());
    auto sine = Vector::broadcast(factor.imag());
    return {a.re * cosine - a.im * sine, a.re * sine + a.im * cosine};
  }
  /// The product with -i.
  [[gnu::always_inline]] Pack turned() const { return {im, -re}; }
  [[gnu::always_inline]] Pack conjugate() const { return {re, -im}; }
};

/// Converts between a pack and two vectors of complex numbers as memory holds them. No value
/// leaves its 16 bytes, where shuffles are cheapest; that permutes the lanes, and `merge` undoes
/// it.
template <class P, class Sequence = std::make_integer_sequence<int, P::lanes>>
struct Interleaving;

template <class P, int... Lane>
struct Interleaving<P, std::integer_sequence<int, Lane...>> {
  using Vector = typename P::Vector;
  static constexpr int group = 16 / static_cast<int>(sizeof(typename P::Real));

  static constexpr int split_pick(int lane, int part) {
    const int place = lane % group;
    return lane - place + 2 * place % group + part + (2 * place >= group ? P::lanes : 0);
  }
  static constexpr int merge_pick(int lane, int half) {
    const int place = lane % group;
    return lane - place + (half * group + place) / 2 + (place % 2 == 1 ? P::lanes : 0);
  }

  [[gnu::always_inline]] static P split(const Vector& first, const Vector& second) {
    return {shuffle<split_pick(Lane, 0)...>(first, second),
            shuffle<split_pick(Lane, 1)...>(first, second)};
  }
  template <int Half>
  [[gnu::always_inline]] static Vector merge(const P& pack) {
    return shuffle<merge_pick(Lane, Half)...>(pack.re, pack.im);
  }
};

/// Pencils that are packs already: element j is `data[j]`.
template <class P>
struct Packed {
  P* data;

  [[gnu::always_inline]] P load(index_t j) const {
    return {{data[j].re.value}, {data[j].im.value}};
  }
  [[gnu::always_inline]] void store(index_t j, const P& pack) const {
    data[j].re.value = pack.re.value;
    data[j].im.value = pack.im.value;
  }
};

/// Pencils side by side: element j of pencil l is `lines[j][first + l]`.
template <class P>
struct Columns {
  using Real = typename P::Real;
  using Vector = typename P::Vector;

  typename P::Complex* const* lines;
  index_t first;
  /// They are written without having been read, so they are not in cache.
  bool cold = false;

  [[gnu::always_inline]] P load(index_t j) const {
    const auto* parts = reinterpret_cast<const Real*>(lines[j] + first);
    return Interleaving<P>::split(Vector::load(parts), Vector::load(parts + P::lanes));
  }
  [[gnu::always_inline]] void store(index_t j, const P& pack) const {
    if (cold) prefetch_next(j);
    auto* parts = reinterpret_cast<Real*>(lines[j] + first);
    Interleaving<P>::template merge<0>(pack).store(parts);
    Interleaving<P>::template merge<1>(pack).store(parts + P::lanes);
  }
  /// The next pencils lie beside these, a stride apart that hardware does not follow.
  [[gnu::always_inline]] void prefetch_next(index_t j) const {
    for (int line = 0; line < P::cache_lines; ++line) {
      __builtin_prefetch(lines[j] + first + P::lanes + line * P::lanes / P::cache_lines, 0, 2);
    }
  }
};

/// Contiguous pencils: element j of pencil l is `rows[l][j]`. A row may be named more than once.
template <class P>
struct Rows {
  using Real = typename P::Real;
  using Vector = typename P::Vector;
  static constexpr int half = P::lanes / 2;

  typename P::Complex* rows[P::lanes];

  [[gnu::always_inline]] P load(index_t j) const {
    return Interleaving<P>::split(collect<0, half>(j), collect<half, half>(j));
  }
  [[gnu::always_inline]] void store(index_t j, const P& pack) const {
    spread<0, half>(j, Interleaving<P>::template merge<0>(pack));
    spread<half, half>(j, Interleaving<P>::template merge<1>(pack));
  }

 private:
  template <int First, int Count>
  [[gnu::always_inline]] Simd<Real, 2 * Count> collect(index_t j) const {
    if constexpr (Count == 1) {
      return Simd<Real, 2>::load(reinterpret_cast<const Real*>(rows[First] + j));
    } else {
      return join(collect<First, Count / 2>(j), collect<First + Count / 2, Count / 2>(j),
                  std::make_integer_sequence<int, 2 * Count>{});
    }
  }
  template <int First, int Count>
  [[gnu::always_inline]] void spread(index_t j, const Simd<Real, 2 * Count>& values) const {
    if constexpr (Count == 1) {
      values.store(reinterpret_cast<Real*>(rows[First] + j));
    } else {
      constexpr std::make_integer_sequence<int, Count> lanes;
      spread<First, Count / 2>(j, part<0>(values, lanes));
      spread<First + Count / 2, Count / 2>(j, part<Count>(values, lanes));
    }
  }
  template <int Count, int... Lane>
  [[gnu::always_inline]] static Simd<Real, 2 * Count> join(const Simd<Real, Count>& low,
                                                           const Simd<Real, Count>& high,
                                                           std::integer_sequence<int, Lane...>) {
    return pick_lanes<Lane...>(low, high);
  }
  template <int First, int Count, int... Lane>
  [[gnu::always_inline]] static Simd<Real, Count / 2> part(const Simd<Real, Count>& whole,
                                                           std::integer_sequence<int, Lane...>) {
    return pick_lanes<(First + Lane)...>(whole, whole);
  }
};

}  // namespace hta::detail::fourier
