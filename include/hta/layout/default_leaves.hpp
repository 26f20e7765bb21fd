#pragma once

#include <algorithm>
#include <utility>

#include "hta/core/any_box.hpp"
#include "hta/core/linkage.hpp"

// The library's own leaves. They depend on the shape and the size of an element alone.

namespace hta::detail {

/// A size near `wanted`, and at most `most`, that cuts `extent` about evenly: into an even number
/// of parts, which two threads or ranks share, and between whole `unit`s if that leaves no sliver.
[[gnu::cold]] HTA_ONCE index_t even_size(index_t extent, index_t wanted, index_t most,
                                         index_t unit) {
  if (extent <= most && 2 * extent < 3 * wanted) return std::max<index_t>(extent, 1);
  const index_t count = 2 * std::max(ceil_div(extent, 2 * most), (extent + wanted) / (2 * wanted));
  const index_t equal = ceil_div(extent, count);
  const auto last = [&](index_t size) { return (extent - 1) % size + 1; };
  for (; unit > 0; unit /= 2) {
    index_t size = std::min(round_up(equal, unit), most / unit * unit);
    for (; 4 * size > 3 * equal; size -= unit) {
      if (4 * last(size) >= (count < 8 ? 3 : 2) * size) return size;
    }
  }
  index_t size = equal;
  while (2 * last(size) < size) --size;
  return size;
}

/// Squares, which suit products and transposes; or whole rows or columns where those are short.
[[gnu::cold]] HTA_ONCE Point matrix_leaf(const Point& shape, index_t wanted, index_t most) {
  const auto side = [](index_t area) {
    index_t length = 1;
    while (4 * length * length <= area) length *= 2;
    return length;
  };
  Point size;
  for (int d = 0; d < 2; ++d) {
    const index_t across = std::max<index_t>(shape[1 - d], 1);
    size[d] = across < side(wanted) ? even_size(shape[d], wanted / across, most / across, 16)
                                    : even_size(shape[d], side(wanted), side(most), 16);
  }
  return size;
}

/// Bundles of whole rows, two to four times as many along the second axis as along the first.
[[gnu::cold]] HTA_ONCE Point pencil_leaf(const Point& shape, int dims, index_t room) {
  Point size;
  for (int d = dims - 1; d >= 0; --d) {
    index_t most = room;
    if (d == 1) {
      for (most = 1; most * most <= room;) most *= 2;
      most = std::min(std::max(most, room / std::max<index_t>(shape[0], 1)), room);
    }
    size[d] = even_size(shape[d], most, most, d == dims - 1 ? 16 : 1);
    room /= size[d];
  }
  return size;
}

/// At most 256 KiB, or 512 in a matrix. A small array has smaller leaves, so that it still spreads
/// over some ranks, but none so small that its task would cost more than its work.
[[gnu::cold]] HTA_ONCE Point default_leaf(const Point& shape, int dims, index_t element) {
  const index_t most = std::max<index_t>((index_t{dims == 2 ? 512 : 256} << 10) / element, 1);
  const index_t wanted = std::min(std::max<index_t>(volume(shape, dims) / 128, 16384), most);
  if (dims > 2) return pencil_leaf(shape, dims, wanted);
  if (dims == 2) return matrix_leaf(shape, wanted, most);
  Point size;
  size[0] = even_size(shape[0], wanted, most, 16);
  return size;
}

/// The grid of ranks for such bundles: slabs on up to eight ranks, and pencils on more. While there
/// are tiles enough it follows from the proportions alone, so that the levels of a multigrid, or
/// a real and a complex field, have the same part of space on one rank.
[[gnu::cold]] HTA_ONCE Point pencil_grid(const Point& shape, const Point& tiles, int dims,
                                         index_t ranks) {
  Point grid;
  for (int d = 0; d < dims; ++d) grid[d] = 1;
  while (ranks > 1) {
    const index_t factor = largest_prime_factor(ranks);
    const auto merit = [&](int d) {
      const bool has_room = tiles[d] >= grid[d] * factor;
      const index_t length = has_room ? (d == 0 ? 4 : 1) * shape[d] : tiles[d];
      return std::pair(has_room, static_cast<double>(length) / static_cast<double>(grid[d]));
    };
    int best = 0;
    for (int d = 1; d < dims; ++d) best = merit(d) > merit(best) ? d : best;
    grid[best] *= factor;
    ranks /= factor;
  }
  return grid;
}

}  // namespace hta::detail
