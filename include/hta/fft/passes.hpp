#pragma once

#include <algorithm>
#include <vector>

#include "hta/core/any_box.hpp"
#include "hta/layout/derived.hpp"
#include "hta/layout/layout.hpp"

// How a transform is divided into passes over memory, and each pass into blocks that are whole
// along its axes. The order of the axes fixes the bits, so it follows from the leaves alone; all
// the rest may depend on the ranks.

namespace hta::detail::fourier {

/// Lines run along `fast` and follow one another along `slow`, which is -1 in one dimension.
struct SheetAxes {
  int fast = 0;
  int slow = -1;
};

/// A trip through memory that transforms along `axes.fast`, along `axes.slow`, or along both.
struct Pass {
  SheetAxes axes;
  bool rows = false;
  bool columns = false;

  bool transforms(int d) const { return (rows && d == axes.fast) || (columns && d == axes.slow); }
};

/// The innermost axis with more than one element, if there is any.
inline int fast_axis(const Layout& layout) {
  int k = layout.dims - 1;
  while (k > 0 && layout.shape[layout.axis_in_memory(k)] <= 1) --k;
  return layout.axis_in_memory(k);
}

/// Starts with the axes that the source's leaves hold whole and ends with the target's, so that a
/// transform between two layouts moves its data once. `source_leaves` counts them along each axis.
inline std::vector<int> order_axes(std::vector<int> axes, const Point& source_leaves,
                                   const Layout& target) {
  const int fast = fast_axis(target);
  const auto key = [&](int d) {
    const bool source_cut = source_leaves[d] > 1;
    const bool target_cut = target.axes[d].count(target.leaf_level()) > 1;
    const int turn = d == fast && !source_cut ? -2 : (source_cut ? 1 : 0) - (target_cut ? 1 : 0);
    int depth = 0;
    while (target.axis_in_memory(depth) != d) ++depth;
    return turn * max_dims - depth;
  };
  std::sort(axes.begin(), axes.end(), [&](int a, int b) { return key(a) < key(b); });
  return axes;
}

/// The axis whose rows share a vector: the one along which tiles are longest, inner ones first.
inline int partner_axis(const Layout& layout, int fast) {
  int best = -1;
  index_t longest = 0;
  for (int k = layout.dims - 1; k >= 0; --k) {
    const int d = layout.axis_in_memory(k);
    const index_t length = std::min<index_t>(layout.axes[d].tile(0).end, 64);
    if (d == fast || length <= longest) continue;
    best = d;
    longest = length;
  }
  return best;
}

/// The rows and the next axis share a pass if there are enough sheets to go round.
inline std::vector<Pass> plan_passes(const std::vector<int>& ordered, const Layout& target) {
  const int fast = fast_axis(target);
  std::vector<Pass> passes;
  for (const int d : ordered) {
    const index_t sheets = volume(target.shape, target.dims) / target.shape[fast] / target.shape[d];
    if (d == fast) {
      passes.push_back({{fast, partner_axis(target, fast)}, true, false});
    } else if (!passes.empty() && !passes.back().columns && sheets >= std::max(4, target.ranks)) {
      passes.back() = {{fast, d}, true, true};
    } else {
      passes.push_back({{fast, d}, false, true});
    }
  }
  return passes;
}

/// Whether each rank holds whole pencils of the pass.
inline bool is_local(const Pass& pass, const Layout& layout) {
  for (int d = 0; d < layout.dims; ++d) {
    const index_t owners = layout.owners.empty() ? layout.grid[d] : layout.tiles[d];
    if (pass.transforms(d) && owners > 1 && layout.tiles[d] > 1) return false;
  }
  return true;
}

/// The tiles of `home` joined along the axes of a local pass, each where its parts are.
inline Layout joined_tiles(const Pass& pass, const Layout& home) {
  Axes axes = view_axes(home, Mapping(home.shape, home.dims), /*level=*/0, /*split=*/false);
  for (int d = 0; d < home.dims; ++d) {
    if (pass.transforms(d)) axes[d] = axis_by_count(home.shape[d], 1);
  }
  OwnerRule rule{home.cyclic, home.dims, home.grid};
  if (!home.owners.empty()) rule.map = [&](const Point& tile, int) { return home.owner(tile); };
  return {std::move(axes), rule, home.ranks};
}

/// One box for each rank: slabs while there are enough planes, then pencils. The other axes keep
/// the ranks that `home` gives them, so data moves within rows or columns of its grid.
inline Layout transposed_tiles(const Pass& pass, const Layout& home) {
  OwnerRule rule{false, home.dims};
  index_t spare = home.ranks;
  for (int d = 0; d < home.dims; ++d) {
    rule.grid[d] = pass.transforms(d) ? 1 : std::min(home.grid[d], home.shape[d]);
    spare /= rule.grid[d];
  }
  for (index_t factor = 2; spare > 1;) {
    if (spare % factor != 0) {
      ++factor;
      continue;
    }
    spare /= factor;
    // Cutting the rows is the last resort, since a vector spans several of their elements.
    const auto room = [&](int d) {
      return pass.transforms(d) ? 0 : home.shape[d] / rule.grid[d] * (d == pass.axes.fast ? 1 : 16);
    };
    int best = 0;
    for (int d = 1; d < home.dims; ++d) best = room(d) > room(best) ? d : best;
    if (room(best) > 0) rule.grid[best] *= factor;
  }
  Axes axes(home.dims);
  for (int d = 0; d < home.dims; ++d) axes[d] = axis_by_count(home.shape[d], rule.grid[d]);
  return {std::move(axes), rule, home.ranks};
}

/// Cuts blocks of about `elements` from the outermost axes, keeping enough pencils for a vector.
inline Point block_size(const Pass& pass, const Layout& tiles, index_t elements) {
  Point size;
  for (int d = 0; d < tiles.dims; ++d) {
    size[d] = 0;
    for (index_t t = 0; t < tiles.tiles[d]; t += ceil_div(tiles.tiles[d], 8)) {
      size[d] = std::max(size[d], tiles.axes[d].tile(t).end - tiles.axes[d].tile(t).begin);
    }
  }
  for (int k = 0; k < tiles.dims; ++k) {
    const int d = tiles.axis_in_memory(k);
    if (pass.transforms(d)) continue;
    const index_t unit = d == pass.axes.fast || d == pass.axes.slow ? 16 : 1;
    const index_t parts = ceil_div(volume(size, tiles.dims), elements);
    size[d] = std::min(size[d], round_up(ceil_div(size[d], parts), unit));
  }
  return size;
}

/// A layout whose leaves are the blocks of a pass, each owned by the rank that transforms it.
/// It stays with the source (which may be null) or the target if either holds whole pencils.
inline Layout plan_blocks(const Pass& pass, const Layout* source, const Layout& target,
                          index_t most_elements) {
  const Layout& home = source != nullptr && is_local(pass, *source) ? *source : target;
  Layout blocks = is_local(pass, home) ? joined_tiles(pass, home) : transposed_tiles(pass, home);
  blocks.order = target.order;
  // Many blocks keep threads busy, but each has a message for every rank that it crosses.
  index_t peers = 1;
  for (int d = 0; d < target.dims; ++d) {
    if (pass.transforms(d)) peers *= std::max(target.grid[d], source ? source->grid[d] : 1);
  }
  const index_t least = std::min<index_t>(4096 * peers, 1 << 21);
  const index_t share = volume(target.shape, target.dims) / target.ranks;
  const Point size = block_size(pass, blocks, std::max(least, std::min(share / 32, most_elements)));
  for (int d = 0; d < blocks.dims; ++d) blocks.axes[d].split(size[d]);
  blocks.seal();
  return blocks;
}

}  // namespace hta::detail::fourier
