// The loop of hta-affine with OpenMP: as it stands, and in rectangles of many shapes.

#include <benchmark/benchmark.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace {

using std::int64_t;

/// In huge pages, as the library's arrays are.
auto allocate(int64_t count) {
  constexpr std::size_t page = 2 << 20;
  const std::size_t bytes = (count * sizeof(double) / page + 1) * page;
  std::unique_ptr<double[], decltype(&std::free)> memory(
      static_cast<double*>(std::aligned_alloc(page, bytes)), &std::free);
  madvise(memory.get(), bytes, MADV_HUGEPAGE);
#pragma omp parallel for
  for (int64_t k = 0; k < count; ++k) memory[k] = static_cast<double>(k % 1000003);
  return memory;
}

/// The arguments are N, and the height and width of a rectangle.
void rectangles(benchmark::State& state) {
  static const int64_t n = state.range(0);
  // Both steps through Y, down a column and down a diagonal, are far from a power of two.
  static const int64_t side = 2 * n + 1, pitch = 4 * n + 72;
  static const auto X = allocate(side * side), Y = allocate(pitch * pitch);
  if (state.range(0) != n) return state.SkipWithError("run one size at a time");
  const int64_t height = state.range(1), width = std::min(state.range(2), side);
  double* __restrict x = X.get();
  const double* __restrict y = Y.get();
  for (auto _ : state) {
#pragma omp parallel for collapse(2)
    for (int64_t top = 0; top < side; top += height) {
      for (int64_t left = 0; left < side; left += width) {
        const int64_t bottom = std::min(top + height, side), right = std::min(left + width, side);
        for (int64_t i = top; i < bottom; ++i) {
#pragma omp simd
          for (int64_t j = left; j < right; ++j)
            x[i * side + j] = y[(i + n) * pitch + i + j + 3] + y[(i + j) * pitch + j + n];
        }
      }
    }
    benchmark::ClobberMemory();
  }
}

}  // namespace

BENCHMARK(rectangles)
    ->ArgsProduct({{256, 4096}, {1}, {1 << 20}})
    ->ArgsProduct({{256, 4096},
                   {8, 16, 32, 64, 128, 256, 512},
                   {32, 64, 128, 256, 512, 1024, 2048}})
    ->Iterations(1)
    ->Repetitions(3)
    ->UseRealTime();

BENCHMARK_MAIN();
