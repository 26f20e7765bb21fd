// Shadows: a pulse spreads by the wave equation and leaves through absorbing edges.

#include <cmath>
#include <hta/hta.hpp>
#include <hta/mpi.hpp>
#include <iostream>
#include <utility>

using hta::all, hta::index_t;

int main() {
  hta::Context ctx(hta::default_executor());
  constexpr index_t n = 96;
  constexpr double c = 0.5;  // cells per step
  constexpr double width = 4;

  const auto tiling = hta::Tiling<2>::by_count({n, n}, {2, 2}).split({16, 48});
  hta::HTA<double, 2> U(ctx, tiling, {.overlap = 1});
  hta::generate(U, [](hta::Index<2> i) {
    return std::exp(-std::pow(std::hypot(i[0] - 40, i[1] - 56) / width, 2));
  });
  const auto start = hta::norm2(U);

  // Leapfrog: V holds the step before U, and becomes the step after.
  const auto weights = hta::box_stencil<2>(2 - 4 * c * c, c * c);
  hta::HTA<double, 2> V = U;
  const auto step = [&] {
    V = hta::convolve(weights, U) - V;
    // Mur's condition: at each edge, waves only travel outwards.
    constexpr double m = (c - 1) / (c + 1);
    for (const auto& [edge, next] : {std::pair<index_t, index_t>{0, 1}, {n - 1, n - 2}}) {
      V.slice(edge, all) = U.slice(next, all) + m * (V.slice(next, all) - U.slice(edge, all));
      V.slice(all, edge) = U.slice(all, next) + m * (V.slice(all, next) - U.slice(all, edge));
    }
    swap(U, V);
  };
  hta::fuse(ctx, [&] {
    for (int k = 0; k < 300; ++k) step();
  });

  // Edges that reflect would keep about 0.7 of the norm.
  const double left = (hta::norm2(U) / start).get();
  if (ctx.rank() == 0) std::cout << "what is left of the pulse: " << left << '\n';
  return left < 0.05 ? 0 : 1;
}
