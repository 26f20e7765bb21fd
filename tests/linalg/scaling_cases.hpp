#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "arrays.hpp"

namespace scaling_cases {

using arrays::collect, arrays::spread;
using hta::index_t;
using Complex = std::complex<double>;

/// Powers of ten up to `most` either way, in no order.
inline dense::Matrix scales(index_t n, double most, int seed) {
  return dense::make(n, n, [=](index_t i, index_t j) {
    return i == j ? std::pow(10, most * std::sin(seed + 7.0 * i * i)) : 0;
  });
}

inline dense::Matrix inverse(const dense::Matrix& diagonal) {
  return dense::make(diagonal.rows, diagonal.rows,
                     [&](index_t i, index_t j) { return i == j ? 1 / diagonal(i, i).real() : 0; });
}

inline dense::Matrix rod(index_t n) {
  return dense::make(n, n, [](index_t i, index_t j) {
    return i == j ? 2.0 : std::abs(i - j) == 1 ? -1.0 : 0.0;
  });
}

/// Between 1 and 2.
inline dense::Matrix unknowns(index_t n, index_t count) {
  return dense::make(n, count, [](index_t i, index_t j) { return 1.5 + std::sin(i + 3 * j) / 2; });
}

inline bool each_within(double error, const dense::Matrix& x, const dense::Matrix& wanted) {
  for (std::size_t k = 0; k < wanted.values.size(); ++k) {
    if (!(std::abs(x.values[k] / wanted.values[k] - 1.0) < error)) return false;
  }
  return true;
}

TEST_CASE("solves find every unknown of a badly scaled system", "[distributed]") {
  constexpr index_t n = 11;
  const auto one = dense::identity(n);
  const auto left = scales(n, 90, 1);
  const auto right = scales(n, 90, 2);
  const auto full = dense::random<double>(n, n, 3);
  const std::vector<std::array<dense::Matrix, 3>> systems{
      {left, full, one},    {left, full, right},       {one, rod(n), right},
      {left, rod(n), left}, {1e-300 * one, full, one}, {1e300 * one, full, one}};
  test::same_bits_everywhere([&](hta::Context& ctx) {
    std::vector<Complex> bits;
    for (const auto& [rows, a, columns] : systems) {
      const auto A = spread<double>(ctx, rows * a * columns, {{4, 5}});
      const auto B = spread<double>(ctx, rows * (a * unknowns(n, 2)));
      const auto mixed = hta::solve_mixed(A, B);
      EXPECT(mixed.fallback.empty() && mixed.rcond() > 1e-4);
      for (const auto& x : {collect(hta::solve(A, B)), collect(mixed.X)}) {
        EXPECT(each_within(1e-12, x, inverse(columns) * unknowns(n, 2)));
        bits.insert(bits.end(), x.values.begin(), x.values.end());
      }
    }
    return bits;
  });
}

TEMPLATE_TEST_CASE("a large row does not win the pivot by its scale", "", float, Complex) {
  hta::Context ctx;
  // Unscaled, the first row is the pivot and the second is lost: x comes out as (0, 1).
  const dense::Matrix a{2, 2, {2, 2e20, 1, 1}};
  const auto b = arrays::spread_vector<TestType>(ctx, {2, 1, {2e20, 2}}, 1);
  const auto x = collect(hta::solve(spread<TestType>(ctx, a), b));
  CHECK(each_within(4 * dense::epsilon<TestType>, x, {2, 1, {1, 1}}));
}

TEST_CASE("equilibration is exact, and leaves alone what is well scaled or hopeless") {
  hta::Context ctx;
  const auto as_matrix = [](const std::vector<double>& factors) {
    const index_t n = std::ssize(factors);
    return dense::make(n, n, [&](index_t i, index_t j) { return i == j ? factors[i] : 0; });
  };
  const auto a = scales(7, 30, 4) * dense::random<double>(7, 5, 5) * scales(5, 30, 6);
  auto A = spread<double>(ctx, a, {{3, 2}, {hta::block(), hta::column_major}});
  const auto scaling = hta::equilibrate(A);
  CHECK(collect(A) == as_matrix(scaling.rows) * a * as_matrix(scaling.columns));
  CHECK(hta::min(hta::max(hta::abs(A), 0)).get() > 0.125);
  CHECK(hta::min(hta::max(hta::abs(A), 1)).get() > 0.125);
  CHECK(hta::max(hta::abs(A)).get() < 4);
  CHECK_THROWS_AS(hta::scale_rows(A, scaling.columns), hta::Error);
  CHECK_THROWS_AS(hta::equilibrate_symmetric(A), hta::Error);

  auto S = spread<double>(ctx, scales(9, 100, 7) * rod(9) * scales(9, 100, 7));
  const auto even = hta::equilibrate_symmetric(S);
  CHECK(even.rows == even.columns);
  for (index_t i = 0; i < 9; ++i) CHECK(std::abs(std::log2(S.get({i, i}))) < 3);

  auto plain = spread<double>(ctx, 1e9 * rod(9));
  CHECK(hta::equilibrate(plain).is_identity());
  CHECK(hta::equilibrate_symmetric(plain).is_identity());
  auto singular = spread<double>(ctx, scales(9, 30, 8) * rod(9));
  singular.slice(4, hta::all) = 0;
  CHECK(hta::equilibrate(singular).is_identity());
  hta::solve(singular, plain);
  CHECK_THROWS_WITH(ctx.wait(), Catch::Contains("singular"));
}

TEST_CASE("mixed precision factors again for unknowns that scaling has made small") {
  hta::Context ctx;
  // The first unknown's column is tiny, and the unknown no larger than the others.
  const dense::Matrix a{3, 3, {1e-9, 1, 0, 2e-9, 3, 1, 0, 1, 3}};
  const auto x = unknowns(3, 1);
  const auto solution = hta::solve_mixed(spread<double>(ctx, a), spread<double>(ctx, a * x));
  CHECK(solution.fallback == "the unknowns are scaled too unevenly");
  CHECK(each_within(1e-5, collect(solution.X), x));
}

}  // namespace scaling_cases
