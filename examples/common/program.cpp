#include "common/program.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <hta/executor/context.hpp>
#include <hta/executor/mpi.hpp>
#include <limits>
#include <new>

#include "common/machine.hpp"

namespace example {
namespace {

using hta::detail::mpi_started;

/// Call it only when every rank is sure to come: after `ctx.wait()` or once the context is closed.
double combined(double value, MPI_Op operation) {
  if (mpi_started()) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
  return value;
}

int ranks_on_this_machine() {
  int count = 1;
  if (!mpi_started()) return count;
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &count);
  MPI_Comm_free(&machine);
  return count;
}

template <class Clock>
double now() {
  return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
}

auto choose_executor(const std::string& name, int threads) {
  if (name == "serial") return hta::serial_executor();
  if (name == "tbb") return hta::tbb_executor({.threads = threads});
  if (name == "mpi") return hta::mpi_executor({.threads = threads});
  return hta::default_executor({.threads = threads});
}

struct Failure {
  int exit_code = 0;
  std::string cause;
  double time = std::numeric_limits<double>::infinity();
};

/// Describes the exception being handled.
Failure current_failure() {
  const double time = now<std::chrono::system_clock>();
  try {
    throw;
  } catch (const Unverified& error) {
    return {1, error.what(), time};
  } catch (const hta::TaskError& error) {
    return {1, error.what(), time};
  } catch (const std::bad_alloc&) {
    return {2, "out of memory", time};
  } catch (const std::exception& error) {
    return {2, error.what(), time};
  }
}

/// Gives every rank the earliest failure: when one rank fails alone, the others only learn that it
/// has left.
void agree(Failure& failure) {
  if (!mpi_started()) return;
  struct {
    double time;
    int rank;
  } first{failure.time, 0};
  MPI_Comm_rank(MPI_COMM_WORLD, &first.rank);
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD);
  int header[2] = {failure.exit_code, static_cast<int>(failure.cause.size())};
  MPI_Bcast(header, 2, MPI_INT, first.rank, MPI_COMM_WORLD);
  failure.exit_code = header[0];
  failure.cause.resize(header[1]);
  MPI_Bcast(failure.cause.data(), header[1], MPI_CHAR, first.rank, MPI_COMM_WORLD);
}

}  // namespace

Program::Program(const std::string& name, const std::string& description)
    : CommandLine(name, description), name_(name) {
  choice("--executor", executor_, {"serial", "tbb", "mpi"},
         "Where tasks run (default: mpi under a launcher, else tbb)");
  option("--threads", threads_, "Threads of each rank (default: its share of the cores)");
  option("--tile", tile_, "Edge of a leaf tile; fixing it fixes the result's bits");
  flag("--json", json_, "Print one JSON object");
}

int Program::run(int argc, char** argv, const std::function<bool(hta::Context&)>& body) {
  Failure failure;
  std::optional<std::string> help;
  std::optional<hta::Context> context;
  try {
    help = start(argc, argv, context);
    if (!help) solve(body);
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
  } else if (json_ || failure.exit_code != 2) {
    std::fputs((json_ ? report_.json() : report_.table()).c_str(), stdout);
  }
  std::fflush(stdout);
  return failure.exit_code;
}

/// Opens a context whatever the arguments are, since only rank 0 may complain of them.
std::optional<std::string> Program::start(int argc, char** argv,
                                          std::optional<hta::Context>& context) {
  constexpr std::int64_t most_threads = 4096;
  const auto open = [&](const std::string& executor, std::int64_t threads) {
    context_ = &context.emplace(choose_executor(executor, static_cast<int>(threads)));
    rank_ = context_->rank();
  };
  std::optional<std::string> help;
  try {
    help = parse(argc, argv);
    if (threads_ > most_threads)
      hta::detail::fail("--threads: ", threads_, " is more than ", most_threads);
  } catch (const std::exception&) {
    open("", 1);
    throw;
  }
  open(executor_, threads_);
  return help;
}

void Program::solve(const std::function<bool(hta::Context&)>& body) {
  report("ranks", std::int64_t{ranks()});
  report("threads", std::int64_t{threads()});
  const bool verified = body(*context_);
  context_->wait();

  const auto report_count = [&](const char* name, auto count, MPI_Op operation) {
    report(name, static_cast<std::int64_t>(combined(static_cast<double>(count), operation)));
  };
  const auto stats = context_->stats();
  report_count("tasks", stats.tasks, MPI_SUM);
  report_count("messages", stats.messages_sent, MPI_SUM);
  report_count("bytes_sent", stats.bytes_sent, MPI_SUM);
  report_count("peak_rss_bytes", peak_resident_bytes(), MPI_MAX);
  report("verified", verified);
  if (!verified) throw Unverified("the answer failed its check");
}

int Program::ranks() const { return context_->ranks(); }

int Program::threads() const { return context_->threads(); }

void Program::require_memory(double bytes, const std::string& what) const {
  context_->wait();
  const double capacity = ranks() * combined(machine_memory() / ranks_on_this_machine(), MPI_MIN);
  if (combined(bytes, MPI_MAX) <= capacity) return;
  hta::detail::fail(what, " needs ", readable_bytes(bytes), " of memory, and there is only ",
                    readable_bytes(capacity));
}

double Program::timed(const std::function<void()>& section) {
  context_->wait();
  const double start = now<std::chrono::steady_clock>();
  section();
  context_->wait();
  const double seconds = combined(now<std::chrono::steady_clock>() - start, MPI_MAX);
  report("seconds", seconds);
  return seconds;
}

void Program::print(const std::string& line) {
  if (json_ || rank_ != 0) return;
  progress_.clear();
  std::puts(line.c_str());
  std::fflush(stdout);
}

void Program::progress(const std::string& activity, double fraction) {
  if (rank_ == 0) progress_.show(activity, fraction);
}

}  // namespace example
