#pragma once

#include <cmath>

#include "arrays.hpp"

// Matrices with `constant_leaves`.

namespace zero_leaf_cases {

using arrays::collect, arrays::spread;
using dense::threshold;
using hta::index_t;

/// A band, a dense border, and one block that fills in the leaves beyond it.
inline dense::Matrix arrow(const dense::Matrix& full) {
  return dense::make(full.rows, full.rows, [&](index_t i, index_t j) {
    const auto [low, high] = std::minmax(i, j);
    const bool kept = high - low < 3 || high >= full.rows - 2 || (low < 2 && high / 2 == 10);
    return kept ? full(i, j) : dense::Wide{};
  });
}

inline arrays::Placement sparse(const hta::Distribution& owners) {
  return {{4, 4}, {.distribution = owners, .codec = hta::constant_leaves()}};
}

TEST_CASE("factorisations skip zero leaves, fill in, and equal the dense ones", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto general = arrow(dense::random<double>(47, 47, 1));
    const auto definite =
        arrow(dense::positive_definite<double>(47, 2)) + 100 * dense::identity(47);
    const auto b = dense::random<double>(47, 2, 3);
    for (const auto& owners : arrays::grids(ctx)) {
      auto A = spread<double>(ctx, general, sparse(owners));
      auto D = spread<double>(ctx, general, {{4, 4}});
      const index_t before = hta::stored_bytes(A).get();
      auto X = hta::solve(A, spread<double>(ctx, b));
      EXPECT(dense::solve_residual<double>(general, collect(X), b) < threshold);
      const std::vector<index_t> pivots = hta::gather(hta::lu_factor(A));
      EXPECT(dense::lu_residual<double>(general, collect(A), pivots) < threshold);
      EXPECT(pivots == hta::gather(hta::lu_factor(D)) && hta::gather(A) == hta::gather(D));
      const index_t after = hta::stored_bytes(A).get();
      EXPECT(before < after && after < 47 * 47 * 8);

      A = D = spread<double>(ctx, definite);
      hta::cholesky(A);
      hta::cholesky(D);
      EXPECT(hta::gather(A) == hta::gather(D) && hta::stored_bytes(A).get() < 47 * 47 * 8 / 2);
      X = spread<double>(ctx, b);
      hta::cholesky_solve(A, X);
      EXPECT(dense::solve_residual<double>(definite, collect(X), b) < threshold);

      auto C = hta::like(A);
      C = 1.0;
      C = hta::matmul(A, A);
      EXPECT(hta::gather(C) == hta::gather(hta::matmul(D, D)));
      auto E = hta::like(A);
      const auto even = hta::range(0, 47, 2);
      E.slice(even, even) += hta::matmul(D.slice(even, hta::all), D.slice(hta::all, even));
      EXPECT(hta::max(hta::abs(E.slice(even, even) - C.slice(even, even))).get() < 1e-9);
      C = hta::mldivide(hta::lower_triangle(A), C);
      EXPECT(hta::gather(C) ==
             hta::gather(hta::mldivide(hta::lower_triangle(D), hta::matmul(D, D))));
    }
  });
}

TEST_CASE("a zero leaf hides NaN, but not a singular matrix", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    auto A = spread<double>(ctx, dense::identity(12), sparse(hta::cyclic()));
    auto B = hta::like(A);
    B.set({0, 0}, std::nan(""));
    EXPECT(hta::sum(hta::isnan(hta::matmul(A, B))).get() == 4);
    A(1, 1) = 0.0;
    B = 0.0;
    B = hta::mldivide(A.ut(), B);
    EXPECT_TASK_ERROR("zero in column 4", ctx.wait());
    hta::lu_factor(A);
    EXPECT_TASK_ERROR("column 4", ctx.wait());
  });
}

TEST_CASE("zero leaves of a banded matrix do not travel", "[distributed]") {
  test::on_ranks(2, [](hta::Context& ctx) {
    const auto bytes = [&](const std::shared_ptr<const hta::Codec>& codec, bool pivots) {
      hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({480, 480}, {16, 16}),
                            {.distribution = hta::cyclic({2, 1}), .codec = codec});
      hta::generate(A, [](hta::Index<2> i) {
        return i[0] == i[1] ? 9.0 : std::abs(i[0] - i[1]) < 4 ? 1.0 : 0.0;
      });
      arrays::Traffic traffic(ctx);
      pivots ? void(hta::lu_factor(A)) : hta::cholesky(A);
      return traffic.bytes();
    };
    for (const bool pivots : {false, true})
      EXPECT(5 * bytes(hta::constant_leaves(), pivots) < bytes(nullptr, pivots));
  });
}

}  // namespace zero_leaf_cases
