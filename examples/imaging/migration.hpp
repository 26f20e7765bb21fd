#pragma once

#include <cmath>
#include <hta/hta.hpp>
#include <memory>
#include <utility>
#include <vector>

// Reverse-time migration of one shot. A pulse from the surface meets a faster layer halfway down,
// and its echo is recorded. The echo is then run backwards, and the image is bright where it
// coincides with the pulse, whose every snapshot must therefore be kept.

namespace imaging {

using Field = hta::HTA<double, 2>;
using hta::all, hta::index_t;

inline constexpr index_t surface = 2;
/// The squares of the Courant numbers of the two layers.
inline constexpr double upper = 0.25, lower = 0.45;

/// Ricker's wavelet, with a period of 32 steps.
inline double pulse(index_t step) {
  const double phase = std::pow((static_cast<double>(step) - 40) * 3.14159 / 32, 2);
  return (1 - 2 * phase) * std::exp(-phase);
}

/// Leapfrog steps, which run backwards as well as forwards.
struct Wave {
  Field now;
  Field before = hta::like(now);

  void step(const auto& speed_squared) {
    before = 2 * now - before + speed_squared * convolve(hta::box_stencil<2>(-4.0, 1.0), now);
    swap(now, before);
  }

  void shoot(double value) { now.slice(surface, now.shape()[1] / 2) += value; }
};

struct Survey {
  /// `grid` has an overlap of 1.
  Survey(const Field& grid, index_t steps)
      : source{hta::like(grid)}, echoes(grid.context(), {steps, grid.shape()[1]}) {}

  /// Records what the true ground adds to the pulse, and keeps the pulse.
  void forward(const std::shared_ptr<const hta::Codec>& codec) {
    Wave actual{hta::like(source.now)};
    Field ground = hta::like(source.now);
    ground = upper;
    ground.slice(hta::from(ground.shape()[0] / 2), all) = lower;
    for (index_t t = 0; t < echoes.shape()[0]; ++t) {
      actual.step(ground);
      source.step(upper);
      actual.shoot(pulse(t));
      source.shoot(pulse(t));
      echoes.slice(t, all) = actual.now.slice(surface, all) - source.now.slice(surface, all);
      snapshots.emplace_back(ground.context(), ground.tiling(), hta::Options<2>{.codec = codec});
      snapshots.back() = source.now;
    }
  }

  /// Nothing absorbs waves here, so the pulse can also be run backwards, for an exact image.
  void backward() {
    Wave echo{hta::like(image)};
    for (index_t t = echoes.shape()[0] - 1; t >= 0; --t, snapshots.pop_back()) {
      echo.step(upper);
      echo.now.slice(surface, all) += echoes.slice(t, all);
      image += snapshots.back() * echo.now;
      exact_image += source.now * echo.now;
      exposure += hta::abs(echo.now);
      source.shoot(-pulse(t));
      swap(source.now, source.before);
      source.step(upper);
      swap(source.now, source.before);
    }
  }

  Wave source;
  Field echoes;  ///< By step and by place on the surface.
  std::vector<Field> snapshots;
  Field image = hta::like(source.now), exact_image = hta::like(image);
  Field exposure = hta::like(image);  ///< What an error of 1 in every snapshot could add up to.
};

}  // namespace imaging
