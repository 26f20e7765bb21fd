// Y = fft(X) beside FFTW with FFTW_MEASURE, in turns: threaded FFTW, or fftw-mpi under mpirun.
// Both work out of place on slabs and leave the result in the input's order. On threads there is
// `rfft` too. With MKL's libmkl_rt preloaded, its FFTW interface is the peer.
//
//   bench-fft [WISDOM_FILE] [--benchmark_filter=REGEX]

#include <benchmark/benchmark.h>
#include <fftw3-mpi.h>

#include <algorithm>
#include <chrono>
#include <complex>
#include <functional>
#include <hta/fft.hpp>
#include <hta/mpi.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace {

using Complex = std::complex<double>;

Complex sample(hta::index_t i) { return {static_cast<double>(i % 7), static_cast<double>(i % 5)}; }

class Peer {
 public:
  Peer(const hta::Context& ctx, const std::vector<std::ptrdiff_t>& shape) {
    const int rank = static_cast<int>(shape.size());
    std::ptrdiff_t size = 1;
    for (const std::ptrdiff_t extent : shape) size *= extent;
    if (ctx.ranks() > 1) {
      std::ptrdiff_t unused[4];
      size = rank == 1
                 ? fftw_mpi_local_size_1d(shape[0], MPI_COMM_WORLD, FFTW_FORWARD, FFTW_MEASURE,
                                          unused, unused + 1, unused + 2, unused + 3)
                 : fftw_mpi_local_size(rank, shape.data(), MPI_COMM_WORLD, unused, unused + 1);
    }
    in_ = fftw_alloc_complex(size);
    out_ = fftw_alloc_complex(size);
    const std::vector<int> extents(shape.begin(), shape.end());
    plan_ = ctx.ranks() > 1
                ? fftw_mpi_plan_dft(rank, shape.data(), in_, out_, MPI_COMM_WORLD, FFTW_FORWARD,
                                    FFTW_MEASURE)
                : fftw_plan_dft(rank, extents.data(), in_, out_, FFTW_FORWARD, FFTW_MEASURE);
    for (std::ptrdiff_t i = 0; i < size; ++i) reinterpret_cast<Complex*>(in_)[i] = sample(i);
  }

  /// Of real numbers, on threads.
  explicit Peer(const hta::Index<3>& shape) {
    const int extents[]{static_cast<int>(shape[0]), static_cast<int>(shape[1]),
                        static_cast<int>(shape[2])};
    const std::ptrdiff_t size = shape[0] * shape[1] * (shape[2] / 2 + 1);
    in_ = fftw_alloc_complex(size);
    out_ = fftw_alloc_complex(size);
    plan_ = fftw_plan_dft_r2c(3, extents, reinterpret_cast<double*>(in_), out_, FFTW_MEASURE);
    for (std::ptrdiff_t i = 0; i < size; ++i) reinterpret_cast<Complex*>(in_)[i] = sample(i);
  }

  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  ~Peer() {
    fftw_destroy_plan(plan_);
    fftw_free(in_);
    fftw_free(out_);
  }

  void run() const { fftw_execute(plan_); }

 private:
  fftw_complex* in_;
  fftw_complex* out_;
  fftw_plan plan_;
};

