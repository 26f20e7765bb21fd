// What the runtime costs. Alone, it times tasks and statements on two threads; under a launcher
// with two ranks, communication, and with --peer the same in plain MPI.

#include <benchmark/benchmark.h>

#include <cstdio>
#include <hta/mpi.hpp>
#include <string>

#include "growth_benchmarks.hpp"
#include "rank_benchmarks.hpp"
#include "task_runners.hpp"

namespace {

using Runner = double (*)(long steps);

/// The time is that of one near-empty task.
void task_cost(benchmark::State& state, Runner run, long tasks) {
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(run(0) / tasks);
}

double seconds_per_step() {
  constexpr long steps = 2'000'000;
  double x = 0;
  benchmark::DoNotOptimize(x);
  const auto start = std::chrono::steady_clock::now();
  benchmark::DoNotOptimize(bench::work(x, steps));
  return bench::seconds_since(start) / steps;
}

/// The time is that of the smallest task with which the threads spend half their time in tasks,
/// within 12%.
void smallest_task(benchmark::State& state, Runner run, long tasks) {
  for ([[maybe_unused]] auto iteration : state) {
    const double step = seconds_per_step();
    const auto efficient = [&](long steps) {
      return steps * step * tasks / bench::threads >= run(steps) / 2;
    };
    long high = 64;
    while (!efficient(high)) high *= 2;
    for (long gap = high / 4; gap >= high / 16; gap /= 2) high -= efficient(high - gap) ? gap : 0;
    state.SetIterationTime(high * step);
  }
}

/// The time is that of one statement over so many one-element leaves.
void statement_cost(benchmark::State& state) {
  hta::Context ctx(hta::tbb_executor({.threads = bench::threads}));
  hta::HTA<double, 1> x(ctx, hta::Tiling<1>::by_size({state.range(0)}, {1}));
  const auto y = hta::like(x);
  bench::time_steps(
      state, [&] { x = 0.5 * x + y; }, [&] { ctx.wait(); });
}

template <class... Arguments>
auto* add(const std::string& name, int iterations, Arguments... arguments) {
  return benchmark::RegisterBenchmark(name.c_str(), arguments...)
      ->Iterations(iterations)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

template <class Graph>
void add_graph(const std::string& graph) {
  const auto add_runtime = [&](const std::string& runtime, Runner run) {
    add("task/" + graph + "/" + runtime, 3, task_cost, run, bench::task_count<Graph>());
    add("smallest_task/" + graph + "/" + runtime, 1, smallest_task, run,
        bench::task_count<Graph>());
  };
  add_runtime("hta", bench::run_hta<Graph>);
  add_runtime("openmp", bench::run_openmp<Graph>);
#if __has_include(<starpu.h>)
  add_runtime("starpu", bench::run_starpu<Graph>);
#endif
}

/// From 100 MB an array: ten times the elements, and ten times the tiles.
void add_growth(const std::string& name, bench::Work work) {
  add("growth/" + name, 5, bench::growth, work)
      ->Args({12'000, 40})
      ->Args({120'000, 40})
      ->Args({12'000, 4});
}

class Silence final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
};

int run_on_ranks(bool peer) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != 2) {
    std::fputs("bench-runtime: run it alone, or on 2 ranks\n", stderr);
    return 2;
  }
  const auto add_step = [&](const std::string& name, auto* ours, auto* theirs) {
    return add(name + (peer ? "/mpi" : "/hta"), 5, peer ? theirs : ours);
  };
  add_step("round_trip", bench::round_trip_hta, bench::round_trip_mpi)->Arg(1)->Arg(16384);
  add_step("halo", bench::halo_hta, bench::halo_mpi)->Arg(1)->Arg(4096);
  add_step("reduction", bench::reduction_hta, bench::reduction_mpi);
  add_step("jacobi", bench::jacobi_hta, bench::jacobi_mpi)->Arg(32)->Arg(128)->Arg(512);
  if (!peer) add("long_loop", 1, bench::long_loop);
  Silence silence;
  benchmark::RunSpecifiedBenchmarks(rank == 0 ? nullptr : &silence);
  return 0;
}

/// MPI is fastest when it need not allow for threads.
int run_peers() {
  MPI_Init(nullptr, nullptr);
  const int status = run_on_ranks(true);
  MPI_Finalize();
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc == 2 && argv[1] == std::string("--peer")) return run_peers();
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  if (hta::detail::under_launcher()) {
    const hta::Context job(hta::mpi_executor({.threads = 1}));
    return run_on_ranks(false);
  }
  add_graph<bench::LuGraph>("lu");
  add_graph<bench::StencilGraph>("stencil");
  add("statement", 3, statement_cost)->Arg(1)->Arg(64);
  add("bookkeeping", 1, bench::bookkeeping)->Arg(0)->Arg(1);
  add_growth("elementwise", bench::Work::elementwise);
  add_growth("stencil", bench::Work::stencil);
  add_growth("reduction", bench::Work::reduction);
  benchmark::RunSpecifiedBenchmarks();
}
