#pragma once

#include <hta/hta.hpp>
#include <vector>

namespace mg {

using Grid = hta::HTA<double, 3>;
using Stencil = hta::BoxStencil<3>;

// Weights of the centre, the faces, the edges and the corners.
inline constexpr Stencil A = hta::box_stencil<3>(-8.0 / 3, 0.0, 1.0 / 6, 1.0 / 12);  // Poisson
inline constexpr Stencil P = hta::box_stencil<3>(0.5, 0.25, 0.125, 0.0625);          // restriction
inline constexpr Stencil Q = hta::box_stencil<3>(1.0, 0.5, 0.25, 0.125);  // interpolation

/// The solution or correction `u` and the residual `r` on each level, the coarsest first.
struct Levels {
  std::vector<Grid> u;
  std::vector<Grid> r;
};

/// One V-cycle for A u = v with the smoother S. The finest `r` is v - A u, before and after.
inline void v_cycle(Levels& levels, const Grid& v, const Stencil& S) {
  auto& u = levels.u;
  auto& r = levels.r;
  const auto top = u.size() - 1;

  for (auto l = top; l > 0; --l) r[l - 1] = hta::coarsen(P, r[l]);
  u[0] = hta::convolve(S, r[0]);
  for (std::size_t l = 1; l < top; ++l) {
    u[l] = hta::refine(Q, u[l - 1]);
    r[l] -= hta::convolve(A, u[l]);
    u[l] += hta::convolve(S, r[l]);
  }
  u[top] += hta::refine(Q, u[top - 1]);
  r[top] = v - hta::convolve(A, u[top]);
  u[top] += hta::convolve(S, r[top]);
  r[top] = v - hta::convolve(A, u[top]);
}

/// NPB's timed section. Returns the 2-norm of the last residual; calls `begun(k)` before cycle k.
inline double solve(Levels& levels, const Grid& v, const Stencil& S, int cycles, auto begun) {
  Grid& r = levels.r.back();
  hta::Future<double> norm;
  hta::fuse(v.context(), [&] {
    r = v - hta::convolve(A, levels.u.back());
    norm = hta::norm2(r);  // unused, but part of the benchmark
    for (int cycle = 0; cycle < cycles; ++cycle) {
      begun(cycle);
      v_cycle(levels, v, S);
    }
    norm = hta::norm2(r);
  });
  return norm.get();
}

}  // namespace mg
