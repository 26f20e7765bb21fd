// A user's program for 2 ranks, which touches whatever depends on the toolchain: vector kernels,
// BLAS, LAPACK, HDF5 and MPI. Its answers are known in closed form.

#include <cmath>
#include <complex>
#include <cstdio>
#include <hta/fft.hpp>
#include <hta/hta.hpp>
#include <hta/linalg.hpp>
#include <numbers>

#ifndef THREADS_ONLY
#include <hta/hdf5.hpp>
#include <hta/mpi.hpp>
#endif

namespace {

using Complex = std::complex<double>;
constexpr hta::index_t n = 60;

bool close(const char* what, const hta::Future<double>& error) {
  if (error.get() < 1e-11) return true;
  std::printf("%s is wrong by %g\n", what, error.get());
  return false;
}

/// Ones, and n on the anti-diagonal: each row adds up to 2n - 1.
bool solves(hta::Context& ctx) {
  hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({n, n}, {16, 16}));
  hta::HTA<double, 2> B(ctx, hta::Tiling<2>::by_size({n, 1}, {16, 1}));
  hta::generate(A, [](hta::Index<2> i) { return i[0] + i[1] == n - 1 ? 1.0 * n : 1.0; });
  const hta::Future<double> largest = hta::max(hta::eigh(A).w);
  B = 2.0 * n - 1;
  const auto pivots = hta::lu_factor(A);
  hta::lu_solve(A, pivots, B);
  return close("LU", hta::max(hta::abs(B - 1.0))) &&
         close("eigh", hta::abs(largest - (2.0 * n - 1)));
}

/// The transform of the identity is the Fourier matrix F, and F conj(F) = n I.
bool transforms(hta::Context& ctx) {
  hta::HTA<Complex, 2> identity(ctx, hta::Tiling<2>::by_size({n, n}, {25, 32}));
  hta::generate(identity, [](hta::Index<2> i) { return Complex(i[0] == i[1] ? 1 : 0); });
  const auto F = hta::eval(hta::fft(identity, {1}));
  const auto product = hta::eval(hta::matmul(F, hta::conj(F)));
  return close("F conj(F)", hta::max(hta::abs(product / (1.0 * n) - identity)));
}

/// A wave is an eigenvector of a stencil.
bool convolves(hta::Context& ctx) {
  constexpr double step = 2 * std::numbers::pi / n;
  hta::HTA<double, 2> U(ctx, {7, n}, {.overlap = 1, .boundary = hta::periodic});
  hta::generate(U, [](hta::Index<2> i) { return std::cos(step * static_cast<double>(i[1])); });
  auto V = hta::like(U);
  V = hta::convolve(hta::box_stencil<2>(0.0, 1.0, 0.5), U);
  V = hta::map(hta::vectorised([](hta::Pack<double> x) { return sqrt(x * x); }), V);
#ifndef THREADS_ONLY
  hta::save("wave.h5", "V", V);
  V = 0.0;
  hta::load("wave.h5", "V", V);
#endif
  return close("the stencil", hta::max(hta::abs(V - (2 + 4 * std::cos(step)) * hta::abs(U))));
}

/// Its leaves are large enough for a BLAS to use threads of its own, which must not change it.
void print_product(hta::Context& ctx) {
  hta::HTA<Complex, 2> A(ctx, hta::Tiling<2>::by_size({301, 301}, {151, 151}));
  hta::generate(
      A, [](hta::Index<2> i) { return std::polar(1.0, 0.1 * static_cast<double>(i[0] * i[1])); });
  const double sum = hta::sum(hta::abs(hta::matmul(A, A))).get();
  if (ctx.rank() == 0) std::printf("%a\n", sum);
}

}  // namespace

int main() {
#ifdef THREADS_ONLY
  hta::Context ctx;
#else
  hta::Context ctx(hta::mpi_executor({.threads = 2}));
  if (ctx.ranks() != 2) return 1;
#endif
  print_product(ctx);
  return solves(ctx) && transforms(ctx) && convolves(ctx) ? 0 : 1;
}
