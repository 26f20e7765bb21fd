#pragma once

#include <cstdint>
#include <utility>

#include "field.hpp"
#include "support/harness.hpp"

namespace stencil_test {

template <int N>
void expect_neighbors(const Field<N>& u, const Index<N>& overlap) {
  Index<N> offsets;
  for (int d = 0; d < N; ++d) offsets[d] = 2 * overlap[d] + 1;
  reference::for_each_index(offsets, [&](Index<N> offset) {
    for (int d = 0; d < N; ++d) offset[d] -= overlap[d];
    EXPECT(holds(hta::neighbor(u.array, offset),
                 [&](const Index<N>& at) { return u.plain[plus(at, offset)]; }));
  });
}

TEST_CASE("shadows reach through thin tiles and around short arrays", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    for (const Edge edge : {Edge::fixed, Edge::periodic, Edge::mirror}) {
      expect_neighbors<1>({ctx, Tiling<1>::by_size({9}, {4}), {edge}, {.overlap = 2}}, {2});
      expect_neighbors<1>({ctx, Tiling<1>::by_size({5}, {5}), {edge}, {.overlap = 2}}, {2});
      expect_neighbors<1>({ctx, Tiling<1>::by_size({2}, {1}), {edge}, {.overlap = 5}}, {5});
    }
  });
}

TEST_CASE("each axis has its own overlap and boundary, corners included", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto tiling = Tiling<2>::by_size({7, 9}, {3, 4}).split({2, 3});
    expect_neighbors<2>({ctx, tiling, {Edge::periodic, Edge::mirror}, {.overlap = {1, 2}}}, {1, 2});
    expect_neighbors<2>({ctx,
                         tiling,
                         {Edge::fixed, Edge::periodic},
                         {.distribution = hta::cyclic(), .order = hta::column_major, .overlap = 1}},
                        {1, 1});
  });
}

TEST_CASE("a view's neighbours lie in the rest of its array", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    Field<1> u(ctx, Tiling<1>::by_size({11}, {3}), {Edge::periodic});
    const auto inside = u.array.slice(hta::range(2, 11));
    inside = hta::neighbor(inside, {-1}) - 2.0 * hta::neighbor(inside, {1});
    EXPECT(holds(u.array, [&](Index<1> at) {
      return at[0] < 2 ? u.plain[at] : u.plain[{at[0] - 1}] - 2 * u.plain[{at[0] + 1}];
    }));
  });
}

TEST_CASE("a kernel indexes past its tile into the shadows", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const Field<2> u(ctx, Tiling<2>::by_size({7, 9}, {4, 4}).split({2, 3}),
                     {Edge::mirror, Edge::periodic}, {.overlap = {1, 2}});
    auto V = hta::like(u.array);
    const auto kernel = [](hta::Tile<double, 2> out, hta::Tile<const double, 2> in) {
      for (index_t i = 0; i < out.extent(0); ++i) {
        for (index_t j = 0; j < out.extent(1); ++j) out(i, j) = in(i - 1, j + 2) - in(i + 1, j - 2);
      }
    };
    hta::hmap(kernel, hta::out(V), hta::in(u.array, hta::shadows));
    EXPECT(holds(V, [&](Index<2> at) {
      return u.plain[plus(at, {-1, 2})] - u.plain[plus(at, {1, -2})];
    }));
  });
}

/// The messages and bytes that this rank sends for `statements`, beyond those of waiting.
template <class Statements>
std::pair<std::int64_t, std::int64_t> traffic(hta::Context& ctx, Statements statements) {
  const auto stats_after_wait = [&] {
    ctx.wait();
    return ctx.stats();
  };
  const auto first = stats_after_wait();
  const auto second = stats_after_wait();
  statements();
  const auto third = stats_after_wait();
  return {third.messages_sent + first.messages_sent - 2 * second.messages_sent,
          third.bytes_sent + first.bytes_sent - 2 * second.bytes_sent};
}

TEST_CASE("halos travel once per write, in one message per peer", "[distributed]") {
  test::on_ranks(3, [](hta::Context& ctx) {
    constexpr index_t width = 200;
    Field<2> u(ctx, Tiling<2>::by_size({18, width}, {6, width}).split({2, 50}),
               {Edge::periodic, Edge::periodic});
    auto& U = u.array;
    auto V = hta::like(U);
    const auto smooth = [&] { V = hta::convolve(hta::box_stencil<2>(4.0, 2.0, 1.0), U); };

    const auto both_sides = traffic(ctx, smooth);
    EXPECT(both_sides.first == 2);
    EXPECT(both_sides.second >= 2 * width * 8 && both_sides.second < 3 * width * 8);
    EXPECT(traffic(ctx, smooth).first == 0);
    EXPECT(traffic(ctx, [&] { V = hta::neighbor(U, {1, -1}); }).first == 0);

    EXPECT(traffic(ctx, [&] { U += 1.0; }).first == 0);
    EXPECT(traffic(ctx, [&] { V = hta::neighbor(U, {0, 1}); }).first == 0);
    EXPECT(traffic(ctx, [&] { V = hta::neighbor(U, {1, 0}); }).first == 1);
    EXPECT(holds(V, [&](Index<2> at) { return u.plain[plus(at, {1, 0})] + 1; }));
  });
}

TEST_CASE("reading past the overlap throws and changes nothing", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    Field<2> u(ctx, Tiling<2>::by_size({6, 8}, {3, 4}), {}, {.overlap = {1, 0}});
    auto& U = u.array;
    const auto cross = hta::box_stencil<2>(1.0, 1.0);
    EXPECT_ERROR("larger .overlap along axis 0", U = hta::neighbor(U, {-2, 0}));
    EXPECT_ERROR("{0, 1}, past the array's overlap of {1, 0}", U = hta::neighbor(U, {0, 1}));
    EXPECT_ERROR("larger .overlap along axis 1", U = hta::convolve(cross, U));
    EXPECT_ERROR("larger .overlap along axis 1", hta::eval(hta::refine(cross, U)));
    U = hta::convolve(hta::box_stencil<2>(2.0), U);
    EXPECT(holds(U, [&](Index<2> at) { return 2 * u.plain[at]; }));
  });
}

}  // namespace stencil_test
