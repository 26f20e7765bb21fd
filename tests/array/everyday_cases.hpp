#pragma once

#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <limits>
#include <list>
#include <tuple>
#include <vector>

#include "support/harness.hpp"

// broadcast, scatter, map, tie, random values and bincount.

namespace everyday_test {

using hta::all, hta::Index, hta::index_t, hta::Tiling;
using Matrix = hta::HTA<double, 2>;
using Vector = hta::HTA<double, 1>;
using Formula = std::function<double(index_t, index_t)>;

inline std::vector<double> table(const Index<2>& shape, const Formula& f) {
  std::vector<double> values;
  for (index_t k = 0; k < shape[0] * shape[1]; ++k) values.push_back(f(k / shape[1], k % shape[1]));
  return values;
}

inline bool holds(const Matrix& A, const Formula& f) {
  return hta::gather(A) == table(A.shape(), f);
}

inline double a_at(index_t i, index_t j) { return static_cast<double>((7 * i + j * j) % 23 - 9); }

inline Matrix make(hta::Context& ctx, const Index<2>& shape, const Index<2>& tile,
                   const hta::Options<2>& options = {}) {
  Matrix A(ctx, Tiling<2>::by_size(shape, tile), options);
  hta::scatter(A, table(shape, a_at));
  return A;
}

inline const std::array<Index<2>, 4> shapes{{{9, 41}, {70, 3}, {1, 1}, {0, 4}}};

TEST_CASE("broadcast, expand_dims and squeeze", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    for (const Index<2>& shape : shapes) {
      for (const hta::Order order : {hta::row_major, hta::column_major}) {
        Matrix X = make(ctx, shape, {20, 33}, {.order = order});
        const Matrix row = make(ctx, {1, shape[1]}, {1, 7}, {.distribution = hta::cyclic()});
        const Matrix column = make(ctx, {shape[0], 1}, {4, 1});
        const Vector v = hta::squeeze(row, 0);
        X -= hta::broadcast(v, X.shape()) * hta::broadcast(column, {shape[0], shape[1]});
        const auto x = [](index_t i, index_t j) { return a_at(i, j) - a_at(0, j) * a_at(i, 0); };
        EXPECT(holds(X, x));
        const Matrix spread = hta::broadcast(hta::expand_dims(2 * v, 1), {shape[1], 5});
        EXPECT(holds(spread, [](index_t i, index_t) { return 2 * a_at(0, i); }));
        EXPECT(hta::sum(hta::broadcast(v, X.shape())).get() == shape[0] * hta::sum(v).get());
        EXPECT(holds(hta::repmat(v, {3, 2}),
                     [&](index_t, index_t j) { return a_at(0, j % shape[1]); }));
        if (shape[0] == 0) continue;
        X = hta::broadcast(X.slice(0, all), X.shape());
        EXPECT(holds(X, [&](index_t, index_t j) { return x(0, j); }));
      }
    }
    const Matrix A(ctx, {2, 3});
    EXPECT_ERROR("cannot broadcast the shape {2, 3} to the shape {4, 3}",
                 hta::broadcast(A, {4, 3}));
    EXPECT_ERROR("not axis 1 of the shape {2, 3}", hta::squeeze(A, 1));
    EXPECT_ERROR("axis 3", hta::expand_dims(A, 3));
  });
}

TEST_CASE("scatter takes any range, and counts it", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    Matrix A = make(ctx, {3, 4}, {2, 3}, {.order = hta::column_major});
    hta::scatter(A.slice(all, hta::range(0, 4, 3)), std::list<int>{1, 2, 3, 4, 5, 6});
    EXPECT_ERROR("3 values for the 12 elements", hta::scatter(A, {1, 2, 3}));
    EXPECT(holds(A, [](index_t i, index_t j) {
      const index_t count = 2 * i + j / 3 + 1;
      return j % 3 == 0 ? count : a_at(i, j);
    }));
    hta::HTA<bool, 1> flags(ctx, {3});
    hta::scatter(flags, std::vector<bool>{true, false, true});
    EXPECT(hta::gather(flags) == std::vector<bool>{true, false, true});
  });
}

TEST_CASE("map and tie read all of their operands before they write", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    for (const Index<2>& shape : shapes) {
      Matrix P = make(ctx, shape, {4, 35});
      Matrix Q =
          make(ctx, shape, {5, 18}, {.distribution = hta::cyclic(), .order = hta::column_major});
      hta::HTA<int, 2> I(ctx, shape);
      {
        const std::vector<double> steps{1, 100};
        Q = hta::map([steps](double q, double k) { return steps[q > 0] * k + q; }, Q,
                     hta::Future(2.0));
      }
      const auto q = [](index_t i, index_t j) { return a_at(i, j) + (a_at(i, j) > 0 ? 200 : 2); };
      const auto mix = [](double x, double y, double z) { return std::tuple(x + y, x - z, 7); };
      hta::tie(P, Q, I) = hta::map(mix, P, Q, hta::circshift(Q, {0, -1}));
      EXPECT(holds(P, [&](index_t i, index_t j) { return a_at(i, j) + q(i, j); }));
      const auto second = [&](index_t i, index_t j) {
        return a_at(i, j) - q(i, (j + 1) % shape[1]);
      };
      EXPECT(holds(Q, second));
      EXPECT(hta::all_of(I == 7).get());
      const auto turn = hta::map([](double x, double y) { return std::array{y, x}; }, P, Q);
      hta::tie(P, Q) = turn;
      EXPECT(holds(P, second));
      EXPECT(holds(Q, [&](index_t i, index_t j) { return a_at(i, j) + q(i, j); }));
      if (P.size() > 0) EXPECT_ERROR("both write", hta::tie(P, P) = turn);
    }
  });
}

