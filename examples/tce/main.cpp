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
#include "tce/reference.hpp"
#include "tce/restart.hpp"
#include "tce/solver.hpp"

namespace {

using example::format;

constexpr double converged_residual = 1e-9;

struct Settings {
  std::string path;
  std::string method = "ccsd";
  std::string occupied;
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

/// Reports the determinant before any work is done on it.
tce::Reference choose_reference(example::Program& program, const Settings& settings,
                                const tce::Orbitals& orbitals) {
  if (settings.frozen > orbitals.pairs()) {
    throw std::invalid_argument(
        format("--frozen is more than the %d occupied orbitals", orbitals.pairs()));
  }
  const tce::Reference reference(orbitals, settings.path, settings.occupied,
                                 static_cast<int>(settings.frozen));
  if (!reference.is_hartree_fock() && settings.method != "ccsd") {
    throw std::invalid_argument("--method " + settings.method +
                                " needs a Hartree-Fock reference, and --occupied " +
                                settings.occupied + " is none; ccsd takes any determinant");
  }
  program.print(format("%d orbitals; occupied: ", orbitals.count()) + reference.listed());
  program.report("occupied", reference.numbers());
  std::string notes;
  for (const std::string& note : reference.notes()) {
    program.print("note: " + note);
    notes += (notes.empty() ? "" : "; ") + note;
  }
  if (!notes.empty()) program.report("note", notes);
  return reference;
}

struct Problem {
  tce::Reference reference;
  std::unique_ptr<tce::Hamiltonian> hamiltonian;
};

Problem load(example::Program& program, hta::Context& ctx, const Settings& settings) {
  const tce::Fcidump file(settings.path);
  const tce::Orbitals orbitals(file);
  const tce::Reference reference = choose_reference(program, settings, orbitals);
  // Small tiles store and compute less of each symmetric pair; large ones make fewer blocks.
  const std::int64_t tile = program.tile(std::clamp(orbitals.count() / 6, 12, 20));
  const tce::Basis basis(orbitals, reference.filled(), static_cast<int>(settings.frozen), tile);
  limit_memory(program, ctx, settings, basis);
  return {reference, std::make_unique<tce::Hamiltonian>(ctx, file, orbitals, basis)};
}

/// Over all ranks, which have just waited.
std::int64_t total(hta::index_t count) {
  return static_cast<std::int64_t>(example::job_sum(static_cast<double>(count)));
}

bool run(example::Program& program, hta::Context& ctx, const Settings& settings,
         const example::Checkpoints& checkpoints) {
  const Problem problem = load(program, ctx, settings);
  tce::Hamiltonian& hamiltonian = *problem.hamiltonian;
  tce::Solver solver(ctx, hamiltonian, settings.method);
  program.print("iteration   residual   correlation energy");
  // A dry run sees no residual, so it plays every iteration that it may.
  const bool dry = ctx.is_dry_run();
  const std::int64_t usual_limit = dry ? 20 : 100;
  const std::int64_t limit = settings.max_iterations > 0 ? settings.max_iterations : usual_limit;
  tce::Iteration last;
  const tce::Restart restart(checkpoints.path(), settings.method, hamiltonian.scf_energy,
                             problem.reference.filled());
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
  program.report("scf_energy", hamiltonian.scf_energy);
  program.report("correlation_energy", last.energy);
  program.report("total_energy", hamiltonian.scf_energy + last.energy);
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
  program.option("--occupied", settings.occupied,
                 "The doubly occupied orbitals, counted from 1, such as 1-3,8,12; by default those "
                 "of Hartree-Fock");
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
