#include <algorithm>
#include <cmath>
#include <hta/fft.hpp>
#include <string>
#include <vector>

#include "common/digest.hpp"
#include "common/grid.hpp"
#include "common/program.hpp"
#include "npb/common/result.hpp"
#include "npb/ft/diffusion.hpp"
#include "npb/ft/problems.hpp"

namespace {

bool run(example::Program& program, hta::Context& ctx, const std::string& name) {
  const ft::Problem& problem = ft::problems.at(name);
  const hta::Index<3> n = problem.shape;
  const int steps = static_cast<int>(problem.checksums.size());
  const auto points = static_cast<double>(n[0] * n[1] * n[2]);

  program.require_memory(2.1 * points * sizeof(ft::Complex), "class " + name);
  // Dealt out along different axes while there are tiles enough, so that a transform moves its data
  // once and not twice.
  const hta::index_t tile = program.tile(0);
  const hta::Index<3> tiles =
      ft::Field(ctx, n, {.present = [](hta::Index<3>) { return false; }}).tiles();
  const bool slabs = tile == 0 && ctx.ranks() <= std::min(tiles[0], tiles[1]);
  const auto field = [&](int axis) {
    hta::Index<3> ranks{1, 1, 1};
    ranks[axis] = ctx.ranks();
    return example::grid<ft::Complex, 3>(ctx, n, tile, {slabs ? hta::block(ranks) : hta::block()},
                                         axis);
  };
  ft::Field V = field(0);
  ft::Field X = field(1);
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
