#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "hta/plan/builder.hpp"

namespace hta::detail {

/// Plans the copy of an array to one that differs only in its owners.
///
/// Tiles are cut into chunks that are adjacent in memory, and the chunks are spread over rounds so
/// that in each a rank empties and fills about the same part of its share.
class MovePlanner {
 public:
  /// Both are whole arrays.
  [[gnu::cold]] MovePlanner(const Selection& to, const Selection& from, std::size_t round_bytes)
      : to_(to), from_(from), layout_(from.layout()) {
    const index_t element = from.array()->element();
    const index_t share = layout_.whole().volume() * element / layout_.ranks;
    const index_t rounds = std::clamp<index_t>(
        std::max(share / static_cast<index_t>(round_bytes), std::min<index_t>(share >> 15, 16)), 1,
        255);
    chunk_ = ceil_div(std::clamp<index_t>(share / rounds / 4, 1 << 15, 1 << 20), element);
    chunks_.resize(rounds);
    for (std::size_t k = 0; k < from.array()->tile_count(); ++k) cut(from.array()->tile(k));
    for (std::size_t k = 0; k < to.array()->tile_count(); ++k) {
      const LocalTile tile = to.array()->tile(k);
      if (!from.array()->find(tile.index)) cut(tile);
    }
  }

  /// The same on all ranks.
  int rounds() const { return static_cast<int>(chunks_.size()); }

  /// Kernel 0 copies operand 1 to operand 0. No job spans two leaves, so poison does not spread.
  [[gnu::cold]] void plan(PlanBuilder& plan, int round) const {
    plan.plan().keeps_replicas = false;
    plan.writes(to_);
    for (const AnyBox& chunk : chunks_[round]) {
      const Point tile = layout_.tile_at(chunk.begin);
      const int owner = to_.layout().owner(tile);
      for_each_leaf_of(chunk, [&](const AnyBox& box) {
        if (owner != plan.rank()) return plan.fetch(*from_.array(), tile, box, owner);
        plan.job(owner, 0).use(to_, box, Access::overwrite).use(from_, box, Access::read);
      });
    }
  }

  /// This rank has or gets them. Those of a composite array are leaves.
  const List<AnyBox>& chunks(int round) const { return chunks_[round]; }

  /// Visits the stretches of this rank's memory of either array that a round uses, in bytes.
  [[gnu::cold]] void for_each_stretch(const Geometry& array, int round,
                                      FunctionRef<void(index_t, index_t)> visit) const {
    for (const AnyBox& chunk : chunks_[round]) {
      const std::optional<LocalTile> tile = array.find(layout_.tile_at(chunk.begin));
      if (!tile) continue;
      Point counts{1, 1, 1, 1, 1, 1};
      for (int k = 0; array.joined() && k < layout_.dims - 2; ++k)
        counts[layout_.axis_in_memory(k)] = chunk.extent(layout_.axis_in_memory(k));
      for_each_point(counts, layout_.dims, [&](const Point& k) {
        Point first;
        Point last;
        for (int d = 0; d < layout_.dims; ++d) {
          first[d] = chunk.begin[d] + k[d];
          last[d] = counts[d] > 1 ? first[d] : chunk.end[d] - 1;
        }
        visit(array.offset(*tile, first), array.offset(*tile, last) + array.element());
      });
    }
  }

 private:
  /// Small tiles share a round with their neighbours, so that they fill whole pages. Multiples of
  /// two irrational numbers spread evenly, also over the tiles of a cyclic distribution.
  [[gnu::cold]] void cut(const LocalTile& tile) {
    Point size;
    Point counts;
    index_t room = chunk_;
    for (int k = layout_.dims - 1; k >= 0; --k) {
      const int d = layout_.axis_in_memory(k);
      size[d] = std::clamp<index_t>(room, 1, tile.box.extent(d));
      counts[d] = ceil_div(tile.box.extent(d), size[d]);
      room /= tile.box.extent(d);
    }
    const index_t usual = ceil_div(layout_.whole().volume(), volume(layout_.tiles, layout_.dims));
    const index_t run = layout_.number(tile.index) / std::max<index_t>(chunk_ / usual, 1);
    std::uint32_t phase = static_cast<std::uint32_t>(run) * 0x9e3779b9U;
    const auto add = [&](const AnyBox& chunk) {
      chunks_[phase * chunks_.size() >> 32U].push_back(chunk);
      phase += 0x6a09e667U;
    };
    if (layout_.composite) return for_each_leaf_of(tile.box, add);
    for_each_point(counts, layout_.dims, [&](const Point& k) {
      AnyBox chunk = tile.box;
      for (int d = 0; d < chunk.dims; ++d) {
        chunk.begin[d] += k[d] * size[d];
        chunk.end[d] = std::min(chunk.end[d], chunk.begin[d] + size[d]);
      }
      add(chunk);
    });
  }

  void for_each_leaf_of(const AnyBox& box, FunctionRef<void(const AnyBox&)> visit) const {
    Point first;
    Point counts;
    for (int d = 0; d < box.dims; ++d) {
      first[d] = layout_.axes[d].leaf_at(box.begin[d]).ordinal;
      counts[d] = layout_.axes[d].leaf_at(box.end[d] - 1).ordinal + 1 - first[d];
    }
    for_each_point(counts, box.dims, [&](const Point& k) {
      AnyBox leaf{box.dims};
      for (int d = 0; d < box.dims; ++d) {
        const Part part = layout_.axes[d].nth(layout_.leaf_level(), first[d] + k[d]);
        leaf.begin[d] = part.begin;
        leaf.end[d] = part.end;
      }
      visit(common_box(leaf, box));
    });
  }

  const Selection& to_;
  const Selection& from_;
  const Layout& layout_;
  index_t chunk_;              ///< In elements.
  List<List<AnyBox>> chunks_;  ///< Those that this rank has or gets, by round.
};

}  // namespace hta::detail
