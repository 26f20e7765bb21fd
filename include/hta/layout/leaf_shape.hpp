#pragma once

#include "hta/core/linkage.hpp"
#include "hta/core/strided.hpp"
#include "hta/layout/layout.hpp"

namespace hta::detail {

/// How a leaf of a composite array lies in its own memory while it is dense. Unless it may be
/// compressed, it has room around it for a halo.
struct LeafShape {
  Point extents;
  Point stride;
  index_t front = 0;  ///< The bytes before its first element.
  index_t bytes = 0;

  HTA_ONCE LeafShape(const Layout& layout, const Point& shape, index_t element) : extents(shape) {
    const Point room = halo_room(layout);
    constexpr auto alignment = static_cast<index_t>(cache_line);
    const bool aligned = room != Point{} && alignment % element == 0 && shape[layout.inner()] >= 16;
    const index_t line = aligned ? alignment / element : 0;
    index_t size = 1;
    index_t before = 0;
    for (int k = layout.dims - 1; k >= 0; --k) {
      const int d = layout.axis_in_memory(k);
      stride[d] = size;
      before += room[d] * size;
      size *= shape[d] + 2 * room[d];
      if (aligned) size = round_up(size, line);
      if (k > 0 && size * element % 2048 == 0) size += line;
    }
    front = round_up(before * element, alignment);
    bytes = front + (size - before) * element;
  }

  static Point halo_room(const Layout& layout) {
    return layout.compressor ? Point{} : layout.padding();
  }
};

/// The leaf that holds an element.
HTA_ONCE AnyBox leaf_box(const Layout& layout, const Point& element) {
  AnyBox box{layout.dims};
  for (int d = 0; d < box.dims; ++d) {
    const Part leaf = layout.axes[d].leaf_at(element[d]);
    box.begin[d] = leaf.begin;
    box.end[d] = leaf.end;
  }
  return box;
}

/// Where an element lies in its leaf.
struct InLeaf {
  AnyBox leaf;
  LeafShape shape;
  index_t offset = 0;  ///< In bytes, from the leaf's first element.

  HTA_ONCE InLeaf(const Layout& layout, const Point& at, index_t element)
      : leaf(leaf_box(layout, at)), shape(layout, leaf.shape(), element) {
    for (int d = 0; d < leaf.dims; ++d)
      offset += (at[d] - leaf.begin[d]) * shape.stride[d] * element;
  }
};

}  // namespace hta::detail
