#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <hta/fft.hpp>
#include <numbers>
#include <vector>

#include "npb/common/random.hpp"

// Fields are indexed (z, y, x).

namespace ft {

using Complex = std::complex<double>;
using Field = hta::HTA<Complex, 3>;
using hta::index_t;

/// Fills U with NPB's random numbers, in the order of its elements.
inline void randomize(Field& U) {
  const auto fill = [n = U.shape()](hta::Tile<Complex, 3> u) {
    const hta::Index<3> at = u.origin();
    for (index_t k = 0; k < u.extent(0); ++k) {
      for (index_t j = 0; j < u.extent(1); ++j) {
        npb::Random random(2 * (at[2] + n[2] * (at[1] + j + n[1] * (at[0] + k))));
        for (index_t i = 0; i < u.extent(2); ++i) u(k, j, i) = {random.next(), random.next()};
      }
    }
  };
  hta::hmap(hta::async(fill), hta::out(U));
}

/// V is the spectrum of the initial field; X is overwritten. The axis along which X is dealt out
/// comes last, so the data moves once.
inline void start(Field& V, Field& X) {
  randomize(X);
  X = hta::fft(X, {0, 2});
  V = hta::fft(X, {1});
}

/// exp(-4 alpha pi^2 t k^2), for the wave numbers k along an axis of length n.
inline std::vector<double> decay(index_t n, int t) {
  std::vector<double> factors(n);
  for (index_t i = 0; i < n; ++i) {
    factors[i] = std::exp(-4e-6 * t * std::pow(std::numbers::pi * std::min(i, n - i), 2));
  }
  return factors;
}

/// X is the solution at time t, given the spectrum V of the initial field.
inline void evolve(Field& X, const Field& V, int t) {
  const hta::Index<3> n = V.shape();
  const auto factor = [z = decay(n[0], t), y = decay(n[1], t),
                       x = decay(n[2], t)](hta::Index<3> k) { return z[k[0]] * y[k[1]] * x[k[2]]; };
  X = hta::ifft(V, {0, 1, 2}, hta::async(factor));
}

/// The sum of X(5q, 3q, q) for q from 1 to 1024, with periodic indices; the extents are powers of
/// two. NPB divides its sum by the number of points, which `ifft` has done already. The terms lie
/// between 0 and 1 and are added as whole multiples of 2^-52, so the sum is the same for any
/// leaves.
inline Complex checksum(const Field& X) {
  using Units = std::array<std::uint64_t, 2>;
  const auto add = [](const Units& a, const Units& b) { return Units{a[0] + b[0], a[1] + b[1]}; };
  const auto per_leaf = [add, n = X.shape()](hta::Tile<const Complex, 3> x) {
    const auto units = [](double part) -> std::uint64_t { return std::llround(part * 0x1p52); };
    Units sum{};
    for (index_t q = 1; q <= 1024; ++q) {
      const index_t k = (5 * q & (n[0] - 1)) - x.origin()[0];
      const index_t j = (3 * q & (n[1] - 1)) - x.origin()[1];
      const index_t i = (q & (n[2] - 1)) - x.origin()[2];
      const bool inside = k < x.extent(0) && j < x.extent(1) && i < x.extent(2);
      if (!inside || k < 0 || j < 0 || i < 0) continue;
      sum = add(sum, {units(x(k, j, i).real()), units(x(k, j, i).imag())});
    }
    return sum;
  };
  const Units sum = hta::map_reduce(Units{}, add, hta::async(per_leaf), hta::in(X)).get();
  return Complex(static_cast<double>(sum[0]), static_cast<double>(sum[1])) * 0x1p-52;
}

}  // namespace ft
