// Random programs, compared with plain loops.
//
//   test-random threads FIRST COUNT   each seed on the serial executor, on TBB, and on 1 to 16
//                                     shuffled in-process ranks
//   test-random soak FIRST COUNT      each seed on only one of those three, for long runs
//   test-random mpi FIRST COUNT       under mpirun
//   test-random starve FIRST COUNT    each seed many times on 1 to 4 in-process ranks, with another
//                                     of the library's allocations failing each time
//
// A wrong result prints its seed and program. A crash or a hang prints its seed, and a COUNT of 1
// lists the statements as they run.

#include <unistd.h>

#include <atomic>
#include <barrier>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <hta/hta.hpp>
#include <hta/mpi.hpp>
#include <hta/testing.hpp>
#include <optional>
#include <string>

#include "grammar.hpp"
#include "starvation.hpp"

namespace random_test {
namespace {

std::atomic<std::uint64_t> current_seed;
std::atomic<int> failures;

void run_script(hta::Context& ctx, Script& script) {
  const auto programs = std::array{run_program<1>, run_program<2>, run_program<2>, run_program<4>};
  programs[script.between(0, programs.size() - 1)](ctx, script);
  ctx.wait();
}

void report(const hta::Context& ctx, const std::string& executor, std::uint64_t seed,
            const Script& script) {
  if (script.failure().empty()) return;
  const std::string lines = text("seed ", seed, ", ", executor, ", rank ", ctx.rank(), " of ",
                                 ctx.ranks(), ": ", script.failure(), '\n', script.listing());
  if (failures++ == 0) std::fputs(lines.c_str(), stderr);
}

void run_seed(hta::Context& ctx, const char* executor, std::uint64_t seed, bool echo) {
  Script script(seed, echo && ctx.rank() == 0);
  if (echo && ctx.rank() == 0) std::fprintf(stderr, "%s, %d ranks:\n", executor, ctx.ranks());
  try {
    run_script(ctx, script);
  } catch (const std::exception& error) {
    script.check(false, text("it threw: ", error.what()));
  }
  report(ctx, executor, seed, script);
}

void report_seed(int signal) {
  char line[48] = "\nstopped in seed ";
  char* end = std::to_chars(line + 17, line + 40, current_seed.load()).ptr;
  *end++ = '\n';
  if (write(STDERR_FILENO, line, end - line) < 0) _exit(1);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// With every second seed, small programs reach the bounds on windows, messages and replicas.
hta::detail::Limits bounds(std::uint64_t seed) {
  if (seed % 2 == 0) return {};
  return {.window_tasks = 8,
          .window_bytes = 1024,
          .credit_bytes = 16384,
          .round_bytes = 256,
          .message_bytes = 256,
          .replica_bytes = 8192,
          .spare_bytes = 4096};
}

/// These programs are too short for a kernel to become known as light, so some say that all are.
hta::detail::Limits limits(std::uint64_t seed) {
  hta::detail::Limits result = bounds(seed);
  // `fuse` then holds statements back, and tiles the longer vectors in time.
  result.cache_bytes = seed % 3 == 0 ? 0 : 128;
  result.all_light = hta::detail::mix(seed, 0) % 2 == 0;
  result.restless = true;
  return result;
}

/// Either no rank notices that the k-th allocation failed, and all results are right, or every rank
/// gets one error and goes on in step with an older array. Returns how many allocations there were.
std::int64_t run_starved(std::uint64_t seed, std::int64_t k) {
  const int ranks = static_cast<int>(1 + seed % 4);
  std::atomic<int> errors = 0;
  std::int64_t left = 0;
  std::barrier start(ranks, [&]() noexcept { starvation::countdown = k; });
  std::barrier end(ranks, [&]() noexcept { left = starvation::countdown.exchange(0); });
  hta::detail::run_ranks(ranks, seed, limits(seed / 4), [&](hta::Context& ctx) {
    starvation::runs_program = true;
    Script script(seed, false);
    hta::HTA<double, 1> kept(ctx, hta::Tiling<1>::by_size({10}, {2}));
    kept = 2.0;
    ctx.wait();
    start.arrive_and_wait();
    starvation::watched = &runtime_of(ctx);
    try {
      run_script(ctx, script);
    } catch (const std::exception& error) {
      ++errors;
      const std::string message = error.what();
      script.check(dynamic_cast<const hta::TaskError*>(&error) != nullptr &&
                       message.find("out of memory") != std::string::npos,
                   "it threw: " + message);
    }
    starvation::watched = nullptr;
    end.arrive_and_wait();
    script.check(errors == 0 || errors == ranks, "only some ranks got an error");
    try {
      script.check(hta::sum(hta::eval(hta::circshift(kept, {3}))).get(), 20, "an older array");
    } catch (const hta::Error& error) {
      script.check(false, text("afterwards it threw: ", error.what()));
    }
    report(ctx, text("allocation ", k, " failing"), seed, script);
  });
  return k - left;
}

int starve(std::uint64_t first, std::uint64_t count) {
  const std::int64_t tries = count == 1 ? 500 : 12;
  for (std::uint64_t seed = first; seed < first + count && failures == 0; ++seed) {
    current_seed = seed;
    const std::int64_t total = run_starved(seed, INT64_MAX);
    Script choices(seed, false);
    for (std::int64_t k = 0; k < tries && failures == 0; ++k) {
      alarm(60);
      run_starved(seed, choices.between(1, total));
    }
  }
  if (failures > 0) return 1;
  std::puts(text(count * tries, " failed allocations were survived").c_str());
  return 0;
}

/// The thread sanitizer cannot see into TBB.
hta::Executor two_threads() {
#ifdef __SANITIZE_THREAD__
  return hta::Executor(std::make_shared<hta::detail::StdThreadPool>(2));
#else
  return hta::tbb_executor({.threads = 2});
#endif
}

int run(const std::string& mode, std::uint64_t first, std::uint64_t count) {
  const bool on_mpi = mode == "mpi";
  hta::Context ctx(on_mpi ? hta::mpi_executor({.threads = 1}) : two_threads(),
                   {.all_light = on_mpi});
  std::optional<hta::Context> strict;
  if (on_mpi) {
    const hta::detail::MpiTuning tuning{.chunk_bytes = 64, .synchronous = true, .mailboxes = false};
    strict.emplace(hta::detail::mpi_executor(MPI_COMM_WORLD, {.threads = 2}, tuning), limits(1));
  }
  const bool echo = count == 1;
  for (std::uint64_t seed = first; seed < first + count && failures == 0; ++seed) {
    current_seed = seed;
    alarm(60);
    const auto takes = [&](std::uint64_t turn) {
      return mode == "threads" || (mode == "soak" && hta::detail::mix(seed, 1) % 3 == turn);
    };
    if (takes(0)) {
      hta::Context serial(hta::serial_executor());
      run_seed(serial, "serial", seed, echo);
    }
    if (takes(1)) {
      const std::uint64_t ranks = seed % 20 == 0 ? 8 + seed / 20 % 9 : 1 + seed % 7;
      hta::detail::run_ranks(static_cast<int>(ranks), seed, limits(seed),
                             [&](hta::Context& rank) { run_seed(rank, "run_ranks", seed, echo); });
    }
    if (takes(2)) run_seed(ctx, "tbb", seed, echo);
    if (on_mpi) run_seed(seed % 2 == 1 ? *strict : ctx, "mpi", seed, echo);
  }
  if (failures > 0) return 1;
  if (ctx.rank() == 0) std::puts(text(count, " programs agree with plain loops").c_str());
  return 0;
}

}  // namespace
}  // namespace random_test

/// The sanitizers leave through abort(), so that their reports end with the seed too.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" const char* __asan_default_options() { return "abort_on_error=1"; }
extern "C" const char* __ubsan_default_options() { return "abort_on_error=1"; }
// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {
  const std::string mode = argc == 4 ? argv[1] : "";
  if (mode != "threads" && mode != "soak" && mode != "mpi" && mode != "starve") {
    std::fputs("usage: test-random threads|soak|mpi|starve FIRST COUNT\n", stderr);
    return 2;
  }
  for (const int signal : {SIGALRM, SIGABRT}) std::signal(signal, random_test::report_seed);
  if (mode == "starve") return random_test::starve(std::stoull(argv[2]), std::stoull(argv[3]));
  return random_test::run(mode, std::stoull(argv[2]), std::stoull(argv[3]));
}
