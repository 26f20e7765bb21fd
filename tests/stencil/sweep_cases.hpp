#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <complex>
#include <cstdint>
#include <string_view>
#include <thread>
#include <vector>

#include "field.hpp"
#include "support/harness.hpp"

namespace stencil_test {

using Plane = hta::Tile<double, 2>;

/// Visits the indices of a shape in the order of the directions.
inline void in_direction(const Index<2>& shape, const Index<2>& wind, const auto& visit) {
  for (index_t i = 0; i < shape[0]; ++i) {
    for (index_t j = 0; j < shape[1]; ++j)
      visit(wind[0] < 0 ? shape[0] - 1 - i : i, wind[1] < 0 ? shape[1] - 1 - j : j);
  }
}

inline constexpr std::array<Index<2>, 4> winds{{{1, 1}, {1, -1}, {-1, 1}, {-1, -1}}};

TEST_CASE("Gauss-Seidel by sweeps has the bits of the serial loop", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    for (const Index<2>& shape : {Index<2>{13, 11}, {0, 4}}) {
      const auto tiling = Tiling<2>::by_size(shape, {5, 4}).split({2, 3});
      Field<2> u(ctx, tiling, {Edge::fixed, Edge::periodic},
                 {.distribution = hta::cyclic(), .overlap = 1});
      Field<2> f(ctx, Tiling<2>::by_size(shape, {7, 11}), {}, {}, 2);
      for (const Index<2>& wind : winds) {
        const auto relax = [wind](Plane v, hta::Tile<const double, 2> g, double divisor) {
          in_direction({v.extent(0), v.extent(1)}, wind, [&](index_t i, index_t j) {
            v(i, j) = (v(i - 1, j) + v(i + 1, j) + v(i, j - 1) + v(i, j + 1) + g(i, j)) / divisor;
          });
        };
        hta::sweep(wind, hta::async(relax), hta::inout(u.array, hta::shadows), hta::in(f.array),
                   hta::in(hta::Future(4.1)));
        const auto& v = u.plain;
        in_direction(shape, wind, [&](index_t i, index_t j) {
          u.plain.values[i * shape[1] + j] =
              (v[{i - 1, j}] + v[{i + 1, j}] + v[{i, j - 1}] + v[{i, j + 1}] + f.plain[{i, j}]) /
              4.1;
        });
      }
      EXPECT(hta::gather(u.array) == u.plain.values);
      const auto nothing = [](Plane) {};
      EXPECT_ERROR("1, -1 or 0", hta::sweep({2, 0}, nothing, hta::inout(u.array)));
      EXPECT_ERROR("no shadows", hta::inout(f.array, hta::shadows));
    }
  });
}

TEST_CASE("an edit distance needs only upwind shadows", "[distributed]") {
  static constexpr std::string_view from = "intention and kitten", to = "execution or sitting";
  test::everywhere([](hta::Context& ctx) {
    constexpr auto m = std::ssize(from), n = std::ssize(to);
    for (const Index<2>& wind : winds) {
      // The table's first row and column lie upwind of the view that is swept.
      const auto count = [wind](Index<2> at) {
        return Index<2>{wind[0] > 0 ? at[0] : m - at[0], wind[1] > 0 ? at[1] : n - at[1]};
      };
      hta::HTA<index_t, 2> D(ctx, Tiling<2>::by_size({m + 1, n + 1}, {6, 8}).split({4, 3}),
                             {.overlap = 1});
      hta::generate(D, [&](Index<2> at) { return count(at)[0] + count(at)[1]; });
      const auto fill = [wind, count](hta::Tile<index_t, 2> d) {
        in_direction({d.extent(0), d.extent(1)}, wind, [&](index_t i, index_t j) {
          const Index<2> k = count(plus(d.origin(), {i, j}));
          d(i, j) =
              std::min({d(i - wind[0], j) + 1, d(i, j - wind[1]) + 1,
                        d(i - wind[0], j - wind[1]) + (from[k[0] - 1] != to[k[1] - 1] ? 1 : 0)});
        });
      };
      const auto inside = [&](int d, index_t size) {
        return wind[d] > 0 ? hta::from(1) : hta::range(0, size);
      };
      hta::sweep(wind, fill, hta::out(D.slice(inside(0, m), inside(1, n)), hta::shadows));
      // Those of the three pairs of words.
      EXPECT(D.get(count({9, 9})) == 5 && D.get(count({m, n})) == 5 + 3 + 3);
    }
  });
}

