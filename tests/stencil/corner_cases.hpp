#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "field.hpp"
#include "support/harness.hpp"

namespace stencil_test {

using Real = hta::Pack<double>;

template <int N>
Index<N> corner_of(Index<N> at, int corner, index_t sign = 1) {
  for (int d = 0; d < N; ++d) at[d] += sign * (corner >> (N - 1 - d) & 1);
  return at;
}

/// Each corner weighs differently, and the cell's own value counts too.
inline constexpr auto spread = [](auto nodes, auto cell) {
  auto values = nodes;
  for (std::size_t c = 0; c < nodes.size(); ++c)
    values[c] = static_cast<double>(c + 1) * nodes[(c + 1) % nodes.size()] + cell;
  return values;
};

template <int N>
void check_corners(hta::Context& ctx, const Tiling<N>& cells, const Tiling<N>& nodes,
                   const hta::Options<N>& options, Edge edge) {
  std::array<Edge, N> edges;
  edges.fill(edge);
  Field<N> p(ctx, cells, edges, options, 1);
  Field<N> x(ctx, nodes, edges, options, 2);
  const auto values_at = [&](const Index<N>& cell) {
    std::array<double, 1 << N> around;
    for (int c = 0; c < 1 << N; ++c) around[c] = x.plain[corner_of(cell, c)];
    return spread(around, p.plain[cell]);
  };
  const auto expected = [&](const Index<N>& node) {
    double sum = 0;
    for (int c = 0; c < 1 << N; ++c) {
      const Index<N> cell = corner_of(node, c, -1);
      bool inside = true;
      for (int d = 0; d < N; ++d) inside = inside && cell[d] >= 0 && cell[d] < cells.shape()[d];
      if (inside) sum += values_at(cell)[c];
    }
    return sum;
  };
  const auto scalar = hta::map(spread, hta::corners(x.array), p.array);
  EXPECT(holds(scalar, values_at));
  EXPECT(holds(hta::sum_corners(scalar), expected));
  // It overwrites what it reads.
  x.array = hta::sum_corners(hta::map(hta::vectorised(spread), hta::corners(x.array), p.array));
  EXPECT(holds(x.array, expected));
}

TEST_CASE("corners and their sums match plain loops", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    for (const index_t n : {0, 1, 21}) {
      const auto line = Tiling<1>::by_size({n}, {9}).split({4});
      check_corners<1>(ctx, line, line.staggered({0}), {.overlap = 1}, Edge::periodic);
      check_corners<1>(ctx, line, Tiling<1>::by_size({n + 1}, {7}), {}, Edge::fixed);
    }
    for (const Index<3>& shape : {Index<3>{5, 4, 19}, {1, 1, 1}, {3, 0, 2}}) {
      const auto box = Tiling<3>::by_size(shape, {2, 3, 11}).split({1, 2, 9});
      const Index<3> more = plus(shape, {1, 1, 1});
      check_corners<3>(ctx, box, box.staggered({0, 1, 2}), {.overlap = 1}, Edge::fixed);
      check_corners<3>(ctx, box, Tiling<3>::by_size(more, {5, 2, 8}),
                       {.distribution = hta::cyclic(), .order = hta::column_major, .overlap = 1},
                       Edge::mirror);
    }
  });
}

/// Two values for each corner, which round.
inline constexpr auto two_parts = hta::vectorised([](std::array<Real, 8> x, Real p) {
  std::array<std::array<Real, 2>, 8> values;
  for (int c = 0; c < 8; ++c) values[c] = {x[7 - c] / 7 + p, sqrt(abs(x[c] * p))};
  return values;
});

TEST_CASE("sums of corners have the same bits in any tiling", "[distributed]") {
  test::same_bits_everywhere([](hta::Context& ctx) {
    std::vector<double> first;
    for (const Index<3>& leaf : {Index<3>{6, 5, 20}, {2, 3, 7}}) {
      hta::HTA<double, 3> P(ctx, Tiling<3>::by_size({6, 5, 20}, leaf), {.overlap = 1});
      auto X = hta::staggered(P, {0, 1, 2});
      auto F = hta::like(X), G = hta::like(X);
      hta::random_normal(P, 1);
      hta::random_normal(X, 2);
      const auto sums = hta::sum_corners(hta::map(two_parts, hta::corners(2 * X), P));
      hta::tie(F, G) = sums;
      const std::vector<double> f = hta::gather(F), g = hta::gather(G);
      const auto pairs = hta::gather(sums);
      for (std::size_t k = 0; k < f.size(); ++k) EXPECT(pairs[k] == std::array{f[k], g[k]});
      if (first.empty()) first = f;
      EXPECT(f == first);
      EXPECT_ERROR("corners() needs evenly spaced",
                   hta::gather(hta::corners(hta::circshift(X, {1, 0, 0}))));
    }
    return first;
  });
}

TEST_CASE("the arrays of a statement share one message to each neighbour", "[distributed]") {
  test::on_ranks(3, [](hta::Context& ctx) {
    const auto slabs = Tiling<3>::by_count({12, 9, 9}, {3, 1, 1}).split({2, 9, 9});
    hta::HTA<double, 3> P(ctx, slabs, {.overlap = 1});
    auto Q = hta::like(P);
    auto X = hta::staggered(P, {0, 1, 2});
    auto Y = hta::like(X), F = hta::like(X), G = hta::like(X);
    const auto messages = [&] { return ctx.wait(), ctx.stats().messages_sent; };
    const std::uint64_t start = messages();
    const std::uint64_t of_wait = messages() - start;
    hta::tie(F, G) = hta::sum_corners(hta::map(two_parts, hta::corners(X + Y), P * Q));
    EXPECT(messages() - start - 2 * of_wait == (ctx.rank() == 1 ? 2 : 1));
  });
}

}  // namespace stencil_test
