#pragma once

#include <algorithm>
#include <cmath>
#include <hta/hta.hpp>

namespace example {

/// Cuts a cube of `size` points a side across its first axis, into one tile for each rank. The
/// leaves ignore the rank count. They are `thickness` thick, or as thick as suits the cache if that
/// is 0, and in three dimensions a large plane is halved until it suits the cache too.
template <int N>
hta::Tiling<N> slabs(const hta::Context& ctx, hta::index_t size, hta::index_t thickness) {
  hta::Index<N> shape;
  for (int d = 0; d < N; ++d) shape[d] = size;

  hta::Index<N> leaf = shape;
  while (N == 3 && leaf[1] > 1 && leaf[1] * size > 131072) leaf[1] = (leaf[1] + 1) / 2;
  // Thin leaves keep a wavefront short, and large ones hide the cost of a task.
  auto layers = static_cast<hta::index_t>(std::clamp(std::pow(size, N) / 64, 16384.0, 65536.0));
  for (int d = 1; d < N; ++d) layers /= leaf[d];
  leaf[0] = std::clamp<hta::index_t>(thickness > 0 ? thickness : layers, 1, size);

  hta::Index<N> tile = shape;
  tile[0] = ((size - 1) / (leaf[0] * ctx.ranks()) + 1) * leaf[0];
  return hta::Tiling<N>::by_size(shape, tile).split(leaf);
}

}  // namespace example
