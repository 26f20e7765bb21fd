#pragma once

#include <cmath>
#include <complex>
#include <numbers>
#include <utility>
#include <vector>

#include "hta/core/index.hpp"

namespace hta::detail::fourier {

/// The product without the standard library's recovery of infinities, which is a call.
inline std::complex<double> times(const std::complex<double>& a, const std::complex<double>& b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// exp(-2 pi i k / n). The angle is folded into the first octant in integers, so the error does not
/// grow with k and the values on the axes are exact.
template <class Real>
std::complex<Real> unit_root(index_t k, index_t n) {
  index_t eighths = 8 * modulo(k, n);  // the angle is (pi / 4) * eighths / n
  const bool lower_half = eighths > 4 * n;
  if (lower_half) eighths = 8 * n - eighths;
  const bool left_half = eighths > 2 * n;
  if (left_half) eighths = 4 * n - eighths;
  const bool steep = eighths > n;
  if (steep) eighths = 2 * n - eighths;

  const long double angle = std::numbers::pi_v<long double> / 4 * eighths / n;
  auto cosine = static_cast<Real>(std::cos(angle));
  auto sine = static_cast<Real>(std::sin(angle));
  if (steep) std::swap(cosine, sine);
  return {left_half ? -cosine : cosine, lower_half ? sine : -sine};
}

/// Every `unit_root(k, n)` for k from 0 to n - 1, as a product of two from tables of size sqrt(n).
class RootTable {
 public:
  explicit RootTable(index_t n) {
    while (index_t{1} << 2 * shift_ < n) ++shift_;
    const index_t step = index_t{1} << shift_;
    for (index_t k = 0; k < step; ++k) fine_.push_back(unit_root<double>(k, n));
    for (index_t k = 0; k < n; k += step) coarse_.push_back(unit_root<double>(k, n));
  }

  std::complex<double> operator()(index_t k) const {
    return times(coarse_[k >> shift_], fine_[k & ((index_t{1} << shift_) - 1)]);
  }

 private:
  int shift_ = 0;
  std::vector<std::complex<double>> coarse_;
  std::vector<std::complex<double>> fine_;
};

/// j^2 mod 2n, without overflow.
inline index_t chirp_power(index_t j, index_t n) {
  __extension__ using Wide = __int128;
  return static_cast<index_t>(static_cast<Wide>(j) * j % (2 * static_cast<Wide>(n)));
}

/// Bluestein's c[j] = exp(-pi i j^2 / n). Since 2jk = j^2 + k^2 - (k - j)^2, the transform of x is
/// c times the convolution of c x with conj(c).
template <class Real>
std::complex<Real> chirp(index_t j, index_t n) {
  return unit_root<Real>(chirp_power(j, n), 2 * n);
}

}  // namespace hta::detail::fourier
