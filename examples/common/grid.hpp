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

/// Thin leaves of a `tile` of the cube that suit the cache: `thickness` thick, if that is given.
template <int N>
hta::Index<N> thin_leaf(const hta::Index<N>& tile, hta::index_t size, hta::index_t thickness) {
  hta::Index<N> leaf = tile;
  while (N == 3 && leaf[1] > 1 && leaf[1] * leaf[N - 1] > 131072) leaf[1] = (leaf[1] + 1) / 2;
  // Thin leaves keep a wavefront short, and large ones hide the cost of a task.
  auto layers = static_cast<hta::index_t>(std::clamp(std::pow(size, N) / 64, 16384.0, 65536.0));
  for (int d = 1; d < N; ++d) layers /= leaf[d];
  leaf[0] = std::clamp<hta::index_t>(thickness > 0 ? thickness : layers, 1, tile[0]);
  return leaf;
}

/// Cuts a cube of `size` points a side into at most one slab for each rank. The leaves ignore the
/// number of ranks, and so do the bits of a sum over them.
template <int N>
hta::Tiling<N> slabs(const hta::Context& ctx, hta::index_t size, hta::index_t thickness) {
  hta::Index<N> shape;
  for (int d = 0; d < N; ++d) shape[d] = size;
  const hta::Index<N> leaf = thin_leaf(shape, size, thickness);
  hta::Index<N> tile = shape;
  tile[0] = ((size - 1) / (leaf[0] * ctx.ranks()) + 1) * leaf[0];
  return hta::Tiling<N>::by_size(shape, tile).split(leaf);
}

/// Slabs for a line, on up to 8 ranks, or if the leaves' `thickness` is given. Otherwise one block
/// for each rank, which has a smaller halo. Rows are cut between whole vectors only, so that a
/// stencil rounds at each point as it does in slabs.
template <int N>
hta::Tiling<N> cube(const hta::Context& ctx, hta::index_t size, hta::index_t thickness) {
  if (N == 1 || ctx.ranks() <= 8 || thickness > 0) return slabs<N>(ctx, size, thickness);
  const hta::Index<N> grid = rank_grid<N>(ctx.ranks());
  hta::Index<N> shape;
  hta::Index<N> tile;
  for (int d = 0; d < N; ++d) {
    shape[d] = size;
    const hta::index_t unit = d == N - 1 ? 16 : 1;
    // A block under 8 points thick would be mostly halo.
    tile[d] = std::min(std::max<hta::index_t>(((size - 1) / (grid[d] * unit) + 1) * unit, 8), size);
  }
  return hta::Tiling<N>::by_size(shape, tile).split(thin_leaf(tile, size, 0));
}

}  // namespace example
