// A spectral code: the Taylor-Green vortex in a periodic box, with dealiasing and its energy
// spectrum.

#include <array>
#include <cmath>
#include <complex>
#include <hta/fft.hpp>
#include <hta/mpi.hpp>
#include <iostream>
#include <numbers>

using hta::index_t;
using namespace std::complex_literals;
using Field = hta::HTA<double, 3>;
using Spectrum = hta::HTA<std::complex<double>, 3>;

/// One array for each component of a vector field.
template <class Array>
std::array<Array, 3> three(const Array& A) {
  return {A, A, A};
}

int main() {
  hta::Context ctx(hta::default_executor());
  constexpr index_t n = 24;
  constexpr double viscosity = 0.01;
  constexpr double dt = 0.05;
  const hta::Index<3> modes{n, n, n / 2 + 1};

  // The wavenumbers along an axis take one line of memory, which `broadcast` repeats.
  std::array lines{Field(ctx, {n, 1, 1}), Field(ctx, {1, n, 1}), Field(ctx, {1, 1, n / 2 + 1})};
  for (Field& line : lines) {
    hta::generate(line, [](hta::Index<3> i) { return (i[0] + i[1] + i[2] + n / 2) % n - n / 2; });
  }
  const auto k = [&](int d) { return hta::broadcast(lines[d], modes); };
  const Field K2 = k(0) * k(0) + k(1) * k(1) + k(2) * k(2);

  auto u = three(Field(ctx, {n, n, n}));
  auto w = u;
  for (const int d : {0, 1}) {
    hta::generate(u[d], [d](hta::Index<3> i) {
      const auto x = [&](int axis) { return 2 * std::numbers::pi * i[axis] / n; };
      return (1 - 2 * d) * std::sin(x(d)) * std::cos(x(1 - d)) * std::cos(x(2));
    });
  }
  std::array<Spectrum, 3> U{hta::rfft(u[0]), hta::rfft(u[1]), hta::rfft(u[2])};

  // R = dV/dt: u x curl u, less its gradient part and its aliased modes, and the viscous term.
  auto R = U;
  const auto rate_of = [&](const std::array<Spectrum, 3>& V) {
    for (int d = 0; d < 3; ++d) {
      const int e = (d + 1) % 3, f = (d + 2) % 3;
      u[d] = hta::irfft(V[d], n);
      w[d] = hta::irfft(1i * (k(e) * V[f] - k(f) * V[e]), n);
    }
    for (int d = 0; d < 3; ++d) {
      const int e = (d + 1) % 3, f = (d + 2) % 3;
      R[d] = hta::rfft(u[e] * w[f] - u[f] * w[e]);
    }
    const Spectrum P = (k(0) * R[0] + k(1) * R[1] + k(2) * R[2]) / hta::maximum(K2, 1);
    for (int d = 0; d < 3; ++d) {
      R[d] = hta::where(9 * K2 < n * n, R[d] - k(d) * P, 0) - viscosity * K2 * V[d];
    }
  };

  // The midpoint rule, adding up the energy that viscosity takes.
  auto M = U;
  hta::Future<double> lost = 0.0;
  for (int step = 0; step < 10; ++step) {
    rate_of(U);
    for (int d = 0; d < 3; ++d) M[d] = U[d] + dt / 2 * R[d];
    rate_of(M);
    for (int d = 0; d < 3; ++d) U[d] += dt * R[d];
    for (const Field& curl : w) lost += dt * viscosity / (n * n * n) * hta::dot(curl, curl);
  }

  // A mode stands for its complex conjugate too, except where its last wavenumber is 0.
  const auto energy = [](double last, auto... V) {
    return (last == 0 ? 0.5 : 1.0) * (std::norm(V) + ...) / std::pow(n, 6);
  };
  const auto shell = hta::map([](double k2) { return std::lround(std::sqrt(k2)); }, K2);
  const auto spectrum = hta::bincount(shell, hta::map(energy, k(2), U[0], U[1], U[2]), n);

  std::ostream out(ctx.rank() == 0 ? std::cout.rdbuf() : nullptr);
  out << "E(k):\n" << spectrum.slice(hta::range(0, n / 3)) << '\n';
  // The vortex started with an energy of 1/8.
  const double error = (hta::sum(spectrum) + lost).get() - 0.125;
  out << "lost to viscosity: " << lost << "\nunaccounted for: " << error << '\n';
  return std::abs(error) < 1e-3 * lost.get() ? 0 : 1;
}
