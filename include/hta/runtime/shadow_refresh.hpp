#pragma once

#include "hta/core/linkage.hpp"
#include "hta/plan/shadow_planner.hpp"
#include "hta/runtime/leaf_statement.hpp"

namespace hta::detail {

/// A statement, unless nothing is stale.
HTA_ENTRY void refresh_shadows(const Selection& view, const List<Source>& sources) {
  ArrayState& array = state_of(view);
  FreshShadows& fresh = array.shadows();
  fresh.enter(array.runtime().position().upsets);
  List<ShadowSide> stale;
  for (const Source& source : sources) {
    if (source.view.array != view.array || source.refresh == nullptr) continue;
    ShadowReads(array.layout())
        .for_each(source.view.mapping, source.footprint,
                  [&](const ShadowSide& side) { fresh.want(side, stale); });
  }
  if (stale.empty()) return;
  PlanKey& key = array.runtime().plans().key("shadows");
  for (const ShadowSide& side : stale) {
    for (int d = 0; d < side.tiles.dims; ++d)
      key.add(side.depth[d]).add(side.tiles.begin[d]).add(side.tiles.end[d]);
  }
  Bindings bindings{array.runtime(), "shadows", mix(key.hash(), array.id())};
  bindings.add(view);
  key.add(array.hash());
  submit(
      bindings, [&](PlanBuilder& plan) { ShadowPlanner(plan, array).run(stale); }, &key);
  fresh.refreshed(stale);
}

}  // namespace hta::detail
