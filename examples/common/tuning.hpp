#pragma once

#include <chrono>
#include <functional>
#include <hta/io.hpp>
#include <hta/tuning.hpp>
#include <initializer_list>
#include <string>

#include "common/program.hpp"

namespace example {

/// Collective. This rank's time for `section`, between two waits.
inline double seconds_of(hta::Context& ctx, const std::function<void()>& section) {
  ctx.wait();
  const auto start = std::chrono::steady_clock::now();
  section();
  ctx.wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The flags --tune FILE and --policy FILE. A program that uses it links hta::tuning.
class Tuning {
 public:
  /// A policy stands in for the `replaced` flags.
  Tuning(Program& program, std::initializer_list<const char*> replaced) : program_(program) {
    program.option("--tune", tune_path_, "Time some policies, run with the best, and save it here");
    program.option("--policy", policy_path_, "Run with the policy in this file");
    program.exclude("--tune", "--policy");
    program.exclude("--tune", "--dry-run");
    for (const char* flag : replaced) {
      program.exclude("--tune", flag);
      program.exclude("--policy", flag);
    }
  }

  bool tunes() const { return !tune_path_.empty(); }
  bool loads() const { return !policy_path_.empty(); }

  hta::Tuned tune(hta::Context& ctx, const hta::Choices& choices,
                  const std::function<double(const hta::Policy&)>& seconds,
                  hta::TuneOptions options, const std::string& problem) const {
    hta::require_writable(ctx, tune_path_);
    options.progress = [&](hta::index_t done, hta::index_t all) {
      program_.progress("tuning", static_cast<double>(done) / static_cast<double>(all));
    };
    hta::Tuned tuned = hta::tune(ctx, choices, seconds, options);
    hta::save_policy(ctx, tune_path_, tuned.best, problem);
    program_.report("policies", tuned.policies);
    program_.report("trials", tuned.trials);
    program_.report("infeasible", tuned.infeasible);
    program_.report("model_error", tuned.error);
    return tuned;
  }

  hta::Policy load(hta::Context& ctx, const std::string& problem) const {
    const hta::SavedPolicy saved = hta::load_policy(ctx, policy_path_);
    if (saved.problem != problem) program_.report("tuned_for", saved.problem);
    return saved.policy;
  }

 private:
  Program& program_;
  std::string tune_path_;
  std::string policy_path_;
};

}  // namespace example
