#include <algorithm>
#include <bit>
#include <cmath>
#include <hta/fft.hpp>
#include <string>
#include <vector>

#include "common/digest.hpp"
#include "common/program.hpp"
#include "npb/common/result.hpp"
#include "npb/ft/diffusion.hpp"
#include "npb/ft/problems.hpp"

namespace {

/// One tile for each rank of `grid`, in leaves that are `thickness` thick along `axis`.
ft::Field field(hta::Context& ctx, const hta::Index<3>& shape, const hta::Index<3>& grid, int axis,
                hta::index_t thickness) {
  hta::Index<3> tile;
  hta::Index<3> leaf = shape;
  leaf[axis] = std::min(thickness, shape[axis]);
  for (int d = 0; d < 3; ++d) {
    const hta::index_t unit = d == axis ? leaf[d] : 1;
    tile[d] = unit * (1 + (shape[d] - 1) / (unit * grid[d]));
  }
  return {
      ctx, hta::Tiling<3>::by_size(shape, tile).split(leaf), {.distribution = hta::block(grid)}};
}

bool run(example::Program& program, hta::Context& ctx, const std::string& name) {
  const ft::Problem& problem = ft::problems.at(name);
  const hta::Index<3> n = problem.shape;
  const int steps = static_cast<int>(problem.checksums.size());
  const auto points = static_cast<double>(n[0] * n[1] * n[2]);

  // The ranks form a p x q grid: slabs while each gets a leaf, and pencils after that.
  const hta::index_t planes = std::min(n[0], n[1]);
  const hta::index_t tile = program.tile(/*otherwise=*/2 * ctx.ranks() <= planes ? 2 : 1);
  const bool slabs = ctx.ranks() - 1 <= (planes - 1) / tile;
  const unsigned q = slabs ? 1 : std::bit_floor(static_cast<unsigned>(std::sqrt(ctx.ranks())));
  const unsigned p = ctx.ranks() / q;
  program.require_memory((q == 1 ? 2.1 : 3.1) * points * sizeof(ft::Complex), "class " + name);

  // Cut across different axes, so that a transform moves slabs once and pencils twice.
  ft::Field V = field(ctx, n, {p, q, 1}, 0, tile);
  ft::Field X = field(ctx, n, {1, p, q}, 1, tile);
  ft::start(V, X);  // NPB's warm-up

  bool verified = true;
  const double seconds = program.timed([&] {
    ft::start(V, X);
    for (int t = 1; t <= steps; ++t) {
      ft::evolve(X, V, t);
      const ft::Complex sum = ft::checksum(X);
      const ft::Complex reference = problem.checksums[t - 1];
      verified = verified && std::abs(sum - reference) <= 1e-12 * std::abs(reference);
      program.print(
          example::format(" T =%5d     Checksum =%22.12E%22.12E", t, sum.real(), sum.imag()));
      program.progress("steps", 1.0 * t / steps);
    }
  });

  program.report("digest", example::digest(X));
  const double log = std::log(points);
  const double operations = points * (14.8157 + 7.19641 * log + (5.23518 + 7.21113 * log) * steps);
  return npb::report(program,
                     {"FT", name, {n[2], n[1], n[0]}, steps, seconds, operations, verified});
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-ft", "NAS FT: a spectral solution of the 3-D diffusion equation.");
  std::string name = "S";
  program.choice("--class", name, {"S", "W", "A", "B", "C"}, "The problem size");
  return program.run(argc, argv, [&](hta::Context& ctx) { return run(program, ctx, name); });
}
