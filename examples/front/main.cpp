#include <cmath>
#include <cstdint>
#include <numbers>
#include <stdexcept>
#include <string>

#include "common/digest.hpp"
#include "common/program.hpp"
#include "front/flame.hpp"

namespace {

using front::Placement;

Placement placement_named(const std::string& name) {
  if (name == "fixed") return Placement::fixed;
  if (name == "rebalance") return Placement::rebalance;
  if (name == "anywhere") return Placement::anywhere;
  throw std::invalid_argument("--placement is fixed, rebalance or anywhere, not " + name);
}

/// Of the quarter circle that has the burnt area.
double radius_of(const front::Flame& flame) {
  return std::sqrt(hta::sum(flame.u).get() * 4 / std::numbers::pi);
}

/// Curvature slows a front by the diffusivity over its radius.
double expected_radius(double radius, std::int64_t steps) {
  for (; steps > 0; --steps) radius += front::dt * (front::speed - 1 / radius);
  return radius;
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-front", "A flame front, whose cost moves across the grid.");
  std::int64_t n = 384;
  std::int64_t steps = 0;
  std::int64_t substeps = 100;
  std::string name = "rebalance";
  program.option("--size", n, "Cells along each side", 64);
  program.option("--steps", steps, "Time steps; by default 6 for each cell of a side", 1);
  program.option("--substeps", substeps, "Of the source term in a step, where it burns", 20);
  program.option("--placement", name, "fixed, rebalance or anywhere");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    const Placement placement = placement_named(name);
    program.require_memory(3 * sizeof(double) * std::pow(n, 2), "--size " + std::to_string(n));
    if (steps == 0) steps = 6 * n;
    if (steps > 6 * n) {
      throw std::invalid_argument("after " + std::to_string(6 * n) +
                                  " --steps the front nears the far walls; raise --size");
    }
    const std::int64_t tile = program.tile(32);
    front::Flame flame({ctx,
                        hta::Tiling<2>::by_size({n, n}, {tile, tile}),
                        {.overlap = 1, .boundary = hta::mirror}},
                       static_cast<double>(n) / 4);
    const double start = ctx.is_dry_run() ? 0 : radius_of(flame);
    program.timed([&] {
      for (std::int64_t step = 0; step < steps; ++step) {
        flame.step(placement, {substeps});
        program.progress("burning", static_cast<double>(step) / static_cast<double>(steps));
      }
    });

    const double radius = radius_of(flame);
    const double expected = expected_radius(start, steps);
    program.report("size", n);
    program.report("steps", steps);
    program.report("placement", name);
    program.report("tiles_moved", flame.tiles_moved);
    program.report("radius", radius);
    program.report("expected_radius", expected);
    program.report("digest", example::digest(flame.u));
    return std::abs(radius - expected) < 0.03 * (expected - start);
  });
}
