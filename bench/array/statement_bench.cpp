// Everyday statements beside the loops that a user would otherwise write, on one thread. They have
// steps, short axes, broadcasts or masks, which an array library tends to do badly.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <hta/hta.hpp>
#include <string>
#include <vector>

namespace {

using hta::all;
using hta::index_t;
using hta::range;
using Complex = std::complex<double>;
using Grid = hta::HTA<double, 2>;

constexpr index_t n = 1024;
constexpr index_t row = n + 2;  // of the loops' grids
constexpr index_t cube = 96;
constexpr index_t samples = 700'000;

/// The arrays of both sides.
struct Bench {
  template <class Statement, class Loop>
  void add(const std::string& name, Statement statement, Loop loop) {
    add(name + "/hta", [this, statement] {
      statement();
      ctx.wait();
    });
    add(name + "/loop", [this, loop] { loop(a.data(), b.data(), c.data()); });
  }

  template <class Body>
  static void add(const std::string& name, Body body) {
    const auto measure = [body](benchmark::State& state) {
      for ([[maybe_unused]] auto iteration : state) {
        body();
        benchmark::ClobberMemory();
      }
    };
    benchmark::RegisterBenchmark(name.c_str(), measure)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  }

  template <class T, int N>
  hta::HTA<T, N> ones(const hta::Index<N>& shape, const hta::Options<N>& options = {}) {
    hta::HTA<T, N> array(ctx, shape, options);
    array = T(1);
    return array;
  }

  hta::Context ctx{hta::serial_executor()};
  std::vector<double> a = std::vector<double>(5 * row * row + 1, 1.0);
  std::vector<double> b = a;
  std::vector<double> c = a;

