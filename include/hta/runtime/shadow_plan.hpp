#pragma once

#include <map>
#include <memory>
#include <vector>

#include "hta/layout/footprint.hpp"
#include "hta/runtime/statement.hpp"
#include "hta/runtime/store.hpp"

namespace hta::detail {

/// The copies that refresh a set of zones on this rank, in one task per leaf that they read.
struct ShadowPlan {
  struct Copy {
    index_t to = 0;  ///< Offsets are bytes from the block's start.
    Point to_stride;
    Point shape;
    index_t from = 0;
    Point from_stride;  ///< For a received box: 1 or -1 along each axis.
    Point first;        ///< The first element read.
    std::size_t transfer = 0;
  };

  struct CellUse {
    index_t cell;  ///< Among the block's.
    Access access;
  };

  struct Group {
    enum class From { local, remote, absent };

    From from = From::local;
    std::vector<Copy> copies;
    std::vector<CellUse> uses;
  };

  std::vector<Group> groups;
  std::vector<Transfer> transfers;
};

struct ShadowPlans {
  std::map<std::uint64_t, std::shared_ptr<const ShadowPlan>> by_zones;
};

class ShadowPlanner {
 public:
  [[gnu::cold]] ShadowPlanner(Store& store, const std::vector<Zone>& zones)
      : store_(store), layout_(store.layout()), me_(store.runtime().rank()) {
    for (const Zone& zone : zones) {
      Point counts;
      std::vector<index_t> near[max_rank];
      for (int d = 0; d < layout_.rank; ++d) {
        near[d] = tiles_near_mine(zone, d);
        counts[d] = static_cast<index_t>(near[d].size());
      }
      for_each_point(counts, layout_.rank, [&](const Point& k) {
        Point tile;
        for (int d = 0; d < layout_.rank; ++d) tile[d] = near[d][k[d]];
        if (layout_.present(tile)) add_zone(tile, zone.depth);
      });
    }
    settle_accesses();
  }

  ShadowPlan take() { return std::move(plan_); }

 private:
  /// A span within one leaf, and where its ghosts start.
  struct LeafSpan : Span {
    index_t leaf = 0;
  };

  /// The zone's indices along `d` of this rank's tiles and of those whose ghosts mirror them.
  [[gnu::cold]] std::vector<index_t> tiles_near_mine(const Zone& zone, int d) const {
    const Share share = layout_.share(d, me_);
    const index_t reach = zone.depth[d] < 0 ? -zone.depth[d] : zone.depth[d];
    std::vector<Span> spans;
    for (index_t k = 0; k < share.count; ++k) {
      const Part tile = layout_.axes[d].tile(share.first + k * share.step);
      cut_into_spans(layout_, d, {0, tile.end - tile.begin + 2 * reach, tile.begin - reach}, spans);
    }
    std::vector<index_t> tiles;
    for (const Span& span : spans) {
      if (span.tile < zone.tiles.begin[d] || span.tile >= zone.tiles.end[d]) continue;
      const auto at = std::lower_bound(tiles.begin(), tiles.end(), span.tile);
      if (at == tiles.end() || *at != span.tile) tiles.insert(at, span.tile);
    }
    return tiles;
  }

  [[gnu::cold]] std::vector<LeafSpan> mirrored(int d, index_t t, index_t depth) const {
    const Part tile = layout_.axes[d].tile(t);
    const index_t begin = depth > 0 ? tile.end : tile.begin + depth;
    const index_t end = depth < 0 ? tile.begin : tile.end + depth;
    std::vector<Span> spans;
    cut_into_spans(layout_, d, {begin, end - begin, begin}, spans);
    std::vector<LeafSpan> result;
    for (Span span : spans) {
      while (span.tile != Span::outside && span.count > 0) {
        const Part leaf = layout_.axes[d].leaf_at(span.first);
        const index_t count = std::min(
            span.count, span.step > 0 ? leaf.end - span.first : span.first - leaf.begin + 1);
        result.push_back({{{span.at, count, span.first, span.step}, span.tile}, leaf.ordinal});
        span.at += count;
        span.first += count * span.step;
        span.count -= count;
      }
    }
    return result;
  }

