#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <hta/fft.hpp>
#include <hta/linalg.hpp>
#include <hta/tensor.hpp>
#include <limits>
#include <vector>

#include "arrays.hpp"

// The snippets of README.md and of the pages on stencils, FFTs, dense matrices and tensors.

namespace manual {

inline void stencils(hta::Context& ctx) {
  constexpr hta::index_t n = 4;
  hta::HTA<double, 3> U(ctx, {n, n, n}, {.overlap = 1, .boundary = hta::periodic});
  auto V = hta::like(U);
  U.set({0, 0, 0}, 64);
  hta::fuse(ctx, [&] {
    for (int step = 0; step < 100; ++step) {
      V = hta::convolve(hta::box_stencil<3>(0.25, 0.125), U);
      swap(U, V);
    }
  });
  CHECK(largest(U - 1.0) < 1e-11);
}

inline void shadows(hta::Context& ctx) {
  Vector U(ctx, hta::Tiling<1>::by_size({4}, {2}), {.overlap = 1});
  auto V = hta::like(U);
  U.set({2}, 5);
  const auto larger = [](hta::Tile<double, 1> v, hta::Tile<const double, 1> u) {
    for (hta::index_t i = 0; i < v.extent(0); ++i) v(i) = std::max(u(i - 1), u(i + 1));
  };
  hta::hmap(larger, hta::out(V), hta::in(U, hta::shadows));
  CHECK(hta::gather(V) == std::vector<double>{0, 5, 0, 5});
}

inline void fluxes(hta::Context& ctx) {
  Vector u(ctx, hta::Tiling<1>::by_size({4}, {2}), {.overlap = 1, .boundary = hta::fixed(2.0)});
  u = 2.0;
  auto change = hta::like(u);
  const auto flux = u * u;
  change = flux - hta::neighbor(flux, {-1});
  CHECK(largest(change) == 0);
}

inline void cells_and_nodes(hta::Context& ctx) {
  hta::HTA<double, 2> P(ctx, {3, 3}, {.overlap = 1});
  auto Y = hta::staggered(P, {0, 1});
  auto F = hta::like(Y);
  P = 2.0;
  hta::generate(Y, [](hta::Index<2> i) { return 0.5 * i[1]; });
  const auto push = [](std::array<double, 4> y, double p) {
    const double low = p * (y[1] - y[0]) / 2, high = p * (y[3] - y[2]) / 2;
    return std::array{-low, -low, high, high};
  };
  F = hta::sum_corners(hta::map(push, hta::corners(Y), P));
  CHECK(F.get({0, 0}) == -0.5 && F.get({1, 1}) == 0 && F.get({3, 1}) == 1);
}

inline void sweeps(hta::Context& ctx) {
  hta::HTA<double, 2> U(ctx, hta::Tiling<2>::by_size({3, 3}, {1, 2}), {.overlap = 1});
  auto F = hta::like(U);
  F = 4.0;
  const auto relax = [](hta::Tile<double, 2> u, hta::Tile<const double, 2> f) {
    for (hta::index_t i = 0; i < u.extent(0); ++i) {
      for (hta::index_t j = u.extent(1) - 1; j >= 0; --j)
        u(i, j) = (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) + f(i, j)) / 4;
    }
  };
  hta::sweep({1, -1}, relax, hta::inout(U, hta::shadows), hta::in(F));
  CHECK(U.get({0, 2}) == 1 && U.get({1, 1}) == 1.625);

  const double r = 0.5;
  U = 7.0;
  hta::solve_tridiagonal(-r, 1 + 2 * r, -r, U, 0);
  CHECK(std::abs(U.get({0, 1}) - 5) < 1e-14 && std::abs(U.get({1, 1}) - 6) < 1e-14);
}

inline void walls(hta::Context& ctx) {
  constexpr hta::index_t n = 4;
  constexpr double dt = 0.5, courant = 0.5;
  hta::HTA<double, 2> U(ctx, {n, n}, {.overlap = 1, .boundary = hta::wall(0.0)});
  for (double t = 0; t < 1; t += dt) {
    const auto inflow = [&](hta::Index<2> i) { return t * (i[1] + 0.5) * (n - 0.5 - i[1]); };
    hta::set_boundary(U, 0, hta::sides(hta::wall(inflow), hta::slope(0.0)));
    U -= courant * (U - hta::neighbor(U, {-1, 0}));
  }
  CHECK(U.get({0, 1}) == 0.5 * 1.5 * 2.5);

  U = 0.0;
  hta::set_boundary(U, 0, hta::wall(0.0));
  auto F = hta::like(U);
  F = 4.0;
  for (const int colour : {0, 1}) {
    hta::checkerboard(U, colour) = hta::convolve(hta::box_stencil<2>(0.0, 0.25), U) + 0.25 * F;
  }
  CHECK(U.get({1, 1}) == 1 && U.get({1, 2}) == 2);
}

inline void transforms(hta::Context& ctx) {
  hta::HTA<std::complex<double>, 3> X(ctx, hta::Tiling<3>::by_size({4, 3, 5}, {2, 3, 5}));
  auto Y = hta::like(X);
  auto Z = hta::like(X);
  auto E = hta::like(X);
  X.set({0, 0, 0}, 1);
  E = 2.0;
  Y = hta::fft(X);
  Z = hta::ifft(E * Y);
  Y = hta::ifft(Y, {0, 2});
  CHECK(largest(Z - 2.0 * X) < 1e-15);
  CHECK(std::abs(Y.get({0, 1, 0}) - 1.0) < 1e-15 && std::abs(Y.get({1, 1, 0})) < 1e-15);
}

