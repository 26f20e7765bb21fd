#include "support/harness.hpp"

#include <mutex>
#include <utility>

#include "hta/mpi.hpp"
#include "hta/testing.hpp"

namespace test {
namespace {

std::mutex mutex;
std::vector<std::string> failures;
int expectations = 0;
std::string current_run;

void note(const std::string& failure) {
  const std::lock_guard guard(mutex);
  if (failures.size() < 10) failures.push_back(failure + " [" + current_run + "]");
}

hta::detail::Limits limits(bool tiny) {
  if (!tiny) return {};
  return {.window_tasks = 8,
          .window_bytes = 1024,
          .credit_bytes = 16384,
          .round_bytes = 256,
          .message_bytes = 256,
          .replica_bytes = 8192,
          .spare_bytes = 4096};
}

void attempt(std::string name, const std::function<void()>& run) {
  current_run = std::move(name);
  try {
    run();
  } catch (const std::exception& error) {
    note(std::string("unexpected exception: ") + error.what());
  }
}

void run_on(const std::string& name, hta::Executor executor, bool tiny, const Program& program) {
  attempt(name, [&] {
    hta::Context ctx(std::move(executor), limits(tiny));
    program(ctx);
  });
}

void run_in_process(int ranks, int seed, bool tiny, const Program& program) {
  attempt(hta::detail::text(ranks, " ranks, seed ", seed, tiny ? ", tiny limits" : ""),
          [&] { hta::detail::run_ranks(ranks, seed, limits(tiny), program); });
}

/// The thread sanitizer cannot see into TBB.
hta::Executor threads_executor() {
#ifdef __SANITIZE_THREAD__
  return hta::Executor(std::make_shared<hta::detail::StdThreadPool>(3));
#else
  return hta::tbb_executor({.threads = 3});
#endif
}

}  // namespace

bool under_mpi() { return hta::detail::under_launcher(); }

void everywhere(const Program& program, int seeds) {
  if (under_mpi()) {
    run_on("MPI", hta::mpi_executor({.threads = 1}), false, program);
    const hta::detail::MpiTuning strict{
        .chunk_bytes = 1024, .synchronous = true, .mailboxes = false};
    run_on("MPI, tiny limits", hta::detail::mpi_executor(MPI_COMM_WORLD, {.threads = 2}, strict),
           true, program);
  } else {
    run_on("serial", hta::serial_executor(), false, program);
    run_on("threads", threads_executor(), false, program);
    for (int seed = 1; seed <= seeds; ++seed) {
      for (const int ranks : {1, 2, 3, 6})
        run_in_process(ranks, seed, (seed + ranks) % 2 == 0, program);
    }
  }
  check_expectations();
}

void on_ranks(int ranks, const Program& program, int seeds) {
  if (!under_mpi()) {
    for (int seed = 1; seed <= seeds; ++seed) run_in_process(ranks, seed, false, program);
    return check_expectations();
  }
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size < ranks) return;
  MPI_Comm some = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, rank, &some);
  if (some == MPI_COMM_NULL) return;
  run_on("MPI", hta::mpi_executor(some, {.threads = 1}), false, program);
  MPI_Comm_free(&some);
  check_expectations();
}

void same_bytes_everywhere(const std::function<std::string(hta::Context&)>& program, int seeds) {
  std::string reference;
  run_on("serial", hta::serial_executor(), false,
         [&](hta::Context& ctx) { reference = program(ctx); });
  everywhere([&](hta::Context& ctx) { EXPECT(program(ctx) == reference); }, seeds);
}

void expect(bool holds, const char* what, const char* file, int line, const std::string& detail) {
  if (!holds) note(hta::detail::text(file, ":", line, ": ", what, detail));
  const std::lock_guard guard(mutex);
  ++expectations;
}

void expect_throw(hta::detail::FunctionRef<void()> action, bool task_error, const std::string& part,
                  const char* what, const char* file, int line) {
  try {
    action();
    expect(false, what, file, line, " did not throw");
  } catch (const hta::Error& error) {
    const bool is_task_error = dynamic_cast<const hta::TaskError*>(&error) != nullptr;
    const std::string message = error.what();
    expect(is_task_error == task_error && message.find(part) != std::string::npos, what, file, line,
           (is_task_error ? " threw the TaskError: " : " threw the Error: ") + message);
  }
}

void check_expectations() {
  for (const std::string& failure : std::exchange(failures, {})) FAIL_CHECK(failure);
  if (std::exchange(expectations, 0) > 0) SUCCEED();
}

}  // namespace test
