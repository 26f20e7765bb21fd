#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include "array/matrices.hpp"

// Affine reads, against plain loops.

namespace test::affine {

using Rows = std::vector<std::vector<index_t>>;
using hta::Index, hta::Tiling, hta::TileOrder;

/// Each element is its place in row-major order.
template <class T, int N>
hta::HTA<T, N> numbered(hta::Context& ctx, const Index<N>& shape, const Index<N>& tile,
                        const hta::Options<N>& options = {}) {
  hta::HTA<T, N> A(ctx, Tiling<N>::by_size(shape, tile), options);
  index_t count = 1;
  for (int d = 0; d < N; ++d) count *= shape[d];
  std::vector<T> values(count);
  for (index_t k = 0; k < count; ++k) values[k] = static_cast<T>(k);
  hta::scatter(A, values);
  return A;
}

/// A random map into a source that is just large enough, between random tilings.
template <class T, int S, int N>
void check_random_map(hta::Context& ctx, std::mt19937& random, index_t side, index_t most) {
  const auto between = [&](index_t low, index_t high) {
    return low + static_cast<index_t>(random() % (high - low + 1));
  };
  Index<N> shape, tile;
  Index<S> extents, offset, cell;
  Rows matrix(S, std::vector<index_t>(N));
  for (int d = 0; d < N; ++d) tile[d] = between((shape[d] = between(1, side)) / 3 + 1, side);
  for (int s = 0; s < S; ++s) {
    extents[s] = 1 + (offset[s] = between(0, 2));
    for (int d = 0; d < N; ++d) {
      const index_t reach = (matrix[s][d] = between(-most, most)) * (shape[d] - 1);
      offset[s] -= std::min<index_t>(reach, 0);
      extents[s] += std::abs(reach);
    }
    cell[s] = between(extents[s] / (S > 2 ? 2 : 6) + 1, extents[s]);
  }
  const auto order = [&] { return between(0, 1) == 0 ? hta::row_major : hta::column_major; };
  const auto Y = numbered<T, S>(ctx, extents, cell,
                                {.distribution = between(0, 1) == 0 ? hta::cyclic() : hta::block(),
                                 .order = order(),
                                 .codec = between(0, 4) == 0 ? hta::constant_leaves() : nullptr});
  hta::HTA<T, N> X(ctx, Tiling<N>::by_size(shape, tile), {.order = order()});
  X = hta::affine(Y, shape, matrix, offset);
  const std::vector<T> found = hta::gather(X);
  index_t wrong = 0;
  for (index_t k = 0; k < std::ssize(found); ++k) {
    Index<S> at = offset;
    for (index_t d = N - 1, rest = k; d >= 0; rest /= shape[static_cast<int>(d--)]) {
      for (int s = 0; s < S; ++s) at[s] += matrix[s][d] * (rest % shape[static_cast<int>(d)]);
    }
    index_t place = 0;
    for (int s = 0; s < S; ++s) place = place * extents[s] + at[s];
    wrong += found[k] != static_cast<T>(place) ? 1 : 0;
  }
  EXPECT(wrong == 0);
}

TEST_CASE("affine reads of 1 to 6 dimensions, with any coefficients", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 12; ++trial) {
      check_random_map<double, 2, 2>(ctx, random, 110, 1 + trial / 9);
      check_random_map<float, 2, 2>(ctx, random, 110, 1);
      check_random_map<double, 1, 2>(ctx, random, 70, 3);
      check_random_map<double, 2, 1>(ctx, random, 50, 2);
      check_random_map<double, 2, 6>(ctx, random, 3, 3);
      check_random_map<double, 6, 2>(ctx, random, 3, 1);
    }
  });
}

TEST_CASE("an affine read is an expression like any other", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A = labelled(ctx, {9, 9}, true);
    const auto turned = [](const auto& value) {
      return hta::affine(value, {9, 9}, {{0, -1}, {1, 0}}, {8, 0});
    };
    const auto t = [](index_t i, index_t j) { return label(8 - j, i); };
    EXPECT(holds(Matrix(turned(2 * A)), [&](index_t i, index_t j) { return 2 * t(i, j); }));
    EXPECT(holds(Matrix(transpose(turned(A))), [&](index_t i, index_t j) { return t(j, i); }));
    EXPECT(holds(Matrix(turned(circshift(A, {1, 0}))),
                 [](index_t i, index_t j) { return label((16 - j) % 9, i); }));
    EXPECT(
        holds(Matrix(turned(turned(A))), [](index_t i, index_t j) { return label(8 - i, 8 - j); }));
    EXPECT(hta::sum(hta::affine(A, {9}, {{1}, {1}})).get() == 101 * 36);
    const Matrix thinned =
        hta::affine(A.slice(range(1, 9, 2), range(0, 9, 3)), {2, 3}, {{2, 0}, {0, -1}}, {1, 2});
    EXPECT(holds(thinned, [](index_t i, index_t j) { return label(3 + 4 * i, 6 - 3 * j); }));
    const Matrix spread = hta::broadcast(hta::affine(A, {9}, {{1}, {-1}}, {0, 8}), {2, 9});
    EXPECT(holds(spread, [](index_t, index_t j) { return label(j, 8 - j); }));
    const Matrix empty = hta::affine(A, {0, 4}, {{50, 0}, {0, 50}}, {-1, 0});
    EXPECT(empty.shape() == Index2{0, 4} && hta::gather(empty).empty());
    A -= turned(A);
    EXPECT(holds(A, [&](index_t i, index_t j) { return label(i, j) - t(i, j); }));
  });
}

