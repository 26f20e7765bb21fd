// Steps of a stencil and a kernel whose cost differs between the ranks' first shares.

#include <cstdint>
#include <hta/hta.hpp>
#include <string>

#include "common/digest.hpp"
#include "common/program.hpp"

int main(int argc, char** argv) {
  example::Program program("bench-placement", "Uneven work with fixed and moving owners.");
  std::int64_t n = 1024;
  std::int64_t steps = 40;
  std::int64_t work = 8;
  std::int64_t skew = 12;
  std::int64_t every = 1;
  std::string placement = "fixed";
  program.option("--size", n, "Points along each side", 1);
  program.option("--steps", steps, "Steps", 1);
  program.option("--work", work, "Dependent operations for each point", 1);
  program.option("--skew", skew, "The first half of the rows has so many times that", 1);
  program.option("--every", every, "Steps between calls of rebalance", 1);
  program.option("--placement", placement, "fixed, rebalance or anywhere");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    const std::int64_t tile = program.tile(128);
    hta::HTA<double, 2> U(ctx, hta::Tiling<2>::by_size({n, n}, {tile, tile}), {.overlap = 1});
    hta::random_uniform(U, 1);
    auto V = hta::like(U);
    const auto kernel = [&](hta::Tile<double, 2> u) {
      const std::int64_t count = u.origin()[0] < n / 2 ? skew * work : work;
      for (std::int64_t k = 0; k < count; ++k) {
        for (hta::index_t i = 0; i < u.extent(0); ++i) {
          for (hta::index_t j = 0; j < u.extent(1); ++j) u(i, j) = 1 / (1 + u(i, j) * u(i, j));
        }
      }
    };
    hta::index_t moved = 0;
    program.timed([&] {
      for (std::int64_t step = 1; step <= steps; ++step) {
        V = convolve(hta::box_stencil<2>(0.2, 0.2), U);
        swap(U, V);
        placement == "anywhere" ? hta::hmap(hta::anywhere, kernel, hta::inout(U))
                                : hta::hmap(kernel, hta::inout(U));
        if (placement == "rebalance" && step % every == 0)
          moved += hta::rebalance(U, V).tiles_moved;
      }
    });
    program.report("tiles_moved", moved);
    program.report("digest", example::digest(U));
    return hta::max(U).get() <= 1;
  });
}
