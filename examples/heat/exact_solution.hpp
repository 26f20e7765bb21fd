#pragma once

#include <array>
#include <cmath>
#include <hta/hta.hpp>
#include <numbers>
#include <vector>

namespace heat {

/// A sum of two standing waves in a cube with zeros around it. With t = pi k / (size + 1), the
/// product over the axes of sin(t (i + 1)) is an eigenvector of every kernel: a step multiplies it
/// by centre + 2 N face cos(t). The short wave decays fast enough to expose one missing step.
template <class Kernel>
class ExactSolution {
 public:
  static constexpr int dimensions = Kernel::dimensions;

  ExactSolution(hta::index_t size, hta::index_t steps)
      : size_(size), waves_{make_wave(1, steps), make_wave(2 + size / 20, steps)} {}

  double operator()(hta::Index<dimensions> point) const {
    double sum = 0;
    for (const Wave& wave : waves_) {
      double product = wave.amplitude;
      for (int d = 0; d < dimensions; ++d) {
        product *=
            !wave.sines.empty() ? wave.sines[point[d]] : std::sin(angle(wave.k, point[d] + 1));
      }
      sum += product;
    }
    return sum;
  }

 private:
  struct Wave {
    hta::index_t k;
    double amplitude;
    std::vector<double> sines;  // not kept where they would rival a rank's part of the array
  };

  /// pi k i / (size + 1), without its whole turns.
  double angle(hta::index_t k, hta::index_t i) const {
    return std::numbers::pi * static_cast<double>(k * i % (2 * size_ + 2)) /
           static_cast<double>(size_ + 1);
  }

  Wave make_wave(hta::index_t k, hta::index_t steps) const {
    const double factor = Kernel::centre + 2 * dimensions * Kernel::face * std::cos(angle(k, 1));
    Wave wave{k, std::pow(factor, steps), {}};
    if (dimensions > 1 && size_ <= 16384) {
      for (hta::index_t i = 1; i <= size_; ++i) wave.sines.push_back(std::sin(angle(k, i)));
    }
    return wave;
  }

  hta::index_t size_;
  std::array<Wave, 2> waves_;
};

}  // namespace heat
