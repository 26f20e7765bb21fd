// Array statements beside hand-written OpenMP loops, on arrays far larger than the cache.
// Bytes count each operand once and the result once.

#include <benchmark/benchmark.h>
#include <sys/mman.h>

#include <cstdlib>
#include <hta/hta.hpp>
#include <memory>

namespace {

using hta::index_t;

constexpr index_t edge = 5120;
constexpr index_t count = edge * edge;
constexpr index_t bytes = count * sizeof(double);

/// The loops get what the library gives itself: huge pages, first touched by their threads, and
/// arrays that do not all start in the same cache set.
class PlainArray {
 public:
  explicit PlainArray(int number)
      : memory_(static_cast<double*>(std::aligned_alloc(huge_page, bytes + huge_page)), std::free),
        data_(memory_.get() + 136 * number) {
    madvise(memory_.get(), bytes + huge_page, MADV_HUGEPAGE);
#pragma omp parallel for
    for (index_t i = 0; i < count; ++i) data_[i] = number;
  }

  double* data() const { return data_; }

 private:
  static constexpr index_t huge_page = 2 << 20;

  std::unique_ptr<double, void (*)(void*)> memory_;
  double* data_;
};

struct Plain {
  PlainArray a{0}, b{1}, c{2}, d{3}, e{4}, f{5};
};

struct Tiled {
  hta::HTA<double, 2> filled(double value) {
    hta::HTA<double, 2> array(ctx, {edge, edge});
    array = value;
    return array;
  }

  hta::Context ctx;
  hta::HTA<double, 2> A = filled(0), B = filled(1), C = filled(2), D = filled(3), E = filled(4),
                      F = filled(5);
};

void triad_loop(double* a, const double* b, const double* c) {
#pragma omp parallel for simd
  for (index_t i = 0; i < count; ++i) a[i] = b[i] + 3.0 * c[i];
}

void five_operand_loop(double* a, const double* b, const double* c, const double* d,
                       const double* e, const double* f) {
#pragma omp parallel for simd
  for (index_t i = 0; i < count; ++i) a[i] = b[i] * c[i] + d[i] * e[i] - f[i];
}

double dot_loop(const double* b, const double* c) {
  double sum = 0;
#pragma omp parallel for simd simdlen(16) reduction(+ : sum)
  for (index_t i = 0; i < count; ++i) sum += b[i] * c[i];
  return sum;
}

void copy_loop(double* a, const double* b) {
#pragma omp parallel for simd
  for (index_t i = 0; i < count; ++i) a[i] = b[i];
}

template <class Body>
void add(const char* name, int arrays, Body body) {
  const auto measure = [=](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) body();
    state.SetBytesProcessed(state.iterations() * arrays * bytes);
  };
  benchmark::RegisterBenchmark(name, measure)->UseRealTime()->Unit(benchmark::kMillisecond);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;

  Plain p;
  Tiled t;
  t.ctx.wait();
  const auto add_statement = [&](const char* name, int arrays, auto statement) {
    add(name, arrays, [&t, statement] {
      statement();
      t.ctx.wait();
    });
  };

  add_statement("triad/hta", 3, [&] { t.A = t.B + 3.0 * t.C; });
  add("triad/openmp", 3, [&] { triad_loop(p.a.data(), p.b.data(), p.c.data()); });

  add_statement("five_operands/hta", 6, [&] { t.A = t.B * t.C + t.D * t.E - t.F; });
  add("five_operands/openmp", 6, [&] {
    five_operand_loop(p.a.data(), p.b.data(), p.c.data(), p.d.data(), p.e.data(), p.f.data());
  });

  add("dot/hta", 2, [&] { benchmark::DoNotOptimize(hta::dot(t.B, t.C).get()); });
  add("dot/openmp", 2, [&] { benchmark::DoNotOptimize(dot_loop(p.b.data(), p.c.data())); });

  add_statement("transpose/hta", 2, [&] { t.A = hta::transpose(t.B); });
  add_statement("copy/hta", 2, [&] { t.A = t.B; });
  add("copy/openmp", 2, [&] { copy_loop(p.a.data(), p.b.data()); });

  benchmark::RunSpecifiedBenchmarks();
}
