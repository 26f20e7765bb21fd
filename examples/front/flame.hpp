#pragma once

#include <cmath>
#include <hta/hta.hpp>

// A flame that spreads from a corner of an insulated square. The temperature u diffuses, and rises
// through a radical r, which lives for a time tau that is much shorter than a step:
//
//     u' = laplacian(u) + r        tau r' = k u^2 (1 - u) - r
//
// As tau goes to 0 this is Zeldovich's equation, whose plane fronts move at sqrt(k / 2).

namespace front {

using Field = hta::HTA<double, 2>;
using Leaf = hta::Tile<double, 2>;

inline constexpr double k = 0.5;
inline constexpr double dt = 0.2;
inline const double speed = std::sqrt(k / 2);

/// The source term over one step. It takes its `substeps`, each of tau / 2, only where it burns.
struct React {
  hta::index_t substeps;

  void operator()(Leaf temperature, Leaf radical) const {
    const double h = dt / static_cast<double>(substeps);
    for (hta::index_t i = 0; i < temperature.extent(0); ++i) {
      for (hta::index_t j = 0; j < temperature.extent(1); ++j) {
        double u = temperature(i, j), r = radical(i, j);
        if (u * u * (1 - u) < 1e-5) continue;
        for (hta::index_t s = 0; s < substeps; ++s) {
          r += 0.5 * (k * u * u * (1 - u) - r);
          u += h * r;
        }
        temperature(i, j) = u;
        radical(i, j) = r;
      }
    }
  }
};

enum class Placement { fixed, rebalance, anywhere };

struct Flame {
  /// `temperature` has an overlap of 1, and mirrors for boundaries.
  Flame(Field temperature, double radius) : u(std::move(temperature)) {
    hta::generate(u, [&](hta::Index<2> i) {
      return 1 / (1 + std::exp(speed * (std::hypot(i[0] + 0.5, i[1] + 0.5) - radius)));
    });
    r = k * u * u * (1 - u);
  }

  void step(Placement placement, React react) {
    swap(u, old);
    u = convolve(hta::box_stencil<2>(1 - 4 * dt, dt), old);
    if (placement == Placement::anywhere) {
      hta::hmap(hta::anywhere, react, hta::inout(u), hta::inout(r));
    } else {
      hta::hmap(react, hta::inout(u), hta::inout(r));
    }
    if (placement == Placement::rebalance && ++steps % 10 == 0)
      tiles_moved += hta::rebalance(u, old, r).tiles_moved;
  }

  Field u;
  Field old = hta::like(u), r = hta::like(u);
  hta::index_t steps = 0, tiles_moved = 0;
};

}  // namespace front