  [[gnu::cold]] void add_zone(const Point& tile, const Point& depth) {
    std::vector<LeafSpan> spans[max_rank];
    Point counts;
    for (int d = 0; d < layout_.rank; ++d) {
      spans[d] = mirrored(d, tile[d], depth[d]);
      counts[d] = static_cast<index_t>(spans[d].size());
    }
    const int reader = layout_.owner(tile);
    for_each_point(counts, layout_.rank, [&](const Point& k) {
      Fragment source;
      source.box.rank = layout_.rank;
      index_t leaf = 0;
      for (int d = 0; d < layout_.rank; ++d) {
        source.set(d, d, spans[d][k[d]]);
        leaf = leaf * layout_.shape[d] + spans[d][k[d]].leaf;
      }
      if (reader == me_) {
        add_copy(*store_.find(tile), source, leaf);
      } else if (Exchange::holds(layout_, source.tile, me_)) {
        plan_.transfers.push_back({true, reader, &store_, source.tile, source.box});
      }
    });
  }

  [[gnu::cold]] void add_copy(const LocalTile& tile, const Fragment& source, index_t leaf) {
    using From = ShadowPlan::Group::From;
    const auto [entry, is_new] = group_of_leaf_.try_emplace(leaf, plan_.groups.size());
    if (is_new) plan_.groups.emplace_back();
    ShadowPlan::Group& group = plan_.groups[entry->second];
    ShadowPlan::Copy copy;
    Region ghosts{layout_.rank};
    for (int d = 0; d < layout_.rank; ++d) {
      const Span& span = *source.spans[d];
      ghosts.begin[d] = span.at;
      ghosts.end[d] = span.at + span.count;
      copy.first[d] = span.first;
      copy.from_stride[d] = span.step;
    }
    copy.to = store_.offset(tile, ghosts.begin);
    copy.to_stride = tile.stride;
    copy.shape = ghosts.shape();
    if (!layout_.present(source.tile)) {
      group.from = From::absent;
    } else if (const LocalTile* from = store_.find(source.tile)) {
      add_uses(group, *from, source.box, Access::read);
      copy.from = store_.offset(*from, copy.first);
      for (int d = 0; d < layout_.rank; ++d) copy.from_stride[d] *= from->stride[d];
    } else {
      group.from = From::remote;
      copy.transfer = plan_.transfers.size();
      plan_.transfers.push_back(
          {false, layout_.owner(source.tile), &store_, source.tile, source.box});
    }
    add_uses(group, tile, ghosts, Access::update);
    group.copies.push_back(copy);
  }

  [[gnu::cold]] void add_uses(ShadowPlan::Group& group, const LocalTile& tile, const Region& box,
                              Access access) const {
    std::vector<Use> uses;
    store_.collect(tile, box, access, uses);
    for (const Use& use : uses) {
      const index_t cell = use.cell - store_.block()->cells.data();
      const auto same = [&](const ShadowPlan::CellUse& other) { return other.cell == cell; };
      if (std::none_of(group.uses.begin(), group.uses.end(), same)) {
        group.uses.push_back({cell, access});
      }
    }
  }

  /// The first task to write a piece of shadow clears its old poison; later ones add to it.
  [[gnu::cold]] void settle_accesses() {
    std::vector<char> written(store_.block()->cells.size());
    for (ShadowPlan::Group& group : plan_.groups) {
      for (ShadowPlan::CellUse& use : group.uses) {
        if (use.access == Access::update && std::exchange(written[use.cell], 1) == 0) {
          use.access = Access::overwrite;
        }
      }
    }
  }

  Store& store_;
  const Layout& layout_;
  int me_;
  ShadowPlan plan_;
  std::map<index_t, std::size_t> group_of_leaf_;
};

}  // namespace hta::detail
