#pragma once

#include <type_traits>
#include <utility>

#include "array/matrices.hpp"

namespace test::views {

TEST_CASE("tile indices, ranges and slices select what they say", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const Matrix A = labelled(ctx, {7, 5});
    EXPECT(A.tiles() == Index2{3, 3});
    EXPECT(A(2, 2).shape() == Index2{1, 1} && A(2, 2).origin() == Index2{6, 4});
    EXPECT(A(2, 2)(0, 0)(0, 0).get({0, 0}) == 604);
    EXPECT(A(from(1), 1).tiles() == Index2{2, 1});
    EXPECT(A(from(3), all).shape() == Index2{0, 5});
    const auto stepped = A(range(0, 3, 2), range(0, 3, 2));
    EXPECT(holds(stepped, [](auto i, auto j) { return label(i < 3 ? i : 6, j < 2 ? j : 4); }));
    EXPECT(stepped.owner({1, 1}) == A.owner({2, 2}));
    EXPECT(holds(stepped.slice(from(2), 2), [](auto i, auto) { return label(2 + 4 * i, 4); }));
    const auto inner = A.slice(range(1, 7, 2), range(1, 4));
    EXPECT(inner.tiling() == hta::Tiling<2>::by_cuts({3, 3}, {{1}, {1}}));
    EXPECT(holds(inner(1, 1), [](auto i, auto j) { return label(3 + 2 * i, 2 + j); }));

    const auto tiling = hta::Tiling<2>::by_size({9, 8}, {8, 8}).split({4, 4}).split({3, 1});
    Matrix B(ctx, tiling);
    EXPECT(B.tiling() == tiling && B(0, 0).tiles() == Index2{2, 2});
    EXPECT(B(0, all).tiles() == Index2{1, 1});
    EXPECT(B(0, 0)(1, 0)(1, 2).origin() == Index2{7, 2});
  });
}

TEST_CASE("wrong indices and shapes throw with their values, and change nothing", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A = labelled(ctx, {7, 5});
    EXPECT_ERROR("index 3 is not within the 3 tiles of axis 1", A(0, 3));
    EXPECT_ERROR("index -1", A(-1, all));
    EXPECT_ERROR("range(2, 9) is not within the 7 elements", A.slice(range(2, 9), all));
    EXPECT_ERROR("range(2, 1)", A(range(2, 1), all));
    EXPECT_ERROR("step", A(range(0, 2, 0), all));
    EXPECT_ERROR("{7, 0} is outside the shape {7, 5}", A.get({7, 0}));
    EXPECT_ERROR("index 3", A.owner({3, 0}));
    EXPECT_ERROR("{5, 7} to the shape {7, 5}", A = hta::transpose(A));
    EXPECT_ERROR("{7, 5} and {3, 2}", A += A(0, 0));
    EXPECT_ERROR("{0, 0}", hta::permute(A, {0, 0}));
    EXPECT_ERROR("{-1, 2}", hta::repmat(A, {-1, 2}));
    EXPECT_ERROR("overlap", Matrix(ctx, {4, 4}, {.overlap = -1}));
    EXPECT_ERROR("axis 2", hta::sum(A, 2));
    EXPECT(holds(A, label));
    ctx.wait();
  });
}

TEST_CASE("copies are deep, assignment keeps the layout, and views follow a swap",
          "[distributed]") {
  STATIC_REQUIRE(std::is_nothrow_move_constructible_v<Matrix>);
  STATIC_REQUIRE(!std::is_swappable_v<hta::View<double, 2>>);
  everywhere([](hta::Context& ctx) {
    Matrix A = labelled(ctx, {7, 5});
    Matrix B = A;
    const auto corner = A(0, 0);
    corner = 1.0;
    EXPECT(holds(B, label));
    B = labelled(ctx, {7, 5}, true);
    EXPECT(B.tiling() == A.tiling());
    std::swap(A, B);
    corner = 2.0;
    EXPECT(holds(A, label) && B.get({0, 0}) == 2);
    Matrix C = std::move(A);
    EXPECT_ERROR("moved from", A.get({0, 0}));  // NOLINT(bugprone-use-after-move)
    EXPECT_ERROR("moved from", C = A);
    EXPECT_ERROR("moved from", A.tiles());
    EXPECT(A.shape() == C.shape());
    A = C(from(1), from(1));
    EXPECT(A.shape() == Index2{4, 3} && A.owner({1, 1}) == C.owner({2, 2}));
    hta::swap_values(C(0, 0), C(1, 1));
    EXPECT(C.get({0, 1}) == 303 && C.get({3, 3}) == 1);
    EXPECT(hta::like<int>(C).tiling() == C.tiling() && hta::sum(hta::like(C)).get() == 0);
  });
}

TEST_CASE("expressions and views keep their arrays alive", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const auto twice = [&] {
      const Matrix a = labelled(ctx, {4, 4});
      const Matrix b = labelled(ctx, {4, 4}, true);
      return a + b;
    }();
    const auto corner = labelled(ctx, {4, 4})(1, 1);
    EXPECT(holds(hta::eval(twice), [](auto i, auto j) { return 2 * label(i, j); }));
    EXPECT(hta::gather(corner) == std::vector{302.0, 303.0});
  });
}

TEST_CASE("wrap works in the caller's block-cyclic memory", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const int p = ctx.ranks() % 2 == 0 ? 2 : 1;
    const int q = ctx.ranks() / p;
    const auto mine = [](int n, int place, int count) {
      std::vector<int> indices;
      for (int i = 0; i < n; ++i) {
        if (i / 2 % count == place) indices.push_back(i);
      }
      return indices;
    };
    const auto rows = mine(7, ctx.rank() / q, p);
    const auto columns = mine(3, ctx.rank() % q, q);
    const std::size_t lld = rows.size() + 1;
    std::vector<double> local(lld * columns.size(), -1);
    const auto tiling = hta::Tiling<2>::by_size({7, 3}, {2, 2});
    const hta::Options<2> options{.distribution = hta::cyclic({p, q})};
    Matrix B = labelled(ctx, {7, 3});
    {
      Matrix W = hta::wrap(ctx, tiling, local.data(), {1, lld}, options);
      W = B;
      B = W;
      ctx.wait();
      for (std::size_t k = 0; k < local.size(); ++k) {
        EXPECT(local[k] == (k % lld == rows.size() ? -1 : label(rows[k % lld], columns[k / lld])));
        local[k] += 1;
      }
      B = W;
      W = hta::circshift(W, {1, 0});
    }
    if (ctx.rank() == 0) EXPECT(local[0] == 601);
    EXPECT(holds(B, [](auto i, auto j) { return label(i, j) + 1; }));
    EXPECT_ERROR("rank 0",
                 hta::wrap(ctx, tiling, local.data(), {1, ctx.rank() == 0 ? 1 : lld}, options));
  });
}

}  // namespace test::views
