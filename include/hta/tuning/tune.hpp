#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hta/array/element.hpp"
#include "hta/io/on_every_rank.hpp"
#include "hta/runtime/arguments.hpp"
#include "hta/tuning/search.hpp"

namespace hta {

struct TuneOptions {
  /// Of the allowed policies, how many to try at most; but one at least.
  double fraction = 0.2;
  /// Runs of each trial, of which the least cost counts.
  int repeats = 1;
  /// Excludes the policies for which it is false.
  std::function<bool(const Policy&)> allowed{};
  /// Is called after each run, with the runs done and their total.
  std::function<void(index_t, index_t)> progress{};
};

struct Tuned {
  Policy best;
  double cost = 0;         ///< Of `best`, as measured.
  index_t policies = 0;    ///< That were allowed.
  index_t trials = 0;      ///< The policies that were tried,
  index_t infeasible = 0;  ///< and those of them that failed.
  /// The mean relative error of the model, on trials that it was not fitted to.
  double error = 0;
  /// The cost of any policy of the choices.
  std::function<double(const Policy&)> predict;
};

namespace detail {

inline constexpr index_t most_trials = 500;

/// Collective. Every rank's number.
inline std::vector<double> numbers_of_ranks(Context& context, double mine) {
  std::vector<double> numbers;
  const std::string bytes(reinterpret_cast<const char*>(&mine), sizeof(mine));
  for (const std::string& each : all_gather(runtime_of(context), bytes))
    numbers.push_back(load<double>(reinterpret_cast<const std::byte*>(each.data())));
  return numbers;
}

/// Collective. The largest cost on any rank, or why there is none. A containment domain brings the
/// ranks back in step if only some of them throw.
inline std::optional<double> run_trial(Context& context, FunctionRef<double()> trial,
                                       std::string& failure) {
  double cost = 0;
  try {
    run_contained(runtime_of(context), {}, 0, [&] {
      cost = trial();
      if (!std::isfinite(cost)) fail("the cost is not finite");
      return true;
    });
  } catch (const TaskError& error) {
    failure = error.what();
    return std::nullopt;
  }
  cost = std::ranges::max(numbers_of_ranks(context, cost));
  if (cost <= 0) fail("tune() needs costs above zero, and a trial gave ", std::to_string(cost));
  return cost;
}

inline std::vector<Levels> allowed_policies(Context& context, const PolicySpace& space,
                                            const TuneOptions& options) {
  std::vector<Levels> policies;
  std::uint64_t hash = 0;
  run_on_every_rank(context, [&] {
    for (index_t number = 0; number < space.size(); ++number) {
      const Policy policy = space.policy(space.levels(number));
      if (options.allowed && !options.allowed(policy)) continue;
      policies.push_back(space.levels(number));
      for (const auto& choice : policy) hash = mix(hash, choice.second);
    }
  });
  require_same(context, "policies to tune",
               text(policies.size(), " with the hash ", hash % 1000000, ", a fraction of ",
                    std::to_string(options.fraction), " and ", options.repeats, " repeats"));
  if (policies.empty()) fail("tune() has no policy to try: .allowed excludes all");
  return policies;
}

/// A trial is judged by its own cost and by the model's equally, since it may have been lucky.
inline void conclude(const PolicySpace& space, const PolicySearch& search, Context& context,
                     Tuned& result) {
  const PolicyModel model = search.model();
  const auto merit = [&](const Sample& each) { return each.value + model(each.levels); };
  const auto& costs = search.costs();
  const auto mine = std::ranges::min_element(costs, {}, merit) - costs.begin();
  const Sample& best =
      costs[static_cast<std::size_t>(numbers_of_ranks(context, static_cast<double>(mine))[0])];
  result.best = space.policy(best.levels);
  result.cost = std::exp(best.value);
  result.infeasible = result.trials - std::ssize(costs);
  result.error = search.held_out_error();
  result.predict = [space, model](const Policy& each) {
    return std::exp(model(space.levels(each)));
  };
}

}  // namespace detail

/// Looks for the policy of least `cost`, which is above zero. A trial's cost is the largest on any
/// rank, and one that throws is infeasible. Collective and blocking.
inline Tuned tune(Context& context, const Choices& choices,
                  const std::function<double(const Policy&)>& cost,
                  const TuneOptions& options = {}) {
  if (!(options.fraction > 0 && options.fraction <= 1))
    detail::fail("the .fraction of tune() is above 0 and at most 1");
  if (options.repeats < 1)
    detail::fail("tune() needs at least 1 of .repeats, not ", options.repeats);
  const detail::PolicySpace space(choices);
  context.wait();
  std::vector<detail::Levels> policies = detail::allowed_policies(context, space, options);
  Tuned result;
  result.policies = std::ssize(policies);
  const double share = options.fraction * static_cast<double>(result.policies);
  result.trials = std::clamp<index_t>(static_cast<index_t>(share + 1e-9), 1, detail::most_trials);

  detail::PolicySearch search(std::move(policies), space.counts(), result.trials);
  std::string failure;
  index_t done = 0;
  const auto run = [&](const detail::Levels& levels) {
    const Policy policy = space.policy(levels);
    const auto found = detail::run_trial(
        context, [&] { return cost(policy); }, failure);
    if (options.progress) options.progress(++done, result.trials * options.repeats);
    return found;
  };
  for (index_t trial = 0; trial < result.trials; ++trial) {
    // Rank 0 decides, since other processors may round the model differently.
    const double mine = context.rank() == 0 ? static_cast<double>(search.propose()) : 0;
    const auto next = static_cast<std::size_t>(detail::numbers_of_ranks(context, mine)[0]);
    search.record(next, run(search.untried(next)));
  }
  // A trial's runs are far apart, so that one slow spell of the machine does not spoil them all.
  for (int round = 1; round < options.repeats; ++round) {
    done += result.trials - std::ssize(search.costs());
    for (std::size_t k = 0; k < search.costs().size();) {
      const auto found = run(search.costs()[k].levels);
      search.repeat(k, found);
      if (found) ++k;
    }
  }
  if (search.costs().empty())
    detail::fail("all ", result.trials, " trials of tune() failed; the last: ", failure);
  detail::conclude(space, search, context, result);
  return result;
}

}  // namespace hta
