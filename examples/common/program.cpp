#include "common/program.hpp"

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <hta/io.hpp>
#include <hta/mpi.hpp>
#include <hta/trace.hpp>
#include <new>
#include <string_view>

#include "common/job.hpp"
#include "common/machine.hpp"

namespace example {
namespace {

template <class Clock>
double now() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

std::int64_t whole(double count) { return static_cast<std::int64_t>(count); }

void require_at_most(const char* flag, std::int64_t value, std::int64_t most) {
  if (value <= most) return;
  throw hta::Error(format("%s: expected at most %" PRId64 ", not %" PRId64, flag, most, value));
}

auto choose_executor(const std::string& name, int threads) {
  if (name == "serial") return hta::serial_executor();
  if (name == "tbb") return hta::tbb_executor({.threads = threads});
  if (name == "mpi") return hta::mpi_executor({.threads = threads});
  return hta::default_executor({.threads = threads});
}

/// Describes the exception being handled.
Failure current_failure() {
  const double time = now<std::chrono::system_clock>();
  try {
    throw;
  } catch (const Unverified& error) {
    return {1, error.what(), time};
  } catch (const hta::TaskError& error) {
    const bool no_memory =
        std::string_view(error.what()).find("out of memory") != std::string::npos;
    return {no_memory ? 2 : 1, error.what(), time};
  } catch (const std::bad_alloc&) {
    return {2, "out of memory", time};
  } catch (const std::exception& error) {
    return {2, error.what(), time};
  }
}

/// Leaves the program's body when its timed section has been planned.
struct DryRunEnded {};

}  // namespace

Program::Program(const std::string& name, const std::string& description)
    : CommandLine(name, description), name_(name) {
  choice("--executor", executor_, {"serial", "tbb", "mpi"},
         "Where tasks run (default: mpi under a launcher, else tbb)");
  option("--threads", threads_, "Threads of each rank (default: its share of the cores)");
  option("--tile", tile_, "Edge of a leaf tile (default: chosen from the problem)");
  flag("--json", json_, "Print one JSON object");
  option("--trace", trace_,
         "Write the timed section's tasks and messages to this file, for Perfetto");
  option("--dry-run", dry_ranks_, "Compute nothing; report the costs of one rank among this many");
  option("--dry-rank", dry_rank_, "Which rank that is (default: the middle one)", 0);
  flag("--lockstep", lockstep_, "Wait for all ranks after each statement, to see what that costs");
  option("--jitter", jitter_milliseconds_,
         "In each period of this many milliseconds, one rank sleeps through half");
  exclude("--dry-run", "--executor");
  exclude("--dry-run", "--trace");
}

int Program::run(int argc, char** argv, const std::function<bool(hta::Context&)>& body) {
  Failure failure;
  std::optional<std::string> help;
  std::optional<hta::Context> context;
  try {
    help = start(argc, argv, context);
    if (!help) solve(body);
  } catch (const DryRunEnded&) {
    report("peak_rss_bytes", peak_resident_bytes());
  } catch (const std::exception&) {
    failure = current_failure();
  }
  context.reset();
  context_ = nullptr;
  agree(failure);
  if (rank_ != 0) return failure.exit_code;

  progress_.clear();
  if (failure.exit_code != 0) {
    std::replace(failure.cause.begin(), failure.cause.end(), '\n', ' ');
    std::fprintf(stderr, "%s: %s\n", name_.c_str(), failure.cause.c_str());
    report("verified", false);
    if (json_) report("error", failure.cause);
  }
  if (help) {
    std::fputs(help->c_str(), stdout);
  } else if (json_ || (failure.exit_code != 2 && !quiet_)) {
    std::fputs((json_ ? report_.json() : report_.table()).c_str(), stdout);
  }
  std::fflush(stdout);
  return failure.exit_code;
}

/// Opens a context whatever the arguments are, since only rank 0 may complain of them.
std::optional<std::string> Program::start(int argc, char** argv,
                                          std::optional<hta::Context>& context) {
  std::optional<std::string> help;
  try {
    help = parse(argc, argv);
    require_at_most("--threads", threads_, 4096);
    require_at_most("--dry-run", dry_ranks_, 1 << 24);
    if (dry_rank_ >= 0 && dry_ranks_ == 0) throw hta::Error("--dry-rank needs --dry-run");
    require_at_most("--dry-rank", dry_rank_, dry_ranks_ - 1);
  } catch (const std::exception&) {
    rank_ = context.emplace(choose_executor("", 1)).rank();
    throw;
  }
  if (dry_ranks_ > 0) {
    const auto played = static_cast<int>(dry_rank_ >= 0 ? dry_rank_ : dry_ranks_ / 2);
    context.emplace(hta::dry_run_executor(played, static_cast<int>(dry_ranks_)));
  } else {
    rank_ = context.emplace(choose_executor(executor_, static_cast<int>(threads_))).rank();
  }
  context_ = &*context;
  return help;
}

void Program::solve(const std::function<bool(hta::Context&)>& body) {
  report("ranks", std::int64_t{ranks()});
  report("threads", std::int64_t{threads()});
  if (!trace_.empty()) hta::require_writable(*context_, trace_);
  const bool verified = body(*context_);
  context_->wait();

  report("peak_rss_bytes", whole(job_max(static_cast<double>(peak_resident_bytes()))));
  report("verified", verified);
  if (!verified) throw Unverified("the answer failed its check");
}

int Program::ranks() const { return context_->ranks(); }

int Program::threads() const { return context_->threads(); }

void Program::require_memory(double bytes, const std::string& what) const {
  if (context_->is_dry_run()) return;
  context_->wait();
  const double capacity = ranks() * -job_max(-machine_memory() / ranks_on_this_machine());
  if (job_max(bytes) <= capacity) return;
  throw hta::Error(what + " needs " + readable_bytes(bytes) + " of memory, and there is only " +
                   readable_bytes(capacity));
}

double Program::timed(const std::function<void()>& section) {
  if (!trace_.empty()) hta::start_trace(*context_);
  context_->wait();
  const hta::Stats before = context_->stats();
  if (context_->is_dry_run()) report("metadata_bytes", heap_bytes());
  if (lockstep_) hta::set_lockstep(*context_, true);
  if (jitter_milliseconds_ > 0)
    hta::set_jitter(*context_, 1e-3 * static_cast<double>(jitter_milliseconds_));

  const double start = now<std::chrono::steady_clock>();
  section();
  context_->wait();
  const double seconds = job_max(now<std::chrono::steady_clock>() - start);

  if (lockstep_) hta::set_lockstep(*context_, false);
  if (jitter_milliseconds_ > 0) hta::set_jitter(*context_, 0);
  report_costs(before);
  if (context_->is_dry_run()) end_dry_run(seconds);
  report("seconds", seconds);
  if (!trace_.empty()) report_trace();
  return seconds;
}

void Program::report_costs(const hta::Stats& before) {
  const hta::Stats after = context_->stats();
  const auto total = [](std::uint64_t count) { return whole(job_sum(static_cast<double>(count))); };
  report("tasks", total(after.tasks - before.tasks));
  report("messages", total(after.messages_sent - before.messages_sent));
  report("bytes_sent", total(after.bytes_sent - before.bytes_sent));
  report("peak_bytes", whole(job_max(static_cast<double>(after.peak_bytes))));
}

void Program::report_trace() {
  hta::TimeSplit total{};
  int rank = 0;
  for (const hta::TimeSplit& split : hta::write_trace(*context_, trace_)) {
    print(format("rank %d: kernels %.4f s, runtime %.4f s, waiting %.4f s", rank++, split.kernels,
                 split.runtime, split.waiting));
    total.kernels += split.kernels;
    total.runtime += split.runtime;
    total.waiting += split.waiting;
  }
  report("kernel_seconds", total.kernels);
  report("runtime_seconds", total.runtime);
  report("waiting_seconds", total.waiting);
}

void Program::end_dry_run(double seconds) {
  report("dry_rank", std::int64_t{context_->rank()});
  report("planning_seconds", seconds);
  report("heap_bytes", heap_bytes());
  throw DryRunEnded{};
}

void Program::print(const std::string& line) {
  if (json_ || quiet_ || rank_ != 0 || dry_ranks_ > 0) return;
  progress_.clear();
  std::puts(line.c_str());
  std::fflush(stdout);
}

void Program::progress(const std::string& activity, double fraction) {
  if (rank_ == 0 && !quiet_) progress_.show(activity, fraction);
}

}  // namespace example
