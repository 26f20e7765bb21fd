#pragma once

#include <algorithm>
#include <memory>
#include <new>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/plan/move_planner.hpp"
#include "hta/runtime/placement.hpp"
#include "hta/storage/handover.hpp"

namespace hta::detail {

/// One array's change of owners. All that can fail without harm happens before `commit`.
class Migration {
 public:
  /// Collective.
  [[gnu::cold]] Migration(const Selection& array, std::shared_ptr<const Layout> layout)
      : array_(array), runtime_(runtime_of(array)) {
    const ArrayState& state = state_of(array);
    for (WriteGuard* guard : runtime_.guards()) kept_.push_back(guard->before_move(state));
    other_ = make_array(
        runtime_, std::move(layout), state.type(),
        {.zeros = false, .constants = state.block()->constants, .charged = false, .gradual = true});
    if (state_of(other_).block()->failed) throw std::bad_alloc();
  }

  Migration(const Migration&) = delete;
  Migration& operator=(const Migration&) = delete;

  /// Also when the tiles did not all arrive: the array is then poisoned, and can be overwritten.
  [[gnu::cold]] ~Migration() {
    if (!committed_) return;
    runtime_.pool().set_held(state_of(array_).block()->memory, array_.array()->bytes());
    state_of(array_).prepare_shadows();
  }

  /// On all ranks or on none, while no task is pending. `other_` then has the old tiles.
  [[gnu::cold]] void commit() noexcept {
    for (std::size_t k = 0; k < kept_.size(); ++k) {
      if (kept_[k]) runtime_.guards()[k]->moved(kept_[k]);
    }
    ArrayState& array = state_of(array_);
    array.swap_places(state_of(other_));
    array.block()->records.back().poison = state_of(other_).block()->records.back().poison;
    committed_ = true;
  }

  /// Collective. It waits for this rank's tiles.
  [[gnu::cold]] void carry(const char* name) {
    const MovePlanner planner(array_, other_, runtime_.limits().round_bytes);
    Handover arriving(runtime_.pool(), state_of(array_), true, planner.rounds());
    Handover leaving(runtime_.pool(), state_of(other_), false, planner.rounds());
    for (int round = 0; round < planner.rounds() && !array_.layout().composite; ++round) {
      planner.for_each_stretch(*array_.array(), round, [&](index_t begin, index_t end) {
        arriving.note(round, begin, end);
      });
      planner.for_each_stretch(*other_.array(), round, [&](index_t begin, index_t end) {
        leaving.note(round, begin, end);
      });
    }
    Bindings bindings{runtime_, name, signature_of(array_),
                      kernel_table([](Frame& frame) { copy_operand(frame, 0, 1); })};
    bindings.wait = Bindings::Wait::all;
    bindings.add(array_);
    bindings.add(other_);
    for (int round = 0; round < planner.rounds(); ++round) {
      arriving.turn(round);
      submit(bindings, [&](PlanBuilder& plan) { planner.plan(plan, round); });
      leaving.turn(round);
      free_leaves(planner.chunks(round));
    }
    // These tasks were no work on the tiles.
    state_of(array_).times() = nullptr;
    const bool hollow = leaving.is_hollow();
    other_ = {};
    // Whoever took that block from the pool would fault its pages in one by one.
    if (hollow) runtime_.pool().trim(0);
  }

 private:
  [[gnu::cold]] void free_leaves(const List<AnyBox>& moved) const {
    const ArrayState& old = state_of(other_);
    for (const AnyBox& leaf : old.block()->leaves ? moved : List<AnyBox>()) {
      if (const std::optional<LocalTile> tile = old.find(old.layout().tile_at(leaf.begin)))
        old.block()->leaves->set_constant(old.record_of(*tile, leaf.begin), nullptr);
    }
  }

  Selection array_;
  Runtime& runtime_;
  Selection other_;
  List<Selection> kept_;  ///< By guard.
  bool committed_ = false;
};

[[gnu::cold]] HTA_ENTRY List<Selection> movable_arrays(const char* name, Group views) {
  Runtime& runtime = runtime_of(views[0]);
  runtime.require_open();
  runtime.require_unfused(name);
  const Layout& first = views[0].layout();
  List<Selection> arrays;
  for (std::size_t k = 0; k < views.size(); ++k) {
    const Selection& view = views[k];
    require_same_context(views[0], view);
    if (!view.is_whole()) fail(name, " moves whole arrays, but operand ", k, " is a part of one");
    if (state_of(view).external())
      fail(name, " cannot move operand ", k, ", which wraps the caller's memory; copy it first");
    if (view.layout().tiles != first.tiles || view.layout().dims != first.dims) {
      fail("the arrays of ", name, " need one grid of top-level tiles, but the first has ",
           show(first.tiles, first.dims), " and operand ", k, " has ",
           show(view.layout().tiles, view.layout().dims));
    }
    const auto is_same = [&](const Selection& other) { return other.array() == view.array(); };
    if (std::ranges::none_of(arrays, is_same)) arrays.push_back(whole_of(view.array()));
  }
  return arrays;
}

[[gnu::cold]] HTA_ENTRY void move_tiles(const char* name, Group arrays, const OwnerRule& rule) {
  Runtime& runtime = runtime_of(arrays[0]);
  const Layout owners(arrays[0].layout().axes, rule, runtime.ranks());
  if (runtime.ranks() == 1) return;
  List<Owned<Migration>> moves;
  for (const Selection& array : arrays) {
    auto layout = share(new Layout(array.layout()));
    layout->cyclic = owners.cyclic;
    layout->grid = owners.grid;
    layout->owners = owners.owners;
    layout->seal();
    if (layout->placement == array.layout().placement) continue;
    runtime.position().hash = mix(runtime.position().hash, signature_of(array));
    moves.push_back(Owned<Migration>(new Migration(array, std::move(layout))));
  }
  if (moves.empty()) return;
  // Otherwise a rank that has failed would go on with owners that the others no longer have.
  runtime.meet();
  for (const Owned<Migration>& move : moves) move->commit();
  for (Owned<Migration>& move : moves) {
    move->carry(name);
    move.reset();
  }
}

}  // namespace hta::detail
