#include <algorithm>
#include <cmath>
#include <cstdint>
#include <hta/tensor.hpp>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/checkpoints.hpp"
#include "common/digest.hpp"
#include "common/job.hpp"
#include "common/program.hpp"
#include "tce/memory.hpp"
#include "tce/restart.hpp"
#include "tce/solver.hpp"

namespace {

using example::format;

constexpr double converged_residual = 1e-9;
/// Loosely converged Hartree-Fock leaves about 1e-4; other orbitals give 1e-2 or more.
constexpr double largest_fock_coupling = 5e-4;

struct Settings {
  std::string path;
  std::string method = "ccsd";
  std::int64_t frozen = 0;
  std::int64_t max_memory = 0;
  std::int64_t max_iterations = 0;
  bool no_reuse = false;
};

void limit_memory(example::Program& program, hta::Context& ctx, const Settings& settings,
                  const tce::Basis& basis) {
  const tce::MemoryNeed need(ctx, basis, settings.method);
  const std::int64_t budget = settings.max_memory > 0 ? settings.max_memory : need.usual();
  if (budget < need.least()) {
    throw std::invalid_argument(
        format("--max-memory is too small: this run needs %.0fM on each of its %d ranks",
               std::ceil(static_cast<double>(need.least()) / tce::mebibyte), ctx.ranks()));
  }
  program.require_memory(static_cast<double>(need.least()) * ctx.ranks(), settings.path);
  hta::TensorLimits limits = need.limits(budget);
  if (settings.no_reuse) limits.reuse_bytes = 0;
  hta::set_tensor_limits(ctx, limits);
}

std::string listed(std::vector<int> orbitals) {
  std::sort(orbitals.begin(), orbitals.end());
  std::string text;
  for (const int p : orbitals) text += format(" %d", p + 1);
  return text;
}

/// For the first likely occupation that satisfies the Hartree-Fock equations.
std::unique_ptr<tce::Hamiltonian> load(example::Program& program, hta::Context& ctx,
                                       const Settings& settings) {
  const tce::Fcidump file(settings.path);
  const tce::Orbitals orbitals(file);
  if (settings.frozen > file.electrons() / 2) {
    throw std::invalid_argument(
        format("--frozen is more than the %d occupied orbitals", file.electrons() / 2));
  }
  // Small tiles store and compute less of each symmetric pair; large ones make fewer blocks.
  const std::int64_t tile = program.tile(std::clamp(orbitals.count() / 6, 12, 20));
  double least_coupling = INFINITY;
  for (const std::vector<int>& filled : orbitals.likely_occupations()) {
    const tce::Basis basis(orbitals, filled, static_cast<int>(settings.frozen), tile);
    limit_memory(program, ctx, settings, basis);
    auto hamiltonian = std::make_unique<tce::Hamiltonian>(ctx, file, orbitals, basis);
    const double coupling = hamiltonian->largest_coupling();
    least_coupling = std::min(least_coupling, coupling);
    if (coupling > largest_fock_coupling) continue;
    program.print(format("%d orbitals; occupied:", orbitals.count()) + listed(filled));
    return hamiltonian;
  }
  throw std::invalid_argument(
      settings.path +
      format(": the orbitals are not restricted Hartree-Fock, or integrals are missing: the Fock "
             "matrix couples occupied and virtual orbitals by %.1e",
             least_coupling));
}

/// Over all ranks, which have just waited.
std::int64_t total(hta::index_t count) {
  return static_cast<std::int64_t>(example::job_sum(static_cast<double>(count)));
}

bool run(example::Program& program, hta::Context& ctx, const Settings& settings,
         const example::Checkpoints& checkpoints) {
  const std::unique_ptr<tce::Hamiltonian> hamiltonian = load(program, ctx, settings);
  tce::Solver solver(ctx, *hamiltonian, settings.method);
  program.print("iteration   residual   correlation energy");
  // A dry run sees no residual, so it plays every iteration that it may.
  const bool dry = ctx.is_dry_run();
  const std::int64_t usual_limit = dry ? 20 : 100;
  const std::int64_t limit = settings.max_iterations > 0 ? settings.max_iterations : usual_limit;
  tce::Iteration last;
  const tce::Restart restart(checkpoints.path(), settings.method, hamiltonian->scf_energy);
  const std::int64_t done = checkpoints.exists(ctx) ? restart.load(solver) : 0;
  if (done > 0) program.report("restarted_at", done);
  std::int64_t iterations = done;
  const double seconds = program.timed([&] {
    do {
      last = solver.iterate();
      program.print(format("%9d   %.2e   %18.12f", static_cast<int>(++iterations), last.residual,
                           last.energy));
      if (checkpoints.due(iterations)) restart.save(solver, iterations);
    } while ((dry || last.residual >= converged_residual) && iterations < limit);
  });

  std::vector<double> result = hta::gather(solver.singles());
  result.insert(result.end(), {last.energy, last.residual, hta::norm2(solver.doubles()).get()});
  const hta::TensorStats stats = hta::tensor_stats(ctx);
  ctx.wait();
  program.report("method", settings.method);
  program.report("scf_energy", hamiltonian->scf_energy);
  program.report("correlation_energy", last.energy);
  program.report("total_energy", hamiltonian->scf_energy + last.energy);
  program.report("iterations", iterations);
  program.report("seconds_per_iteration", seconds / static_cast<double>(iterations - done));
  program.report("blocks_made", total(stats.blocks_made));
  program.report("blocks_reused", total(stats.blocks_reused));
  program.report("digest", example::digest_values(result));
  if (last.residual < converged_residual && std::isfinite(last.energy)) return true;
  throw example::Unverified(format("no convergence: the residual is %.1e after %d iterations",
                                   last.residual, static_cast<int>(iterations)));
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-tce", "MP2, CC2 or CCSD from the integrals in an FCIDUMP file.");
  Settings settings;
  program.option("FCIDUMP", settings.path, "Integrals over restricted Hartree-Fock orbitals");
  program.require("FCIDUMP");
  program.choice("--method", settings.method, {"mp2", "cc2", "ccsd"}, "The correlation method");
  program.option("--frozen", settings.frozen, "Leave this many of the lowest orbitals uncorrelated",
                 0);
  program.byte_size("--max-memory", settings.max_memory, "The memory of each rank, such as 2G");
  program.option("--max-iterations", settings.max_iterations,
                 "Give up after this many; by default 100");
  program.flag("--no-reuse", settings.no_reuse, "Permute or expand a block each time it is read");
  example::Checkpoints checkpoints(program, 1, "iterations");
  return program.run(argc, argv,
                     [&](hta::Context& ctx) { return run(program, ctx, settings, checkpoints); });
}
