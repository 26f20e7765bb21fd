#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <span>

#include "hta/runtime/affine_copy.hpp"

namespace hta::detail {

/// The rows of an affine source for a leaf of two dimensions, one at a time. They are used where
/// they lie, or else copied a strip at a time, which stays in the first-level cache.
class AffineStrips {
 public:
  /// In the frame's scratch. Null for a small leaf, and one with repeated or gathered elements.
  [[gnu::noinline]] static AffineStrips* make(const Leaf& leaf, int source, const AffineRead& read,
                                              index_t element, int inner) {
    const AnyBox box = leaf.box();
    const std::span<const AffinePiece> pieces = pieces_of(leaf, source);
    const auto is_gathered = [](const AffinePiece& piece) { return piece.buffer >= 0; };
    if (read.compact.map.columns != 2 || box.extent(inner) < 32 || box.volume() < 2048 ||
        pieces.size() > 16 || std::ranges::any_of(pieces, is_gathered)) {
      return nullptr;
    }
    auto* const strips =
        new (leaf.frame.scratch(sizeof(AffineStrips))) AffineStrips(element, box.extent(1 - inner));
    const index_t rows = strips->rows_;
    auto* columns =
        reinterpret_cast<Interval*>(leaf.frame.scratch(pieces.size() * rows * sizeof(Interval)));
    for (const AffinePiece& piece : pieces) {
      const SlantedRows from = slanted_rows(read.whole, box.begin, 1 - inner, inner, piece.cell,
                                            leaf.frame.tile(piece.operand, Fit::any), element);
      read.whole.clip_rows(box.begin, 1 - inner, inner, box.extent(inner), piece.cell,
                           {columns, columns + rows});
      strips->cells_[strips->count_++] = {from, std::exchange(columns, columns + rows)};
      if (from.shear(element)) strips->height_ = strip_height(element);
    }
    strips->width_ = box.extent(inner);
    // An odd number of cache lines, or the rows of a strip would compete for the same sets.
    strips->down_ = (ceil_div(strips->width_ * element, cache_line) | 1) * index_t{cache_line};
    strips->copy_ = leaf.frame.scratch(strips->height_ * strips->down_);
    return strips;
  }

  /// Valid until the next call.
  [[gnu::noinline]] const std::byte* row(index_t index) {
    const index_t later = index + std::max(height_, rows_ahead);
    for (const Cell& cell : std::span(cells_, later < rows_ ? count_ : 0)) {
      const auto [begin, end] = cell.columns[later];
      if (begin >= end) continue;
      if (height_ == 1 && cell.from.step == element_ && end - begin == width_) {
        for (index_t k = 0; k < width_ * element_; k += cache_line)
          prefetch_at(cell.from.at(later, 0), k);
      }
      // Copies ask only for what lies straight ahead of them, but the ends of rows are ragged.
      prefetch_at(cell.from.at(later, begin), 0);
      prefetch_at(cell.from.at(later, end - 1), 0);
    }
    const index_t part = index & (height_ - 1);
    const index_t top = index - part;
    for (const Cell& cell : std::span(cells_, top == top_ ? 0 : count_)) {
      const std::span columns(cell.columns + top, std::min(height_, rows_ - top));
      if (height_ > 1) {
        SlantedRows from = cell.from;
        from.first += top * from.down;
        copy_strip(copy_, down_, from, columns, element_);
      } else if (cell.from.step == element_ && columns[0].end - columns[0].begin == width_) {
        return cell.from.at(top, 0);
      } else {
        copy_columns(copy_, cell.from, top, columns[0], element_);
      }
    }
    top_ = top;
    return copy_ + part * down_;
  }

 private:
  struct Cell {
    SlantedRows from;
    const Interval* columns;  ///< That each row has in it.
  };

  AffineStrips(index_t element, index_t rows) : element_(element), rows_(rows) {}

  index_t element_;
  index_t rows_;
  index_t width_ = 0;
  index_t height_ = 1;  ///< A power of two.
  index_t top_ = -1;
  index_t down_ = 0;
  std::byte* copy_ = nullptr;
  std::size_t count_ = 0;
  Cell cells_[16]{};
};

}  // namespace hta::detail
