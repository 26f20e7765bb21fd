// The peer of hta-heat: 48 steps of each of its kernels as a plain OpenMP loop.

#include <benchmark/benchmark.h>

#include <hta/hta.hpp>
#include <string>
#include <utility>

#include "heat/kernels.hpp"

namespace {

using hta::index_t;

constexpr index_t steps = 48;

/// One step over a cube whose rows are `row` apart and whose planes are `plane` apart.
template <class Kernel>
void plain_step(double* next, const double* now, index_t size, index_t row, index_t plane) {
  constexpr int n = Kernel::dimensions;
  const auto update = [=](index_t i) {
    double around = now[i - 1] + now[i + 1];
    if constexpr (n > 1) around += now[i - row] + now[i + row];
    if constexpr (n > 2) around += now[i - plane] + now[i + plane];
    next[i] = Kernel::centre * now[i] + Kernel::face * around;
  };
  if constexpr (n == 1) {
#pragma omp parallel for simd
    for (index_t i = 0; i < size; ++i) update(i);
  } else {
#pragma omp parallel for collapse(2)
    for (index_t z = 0; z < (n == 3 ? size : 1); ++z) {
      for (index_t y = 0; y < size; ++y) {
        const index_t first = z * plane + y * row;
#pragma omp simd
        for (index_t i = first; i < first + size; ++i) update(i);
      }
    }
  }
}

/// The loop borrows its memory from an array, to get the same alignment and huge pages.
template <class Kernel>
void plain(benchmark::State& state, index_t size) {
  constexpr int n = Kernel::dimensions;
  const index_t row = size + 8;
  const index_t plane = row * (size + 2);
  const index_t first = 8 + (n > 1 ? row : 0) + (n > 2 ? plane : 0);
  const index_t length = 8 + (n == 1 ? row : n == 2 ? plane : plane * (size + 2));

  hta::Context ctx(hta::serial_executor());
  hta::HTA<double, 1> memory(ctx, hta::Tiling<1>::by_size({2 * length}, {2 * length}));
  memory = 1.0;
  const auto time_steps = [&](hta::Tile<double, 1> tile) {
    double* now = tile.data() + first;
    double* next = now + length;
    for ([[maybe_unused]] auto iteration : state) {
      for (index_t step = 0; step < steps; ++step) {
        plain_step<Kernel>(next, now, size, row, plane);
        std::swap(now, next);
      }
    }
  };
  hta::execute(time_steps, hta::inout(memory));
  ctx.wait();
}

template <class Kernel>
void add(const std::string& name, index_t size) {
  benchmark::RegisterBenchmark((name + "/openmp").c_str(), plain<Kernel>, size)
      ->Iterations(1)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

}  // namespace

int main(int argc, char** argv) {
  add<heat::Heat<1>>("heat1d", 64'000'000);
  add<heat::Heat<2>>("heat2d", 8000);
  add<heat::Heat<3>>("heat3d", 400);
  add<heat::Jacobi>("jacobi2d", 8000);
  add<heat::SevenPoint>("7point3d", 400);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
}
