#pragma once

#include <algorithm>
#include <hta/hta.hpp>

namespace example {

/// Cuts a cube of `size` points a side across its first axis: one tile for each rank, in leaves
/// `thickness` thick, or of about 65,536 points if that is 0. The leaves ignore the rank count.
template <int N>
hta::Tiling<N> slabs(const hta::Context& ctx, hta::index_t size, hta::index_t thickness) {
  hta::Index<N> shape;
  hta::index_t layers = 65536;
  for (int d = 0; d < N; ++d) shape[d] = size;
  for (int d = 1; d < N; ++d) layers /= size;

  hta::Index<N> leaf = shape;
  leaf[0] = std::clamp<hta::index_t>(thickness > 0 ? thickness : layers, 1, size);
  hta::Index<N> tile = shape;
  tile[0] = ((size - 1) / (leaf[0] * ctx.ranks()) + 1) * leaf[0];
  return hta::Tiling<N>::by_size(shape, tile).split(leaf);
}

}  // namespace example
