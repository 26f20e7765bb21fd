#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <hta/tensor.hpp>
#include <memory>
#include <optional>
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
#include "tce/triples.hpp"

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
  bool spin_orbitals = false;
};

hta::TensorLimits limit_memory(example::Program& program, hta::Context& ctx,
                               const Settings& settings, const tce::Basis& basis) {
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
  return limits;
}

void check_method(const Settings& settings, const tce::Orbitals& orbitals,
                  const tce::Reference& reference) {
  if (settings.method == "ccsd") return;
  const std::string needs = "--method " + settings.method + " needs ";
  if (orbitals.shells() == tce::Shells::restricted_open) {
    throw std::invalid_argument(needs +
                                "an RHF or UHF reference, and this file is ROHF; ccsd takes it");
  }
  if (!reference.is_hartree_fock()) {
    throw std::invalid_argument(needs + "a Hartree-Fock reference, and --occupied " +
                                settings.occupied + " is none; ccsd takes any determinant");
  }
  if (settings.method == "ccsd-t" && !reference.not_canonical().empty()) {
    throw std::invalid_argument(needs + "canonical orbitals, and " + reference.not_canonical() +
                                "; ccsd takes any orbitals");
  }
}

/// Reports the determinant before any work is done on it.
tce::Reference choose_reference(example::Program& program, const Settings& settings,
                                const tce::Orbitals& orbitals) {
  const tce::Filling& filling = orbitals.filling();
  const int pairs = *std::min_element(filling.counts.begin(), filling.counts.end());
  if (settings.frozen > pairs) {
    throw std::invalid_argument(format("--frozen is more than the %d occupied orbitals%s", pairs,
                                       filling.spins() > 1 ? " of one spin" : ""));
  }
  const tce::Reference reference(orbitals, settings.path, settings.occupied,
                                 static_cast<int>(settings.frozen));
  check_method(settings, orbitals, reference);
  program.print(format("%d orbitals; occupied: ", filling.per_spin) + reference.listed());
  program.report("occupied", reference.numbers(0));
  if (filling.spins() > 1) program.report("occupied_beta", reference.numbers(1));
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
  hta::TensorLimits limits;
  std::unique_ptr<tce::Hamiltonian> hamiltonian;
};

Problem load(example::Program& program, hta::Context& ctx, const Settings& settings) {
  const tce::Fcidump file(ctx, settings.path);
  const tce::Orbitals orbitals(file);
  const tce::Reference reference = choose_reference(program, settings, orbitals);
  // Small tiles store and compute less of each symmetric pair; large ones make fewer blocks.
  const std::int64_t tile = program.tile(std::clamp(file.orbitals() / 6, 12, 20));
  tce::Basis basis(orbitals, reference.filled(), reference.frozen(), tile);
  if (settings.spin_orbitals) basis = basis.spin_orbitals();
  return {reference, limit_memory(program, ctx, settings, basis),
          std::make_unique<tce::Hamiltonian>(ctx, file, orbitals, basis)};
}

/// Over all ranks, which have just waited.
std::int64_t total(hta::index_t count) {
  return static_cast<std::int64_t>(example::job_sum(static_cast<double>(count)));
}

struct Outcome {
  tce::Iteration last;
  std::int64_t iterations = 0;
  double triples_energy = 0;
  double triples_seconds = 0;

  bool converged() const {
    return last.residual < converged_residual && std::isfinite(last.energy);
  }
};

