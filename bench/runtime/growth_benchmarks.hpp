#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <hta/mpi.hpp>
#include <thread>

#include "common/machine.hpp"
#include "graphs.hpp"

// How time and memory grow with the array and with the length of the program.

namespace bench {

/// What the pool has had in use at most, and what the heap has now; small blocks count in both.
inline double megabytes(const hta::Context& ctx) {
  return static_cast<double>(ctx.stats().peak_bytes + example::heap_bytes()) / 1e6;
}

enum class Work { elementwise, stencil, reduction };

/// One statement on rows of 1024 doubles. The arguments are the rows, and the rows in a tile.
inline void growth(benchmark::State& state, Work work) {
  hta::Context ctx(hta::tbb_executor({.threads = 2}));
  const auto tiling = hta::Tiling<2>::by_size({state.range(0), 1024}, {state.range(1), 1024});
  hta::HTA<double, 2> U(ctx, tiling, {.overlap = {work == Work::stencil ? 1 : 0, 0}});
  auto V = hta::like(U);
  const auto step = [&] {
    if (work == Work::reduction) return void(hta::dot(U, V));
    if (work == Work::elementwise) V = 0.5 * U + V;
    if (work == Work::stencil) V = hta::neighbor(U, {-1, 0}) + hta::neighbor(U, {1, 0});
    swap(U, V);
  };
  U = V = 1.0;
  step();
  step();
  for ([[maybe_unused]] auto iteration : state) {
    ctx.wait();
    const auto start = std::chrono::steady_clock::now();
    step();
    ctx.wait();
    state.SetIterationTime(seconds_since(start));
  }
  state.counters["MB"] = megabytes(ctx);
}

/// A million tiles of 4 x 4 after a few statements. The argument is their overlap. The counters are
/// bytes a leaf: what the context reports, and what the heap has gained.
inline void bookkeeping(benchmark::State& state) {
  constexpr double leaves = 1e6;
  const auto heap = [] { return static_cast<double>(example::heap_bytes()); };
  hta::Context ctx(hta::tbb_executor({.threads = 2}));
  const double before = heap();
  hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({4000, 4000}, {4, 4}),
                        {.overlap = state.range(0)});
  for ([[maybe_unused]] auto iteration : state) {
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < 3; ++k) {
      A = 2.0 * A + 1.0;
      hta::sum(A).get();
    }
    ctx.wait();
    state.SetIterationTime(seconds_since(start) / 6);
  }
  state.counters["reported"] = static_cast<double>(ctx.stats().bookkeeping_bytes) / leaves;
  state.counters["heap"] = (heap() - before) / leaves;
}

/// A million statements without a wait, in which rank 0 sends to a slower rank 1. The counters
/// are the larger rank's memory after a tenth of them and after all.
inline void long_loop(benchmark::State& state) {
  constexpr int statements = 1'000'000;
  hta::Context ctx(hta::mpi_executor({.threads = 1}));
  hta::HTA<double, 1> x(ctx, hta::Tiling<1>::by_count({256}, {2}));
  double memory[2] = {};
  for ([[maybe_unused]] auto iteration : state) {
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < statements; k += 2) {
      if (ctx.rank() == 1 && k % 2000 == 0)
        std::this_thread::sleep_for(std::chrono::milliseconds(4));
      x(0) += 1.0;
      x(1) += x(0);
      if (k == statements / 10) memory[0] = megabytes(ctx);
    }
    memory[1] = megabytes(ctx);
    ctx.wait();
    state.SetIterationTime(seconds_since(start) / statements);
  }
  MPI_Allreduce(MPI_IN_PLACE, memory, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  state.counters["MB_early"] = memory[0];
  state.counters["MB_end"] = memory[1];
}

}  // namespace bench
