#include <algorithm>
#include <cmath>
#include <hta/io.hpp>
#include <stdexcept>
#include <string>

#include "common/checkpoints.hpp"
#include "common/digest.hpp"
#include "common/program.hpp"
#include "lulesh/files.hpp"
#include "lulesh/mesh.hpp"
#include "lulesh/verify.hpp"

namespace {

using example::format;
using hta::index_t;
using lulesh::Mesh;

struct Settings {
  index_t size = 30;
  index_t iterations = -1;
  bool print_cycles = false;
  bool quiet = false;
  index_t regions = -1;  // and their balance and cost
  std::string output;
};

/// The clock of a cycle depends only on the cycle before it, so reading it leaves a cycle queued.
void run_cycles(example::Program& program, Mesh& mesh, index_t most, bool print_cycles,
                const example::Checkpoints& checkpoints) {
  for (auto now = mesh.clock.get(); now.t < lulesh::end_time && mesh.cycles < most;) {
    mesh.cycle();
    now = mesh.clock.get();
    if (now.failed) break;
    if (print_cycles)
      program.print(format("cycle = %ld, time = %e, dt=%e", mesh.cycles, now.t, now.dt));
    program.progress("cycling",
                     std::max(now.t / lulesh::end_time,
                              static_cast<double>(mesh.cycles) / static_cast<double>(most)));
    if (checkpoints.due(mesh.cycles) && mesh.Tc.get() >= 0) lulesh::save(checkpoints.path(), mesh);
  }
  lulesh::require_no_error(mesh);
}

/// With the labels of the reference's report, for the scripts that read them.
void print_report(example::Program& program, const lulesh::Outcome& outcome,
                  const lulesh::Asymmetry& asymmetry, double seconds, double fom) {
  const auto line = [&](int indent, int width, const char* label, const std::string& value) {
    program.print(format("%*s%-*s = %s", indent, "", width, label, value.c_str()));
  };
  program.print("Run completed:");
  line(3, 19, "Problem size", format(" %ld", outcome.n));
  line(3, 19, "MPI tasks", format(" %d", program.ranks()));
  line(3, 19, "Iteration count", format(" %ld", outcome.cycles));
  line(3, 19, "Final Origin Energy", format("% e", outcome.origin_energy));
  program.print("   Testing Plane 0 of Energy Array on rank 0:");
  line(8, 12, "MaxAbsDiff", format("%e", asymmetry.largest));
  line(8, 12, "TotalAbsDiff", format("%e", asymmetry.total));
  line(8, 12, "MaxRelDiff", format("%e\n", asymmetry.relative));
  line(0, 20, "Elapsed time", format("%10.2g (s)", seconds));
  line(0, 20, "Grind time (us/z/c)",
       format("%10.8g (per dom)  (%10.8g overall)", fom > 0 ? 1e3 / fom : 0, seconds));
  line(0, 20, "FOM", format("%10.8g (z/s)\n", fom));
}

bool check(example::Program& program, const Mesh& mesh, double seconds, index_t timed_cycles) {
  const lulesh::Outcome outcome = lulesh::outcome_of(mesh);
  const lulesh::Outcome* known = lulesh::reference_for(outcome);
  const lulesh::Asymmetry asymmetry(mesh);
  const double balance = (outcome.internal_energy + outcome.kinetic_energy / mesh.V0) / mesh.E0;
  const double fom = std::pow(mesh.n, 3) * static_cast<double>(timed_cycles) / (1e3 * seconds);
  print_report(program, outcome, asymmetry, seconds, fom);
  program.report("size", mesh.n);
  program.report("cycles", outcome.cycles);
  program.report("time", outcome.time);
  program.report("origin_energy", outcome.origin_energy);
  program.report("internal_energy", outcome.internal_energy);
  program.report("kinetic_energy", outcome.kinetic_energy);
  program.report("asymmetry", asymmetry.relative);
  program.report("energy_balance", balance);
  program.report("fom", fom);
  program.report("checked_by", known != nullptr
                                   ? "the reference's values, symmetry and energy balance"
                                   : "symmetry and energy balance only");
  program.report("digest",
                 example::digest_values(example::digest(mesh.e) + example::digest(mesh.x[0])));
  // The hourglass damping takes energy away for good.
  return asymmetry.relative <= 1e-8 && balance > 0.7 && balance < 1.05 &&
         (known == nullptr || lulesh::agrees(outcome, *known));
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-lulesh", "LULESH 2.0: a Sedov blast by Lagrangian hydrodynamics.");
  Settings settings;
  program.option("-s,--size", settings.size, "Elements along the edge of the whole mesh");
  program.option("-i,--iterations", settings.iterations,
                 "The most cycles (default: to the time 0.01)", 0);
  program.flag("-p", settings.print_cycles, "Print the time and its step after each cycle");
  program.flag("-q", settings.quiet, "Print nothing but errors and --json");
  for (const char* name : {"-r", "-b", "-c"})
    program.option(name, settings.regions, "Accepted as in the reference; it changes nothing", 0);
  program.option("--output", settings.output,
                 "An HDF5 file for the fields, and beside it an .xdmf file");
  const example::Checkpoints checkpoints(program, 500, "cycles");

  return program.run(argc, argv, [&](hta::Context& ctx) {
    if (settings.quiet) program.be_quiet();
    if (settings.regions >= 0)
      program.print("-r, -b and -c change no result here, and add no artificial work.");
    const double fields = checkpoints.path().empty() ? 26 : 37;
    program.require_memory(
        fields * sizeof(double) * std::pow(static_cast<double>(settings.size) + 3, 3),
        "--size " + std::to_string(settings.size));
    if (!checkpoints.path().empty()) hta::require_writable(ctx, checkpoints.path());
    if (!settings.output.empty()) {
      hta::require_writable(ctx, settings.output);
      hta::require_writable(ctx, lulesh::description_path(settings.output));
    }
    const index_t most = settings.iterations >= 0 ? settings.iterations
                         : ctx.is_dry_run()       ? 10
                                                  : 9'999'999;

    Mesh mesh(ctx, settings.size, program.tile(0));
    if (checkpoints.exists(ctx)) {
      lulesh::load(checkpoints.path(), mesh);
      if (mesh.cycles > most) {
        throw std::invalid_argument(format("%s is at cycle %ld, past --iterations",
                                           checkpoints.path().c_str(), mesh.cycles));
      }
      program.report("restarted_at", mesh.cycles);
    }
    const index_t first = mesh.cycles;
    const double seconds =
        program.timed([&] { run_cycles(program, mesh, most, settings.print_cycles, checkpoints); });

    const bool saved = mesh.cycles > first && checkpoints.due(mesh.cycles);
    if (!checkpoints.path().empty() && !saved) lulesh::save(checkpoints.path(), mesh);
    const bool verified = check(program, mesh, seconds, mesh.cycles - first);
    if (!settings.output.empty()) {
      lulesh::save(settings.output, mesh);
      lulesh::describe(settings.output, mesh);
    }
    return verified;
  });
}
