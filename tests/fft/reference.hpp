#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "hta/core/index.hpp"

// The transform by its definition, in extended precision.

namespace reference {

using hta::index_t;
using Exact = std::complex<long double>;

/// Parts in [-1, 1) that `float` holds exactly.
inline std::vector<Exact> noise(index_t count) {
  std::mt19937 random(static_cast<unsigned>(count));
  const auto part = [&] { return static_cast<long double>(random() % 65536) / 32768 - 1; };
  std::vector<Exact> values(count);
  for (Exact& value : values) value = {part(), part()};
  return values;
}

/// One length and direction: `sign` is -1 for the forward transform and 1 for the inverse.
class Definition {
 public:
  Definition(index_t length, int sign) : scale_(sign > 0 ? 1.0L / length : 1), roots_(length) {
    for (index_t k = 0; k < length; ++k) {
      roots_[k] = std::polar(1.0L, sign * 2 * std::numbers::pi_v<long double> * k / length);
    }
  }

  /// Frequency k of the pencil whose elements are `stride` apart.
  Exact operator()(const Exact* pencil, index_t stride, index_t k) const {
    const auto length = static_cast<index_t>(roots_.size());
    const auto* x = reinterpret_cast<const long double*>(pencil);
    const auto* w = reinterpret_cast<const long double*>(roots_.data());
    long double re = 0;
    long double im = 0;
    for (index_t j = 0, power = 0; j < length; ++j, x += 2 * stride, power = (power + k) % length) {
      re += x[0] * w[2 * power] - x[1] * w[2 * power + 1];
      im += x[0] * w[2 * power + 1] + x[1] * w[2 * power];
    }
    return {re * scale_, im * scale_};
  }

 private:
  long double scale_;
  std::vector<Exact> roots_;
};

/// `values` is row-major.
template <int N>
std::vector<Exact> transform(std::vector<Exact> values, const hta::Index<N>& shape,
                             const std::vector<index_t>& axes, int sign) {
  for (const index_t axis : axes) {
    index_t stride = 1;
    for (index_t d = axis + 1; d < N; ++d) stride *= shape[d];
    const Definition definition(shape[axis], sign);
    const std::vector<Exact> old = values;
    for (index_t i = 0; i < std::ssize(old); ++i) {
      const index_t k = i / stride % shape[axis];
      values[i] = definition(&old[i - k * stride], stride, k);
    }
  }
  return values;
}

/// Whether the relative error in the 2-norm is at most epsilon (1 + log2(points) / 3).
template <class Real>
bool agrees(const std::vector<std::complex<Real>>& found, const std::vector<Exact>& expected,
            index_t points) {
  if (found.size() != expected.size()) return false;
  long double error = 0;
  long double size = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    error += std::norm(Exact(found[i]) - expected[i]);
    size += std::norm(expected[i]);
  }
  const long double bound = std::numeric_limits<Real>::epsilon() * (1 + std::log2(points) / 3);
  return std::sqrt(error) <= bound * std::sqrt(size);
}

}  // namespace reference