void add_triples(example::Program& program, const Problem& problem, const tce::Amplitudes& t,
                 Outcome& outcome) {
  // They make no blocks, and gain from keeping other ranks' tiles.
  const auto [reuse, transit] = problem.limits;
  hta::set_tensor_limits(t.singles.context(), {.reuse_bytes = 0, .transit_bytes = reuse + transit});
  const auto start = std::chrono::steady_clock::now();
  outcome.triples_energy = tce::triples_energy(
      *problem.hamiltonian, t, [&program](double done) { program.progress("triples", done); });
  t.singles.context().wait();
  outcome.triples_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

bool run(example::Program& program, hta::Context& ctx, const Settings& settings,
         const example::Checkpoints& checkpoints) {
  const Problem problem = load(program, ctx, settings);
  tce::Hamiltonian& hamiltonian = *problem.hamiltonian;
  auto solver = std::make_unique<tce::Solver>(ctx, hamiltonian, settings.method);
  program.print("iteration   residual   correlation energy");
  // A dry run sees no residual, so it plays every iteration that it may.
  const bool dry = ctx.is_dry_run();
  const std::int64_t usual_limit = dry ? 20 : 100;
  const std::int64_t limit = settings.max_iterations > 0 ? settings.max_iterations : usual_limit;
  const tce::Restart restart(checkpoints.path(), settings.method, hamiltonian,
                             problem.reference.filled());
  const std::int64_t done = checkpoints.exists(ctx) ? restart.load(*solver) : 0;
  if (done > 0) program.report("restarted_at", done);
  Outcome outcome{.last = {}, .iterations = done};
  const tce::Iteration& last = outcome.last;
  std::int64_t& iterations = outcome.iterations;
  std::optional<tce::Amplitudes> t;
  bool has_triples = false;
  const double seconds = program.timed([&] {
    do {
      outcome.last = solver->iterate();
      program.print(format("%9d   %.2e   %18.12f", static_cast<int>(++iterations), last.residual,
                           last.energy));
      if (checkpoints.due(iterations)) restart.save(*solver, iterations);
    } while ((dry || last.residual >= converged_residual) && iterations < limit);
    t.emplace(tce::Amplitudes{std::move(solver->singles()), std::move(solver->doubles())});
    solver.reset();
    has_triples = settings.method == "ccsd-t" && (dry || outcome.converged());
    if (has_triples) add_triples(program, problem, *t, outcome);
  });

  const double energy = last.energy + outcome.triples_energy;
  std::vector<double> result = hta::gather(t->singles);
  result.insert(result.end(), {energy, last.residual, hta::norm2(t->doubles).get()});
  const hta::TensorStats stats = hta::tensor_stats(ctx);
  ctx.wait();
  program.report("method", settings.method);
  program.report("scf_energy", hamiltonian.scf_energy);
  program.report("correlation_energy", energy);
  if (has_triples) program.report("triples_energy", outcome.triples_energy);
  program.report("total_energy", hamiltonian.scf_energy + energy);
  program.report("iterations", iterations);
  program.report("seconds_per_iteration",
                 (seconds - outcome.triples_seconds) / static_cast<double>(iterations - done));
  if (has_triples) program.report("triples_seconds", outcome.triples_seconds);
  program.report("blocks_made", total(stats.blocks_made));
  program.report("blocks_reused", total(stats.blocks_reused));
  program.report("digest", example::digest_values(result));
  if (!std::isfinite(outcome.triples_energy)) {
    throw example::Unverified(
        "the triples are not finite: an occupied and a virtual level coincide");
  }
  if (outcome.converged()) return true;
  throw example::Unverified(format("no convergence: the residual is %.1e after %d iterations",
                                   last.residual, static_cast<int>(iterations)));
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-tce",
                           "MP2, CC2, CCSD or CCSD(T) from the integrals in an FCIDUMP file.");
  Settings settings;
  program.option("FCIDUMP", settings.path, "Integrals over RHF, ROHF or UHF orbitals");
  program.require("FCIDUMP");
  program.choice("--method", settings.method, {"mp2", "cc2", "ccsd", "ccsd-t"},
                 "The correlation method");
  program.option("--occupied", settings.occupied,
                 "The occupied orbitals, counted from 1, such as 1-3,8,12, or 1-5/1-4 for the two "
                 "spins of an open shell; by default those of Hartree-Fock");
  program.option("--frozen", settings.frozen, "Leave this many of the lowest orbitals uncorrelated",
                 0);
  program.byte_size("--max-memory", settings.max_memory, "The memory of each rank, such as 2G");
  program.option("--max-iterations", settings.max_iterations,
                 "Give up after this many; by default 100");
  program.flag("--no-reuse", settings.no_reuse, "Permute or expand a block each time it is read");
  program.flag("--spin-orbitals", settings.spin_orbitals,
               "Solve a closed shell by the equations of open shells, as a check");
  example::Checkpoints checkpoints(program, 1, "iterations");
  return program.run(argc, argv,
                     [&](hta::Context& ctx) { return run(program, ctx, settings, checkpoints); });
}
