#pragma once

#include <array>
#include <cmath>
#include <hta/hta.hpp>

#include "common/grid.hpp"
#include "lulesh/physics.hpp"

namespace lulesh {

using hta::all, hta::index_t;
using Field = hta::HTA<double, 3>;
using Fields = std::array<Field, 3>;

inline Fields three_like(const Field& A) { return {hta::like(A), hta::like(A), hta::like(A)}; }

inline auto vec(const auto& A, const auto& B, const auto& C) {
  return hta::map(hta::vectorised([](Real a, Real b, Real c) { return Vec{a, b, c}; }), A, B, C);
}

inline auto vec(const Fields& A) { return vec(A[0], A[1], A[2]); }

/// Each component from the element that is `step` further along that component's axis.
inline auto along_axes(const Fields& g, index_t step) {
  return vec(hta::neighbor(g[0], {0, 0, step}), hta::neighbor(g[1], {0, step, 0}),
             hta::neighbor(g[2], {step, 0, 0}));
}

/// A Sedov blast in one octant. Element or node (i, j, k) has the index {k, j, i}.
struct Mesh {
  index_t n;
  double V0 = std::pow(1.125 / static_cast<double>(n), 3);
  double E0 = 3.948746e7 * std::pow(static_cast<double>(n) / 45, 3);

  Field e;
  Field p = hta::like(e), q = hta::like(e), cs = hta::like(e), v = hta::like(e);
  Field w = hta::like(e), L = hta::like(e), r = hta::like(e), limit = hta::like(e);
  Fields k = three_like(e);
  Fields g;
  Field M = hta::staggered(e, {0, 1, 2});
  Fields x = three_like(M), u = three_like(M), F = three_like(M);

  index_t cycles = 0;
  hta::Future<Clock> clock = Clock{0, 0.5 * std::cbrt(V0) / std::sqrt(2 * E0), false};
  hta::Future<double> Tc = no_limit, Th = no_limit;

  Mesh(hta::Context& ctx, index_t size, index_t tile)
      : n(size),
        e(example::grid<double, 3>(ctx, {n, n, n}, tile, {.overlap = 1})),
        g(three_like(example::grid<double, 3>(
            ctx, {n, n, n}, tile,
            {.overlap = 1, .boundary = hta::sides(hta::mirror, hta::fixed(0.0))}))) {
    for (int a = 0; a < 3; ++a) {
      hta::generate(x[a], [&](hta::Index<3> at) {
        return 1.125 * static_cast<double>(at[2 - a]) / static_cast<double>(n);
      });
    }
    v = 1.0;
    e.set({0, 0, 0}, E0);
    const auto eighths = [](double V) { return std::array{V, V, V, V, V, V, V, V}; };
    M = hta::sum_corners(hta::map(eighths, V0 / 8 * v));
  }

  void cycle() {
    clock = hta::map(time_step, clock, Tc, Th, ++cycles == 1);
    hta::fuse(e.context(), [&] {
      hta::tie(F[0], F[1], F[2]) = hta::sum_corners(
          hta::map(corner_forces, hta::corners(vec(x)), hta::corners(vec(u)), p, q, cs, v, V0));
      F[0].slice(all, all, 0) = 0.0;
      F[1].slice(all, 0, all) = 0.0;
      F[2].slice(0, all, all) = 0.0;
      hta::tie(u[0], u[1], u[2], x[0], x[1], x[2]) =
          hta::map(move_node, vec(F), M, vec(u), vec(x), clock);
      hta::tie(w, L, r, g[0], g[1], g[2], k[0], k[1], k[2]) =
          hta::map(kinematics, hta::corners(vec(x)), hta::corners(vec(u)), V0, clock);
      const auto Q = hta::map(viscosity, along_axes(g, -1), vec(g), along_axes(g, 1), vec(k), w, r);
      hta::tie(e, p, q, cs, v, limit) =
          hta::map(update_gas, Q, w, L, r, e, p, q, v, limit, static_cast<double>(cycles));
      Tc = hta::min(limit);
      Th = hta::map(hydro_limit, hta::max(hta::abs(r)));
    });
  }
};

}  // namespace lulesh
