#pragma once

#include <complex>
#include <hta/fft.hpp>
#include <vector>

#include "reference.hpp"
#include "support/harness.hpp"

namespace fft_test {

using hta::index_t;
using reference::Exact;
using Complex = std::complex<double>;

/// `values` is row-major.
template <class T, int N>
void fill(hta::HTA<T, N>& X, const std::vector<Exact>& values) {
  hta::generate(X, [&values, shape = X.shape()](hta::Index<N> i) {
    index_t position = 0;
    for (int d = 0; d < N; ++d) position = position * shape[d] + i[d];
    return static_cast<T>(values[position]);
  });
}

/// Transforms from one layout to another and inversely in place, on every executor.
template <int N>
void check_layouts(const hta::Tiling<N>& from, const hta::Tiling<N>& to,
                   const std::vector<index_t>& axes, const hta::Options<N>& from_options = {},
                   const hta::Options<N>& to_options = {}) {
  const index_t points = hta::detail::volume(from.shape());
  const std::vector<Exact> x = reference::noise(points);
  const std::vector<Exact> y = reference::transform(x, from.shape(), axes, -1);
  const std::vector<Exact> z = reference::transform(x, from.shape(), axes, 1);
  test::same_bits_everywhere([&](hta::Context& ctx) {
    hta::HTA<Complex, N> X(ctx, from, from_options);
    hta::HTA<Complex, N> Y(ctx, to, to_options);
    fill(X, x);
    Y = hta::fft(X, axes);
    X = hta::ifft(X, axes);
    std::vector<Complex> found = hta::gather(Y);
    const std::vector<Complex> inverse = hta::gather(X);
    EXPECT(reference::agrees(found, y, points));
    EXPECT(reference::agrees(inverse, z, points));
    found.insert(found.end(), inverse.begin(), inverse.end());
    return found;
  });
}

}  // namespace fft_test
