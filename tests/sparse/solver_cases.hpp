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

/// A rod whose ends are held by a penalty, all times `scale`, under a `load` at each inner node.
/// Returns the largest relative error of the inner nodes, or NaN without convergence.
template <class T>
double rod_error(hta::Context& ctx, double penalty, double scale, double ends, double load,
                 bool with_jacobi, double tolerance) {
  constexpr index_t n = 17;
  const auto is_end = [](index_t i) { return i == 0 || i == n - 1; };
  const auto exact = [=](index_t i) { return ends * (2 + i) + load * i * (n - 1 - i) / 2; };
  const auto element = [=](index_t i, index_t j) {
    return static_cast<T>(scale * (i == j && is_end(i) ? penalty : tridiagonal(i, j)));
  };
  const auto A =
      hta::assemble<T>(ctx, hta::Tiling<2>::by_size({n, n}, {5, 5}), nonzeros_of<T>(element));
  hta::HTA<T, 1> b(ctx, hta::Tiling<1>::by_size({n}, {4}));
  hta::generate(
      b, [=](hta::Index<1> i) { return scale * (is_end(i[0]) ? penalty * exact(i[0]) : load); });
  auto x = hta::like(b);
  const auto d = A.diagonal();
  const auto jacobi = [&](const hta::HTA<T, 1>& r) { return r / d; };
  const hta::CgOptions options{.tolerance = tolerance};
  const auto result = with_jacobi ? hta::conjugate_gradient(A, b, x, options, jacobi)
                                  : hta::conjugate_gradient(A, b, x, options);
  const auto values = hta::gather(x);
  double error = 0;
  for (index_t i = 1; i < n - 1; ++i) error = std::max(error, std::abs(values[i] / exact(i) - 1));
  return result.status == CgStatus::converged ? error : std::nan("");
}

TEST_CASE("conjugate gradients look past a penalty boundary", "[distributed]") {
  test::same_bits_everywhere([](hta::Context& ctx) {
    const std::vector errors{rod_error<double>(ctx, 1e30, 1, 10, 0, false, 1e-8),
                             rod_error<double>(ctx, 1e30, 1, 10, 1, true, 1e-8)};
    EXPECT(errors[0] < 1e-6 && errors[1] < 1e-6);
    return errors;
  });
}

TEST_CASE("conjugate gradients take any penalty and any scale") {
  hta::Context ctx(hta::serial_executor());
  const bool with_jacobi = GENERATE(false, true);
  const double ends = GENERATE(0.0, 10.0);
  CAPTURE(with_jacobi, ends);
  for (const double penalty : {1e16, 1e30, 1e100, 1e300}) {
    CAPTURE(penalty);
    CHECK(rod_error<double>(ctx, penalty, 1, ends, 1, with_jacobi, 1e-8) < 1e-6);
  }
  for (const double scale : {1e-300, -1e-150, 1e150, 1e280}) {
    CAPTURE(scale);
    CHECK(rod_error<double>(ctx, 1e20, scale, ends, 1, with_jacobi, 1e-8) < 1e-6);
  }
  for (const double penalty : {1e8, 1e20, 1e30}) {
    CAPTURE(penalty);
    CHECK(rod_error<float>(ctx, penalty, 1, ends, 1, with_jacobi, 1e-5) < 1e-3);
  }
  // Mild enough for the plain recurrence. The penalty itself errs by a part in 1e7.
  CHECK(rod_error<double>(ctx, 1e7, 1, ends, 1, with_jacobi, 1e-5) < 1e-3);
}

using Grid = hta::HTA<double, 2>;

inline const auto laplacian = [](const auto& u) {
  return hta::convolve(hta::box_stencil<2>(4.0, -1.0, 0.0), u);
};

