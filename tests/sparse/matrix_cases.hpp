#pragma once

#include <cmath>
#include <hta/distributed.hpp>
#include <hta/sparse.hpp>
#include <stdexcept>
#include <vector>

#include "fixtures.hpp"
#include "support/harness.hpp"

namespace sparse_test {

using Vector = hta::HTA<double, 1>;
using Triplets = std::vector<hta::Triplet<double>>;

/// For `assemble`: the non-zero values of `element(i, j)`.
template <class T = double, class Element>
auto nonzeros_of(Element element) {
  return [element](hta::Box<2> tile) {
    std::vector<hta::Triplet<T>> entries;
    for (index_t j = tile.begin[1]; j < tile.end[1]; ++j) {
      for (index_t i = tile.begin[0]; i < tile.end[0]; ++i) {
        if (const T value = element(i, j); value != T{}) entries.push_back({i, j, value});
      }
    }
    return entries;
  };
}

/// Small whole numbers, with empty rows, columns and tiles.
inline double scattered(index_t i, index_t j) {
  const bool empty = (i >= 8 && i < 16) || (j >= 5 && j < 10 && i < 20) || (i * 7 + j * 3) % 5 > 1;
  return empty ? 0 : small<double>(i + 2 * j);
}

inline double tridiagonal(index_t i, index_t j) {
  return i == j ? 2 : std::abs(i - j) == 1 ? -1 : 0;
}

inline Vector counting(hta::Context& ctx, const hta::Tiling<1>& tiling,
                       const hta::Options<1>& options = {}) {
  Vector x(ctx, tiling, options);
  hta::generate(x, [](hta::Index<1> i) { return i[0] + 1.0; });
  return x;
}

/// The scattered matrix times 1, 2, 3...
inline std::vector<double> scattered_product(hta::Index<2> shape) {
  std::vector<double> y(shape[0]);
  for (index_t i = 0; i < shape[0]; ++i) {
    for (index_t j = 0; j < shape[1]; ++j) y[i] += scattered(i, j) * (j + 1.0);
  }
  return y;
}

inline std::vector<hta::Distribution> distributions(const hta::Context& ctx) {
  const int ranks = ctx.ranks();
  return {hta::block(), hta::block({1, ranks}), hta::cyclic({ranks > 3 ? 2 : 1, (ranks + 1) / 2}),
          hta::mapped([ranks](hta::Index<2> tile) { return (tile[0] * 3 + tile[1] / 2) % ranks; })};
}

TEST_CASE("the product, the diagonal and the dense form match plain loops", "[distributed]") {
  using Tiling = hta::Tiling<2>;
  const auto tiling =
      GENERATE(Tiling::by_size({29, 23}, {4, 5}), Tiling::by_count({21, 26}, {2, 3}).split({4, 3}),
               Tiling::by_cuts({25, 25}, {{1, 9}, {20}}), Tiling::by_size({4, 4}, {9, 9}),
               Tiling::by_size({5, 0}, {2, 2}), Tiling::by_size({0, 5}, {2, 2}));
  const hta::Index<2> shape = tiling.shape();
  const auto finer_columns = hta::Tiling<1>::by_size({shape[1]}, {3});
  std::vector<double> dense;
  std::vector<double> diagonal;
  for (index_t i = 0; i < shape[0]; ++i) {
    for (index_t j = 0; j < shape[1]; ++j) dense.push_back(scattered(i, j));
    if (i < shape[1]) diagonal.push_back(scattered(i, i));
  }
  test::everywhere([&](hta::Context& ctx) {
    for (const hta::Distribution& distribution : distributions(ctx)) {
      const auto M = hta::assemble<double>(ctx, tiling, nonzeros_of(scattered), {distribution});
      EXPECT(M.shape() == shape && M.tiling() == tiling && M.tiles() == tiling.tiles());
      EXPECT(M.entries() == std::ssize(dense) - std::count(dense.begin(), dense.end(), 0.0));
      Vector y(ctx, tiling.axis(0), {hta::cyclic()});
      y = std::nan("");
      y = hta::matmul(M, counting(ctx, tiling.axis(1)));
      EXPECT(hta::gather(y) == scattered_product(shape));
      Vector finer(ctx, hta::Tiling<1>::by_size({shape[0]}, {1}), {hta::cyclic()});
      finer = std::nan("");
      finer = hta::matmul(M, counting(ctx, finer_columns));
      EXPECT(hta::gather(finer) == scattered_product(shape));
      EXPECT(hta::gather(M.diagonal()) == diagonal);
      hta::HTA<double, 2> D(ctx, tiling, {distribution, hta::column_major});
      D = 1.0;
      D = M;
      EXPECT(hta::gather(D) == dense);
    }
  });
}

TEST_CASE("the product takes views, expressions, other tilings and aliases", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto tiling = hta::Tiling<2>::by_size({25, 25}, {6, 6});
    const auto M = hta::assemble<double>(ctx, tiling, nonzeros_of(scattered));
    const std::vector<double> expected = scattered_product({25, 25});
    Vector x = counting(ctx, hta::Tiling<1>::by_size({25}, {4}), {hta::cyclic()});
    EXPECT(hta::gather(hta::matmul(M, x)) == expected);
    EXPECT(hta::gather(0.5 * hta::matmul(M, x + x)) == expected);

    Vector longer = counting(ctx, hta::Tiling<1>::by_size({60}, {7}));
    longer.slice(hta::range(10, 60, 2)) = hta::matmul(M, longer.slice(hta::range(0, 25)));
    EXPECT(hta::gather(longer.slice(hta::range(10, 60, 2))) == expected);

    Vector y = counting(ctx, tiling.axis(0));
    y = hta::matmul(M, y);
    EXPECT(hta::gather(y) == expected);
    y -= hta::matmul(M, x);
    EXPECT(hta::norm2(y).get() == 0);
    x = 0.0;
    EXPECT(hta::norm2(hta::matmul(M, x)).get() == 0);
  });
}

