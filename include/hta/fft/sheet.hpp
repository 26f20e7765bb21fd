#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "hta/core/any_box.hpp"
#include "hta/fft/lookahead.hpp"
#include "hta/fft/passes.hpp"
#include "hta/fft/pieces.hpp"

namespace hta::detail::fourier {

/// A rectangle of a sheet: `width` elements from `column` in each of `height` lines from `line`.
struct Patch {
  index_t line = 0;
  index_t height = 0;
  index_t column = 0;
  index_t width = 0;
};

/// The sheet of `box` that starts `at` its other axes.
inline AnyBox sheet_at(AnyBox box, const SheetAxes& axes, const Point& at) {
  for (int d = 0; d < box.dims; ++d) {
    if (d == axes.fast || d == axes.slow) continue;
    box.begin[d] += at[d];
    box.end[d] = box.begin[d] + 1;
  }
  return box;
}

/// A two-dimensional cut through some elements.
template <class Complex>
class Sheet {
 public:
  Sheet(const Elements& elements, SheetAxes axes) : elements_(&elements), axes_(axes) {}

  /// Moves to `box`, whose extent is 1 along the other axes.
  void cut(const AnyBox& box) {
    box_ = box;
    pieces_.clear();
    for (const PieceView& piece : elements_->pieces) {
      if (piece.box.overlaps(box)) pieces_.push_back(restricted(piece, box, sizeof(Complex)));
    }
    find_lines();
  }

  index_t width() const { return box_.extent(axes_.fast); }
  index_t height() const { return axes_.slow < 0 ? 1 : box_.extent(axes_.slow); }

  /// Whether each line is contiguous in memory, at `lines()`.
  bool has_rows() const { return !lines_.empty() && !elements_->formula; }
  /// Whether the lines also start in different cache sets, so that a cache can hold a column.
  bool has_columns() const {
    std::uint64_t sets = 0;  // of the 64 that a first-level cache has
    for (const Complex* line : lines_) {
      sets |= std::uint64_t{1} << (reinterpret_cast<std::uintptr_t>(line) / 64 % 64);
    }
    return has_rows() && 8 * std::popcount(sets) >= std::min<index_t>(height(), 128);
  }
  Complex* const* lines() const { return lines_.data(); }

  Lookahead<Complex> lookahead(const Patch& patch) const {
    if (lines_.empty() || patch.height == 0 || patch.width == 0) return {};
    return {lines() + patch.line, patch.height, patch.column, patch.width};
  }

  /// Copies a patch to or from a buffer whose lines are `stride` apart.
  void read(const Patch& patch, Complex* buffer, index_t stride) const {
    const PieceView staged = stage(patch, buffer, stride);
    if (elements_->formula) return elements_->formula(staged);
    for (const PieceView& piece : pieces_) copy_common(staged, piece, sizeof(Complex));
  }
  void write(const Patch& patch, Complex* buffer, index_t stride) const {
    const PieceView staged = stage(patch, buffer, stride);
    for (const PieceView& piece : pieces_) copy_common(piece, staged, sizeof(Complex));
  }

  /// Copies whole lines, each to its own place. That may be where it lies already.
  void read(const Patch& patch, Complex* const* places) const {
    for (index_t i = 0; i < patch.height; ++i) {
      if (!has_rows()) {
        read({patch.line + i, 1, 0, width()}, places[i], width());
      } else if (places[i] != lines_[patch.line + i]) {
        std::copy_n(lines_[patch.line + i], width(), places[i]);
      }
    }
  }

 private:
  void find_lines() {
    const int slow = axes_.slow;
    lines_.resize(pieces_.empty() ? 0 : height());
    for (const PieceView& piece : pieces_) {
      const bool whole = piece.box.extent(axes_.fast) == width();
      if (!whole || (piece.memory.stride[axes_.fast] != 1 && width() > 1)) return lines_.clear();
      const index_t first = slow < 0 ? 0 : piece.box.begin[slow] - box_.begin[slow];
      const index_t count = slow < 0 ? 1 : piece.box.extent(slow);
      const index_t stride = slow < 0 ? 0 : piece.memory.stride[slow];
      for (index_t i = 0; i < count; ++i) {
        lines_[first + i] = piece.memory.as<Complex>() + i * stride;
      }
    }
  }

  PieceView stage(const Patch& patch, Complex* buffer, index_t stride) const {
    PieceView staged{box_, {reinterpret_cast<std::byte*>(buffer)}};
    staged.box.begin[axes_.fast] += patch.column;
    staged.box.end[axes_.fast] = staged.box.begin[axes_.fast] + patch.width;
    staged.memory.stride[axes_.fast] = 1;
    if (axes_.slow >= 0) {
      staged.box.begin[axes_.slow] += patch.line;
      staged.box.end[axes_.slow] = staged.box.begin[axes_.slow] + patch.height;
      staged.memory.stride[axes_.slow] = stride;
    }
    return staged;
  }

  const Elements* elements_;
  SheetAxes axes_;
  AnyBox box_;
  std::vector<PieceView> pieces_;
  std::vector<Complex*> lines_;
};

}  // namespace hta::detail::fourier
