#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "common/command_line.hpp"
#include "common/progress.hpp"
#include "common/report.hpp"

namespace hta {
class Context;
struct Stats;
}  // namespace hta

namespace example {

/// The input was sound but there is no trustworthy answer: exit code 1.
class Unverified : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What all the example programs share: the common flags, the executor, the report and the exit
/// code. Everything below `run` is for its body; "collective" means that every rank calls it.
class Program : public CommandLine {
 public:
  Program(const std::string& name, const std::string& description);

  /// Parses the arguments, calls `body` on the chosen executor and prints the report. Returns the
  /// exit code: 0 if the body returns true, 1 if it returns false or throws Unverified or
  /// hta::TaskError, 2 if it throws anything else. A failure prints one line, from one rank.
  int run(int argc, char** argv, const std::function<bool(hta::Context&)>& body);

  /// The value of --tile, or `otherwise`.
  std::int64_t tile(std::int64_t otherwise) const { return tile_ > 0 ? tile_ : otherwise; }
  int ranks() const;
  /// On this rank.
  int threads() const;

  /// Collective. Refuses `what` unless memory holds `bytes`, spread evenly over the ranks.
  void require_memory(double bytes, const std::string& what) const;

  /// Collective. Runs `section` between two waits, reports its costs, and returns the slowest
  /// rank's seconds. A dry run does not return: it ends here, before the program checks its zeros.
  double timed(const std::function<void()>& section);

  /// Adds a field to the report. Rank 0's value is the one printed.
  void report(const std::string& name, Report::Value value) { report_.set(name, std::move(value)); }

  /// Prints a line on rank 0, unless the output is JSON.
  void print(const std::string& line);

  /// From now on it prints only errors and JSON.
  void be_quiet() { quiet_ = true; }

  /// Shows how far `activity` has come, when a person is watching and the run has lasted a second.
  /// Cheap, and callable from any thread of any rank.
  void progress(const std::string& activity, double fraction);

 private:
  std::optional<std::string> start(int argc, char** argv, std::optional<hta::Context>& context);
  void solve(const std::function<bool(hta::Context&)>& body);
  void report_costs(const hta::Stats& before);
  void report_trace();
  [[noreturn]] void end_dry_run(double seconds);

  std::string name_;
  std::string executor_;
  std::int64_t threads_ = 0;
  std::int64_t tile_ = 0;
  bool json_ = false;
  bool quiet_ = false;
  int rank_ = 0;
  hta::Context* context_ = nullptr;
  Report report_;
  Progress progress_;
  std::string trace_;
  std::int64_t dry_ranks_ = 0;
  std::int64_t dry_rank_ = -1;
  bool lockstep_ = false;
  std::int64_t jitter_milliseconds_ = 0;
};

}  // namespace example