TEST_CASE("a sweep sends only faces, once for each leaf", "[distributed]") {
  test::on_ranks(2, [](hta::Context& ctx) {
    hta::HTA<double, 2> U(ctx, Tiling<2>::by_count({512, 512}, {2, 1}).split({128, 128}),
                          {.overlap = {1, 0}});
    const auto stats = [&] { return ctx.wait(), ctx.stats(); };
    const hta::Stats start = stats(), idle = stats();
    const auto count = [](Plane u) {
      in_direction({u.extent(0), u.extent(1)}, {1, 1},
                   [&](index_t i, index_t j) { u(i, j) = u(i - 1, j) + 1; });
    };
    hta::sweep({1, 0}, count, hta::out(U, hta::shadows));
    const hta::Stats end = stats();
    EXPECT(end.messages_sent + start.messages_sent - 2 * idle.messages_sent ==
           (ctx.rank() == 0 ? 4 : 0));
    EXPECT(end.bytes_sent - idle.bytes_sent < 600 * sizeof(double) + 512 &&
           hta::min(U.slice(511, hta::all)).get() == 512);
  });
}

TEST_CASE("sweeps from different corners overlap") {
  hta::Context ctx(hta::tbb_executor({.threads = 2}));
  hta::HTA<double, 2> U(ctx, Tiling<2>::by_size({4, 4}, {2, 2}), {.overlap = 1});
  auto V = hta::like(U);
  std::atomic<int> started = 0;
  const auto meet = hta::async([&started](Plane u) {
    ++started;
    for (int turn = 0; turn < 20000 && started < 2; ++turn)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    u(0, 0) = started >= 2 ? 1 : 0;
  });
  hta::sweep({1, 1}, meet, hta::inout(U, hta::shadows));
  hta::sweep({-1, -1}, meet, hta::inout(V, hta::shadows));
  CHECK(hta::sum(U + V).get() == 8);
}

template <class T, int N>
void check_lines(hta::Context& ctx, const Tiling<N>& tiling, hta::Order order, T unit) {
  for (int axis = 0; axis < N; ++axis) {
    hta::HTA<T, N> X(ctx, tiling, {.order = order, .overlap = 1});
    hta::HTA<T, N> C(ctx, tiling.shape());
    hta::random_normal(X, 1);
    hta::random_uniform(C, 2);
    Index<N> next, last;
    next[axis] = 1;
    last[axis] = -1;
    hta::HTA<T, N> D = (3.0 + C) * X + unit * hta::neighbor(X, last) + C * hta::neighbor(X, next);
    hta::solve_tridiagonal(unit, 3.0 + C, C, D, axis);
    EXPECT(hta::norm2(D - X).get() <= 1e-15 * hta::norm2(X).get());
  }
}

TEST_CASE("tridiagonal systems give back the solution that made them", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto box = Tiling<3>::by_size({7, 19, 37}, {3, 18, 20}).split({2, 18, 17});
    check_lines(ctx, box, hta::row_major, -1.0);
    check_lines(ctx, box, hta::nested({2, 0, 1}), -1.0);
    check_lines(ctx, Tiling<3>::by_size({1, 0, 3}, {1, 1, 2}), hta::row_major, -1.0);
    check_lines(ctx, Tiling<1>::by_size({23}, {4}), hta::row_major, std::complex(0.0, 1.0));

    hta::HTA<double, 3> D(ctx, box);
    auto C = hta::like(D);
    EXPECT_ERROR("axis 3", hta::solve_tridiagonal(-1.0, 3.0 + C, C, D, 3));
    C.set({0, 18, 5}, -3);
    hta::solve_tridiagonal(-1.0, 3.0 + C, C, D, 0);
    EXPECT_TASK_ERROR("the pivot of element {0, 18, 5} is zero", ctx.wait());
  });
}

}  // namespace stencil_test
