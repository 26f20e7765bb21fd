#pragma once

#include <algorithm>
#include <cmath>
#include <hta/fft.hpp>
#include <numbers>
#include <utility>

// Incompressible flow in the unit square, whose lid at y = 1 moves at speed 1. The pressure lives
// in n x n cells, and each velocity on the faces across it.

namespace cavity {

using Field = hta::HTA<double, 2>;
using hta::neighbor, hta::range, hta::wall;

struct Flow {
  /// `pressure` has an overlap of 1.
  Flow(Field pressure, double reynolds) : p(std::move(pressure)), viscosity(1 / reynolds) {
    hta::generate(inverse_laplacian, [&](hta::Index<2> k) {
      const auto half = [&](int d) {
        return std::pow(std::sin(std::numbers::pi * k[d] * h / 2), 2);
      };
      return k[0] + k[1] == 0 ? 0 : -h * h / 4 / (half(0) + half(1));
    });
  }

  /// The part of a field that has one value for each cell, or for each face between two cells.
  auto cells(auto& A) const { return A.slice(range(0, n), range(0, n)); }
  auto inner(auto& A, int d) const { return A.slice(range(1 - d, n), range(d, n)); }

  auto divergence() const {
    return (neighbor(cells(u), {1, 0}) - cells(u) + neighbor(cells(v), {0, 1}) - cells(v)) / h;
  }

  /// A step of the momentum along axis `d`, without the pressure.
  void transport(Field& next, const Field& along, const Field& across, int d) const {
    const hta::Index<2> ahead{1 - d, d}, behind{d - 1, -d}, above{d, 1 - d}, below{-d, d - 1};
    const auto a = inner(along, d), b = inner(across, d);
    const auto normal = hta::pow(a + neighbor(a, ahead), 2);
    const auto shear = (a + neighbor(a, below)) * (b + neighbor(b, behind));
    const auto inflow = neighbor(normal, behind) - normal + shear - neighbor(shear, above);
    const double k = dt * viscosity / (h * h);
    inner(next, d) = convolve(hta::box_stencil<2>(1 - 4 * k, k), a) + dt / (4 * h) * inflow;
  }

  /// Chorin's projection. Afterwards `old_u` and `old_v` have the step before.
  void step() {
    swap(u, old_u);
    swap(v, old_v);
    transport(u, old_u, old_v, 0);
    transport(v, old_v, old_u, 1);
    p = divergence() / dt;
    p = hta::dct(p);
    p *= inverse_laplacian;
    p = hta::idct(p);
    inner(u, 0) -= dt / h * (inner(p, 0) - neighbor(inner(p, 0), {-1, 0}));
    inner(v, 1) -= dt / h * (inner(p, 1) - neighbor(inner(p, 1), {0, -1}));
  }

  Field p;
  double viscosity;
  hta::index_t n = p.shape()[0];
  double h = 1.0 / static_cast<double>(n);
  double dt = 0.8 * std::min(h * h / (4 * viscosity), 2 * viscosity);
  Field u = hta::staggered(p, {0}, {wall(0.0), hta::sides(wall(0.0), wall(1.0))});
  Field v = hta::staggered(p, {1}, wall(0.0));
  Field old_u = hta::like(u), old_v = hta::like(v), inverse_laplacian = hta::like(p);
};

}  // namespace cavity
