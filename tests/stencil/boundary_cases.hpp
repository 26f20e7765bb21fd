#pragma once

#include <complex>
#include <vector>

#include "support/harness.hpp"
#include "walled.hpp"

// Walls, slopes and staggered grids.

namespace stencil_test {

static_assert([] {
  [[maybe_unused]] constexpr hta::Boundary constant = hta::periodic;
  return true;
}());

TEST_CASE("wall, slope and sides give the values of their table") {
  hta::Context ctx(hta::serial_executor());
  const auto around = [&](const hta::Boundary& boundary) {
    hta::HTA<double, 1> U(ctx, {2}, {.overlap = 2, .boundary = boundary});
    hta::scatter(U, {1, 4});
    std::vector<double> all = hta::gather(hta::neighbor(U, {-2}));
    for (const double x : hta::gather(hta::neighbor(U, {2}))) all.push_back(x);
    return all;
  };
  CHECK(around(hta::wall(10)) == std::vector<double>{16, 19, 16, 19});
  CHECK(around(hta::slope(0.5)) == std::vector<double>{5.5, 1.5, 4.5, 2.5});
  CHECK(around(hta::sides(hta::fixed(7), hta::mirror)) == std::vector<double>{7, 7, 4, 1});

  using Complex = std::complex<float>;
  hta::HTA<Complex, 1> Z(ctx, {1}, {.overlap = 1, .boundary = hta::wall(Complex(1, 2))});
  Z = 3;
  CHECK(hta::gather(hta::neighbor(Z, {1})) == std::vector<Complex>{{-1, 4}});
}

TEST_CASE("rules meet at corners, and reflect again past a short axis", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    // Rows of under 8 elements have no stored shadows.
    for (const Index<2> shape : {Index<2>{7, 19}, {2, 5}, {1, 9}, {0, 4}}) {
      for (const auto& rules : mixed_rules) {
        const hta::Order order =
            shape[0] == 7 && rules[0][0] == Rule::wall ? hta::column_major : hta::row_major;
        const Walled<2> U(ctx, Tiling<2>::by_size(shape, {3, 8}).split({2, 5}), rules,
                          {.order = order, .overlap = 3});
        for (const Index<2> offset : {Index<2>{3, -3}, {-3, 2}, {1, 0}, {-1, -1}}) {
          EXPECT(equals<2>(hta::neighbor(U.array, offset),
                           [&](Index<2> at) { return U[plus(at, offset)]; }));
        }
      }
    }
  });
}

TEST_CASE("a wall changes between steps, without a wait", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    Walled<2> U(ctx, Tiling<2>::by_count({40, 48}, {ctx.ranks(), 1}).split({4, 16}),
                mixed_rules[0]);
    const std::array<double, 3> weights{-1, 1, 0};
    hta::fuse(ctx, [&] {
      for (int step = 0; step < 8; ++step) {
        if (step % 4 == 0) {
          U.given = [step](const Index<2>& at) { return reference::noise(at, step); };
          for (const int d : {0, 1}) hta::set_boundary(U.array, d, U.boundary(d));
        }
        U.array = hta::convolve(hta::BoxStencil<2>{weights}, U.array);
        U.values = reference::tabulate(U.shape, [&](const Index<2>& at) {
          return reference::box_sum<double, 2>(weights, at, [&](Index<2> i) { return U[i]; });
        });
      }
    });
    EXPECT(hta::gather(U.array) == U.values);
    const auto copy = U.array;
    EXPECT(equals<2>(hta::neighbor(copy, {1, 1}), [&](Index<2> i) { return U[plus(i, {1, 1})]; }));
  });
}

