#pragma once

#include <numbers>

#include "hta/fft/factors.hpp"
#include "hta/fft/pack.hpp"

// A butterfly of radix R is the direct transform of R packs: y[k] = sum of x[q] exp(-2 pi i qk /
// R). It takes x[q] from `io.read(q)` and hands y[k] to `io.write(k, y)`. It reads everything
// before it writes anything, so it works in place.

namespace hta::detail::fourier {

/// The second half of a radix-4 butterfly, given x[0] +- x[2] and x[1] +- x[3]. Its y[k] is the
/// output `first + step * k`.
template <class P, class Io>
[[gnu::always_inline]] inline void finish_four(const Io& io, int first, int step, const P& even_sum,
                                               const P& even_difference, const P& odd_sum,
                                               const P& odd_difference) {
  io.write(first, even_sum + odd_sum);
  io.write(first + 2 * step, even_sum - odd_sum);
  io.write(first + step, even_difference + odd_difference.turned());
  io.write(first + 3 * step, even_difference - odd_difference.turned());
}

template <class P, class Io>
[[gnu::always_inline]] inline void butterfly_eight(const Io& io) {
  constexpr auto root_half = std::numbers::sqrt2_v<typename P::Real> / 2;
  P x1 = io.read(1), x5 = io.read(5), x3 = io.read(3), x7 = io.read(7);
  P s1 = x1 + x5, d1 = x1 - x5, s3 = x3 + x7, d3 = x3 - x7;
  P s13 = s1 + s3, d13 = s1 - s3;
  P plus = d1 + d3.turned(), minus = d1 - d3.turned();
  P x0 = io.read(0), x4 = io.read(4), x2 = io.read(2), x6 = io.read(6);
  P s0 = x0 + x4, d0 = x0 - x4, s2 = x2 + x6, d2 = x2 - x6;
  finish_four(io, 0, 2, s0 + s2, s0 - s2, s13, d13);
  finish_four(io, 1, 2, d0 + d2.turned(), d0 - d2.turned(), (plus + plus.turned()) * root_half,
              (minus + minus.turned()) * root_half);
}

/// An odd radix of at most `Capacity`, by the symmetry of x[q] and x[radix - q].
/// `roots[k]` is exp(-2 pi i k / radix).
template <int Capacity, class P, class Io>
[[gnu::always_inline]] inline void butterfly_odd(const Io& io, int radix,
                                                 const typename P::Complex* roots) {
  P sums[Capacity / 2];
  P differences[Capacity / 2];
  P first = io.read(0);
  P total = first;
#pragma GCC unroll 2
  for (int q = 1; 2 * q < radix; ++q) {
    P low = io.read(q), high = io.read(radix - q);
    sums[q - 1] = low + high;
    differences[q - 1] = low - high;
    total = total + sums[q - 1];
  }
  io.write(0, total);
#pragma GCC unroll 2
  for (int k = 1; 2 * k < radix; ++k) {
    P cosines = first + sums[0] * roots[k].real();
    P sines = differences[0] * roots[k].imag();
    for (int q = 2, power = k; 2 * q < radix; ++q) {
      power += power + k < radix ? k : k - radix;
      cosines = cosines + sums[q - 1] * roots[power].real();
      sines = sines + differences[q - 1] * roots[power].imag();
    }
    io.write(k, cosines - sines.turned());
    io.write(radix - k, cosines + sines.turned());
  }
}

/// `Radix` is `radix`, or `largest_radix` for an odd one that is known only at run time.
template <int Radix, class P, class Io>
[[gnu::always_inline]] inline void butterfly(const Io& io, int radix,
                                             const typename P::Complex* roots) {
  if constexpr (Radix == 1) {
    io.write(0, io.read(0));
  } else if constexpr (Radix == 2) {
    P x0 = io.read(0), x1 = io.read(1);
    io.write(0, x0 + x1);
    io.write(1, x0 - x1);
  } else if constexpr (Radix == 4) {
    P x0 = io.read(0), x1 = io.read(1), x2 = io.read(2), x3 = io.read(3);
    finish_four(io, 0, 1, x0 + x2, x0 - x2, x1 + x3, x1 - x3);
  } else if constexpr (Radix == 8) {
    butterfly_eight<P>(io);
  } else {
    butterfly_odd<Radix, P>(io, Radix == largest_radix ? radix : Radix, roots);
  }
}

}  // namespace hta::detail::fourier
