#pragma once

#include "array/matrices.hpp"

namespace test::kernels {

inline void for_each_element(const Out& tile, const std::function<void(index_t, index_t)>& visit) {
  for (index_t i = 0; i < tile.extent(0); ++i) {
    for (index_t j = 0; j < tile.extent(1); ++j) visit(i, j);
  }
}

TEST_CASE("generate sees the array's indices through any view, and other arrays", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A = labelled(ctx, {7, 5}, true);
    const Matrix B = labelled(ctx, {3, 3});
    hta::generate(
        A.slice(range(1, 7, 2), all)(all, range(0, 3, 2)),
        [](Index2 i, double b) { return -label(i[0], i[1]) - 1000 * b; }, B);
    EXPECT(holds(A, [](auto i, auto j) {
      return i % 2 == 0 || j / 2 == 1 ? label(i, j)
                                      : -label(i, j) - 1000 * label(i / 2, std::min<index_t>(j, 2));
    }));
  });
}

TEST_CASE("execute gets any view as one tile, and writes outputs back", "[distributed]") {
  const auto exchange = [](Out a, Out b, In empty) {
    for_each_element(a, [&](index_t i, index_t j) {
      EXPECT(a(i, j) == label(a.origin()[0] + i, a.origin()[1] + j) && empty.extent(0) == 0);
      std::swap(a(i, j), b(i, j));
    });
  };
  const auto flip = [](Out to, In source) {
    for_each_element(to, [&](index_t i, index_t j) { to(i, j) = source(j, i); });
  };
  everywhere([&](hta::Context& ctx) {
    Matrix A = labelled(ctx, {8, 5});
    hta::execute(exchange, hta::inout(A.slice(range(1, 4), all)),
                 hta::inout(A.slice(range(4, 7), all)), hta::in(A(from(3), all)));
    EXPECT(
        holds(A, [](auto i, auto j) { return label(i == 0 || i == 7 ? i : (i + 2) % 6 + 1, j); }));
    EXPECT_ERROR("operands 0 and 1", hta::execute(exchange, hta::inout(A(0, all)),
                                                  hta::inout(A(all, 0)), hta::in(A(0, 0))));
    Matrix S = labelled(ctx, {5, 5}, true);
    hta::execute(flip, hta::out(S), hta::in(S));
    EXPECT(holds(S, [](auto i, auto j) { return label(j, i); }));
    hta::execute([rank = ctx.rank()](Out a, In) { a(0, 0) = rank; }, hta::inout(A(2, 2)),
                 hta::in(A(0, 0)));
    EXPECT(A.get({6, 4}) == A.owner({2, 2}));
  });
}

TEST_CASE("hmap pairs leaves by position, whatever their shapes and owners", "[distributed]") {
  const auto corners = [](In a, Out b) { b(0, 0) += a(a.extent(0) - 1, a.extent(1) - 1); };
  everywhere([&](hta::Context& ctx) {
    const Matrix A = labelled(ctx, {7, 5});
    Matrix B(ctx, hta::Tiling<2>::by_size({3, 3}, {2, 2}).split({1, 1}),
             {.distribution = hta::cyclic()});
    B = 1.0;
    hta::hmap(corners, hta::in(A), hta::inout(B));
    EXPECT(holds(B, [](index_t i, index_t j) {
      return 1 + label(std::min<index_t>(3 * i + 2, 6), std::min<index_t>(2 * j + 1, 4));
    }));
    EXPECT_ERROR("{3, 3} and operand 1 has {2, 2}",
                 hta::hmap(corners, hta::in(A), hta::inout(B(0, 0))));
  });
}

TEST_CASE("kernels read shadows, also of tiles thinner than the overlap", "[distributed]") {
  const auto diagonal = [](Out to, In u) {
    for_each_element(to,
                     [&](index_t i, index_t j) { to(i, j) = u(i - 2, j + 2) + u(i + 2, j - 1); });
  };
  everywhere([&](hta::Context& ctx) {
    const auto tiling = hta::Tiling<2>::by_size({9, 5}, {4, 5}).split({3, 2});
    Matrix U(ctx, tiling, {.overlap = 2, .boundary = {hta::periodic, hta::mirror}});
    Matrix V(ctx, tiling, {.distribution = hta::cyclic()});
    const auto expected = [](index_t i, index_t j) {
      return label((i + 7) % 9, j < 3 ? j + 2 : 7 - j) +
             label((i + 2) % 9, std::max<index_t>(j - 1, 0));
    };
    U = labelled(ctx, {9, 5});
    hta::hmap(diagonal, hta::out(V), hta::in(U, hta::shadows));
    EXPECT(holds(V, expected));
    U += U;
    hta::execute(diagonal, hta::out(V(2, 0)), hta::in(U(2, 0), hta::shadows));
    EXPECT(V.get({8, 4}) == 2 * expected(8, 4));
    hta::hmap(diagonal, hta::out(U), hta::in(U, hta::shadows));
    EXPECT(holds(U, [&](auto i, auto j) { return 2 * expected(i, j); }));
    EXPECT_ERROR(".overlap", hta::in(V, hta::shadows));
  });
}

}  // namespace test::kernels