  Grid U = ones<double, 2>({n + 1, n});
  Grid V = ones<double, 2>({n, n + 1});
  Grid P = ones<double, 2>({n, n}, {.overlap = 1, .boundary = hta::mirror});
  Grid R = hta::eval(P);
  Grid coarse = ones<double, 2>({n / 2, n / 2}, {.overlap = 1});
  hta::HTA<double, 3> Q = ones<double, 3>({n, n, 5}, {.overlap = 1, .boundary = hta::periodic});
  hta::HTA<double, 3> W = hta::eval(Q);
  hta::HTA<Complex, 3> X = ones<Complex, 3>({cube, cube, cube});
  hta::HTA<Complex, 3> Y = hta::eval(X);
  hta::HTA<double, 3> kx = ones<double, 3>({cube, 1, 1});
  hta::HTA<double, 3> ky = ones<double, 3>({1, cube, 1});
  hta::HTA<double, 3> kz = ones<double, 3>({1, 1, cube});
  Grid table = ones<double, 2>({samples, 4});
};

template <class Body>
void for_each_point(index_t rows, index_t columns, Body body) {
  for (index_t i = 0; i < rows; ++i) {
    for (index_t j = 0; j < columns; ++j) body(i, j);
  }
}

auto every_second(Grid& grid, index_t i, index_t j) {
  return grid.slice(range(i, n, 2), range(j, n, 2));
}

void add_grid_statements(Bench& t) {
  t.add(
      "divergence",
      [&] {
        t.R = t.U.slice(hta::from(1), all) - t.U.slice(range(0, n), all) +
              t.V.slice(all, hta::from(1)) - t.V.slice(all, range(0, n));
      },
      [](const double* u, const double* v, double* r) {
        for_each_point(n, n, [=](index_t i, index_t j) {
          const index_t at = i * row + j;
          r[at] = u[at + row] - u[at] + v[at + 1] - v[at];
        });
      });
  t.add(
      "restriction",
      [&] {
        t.coarse = every_second(t.R, 0, 0) + every_second(t.R, 0, 1) + every_second(t.R, 1, 0) +
                   every_second(t.R, 1, 1);
      },
      [](const double* fine, const double*, double* coarse) {
        for_each_point(n / 2, n / 2, [=](index_t i, index_t j) {
          const double* cell = fine + 2 * (i * row + j);
          coarse[i * row + j] = cell[0] + cell[1] + cell[row] + cell[row + 1];
        });
      });
  t.add(
      "prolongation",
      [&] {
        for_each_point(2, 2, [&](index_t i, index_t j) { every_second(t.P, i, j) += t.coarse; });
      },
      [](const double* coarse, const double*, double* fine) {
        for_each_point(2, 2, [=](index_t down, index_t across) {
          for_each_point(n / 2, n / 2, [=](index_t i, index_t j) {
            fine[(2 * i + down) * row + 2 * j + across] += coarse[i * row + j];
          });
        });
      });
  const auto sweep = [&t] {
    const auto around = hta::box_stencil<2>(0.0, 0.25);
    for (const int colour : {0, 1})
      hta::checkerboard(t.P, colour) = hta::convolve(around, t.P) + 0.25 * t.R;
  };
  const auto plain_sweep = [](const double*, const double* r, double* p) {
    for_each_point(2, n, [=](index_t colour, index_t i) {
      const index_t first = (i + 1) * row + 1;
      for (index_t at = first + (i + colour) % 2; at < first + n; at += 2)
        p[at] = 0.25 * (p[at - 1] + p[at + 1] + p[at - row] + p[at + row] + r[at]);
    });
  };
  t.add("red_black", sweep, plain_sweep);
  t.add(
      "red_black_fused", [&t, sweep] { hta::fuse(t.P.context(), sweep); }, plain_sweep);
  t.add(
      "square", [&] { t.R = hta::pow(t.P, 2); },
      [](const double* p, const double*, double* r) {
        for (index_t i = 0; i < n * n; ++i) r[i] = std::pow(p[i], 2);
      });
  t.add(
      "largest_change", [&] { benchmark::DoNotOptimize(hta::max(hta::abs(t.P - t.R)).get()); },
      [](const double* p, const double* r, double* out) {
        double largest = 0;
        for (index_t i = 0; i < n * n; ++i) largest = std::max(largest, std::abs(p[i] - r[i]));
        *out = largest;
      });
}

void add_short_axes(Bench& t) {
  t.add(
      "short_axis", [&] { t.W = t.Q + 2.0 * t.Q; },
      [](const double* q, const double*, double* w) {
        for (index_t i = 0; i < 5 * n * n; ++i) w[i] = q[i] + 2 * q[i];
      });
  t.add(
      "component",
      [&] { t.W.slice(all, all, 0) = t.Q.slice(all, all, 1) * t.Q.slice(all, all, 2); },
      [](const double* q, const double*, double* w) {
        for (index_t i = 0; i < 5 * n * n; i += 5) w[i] = q[i + 1] * q[i + 2];
      });
  t.add(
      "short_neighbors",
      [&] {
        t.W = hta::neighbor(t.Q, {0, 1, 0}) - hta::neighbor(t.Q, {-1, 0, 0});
      },
      [](const double* q, const double*, double* w) {
        for (index_t i = 0; i < 5 * n * n; ++i) w[i] = q[i + 5 * (row + 1)] - q[i];
      });
  t.add(
      "row_sums", [&] { hta::sum(t.table, 1); },
      [](const double* table, const double*, double* sums) {
        for (index_t i = 0; i < samples; ++i, table += 4)
          sums[i] = table[0] + table[1] + table[2] + table[3];
      });
  t.add(
      "row_squares", [&] { hta::sum(t.table * t.table, 1); },
      [](const double* x, const double*, double* sums) {
        for (index_t i = 0; i < samples; ++i, x += 4)
          sums[i] = x[0] * x[0] + x[1] * x[1] + x[2] * x[2] + x[3] * x[3];
      });
  t.add(
      "column_sums", [&] { hta::sum(t.table, 0); },
      [](const double* table, const double*, double* out) {
        double sums[4]{};
        for_each_point(samples, 4, [&](index_t i, index_t k) { sums[k] += table[4 * i + k]; });
        std::copy_n(sums, 4, out);
      });
}

void add_spectra(Bench& t) {
  const auto weigh = [](const double* in, const double* k, double* out) {
    for_each_point(cube, cube, [=](index_t i, index_t j) {
      const index_t first = 2 * (i * cube + j) * cube;
      for_each_point(cube, 2, [=](index_t l, index_t part) {
        out[first + 2 * l + part] = (k[i] + k[j] + k[l]) * in[first + 2 * l + part];
      });
    });
  };
  t.add(
      "broadcast",
      [&] {
        t.Y = (hta::repmat(t.kx, {1, cube, cube}) + hta::repmat(t.ky, {cube, 1, cube}) +
               hta::repmat(t.kz, {cube, cube, 1})) *
              t.X;
      },
      weigh);
  const auto by_index = [](hta::Index<3> i, Complex x) {
    return static_cast<double>(i[0] + i[1] + i[2]) * x;
  };
  t.add(
      "generate", [&t, by_index] { hta::generate(t.Y, by_index, t.X); }, weigh);
  t.add(
      "profile", [&] { hta::sum(hta::sum(hta::real(t.X), 2), 0); },
      [](const double* x, const double*, double* profile) {
        for_each_point(cube, cube, [=](index_t i, index_t j) {
          double sum = 0;
          for (index_t l = 0; l < cube; ++l) sum += x[2 * ((i * cube + j) * cube + l)];
          profile[j] += sum;
        });
      });
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  Bench bench;
  add_grid_statements(bench);
  add_short_axes(bench);
  add_spectra(bench);
  benchmark::RunSpecifiedBenchmarks();
}
