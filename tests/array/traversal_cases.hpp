#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

#include "array/matrices.hpp"

// Shapes and views that have loops of their own: steps, short axes, squares and transposes.

namespace test::traversals {

using Index3 = hta::Index<3>;
using Cube = hta::HTA<double, 3>;

inline double label(Index3 at) { return static_cast<double>(1000 * at[0] + 10 * at[1] + at[2]); }

inline bool holds(const Cube& A, const std::function<double(Index3)>& formula) {
  const Index3 n = A.shape();
  std::vector<double> expected;
  for (index_t k = 0; k < A.size(); ++k)
    expected.push_back(formula({k / n[2] / n[1], k / n[2] % n[1], k % n[2]}));
  return hta::gather(A) == expected;
}

TEST_CASE("statements take steps, components and short axes", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    for (const index_t n : {1, 3, 9}) {
      const hta::Order order = n == 9 ? hta::column_major : hta::row_major;
      Cube A(ctx, hta::Tiling<3>::by_size({7, 90, n}, {3, 90, n}).split({2, 70, n}),
             {.order = order, .overlap = 1, .boundary = hta::periodic});
      hta::generate(A, label);
      Cube B = hta::neighbor(A, {0, 1, 0}) - hta::neighbor(A, {-1, 0, 1});
      EXPECT(holds(B, [n](Index3 i) {
        return label({i[0], (i[1] + 1) % 90, i[2]}) - label({(i[0] + 6) % 7, i[1], (i[2] + 1) % n});
      }));
      B = A + 1;
      B.slice(all, range(1, 90, 2), 0) = A.slice(all, range(0, 90, 2), n - 1) * 2;
      EXPECT(holds(B, [n](Index3 i) {
        return i[1] % 2 == 1 && i[2] == 0 ? 2 * label({i[0], i[1] - 1, n - 1}) : label(i) + 1;
      }));
      EXPECT(hta::sum(A.slice(all, range(0, 90, 2), 0)).get() == 45 * 21000 + 7 * 19800);
      EXPECT(hta::sum(B - B + 1).get() == static_cast<double>(A.size()));
    }
  });
}

TEST_CASE("a power is a product only for the exponent 2") {
  hta::Context ctx(hta::serial_executor());
  const Matrix B = labelled(ctx, {3, 41});
  Matrix A(ctx, B.shape());
  for (const double exponent : {2.0, 3.0, 0.0}) {
    const auto power = [=](auto i, auto j) { return std::pow(test::label(i, j), exponent); };
    A = B;
    A = hta::pow(A, exponent) - hta::pow(A, 2);
    CHECK(test::holds(
        A, [&](auto i, auto j) { return power(i, j) - std::pow(test::label(i, j), 2); }));
    A = B;
    double total = 0;
    for (index_t k = 0; k < A.size(); ++k) total += power(k / 41, k % 41);
    CHECK(hta::sum(hta::pow(A, exponent)).get() == total);
  }
}

TEMPLATE_TEST_CASE("a transpose of whole and ragged squares", "", std::int16_t, float, double,
                   std::complex<double>) {
  hta::Context ctx(hta::serial_executor());
  hta::HTA<TestType, 2> A(ctx, {67, 150});
  hta::HTA<TestType, 2> B(ctx, {150, 67});
  std::vector<TestType> values;
  for (index_t k = 0; k < A.size(); ++k)
    values.push_back(static_cast<TestType>(static_cast<std::int16_t>(k % 150 * 67 + k / 150)));
  hta::generate(B, [](Index2 at) { return static_cast<std::int16_t>(at[0] * 67 + at[1]); });
  A = hta::transpose(B);
  CHECK(hta::gather(A) == values);
}

TEST_CASE("sums of a few long lines, and of many short ones", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    for (const hta::Order order : {hta::row_major, hta::column_major}) {
      Matrix A(ctx, hta::Tiling<2>::by_size({500, 3}, {210, 3}), {.order = order});
      hta::generate(A, [](Index2 at) { return test::label(at[0], at[1]); });
      const Matrix T = hta::transpose(A);
      const std::vector<double> columns{12475000, 12475500, 12476000};
      EXPECT(hta::gather(hta::sum(A, 0)) == columns);
      EXPECT(hta::gather(hta::sum(T, 1)) == columns);
      std::vector<double> rows;
      for (index_t i = 0; i < 500; ++i) rows.push_back(3 * test::label(i, 1) + 5);
      EXPECT(hta::gather(hta::reduce(A, 1, 5.0, std::plus<>())) == rows);
      EXPECT(hta::gather(hta::reduce(T, 0, 5.0, std::plus<>())) == rows);
    }
  });
}

TEST_CASE("default leaves are even, and at most 512 KiB") {
  for (index_t n = 1; n < 200'000; n += 1 + n / 37) {
    for (const std::vector<index_t>& extents :
         std::vector<std::vector<index_t>>{{97 * n},
                                           {n, n},
                                           {n, 512},
                                           {3, n},
                                           {n, 300, 5},
                                           {n / 50 + 1, n / 50 + 1, n / 50 + 1}}) {
      hta::detail::Point shape;
      std::copy(extents.begin(), extents.end(), &shape[0]);
      const int dims = static_cast<int>(extents.size());
      const hta::detail::Point leaf = hta::detail::default_leaf(shape, dims, sizeof(double));
      CAPTURE(extents);
      REQUIRE(hta::detail::volume(leaf, dims) * sizeof(double) <= 512 << 10);
      for (int d = 0; d < dims; ++d) REQUIRE(2 * ((shape[d] - 1) % leaf[d] + 1) >= leaf[d]);
    }
  }
}

TEST_CASE("a small array spreads, and a thin one has no more than its data", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    const Matrix thin(ctx, {1'000'000, 1}, {.overlap = 1});
    ctx.wait();
    EXPECT(ctx.stats().peak_bytes < 5'000'000);
    const Matrix small(ctx, {256, 256});
    EXPECT(small.owner({small.tiles()[0] - 1, 0}) == 1);
  });
}

TEST_CASE("default arrays have the same owners with and without an overlap") {
  for (int ranks = 1; ranks < 100; ++ranks) {
    const hta::detail::OwnerRule rule;
    const hta::detail::Point shape = hta::detail::to_point(Index2{8900, 9200});
    const auto plain =
        hta::detail::default_layout(shape, 2, 8, ranks, {rule, hta::row_major, {}, {}});
    const auto joined = hta::detail::default_layout(
        shape, 2, 8, ranks, {rule, hta::row_major, hta::detail::to_point(Index2{1, 1}), {}});
    hta::detail::for_each_point(plain->tiles, 2, [&](const hta::detail::Point& tile) {
      if (plain->owner(tile) != joined->owner(joined->tile_at(plain->box(tile).begin))) FAIL(ranks);
    });
    CHECK(plain->grid == joined->grid);
  }
}

}  // namespace test::traversals
