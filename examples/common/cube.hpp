#pragma once

#include <algorithm>
#include <cmath>
#include <hta/hta.hpp>

namespace example {

/// Tiles along each axis, as equal as the factors of `ranks` allow, and most along the first.
template <int N>
hta::Index<N> rank_grid(int ranks) {
  hta::Index<N> grid;
  for (int d = N - 1; d >= 0; --d) {
    auto count = static_cast<int>(std::pow(ranks + 0.5, 1.0 / (d + 1)));
    while (ranks % count != 0) --count;
    grid[d] = count;
    ranks /= count;
  }
  return grid;
}

/// Cuts a cube of `size` points a side into at most one tile for each rank, and those into thin
/// leaves that suit the cache. On up to 8 ranks, or if the leaves' `thickness` is given, the tiles
/// are slabs and the leaves ignore the rank count. Otherwise they are blocks, with smaller halos.
template <int N>
hta::Tiling<N> cube(const hta::Context& ctx, hta::index_t size, hta::index_t thickness) {
  const bool slabs = ctx.ranks() <= 8 || thickness > 0;
  const hta::Index<N> grid = rank_grid<N>(slabs ? 1 : ctx.ranks());
  hta::Index<N> shape;
  hta::Index<N> tile;
  for (int d = 0; d < N; ++d) {
    shape[d] = size;
    // A thinner block would be mostly halo.
    tile[d] = std::clamp((size - 1) / grid[d] + 1, std::min<hta::index_t>(8, size), size);
  }

  hta::Index<N> leaf = tile;
  while (N == 3 && leaf[1] > 1 && leaf[1] * leaf[N - 1] > 131072) leaf[1] = (leaf[1] + 1) / 2;
  // Thin leaves keep a wavefront short, and large ones hide the cost of a task.
  auto layers = static_cast<hta::index_t>(std::clamp(std::pow(size, N) / 64, 16384.0, 65536.0));
  for (int d = 1; d < N; ++d) layers /= leaf[d];
  leaf[0] = std::clamp<hta::index_t>(thickness > 0 ? thickness : layers, 1, tile[0]);

  if (slabs) tile[0] = ((size - 1) / (leaf[0] * ctx.ranks()) + 1) * leaf[0];
  return hta::Tiling<N>::by_size(shape, tile).split(leaf);
}

}  // namespace example
