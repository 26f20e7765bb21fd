#pragma once

#include <algorithm>
#include <string>

#include "hta/core/error.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/range.hpp"
#include "hta/core/share.hpp"
#include "hta/layout/layout.hpp"
#include "hta/layout/mapping.hpp"

namespace hta::detail {

/// The tiles of one level along one axis of a view: the array's tiles, clipped to the view and
/// given in its coordinates. Arithmetic on a contiguous axis, a list otherwise.
class ViewTiles {
 public:
  ViewTiles() = default;

  ViewTiles(const Layout& layout, const Mapping& mapping, int d, int level)
      : axis_(&layout.axes[mapping.axis(d)]),
        level_(level),
        offset_(mapping.first(d)),
        extent_(mapping.shape[d]) {
    if (extent_ == 0) return;
    if (!mapping.contiguous(d)) {
      enumerate(mapping, d);
    } else if (level == 0 && extent_ == axis_->extent()) {
      count_ = axis_->tiles();
    } else {
      first_ = axis_->locate(level, offset_).ordinal;
      count_ = axis_->locate(level, offset_ + extent_ - 1).ordinal + 1 - first_;
    }
  }

  index_t count() const { return count_; }

  Part operator[](index_t k) const {
    return list_.empty() ? clip(axis_->nth(level_, first_ + k)) : list_[k];
  }

  /// The tile that holds position `x` of the view.
  HTA_ONCE Part at(index_t x) const {
    if (list_.empty()) return clip(axis_->locate(level_, offset_ + x));
    return *std::partition_point(list_.begin(), list_.end(),
                                 [&](const Part& part) { return part.end <= x; });
  }

  /// Appends the tiles that lie in top-level tiles which rank `who` can own.
  HTA_ONCE void owned(const Layout& layout, int who, List<Part>& out) const {
    if (count_ == 0) return;
    const int axis = static_cast<int>(axis_ - layout.axes.data());
    if (!list_.empty()) {
      const Share share = layout.share(axis, who);
      for (const Part& part : list_) {
        const index_t k = part.tile - share.first;
        if (k >= 0 && k % share.step == 0 && k / share.step < share.count) out.push_back(part);
      }
      return;
    }
    const Share share = layout.share_between(axis, who, offset_, offset_ + extent_);
    for (index_t k = 0; k < share.count; ++k) {
      const Part top = clip(axis_->tile(share.first + k * share.step));
      for (index_t x = top.begin; x < top.end; x = out.back().end) out.push_back(at(x));
    }
  }

 private:
  Part clip(const Part& part) const {
    return {std::max<index_t>(part.begin - offset_, 0), std::min(part.end - offset_, extent_),
            part.ordinal - first_, part.tile};
  }

  /// The repetitions of one element are cut into at most 4096 tiles.
  [[gnu::cold]] HTA_ONCE void enumerate(const Mapping& mapping, int d) {
    for (index_t x = 0; x < extent_; x = list_.back().end) {
      const Segment rest = mapping.segment(d, x, extent_);
      const Part part = axis_->locate(level_, rest.first);
      const index_t length =
          std::min(rest.count, rest.step == 0 ? std::max<index_t>(256, extent_ >> 12)
                                              : ceil_div(part.end - rest.first, rest.step));
      list_.push_back({x, x + length, count_++, part.tile});
    }
  }

  const Axis* axis_ = nullptr;
  int level_ = 0;
  index_t offset_ = 0;
  index_t extent_ = 0;
  index_t first_ = 0;
  index_t count_ = 0;
  List<Part> list_;
};

inline ViewTiles view_leaves(const Layout& layout, const Mapping& mapping, int d) {
  return {layout, mapping, d, layout.leaf_level()};
}

/// The view's grid of tiles on `level`.
HTA_ONCE Point tile_grid(const Layout& layout, const Mapping& mapping, int level) {
  Point grid;
  for (int d = 0; d < mapping.dims; ++d) grid[d] = ViewTiles(layout, mapping, d, level).count();
  return grid;
}

/// At least the number of ranks that own some of the view.
[[gnu::cold]] HTA_ONCE index_t count_holders(const Layout& layout, const Mapping& mapping) {
  if (mapping.empty()) return 0;
  const AnyBox bounds = mapping.bounds();
  index_t count = 1;
  for (int d = 0; d < layout.dims; ++d) {
    const index_t first = layout.axes[d].tile_at(bounds.begin[d]);
    const index_t last = layout.axes[d].tile_at(bounds.end[d] - 1);
    count *= !layout.owners.empty() ? last - first + 1
             : layout.cyclic        ? std::min(last - first + 1, layout.grid[d])
                                    : layout.coordinate(d, last) - layout.coordinate(d, first) + 1;
  }
  return std::min<index_t>(count, layout.ranks);
}

/// One subscript of a selection.
struct Subscript {
  Range range;
  bool single = false;

