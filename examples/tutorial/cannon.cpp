// Cannon's matrix product: on a square grid of tiles, multiply the tiles that meet, pass those of
// A to the left and those of B upwards, and repeat.

#include <hta/hta.hpp>
#include <hta/mpi.hpp>
#include <iostream>

using hta::all, hta::index_t;

int main() {
  hta::Context ctx(hta::default_executor());
  constexpr index_t grid = 4;
  constexpr index_t tile = 32;
  constexpr index_t n = grid * tile;

  hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({n, n}, {tile, tile}));
  auto B = hta::like(A);
  auto C = hta::like(A);
  hta::generate(A, [](hta::Index<2> i) { return static_cast<double>(i[0] + i[1]); });
  hta::generate(B, [](hta::Index<2> i) { return static_cast<double>(i[0] - i[1]); });

  const auto multiply = [](hta::Tile<double, 2> c, hta::Tile<const double, 2> a,
                           hta::Tile<const double, 2> b) {
    for (index_t i = 0; i < c.extent(0); ++i) {
      for (index_t k = 0; k < a.extent(1); ++k) {
        for (index_t j = 0; j < c.extent(1); ++j) c(i, j) += a(i, k) * b(k, j);
      }
    }
  };

  // Skew, so that the tiles at (i, j) are A(i, k) and B(k, j) with k = i + j.
  for (index_t i = 1; i < grid; ++i) {
    A(i, all) = hta::circshift(A(i, all), {0, -i * tile});
    B(all, i) = hta::circshift(B(all, i), {-i * tile, 0});
  }
  for (index_t step = 0; step < grid; ++step) {
    hta::hmap(multiply, hta::inout(C), hta::in(A), hta::in(B));
    A = hta::circshift(A, {0, -tile});
    B = hta::circshift(B, {-tile, 0});
  }

  // The sum over k of (i + k)(k - j), in closed form.
  auto exact = hta::like(C);
  hta::generate(exact, [](hta::Index<2> i) {
    constexpr index_t sum = n * (n - 1) / 2;
    constexpr index_t sum_of_squares = n * (n - 1) * (2 * n - 1) / 6;
    return static_cast<double>(sum_of_squares + (i[0] - i[1]) * sum - n * i[0] * i[1]);
  });
  const double error = hta::max(hta::abs(C - exact)).get();
  if (ctx.rank() == 0) std::cout << "largest error: " << error << '\n';
  return error == 0 ? 0 : 1;
}
