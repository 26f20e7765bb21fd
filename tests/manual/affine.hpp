#pragma once

#include "arrays.hpp"

// The snippets of docs/affine.md.

namespace manual {

inline void affine_reads(hta::Context& ctx) {
  const hta::index_t n = 20;
  hta::HTA<double, 2> X(ctx, {n, n}), Y(ctx, {2 * n + 2, 2 * n + 2});
  hta::HTA<double, 1> c(ctx, {2 * n - 1});
  Y = 1.0;
  c.set({n}, 1.0);
  X = hta::affine(Y, X.shape(), {{1, 0}, {1, 1}}, {0, 3});  // X[i, j] = Y[i, i + j + 3]
  const double trace = hta::sum(hta::affine(X, {n}, {{1}, {1}})).get();
  X = hta::affine(c, {n, n}, {{1, -1}}, {n - 1});  // Toeplitz: c[i - j + n - 1]
  CHECK(trace == n && X.get({3, 2}) == 1 && hta::sum(X).get() == n - 1);

  const auto a = hta::affine(Y, X.shape(), {{1, 0}, {0, 1}});
  const auto b = hta::affine(Y, X.shape(), {{0, 1}, {1, 0}});
  hta::with_tile_order(ctx, hta::TileOrder::polygons, [&] { X = a + b; });
  const std::vector<hta::ReuseClass> classes = hta::reuse_classes(a, b);  // pairs, and the diagonal
  CHECK(hta::min(X).get() == 2 && classes.size() == 2 && classes[0].iterations == n * n - n);
}

}  // namespace manual