TEST_CASE("conjugate gradients keep a fixed boundary", "[distributed]") {
  test::same_bits_everywhere([](hta::Context& ctx) {
    const auto tiling = hta::Tiling<2>::by_size({7, 5}, {3, 4});
    Grid x(ctx, tiling, {.overlap = 1, .boundary = hta::fixed(1.0)});
    Grid b(ctx, tiling, {.overlap = 1, .boundary = hta::fixed(-8.0)});
    EXPECT(hta::conjugate_gradient(laplacian, b, x).status == CgStatus::converged);
    EXPECT(hta::max(hta::abs(x - 1.0)).get() < 1e-7);
    x = 1.0;
    EXPECT(hta::conjugate_gradient(laplacian, b, x, {.warm_start = true}).iterations == 0);
    EXPECT(hta::min(x).get() == 1);

    // The solution 1 + i (6 - i) j (4 - j), with a stencil for a preconditioner too.
    const auto bump = [](index_t i, index_t j) {
      return i < 0 || i > 6 || j < 0 || j > 4 ? 0.0 : 1.0 * i * (6 - i) * j * (4 - j);
    };
    hta::generate(b, [=](hta::Index<2> at) {
      const index_t i = at[0];
      const index_t j = at[1];
      return 4 * bump(i, j) - bump(i - 1, j) - bump(i + 1, j) - bump(i, j - 1) - bump(i, j + 1);
    });
    const auto smooth = [](const Grid& r) {
      return hta::convolve(hta::box_stencil<2>(4.0, 0.5, 0.0), r);
    };
    const hta::CgOptions options{.tolerance = 1e-12, .warm_start = true};
    EXPECT(hta::conjugate_gradient(laplacian, b, x, options, smooth).status == CgStatus::converged);
    const auto values = hta::gather(x);
    for (index_t k = 0; k < 35; ++k) EXPECT(std::abs(values[k] - 1 - bump(k / 5, k % 5)) < 1e-9);

    // The walls add 1 to 16 elements of the right side, and 2 to its corners.
    b = 0.0;
    const auto cut_short = hta::conjugate_gradient(laplacian, b, x, {.max_iterations = 1});
    EXPECT(cut_short.status == CgStatus::iteration_limit);
    EXPECT(std::abs(cut_short.residual * std::sqrt(32) / hta::norm2(laplacian(x)).get() - 1) <
           1e-14);
    return values;
  });
}

TEST_CASE("conjugate gradients on a view keep the rest of its array", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    // Linear along the first axis, and constant along the second, whatever its boundary.
    const auto exact = [](hta::Index<2> i) { return 3.0 + 2 * i[0]; };
    for (const hta::Boundary& side : {hta::periodic, hta::mirror}) {
      Grid u(ctx, hta::Tiling<2>::by_size({8, 6}, {3, 4}),
             {.overlap = 1, .boundary = {hta::fixed(1.0), side}});
      hta::generate(u, exact);
      const Grid wanted = u;
      const auto x = u.slice(hta::range(0, 6), hta::range(0, 5));
      const Grid b(ctx, {6, 5});
      for (const bool warm : {false, true}) {
        x = 50.0;
        const auto result =
            hta::conjugate_gradient(laplacian, b, x, {.tolerance = 1e-12, .warm_start = warm});
        EXPECT(result.status == CgStatus::converged && result.iterations <= 30);
        EXPECT(hta::max(hta::abs(u - wanted)).get() < 1e-9);
      }
    }
  });
}

TEST_CASE("conjugate gradients solve Neumann and periodic problems", "[distributed]") {
  test::same_bits_everywhere([](hta::Context& ctx) {
    std::vector<double> values;
    for (const hta::Boundary& side : {hta::periodic, hta::slope(0.5), hta::mirror}) {
      Grid x(ctx, hta::Tiling<2>::by_size({8, 6}, {3, 4}),
             {.overlap = 1, .boundary = {hta::slope(0), side}});
      hta::random_uniform(x, 3);
      const Grid wanted = x - hta::sum(x) / 48;
      Grid b = hta::like(x);
      b = laplacian(x);
      b += 100.0;
      const auto result =
          hta::conjugate_gradient(laplacian, b, x, {.tolerance = 1e-12, .singular = true});
      EXPECT(result.status == CgStatus::converged && result.iterations <= 48);
      EXPECT(hta::max(hta::abs(x - wanted)).get() < 1e-10);
      values = hta::gather(x);
    }
    return values;
  });
}

}  // namespace sparse_test
