#pragma once

#include <algorithm>
#include <hta/hta.hpp>

namespace example {

/// Zeros of that shape in the library's own tiling. For a `thickness` above 0, as --tile gives,
/// each rank has instead a slab across `axis`, in leaves that thick.
template <class T, int N>
hta::HTA<T, N> grid(hta::Context& ctx, const hta::Index<N>& shape, hta::index_t thickness,
                    const hta::Options<N>& options = {}, int axis = 0) {
  if (thickness == 0) return {ctx, shape, options};
  hta::Index<N> leaf = shape;
  hta::Index<N> slab = shape;
  leaf[axis] = std::min(thickness, shape[axis]);
  slab[axis] = ((shape[axis] - 1) / (leaf[axis] * ctx.ranks()) + 1) * leaf[axis];
  return {ctx, hta::Tiling<N>::by_size(shape, slab).split(leaf), options};
}

}  // namespace example
