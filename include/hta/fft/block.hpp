#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "hta/core/any_box.hpp"
#include "hta/fft/line_transform.hpp"
#include "hta/fft/sheet.hpp"

namespace hta::detail::fourier {

/// What one trip through memory does to each sheet: it transforms the rows, then the columns.
/// Either plan may be missing.
template <class P>
struct SheetTransforms {
  SheetAxes axes;
  std::shared_ptr<const LineTransform<P>> rows{};
  std::shared_ptr<const LineTransform<P>> columns{};
};

/// The tile kernel: transforms a box that is whole along the transformed axes, a sheet at a time.
/// Pencils are read and written where they lie if that suits the cache, and through a buffer if
/// not; the arithmetic is the same.
template <class P>
class BlockKernel {
 public:
  using Complex = typename P::Complex;

  /// `source` and `target` are the same object for a transform in place.
  BlockKernel(const SheetTransforms<P>& plans, const Elements& source, const Elements& target)
      : plans_(plans),
        in_place_(&source == &target),
        source_(source, plans.axes),
        target_(target, plans.axes),
        next_target_(target, plans.axes),
        work_(std::max(plans.rows ? plans.rows->work_size() : 0,
                       plans.columns ? plans.columns->work_size() : 0)) {}

  /// If the box is in cache already, `later` may name memory to prefetch meanwhile.
  void run(const AnyBox& box, const Lookahead<Complex>* later = nullptr) {
    later_ = later;
    Point sheets = box.shape();
    sheets[plans_.axes.fast] = 1;
    if (plans_.axes.slow >= 0) sheets[plans_.axes.slow] = 1;
    Point at;
    next_target_.cut(sheet_at(box, plans_.axes, at));
    do {
      std::swap(target_, next_target_);
      if (!in_place_) source_.cut(sheet_at(box, plans_.axes, at));
      more_sheets_ = advance(at, sheets, box.dims);
      if (more_sheets_) next_target_.cut(sheet_at(box, plans_.axes, at));
      const Sheet<Complex>& source = in_place_ ? target_ : source_;
      if (plans_.rows) transform_rows(source);
      if (plans_.columns) transform_columns(plans_.rows ? target_ : source);
    } while (more_sheets_);
  }

 private:
  static constexpr index_t lanes = P::lanes;
  static constexpr index_t per_cache_line = 64 / sizeof(Complex);

  struct Direct {
    bool read = false;
    bool write = false;
  };

  /// Lanes past `count` repeat the last row.
  static Rows<P> rows_of(Complex* const* lines, index_t count) {
    Rows<P> rows;
    for (index_t lane = 0; lane < lanes; ++lane) rows.rows[lane] = lines[std::min(lane, count - 1)];
    return rows;
  }

  /// Rows are brought to the target first, or else to the buffer, and transformed there: a copy
  /// streams through memory, which the scattered stores of the last stage would not.
  void transform_rows(const Sheet<Complex>& source) {
    const index_t height = target_.height();
    const index_t width = target_.width();
    const bool direct = target_.has_rows();
    if (!direct) shape_buffer(std::min(lanes, height), width);
    for (index_t line = 0; line < height; line += lanes) {
      const Patch patch{line, std::min(lanes, height - line), 0, width};
      Complex* const* lines = direct ? target_.lines() + line : buffer_lines_.data();
      if (!direct || !in_place_) source.read(patch, lines);
      const index_t next = line + patch.height;
      auto lookahead = source.lookahead({next, std::min(lanes, height - next), 0, width});
      const Rows<P> rows = rows_of(lines, patch.height);
      plans_.rows->apply(rows, rows, work_.data(), lookahead);
      if (!direct) target_.write(patch, buffer_lines_[0], stride_);
    }
  }

  /// Works in panels that stay in the second-level cache together with the next one.
  void transform_columns(const Sheet<Complex>& source) {
    const index_t height = target_.height();
    const index_t width = target_.width();
    const index_t packs = std::clamp<index_t>((128 << 10) / (height * sizeof(P)), 2, 8);
    const index_t panel = std::min(packs * lanes, round_up(width, lanes));
    const Direct direct{source.has_columns(), target_.has_columns()};
    if (!direct.read || !direct.write || width % lanes != 0) shape_buffer(height, panel);
    // After the rows the sheet is in cache, and memory is free to deliver the next one.
    Lookahead<Complex> lookahead = later_ != nullptr ? *later_ : Lookahead<Complex>{};
    if (plans_.rows && more_sheets_) lookahead = next_target_.lookahead({0, height, 0, width});
    for (index_t column = 0; column < width; column += panel) {
      const Patch patch{0, height, column, std::min(panel, width - column)};
      if (!plans_.rows && later_ == nullptr) lookahead = after(patch, source);
      transform_panel(source, patch, patch.width % lanes == 0 ? direct : Direct{}, lookahead);
    }
  }

  Lookahead<Complex> after(Patch patch, const Sheet<Complex>& source) const {
    patch.column += patch.width;
    if (patch.column < source.width()) {
      patch.width = std::min(patch.width, source.width() - patch.column);
      return source.lookahead(patch);
    }
    patch.column = 0;
    return in_place_ && more_sheets_ ? next_target_.lookahead(patch) : Lookahead<Complex>{};
  }

  void transform_panel(const Sheet<Complex>& source, const Patch& patch, Direct direct,
                       Lookahead<Complex>& lookahead) {
    if (!direct.read) source.read(patch, buffer_lines_[0], stride_);
    const Columns<P> buffered{buffer_lines_.data(), 0};
    Columns<P> from = direct.read ? Columns<P>{source.lines(), patch.column} : buffered;
    Columns<P> to =
        direct.write ? Columns<P>{target_.lines(), patch.column, &source != &target_} : buffered;
    for (index_t done = 0; done < patch.width; done += lanes) {
      plans_.columns->apply(from, to, work_.data(), lookahead);
      from.first += lanes;
      to.first += lanes;
    }
    if (!direct.write) target_.write(patch, buffer_lines_[0], stride_);
  }

  /// Lines of the buffer are an odd number of cache lines apart.
  void shape_buffer(index_t height, index_t width) {
    const index_t stride = (ceil_div(width, per_cache_line) | 1) * per_cache_line;
    if (stride == stride_ && height == std::ssize(buffer_lines_)) return;
    stride_ = stride;
    if (std::ssize(buffer_) * per_cache_line < height * stride) {
      buffer_.resize(height * stride / per_cache_line);
    }
    buffer_lines_.resize(height);
    for (index_t i = 0; i < height; ++i) {
      buffer_lines_[i] = reinterpret_cast<Complex*>(buffer_.data()) + i * stride;
    }
  }

  struct alignas(64) CacheLine {
    Complex values[per_cache_line];
  };

  const SheetTransforms<P>& plans_;
  bool in_place_;
  bool more_sheets_ = false;
  const Lookahead<Complex>* later_ = nullptr;
  Sheet<Complex> source_;
  Sheet<Complex> target_;
  Sheet<Complex> next_target_;
  std::vector<P> work_;
  std::vector<CacheLine> buffer_;
  std::vector<Complex*> buffer_lines_;
  index_t stride_ = 0;
};

}  // namespace hta::detail::fourier
