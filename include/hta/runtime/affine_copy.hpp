#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "hta/plan/affine_planner.hpp"
#include "hta/runtime/leaf_statement.hpp"
#include "hta/runtime/sheared_copy.hpp"

// How a task finds the elements of an affine source.

namespace hta::detail {

/// How far a step along each of a map's axes moves in `memory`, in elements.
inline Point steps_in(const AffineMap& map, const Strided& memory) {
  Point steps;
  for (int d = 0; d < map.columns; ++d) {
    for (int s = 0; s < map.rows; ++s) steps[d] += map.matrix[s][d] * memory.stride[s];
  }
  return steps;
}

/// The images of the rows from `first` on, as far as they lie in the `cell` that `memory` holds.
inline SlantedRows slanted_rows(const AffineMap& map, const Point& first, int across, int along,
                                const AnyBox& cell, const Strided& memory, index_t element) {
  const Point image = map(first);
  const Point steps = steps_in(map, memory);
  SlantedRows rows{memory.data, 0, steps[across] * element, steps[along] * element};
  for (int s = 0; s < map.rows; ++s)
    rows.first += (image[s] - cell.begin[s]) * memory.stride[s] * element;
  return rows;
}

/// A box of a map's points, whose elements are copied to memory in which rows are adjacent.
class AffineBox {
 public:
  AffineBox(const Frame& frame, const Gathering& what, index_t element)
      : map_(what.map), box_(what.box), along_(what.along), element_(element) {
    Point padded = box_.shape();
    // Or the rows of a strip would compete for the same cache sets.
    if (box_.dims > 1 && padded[along_] * element % 1024 == 0)
      padded[along_] += ceil_div(cache_line, element);
    memory_ = {frame.scratch(volume(padded, box_.dims) * element),
               dense_strides(padded, box_.dims, along_)};
  }

  const Strided& memory() const { return memory_; }

  /// Takes the elements that lie in `cell`, whose first is at `from`, strip by strip.
  [[gnu::noinline]] void take(const AnyBox& cell, const Strided& from) const {
    const AnyBox box = map_.tightened(box_, cell);
    if (box.empty()) return;
    int across = along_ == 0 ? box.dims - 1 : 0;
    for (int d = 0; d < box.dims; ++d) {
      if (d != along_ &&
          slanted_rows(map_, box.begin, d, along_, cell, from, element_).shear(element_))
        across = d;
    }
    const index_t height = box.dims > 1 ? strip_height(element_) : 1;
    Point strips = box.shape();
    strips[across] = ceil_div(box.extent(across), height);
    strips[along_] = 1;
    Interval columns[strip_height(1)];
    for_each_point(strips, box.dims, [&](Point first) {
      first[across] *= height;
      for (int d = 0; d < box.dims; ++d) first[d] += box.begin[d];
      const std::span kept(columns, std::min(height, box.end[across] - first[across]));
      map_.clip_rows(first, across, along_, box.extent(along_), cell, kept);
      copy_strip(place(first), memory_.stride[across] * element_,
                 slanted_rows(map_, first, across, along_, cell, from, element_), kept, element_);
    });
  }

  /// Between the elements of `cell` and their stretches laid end to end.
  [[gnu::noinline]] void exchange(const AnyBox& cell, std::byte* stretches, bool packs) const {
    map_.for_each_stretch(box_, along_, cell, [&](const Point& first, index_t length) {
      packs ? std::memcpy(stretches, place(first), length * element_)
            : std::memcpy(place(first), stretches, length * element_);
      stretches += length * element_;
      return true;
    });
  }

 private:
  std::byte* place(Point point) const {
    for (int d = 0; d < box_.dims; ++d) point[d] -= box_.begin[d];
    return memory_.at(point, box_.dims, element_);
  }

  const AffineMap& map_;
  const AnyBox& box_;
  int along_;
  index_t element_;
  Strided memory_;
};

/// The kernel `gather_kernel`.
inline void gather_affine(Frame& frame) {
  const auto& what = frame.take<Gathering>();
  const AffineBox box(frame, what, frame.operand(0).element);
  std::byte* out = frame.allocate(frame.buffer(0), frame.buffer(0).expected);
  for (const AffinePiece& piece : frame.take_list<AffinePiece>()) {
    box.take(piece.cell, frame.tile(piece.operand, Fit::any));
    box.exchange(piece.cell, out + piece.offset, true);
  }
}

inline std::span<const AffinePiece> pieces_of(const Leaf& leaf, int source) {
  const std::span<const AffinePiece> all = leaf.frame.peek_list<AffinePiece>();
  return {std::ranges::lower_bound(all, source, {}, &AffinePiece::source),
          std::ranges::upper_bound(all, source, {}, &AffinePiece::source)};
}

/// What a leaf reads of a source, with any strides: where it lies if that is in one piece.
[[gnu::noinline]] inline Strided read_affine(const Leaf& leaf, int source, const AffineRead& read,
                                             index_t element, int inner) {
  const CompactMap& compact = read.compact;
  const AnyBox own = leaf.box();
  const std::span<const AffinePiece> pieces = pieces_of(leaf, source);
  if (const AffinePiece* first = pieces.data(); pieces.size() == 1 && first->buffer < 0) {
    const Strided memory = leaf.frame.tile(first->operand, Fit::any);
    const Point steps = steps_in(read.whole, memory);
    if (std::abs(steps[inner]) <= 1)
      return {memory.data +
                  slanted_rows(read.whole, own.begin, 0, 0, first->cell, memory, element).first,
              steps};
  }
  const Gathering what{compact.map, compact.compact(own), stretch_axis(compact, own, leaf.inner())};
  const AffineBox box(leaf.frame, what, element);
  for (const AffinePiece& piece : pieces) {
    piece.buffer < 0
        ? box.take(piece.cell, leaf.frame.tile(piece.operand, Fit::any))
        : box.exchange(piece.cell, leaf.frame.buffer(piece.buffer).data() + piece.offset, false);
  }
  Strided result{box.memory().data};
  for (int d = 0; d < own.dims; ++d) {
    result.stride[d] = compact.sign[d] * box.memory().stride[compact.axis[d]];
    if (result.stride[d] < 0) result.data -= (own.extent(d) - 1) * result.stride[d] * element;
  }
  return result;
}

}  // namespace hta::detail
