#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "common/digest.hpp"
#include "common/program.hpp"
#include "common/tuning.hpp"
#include "kripke/settings.hpp"
#include "kripke/tuning.hpp"
#include "kripke/verify.hpp"

namespace kripke {
namespace {

double zone_count(const Problem& problem) {
  return static_cast<double>(problem.zones[0] * problem.zones[1] * problem.zones[2]);
}

/// Also refuses sets that cannot work.
void require_memory(const example::Program& program, const Problem& problem, const Policy& policy) {
  check_sets(problem, policy);
  const auto number = [](index_t count) { return static_cast<double>(count); };
  const double groups = number(problem.groups), moments = number(problem.moments());
  const double of_set = groups * number(problem.directions / policy.direction_sets);
  double per_zone = (2 * moments + 1) * groups + 4 * number(policy.group_sets);
  for (int d = 0; d < 3; ++d)
    per_zone += 3 * of_set * number(policy.zone_sets[d]) / number(problem.zones[d]);
  const double tables =
      3 * number(problem.legendre + 1) * groups * groups + 2 * moments * number(problem.directions);
  program.require_memory(
      sizeof(double) * (per_zone * zone_count(problem) + tables * program.ranks()),
      "this problem (--zones, --groups, --quad, --legendre)");
}

/// Of one iteration.
double trial(const example::Program& program, hta::Context& ctx, const Problem& problem,
             const Policy& policy) {
  require_memory(program, problem, policy);
  Solver solver(ctx, problem, policy);
  return example::seconds_of(ctx, [&] { solver.iterate(); });
}

/// Prints each count while the next iteration runs.
std::vector<double> solve(example::Program& program, Solver& solver, index_t iterations) {
  std::vector<double> counts;
  hta::Future<double> next = solver.iterate();
  for (index_t k = 0; k < iterations; ++k) {
    const hta::Future<double> count = next;
    if (k + 1 < iterations) next = solver.iterate();
    const double previous = k > 0 ? counts.back() : 0;
    counts.push_back(count.get());
    program.print(format("  iter %ld: particle count=%e, change=%e", k, counts[k],
                         (counts[k] - previous) / counts[k]));
    program.progress("iterating", static_cast<double>(k + 1) / static_cast<double>(iterations));
  }
  return counts;
}

/// With the labels of the reference, for the scripts that read them.
void print_merit(example::Program& program, const Tables& tables, double set_up, double seconds,
                 double unknowns, double grind) {
  const double sweeping = program.threads() * seconds - tables.scattering_seconds;
  program.print(format("\nTimers\n======\n\n  Generate  %.5f\n  Solve     %.5f", set_up, seconds));
  program.print("\nFigures of Merit\n================\n");
  program.print(format("  Throughput:         %e [unknowns/(second/iteration)]", 1 / grind));
  program.print(format("  Grind time :        %e [(seconds/iteration)/unknowns]", grind));
  program.print(
      format("  Sweep efficiency :  %.5f [100.0 * SweepSubdomain time / SweepSolver time]",
             100 * tables.sweep_seconds / sweeping));
  program.print(format("  Number of unknowns: %.0f\n", unknowns));
}

bool run(example::Program& program, hta::Context& ctx, const Problem& problem, const Policy& policy,
         index_t iterations) {
  require_memory(program, problem, policy);
  std::optional<Solver> made;
  const double set_up = example::seconds_of(ctx, [&] { made.emplace(ctx, problem, policy); });
  Solver& solver = made.value();
  std::vector<double> counts;
  const double seconds = program.timed([&] { counts = solve(program, solver, iterations); });

  const double unknowns =
      zone_count(problem) * static_cast<double>(problem.groups * problem.directions);
  const double grind = seconds / unknowns / static_cast<double>(iterations);
  print_merit(program, solver.tables(), set_up, seconds, unknowns, grind);
  const Known* known = known_counts(problem);
  const bool moments = has_known_moments(problem, iterations);
  program.report(
      "policy",
      format("--layout %s --gset %ld --dset %ld --zset %ld,%ld,%ld --block %ld",
             policy.layout.c_str(), policy.group_sets, policy.direction_sets, policy.zone_sets[2],
             policy.zone_sets[1], policy.zone_sets[0], policy.block));
  program.report("particles", counts);
  program.report("grind_time", grind);
  program.report("checked_by", moments ? "the reference's counts and moments, and symmetry"
                               : known != nullptr ? "the reference's counts, and symmetry"
                                                  : "symmetry only");
  program.report("digest", example::digest(solver.phi()));
  return is_centred(solver.phi()) && (known == nullptr || has_counts(*known, counts)) &&
         (!moments || has_moments(solver.phi()));
}

}  // namespace
}  // namespace kripke

int main(int argc, char** argv) {
  example::Program program("hta-kripke",
                           "Kripke: neutron transport by sweeps of discrete ordinates.");
  kripke::Settings settings(program);
  example::Tuning tuning(program, {"--layout", "--gset", "--dset", "--zset", "--block", "--tile"});
  bool assess = false;
  program.flag("--assess", assess, "After --tune, time every policy, to see how well it did");
  program.need("--assess", "--tune");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    const kripke::Problem problem = settings.problem();
    kripke::Policy policy = settings.policy(problem, program);
    const auto policy_from = [&](const hta::Policy& values) {
      return kripke::policy_from(values, settings, ctx.ranks());
    };
    const auto seconds = [&](const hta::Policy& values) {
      return kripke::trial(program, ctx, problem, policy_from(values));
    };
    if (tuning.tunes()) {
      kripke::require_memory(program, problem, policy);
      const hta::Choices choices = kripke::choices_for(problem);
      const hta::Tuned tuned =
          tuning.tune(ctx, choices, seconds, {.repeats = 6}, settings.description(program));
      if (assess) kripke::assess(program, choices, tuned, seconds);
      policy = policy_from(tuned.best);
    } else if (tuning.loads()) {
      policy = policy_from(tuning.load(ctx, settings.description(program)));
    }
    return kripke::run(program, ctx, problem, policy, settings.iterations);
  });
}
