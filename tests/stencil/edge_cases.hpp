#pragma once

#include <vector>

#include "field.hpp"
#include "support/harness.hpp"

// What docs/stencil.md says of boundaries and views.

namespace stencil_test {

using Line = hta::HTA<double, 1>;
using Values = std::vector<double>;

TEST_CASE("refine is the transpose of coarsen with periodic and zero boundaries only") {
  hta::Context ctx(hta::serial_executor());
  const auto difference = [&](const hta::Options<1>& options) {
    const auto w = hta::box_stencil<1>(1.0, 0.5);
    Line fine(ctx, {8}, options);
    Line coarse(ctx, {4}, options);
    fine = 1.0;
    coarse.set({0}, 1);
    coarse.set({3}, 4);
    return (hta::dot(hta::coarsen(w, fine), coarse) - hta::dot(fine, hta::refine(w, coarse))).get();
  };
  CHECK(difference({.overlap = 1}) == 0);
  CHECK(difference({.overlap = 1, .boundary = hta::periodic}) == 0);
  // coarsen weighs fine[8] by coarse[3] / 2, and refine coarse[-1] by fine[0] / 2.
  CHECK(difference({.overlap = 1, .boundary = hta::mirror}) == 2 - 0.5);
  CHECK(difference({.overlap = 1, .boundary = hta::fixed(2.0)}) == 4 - 1);
}

TEST_CASE("eval copies the first array's boundary, and puts it at a view's edges") {
  hta::Context ctx(hta::serial_executor());
  Line u(ctx, {4}, {.overlap = 1, .boundary = hta::fixed(3.0)});
  hta::generate(u, [](Index<1> i) { return 4.0 + i[0]; });
  CHECK(hta::gather(hta::neighbor(hta::eval(u * u), {-1})) == Values{3, 16, 25, 36});
  CHECK(hta::gather(hta::neighbor(hta::eval(u.slice(hta::from(2))), {-1})) == Values{3, 6});
  CHECK(hta::gather(hta::neighbor(u.slice(hta::from(2)), {-1})) == Values{5, 6});
}

TEST_CASE("a neighbour's offset counts a slice's steps, and skips no tiles", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    using hta::range;
    Line U(ctx, Tiling<1>::by_size({8}, {2}), {.overlap = 1, .boundary = hta::periodic});
    hta::generate(U, [](Index<1> i) { return 1.0 * i[0]; });
    EXPECT(hta::gather(hta::neighbor(U.slice(range(0, 8, 2)), {1})) == Values{2, 4, 6, 0});
    EXPECT(hta::gather(hta::neighbor(U.slice(range(1, 8, 3)), {-1})) == Values{6, 1, 4});
    EXPECT(hta::gather(hta::neighbor(U.slice(range(1, 2, 3)), {1})) == Values{4});
    EXPECT(hta::gather(hta::neighbor(U.slice(range(0, 8, 2)).slice(3), {-1})) == Values{4});
    EXPECT(hta::gather(hta::neighbor(U.slice(range(0, 8, 2))(3), {1})) == Values{0});
    EXPECT(hta::gather(hta::neighbor(U(range(0, 4, 2)), {1})) == Values{1, 2, 5, 6});
    const Line next = hta::neighbor(U, {1});
    EXPECT(hta::gather(next.slice(range(0, 8, 2))) == Values{1, 3, 5, 7});
  });
}

}  // namespace stencil_test
