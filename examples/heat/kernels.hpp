#pragma once

#include <hta/hta.hpp>

namespace heat {

// Each kernel replaces a point by centre * itself + face * the sum of its nearest neighbours.

/// An explicit step of the heat equation, u += (the discrete Laplacian of u) / 8.
template <int N>
struct Heat {
  static constexpr int dimensions = N;
  static constexpr int flops = 2 * N + 2;
  static constexpr double face = 0.125;
  static constexpr double centre = 1 - 2 * N * face;

  static void step(hta::HTA<double, N>& V, const hta::HTA<double, N>& U) {
    V = hta::convolve(hta::box_stencil<N>(centre, face), U);
  }
};

struct Jacobi {
  static constexpr int dimensions = 2;
  static constexpr int flops = 5;
  static constexpr double face = 0.2;
  static constexpr double centre = face;

  static void step(hta::HTA<double, 2>& V, const hta::HTA<double, 2>& U) {
    using hta::neighbor;
    V = face * (U + neighbor(U, {-1, 0}) + neighbor(U, {1, 0}) + neighbor(U, {0, -1}) +
                neighbor(U, {0, 1}));
  }
};

struct SevenPoint {
  static constexpr int dimensions = 3;
  static constexpr int flops = 8;
  static constexpr double face = 0.1;
  static constexpr double centre = 0.4;

  static void step(hta::HTA<double, 3>& V, const hta::HTA<double, 3>& U) {
    using hta::neighbor;
    V = centre * U + face * (neighbor(U, {-1, 0, 0}) + neighbor(U, {1, 0, 0}) +  //
                             neighbor(U, {0, -1, 0}) + neighbor(U, {0, 1, 0}) +  //
                             neighbor(U, {0, 0, -1}) + neighbor(U, {0, 0, 1}));
  }
};

/// Advances U by `steps` steps, with V as scratch. Calls `begun(k)` before step k.
template <class Kernel, class Grid>
void advance(Grid& U, Grid& V, hta::index_t steps, bool fused, auto begun) {
  const auto all_steps = [&] {
    for (hta::index_t step = 0; step < steps; ++step) {
      begun(step);
      Kernel::step(V, U);
      swap(U, V);
    }
  };
  if (fused) {
    hta::fuse(U.context(), all_steps);
  } else {
    all_steps();
  }
}

}  // namespace heat
