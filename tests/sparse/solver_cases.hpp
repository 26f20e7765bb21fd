#pragma once

#include <cmath>
#include <hta/distributed.hpp>
#include <hta/sparse.hpp>
#include <vector>

#include "matrix_cases.hpp"
#include "support/harness.hpp"

namespace sparse_test {

using hta::CgStatus;

inline hta::SparseHTA<double> square(hta::Context& ctx, index_t n,
                                     double (*element)(index_t, index_t)) {
  const auto tiling = hta::Tiling<2>::by_size({n, n}, {5, 5});
  return hta::assemble<double>(ctx, tiling, nonzeros_of(element));
}

TEST_CASE("conjugate gradients solve a Poisson problem alike everywhere", "[distributed]") {
  test::same_bits_everywhere([](hta::Context& ctx) {
    constexpr index_t n = 16;
    const auto A = square(ctx, n, tridiagonal);
    Vector b(ctx, A.tiling().axis(0));
    Vector x = hta::like(b);
    b = 2.0;
    x = std::nan("");
    std::vector<index_t> seen;
    const auto result = hta::conjugate_gradient(
        A, b, x, {.progress = [&](index_t iteration, double) { seen.push_back(iteration); }});
    // b has parts along the eight symmetric eigenvectors alone.
    EXPECT(result.status == CgStatus::converged && result.iterations == n / 2);
    EXPECT(seen == std::vector<index_t>{0, 1, 2, 3, 4, 5, 6, 7});
    const auto values = hta::gather(x);
    for (index_t i = 0; i < n; ++i) EXPECT(std::abs(values[i] / ((i + 1) * (n - i)) - 1) < 1e-13);
    EXPECT(hta::conjugate_gradient(A, b, x, {.warm_start = true}).iterations == 0);
    return values;
  });
}

/// What five iterations on a matrix without zeros add to the counts.
inline std::vector<std::uint64_t> cost_of_solve(hta::Context& ctx) {
  const auto element = [](index_t i, index_t j) { return i == j ? 9.0 + i : 0.25; };
  const auto A =
      hta::assemble<double>(ctx, hta::Tiling<2>::by_count({24, 24}, {3, 3}), nonzeros_of(element));
  const Vector b = counting(ctx, hta::Tiling<1>::by_count({24}, {6}));
  Vector x = hta::like(b);
  x = hta::matmul(A, b);  // a dry run misses what ranks forward for others while they plan
  ctx.wait();
  const hta::Stats before = ctx.stats();
  hta::conjugate_gradient(A, b, x, {.tolerance = 0, .max_iterations = 5});
  ctx.wait();
  const hta::Stats after = ctx.stats();
  return {after.tasks - before.tasks, after.messages_sent - before.messages_sent,
          after.bytes_sent - before.bytes_sent};
}

TEST_CASE("a dry run of conjugate gradients counts what a real one does") {
  test::on_ranks(GENERATE(2, 3, 6), [](hta::Context& ctx) {
    hta::Context dry(hta::dry_run_executor(ctx.rank(), ctx.ranks()));
    const auto real = cost_of_solve(ctx);
    EXPECT(real[1] > 0 && cost_of_solve(dry) == real);
  });
}

TEST_CASE("conjugate gradients take any operator and preconditioner") {
  hta::Context ctx;
  const Vector d = counting(ctx, hta::Tiling<1>::by_size({30}, {7}));
  const auto negative = [&](const Vector& p) { return -d * p; };
  const auto inverse = [&](const Vector& r) { return r / d; };
  Vector x = 1e-200 * d;
  const auto result = hta::conjugate_gradient(negative, x, x, {}, inverse);
  CHECK(result.status == CgStatus::converged);
  CHECK(result.iterations == 1);
  CHECK(hta::norm2(1e200 * x + 1.0).get() < 1e-14);
}

TEST_CASE("conjugate gradients solve a Hermitian system") {
  hta::Context ctx;
  const auto element = [](index_t i, index_t j) {
    return i == j ? Complex(4) : std::abs(i - j) == 1 ? Complex(1, 1.0 * (i - j)) : Complex();
  };
  const auto A = hta::assemble<Complex>(ctx, {20, 20}, nonzeros_of<Complex>(element));
  hta::HTA<Complex, 1> b(ctx, {20});
  auto x = hta::like(b);
  hta::generate(b, [&](hta::Index<1> i) {
    Complex sum;
    for (index_t j = 0; j < 20; ++j) sum += element(i[0], j) * small<Complex>(j);
    return sum;
  });
  CHECK(hta::conjugate_gradient(A, b, x, {.tolerance = 1e-13}).status == CgStatus::converged);
  for (index_t j = 0; j < 20; ++j) CHECK(std::abs(x.get({j}) - small<Complex>(j)) < 1e-11);
}

TEST_CASE("conjugate gradients say why they stopped, with the true residual") {
  hta::Context ctx(hta::serial_executor());
  const auto A = square(ctx, 30, tridiagonal);
  Vector b = hta::sqrt(counting(ctx, A.tiling().axis(0)));
  Vector x = hta::like(b);

  const auto cut_short = hta::conjugate_gradient(A, b, x, {.max_iterations = 3});
  CHECK(cut_short.status == CgStatus::iteration_limit);
  CHECK(cut_short.iterations == 3);
  CHECK(cut_short.residual == Approx((hta::norm2(b - hta::matmul(A, x)) / hta::norm2(b)).get()));
  CHECK(hta::conjugate_gradient(A, b, x, {.tolerance = 1e-18}).status == CgStatus::stagnated);

  const auto shifted =
      square(ctx, 30, [](index_t i, index_t j) { return tridiagonal(i, j) - (i == j); });
  CHECK(hta::conjugate_gradient(shifted, b, x).status == CgStatus::indefinite);
  const auto broken =
      square(ctx, 30, [](index_t i, index_t j) { return i == j ? std::nan("") : 0; });
  CHECK(hta::conjugate_gradient(broken, b, x).status == CgStatus::not_finite);

  x = 1.0;
  CHECK_THROWS_AS(hta::conjugate_gradient(square(ctx, 9, tridiagonal), b, x), hta::Error);
  CHECK_THROWS_AS(hta::conjugate_gradient(A, b, x, {.tolerance = -1}), hta::Error);
  CHECK(hta::sum(x).get() == 30);
  b = 0.0;
  CHECK(hta::conjugate_gradient(A, b, x).status == CgStatus::converged);
  CHECK(hta::norm2(x).get() == 0);
}

}  // namespace sparse_test
