#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "hta/layout/footprint.hpp"
#include "hta/runtime/leaf_statement.hpp"
#include "hta/runtime/shadow_plan.hpp"
#include "hta/runtime/statement.hpp"
#include "hta/runtime/store.hpp"

namespace hta::detail {

/// Collects what a statement reads of one array's ghosts, and refreshes the stale part of it.
class ShadowRefresh {
 public:
  explicit ShadowRefresh(Store& store) : store_(store), layout_(store.layout()) {
    const std::uint64_t upsets = store.runtime().position().upsets;
    if (std::exchange(store.fresh_since, upsets) != upsets) store.fresh.clear();
  }

  [[gnu::noinline]] void add(const Mapping& mapping, const Footprint& footprint) {
    if (mapping.empty() || layout_.ghosts == Point{}) return;
    const Region bounds = mapping.bounds();
    Side sides[max_rank][3];
    Point counts;
    for (int d = 0; d < layout_.rank; ++d) {
      const Reach& reach = footprint[mapping.view_axis(d)];
      for (const index_t depth : {index_t{0}, std::min<index_t>(reach.shift - reach.before, 0),
                                  std::max<index_t>(reach.shift + reach.after, 0)}) {
        if (depth == 0 && counts[d] > 0) continue;
        const Side found =
            side(d, bounds, std::clamp(depth, -layout_.ghosts[d], layout_.ghosts[d]));
        if (found.tiles.begin < found.tiles.end) sides[d][counts[d]++] = found;
      }
    }
    for_each_point(counts, layout_.rank, [&](const Point& k) {
      Zone zone{{layout_.rank}, {}, {layout_.rank}};
      int off_tile = 0;
      for (int d = 0; d < layout_.rank; ++d) {
        const Side& each = sides[d][k[d]];
        zone.depth[d] = each.depth;
        zone.tiles.begin[d] = each.tiles.begin;
        zone.tiles.end[d] = each.tiles.end;
        zone.reads.begin[d] = each.reads.begin;
        zone.reads.end[d] = each.reads.end;
        off_tile += each.depth != 0 ? 1 : 0;
      }
      if (off_tile > 0 && off_tile <= footprint.halo_axes) want(zone);
    });
  }

  /// A statement, unless nothing is stale.
  [[gnu::noinline]] void run() {
    if (stale_.empty()) return;
    std::uint64_t hash = store_.id();
    for (const Zone& zone : stale_) {
      for (int d = 0; d < layout_.rank; ++d) {
        hash = mix(mix(mix(hash, zone.depth[d]), zone.tiles.begin[d]), zone.tiles.end[d]);
      }
    }
    if (!store_.shadow_plans) store_.shadow_plans = std::make_shared<ShadowPlans>();
    auto& plans = store_.shadow_plans->by_zones;
    if (plans.size() > max_plans) plans.clear();
    std::shared_ptr<const ShadowPlan>& plan = plans[hash];
    if (!plan) plan = std::make_shared<const ShadowPlan>(ShadowPlanner(store_, stale_).take());
    submit(plan, hash);
    if (store_.fresh.size() > max_fresh) store_.fresh.clear();
    store_.fresh.insert(store_.fresh.end(), stale_.begin(), stale_.end());
  }

 private:
  static constexpr std::size_t max_plans = 4096;
  static constexpr std::size_t max_fresh = 1024;

  /// A zone along one axis.
  struct Side {
    index_t depth = 0;
    Interval tiles;
    Interval reads;
  };

