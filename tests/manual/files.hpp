#pragma once

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <hta/hdf5.hpp>
#include <hta/io.hpp>
#include <hta/sparse.hpp>
#include <iostream>
#include <string>
#include <vector>

#include "arrays.hpp"

// The snippets of the pages on files, sparse matrices and faults. They write to the current folder.

namespace manual {

inline void npy_files(hta::Context& ctx) {
  Matrix U(ctx, hta::Tiling<2>::by_size({5, 4}, {2, 3}));
  auto W = hta::like(U);
  hta::generate(U, [](hta::Index<2> i) { return 10.0 * i[0] + i[1]; });
  hta::write_npy("u.npy", U);
  auto V = hta::read_npy<double, 2>(ctx, "u.npy");
  W = hta::read_npy<double, 2>(ctx, "u.npy");
  CHECK(V.get({4, 3}) == 43 && hta::gather(W) == hta::gather(U));
}

inline void sparse_solve(hta::Context& ctx) {
  if (ctx.rank() == 0) {
    std::ofstream("stiffness.mtx") << "%%MatrixMarket matrix coordinate real symmetric\n"
                                      "3 3 5\n1 1 2\n2 1 -1\n2 2 2\n3 2 -1\n3 3 2\n";
  }
  ctx.wait();

  const auto A = hta::read_matrix_market<double>(ctx, "stiffness.mtx");
  hta::HTA<double, 1> b(ctx, A.tiling().axis(0));
  b = 1.0;
  auto x = hta::like(b);
  const auto d = A.diagonal();
  const auto jacobi = [&](const auto& r) { return r / d; };
  const hta::CgResult result = hta::conjugate_gradient(A, b, x, {.tolerance = 1e-6}, jacobi);
  hta::write_matrix_market("solution.mtx", x);
  CHECK(result.status == hta::CgStatus::converged);

  hta::HTA<double, 2> X(ctx, hta::matrix_market_info(ctx, "solution.mtx").shape);
  hta::read_matrix_market("solution.mtx", X);
  CHECK(std::abs(X.get({0, 0}) - 1.5) < 1e-12 && std::abs(X.get({1, 0}) - 2) < 1e-12);
}

inline void checkpoints(hta::Context& ctx) {
  Matrix U(ctx, hta::Tiling<2>::by_size({5, 4}, {2, 3}));
  const Matrix V = U + 2.0;
  U = 1.0;
  int step = 7;
  hta::save("run.h5", "u", U, "fields/v", V, "step", step);
  U = 0.0;
  step = 0;
  hta::load("run.h5", "u", U, "step", step);
  CHECK(step == 7 && hta::sum(U).get() == 20);
}

inline void domains(hta::Context& ctx) {
  ctx.set_timeout(60, [](const std::string& line) {
    std::cerr << line << '\n';
    std::abort();
  });

  Matrix U(ctx, hta::Tiling<2>::by_size({4, 4}, {2, 2}));
  int attempts = 0;
  const auto body = [&] { U += ++attempts < 3 ? NAN : 1.0; };
  const auto finite = [&] { return hta::norm2(U) < INFINITY; };
  hta::contain(ctx, {.retries = 3}, body, finite, hta::inout(U));
  CHECK(attempts == 3 && hta::sum(U).get() == 16);

  int calls = 0;  // on the tile's owner
  const auto kernel = [&](hta::Tile<double, 2> u, auto /*v*/) { u(0, 0) += ++calls; };
  const auto plausible = [](hta::Tile<double, 2> u, auto /*v*/) { return u(0, 0) == 3; };
  hta::contain({.retries = 2}, kernel, plausible, hta::inout(U(1, 1)), hta::in(U(1, 0)));
  CHECK(U.get({2, 2}) == 3);
}

}  // namespace manual
