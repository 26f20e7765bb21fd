#pragma once

#include <algorithm>

#include "hta/core/function_ref.hpp"
#include "hta/core/linkage.hpp"
#include "hta/layout/footprint.hpp"
#include "hta/plan/selection.hpp"

namespace hta::detail {

/// What one job reads or writes along one axis of a view.
struct AxisCut {
  index_t size = 0;    ///< Halo included.
  index_t begin = 0;   ///< The view's position of the first element, halo aside.
  index_t origin = 0;  ///< The array's index of that element.
  Span home;           ///< See `SourceAxis::home`.
  std::size_t first_span = 0;
  index_t spans = 0;
};

inline AxisCut home_cut(const Mapping& mapping, int d, const SourceAxis& axis,
                        const Interval& core) {
  const Reach& reach = axis.reach();
  const Span home = axis.home(core);
  const index_t origin = home.first + (reach.before - reach.shift) * home.step;
  const bool empty = core.begin == core.end;
  return {empty ? 0 : core.end - core.begin + reach.before + reach.after, core.begin,
          empty ? mapping.first(d) : origin, home};
}

inline void add_spans(AxisCut& cut, const SourceAxis& axis, const Interval& core,
                      List<Span>& spans) {
  cut.first_span = spans.size();
  axis.spans(core, spans);
  cut.spans = static_cast<index_t>(spans.size() - cut.first_span);
}

/// A box of an operand within one top-level tile, or past a fixed boundary.
struct Piece {
  const Span* spans[max_dims]{};  ///< By axis of the view.
  Point tile;
  AnyBox box;         ///< In the array's indices.
  int boundary = -1;  ///< The last axis of the array on which it is past the boundary.

  void set(int d, int axis, const Span& span) {
    spans[d] = &span;
    tile[axis] = span.tile;
    box.begin[axis] = span.low();
    box.end[axis] = span.high();
    if (span.tile == Span::outside) boundary = std::max(boundary, axis);
  }
};

/// What one job reads or writes of a view: the product of a cut along each axis.
struct Cut {
  const Selection* selection = nullptr;
  const AxisCut* axes[max_dims]{};
  const List<Span>* spans = nullptr;
  int halo_axes = max_dims;

  int dims() const { return selection->mapping().dims; }

  /// In the view's indices, for a cut without a halo.
  AnyBox box() const {
    AnyBox result{dims()};
    for (int d = 0; d < dims(); ++d) {
      result.begin[d] = axes[d]->begin;
      result.end[d] = axes[d]->begin + axes[d]->size;
    }
    return result;
  }

  /// All of it as one piece, whose box may include shadows; false if no one tile has it.
  bool home(Piece& piece) const {
    piece.box.dims = dims();
    for (int d = 0; d < dims(); ++d) piece.set(d, selection->mapping().axis(d), axes[d]->home);
    return piece.boundary < 0;
  }

  /// The tile of this rank that has all of it, if any.
  std::optional<LocalTile> local(Piece& piece) const {
    return home(piece) ? selection->array()->find(piece.tile) : std::nullopt;
  }

  HTA_ONCE void for_each_piece(FunctionRef<void(const Piece&)> visit) const {
    Point counts;
    for (int d = 0; d < dims(); ++d) counts[d] = axes[d]->spans;
    for_each_point(counts, dims(), [&](const Point& k) {
      Piece piece;
      piece.box.dims = dims();
      for (int d = 0; d < dims(); ++d) {
        piece.set(d, selection->mapping().axis(d), (*spans)[axes[d]->first_span + k[d]]);
      }
      visit(piece);
    });
  }
};

/// The cut for one box of a view, with the shifts and halos of `footprint`.
class BoxCut : public Cut {
 public:
  HTA_ONCE BoxCut(const Selection& view, const AnyBox& box, const Footprint* footprint = nullptr)
      : box_(box), footprint_(footprint) {
    selection = &view;
    spans = &spans_;
    for (int d = 0; d < dims(); ++d) {
      cuts_[d] = home_cut(view.mapping(), d, axis(d), {box.begin[d], box.end[d]});
      axes[d] = &cuts_[d];
    }
  }

  BoxCut(const BoxCut&) = delete;
  BoxCut& operator=(const BoxCut&) = delete;

  /// Needed before `for_each_piece`.
  HTA_ONCE BoxCut& with_spans() {
    if (!spans_.empty() || box_.empty()) return *this;
    for (int d = 0; d < dims(); ++d)
      add_spans(cuts_[d], axis(d), {box_.begin[d], box_.end[d]}, spans_);
    return *this;
  }

 private:
  SourceAxis axis(int d) const {
    return {selection->layout(), selection->mapping(), d,
            footprint_ != nullptr ? (*footprint_)[d] : Reach{}};
  }

  AnyBox box_;
  const Footprint* footprint_;
  AxisCut cuts_[max_dims];
  List<Span> spans_;
};

}  // namespace hta::detail
