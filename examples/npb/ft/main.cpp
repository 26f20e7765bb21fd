#include <algorithm>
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

/// One slab across `axis` for each rank, in leaves that are `tile` thick on any number of ranks.
hta::Tiling<3> slabs(const hta::Index<3>& shape, int axis, hta::index_t tile, int ranks) {
  hta::Index<3> slab = shape;
  hta::Index<3> leaf = shape;
  leaf[axis] = std::min(tile, shape[axis]);
  slab[axis] = leaf[axis] * (1 + (shape[axis] - 1) / (leaf[axis] * ranks));
  return hta::Tiling<3>::by_size(shape, slab).split(leaf);
}

bool run(example::Program& program, hta::Context& ctx, const std::string& name) {
  const ft::Problem& problem = ft::problems.at(name);
  const hta::Index<3> n = problem.shape;
  const int steps = static_cast<int>(problem.checksums.size());
  const auto points = static_cast<double>(n[0] * n[1] * n[2]);
  program.require_memory(2.1 * points * sizeof(ft::Complex), "class " + name);

  // Cut across different axes, so that each transform moves its data between ranks only once.
  ft::Field X(ctx, slabs(n, 1, program.tile(2), ctx.ranks()));
  ft::Field V(ctx, slabs(n, 0, program.tile(2), ctx.ranks()));
  ft::randomize(X);  // NPB's warm-up
  V = hta::fft(X);

  bool verified = true;
  const double seconds = program.timed([&] {
    ft::randomize(X);
    V = hta::fft(X);
    for (int t = 1; t <= steps; ++t) {
      ft::evolve(X, V, t);
      const ft::Complex sum = ft::checksum(X).get();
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
