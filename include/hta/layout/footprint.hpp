#pragma once

#include <algorithm>
#include <cstdint>

#include "hta/core/any_box.hpp"
#include "hta/core/linkage.hpp"
#include "hta/layout/layout.hpp"
#include "hta/layout/mapping.hpp"
#include "hta/layout/view_tiles.hpp"

// What a leaf of a statement's target reads of a source, and the reverse. Everything here works
// on one axis at a time; boxes are products of the results.

namespace hta::detail {

/// What one axis of a source contributes to the target's positions [b, e).
struct Reach {
  enum class Kind : std::int16_t {
    same,       ///< [b, e)
    doubled,    ///< [2b, 2e)
    halved,     ///< [b / 2, (e + 1) / 2), within the source
    whole,      ///< every position
    same_leaf,  ///< the source's leaf with the target leaf's ordinal
    around,     ///< [b - 1, e), within the source: the cells around some nodes
  };

  Kind kind = Kind::same;
  std::int16_t follows = -1;  ///< The target's axis; by default the one with the same number.
  std::int32_t shift = 0;     ///< Moves what is read, in the array and past its edges.
  std::int32_t before = 0;    ///< More positions in front, likewise.
  std::int32_t after = 0;     ///< More positions behind, likewise.

  bool leaves_core() const { return (shift | before | after) != 0; }
};

struct Footprint {
  Reach axes[max_dims]{};
  /// How many axes may be in the halo at once: 1 reads faces but no edges or corners.
  int halo_axes = max_dims;

  Reach& operator[](int d) { return axes[d]; }
  const Reach& operator[](int d) const { return axes[d]; }

  int followed(int d) const { return axes[d].follows < 0 ? d : axes[d].follows; }

  bool has_halo() const {
    for (const Reach& reach : axes) {
      if (reach.leaves_core() || reach.kind == Reach::Kind::around) return true;
    }
    return false;
  }

  /// Whether, halos aside, a leaf reads its own box.
  bool keeps_box() const {
    for (int d = 0; d < max_dims; ++d) {
      const bool same = axes[d].kind == Reach::Kind::same || axes[d].kind == Reach::Kind::same_leaf;
      if (!same || followed(d) != d) return false;
    }
    return true;
  }
};

struct Interval {
  index_t begin = 0;
  index_t end = 0;
};

/// A segment of an array's indices that lies in one top-level tile, and in a composite array in one
/// leaf. Its `at` counts from the first position read, halo included.
struct Span : Segment {
  static constexpr index_t outside = -1;  ///< The `tile` past a fixed boundary.

  index_t tile = 0;
  /// The copy of the array in which it lies: 0 is the array itself, and -1 the one before it.
  index_t image = 0;
};

/// Appends the spans of `segment`, whose indices may lie past the array's edges.
HTA_ONCE void cut_into_spans(const Layout& layout, int axis, Segment segment, List<Span>& out) {
  const index_t extent = layout.shape[axis];
  while (segment.count > 0) {
    Span span{segment};
    index_t room = 0;  // Indices from span.first to the end of its tile, in its direction.
    const index_t image =
        segment.first >= 0 && segment.first < extent ? 0 : floor_div(segment.first, extent);
    span.first -= image * extent;
    if (image != 0 && layout.edges[axis] == Edge::fixed) {
      room = extent - span.first;
      span.tile = Span::outside;
    } else {
      const bool reflected = layout.edges[axis] == Edge::mirror && image % 2 != 0;
      if (reflected) span = {{span.at, span.count, extent - 1 - span.first, -span.step}};
      const Part tile =
          layout.axes[axis].locate(layout.composite ? layout.leaf_level() : 0, span.first);
      room = reflected ? span.first - tile.begin + 1 : tile.end - span.first;
      span.tile = tile.tile;
      span.image = image;
    }
    if (segment.step > 0) {
      span.count = std::min(span.count, segment.step == 1 ? room : ceil_div(room, segment.step));
    }
    out.push_back(span);
    segment = {segment.at + span.count, segment.count - span.count,
               segment.first + span.count * segment.step, segment.step};
  }
}

/// One axis of one source of a statement.
class SourceAxis {
 public:
  SourceAxis() = default;

  SourceAxis(const Layout& layout, const Mapping& mapping, int d, const Reach& reach)
      : layout_(&layout), mapping_(&mapping), d_(d), reach_(reach) {
    if (reach.kind == Reach::Kind::same_leaf) leaves_ = view_leaves(layout, mapping, d);
  }

  const Reach& reach() const { return reach_; }

