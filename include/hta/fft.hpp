#pragma once

#include <utility>
#include <vector>

#include "hta/fft/expression.hpp"
#include "hta/hta.hpp"

namespace hta {

/// The discrete Fourier transform along `axes`, by default all, as NumPy's `fftn`:
/// y[k] = sum of x[j] exp(-2 pi i jk / n). `value` is an array, a view or an expression, real or
/// complex. The result is `std::complex<float>` for single precision, else `std::complex<double>`.
/// With a `weight`, x[j] is `weight(j)` times the element of `value`, for an `Index` j.
/// Throws `Error` for an axis that is repeated or out of range.
template <detail::Shaped E, class F = detail::fourier::Unweighted>
auto fft(const E& value, std::vector<index_t> axes = detail::fourier::all_axes(E::rank),
         F weight = {}) {
  return detail::fourier::make_transform(value, std::move(axes), std::move(weight),
                                         detail::fourier::Direction::forward);
}

/// The inverse of `fft`, as NumPy's `ifftn`: x[j] = (1 / n) sum of y[k] exp(2 pi i jk / n).
template <detail::Shaped E, class F = detail::fourier::Unweighted>
auto ifft(const E& value, std::vector<index_t> axes = detail::fourier::all_axes(E::rank),
          F weight = {}) {
  return detail::fourier::make_transform(value, std::move(axes), std::move(weight),
                                         detail::fourier::Direction::inverse);
}

}  // namespace hta
