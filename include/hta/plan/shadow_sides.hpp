#pragma once

#include <algorithm>

#include "hta/core/function_ref.hpp"
#include "hta/core/linkage.hpp"
#include "hta/layout/footprint.hpp"

namespace hta::detail {

/// The shadows on one face, edge or corner of a range of tiles.
struct ShadowSide {
  AnyBox tiles;
  Point depth;   ///< Negative in front, positive behind, 0 along the tiles.
  AnyBox reads;  ///< Holds all the elements that it mirrors.
};

/// Finds the sides whose shadows a statement reads.
class ShadowReads {
 public:
  explicit ShadowReads(const Layout& layout) : layout_(layout) {}

  HTA_ONCE void for_each(const Mapping& mapping, const Footprint& footprint,
                         FunctionRef<void(const ShadowSide&)> visit) const {
    if (mapping.empty() || layout_.shadow == Point{}) return;
    const AnyBox bounds = mapping.bounds();
    AxisSide along[max_dims][3];
    Point counts;
    for (int d = 0; d < layout_.dims; ++d) {
      const Reach& reach = footprint[mapping.view_axis(d)];
      const index_t before = reach.before + (reach.kind == Reach::Kind::around ? 1 : 0);
      for (const index_t depth : {index_t{0}, std::min<index_t>(reach.shift - before, 0),
                                  std::max<index_t>(reach.shift + reach.after, 0)}) {
        if (depth == 0 && counts[d] > 0) continue;
        const AxisSide found =
            on_axis(d, bounds, std::clamp(depth, -layout_.shadow[d], layout_.shadow[d]));
        if (found.tiles.begin < found.tiles.end) along[d][counts[d]++] = found;
      }
    }
    for_each_point(counts, layout_.dims, [&](const Point& k) {
      ShadowSide side{{layout_.dims}, {}, {layout_.dims}};
      int off_tile = 0;
      for (int d = 0; d < layout_.dims; ++d) {
        const AxisSide& each = along[d][k[d]];
        side.depth[d] = each.depth;
        side.tiles.begin[d] = each.tiles.begin;
        side.tiles.end[d] = each.tiles.end;
        side.reads.begin[d] = each.reads.begin;
        side.reads.end[d] = each.reads.end;
        off_tile += each.depth != 0 ? 1 : 0;
      }
      if (off_tile > 0 && off_tile <= footprint.halo_axes) visit(side);
    });
  }

 private:
  /// A side along one axis.
  struct AxisSide {
    index_t depth = 0;
    Interval tiles;
    Interval reads;
  };

  AxisSide on_axis(int d, const AnyBox& bounds, index_t depth) const {
    const Axis& axis = layout_.axes[d];
    const Part first = axis.locate(0, bounds.begin[d]);
    const Part last = axis.locate(0, bounds.end[d] - 1);
    const bool fixed = layout_.edges[d] == Edge::fixed;
    AxisSide result{depth, {first.tile, last.tile + 1}, {first.begin, last.end}};
    // The outermost tile's shadows may lie beyond the view's reach, or hold a constant.
    if (depth < 0) {
      if (bounds.begin[d] + depth >= first.begin || (fixed && first.begin == 0))
        ++result.tiles.begin;
      result.reads = {first.begin + depth, last.begin};
    } else if (depth > 0) {
      if (bounds.end[d] + depth <= last.end || (fixed && last.end == axis.extent()))
        --result.tiles.end;
      result.reads = {first.end, last.end + depth};
    }
    if (!fixed && (result.reads.begin < 0 || result.reads.end > axis.extent())) {
      result.reads = {0, axis.extent()};
    }
    return result;
  }

  const Layout& layout_;
};

}  // namespace hta::detail
