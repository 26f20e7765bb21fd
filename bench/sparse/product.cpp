// The sparse product beside a plain OpenMP loop over compressed rows, on every core.

#include <benchmark/benchmark.h>

#include <chrono>
#include <cmath>
#include <hta/sparse.hpp>
#include <thread>
#include <vector>

#include "matrices.hpp"

namespace {

using bench::Csr;

void csr_product(const Csr& A, const double* x, double* y) {
#pragma omp parallel for schedule(dynamic, 1024)
  for (int i = 0; i < A.size(); ++i) {
    double sum = 0;
    for (int k = A.starts[i]; k < A.starts[i + 1]; ++k) sum += A.values[k] * x[A.columns[k]];
    y[i] = sum;
  }
}

/// Seconds for one of several products, once the other contender's threads have gone to sleep.
template <class Product>
double seconds_each(const Product& product) {
  constexpr int products = 10;
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  product();
  const auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < products; ++k) product();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / products;
}

/// Each repetition times the two in turn. The time shown is the library's.
template <Csr (*Make)()>
void product(benchmark::State& state) {
  static const Csr csr = Make();
  hta::Context ctx;
  const auto A = hta::assemble<double>(ctx, {csr.size(), csr.size()}, csr);
  hta::HTA<double, 1> p(ctx, A.tiling().axis(1));
  hta::HTA<double, 1> q(ctx, A.tiling().axis(0));
  hta::generate(p, [](hta::Index<1> i) { return 2 + std::sin(static_cast<double>(i[0])); });
  const std::vector<double> x = hta::gather(p);
  std::vector<double> y(x.size());

  for ([[maybe_unused]] auto step : state) {
    const double theirs = seconds_each([&] { csr_product(csr, x.data(), y.data()); });
    const double ours = seconds_each([&] {
      q = hta::matmul(A, p);
      ctx.wait();
    });
    state.SetIterationTime(ours);
    state.counters["csr_ms"] = 1e3 * theirs;
    state.counters["speedup"] = theirs / ours;
  }

  hta::generate(p, [&](hta::Index<1> i) { return y[i[0]]; });
  if (!(hta::norm2(q - p).get() <= 1e-12 * hta::norm2(p).get())) {
    state.SkipWithError("the two products differ");
  }
}

void configure(benchmark::internal::Benchmark* run) {
  run->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);
}

BENCHMARK(product<bench::npb_matrix>)->Name("npb")->Apply(configure);
BENCHMARK(product<bench::laplacian_matrix>)->Name("laplacian")->Apply(configure);
BENCHMARK(product<bench::power_law_matrix>)->Name("power_law")->Apply(configure);

}  // namespace

BENCHMARK_MAIN();
