// A contraction whose operands and result all need permuting, beside one dgemm of the same size.
// Both run on one thread.

#include <benchmark/benchmark.h>
#include <cblas.h>

#include <hta/tensor.hpp>
#include <vector>

namespace {

constexpr int extent = 36;
constexpr int side = extent * extent;

void report_flops(benchmark::State& state) {
  state.counters["flops"] = {2.0 * side * side * side,
                             benchmark::Counter::kIsIterationInvariantRate};
}

void contraction(benchmark::State& state) {
  const hta::index_t block = state.range(0);
  hta::Context ctx(hta::serial_executor());
  if (state.range(1) == 0) hta::set_tensor_limits(ctx, {.reuse_bytes = 0});
  const hta::Space s(std::vector<hta::Space::Block>(extent / block, {.size = block}));
  hta::Tensor<double, 4> t(ctx, {s, s, s, s});
  hta::generate(t, [](hta::Index<4> i) { return 1.0 / static_cast<double>(1 + i[0] + i[3]); });
  const auto w = t;
  auto r = hta::like(t);
  const auto contract = [&] { r("abij") += t("aeim") * w("mbej"); };
  contract();
  for ([[maybe_unused]] auto _ : state) contract();
  report_flops(state);
}

void dgemm(benchmark::State& state) {
  openblas_set_num_threads(1);
  const std::vector<double> a(std::size_t{side} * side, 0.5);
  const std::vector<double> b(a.size(), 0.25);
  std::vector<double> c(a.size());
  for ([[maybe_unused]] auto _ : state) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1, a.data(), side,
                b.data(), side, 1, c.data(), side);
  }
  report_flops(state);
}

}  // namespace

BENCHMARK(contraction)
    ->ArgsProduct({{3, 6, 12}, {0, 1}})
    ->ArgNames({"block", "reuse"})
    ->Unit(benchmark::kMillisecond);
BENCHMARK(dgemm)->Unit(benchmark::kMillisecond);

BENCHMARK_MAIN();
