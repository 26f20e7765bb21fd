#pragma once

#include <algorithm>
#include <hta/hta.hpp>
#include <sstream>
#include <vector>

#include "check.hpp"

// The snippets of docs/arrays.md.

namespace manual {

using hta::all, hta::from, hta::range;
using Matrix = hta::HTA<double, 2>;
using Vector = hta::HTA<double, 1>;

inline void making(hta::Context& ctx) {
  constexpr hta::index_t n = 400;
  auto t = hta::Tiling<2>::by_size({n, n}, {256, 256});
  auto u = hta::Tiling<2>::by_count({n, n}, {2, 2}).split({64, 64});
  auto v = hta::Tiling<2>::by_cuts({n, n}, {{100, 350}, {64}});
  CHECK(v.tiles() == hta::Index<2>{3, 2});
  CHECK(Matrix(ctx, u)(1, 1).tiles() == hta::Index<2>{4, 4});

  hta::HTA<double, 2> A(ctx, t);
  hta::HTA<double, 2> B(ctx, {n, n});
  hta::HTA<double, 2> C(ctx, t, {.distribution = hta::cyclic(), .order = hta::column_major});
  auto D = hta::like(A);
  auto E = hta::eval(A + B);
  CHECK(A(1, 1).shape() == hta::Index<2>{144, 144});
  CHECK(C.tiling() == t && D.tiling() == t && E.tiling() == t && largest(E) == 0);
}

inline void views(hta::Context& ctx) {
  constexpr hta::index_t n = 16;
  Matrix A(ctx, hta::Tiling<2>::by_size({n, n}, {4, 4}).split({2, 2}));
  A(1, 2) = 1.0;
  A(0, from(1)) += 1.0;
  A(range(0, 4, 2), all) += 1.0;
  A(3, 3)(0, 1) += 1.0;
  A.slice(range(1, n - 1), 3) += 1.0;
  CHECK(hta::sum(A).get() == 16 + 3 * 16 + 8 * 16 + 4 + 14);
  CHECK(A.get({12, 14}) == 1 && A.get({2, 3}) == 2);
}

inline void statements(hta::Context& ctx) {
  Matrix A(ctx, hta::Tiling<2>::by_size({4, 4}, {2, 2}));
  Matrix B(ctx, hta::Tiling<2>::by_size({4, 4}, {2, 3}), {.distribution = hta::cyclic()});
  auto C = hta::like(A);
  B = 1.0;
  C = -9.0;
  A = 2.0 * B + hta::sqrt(hta::abs(C));
  A(0, all) += B(1, all);
  B = A;
  A += hta::transpose(A);
  CHECK(B.get({0, 3}) == 6 && A.get({0, 3}) == 11 && A.get({3, 0}) == 11 && A.get({3, 3}) == 10);
}

inline void reductions(hta::Context& ctx) {
  Vector z(ctx, hta::Tiling<1>::by_size({10}, {3}));
  const Vector p = z + 2.0;
  const Vector q = z + 4.0;
  const Vector r = z + 1.0;
  std::ostringstream log;
  auto rho = hta::dot(r, r);
  z += (rho / hta::dot(p, q)) * p;
  if (ctx.rank() == 0) log << rho.get();
  CHECK(z.get({9}) == 0.25 && log.str() == (ctx.rank() == 0 ? "10" : ""));
}

inline void kernels(hta::Context& ctx) {
  Matrix A(ctx, hta::Tiling<2>::by_size({4, 4}, {2, 2}));
  auto B = hta::like(A);
  auto C = hta::like(A);
  const auto add_corner = [](hta::Tile<double, 2> c, hta::Tile<const double, 2> a) {
    c(0, 0) += a(0, 0);
  };
  const auto scale = [](hta::Index<2> i, double b) { return b * i[0]; };
  hta::generate(B, [](hta::Index<2> i) { return 1.0 * i[0] + i[1]; });
  hta::generate(A, scale, B);
  hta::hmap(add_corner, hta::inout(C), hta::in(A));
  hta::execute(add_corner, hta::inout(C(0, 1)), hta::in(A(1, 0)));
  CHECK(hta::gather(C.slice(range(0, 4, 2), range(0, 4, 2))) == std::vector<double>{0, 4, 4, 8});
}

inline void unequal_cuts(hta::Context& ctx) {
  Vector A(ctx, hta::Tiling<1>::by_count({10}, {3}));
  Vector B(ctx, hta::Tiling<1>::by_size({10}, {4}));
  hta::generate(B, [](hta::Index<1> i) { return 1.0 * i[0]; });
  const auto kernel = [](hta::Tile<double, 1> a, hta::Tile<const double, 1> b) {
    for (hta::index_t i = 0; i < std::min(a.extent(0), b.extent(0)); ++i) a(i) = b(i);
  };
  hta::hmap(kernel, hta::inout(A), hta::in(B));
  CHECK(hta::gather(A) == std::vector<double>{0, 1, 2, 3, 4, 5, 6, 8, 9, 0});

  auto C = hta::like(A);
  C = B;
  hta::hmap(kernel, hta::inout(A), hta::in(C));
  CHECK(hta::gather(A) == hta::gather(B));
}

inline void tasks(hta::Context& ctx) {
  using In = hta::Tile<const double, 1>;
  using Out = hta::Tile<double, 1>;
  Vector U(ctx, hta::Tiling<1>::by_size({6}, {2}), {.overlap = 1});
  auto V = hta::like(U);
  hta::generate(U, [](hta::Index<1> i) { return 1.0 * i[0]; });
  const auto advance = [](Out v, In u, const double& step) {
    for (hta::index_t i = 0; i < v.extent(0); ++i) v(i) = u(i) - step * (u(i) - u(i - 1));
  };
  const hta::Future<double> dt = 2.5 / hta::max(U);
  hta::hmap(advance, hta::out(V), hta::in(U, hta::shadows), hta::in(dt));
  CHECK(hta::gather(V) == std::vector<double>{0, 0.5, 1.5, 2.5, 3.5, 4.5});

  Matrix A(ctx, hta::Tiling<2>::by_size({6, 6}, {2, 2}), {.distribution = hta::cyclic()});
  hta::generate(A, [](hta::Index<2> i) { return 1.0 * i[0]; });
  const Vector& x = U;
  auto y = hta::like(x);
  const auto multiply = [](Out sum, hta::Tile<const double, 2> a, In b) {
    for (hta::index_t i = 0; i < a.extent(0); ++i) {
      for (hta::index_t k = 0; k < a.extent(1); ++k) sum(i) += a(i, k) * b(k);
    }
  };
  for (hta::index_t i = 0; i < A.tiles()[0]; ++i) {
    for (hta::index_t k = 0; k < A.tiles()[1]; ++k) {
      hta::execute(hta::on(A(i, k)), multiply, hta::add_to(y(i)), hta::in(A(i, k)), hta::in(x(k)));
    }
  }
  CHECK(hta::gather(y) == std::vector<double>{0, 15, 30, 45, 60, 75});

  V += 1.0;
  hta::with_priority(ctx, 1, [&] { y *= 2.0; });
  CHECK(y.get({5}) == 150 && V.get({5}) == 5.5);
}

}  // namespace manual
