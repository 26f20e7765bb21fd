#pragma once

#include <complex>

#include "field.hpp"
#include "support/harness.hpp"

namespace stencil_test {

/// All three operators, from `fine` and `coarse` into each other's layout.
template <int N>
void expect_operators(const hta::BoxStencil<N>& w, const Field<N>& fine, const Field<N>& coarse) {
  const auto convolved = [&](Index<N> at) {
    return reference::convolve<double, N>(w.weights, fine.plain, at);
  };
  const auto coarsened = [&](Index<N> at) {
    return reference::coarsen<double, N>(w.weights, fine.plain, at);
  };
  const auto refined = [&](Index<N> at) {
    return reference::refine<double, N>(w.weights, coarse.plain, at);
  };
  auto F = hta::like(fine.array);
  auto C = hta::like(coarse.array);

  F = fine.array - hta::convolve(w, fine.array);
  EXPECT(holds(F, [&](Index<N> at) { return fine.plain[at] - convolved(at); }));
  C = hta::coarsen(w, fine.array);
  EXPECT(holds(C, coarsened));
  F = fine.array;
  F += hta::refine(w, coarse.array);
  EXPECT(holds(F, [&](Index<N> at) { return fine.plain[at] + refined(at); }));
}

TEST_CASE("box stencils match plain loops on ragged, unrelated tilings", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const std::array edges{Edge::periodic, Edge::mirror, Edge::fixed};
    const Field<3> fine(ctx, Tiling<3>::by_size({6, 4, 22}, {3, 4, 13}).split({1, 3, 13}), edges);
    const Field<3> coarse(ctx, Tiling<3>::by_size({3, 2, 11}, {2, 1, 11}), edges);
    expect_operators(hta::box_stencil<3>(8.0, -4.0, 2.0, 1.0), fine, coarse);
    expect_operators(hta::box_stencil<3>(0.0, 3.0), fine, coarse);

    const Field<2> columns(ctx, Tiling<2>::by_size({20, 6}, {11, 3}), {Edge::fixed, Edge::periodic},
                           {.order = hta::column_major, .overlap = 2});
    const Field<2> rows(ctx, Tiling<2>::by_size({10, 3}, {4, 2}), {Edge::mirror, Edge::periodic},
                        {.distribution = hta::cyclic(), .overlap = 1});
    expect_operators(hta::box_stencil<2>(3.0, 0.0, 1.0), columns, rows);
    expect_operators(hta::box_stencil<2>(3.0), columns, rows);

    expect_operators<1>(hta::box_stencil<1>(2.0, 1.0),
                        {ctx, Tiling<1>::by_size({2}, {1}), {Edge::periodic}},
                        {ctx, Tiling<1>::by_size({1}, {1}), {Edge::periodic}});
  });
}

TEST_CASE("stencils are expressions, and may read their own target", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto w = hta::box_stencil<2>(4.0, 2.0, 1.0);
    const auto tiling = Tiling<2>::by_size({6, 14}, {4, 9}).split({2, 9});
    const Field<2> u(ctx, tiling, {Edge::periodic, Edge::fixed});
    const auto& U = u.array;
    const auto convolved = [&](Index<2> at) {
      return reference::convolve<double, 2>(w.weights, u.plain, at);
    };

    auto V = U;
    V -= hta::convolve(w, V);
    EXPECT(holds(V, [&](Index<2> at) { return u.plain[at] - convolved(at); }));
    V = U;
    V = 2.0 * hta::convolve(w, V) - V;
    EXPECT(holds(V, [&](Index<2> at) { return 2 * convolved(at) - u.plain[at]; }));
    EXPECT(holds(hta::transpose(U + hta::convolve(w, U)), [&](Index<2> at) {
      return u.plain[{at[1], at[0]}] + convolved({at[1], at[0]});
    }));

    V = U;
    const auto inside = V.slice(hta::range(1, 6), hta::range(3, 12));
    inside = hta::convolve(w, inside);
    EXPECT(holds(V, [&](Index<2> at) {
      return at[0] >= 1 && at[1] >= 3 && at[1] < 12 ? convolved(at) : u.plain[at];
    }));
    V.slice(hta::range(2, 2), hta::all) += hta::convolve(w, U.slice(hta::range(0, 0), hta::all));
  });
}

TEST_CASE("refine is the transpose of coarsen", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto w = hta::box_stencil<2>(7.0, 3.0, 2.0);
    const std::array edges{Edge::periodic, Edge::periodic};
    const Field<2> fine(ctx, Tiling<2>::by_size({8, 18}, {3, 18}), edges);
    const Field<2> coarse(ctx, Tiling<2>::by_size({4, 9}, {2, 5}), edges, {.overlap = 1}, 2);
    const double product = hta::dot(hta::coarsen(w, fine.array), coarse.array).get();
    EXPECT(product != 0);
    EXPECT(product == hta::dot(fine.array, hta::refine(w, coarse.array)).get());
  });
}

TEST_CASE("absent tiles are zeros to a stencil", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto w = hta::box_stencil<2>(4.0, 2.0, 1.0);
    Field<2> u(ctx, Tiling<2>::by_size({6, 12}, {2, 6}), {Edge::periodic, Edge::mirror},
               {.overlap = 1, .present = [](Index<2> tile) { return tile[0] == tile[1]; }});
    u.plain.values = reference::tabulate(
        u.plain.shape, [&](Index<2> at) { return at[0] / 2 == at[1] / 6 ? u.plain[at] : 0.0; });
    hta::HTA<double, 2> V(ctx, u.array.tiling());
    V = u.array + hta::convolve(w, u.array);
    EXPECT(holds(V, [&](Index<2> at) {
      return u.plain[at] + reference::convolve<double, 2>(w.weights, u.plain, at);
    }));
  });
}

TEST_CASE("stencils take integers and complex numbers") {
  hta::Context ctx(hta::serial_executor());
  const auto tiling = Tiling<2>::by_size({5, 7}, {3, 4});
  const Field<2, int> cells(ctx, tiling, {Edge::periodic, Edge::fixed});
  CHECK(holds(hta::convolve(hta::box_stencil<2>(0, 1, 1), cells.array), [&](Index<2> at) {
    return reference::convolve<int, 2>({0, 1, 1}, cells.plain, at);
  }));

  using Complex = std::complex<double>;
  const Field<1, Complex> wave(ctx, Tiling<1>::by_size({7}, {3}), {Edge::mirror});
  const auto w = hta::box_stencil<1>(Complex(1, -2), Complex(0, 1));
  CHECK(holds(hta::convolve(w, wave.array), [&](Index<1> at) {
    return reference::convolve<Complex, 1>(w.weights, wave.plain, at);
  }));
}

TEST_CASE("mismatched grids are refused", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto w = hta::box_stencil<1>(2.0, 1.0);
    hta::HTA<double, 1> A(ctx, Tiling<1>::by_size({12}, {3}), {.overlap = 1});
    hta::HTA<double, 1> B(ctx, Tiling<1>::by_size({5}, {3}), {.overlap = 1});
    EXPECT_ERROR("the shape {6} to the shape {5}", B = hta::coarsen(w, A));
    EXPECT_ERROR("the shape {10} to the shape {12}", A += hta::refine(w, B));
    EXPECT_ERROR("exactly twice", hta::coarsen(w, B));
    EXPECT_ERROR("skips tiles", hta::convolve(w, A(hta::range(0, 4, 2))));
  });
}

}  // namespace stencil_test
