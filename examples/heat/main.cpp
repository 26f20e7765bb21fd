#include <cmath>
#include <hta/hta.hpp>
#include <limits>
#include <string>

#include "common/digest.hpp"
#include "common/grid.hpp"
#include "common/program.hpp"
#include "heat/exact_solution.hpp"
#include "heat/kernels.hpp"
#include "heat/recovery.hpp"

namespace {

struct Settings {
  std::string kernel = "heat2d";
  hta::index_t size = 0;
  hta::index_t steps = 48;
  bool no_fuse = false;
};

template <class Kernel>
bool run(example::Program& program, hta::Context& ctx, const Settings& settings,
         const heat::Recovery& recovery) {
  constexpr int n = Kernel::dimensions;
  constexpr hta::index_t default_sizes[] = {64'000'000, 8000, 400};
  const hta::index_t size = settings.size > 0 ? settings.size : default_sizes[n - 1];
  const auto steps = static_cast<double>(settings.steps);
  const double points = std::pow(size, n);
  program.require_memory(2 * points * sizeof(double), "--size " + std::to_string(size));

  hta::Index<n> shape;
  for (int d = 0; d < n; ++d) shape[d] = size;
  auto U = example::grid<double, n>(ctx, shape, program.tile(0), {.overlap = 1});
  auto V = hta::like(U);
  const heat::ExactSolution<Kernel> first(size, 0);
  hta::generate(U, [&](hta::Index<n> point) { return first(point); });
  const hta::index_t done = recovery.restart<Kernel>(U, settings.steps);
  V = U;  // touches the memory before the clock starts

  const auto advance = [&](hta::index_t from, hta::index_t count) {
    heat::advance<Kernel>(U, V, count, !settings.no_fuse, [&](hta::index_t step) {
      program.progress("stepping", static_cast<double>(from + step) / steps);
    });
  };
  const double seconds =
      program.timed([&] { recovery.run<Kernel>(U, done, settings.steps, advance); });

  const heat::ExactSolution<Kernel> last(size, settings.steps);
  hta::generate(V, [&](hta::Index<n> point) { return last(point); });
  const double error = hta::max(hta::abs(U - V)).get();
  program.report("kernel", settings.kernel);
  program.report("size", size);
  program.report("steps", settings.steps);
  if (done > 0) program.report("restarted_at", done);
  program.report("gflops",
                 Kernel::flops * points * (steps - static_cast<double>(done)) / seconds * 1e-9);
  program.report("error", error);
  program.report("digest", example::digest(U));
  // Values stay below 2, and a step adds a few roundings that later steps do not amplify.
  return error <= 16 * (steps + 8) * std::numeric_limits<double>::epsilon();
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-heat",
                           "Time steps of a stencil, checked against the exact result.");
  Settings settings;
  program.choice("--kernel", settings.kernel,
                 {"heat1d", "heat2d", "heat3d", "jacobi2d", "7point3d"}, "The update formula");
  program.option("--size", settings.size, "Points along each axis; by default 64 million in all");
  program.option("--steps", settings.steps, "Time steps", 0);
  program.flag("--no-fuse", settings.no_fuse, "Sweep the whole grid once for each step");
  heat::Recovery recovery(program);
  return program.run(argc, argv, [&](hta::Context& ctx) {
    const auto with = [&]<class Kernel>(Kernel) {
      return run<Kernel>(program, ctx, settings, recovery);
    };
    if (settings.kernel == "heat1d") return with(heat::Heat<1>());
    if (settings.kernel == "heat2d") return with(heat::Heat<2>());
    if (settings.kernel == "heat3d") return with(heat::Heat<3>());
    if (settings.kernel == "jacobi2d") return with(heat::Jacobi());
    return with(heat::SevenPoint());
  });
}