TEST_CASE("an affine read outside its source throws, however far outside") {
  everywhere([](hta::Context& ctx) {
    const Matrix A = labelled(ctx, {9, 9});
    constexpr index_t huge = std::numeric_limits<index_t>::max();
    EXPECT_ERROR("index 9 along axis 1", hta::affine(A, {5, 5}, {{1, 0}, {1, 1}}, {0, 1}));
    EXPECT_ERROR("index -1 along axis 0", hta::affine(A, {5, 5}, {{-1, 0}, {0, 1}}, {3, 0}));
    EXPECT_ERROR("beyond 64 bits", hta::affine(A, {5, 5}, {{index_t{1} << 62, 0}, {0, 1}}));
    EXPECT_ERROR("outside", hta::affine(A, {2, 2}, {{huge, -huge}, {0, 1}}));
    EXPECT_ERROR("a row of coefficients", hta::affine(A, {5, 5}, {{1, 0}}));
    EXPECT_ERROR("negative", hta::affine(A, {-5, 5}, {{1, 0}, {0, 1}}));
    EXPECT(hta::sum(hta::affine(A, {1, 2}, {{huge, 1}, {-huge, 0}})).get() == 100);
  });
}

TEST_CASE("a rank fetches little more than it reads", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const index_t n = 240;
    const auto A =
        numbered<double, 2>(ctx, {2 * n, 2 * n}, {100, 100}, {.distribution = hta::cyclic()});
    const auto v = numbered<double, 1>(ctx, {2 * n}, {50});
    Matrix X(ctx, Tiling<2>::by_size({n, n}, {120, 120}));
    hta::HTA<double, 1> d(ctx, Tiling<1>::by_size({n}, {120}));
    const auto elements_sent = [&](const std::function<void()>& statement) {
      ctx.wait();
      const std::uint64_t before = ctx.stats().bytes_sent;
      statement();
      ctx.wait();
      return static_cast<index_t>((ctx.stats().bytes_sent - before) / 8);
    };
    EXPECT(elements_sent([&] { d = hta::affine(A, {n}, {{2}, {2}}); }) < n + 100);
    EXPECT(elements_sent([&] { X = hta::affine(v, X.shape(), {{1, -1}}, {n}); }) < 4 * n + 100);
    EXPECT(elements_sent([&] {
             X = hta::affine(A, X.shape(), {{1, 1}, {1, -1}}, {0, n});
           }) < n * n * 5 / 4 / ctx.ranks());
    EXPECT(holds(
        X, [](index_t i, index_t j) { return static_cast<double>((i + j) * 2 * n + i - j + n); }));
  });
}

TEST_CASE("polygons reorder the leaves, and change no result") {
  hta::Context ctx(hta::serial_executor());
  const Matrix A = numbered<double, 2>(ctx, {40, 40}, {10, 10});
  Matrix X = hta::like(A);
  // The leaves in the order they run, each as its first element.
  const auto run = [&](TileOrder order) {
    std::vector<index_t> seen;
    const auto add = [&](double a, double b) {
      const auto place = static_cast<index_t>(a);
      if (place % 10 == 0 && place / 40 % 10 == 0) seen.push_back(place);
      return a + b;
    };
    X = 0.0;
    hta::with_tile_order(ctx, order, [&] { X = hta::map(add, A, transpose(A)); });
    EXPECT(holds(X, [](index_t i, index_t j) { return 41.0 * static_cast<double>(i + j); }));
    return seen;
  };
  EXPECT(std::ranges::is_sorted(run(TileOrder::rectangles)) &&
         std::ranges::is_sorted(run(TileOrder::automatic)));
  const std::vector<index_t> seen = run(TileOrder::polygons);
  EXPECT(seen.size() == 16);
  for (auto leaf = seen.begin(); leaf != seen.end(); ++leaf)
    EXPECT(std::abs(std::ranges::find(seen, *leaf % 40 * 40 + *leaf / 40) - leaf) <= 1);
}

}  // namespace test::affine