inline void lu_in_four_statements(hta::Context& ctx) {
  // min(i, j) + 1 is the product of the two triangles of ones.
  Matrix A(ctx, hta::Tiling<2>::by_size({10, 10}, {3, 3}));
  hta::generate(A, [](hta::Index<2> i) { return 1.0 + std::min(i[0], i[1]); });
  for (hta::index_t k = 0; k < A.tiles()[0]; ++k) {
    const auto rest = hta::from(k + 1);
    hta::lu_nopivot(A(k, k));
    A(k, rest) = hta::mldivide(A(k, k).lt(), A(k, rest));
    A(rest, k) = hta::mrdivide(A(rest, k), A(k, k).ut());
    A(rest, rest) -= hta::matmul(A(rest, k), A(k, rest));
  }
  CHECK(largest(A - 1.0) == 0);
}

inline void dense_solve(hta::Context& ctx) {
  constexpr hta::index_t n = 200;
  hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({n, n}, {192, 192}),
                        {.distribution = hta::cyclic()});
  hta::generate(A, [](hta::Index<2> i) { return i[0] + i[1] == n - 1 ? 1.0 * n : 1.0; });
  Matrix B(ctx, {n, 2});
  B = 2.0 * n - 1;
  const double norm = hta::matrix_norm1(A).get();
  const auto pivots = hta::lu_factor(A);
  hta::lu_solve(A, pivots, B);
  const bool trustworthy = hta::lu_rcond(A, norm) > std::numeric_limits<double>::epsilon();
  CHECK(trustworthy && largest(B - 1.0) < 1e-12);
}

inline void contractions(hta::Context& ctx) {
  const hta::Space occ{{.size = 2, .spin = 1, .irrep = 0}, {.size = 2, .spin = -1, .irrep = 0}};
  const hta::Space virt{{.size = 3, .spin = 1, .irrep = 0}, {.size = 3, .spin = -1, .irrep = 0}};
  hta::Tensor<double, 2> f(ctx, {virt, virt});
  hta::Tensor<double, 4> w(ctx, {virt, virt, virt, virt}, {.antisymmetric = {{0, 1}, {2, 3}}});
  hta::Tensor<double, 4> t2(ctx, {virt, virt, occ, occ}, {.antisymmetric = {{0, 1}, {2, 3}}});
  auto r2 = hta::like(t2);
  // With these identities, the first term is t2 and the second twice that.
  hta::generate(f, [](hta::Index<2> i) { return i[0] == i[1] ? 1.0 : 0.0; });
  hta::generate(w, [](hta::Index<4> i) {
    return (i[0] == i[2] && i[1] == i[3] ? 1.0 : 0.0) - (i[0] == i[3] && i[1] == i[2] ? 1.0 : 0.0);
  });
  hta::generate(t2, [](hta::Index<4> i) { return 1.0 * (i[0] - i[1]) * (i[2] - i[3]); });

  r2("abij") += 0.5 * w("abcd") * t2("cdij") + hta::antisymmetrize("ab", t2("aeij") * f("be"));
  const double overlap = hta::dot(r2, t2).get();
  CHECK(overlap > 0 && overlap == 3 * hta::dot(t2, t2).get());
}

inline void least_squares(hta::Context& ctx) {
  hta::HTA<double, 2> A(ctx, {3, 1});
  hta::scatter(A, {1.0, 2.0, 2.0});
  hta::HTA<double, 1> b(ctx, hta::Index<1>{3});
  b = 9;
  const auto [Q, R] = hta::qr(A);
  const auto x = hta::lstsq(A, b);
  const auto [U, s, Vh] = hta::svd(A);
  const auto [w, V] = hta::eigh(hta::matmul(hta::transpose(A), A));
  CHECK(std::abs(std::abs(R.get({0, 0})) - 3) + std::abs(x.get({0}) - 5) < 1e-14);
  CHECK(std::abs(s.get({0}) - 3) + std::abs(w.get({0}) - 9) < 1e-14);
}

inline void einsum(hta::Context& ctx) {
  const hta::Space s{{2}, {1}};
  const auto ones = [&](auto tensor) {
    hta::generate(tensor, [](auto /*index*/) { return 1.0; });
    return tensor;
  };
  auto d = ones(hta::Tensor<double, 1>(ctx, {s}));
  auto x = d;
  auto y = d;
  auto a = ones(hta::Tensor<double, 2>(ctx, {s, s}));
  auto b = a;
  auto w = ones(hta::Tensor<double, 3>(ctx, {s, s, s}));
  auto t = w;
  hta::Tensor<double, 4> c(ctx, {s, s, s, s});

  w("rik") = t("rij") * t("rjk");
  d("i") = a("ii");
  c("ijkl") = a("ij") * b("kl");
  y("i") = a("ij") * b("jk") * x("k");
  a = a + 0.5 * b;
  CHECK(hta::sum(w).get() == 81 && hta::sum(d).get() == 3 && hta::sum(c).get() == 81);
  CHECK(hta::sum(y).get() == 27 && hta::sum(a).get() == 13.5);
}

inline void integrals(hta::Context& ctx) {
  const hta::Space occ{{.size = 1, .spin = 1}, {.size = 1, .spin = -1}};
  const hta::Space virt{{.size = 1, .spin = 1}, {.size = 1, .spin = -1}};
  hta::Integrals<double> g(ctx, {occ, virt});
  g.fill([&](const auto& set) { set({0, 1, 0, 1}, 0.25); });
  const auto v = g.antisymmetrized({0, 0, 1, 1});
  // The two spins of each pair, in either order: four elements of magnitude 1/4.
  CHECK(hta::norm2(v).get() == 0.5);
}

}  // namespace manual
