#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <hta/tuning.hpp>
#include <stdexcept>
#include <vector>

#include "common/job.hpp"
#include "kripke/settings.hpp"

namespace kripke {

/// The first `count` multiples of `unit` that divide `whole`.
inline std::vector<index_t> divisors(index_t whole, index_t unit, std::size_t count) {
  std::vector<index_t> found;
  for (index_t k = unit; k <= whole && found.size() < count; k += unit) {
    if (whole % k == 0) found.push_back(k);
  }
  return found;
}

inline hta::Choices choices_for(const Problem& problem) {
  return {{"nesting", {0, 1, 2, 3, 4, 5}},
          {"group_sets", divisors(problem.groups, 1, 3)},
          {"direction_sets", divisors(problem.directions, 8, 2)},
          {"zone_set_edge", {4, 8, 16}},
          {"block", {8, 32, 128, 512}}};
}

inline Policy policy_from(const hta::Policy& values, const Settings& settings, int ranks) {
  if (values["nesting"] < 0 || values["nesting"] > 5 || values["zone_set_edge"] < 1 ||
      values["block"] < 0)
    throw std::invalid_argument("the policy's nesting, zone_set_edge or block is out of range");
  const Problem problem = settings.problem();
  Policy policy{layouts()[values["nesting"]], values["group_sets"], values["direction_sets"],
                zone_sets_of(problem, values["zone_set_edge"]), values["block"]};
  settings.distribute(problem, ranks, policy);
  return policy;
}

/// Times every policy, to say how well the tuner did. A policy's time is the least of six runs, and
/// the noise is the mean difference between the least of the first three and of the last three.
inline void assess(example::Program& program, const hta::Choices& choices, const hta::Tuned& tuned,
                   const std::function<double(const hta::Policy&)>& seconds) {
  std::vector<hta::Policy> policies(1);
  for (const auto& [name, values] : choices) {
    for (hta::Policy policy : std::exchange(policies, {})) {
      for (const index_t value : values) {
        policy.set(name, value);
        policies.push_back(policy);
      }
    }
  }
  std::vector<std::array<double, 2>> halves(policies.size(), {INFINITY, INFINITY});
  for (int round = 0; round < 6; ++round) {
    for (std::size_t k = 0; k < policies.size(); ++k) {
      double& least = halves[k][round / 3];
      least = std::min(least, example::job_max(seconds(policies[k])));
    }
    program.progress("assessing", (round + 1) / 6.0);
  }
  double error = 0, noise = 0, best = INFINITY, chosen = 0;
  for (std::size_t k = 0; k < policies.size(); ++k) {
    const double time = std::ranges::min(halves[k]);
    error += std::abs(tuned.predict(policies[k]) / time - 1);
    noise += std::ranges::max(halves[k]) / time - 1;
    best = std::min(best, time);
    if (policies[k] == tuned.best) chosen = time;
  }
  program.report("accuracy", 1 - error / static_cast<double>(policies.size()));
  program.report("noise", noise / static_cast<double>(policies.size()));
  program.report("chosen_over_best", chosen / best);
}

}  // namespace kripke
