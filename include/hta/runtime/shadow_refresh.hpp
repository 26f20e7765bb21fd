#pragma once

#include <algorithm>
#include <memory>
#include <utility>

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

/// Those of them that are not up to date.
inline std::shared_ptr<ShadowSides> stale_sides(const Selection& view, const List<Source>& sources,
                                                const PlanKey* key) {
  Runtime& runtime = runtime_of(view);
  std::shared_ptr<ShadowSides> read;
  if (key != nullptr) read = runtime.plans().find<ShadowSides>(*key);
  if (!read) read = sides_read(view, sources, key);
  FreshShadows& fresh = state_of(view).shadows();
  fresh.enter(runtime.position().upsets);
  if (fresh.none()) return read;
  auto some = share(new ShadowSides);
  for (const ShadowSide& side : read->list) fresh.want(side, some->list);
  some->make_key();
  return some;
}

/// One statement for all the arrays, so that they share their messages; none if nothing is stale.
HTA_ENTRY void refresh_shadows(const List<Source>& sources, const PlanKey* key) {
  Bindings bindings{runtime_of(sources[0].view), "shadows"};
  bindings.runtime.catch_up();
  constexpr PlanKey start("shadows of arrays");
  PlanKey all = start;
  List<std::shared_ptr<ShadowSides>> stale;  // By slot.
  for (const Source& source : sources) {
    const auto is_same = [&](const Source& other) {
      return other.refresh != nullptr && other.view.array() == source.view.array();
    };
    if (std::find_if(sources.begin(), sources.end(), is_same) != &source) continue;
    PlanKey own = key != nullptr ? *key : start;
    auto sides = stale_sides(source.view, sources,
                             key != nullptr ? &own.add(&source - sources.data()) : nullptr);
    if (sides->list.empty()) continue;
    bindings.add(source.view);
    bindings.signature =
        mix(mix(bindings.signature, sides->key.hash()), state_of(source.view).id());
    all.add(sides->key).add(source.view.array()->hash());
    stale.push_back(std::move(sides));
  }
  if (stale.empty()) return;
  const auto plan_all = [&](PlanBuilder& plan) {
    for (int slot = 0; slot < std::ssize(stale); ++slot)
      ShadowPlanner(plan, bindings.array(slot)).run(stale[slot]->list);
  };
  submit(bindings, plan_all, &all);
  for (int slot = 0; slot < std::ssize(stale); ++slot)
    bindings.array(slot).shadows().refreshed(stale[slot]->list);
}

}  // namespace hta::detail
