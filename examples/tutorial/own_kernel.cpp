// Your own kernels: hmap runs one on every leaf, and map_reduce combines what they return.
// This counts the steps that points of the complex plane take to leave the Mandelbrot set.

#include <array>
#include <complex>
#include <hta/hta.hpp>
#include <hta/mpi.hpp>
#include <iostream>

namespace {

constexpr hta::index_t n = 256;
constexpr int limit = 64;
using Histogram = std::array<hta::index_t, limit + 1>;

int escape_time(hta::index_t row, hta::index_t column) {
  const std::complex<double> c(4.0 * column / n - 2, 4.0 * row / n - 2);
  std::complex<double> z = 0;
  int steps = 0;
  for (; steps < limit && std::norm(z) <= 4; ++steps) z = z * z + c;
  return steps;
}

}  // namespace

int main() {
  hta::Context ctx(hta::default_executor());
  // The slow tiles lie together in the middle; a cyclic distribution shares them out.
  hta::HTA<int, 2> steps(ctx, hta::Tiling<2>::by_size({n, n}, {32, 32}),
                         {.distribution = hta::cyclic()});

  // A kernel sees one tile, indexed from zero. origin() says where the tile lies.
  const auto iterate = [](hta::Tile<int, 2> tile) {
    for (hta::index_t i = 0; i < tile.extent(0); ++i) {
      for (hta::index_t j = 0; j < tile.extent(1); ++j) {
        tile(i, j) = escape_time(tile.origin()[0] + i, tile.origin()[1] + j);
      }
    }
  };
  hta::hmap(iterate, hta::out(steps));

  const auto count = [](hta::Tile<const int, 2> tile) {
    Histogram counts{};
    for (hta::index_t i = 0; i < tile.extent(0); ++i) {
      for (hta::index_t j = 0; j < tile.extent(1); ++j) ++counts[tile(i, j)];
    }
    return counts;
  };
  const auto add = [](Histogram left, const Histogram& right) {
    for (int bin = 0; bin <= limit; ++bin) left[bin] += right[bin];
    return left;
  };
  const Histogram counts = hta::map_reduce(Histogram{}, add, count, hta::in(steps)).get();

  // The set's area is near 1.51; a finite limit counts a little more.
  const double area = 16.0 * counts[limit] / (n * n);
  if (ctx.rank() == 0) std::cout << "area: " << area << '\n';
  return area > 1.5 && area < 1.65 ? 0 : 1;
}
