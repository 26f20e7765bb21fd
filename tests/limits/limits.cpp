// The library in a process that is short of memory, runs for long, or ends abruptly.
//
//   test-limits SCENARIO

#include <malloc.h>
#include <oneapi/tbb/parallel_for.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <hta/mpi.hpp>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "common/machine.hpp"

#define REQUIRE(condition) require(condition, #condition, __LINE__)

namespace {

using Matrix = hta::HTA<double, 2>;
using hta::index_t;
constexpr std::size_t mebibyte = 1 << 20;

void require(bool holds, const char* what, int line) {
  if (holds) return;
  std::fprintf(stderr, "limits.cpp:%d: %s\n", line, what);
  std::_Exit(1);
}

Matrix rows(hta::Context& ctx, index_t count, index_t length) {
  return {ctx, hta::Tiling<2>::by_size({count, length}, {1, length})};
}

/// What `ulimit -v` does, at so much more than the process has now.
void allow_more(std::size_t bytes) {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit{pages * getpagesize() + bytes, RLIM_INFINITY};
  REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
}

/// Adds arrays until the memory is gone. Tiles of 8 MB travel in chunks, those of 1 MB whole, and
/// those of 8 bytes take more in records than in values.
void short_memory() {
  // A worker that starts late would reserve 64 MiB of the allowance for a heap of its own.
  mallopt(M_ARENA_MAX, 1);
  hta::Context ctx(hta::mpi_executor({.threads = 2}));
  Matrix kept = rows(ctx, 6, 10);
  kept = 2.0;
  for (std::size_t turn = 0; turn < 12; ++turn) {
    ctx.wait();
    // The rank that runs out first changes, and so does what it is doing then.
    allow_more((turn % ctx.ranks() == static_cast<std::size_t>(ctx.rank()) ? 70 + 3 * turn : 300) *
               mebibyte);
    const index_t length = turn % 3 == 0 ? 1'000'000 : turn % 3 == 1 ? 125'000 : 1;
    const index_t count = length == 1 ? 30'000 : 6;
    std::vector<Matrix> arrays;
    arrays.reserve(1000);
    std::string message;
    try {
      while (arrays.size() < 1000) {
        arrays.push_back(rows(ctx, count, length));
        arrays.back() = hta::circshift(arrays.front(), {count / 2, 0});
        ctx.wait();
      }
    } catch (const hta::Error& error) {
      message = error.what();
    }
    REQUIRE(message.starts_with("out of memory"));
    arrays.clear();
    REQUIRE(hta::sum(kept).get() == 120);
  }
}

std::size_t heap() { return example::heap_bytes(); }

/// Loops on 1 MB of arrays in which some tasks have thousands of pieces, and some leaves thousands
/// of readers.
void steady_memory() {
  hta::Context ctx(hta::mpi_executor({.threads = 2}));
  Matrix small(ctx, hta::Tiling<2>::by_count({256, 256}, {48, 48}));
  Matrix whole(ctx, {256, 256});
  const std::size_t before = heap();
  const std::function<void(index_t)> steps[]{
      [&](index_t) {
        small += 1.0;
        whole = small;
      },
      [&](index_t) { whole = small; },
      [&](index_t k) {
        small = hta::repmat(small.slice(k % 256, k / 256 * 6), {256, 256});
      }};
  for (const auto& step : steps) {
    for (index_t k = 0; k < 600; ++k) {
      step(k);
      REQUIRE(heap() < before + 96 * mebibyte);
    }
    REQUIRE(hta::sum(whole).get() == 600.0 * 256 * 256);
  }
  ctx.wait();
  REQUIRE(heap() < before + 40 * mebibyte);
}

/// Every worker is inside the user's loop, so none is left for a context's own jobs.
void inside_tbb() {
  const auto solve = [](int k) {
    hta::Context ctx(hta::tbb_executor({.threads = 2}));
    Matrix x = rows(ctx, 64, 64);
    x = k;
    REQUIRE(hta::sum(x).get() == 4096.0 * k);
  };
  tbb::parallel_for(0, 200, solve);
  tbb::parallel_for(0, 20, [&](int k) { tbb::this_task_arena::isolate([&] { solve(k); }); });
  tbb::task_group_context cancelled;
  tbb::parallel_for(
      0, 20,
      [&](int k) {
        cancelled.cancel_group_execution();
        solve(k);
      },
      cancelled);
}

void spare_executor() {
  MPI_Init(nullptr, nullptr);
  const hta::Executor unused = hta::mpi_executor();
  hta::Executor late = hta::mpi_executor();
  MPI_Finalize();
  try {
    const hta::Context ctx(std::move(late));
  } catch (const hta::Error& error) {
    return REQUIRE(std::string(error.what()).find("finalised") != std::string::npos);
  }
  REQUIRE(false);
}

[[noreturn]] void give_up() {
  std::puts("giving up");
  std::exit(1);
}

/// The other rank waits in the host's own collective.
void exit_alone() {
  hta::Context ctx(hta::mpi_executor());
  if (ctx.rank() == 1) give_up();
  MPI_Barrier(MPI_COMM_WORLD);
}

void exit_in_kernel() {
  static hta::Context ctx(hta::mpi_executor({.threads = 1}));
  Matrix x = rows(ctx, 2, 1);
  hta::execute([](hta::Tile<double, 2>) { give_up(); }, hta::inout(x(1, 0)));
  ctx.wait();
}

/// Rank 0 has time to say why.
void exit_together() {
  if (hta::Context(hta::mpi_executor()).rank() == 1) std::exit(1);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  give_up();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{
      {"short_memory", short_memory},  {"steady_memory", steady_memory},
      {"inside_tbb", inside_tbb},      {"spare_executor", spare_executor},
      {"exit_alone", exit_alone},      {"exit_in_kernel", exit_in_kernel},
      {"exit_together", exit_together}};
  REQUIRE(argc == 2);
  scenarios.at(argv[1])();
}
