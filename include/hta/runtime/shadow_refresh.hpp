#pragma once

#include <memory>

#include "hta/core/linkage.hpp"
#include "hta/plan/shadow_planner.hpp"
#include "hta/runtime/leaf_statement.hpp"

namespace hta::detail {

/// Some sides of an array's tiles.
struct ShadowSides {
  List<ShadowSide> list;
  PlanKey key;

  [[gnu::noinline]] void make_key() {
    key = PlanKey("shadows");
    for (const ShadowSide& side : list) {
      for (int d = 0; d < side.tiles.dims; ++d)
        key.add(side.depth[d]).add(side.tiles.begin[d]).add(side.tiles.end[d]);
    }
  }
};

/// The sides that `sources` read of the array of `view`. With a key, they are kept if it recurs.
[[gnu::noinline]] inline std::shared_ptr<ShadowSides> sides_read(const Selection& view,
                                                                 const List<Source>& sources,
                                                                 const PlanKey* key) {
  auto sides = share(new ShadowSides);
  FreshShadows none;
  for (const Source& source : sources) {
    if (source.view.array() != view.array() || source.refresh == nullptr) continue;
    ShadowReads(view.layout())
        .for_each(source.view.mapping(), source.footprint,
                  [&](const ShadowSide& side) { none.want(side, sides->list); });
  }
  sides->make_key();
  Runtime& runtime = runtime_of(view);
  if (key != nullptr && runtime.plans().seen_before(*key)) {
    runtime.plans().keep(*key, sides, sides->list.capacity() * sizeof(ShadowSide),
                         runtime.pool().used());
  }
  return sides;
}

/// A statement, unless nothing is stale.
HTA_ENTRY void refresh_shadows(const Selection& view, const List<Source>& sources,
                               const PlanKey* key) {
  ArrayState& array = state_of(view);
  array.runtime().catch_up();
  std::shared_ptr<ShadowSides> read;
  if (key != nullptr) read = array.runtime().plans().find<ShadowSides>(*key);
  if (!read) read = sides_read(view, sources, key);

  FreshShadows& fresh = array.shadows();
  fresh.enter(array.runtime().position().upsets);
  ShadowSides some;
  const ShadowSides& stale = fresh.none() ? *read : some;
  if (&stale == &some) {
    for (const ShadowSide& side : read->list) fresh.want(side, some.list);
    some.make_key();
  }
  if (stale.list.empty()) return;
  Bindings bindings{array.runtime(), "shadows", mix(stale.key.hash(), array.id())};
  bindings.add(view);
  submit(
      bindings, [&](PlanBuilder& plan) { ShadowPlanner(plan, array).run(stale.list); },
      &PlanKey(stale.key).add(array.hash()));
  fresh.refreshed(stale.list);
}

}  // namespace hta::detail
