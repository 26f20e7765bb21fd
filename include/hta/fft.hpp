#pragma once

#include "hta/core/toolchain.hpp"

#include <utility>
#include <vector>

#include "hta/fft/expression.hpp"
#include "hta/fft/real_expression.hpp"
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

/// The transform of real numbers, as NumPy's `rfftn`: along the last of `axes`, which has n
/// elements, it keeps the frequencies from 0 to n / 2.
template <detail::Shaped E>
auto rfft(const E& value, std::vector<index_t> axes = detail::fourier::all_axes(E::rank)) {
  using detail::fourier::Direction, detail::fourier::Series;
  return detail::fourier::make_real_transform<Series::fourier, Direction::forward>(value,
                                                                                   std::move(axes));
}

/// The inverse of `rfft`, with `length` real numbers along the last of `axes`.
template <detail::Shaped E>
auto irfft(const E& value, index_t length,
           std::vector<index_t> axes = detail::fourier::all_axes(E::rank)) {
  using detail::fourier::Direction, detail::fourier::Series;
  return detail::fourier::make_real_transform<Series::fourier, Direction::inverse>(
      value, std::move(axes), length);
}

/// SciPy's `dctn` of type 2: y[k] = 2 sum of x[j] cos(pi k (2j + 1) / 2n) along each of `axes`.
template <detail::Shaped E>
auto dct(const E& value, std::vector<index_t> axes = detail::fourier::all_axes(E::rank)) {
  using detail::fourier::Direction, detail::fourier::Series;
  return detail::fourier::make_real_transform<Series::cosine, Direction::forward>(value,
                                                                                  std::move(axes));
}

/// The inverse of `dct`.
template <detail::Shaped E>
auto idct(const E& value, std::vector<index_t> axes = detail::fourier::all_axes(E::rank)) {
  using detail::fourier::Direction, detail::fourier::Series;
  return detail::fourier::make_real_transform<Series::cosine, Direction::inverse>(value,
                                                                                  std::move(axes));
}

/// SciPy's `dstn` of type 2: y[k] = 2 sum of x[j] sin(pi (k + 1) (2j + 1) / 2n).
template <detail::Shaped E>
auto dst(const E& value, std::vector<index_t> axes = detail::fourier::all_axes(E::rank)) {
  using detail::fourier::Direction, detail::fourier::Series;
  return detail::fourier::make_real_transform<Series::sine, Direction::forward>(value,
                                                                                std::move(axes));
}

/// The inverse of `dst`.
template <detail::Shaped E>
auto idst(const E& value, std::vector<index_t> axes = detail::fourier::all_axes(E::rank)) {
  using detail::fourier::Direction, detail::fourier::Series;
  return detail::fourier::make_real_transform<Series::sine, Direction::inverse>(value,
                                                                                std::move(axes));
}

}  // namespace hta
