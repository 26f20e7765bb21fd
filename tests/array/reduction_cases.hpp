#pragma once

#include <cmath>
#include <functional>

#include "array/matrices.hpp"

namespace test::reductions {

TEST_CASE("reductions of ragged, single and empty arrays", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A = labelled(ctx, {7, 5});
    EXPECT(hta::max(A).get() == 604 && hta::min(A.slice(from(2), from(1))).get() == 201);
    A = 1.0;
    EXPECT(hta::sum(A).get() == 35 && hta::dot(A, A).get() == 35);
    EXPECT(hta::norm2(A.slice(range(0, 4), range(1, 5))).get() == 4);
    EXPECT(hta::sum(A > 0.0).get() == 35);
    Matrix one(ctx, {4, 4});
    one = 2.0;
    EXPECT(hta::sum(one).get() == 32);
    const auto none = A(from(3), all);
    EXPECT(hta::sum(none).get() == 0 && hta::norm2(none).get() == 0);
    EXPECT(hta::reduce(none, 7.0, std::multiplies<>{}).get() == 7);
    EXPECT_ERROR("empty shape {0, 5}", hta::max(none));
  });
}

TEST_CASE("sums are exact between leaves, and norms neither overflow nor lose a NaN",
          "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A = labelled(ctx, {6, 6});
    for (const double size : {1e200, 1e-200, 5e-324}) {
      A = size;
      EXPECT(std::abs(hta::norm2(A).get() / size - 6) < 1e-14);
    }
    A = 0.0;
    A.set({0, 0}, 1e100);
    A.set({3, 2}, 1.0);
    A.set({5, 5}, -1e100);
    EXPECT(hta::sum(A).get() == 1);
    for (const Index2 at : {Index2{0, 0}, {4, 3}, {5, 5}}) {
      A = 1.0;
      A.set({1, 1}, INFINITY);
      A.set(at, NAN);
      EXPECT(std::isnan(hta::max(A).get()) && std::isnan(hta::min(A).get()));
      EXPECT(std::isnan(hta::norm2(A).get()) && hta::argmin(A).get() == at);
    }
  });
}

TEST_CASE("argmax is the first of equals in row-major order", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A = labelled(ctx, {7, 5}, true);
    for (const Index2 at : {Index2{3, 0}, {2, 4}, {2, 1}}) {
      A.set(at, 1e6);
      EXPECT(hta::argmax(A).get() == at);
    }
    EXPECT(hta::argmax(A.slice(from(3), all)).get() == Index2{0, 0});
  });
}

TEST_CASE("map_reduce and reduce combine in order, and use the initial value once",
          "[distributed]") {
  struct Digits {
    index_t value;
    index_t scale;
  };
  everywhere([](hta::Context& ctx) {
    Matrix A(ctx, hta::Tiling<2>::by_size({7, 1}, {1, 1}), {.distribution = hta::cyclic()});
    A = labelled(ctx, {7, 1});
    const auto digits = hta::map_reduce(
        Digits{9, 10},
        [](Digits a, Digits b) {
          return Digits{a.value * b.scale + b.value, a.scale * b.scale};
        },
        [](In a) {
          return Digits{static_cast<index_t>(a(0, 0)) / 100, 10};
        },
        hta::in(A));
    EXPECT(digits.get().value == 90123456);
    EXPECT(hta::reduce(labelled(ctx, {7, 5}).slice(0, from(1)), 2.0, std::multiplies<>{}).get() ==
           48);
  });
}

TEST_CASE("reductions and scans along an axis", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    for (const bool other : {false, true}) {
      const Matrix A = labelled(ctx, {7, 5}, other);
      EXPECT(hta::gather(hta::sum(A, 0)) == std::vector<double>{2100, 2107, 2114, 2121, 2128});
      EXPECT(hta::gather(hta::max(A.slice(from(4), all), 1)) == std::vector<double>{404, 504, 604});
      EXPECT(hta::gather(hta::sum(A.slice(range(0, 2), from(5)), 1)) == std::vector<double>{0, 0});
      EXPECT_ERROR("empty axis", hta::max(A.slice(all, from(5)), 1));
      EXPECT(holds(hta::scan(A, 0), [](auto i, auto j) { return (i + 1) * (50 * i + j); }));
      EXPECT(holds(hta::scan(hta::transpose(A), 0, [](double first, double) { return first; }),
                   [](auto, auto i) { return label(i, 0); }));
    }
  });
}

TEST_CASE("reductions and scans along either axis of a tall, narrow table", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A(ctx, hta::Tiling<2>::by_size({50, 3}, {21, 3}));
    A = labelled(ctx, {50, 3});
    const auto rows = hta::gather(hta::sum(A, 1));
    for (index_t i = 0; i < 50; ++i) EXPECT(rows[i] == 3 * label(i, 1));
    EXPECT(hta::gather(hta::max(A, index_t{0})) == std::vector<double>{4900, 4901, 4902});
    EXPECT(holds(hta::scan(A, 0), [](auto i, auto j) { return (i + 1) * (50 * i + j); }));
    EXPECT(holds(hta::scan(A, 1), [](auto i, auto j) { return (j + 1) * (100 * i + 0.5 * j); }));
  });
}

}  // namespace test::reductions
