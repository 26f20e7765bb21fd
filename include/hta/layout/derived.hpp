#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/layout/default_leaves.hpp"
#include "hta/layout/layout.hpp"
#include "hta/layout/mapping.hpp"
#include "hta/layout/options.hpp"
#include "hta/layout/view_tiles.hpp"

// Layouts made from a user's options, or from a view of another layout.

namespace hta::detail {

/// `Options` without the number of dimensions.
struct LayoutOptions {
  const OwnerRule& rule;
  Order order;
  Point overlap;
  List<Boundary> boundaries;
  bool composite = false;
  std::shared_ptr<const Codec> compressor{};
};

/// Replaces the functions that give values along the faces of `axis` by their tables. A table that
/// was made for another array is dropped.
[[gnu::cold]] HTA_ONCE void tabulate_profiles(Layout& layout, int axis) {
  for (int end = 0; end < 2; ++end) {
    Side& side = side_of(layout.boundaries[axis], end);
    const Shared<Profile> given = std::exchange(side.profile, nullptr);
    if (!given || !given->function) continue;
    if (given->dims != layout.dims) {
      fail("the function on the boundary of axis ", axis, " takes an Index<", given->dims,
           ">, but the array has ", layout.dims, " dimensions");
    }
    Point face = layout.shape;
    face[axis] = std::min<index_t>(face[axis], 1);
    if (volume(face, layout.dims) > Layout::max_table) {
      fail("the function on a boundary is evaluated for all of its face, and ",
           show(face, layout.dims), " is more than 2^28");
    }
    side.profile = Shared<Profile>(new Profile);
    side.profile->table.reserve(2 * volume(face, layout.dims));
    for_each_point(face, layout.dims, [&](Point at) {
      at[axis] = end * (layout.shape[axis] - 1);
      const EdgeValue value = given->function(at);
      side.profile->table.push_back(static_cast<double>(value.real));
      side.profile->table.push_back(static_cast<double>(value.imaginary));
    });
  }
}

[[gnu::cold]] HTA_ONCE std::shared_ptr<Layout> make_layout(Axes axes, int ranks,
                                                           const LayoutOptions& options) {
  auto layout = share(new Layout(std::move(axes), options.rule, ranks));
  Point padded = layout->shape;
  for (int d = 0; d < layout->dims; ++d) {
    if (options.overlap[d] < 0 || options.overlap[d] > (1 << 20)) {
      fail("an overlap lies between 0 and 2^20, not ", show(options.overlap, layout->dims));
    }
    padded[d] += 2 * options.overlap[d];
  }
  check_shape(padded, layout->dims);
  check_order(options.order, layout->dims);
  layout->order = options.order;
  layout->overlap = options.overlap;
  layout->boundaries = options.boundaries;
  for (int d = 0; d < std::ssize(options.boundaries); ++d) tabulate_profiles(*layout, d);
  layout->set_storage(options.composite, options.compressor);
  return layout;
}

/// The library's own tiling. With an overlap, the leaves that `block` gives one rank become one
/// top-level tile, since shadows are stored around those.
[[gnu::cold]] HTA_ONCE std::shared_ptr<Layout> default_layout(const Point& shape, int dims,
                                                              index_t element, int ranks,
                                                              const LayoutOptions& options,
                                                              bool per_tile_options = false) {
  check_shape(shape, dims);
  const Point size = default_leaf(shape, dims, element);
  Axes axes = cut_axes(shape, size, dims, "tile sizes", axis_by_size);
  if (options.rule.cyclic || options.rule.map) return make_layout(std::move(axes), ranks, options);
  const Layout flat(axes, options.rule, ranks);
  OwnerRule rule{.grid_dims = dims, .grid = flat.grid};
  if (dims > 2 && options.rule.grid_dims == 0)
    rule.grid = pencil_grid(shape, flat.tiles, dims, ranks);
  const bool joins = options.overlap != Point{} && !per_tile_options;
  for (int d = 0; joins && d < dims; ++d) {
    const Axis groups = axis_by_count(flat.tiles[d], rule.grid[d]);
    axes[d] = {};
    for (index_t g = 0; g < groups.tiles(); ++g) {
      axes[d].append(1, std::min(groups.tile(g).end * size[d], shape[d]) - axes[d].extent());
    }
    axes[d].split(size[d]);
  }
  return make_layout(std::move(axes), ranks,
                     {rule, options.order, options.overlap, options.boundaries, options.composite,
                      options.compressor});
}

/// Whether splitting the view's own tiles afresh gives the array's tiles of the levels below.
[[gnu::cold]] HTA_ONCE bool keeps_splits(const Layout& layout, const Mapping& mapping) {
  if (mapping.level >= layout.leaf_level()) return true;
  if (mapping.level == 0 && mapping.is_whole(layout.shape)) return true;
  for (int d = 0; d < mapping.dims; ++d) {
    const Axis& axis = layout.axes[mapping.axis(d)];
    for (index_t x = 0; x < mapping.shape[d];) {
      const Segment next = mapping.segment(d, x, mapping.shape[d]);
      if (next.step != 1 || axis.locate(mapping.level + 1, next.first).begin != next.first) {
        return false;
      }
      if (next.last() >= axis.extent() - axis.extension()) return false;
      x += next.count;
    }
  }
  return true;
}

/// The view's tiles of `level` as top-level tiles, optionally split as the array's are.
[[gnu::cold]] HTA_ONCE Axes view_axes(const Layout& layout, const Mapping& mapping, int level,
                                      bool split) {
  if (level == 0 && split && mapping.is_whole(layout.shape)) return layout.axes;
  Axes axes(mapping.dims);
  for (int d = 0; d < mapping.dims; ++d) {
    const ViewTiles tiles(layout, mapping, d, level);
    for (index_t k = 0; k < tiles.count(); ++k) axes[d].append(1, tiles[k].end - tiles[k].begin);
    const List<index_t>& sizes = layout.axes[mapping.axis(d)].splits();
    for (int l = level; split && l < layout.leaf_level(); ++l) axes[d].split(sizes[l]);
  }
  return axes;
}

/// A layout for an array of the view's shape, with its leaves, owners and options. Absent tiles
/// stay absent, and leaves compressed, only if `sparse`. Otherwise it holds any values exactly.
[[gnu::cold]] HTA_ONCE std::shared_ptr<const Layout> layout_of_view(
    const std::shared_ptr<const Layout>& shared, const Mapping& mapping, bool sparse) {
  const Layout& layout = *shared;
  if (mapping.is_whole(layout.shape)) {
    const bool wrapped = layout.padding() != layout.usual_shadow();
    if (!wrapped && (sparse || (layout.exists.empty() && !layout.compressor))) return shared;
    auto copy = share(new Layout(layout));
    if (!sparse) copy->exists.clear();
    copy->set_storage(layout.composite, sparse ? layout.compressor : nullptr);
    return copy;
  }
  const bool split = keeps_splits(layout, mapping);
  const Axes axes = view_axes(layout, mapping, split ? mapping.level : layout.leaf_level(), split);
  const auto source_tile = [&](const Point& tile) {
    Point first;
    for (int d = 0; d < mapping.dims; ++d) first[d] = axes[d].tile(tile[d]).begin;
    return layout.tile_at(mapping.locate(first));
  };
  OwnerRule rule{.cyclic = layout.cyclic};
  index_t tiles = 1;
  for (const Axis& axis : axes) tiles *= axis.tiles();
  // A table of owners costs every rank all tiles, so a very large view is dealt out afresh.
  if (layout.ranks > 1 && tiles <= (1 << 16)) {
    rule.map = [&](const Point& tile, int) { return layout.owner(source_tile(tile)); };
  }
  const auto axis_in_view = [&](int k) { return mapping.view_axis(layout.axis_in_memory(k)); };
  const bool by_columns = mapping.dims > 1 && mapping.view_axis(layout.inner()) == 0;
  LayoutOptions options{rule,
                        by_columns ? column_major : row_major,
                        {},
                        {},
                        layout.composite,
                        sparse ? layout.compressor : nullptr};
  if (is_nested(layout.order)) options.order = order_of(mapping.dims, axis_in_view);
  for (int d = 0; d < mapping.dims; ++d) {
    options.overlap[d] = layout.overlap[mapping.axis(d)];
    if (!layout.boundaries.empty())
      options.boundaries.push_back(layout.boundaries[mapping.axis(d)]);
  }
  auto result = make_layout(axes, layout.ranks, options);
  if (sparse && !layout.exists.empty()) {
    result->keep_only([&](const Point& tile) { return layout.present(source_tile(tile)); });
    result->seal();
  }
  return result;
}

}  // namespace hta::detail