TEST_CASE("random values follow from the seed and the index alone", "[distributed]") {
  test::same_bits_everywhere([](hta::Context& ctx) {
    Matrix A(ctx, Tiling<2>::by_count({200, 150}, {ctx.ranks(), 2}), {.order = hta::column_major});
    Matrix B(ctx, {210, 170});
    const double n = A.size();
    const auto mean = [&](const Matrix& X) { return hta::sum(X).get() / n; };
    // Each bound is four standard errors.
    const auto near = [&](double found, double wanted, double variance) {
      return std::abs(found - wanted) < 4 * std::sqrt(variance / n);
    };
    hta::random_uniform(A, 1);
    EXPECT(hta::min(A).get() >= 0 && hta::max(A).get() < 1);
    EXPECT(near(mean(A), 0.5, 1.0 / 12) && near(mean(A * A), 1.0 / 3, 4.0 / 45));
    hta::random_normal(A, 1);
    hta::random_normal(B, 1);
    const auto part = B.slice(hta::range(0, 200), hta::range(0, 150));
    EXPECT(hta::gather(A) == hta::gather(part));
    EXPECT(near(mean(A), 0, 1) && near(mean(A * A), 1, 2));
    EXPECT(near(mean(hta::erf(hta::abs(A) / std::sqrt(2))), 0.5, 1.0 / 12));
    for (const Index<2> shift : {Index<2>{0, 1}, {1, 0}, {1, -1}})
      EXPECT(near(mean(A * hta::circshift(A, shift)), 0, 1));
    hta::random_normal(B, 2);
    EXPECT(near(mean(A * part), 0, 1));
    return hta::gather(A);
  });
}

TEST_CASE("bincount adds as sum does", "[distributed]") {
  test::same_bits_everywhere([](hta::Context& ctx) {
    std::vector<double> rounded;
    for (const Index<2>& shape : shapes) {
      const Matrix A = make(ctx, shape, {4, 9});
      hta::HTA<int, 2> bin(ctx, Tiling<2>::by_size(shape, {5, 7}),
                           {.present = [](Index<2> tile) { return tile[0] % 3 != 1; }});
      hta::generate(bin, [](Index<2> i) { return (i[0] + 3 * i[1]) % 11; });
      for (const index_t bins : {11, 50}) {
        std::vector<double> sums(bins);
        std::vector<index_t> counts(bins);
        const std::vector<int> where = hta::gather(bin);
        for (index_t k = 0; k < A.size(); ++k) {
          sums[where[k]] += a_at(k / shape[1], k % shape[1]);
          ++counts[where[k]];
        }
        EXPECT(hta::gather(hta::bincount(bin, A, bins)) == sums);
        EXPECT(hta::gather(hta::bincount(bin, bins)) == counts);
        for (const double x : hta::gather(hta::bincount(bin, hta::eval(A * 0.1), bins)))
          rounded.push_back(x);
      }
      EXPECT_ERROR("0 to 2^24 bins", hta::bincount(bin, -1));
      if (shape[0] < 2) continue;
      EXPECT_TASK_ERROR("has 10 bins, but an element belongs in bin 10",
                        hta::gather(hta::bincount(bin, 10)));
      EXPECT_TASK_ERROR("has 10 bins", ctx.wait());
    }
    return rounded;
  });
}

TEST_CASE("tests of elements, and futures as conditions") {
  hta::Context ctx;
  Vector v(ctx, {3});
  hta::scatter(v, {-1, std::numeric_limits<double>::infinity(), std::nan("")});
  CHECK(hta::gather(hta::isnan(v)) == std::vector{false, false, true});
  CHECK(hta::gather(hta::isfinite(v)) == std::vector{true, false, false});
  CHECK(hta::gather(hta::atan2(v, -2))[0] == std::atan2(-1.0, -2.0));
  CHECK((hta::any_of(v).get() && hta::all_of(v).get()));
  const auto none = v.slice(hta::range(0, 0));
  CHECK((!hta::any_of(none).get() && hta::all_of(none).get()));

  v = 1;
  int halvings = 0;
  for (; hta::max(v) > 0.01 && halvings < 100; ++halvings) v /= 2;
  CHECK(halvings == 7);
  CHECK(hta::min(hta::sum(v), 0.01).get() == 0.01);
  CHECK(max(0.01, hta::sum(v)).get() == 3.0 / 128);
}

}  // namespace everyday_test