  Subscript(const Range& given) : range(given) {}

  template <std::integral Integer>
  Subscript(Integer index) : range{static_cast<index_t>(index)}, single(true) {}
};

[[noreturn, gnu::cold]] HTA_ONCE void reject(const Subscript& subscript, index_t size, int d,
                                             const char* unit) {
  const Range& range = subscript.range;
  if (range.step < 1) fail("the step of a range must be positive, not ", range.step);
  const std::string given = subscript.single ? text("index ", range.begin)
                            : range.end == open_end
                                ? text("from(", range.begin, ")")
                                : text("range(", range.begin, ", ", range.end, ")");
  fail(given, " is not within the ", size, " ", unit, " of axis ", d);
}

/// The indices that `subscript` picks out of `size`, checked.
inline Segment resolve(const Subscript& subscript, index_t size, int d, const char* unit) {
  const Range& range = subscript.range;
  if (subscript.single) {
    if (range.begin < 0 || range.begin >= size) reject(subscript, size, d, unit);
    return {0, 1, range.begin, 1};
  }
  const index_t end = range.end == open_end ? size : range.end;
  if (range.step < 1 || range.begin < 0 || range.begin > end || end > size) {
    reject(subscript, size, d, unit);
  }
  const index_t count = ceil_div(end - range.begin, range.step);
  return {0, count, range.begin, count > 1 ? range.step : 1};
}

[[gnu::cold]] HTA_ONCE void pick_tiles(Mapping& mapping, int d, const ViewTiles& tiles,
                                       const Segment& chosen) {
  List<Segment> picks;
  for (index_t k = 0; k < chosen.count; ++k) {
    const Part part = tiles[chosen.first + k * chosen.step];
    picks.push_back({0, part.end - part.begin, part.begin, 1});
  }
  mapping.pick(d, picks);
}

/// Narrows a view to some of its tiles. Integers alone go down a level.
HTA_ONCE void select_tiles(const Layout& layout, Mapping& mapping, const Subscript* subscripts) {
  bool descend = true;
  for (int d = 0; d < mapping.dims; ++d) {
    const Axis& axis = layout.axes[mapping.axis(d)];
    if (subscripts[d].single && mapping.level == 0 && mapping.contiguous(d) &&
        mapping.shape[d] == axis.extent()) {
      const Part tile = axis.tile(resolve(subscripts[d], axis.tiles(), d, "tiles").first);
      mapping.narrow(d, tile.begin, tile.end - tile.begin);
      continue;
    }
    const ViewTiles tiles(layout, mapping, d, mapping.level);
    const Segment chosen = resolve(subscripts[d], tiles.count(), d, "tiles");
    descend = descend && subscripts[d].single;
    if (chosen.count == 0) {
      const bool inside = chosen.first < tiles.count();
      mapping.narrow(d, inside ? tiles[chosen.first].begin : mapping.shape[d], 0);
    } else if (chosen.step == 1) {
      const Part first = tiles[chosen.first];
      const index_t end = chosen.count == 1 ? first.end : tiles[chosen.last()].end;
      mapping.narrow(d, first.begin, end - first.begin);
    } else {
      pick_tiles(mapping, d, tiles, chosen);
    }
  }
  if (descend) mapping.level = std::min(mapping.level + 1, layout.leaf_level());
}

HTA_ONCE void select_elements(Mapping& mapping, const Subscript* subscripts) {
  for (int d = 0; d < mapping.dims; ++d) {
    const Segment chosen = resolve(subscripts[d], mapping.shape[d], d, "elements");
    mapping.narrow(d, chosen.first, chosen.count,
                   subscripts[d].single ? 1 : subscripts[d].range.step);
  }
}

}  // namespace hta::detail