TEST_CASE("the product's bits depend on the leaves alone", "[distributed]") {
  // Leaves of 5000 columns are two panels wide.
  const auto flat = hta::Tiling<2>::by_size({20, 15000}, {10, 5000});
  const auto nested = hta::Tiling<2>::by_size({20, 15000}, {20, 10000}).split({10, 5000});
  const auto entries = [](hta::Box<2> tile) {
    Triplets result;
    for (index_t i = tile.begin[0]; i < tile.end[0]; ++i) {
      for (index_t j = tile.begin[1] + i; j < tile.end[1]; j += 211) {
        result.push_back({i, j, std::sin(1.0 * i * j + 1)});
      }
    }
    return result;
  };
  test::same_bits_everywhere([&](hta::Context& ctx) {
    const Vector x = counting(ctx, flat.axis(1));
    const auto first = hta::gather(hta::matmul(hta::assemble<double>(ctx, nested, entries), x));
    for (const hta::Distribution& distribution : distributions(ctx)) {
      const auto M = hta::assemble<double>(ctx, flat, entries, {distribution});
      EXPECT(hta::gather(hta::matmul(M, x)) == first);
      Vector finer(ctx, hta::Tiling<1>::by_size({20}, {5}));
      finer = hta::matmul(M, x);
      EXPECT(hta::gather(finer) == first);
    }
    return first;
  });
}

TEST_CASE("a banded product sends only the elements at the borders", "[distributed]") {
  test::on_ranks(3, [](hta::Context& ctx) {
    const auto band = [](hta::Box<2> tile) {
      Triplets entries;
      for (index_t i = tile.begin[0]; i < tile.end[0]; ++i) {
        for (index_t j = std::max(i - 1, tile.begin[1]); j < std::min(i + 2, tile.end[1]); ++j) {
          entries.push_back({i, j, tridiagonal(i, j)});
        }
      }
      return entries;
    };
    const auto M = hta::assemble<double>(ctx, {6000, 6000}, band);
    const Vector x = counting(ctx, M.tiling().axis(1));
    Vector y = hta::like(x);
    y = hta::matmul(M, x);  // the first also tells the owners of x what is needed
    ctx.wait();
    const hta::Stats before = ctx.stats();
    y = hta::matmul(M, x);
    ctx.wait();
    EXPECT(ctx.stats().messages_sent - before.messages_sent == (ctx.rank() == 1 ? 2 : 1));
    EXPECT(ctx.stats().bytes_sent - before.bytes_sent < 1000);
    EXPECT(y.get({5999}) == 6001 && hta::sum(hta::abs(y)).get() == 6001);
  });
}

