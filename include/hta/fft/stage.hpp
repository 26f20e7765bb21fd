#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "hta/fft/butterfly.hpp"
#include "hta/fft/lookahead.hpp"
#include "hta/fft/pack.hpp"
#include "hta/fft/roots.hpp"

// The loops here hold all of a transform's arithmetic. They are never inlined: a compiler may fuse
// different multiplications and additions in each copy, and the bits must not depend on the caller.

namespace hta::detail::fourier {

/// One step of decimation in frequency: it turns each transform of `radix * part` elements into
/// `radix` consecutive ones of `part` elements, of which the k-th yields the frequencies k mod
/// radix.
template <class Real>
struct Stage {
  Stage(int stage_radix, index_t span) : radix(stage_radix), part(span / stage_radix) {
    twiddles.reserve(part * (radix - 1));
    for (index_t j = 0; j < part; ++j) {
      for (int k = 1; k < radix; ++k) twiddles.push_back(unit_root<Real>(j * k, span));
    }
    for (int k = 0; k < radix; ++k) roots.push_back(unit_root<Real>(k, radix));
  }

  index_t span() const { return radix * part; }

  int radix;
  index_t part;
  std::vector<std::complex<Real>> twiddles;
  std::vector<std::complex<Real>> roots;
};

template <class P, class Input>
struct TwiddledIo {
  const Input& input;
  P* work;
  index_t first;
  index_t part;
  const typename P::Complex* twiddles;

  [[gnu::always_inline]] P read(int q) const {
    if constexpr (std::is_same_v<Input, Columns<P>>) input.prefetch_next(first + q * part);
    return input.load(first + q * part);
  }
  [[gnu::always_inline]] void write(int k, const P& y) const {
    if (k == 0) {
      work[first] = y;
    } else {
      work[first + k * part] = y * twiddles[k - 1];
    }
  }
};

template <class P, class Output>
struct PlacedIo {
  Packed<P> work;
  const Output& output;
  const std::int32_t* places;
  typename P::Real scale;

  [[gnu::always_inline]] P read(int q) const { return work.load(q); }
  [[gnu::always_inline]] void write(int k, const P& y) const { output.store(places[k], y * scale); }
};

/// The cache lines that a butterfly prefetches: a transform has three stages or so.
template <class P>
constexpr int prefetches(int radix) {
  return P::cache_lines * std::min(3, (radix + 2) / 3);
}

/// Applies a stage to the first `count` elements of `input`, which may be `work`.
template <int Radix, class P, class Input>
[[gnu::noinline]] void run_stage(const Stage<typename P::Real>& stage, Input input, P* work,
                                 index_t count, Lookahead<typename P::Complex>& lookahead) {
  const int radix = Radix == largest_radix ? stage.radix : Radix;
  const index_t part = stage.part;
  const auto* roots = stage.roots.data();
  for (index_t begin = 0; begin < count; begin += radix * part) {
    const auto* twiddles = stage.twiddles.data();
    for (index_t j = begin; j < begin + part; ++j, twiddles += radix - 1) {
      lookahead.template advance<prefetches<P>(Radix)>();
      if constexpr (std::is_same_v<Input, Packed<P>>) input.data = work;  // one set of addresses
      butterfly<Radix, P>(TwiddledIo<P, Input>{input, work, j, part, twiddles}, radix, roots);
    }
  }
}

/// How the last stage puts the results in order: its i-th butterfly reads the packs from
/// `origins[i]` on, and its k-th result goes, scaled, to `places[i * radix + k]`. Consecutive
/// butterflies write neighbouring places.
template <class Real>
struct Delivery {
  std::vector<std::int32_t> origins;
  std::vector<std::int32_t> places;
  Real scale = 1;
};

template <int Radix, class P, class Output>
[[gnu::noinline]] void run_last_stage(const Stage<typename P::Real>& stage,
                                      const Delivery<typename P::Real>& delivery, P* work,
                                      Output output, Lookahead<typename P::Complex>& lookahead) {
  const auto* roots = stage.roots.data();
  const std::int32_t* places = delivery.places.data();
  const auto scale = delivery.scale;
  for (const std::int32_t origin : delivery.origins) {
    lookahead.template advance<prefetches<P>(Radix)>();
    butterfly<Radix, P>(PlacedIo<P, Output>{{work + origin}, output, places, scale}, Radix, roots);
    places += Radix;
  }
}

/// The first stage also turns complex numbers into packs. Radix 1 does nothing else.
constexpr bool can_be_first(int radix) { return radix == 8; }

template <class P, class Input>
void first_stage(const Stage<typename P::Real>& stage, const Input& input, P* work,
                 Lookahead<typename P::Complex>& lookahead) {
  if (stage.radix == 8) return run_stage<8>(stage, input, work, stage.span(), lookahead);
  run_stage<1>(stage, input, work, stage.span(), lookahead);
}

template <class P>
void middle_stage(const Stage<typename P::Real>& stage, P* work, index_t count,
                  Lookahead<typename P::Complex>& lookahead) {
  const Packed<P> input{work};
  switch (stage.radix) {
    case 2:
      return run_stage<2>(stage, input, work, count, lookahead);
    case 3:
      return run_stage<3>(stage, input, work, count, lookahead);
    case 4:
      return run_stage<4>(stage, input, work, count, lookahead);
    case 5:
      return run_stage<5>(stage, input, work, count, lookahead);
    case 8:
      return run_stage<8>(stage, input, work, count, lookahead);
    default:
      return run_stage<largest_radix>(stage, input, work, count, lookahead);
  }
}

/// The last stage also turns packs into complex numbers, in order. Radix 1 does nothing else.
constexpr bool can_be_last(int radix) { return radix == 4 || radix == 5 || radix == 8; }

template <class P, class Output>
void last_stage(const Stage<typename P::Real>& stage, const Delivery<typename P::Real>& delivery,
                P* work, const Output& output, Lookahead<typename P::Complex>& lookahead) {
  switch (stage.radix) {
    case 4:
      return run_last_stage<4>(stage, delivery, work, output, lookahead);
    case 5:
      return run_last_stage<5>(stage, delivery, work, output, lookahead);
    case 8:
      return run_last_stage<8>(stage, delivery, work, output, lookahead);
    default:
      return run_last_stage<1>(stage, delivery, work, output, lookahead);
  }
}

}  // namespace hta::detail::fourier