  /// The positions of the view that a leaf of the target reads, before shift and halo.
  HTA_ONCE Interval core(const Part& leaf) const {
    const index_t extent = mapping_->shape[d_];
    switch (reach_.kind) {
      case Reach::Kind::same:
        return {leaf.begin, leaf.end};
      case Reach::Kind::doubled:
        return {2 * leaf.begin, 2 * leaf.end};
      case Reach::Kind::halved:
        return {std::min(leaf.begin / 2, extent - 1), std::min((leaf.end + 1) / 2, extent)};
      case Reach::Kind::around:
        return {std::max<index_t>(leaf.begin - 1, 0), std::min(leaf.end, extent)};
      case Reach::Kind::same_leaf:
        return {leaves_[leaf.ordinal].begin, leaves_[leaf.ordinal].end};
      default:
        return {0, extent};
    }
  }

  /// Appends the spans that hold `core` with its shift and halo.
  HTA_ONCE void spans(const Interval& core, List<Span>& out) const {
    for (index_t x = core.begin; x < core.end;) {
      const Segment next = mapping_->segment(d_, x, core.end);
      cut_into_spans(*layout_, mapping_->axis(d_), widen(next, core), out);
      x += next.count;
    }
  }

  /// If one top-level tile holds `core`, and with its shadows the rest: all of it as one span,
  /// whose indices may pass the tile's edges. Otherwise a span that is `outside`.
  HTA_ONCE Span home(const Interval& core) const {
    const int axis = mapping_->axis(d_);
    const Segment inner = mapping_->segment(d_, core.begin, core.end);
    Span span{widen(inner, core), Span::outside};
    if (inner.count == 0 || inner.count < core.end - core.begin) return span;
    // The cell in front of some nodes may be a shadow too.
    const bool lags = reach_.kind == Reach::Kind::around && inner.step == 1 && inner.count > 1;
    const Part tile = layout_->axes[axis].locate(0, inner.first + (lags ? 1 : 0));
    const index_t overlap = layout_->shadow[axis];
    const bool fits = inner.last() < tile.end && span.first >= tile.begin - overlap &&
                      span.last() < tile.end + overlap;
    if (fits && (inner.step == 1 || !reach_.leaves_core())) span.tile = tile.tile;
    return span;
  }

  /// Visits intervals of the target that include every leaf which reads top-level tile `tile`.
  HTA_ONCE void for_each_reader(index_t tile, const ViewTiles& target,
                                FunctionRef<void(const Interval&)> visit) const {
    const int axis = mapping_->axis(d_);
    const index_t extent = layout_->shape[axis];
    const Part held = layout_->axes[axis].tile(tile);
    const index_t ahead = reach_.shift + reach_.after;
    const index_t behind = reach_.shift - reach_.before;
    for (index_t x = 0; x < mapping_->shape[d_];) {
      const Segment next = mapping_->segment(d_, x, mapping_->shape[d_]);
      x += next.count;
      const index_t last_image = floor_div(next.last() + ahead * next.step, extent);
      for (index_t image = floor_div(next.first + behind * next.step, extent); image <= last_image;
           ++image) {
        if (image != 0 && layout_->edges[axis] == Edge::fixed) continue;
        const bool reflected = layout_->edges[axis] == Edge::mirror && image % 2 != 0;
        const index_t low = image * extent + (reflected ? extent - held.end : held.begin);
        const index_t high = low + held.end - held.begin;
        Interval hit{0, next.first >= low && next.first < high ? next.count : 0};
        if (next.step > 0) {
          hit = {std::max<index_t>(ceil_div(low - next.first, next.step) - ahead, 0),
                 std::min(ceil_div(high - next.first, next.step) - behind, next.count)};
        }
        if (hit.begin < hit.end) visit(readers({next.at + hit.begin, next.at + hit.end}, target));
      }
    }
  }

 private:
  Segment widen(Segment segment, const Interval& core) const {
    const index_t front = segment.at == core.begin ? reach_.before : 0;
    const index_t back = segment.at + segment.count == core.end ? reach_.after : 0;
    return {segment.at - core.begin + reach_.before - front, segment.count + front + back,
            segment.first + (reach_.shift - front) * segment.step, segment.step};
  }

  /// The inverse of `core`; it may pass the target's end.
  Interval readers(const Interval& read, const ViewTiles& target) const {
    switch (reach_.kind) {
      case Reach::Kind::same:
        return read;
      case Reach::Kind::doubled:
        return {read.begin / 2, (read.end + 1) / 2};
      case Reach::Kind::halved:
        return {2 * read.begin, 2 * read.end + 1};
      case Reach::Kind::around:
        return {read.begin, read.end + 1};
      case Reach::Kind::same_leaf:
        return {target[leaves_.at(read.begin).ordinal].begin,
                target[leaves_.at(read.end - 1).ordinal].end};
      default:
        return {0, open_end};
    }
  }

  const Layout* layout_ = nullptr;
  const Mapping* mapping_ = nullptr;
  int d_ = 0;
  Reach reach_;
  ViewTiles leaves_;
};

}  // namespace hta::detail
