#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "hta/plan/affine_planner.hpp"
#include "hta/runtime/leaf_statement.hpp"

// How a task finds the elements of an affine source.

namespace hta::detail {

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

  /// Takes the elements that lie in `cell`, whose first is at `from`.
  [[gnu::noinline]] void take(const AnyBox& cell, const Strided& from) const {
    const Source source{cell, from, steps_in(map_, from)};
    for (int across = 0; across < box_.dims && std::abs(source.steps[along_]) > 1; ++across) {
      for (const index_t shear : {0, -1, 1, -2, 2}) {
        if (across != along_ && std::abs(source.steps[across] + shear * source.steps[along_]) == 1)
          return take_sheared(source, across, shear);
      }
    }
    map_.for_each_stretch(box_, along_, cell, [&](const Point& first, index_t length) {
      copy_stretch(place(first), address(source, first), source.steps[along_], length);
      return true;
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

  /// How far a step along each of the map's axes moves in `memory`.
  static Point steps_in(const AffineMap& map, const Strided& memory) {
    Point steps;
    for (int d = 0; d < map.columns; ++d) {
      for (int s = 0; s < map.rows; ++s) steps[d] += map.matrix[s][d] * memory.stride[s];
    }
    return steps;
  }

  static std::byte* address(const AffineMap& map, const Point& point, const AnyBox& cell,
                            const Strided& memory, index_t element) {
    Point at = map(point);
    for (int s = 0; s < map.rows; ++s) at[s] -= cell.begin[s];
    return memory.at(at, map.rows, element);
  }

 private:
  static constexpr index_t most_rows = 16;

  struct Source {
    const AnyBox& cell;
    const Strided& memory;
    Point steps;
  };

  const std::byte* address(const Source& source, const Point& point) const {
    return address(map_, point, source.cell, source.memory, element_);
  }

  std::byte* place(Point point) const {
    for (int d = 0; d < box_.dims; ++d) point[d] -= box_.begin[d];
    return memory_.at(point, box_.dims, element_);
  }

  void copy_stretch(std::byte* to, const std::byte* from, index_t step, index_t length) const {
    if (length <= 0) return;
    const CopyAxis row{length, element_, step * element_};
    if (element_ == 8 && step != 1) return copy_elements<8>(to, from, {}, row, 8);
    copy_plane(to, from, {}, row, element_);
  }

  /// The source's adjacent elements run along `across`, `shear` further on in each row. So a strip
  /// of rows is a transposition, between two ragged ends.
  void take_sheared(const Source& source, int across, index_t shear) const {
    const AnyBox box = map_.tightened(box_, source.cell);
    if (box.empty()) return;
    const index_t height = std::clamp<index_t>(cache_line / element_, 4, most_rows);
    Point strips = box.shape();
    strips[along_] = 1;
    strips[across] = ceil_div(box.extent(across), height);
    for_each_point(strips, box.dims, [&](Point first) {
      first[across] *= height;
      for (int d = 0; d < box.dims; ++d) first[d] += box.begin[d];
      take_strip(source, first,
                 {box.extent(along_), std::min(height, box.end[across] - first[across])}, across,
                 shear);
    });
  }

  struct Strip {
    index_t length;
    index_t rows;
  };

  void take_strip(const Source& source, Point first, Strip strip, int across, index_t shear) const {
    Interval rows[most_rows];
    Interval common{-open_end, open_end};
    for (index_t r = 0; r < strip.rows; ++r, ++first[across]) {
      rows[r] = map_.clip(first, along_, strip.length, source.cell);
      common = {std::max(common.begin, rows[r].begin - shear * r),
                std::min(common.end, rows[r].end - shear * r)};
    }
    first[across] -= strip.rows;
    const index_t step = source.steps[along_] * element_;
    const index_t down = memory_.stride[across] * element_;
    const index_t slide = source.steps[across] * element_;
    // As offsets, since the strip's corner may lie outside the cell.
    Point corner = map_(first);
    index_t origin = 0;
    for (int s = 0; s < map_.rows; ++s)
      origin += (corner[s] - source.cell.begin[s]) * source.memory.stride[s] * element_;
    std::byte* const to = place(first);
    const auto at = [&](index_t r, index_t t) {
      return source.memory.data + (origin + r * slide + t * step);
    };
    const index_t side = std::max<index_t>(simd_bytes / element_, 1);
    const bool transposes = common.end - common.begin >= side;
    for (index_t r = 0; r < strip.rows; ++r) {
      const Interval done = transposes ? Interval{common.begin + shear * r, common.end + shear * r}
                                       : Interval{rows[r].end, rows[r].end};
      for (const Interval& part :
           {Interval{rows[r].begin, done.begin}, Interval{done.end, rows[r].end}}) {
        if (part.begin < part.end)
          copy_stretch(to + r * down + part.begin * element_, at(r, part.begin),
                       source.steps[along_], part.end - part.begin);
      }
    }
    if (!transposes) return;
    const index_t top = slide + shear * step > 0 ? 0 : strip.rows - 1;
    const CopyAxis slow{strip.rows, (top == 0 ? 1 : -1) * (down + shear * element_), element_};
    const auto transpose = [&](index_t begin, index_t count) {
      const index_t t = begin + shear * top;
      copy_plane(to + top * down + t * element_, at(top, t), slow, {count, element_, step},
                 element_);
    };
    const index_t length = common.end - common.begin;
    transpose(common.begin, length / side * side);
    if (length % side != 0) transpose(common.end - side, side);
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

/// What a leaf reads of a source, with any strides: where it lies if that is in one piece.
[[gnu::noinline]] inline Strided read_affine(const Leaf& leaf, int source, const AffineRead& read,
                                             index_t element, int inner) {
  const CompactMap& compact = read.compact;
  const AnyBox own = leaf.box();
  const std::span<const AffinePiece> all = leaf.frame.peek_list<AffinePiece>();
  const auto [first, end] = std::ranges::equal_range(all, source, {}, &AffinePiece::source);
  if (end - first == 1 && first->buffer < 0) {
    const Strided memory = leaf.frame.tile(first->operand, Fit::any);
    const Point steps = AffineBox::steps_in(read.whole, memory);
    if (std::abs(steps[inner]) <= 1)
      return {AffineBox::address(read.whole, own.begin, first->cell, memory, element), steps};
  }
  const Gathering what{compact.map, compact.compact(own), stretch_axis(compact, own, leaf.inner())};
  const AffineBox box(leaf.frame, what, element);
  for (const AffinePiece& piece : std::span(first, end)) {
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