  Side side(int d, const Region& bounds, index_t depth) const {
    const Axis& axis = layout_.axes[d];
    const Part first = axis.locate(0, bounds.begin[d]);
    const Part last = axis.locate(0, bounds.end[d] - 1);
    const bool fixed = layout_.edges[d] == Edge::fixed;
    Side result{depth, {first.tile, last.tile + 1}, {first.begin, last.end}};
    // The outermost tile's ghosts may lie beyond the view's reach, or hold a constant.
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

  static bool same_direction(const Zone& a, const Zone& b) {
    for (int d = 0; d < a.tiles.rank; ++d) {
      if ((a.depth[d] < 0) != (b.depth[d] < 0) || (a.depth[d] > 0) != (b.depth[d] > 0))
        return false;
    }
    return true;
  }

  static bool covers(const Zone& large, const Zone& small) {
    for (int d = 0; d < large.tiles.rank; ++d) {
      const index_t have = large.depth[d];
      const index_t want = small.depth[d];
      if (want == 0 ? have != 0 : want < 0 ? have > want : have < want) return false;
    }
    return large.tiles.contains(small.tiles);
  }

  void want(const Zone& zone) {
    const auto covers_it = [&](const Zone& other) { return covers(other, zone); };
    if (std::any_of(stale_.begin(), stale_.end(), covers_it) ||
        std::any_of(store_.fresh.begin(), store_.fresh.end(), covers_it)) {
      return;
    }
    std::erase_if(stale_, [&](const Zone& other) { return covers(zone, other); });
    stale_.push_back(zone);
    // Fresh zones that share its dependence records are redone with it, to keep their poison.
    for (std::size_t k = store_.fresh.size(); k-- > 0;) {
      const Zone& other = store_.fresh[k];
      if (!same_direction(zone, other) || !zone.tiles.overlaps(other.tiles)) continue;
      if (!covers(zone, other)) stale_.push_back(other);
      store_.fresh.erase(store_.fresh.begin() + static_cast<std::ptrdiff_t>(k));
    }
  }

  void submit(const std::shared_ptr<const ShadowPlan>& plan, std::uint64_t hash) const {
    Statement statement(store_.runtime(), "shadows", hash);
    if (Network* network = store_.runtime().network()) {
      for (const Transfer& transfer : plan->transfers) network->list(transfer);
      network->commit(statement, false);
    }
    statement.keep(plan);
    statement.keep(store_.block());
    for (const ShadowPlan::Group& group : plan->groups) submit(statement, *plan, group);
  }

  void submit(const Statement& statement, const ShadowPlan& plan,
              const ShadowPlan::Group& group) const {
    using From = ShadowPlan::Group::From;
    Block& block = *store_.block();
    TaskBuilder task = statement.task(copy_priority);
    for (const ShadowPlan::CellUse& use : group.uses) {
      const bool demote = block.failed && use.access == Access::overwrite;
      task.use(block.cells[use.cell], demote ? Access::update : use.access);
    }
    for (std::size_t k = 0; group.from == From::remote && k < group.copies.size(); ++k) {
      const ShadowPlan::Copy& copy = group.copies[k];
      const Replica& replica = store_.runtime().network()->find(plan.transfers[copy.transfer]);
      Piece piece = task.read(store_, replica, copy.first);
      for (int d = 0; d < layout_.rank; ++d) piece.stride[d] *= copy.from_stride[d];
      task.task().pieces.push_back(piece);
    }
    task.submit([&group, data = block.data, zero = store_.constant(), rank = layout_.rank,
                 element = store_.type().size](Frame& frame) {
      for (std::size_t k = 0; k < group.copies.size(); ++k) {
        const ShadowPlan::Copy& copy = group.copies[k];
        Strided from{zero};
        if (group.from == From::local) from = {data + copy.from, copy.from_stride};
        if (group.from == From::remote) {
          const Piece& piece = frame.task().pieces[k];
          from = {piece.packet->data() + piece.offset, piece.stride};
        }
        copy_strided({data + copy.to, copy.to_stride}, from, copy.shape, rank, element);
      }
    });
  }

  Store& store_;
  const Layout& layout_;
  std::vector<Zone> stale_;
};

[[gnu::noinline]] inline void refresh_shadows(Store& store, const std::vector<Source>& sources) {
  ShadowRefresh refresh(store);
  for (const Source& source : sources) {
    if (source.view.store.get() == &store && source.refresh != nullptr) {
      refresh.add(source.view.mapping, source.footprint);
    }
  }
  refresh.run();
}

/// A source whose footprint has a shift or a halo. What `.overlap` covers comes from the ghosts,
/// and the rest is assembled; the caller decides whether reading past it is an error.
inline Source halo_source(const Selection& view, const Footprint& footprint) {
  return {view, footprint, Access::read, footprint.has_halo() ? &refresh_shadows : nullptr};
}

}  // namespace hta::detail
