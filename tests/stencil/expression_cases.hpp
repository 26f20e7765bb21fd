#pragma once

#include <array>

#include "support/harness.hpp"
#include "walled.hpp"

namespace stencil_test {

TEST_CASE("in a stencil of an expression, each array supplies its boundary", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    for (const Index<2> shape : {Index<2>{9, 37}, {3, 2}, {0, 5}}) {
      const Walled<2> H(ctx, Tiling<2>::by_size(shape, {4, 20}), mixed_rules[0], {.overlap = 2});
      const Walled<2> U(ctx, Tiling<2>::by_size(shape, {5, 37}).split({2, 17}), mixed_rules[2],
                        {.order = hta::column_major, .overlap = 2}, 2);
      const auto flux = H.array * U.array;
      const auto plain = [&](Index<2> i) { return H[i] * U[i]; };
      EXPECT(equals<2>(hta::neighbor(flux, {1, -2}) - flux, [&](Index<2> i) {
        return plain(plus(i, {1, -2})) - plain(i);
      }));

      const std::array<double, 3> w{3, -2, 1};
      const auto star = [&](const auto& f, Index<2> i) {
        return w[0] * f(i) + w[1] * (f(plus(i, {-1, 0})) + f(plus(i, {1, 0}))) +
               w[2] * (f(plus(i, {0, -1})) + f(plus(i, {0, 1})));
      };
      const auto of_u = [&](Index<2> i) { return star([&](Index<2> j) { return U[j]; }, i); };
      const auto inner = hta::convolve(hta::star_stencil<2>(3, -2, 1), U.array);
      EXPECT(equals<2>(inner, of_u));
      EXPECT(equals<2>(hta::convolve(hta::BoxStencil<2>{w}, inner * H.array), [&](Index<2> i) {
        return reference::box_sum<double, 2>(w, i, [&](Index<2> j) { return of_u(j) * H[j]; });
      }));

      // A broadcast goes on past the edges along which it repeats.
      const Walled<1> z(ctx, Tiling<1>::by_size({shape[1]}, {8}), {{{Rule::wall, Rule::fixed}}});
      const auto layered = hta::broadcast(z.array, shape) * H.array;
      EXPECT(equals<2>(hta::convolve(hta::StarStencil<2>{w}, layered), [&](Index<2> i) {
        return star([&](Index<2> j) { return z[{j[1]}] * H[j]; }, i);
      }));
    }
  });
}

TEST_CASE("an overlap error names an offset that is read") {
  hta::Context ctx(hta::serial_executor());
  hta::HTA<double, 2> U(ctx, {4, 4}, {.overlap = {1, 0}});
  const auto flux = U * U;
  EXPECT_ERROR("offset {0, 1}, past", U = hta::convolve(hta::box_stencil<2>(1.0, 1.0), U));
  EXPECT_ERROR("offset {1, 1}, past", U = hta::convolve(hta::box_stencil<2>(1.0, 0.0, 1.0), U));
  EXPECT_ERROR("offset {0, -1}, past", hta::refine(hta::box_stencil<2>(1.0, 1.0), U));
  EXPECT_ERROR("offset {0, 1}, past", U = hta::convolve(hta::star_stencil<2>(1, 1, 1), U));
  EXPECT_ERROR("offset {-2, 0}, past", U = hta::neighbor(flux, {-2, 0}) - flux);
  EXPECT_ERROR("offset {2, 0}, past", U = hta::neighbor(hta::neighbor(U, {1, 0}), {1, 0}));
  EXPECT_ERROR("is rolled", U = hta::neighbor(hta::circshift(U, {1, 0}), {1, 0}));
  U = 1;
  EXPECT(equals<2>(hta::convolve(hta::star_stencil<2>(0, 1, 0), U),
                   [](Index<2> i) { return i[0] % 3 == 0 ? 1 : 2; }));
  test::check_expectations();
}

}  // namespace stencil_test
