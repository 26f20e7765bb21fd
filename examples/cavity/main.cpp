#include <cmath>
#include <cstdint>
#include <hta/io.hpp>
#include <stdexcept>
#include <string>

#include "cavity/flow.hpp"
#include "common/digest.hpp"
#include "common/grid.hpp"
#include "common/program.hpp"

namespace {

using cavity::Field, cavity::Flow;
using hta::all, hta::index_t;

double largest(const Field& A) { return hta::max(hta::abs(A)).get(); }

/// Steps until the velocity changes by under a millionth in a unit of time. Returns the steps.
index_t run_to_steady_state(example::Program& program, Flow& flow) {
  const double tolerance = 1e-6 * (1 + flow.viscosity);
  for (index_t steps = 1;; ++steps) {
    flow.step();
    if (steps % 50 != 0) continue;
    const double rate = largest(flow.u - flow.old_u) / flow.dt;
    if (rate <= tolerance) return steps;
    // Viscosity alone would have settled it several times over by now.
    const double time = static_cast<double>(steps) * flow.dt;
    if (!std::isfinite(rate) || time > 2 / flow.viscosity) {
      throw example::Unverified(example::format(
          "no steady state by the time %g; try a larger --size or a smaller --reynolds", time));
    }
    program.progress("settling", rate < 1 ? std::log(rate) / std::log(1e-6) : 0);
  }
}

/// u, v, the pressure and the stream function, at the centres of the cells.
void write_fields(const std::string& path, const Flow& flow) {
  hta::HTA<double, 3> fields(flow.p.context(), {4, flow.n, flow.n});
  const auto store = [&](index_t k, const Field& A) {
    fields.slice(k, all, all) = hta::expand_dims(A, 0);
  };
  const auto centred = [&](const Field& A, hta::Index<2> across) -> Field {
    return 0.5 * (flow.cells(A) + hta::neighbor(flow.cells(A), across));
  };
  const Field u = centred(flow.u, {1, 0});
  store(0, u);
  store(1, centred(flow.v, {0, 1}));
  store(2, flow.p);
  store(3, flow.h * (hta::scan(u, 1) - 0.5 * u));
  hta::write_npy(path, fields);
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-cavity", "The lid-driven cavity, run to its steady state.");
  std::int64_t n = 64;
  double reynolds = 100;
  std::string output;
  program.option("--size", n, "Cells along each side", 2);
  program.option("--reynolds", reynolds, "The Reynolds number");
  program.option("--output", output, "A .npy file for u, v, the pressure and the stream function");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    if (!(reynolds >= 1e-6 && reynolds <= 1e4)) {
      throw std::invalid_argument(
          example::format("--reynolds lies between 1e-6 and 10000, not %g", reynolds));
    }
    program.require_memory((output.empty() ? 7 : 14) * sizeof(double) * std::pow(n, 2),
                           "--size " + std::to_string(n));
    if (!output.empty()) hta::require_writable(ctx, output);

    Flow flow(example::grid<double, 2>(ctx, {n, n}, program.tile(0), {.overlap = 1}), reynolds);
    index_t steps = 0;
    program.timed([&] { steps = run_to_steady_state(program, flow); });

    const auto centre_line = flow.u.slice(n / 2, all) + flow.u.slice((n + 1) / 2, all);
    const double divergence = largest(flow.divergence());
    program.report("size", n);
    program.report("reynolds", reynolds);
    program.report("steps", steps);
    program.report("u_min", hta::min(centre_line).get() / 2);
    program.report("divergence", divergence);
    program.report("digest", example::digest(flow.u));
    if (!output.empty()) write_fields(output, flow);
    return divergence * flow.h < 1e-12;
  });
}