template <class Work>
double seconds(hta::Context& ctx, Work work) {
  ctx.wait();
  const auto start = std::chrono::steady_clock::now();
  work();
  ctx.wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// One slab for each rank, in leaves of whole planes; or the library's own tiling.
template <int N>
hta::HTA<Complex, N> make_array(hta::Context& ctx, const hta::Index<N>& shape, bool slabs) {
  if (!slabs) return {ctx, shape};
  hta::Index<N> slab = shape;
  hta::Index<N> leaf = shape;
  slab[0] = (shape[0] - 1) / ctx.ranks() + 1;
  leaf[0] = 2;
  return {ctx, hta::Tiling<N>::by_size(shape, slab).split(leaf)};
}

template <int N>
void compare(benchmark::State& state, hta::Context& ctx, const hta::Index<N>& shape, bool slabs) {
  auto X = make_array(ctx, shape, slabs);
  auto Y = hta::like(X);
  hta::generate(X, [](hta::Index<N> i) { return sample(i[0] + i[N - 1]); });
  const Peer peer(ctx, {&shape[0], &shape[0] + N});
  Y = hta::fft(X);
  peer.run();

  std::vector<double> ours;
  std::vector<double> theirs;
  for ([[maybe_unused]] auto iteration : state) {
    ours.push_back(seconds(ctx, [&] { Y = hta::fft(X); }));
    theirs.push_back(seconds(ctx, [&] { peer.run(); }));
    state.SetIterationTime(ours.back());
  }
  state.counters["hta_ms"] = 1e3 * median(ours);
  state.counters["fftw_ms"] = 1e3 * median(theirs);
  state.counters["speedup"] = median(theirs) / median(ours);
}

/// Also beside our own complex transform, and the inverse.
void compare_real(benchmark::State& state, hta::Context& ctx, const hta::Index<3>& shape) {
  hta::HTA<double, 3> U(ctx, shape);
  hta::random_uniform(U, 1);
  hta::HTA<Complex, 3> K = hta::rfft(U);
  hta::HTA<Complex, 3> X(ctx, shape);
  X = U;
  auto Y = X;
  const Peer peer(shape);
  const std::pair<const char*, std::function<void()>> runs[]{
      {"hta_ms", [&] { K = hta::rfft(U); }},
      {"inverse_ms", [&] { U = hta::irfft(K, shape[2]); }},
      {"complex_ms", [&] { Y = hta::fft(X); }},
      {"fftw_ms", [&] { peer.run(); }}};
  for (const auto& [name, run] : runs) seconds(ctx, run);
  std::vector<double> times[std::size(runs)];
  for ([[maybe_unused]] auto iteration : state) {
    for (std::size_t k = 0; k < std::size(runs); ++k)
      times[k].push_back(seconds(ctx, runs[k].second));
    state.SetIterationTime(times[0].back());
  }
  for (std::size_t k = 0; k < std::size(runs); ++k)
    state.counters[runs[k].first] = 1e3 * median(times[k]);
}

void add(const char* name, const std::function<void(benchmark::State&)>& run) {
  benchmark::RegisterBenchmark(name, run)->Iterations(3)->UseManualTime()->Unit(
      benchmark::kMillisecond);
}

template <int N>
void add(hta::Context& ctx, const char* name, const hta::Index<N>& shape, bool slabs) {
  add(name, [&ctx, shape, slabs](benchmark::State& state) { compare(state, ctx, shape, slabs); });
}

void add_real(hta::Context& ctx, const char* name, const hta::Index<3>& shape) {
  if (ctx.ranks() == 1)
    add(name, [&ctx, shape](benchmark::State& state) { compare_real(state, ctx, shape); });
}

/// For every rank but the first.
class Silence : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>&) override {}
};

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  hta::Context ctx(hta::default_executor());
  if (ctx.threads() > 1) {
    fftw_init_threads();
    fftw_plan_with_nthreads(ctx.threads());
  }
  if (ctx.ranks() > 1) fftw_mpi_init();
  if (argc > 1) fftw_import_wisdom_from_filename(argv[1]);
  benchmark::AddCustomContext("fftw", fftw_version);

  add<3>(ctx, "64x64x64/slabs", {64, 64, 64}, true);
  add<3>(ctx, "512x256x256/slabs", {256, 256, 512}, true);
  add<3>(ctx, "512x256x256/default", {256, 256, 512}, false);
  add<3>(ctx, "360x360x360/slabs", {360, 360, 360}, true);
  add<1>(ctx, "16777216/default", {1 << 24}, false);
  add_real(ctx, "64x64x64/real", {64, 64, 64});
  add_real(ctx, "512x256x256/real", {512, 256, 256});
  add_real(ctx, "256x256x512/real", {256, 256, 512});
  Silence silence;
  benchmark::RunSpecifiedBenchmarks(ctx.rank() == 0 ? nullptr : &silence);

  if (ctx.ranks() > 1) fftw_mpi_gather_wisdom(MPI_COMM_WORLD);
  if (argc > 1 && ctx.rank() == 0) fftw_export_wisdom_to_filename(argv[1]);
}