TEST_CASE("a rank of a square grid deals with its row and its column alone") {
  constexpr int side = 64;
  hta::Context ctx(hta::dry_run_executor(5 * side + 7, side * side));
  const hta::Index<2> shape{8 * side * side, 8 * side * side};
  const auto M = hta::assemble<double>(ctx, hta::Tiling<2>::by_count(shape, {side, side}),
                                       nonzeros_of(scattered));
  const Vector x(ctx, hta::Tiling<1>::by_size({shape[0]}, {8}));
  Vector y = hta::like(x);
  y = hta::matmul(M, x);
  const hta::Stats before = ctx.stats();
  y = hta::matmul(M, x);
  CHECK(ctx.stats().messages_sent - before.messages_sent == 2 * side - 1);
  CHECK(ctx.stats().bytes_sent - before.bytes_sent == sizeof(double) * 8 * (2 * side - 1));
}

TEST_CASE("the first product may stand inside fuse", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto tiling = hta::Tiling<2>::by_size({25, 25}, {6, 6});
    const auto M = hta::assemble<double>(ctx, tiling, nonzeros_of(scattered));
    Vector x = counting(ctx, tiling.axis(1));
    Vector y = hta::like(x);
    hta::fuse(ctx, [&] {
      x *= 2.0;
      y = hta::matmul(M, x);
      y *= 0.5;
    });
    EXPECT(hta::gather(y) == scattered_product({25, 25}));
  });
}

TEST_CASE("assemble asks each leaf's owner alone, and adds repeats", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto tiling = hta::Tiling<2>::by_size({6, 6}, {2, 2});
    const hta::Options<2> options{.distribution = hta::cyclic({1, ctx.ranks()}),
                                  .present = [](hta::Index<2> tile) { return tile[0] == tile[1]; }};
    const auto corner_twice = [&](hta::Box<2> tile) {
      EXPECT(tile.begin[0] == tile.begin[1] && tile.begin[1] / 2 % ctx.ranks() == ctx.rank());
      return Triplets(2, {tile.begin[0], tile.begin[1], 1.5});
    };
    const auto M = hta::assemble<double>(ctx, tiling, corner_twice, options);
    EXPECT(M.entries() == 3 && M.owner({0, 2}) == 2 % ctx.ranks());
    EXPECT(hta::gather(M.diagonal()) == std::vector<double>{3, 0, 3, 0, 3, 0});
  });
}

TEST_CASE("misuse of a sparse matrix throws on every rank", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto tiling = hta::Tiling<2>::by_size({6, 4}, {2, 2});
    const auto stray = [](hta::Box<2> tile) {
      return tile.begin == hta::Index<2>{4, 2} ? Triplets{{5, 1, 1}} : Triplets{};
    };
    EXPECT_TASK_ERROR("{5, 1} is outside its tile", hta::assemble<double>(ctx, tiling, stray));
    const auto throwing = [](hta::Box<2>) -> Triplets { throw std::runtime_error("no mesh"); };
    EXPECT_TASK_ERROR("no mesh", hta::assemble<double>(ctx, tiling, throwing));
    EXPECT_ERROR("at most 2147483647", hta::assemble<double>(ctx, {index_t{1} << 31, 1}, stray));

    const auto M = hta::assemble<double>(ctx, tiling, nonzeros_of(scattered));
    Vector x(ctx, tiling.axis(1));
    EXPECT_ERROR("{6, 4} by the shape {6}", hta::matmul(M, Vector(ctx, tiling.axis(0))));
    EXPECT_ERROR("{6}", x = hta::matmul(M, x));
    EXPECT_ERROR("{3, 0} is outside", M.owner({3, 0}));
    ctx.wait();
  });
}

TEST_CASE("a failure in the vector reaches only the rows that read it", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const auto tiling = hta::Tiling<2>::by_size({12, 12}, {2, 2});
    const auto M = hta::assemble<double>(ctx, tiling, nonzeros_of(tridiagonal),
                                         {hta::cyclic({1, ctx.ranks()})});
    Vector x = counting(ctx, tiling.axis(1));
    hta::execute([](hta::Tile<double, 1>) { throw std::runtime_error("lost"); }, hta::inout(x(5)));
    const Vector y = hta::matmul(M, x);
    EXPECT(y.get({3}) == 0);
    EXPECT_TASK_ERROR("lost", y.get({9}));
    EXPECT_TASK_ERROR("lost", ctx.wait());
  });
}

}  // namespace sparse_test
