#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <hta/mpi.hpp>
#include <memory>
#include <vector>

#include "graphs.hpp"

// Two ranks of one thread, beside plain MPI. Each step needs the previous one's result, so these
// are latencies. The argument is the doubles in a tile, in a halo, or along a grid's edge.

namespace bench {

inline constexpr int repeats = 2000;

/// Every rank must run the same number of iterations, so the registration fixes it.
template <class Step, class Finish>
void time_steps(benchmark::State& state, Step step, Finish finish) {
  for ([[maybe_unused]] auto iteration : state) {
    finish();
    const auto start = std::chrono::steady_clock::now();
    for (int k = 0; k < repeats; ++k) step();
    finish();
    state.SetIterationTime(seconds_since(start) / repeats);
  }
}

template <class Step>
void time_mpi(benchmark::State& state, Step step) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  time_steps(
      state, [&] { step(rank); }, [] { MPI_Barrier(MPI_COMM_WORLD); });
}

inline void round_trip_hta(benchmark::State& state) {
  hta::Context ctx(hta::mpi_executor({.threads = 1}));
  hta::HTA<double, 1> x(ctx, hta::Tiling<1>::by_count({2 * state.range(0)}, {2}));
  const auto step = [&] {
    x(1) = x(0);
    x(0) = x(1);
  };
  time_steps(state, step, [&] { ctx.wait(); });
}

inline void round_trip_mpi(benchmark::State& state) {
  std::vector<double> tile(state.range(0));
  const auto count = static_cast<int>(tile.size());
  time_mpi(state, [&](int rank) {
    if (rank == 0) MPI_Send(tile.data(), count, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(tile.data(), count, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(tile.data(), count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  });
}

inline void halo_hta(benchmark::State& state) {
  hta::Context ctx(hta::mpi_executor({.threads = 1}));
  hta::HTA<double, 2> U(ctx, hta::Tiling<2>::by_count({2, state.range(0)}, {2, 1}),
                        {.overlap = {1, 0}, .boundary = hta::periodic});
  auto V = hta::like(U);
  const auto step = [&] {
    V = 0.5 * (hta::neighbor(U, {-1, 0}) + hta::neighbor(U, {1, 0}));
    swap(U, V);
  };
  time_steps(state, step, [&] { ctx.wait(); });
}

inline void halo_mpi(benchmark::State& state) {
  const auto count = static_cast<int>(state.range(0));
  std::vector<double> row(count);
  std::vector<double> ghosts[2]{row, row};
  time_mpi(state, [&](int rank) {
    MPI_Request requests[4];
    for (int side = 0; side < 2; ++side) {
      MPI_Irecv(ghosts[side].data(), count, MPI_DOUBLE, 1 - rank, side, MPI_COMM_WORLD,
                &requests[side]);
      MPI_Isend(row.data(), count, MPI_DOUBLE, 1 - rank, side, MPI_COMM_WORLD, &requests[2 + side]);
    }
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; ++i) row[i] = 0.5 * (ghosts[0][i] + ghosts[1][i]);
  });
}

inline void jacobi_hta(benchmark::State& state) {
  using hta::neighbor;
  hta::Context ctx(hta::mpi_executor({.threads = 1}));
  const hta::index_t n = state.range(0);
  hta::HTA<double, 2> U(ctx, hta::Tiling<2>::by_count({n, n}, {2, 1}), {.overlap = 1});
  auto V = hta::like(U);
  double change = 0;
  const auto step = [&] {
    V = 0.25 * (neighbor(U, {-1, 0}) + neighbor(U, {1, 0}) + neighbor(U, {0, -1}) +
                neighbor(U, {0, 1}) + 1.0);
    change = hta::sum((V - U) * (V - U)).get();
    swap(U, V);
  };
  time_steps(state, step, [&] { ctx.wait(); });
  state.counters["change"] = change;
}

/// One fused loop, on rows that start on cache lines.
inline void jacobi_mpi(benchmark::State& state) {
  const auto n = static_cast<int>(state.range(0));
  const int rows = n / 2;
  const std::ptrdiff_t stride = n + 8;
  std::vector<double> memory(2 * stride * (rows + 3) + 16);
  void* start = memory.data() + 8;
  std::size_t space = 64;
  auto* u = static_cast<double*>(std::align(64, 1, start, space));
  double* v = u + stride * (rows + 3);
  double change = 0;
  time_mpi(state, [&](int rank) {
    MPI_Sendrecv(u + stride * (rank == 0 ? rows : 1), n, MPI_DOUBLE, 1 - rank, 0,
                 u + stride * (rank == 0 ? rows + 1 : 0), n, MPI_DOUBLE, 1 - rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    double sum = 0;
    for (int i = 1; i <= rows; ++i) {
      const double* __restrict in = u + i * stride;
      double* __restrict out = v + i * stride;
#pragma omp simd reduction(+ : sum)
      for (int j = 0; j < n; ++j) {
        out[j] = 0.25 * (in[j - stride] + in[j + stride] + in[j - 1] + in[j + 1] + 1.0);
        sum += (out[j] - in[j]) * (out[j] - in[j]);
      }
    }
    MPI_Allreduce(&sum, &change, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    std::swap(u, v);
  });
  state.counters["change"] = change;
}

inline void reduction_hta(benchmark::State& state) {
  hta::Context ctx(hta::mpi_executor({.threads = 1}));
  const hta::HTA<double, 1> x(ctx, hta::Tiling<1>::by_count({2}, {2}));
  time_steps(
      state, [&] { benchmark::DoNotOptimize(hta::sum(x).get()); }, [&] { ctx.wait(); });
}

inline void reduction_mpi(benchmark::State& state) {
  double x = 0;
  time_mpi(state,
           [&](int) { MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); });
}

}  // namespace bench
