// for i, j in -N..N:   X[i, j] = Y[i, i + j + 3] + Y[i + j, j]

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <hta/io.hpp>
#include <map>
#include <stdexcept>
#include <string>

#include "affine/picture.hpp"
#include "common/digest.hpp"
#include "common/program.hpp"

namespace {

using hta::index_t;
using Matrix = hta::HTA<double, 2>;

/// Y[row, column], in the loop's own indices. Sums of two are exact.
double element_of_y(index_t row, index_t column) {
  return static_cast<double>((row * 7919 + column * 104729 + row * column) % 1000003);
}

hta::TileOrder order_named(const std::string& name) {
  if (name.empty()) return hta::TileOrder::automatic;
  if (name == "rectangles") return hta::TileOrder::rectangles;
  if (name == "polygons") return hta::TileOrder::polygons;
  throw std::invalid_argument("--order is rectangles or polygons, not " + name);
}

Matrix square(hta::Context& ctx, index_t side, index_t tile) {
  if (tile == 0) return {ctx, {side, side}};
  return {ctx, hta::Tiling<2>::by_size({side, side}, {tile, tile})};
}

/// The elements that differ from the plain loop's.
index_t count_wrong(const Matrix& X, index_t n) {
  const auto in_leaf = [n](hta::Tile<const double, 2> x) {
    index_t wrong = 0;
    for (index_t row = 0; row < x.extent(0); ++row) {
      for (index_t column = 0; column < x.extent(1); ++column) {
        const index_t i = x.origin()[0] + row - n, j = x.origin()[1] + column - n;
        wrong += x(row, column) != element_of_y(i, i + j + 3) + element_of_y(i + j, j) ? 1 : 0;
      }
    }
    return wrong;
  };
  return hta::map_reduce(index_t{0}, std::plus<>(), in_leaf, hta::in(X)).get();
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-affine",
                           "X[i, j] = Y[i, i + j + 3] + Y[i + j, j], for i and j from -N to N.");
  std::int64_t n = 1024;
  std::string order;
  std::string picture;
  program.option("--size", n, "N", 1);
  program.option("--order", order, "rectangles or polygons; by default the library's choice");
  program.option("--picture", picture, "An SVG file for the classes of reuse");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    const hta::TileOrder tile_order = order_named(order);
    program.require_memory(20 * sizeof(double) * std::pow(n, 2), "--size " + std::to_string(n));
    if (!picture.empty()) hta::require_writable(ctx, picture);

    // X's indices are the loop's plus N, and Y's the loop's plus 2 N.
    Matrix X = square(ctx, 2 * n + 1, program.tile(0));
    Matrix Y = square(ctx, 4 * n + 4, program.tile(0));
    hta::generate(Y, [n](hta::Index<2> k) { return element_of_y(k[0] - 2 * n, k[1] - 2 * n); });
    const auto first = hta::affine(Y, X.shape(), {{1, 0}, {1, 1}}, {n, 3});
    const auto second = hta::affine(Y, X.shape(), {{1, 1}, {0, 1}}, {0, n});
    double best = INFINITY;
    for (int round = 0; round < 3; ++round) {
      const auto evaluate = [&] { X = first + second; };
      best =
          std::min(best, program.timed([&] { hta::with_tile_order(ctx, tile_order, evaluate); }));
    }

    const std::vector<hta::ReuseClass> classes = hta::reuse_classes(first, second);
    std::map<std::string, std::int64_t> chains, cycles;
    for (const hta::ReuseClass& each : classes)
      (each.cyclic ? cycles : chains)[std::to_string(each.length)] = each.iterations;
    program.report("seconds", best);
    program.report("size", n);
    program.report("chains", chains);
    program.report("cycles", cycles);
    program.report("digest", example::digest(X));
    const bool verified = count_wrong(X, n) == 0;
    if (!picture.empty() && ctx.rank() == 0 &&
        !(std::ofstream(picture) << affine::picture(classes, 2 * n + 1)).flush()) {
      throw std::runtime_error("cannot write " + picture);
    }
    return verified;
  });
}