TEST_CASE("wrong boundaries are refused") {
  hta::Context ctx(hta::serial_executor());
  using Grid = hta::HTA<double, 2>;
  Grid plain(ctx, {4, 4}, {.overlap = 1});
  Grid channel(ctx, {4, 4}, {.overlap = 1, .boundary = {hta::periodic, hta::wall(1)}});
  EXPECT_ERROR("cannot take periodic", hta::sides(hta::periodic, hta::mirror));
  EXPECT_ERROR("constructed with a wall", hta::set_boundary(plain, 0, hta::wall(1)));
  EXPECT_ERROR("from or to periodic", hta::set_boundary(channel, 0, hta::wall(1)));
  EXPECT_ERROR("from or to periodic", hta::set_boundary(channel, 1, hta::periodic));
  EXPECT_ERROR("axis 2", hta::set_boundary(channel, 2, hta::mirror));
  EXPECT_ERROR("takes an Index<1>",
               hta::set_boundary(channel, 1, hta::wall([](Index<1>) { return 1; })));
  EXPECT_ERROR("does not convert",
               hta::set_boundary(channel, 1, hta::wall(std::complex(1.0, 1.0))));
  EXPECT_ERROR("array of numbers", hta::HTA<bool, 1>(ctx, {4}, {.boundary = hta::slope(1)}));
  EXPECT(equals<2>(hta::neighbor(channel, {0, 1}), [](Index<2> i) { return i[1] == 3 ? 2 : 0; }));
  test::check_expectations();
}

TEST_CASE("staggered arrays share the leaves and owners of the cells", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    using Grid = hta::HTA<double, 2>;
    const auto tiling = Tiling<2>::by_size({8, 12}, {4, 6}).split({2, 3});
    const hta::Options<2> options{.distribution = hta::cyclic(), .overlap = 1};
    for (const Grid& cells : {Grid(ctx, tiling, options), Grid(ctx, {300, 290}, {.overlap = 1})}) {
      const auto [n, m] = std::pair(cells.shape()[0], cells.shape()[1]);
      Grid nodes = hta::staggered(cells, {0, 1}, hta::wall(0));
      EXPECT(nodes.shape() == Index<2>{n + 1, m + 1});
      EXPECT(nodes.tiling() == cells.tiling().staggered({1, 0}));
      EXPECT(hta::owner_map(nodes) == hta::owner_map(cells));
      const auto mark = [n = n, m = m](hta::Tile<double, 2> node, hta::Tile<const double, 2> cell) {
        EXPECT(node.origin() == cell.origin());
        for (const int d : {0, 1}) {
          const bool last = cell.origin()[d] + cell.extent(d) == (d == 0 ? n : m);
          EXPECT(node.extent(d) == cell.extent(d) + (last ? 1 : 0));
        }
        for (index_t i = 0; i < node.extent(0); ++i) {
          for (index_t j = 0; j < node.extent(1); ++j) node(i, j) = node.origin()[1] + j;
        }
      };
      hta::hmap(mark, hta::out(nodes), hta::in(cells));
      EXPECT(equals<2>(hta::neighbor(nodes.slice(hta::from(1), hta::all), {0, 1}),
                       [m = m](Index<2> i) { return i[1] == m ? -m : i[1] + 1; }));
    }
    EXPECT(Tiling<1>::by_size({0}, {2}).split({1}).staggered({0}).shape() == Index<1>{1});
    EXPECT(hta::staggered(Grid(ctx, {0, 3}), {0}).shape() == Index<2>{1, 3});
    EXPECT_ERROR("axis 1 twice", tiling.staggered({1, 1}));
  });
}

TEST_CASE("hmap gives the same box of arrays whose grids of leaves differ", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const Index<2> shape{11, 13};
    const Walled<2> U(ctx, Tiling<2>::by_size(shape, {5, 9}), mixed_rules[0]);
    hta::HTA<double, 2> A(ctx, Tiling<2>::by_size(shape, {2, 4}));
    hta::HTA<double, 2> B(ctx, Tiling<2>::by_size(shape, {7, 3}), {.distribution = hta::cyclic()});
    B = 1;
    const auto kernel = [](hta::Tile<double, 2> a, hta::Tile<double, 2> b,
                           hta::Tile<const double, 2> u) {
      EXPECT(a.origin() == b.origin() && a.origin() == u.origin());
      for (index_t i = 0; i < a.extent(0); ++i) {
        for (index_t j = 0; j < a.extent(1); ++j) b(i, j) += a(i, j) = u(i - 1, j + 1);
      }
    };
    hta::hmap(kernel, hta::out(A), hta::inout(B), hta::in(U.array, hta::shadows));
    EXPECT(equals<2>(A, [&](Index<2> i) { return U[plus(i, {-1, 1})]; }));
    EXPECT(equals<2>(B, [&](Index<2> i) { return U[plus(i, {-1, 1})] + 1; }));
  });
}

}  // namespace stencil_test
