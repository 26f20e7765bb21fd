#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/plan/leaf_planner.hpp"
#include "hta/runtime/leaf_statement.hpp"

// The definitions of the loops over leaves that leaf_statement.hpp declares.

namespace hta::detail {

class CopyKernel final : public LeafKernel {
 public:
  void run_leaf(const Leaf& leaf) const override {
    leaf.frame.copy(1, leaf.target(Fit::any, -1, false));
  }
};

inline LeafStatement copy_statement(const Selection& target, const Selection& source) {
  LeafStatement statement{.name = "copy", .target = target, .in_place = true, .uniform = true};
  statement.sources.push_back({source});
  return statement;
}

/// A box of the array that holds all that is read of `view`.
[[gnu::noinline]] inline AnyBox read_bounds(const Selection& view, const Footprint& footprint) {
  AnyBox bounds = view.mapping.bounds();
  for (int d = 0; d < bounds.dims; ++d) {
    if (!footprint[d].leaves_core()) continue;
    const int axis = view.mapping.axis(d);
    const index_t step = view.mapping.step(d);
    bounds.begin[axis] += std::min<index_t>(footprint[d].shift - footprint[d].before, 0) * step;
    bounds.end[axis] += std::max<index_t>(footprint[d].shift + footprint[d].after, 0) * step;
    if (bounds.begin[axis] < 0 || bounds.end[axis] > view.layout().shape[axis] ||
        !view.mapping.regular(d)) {
      bounds.begin[axis] = 0;
      bounds.end[axis] = view.layout().shape[axis];
    }
  }
  return bounds;
}

/// Whether `written` may change what is read of `view`.
inline bool may_clobber(const Selection& written, const Selection& view,
                        const Footprint& footprint) {
  return written.array == view.array &&
         written.mapping.bounds().overlaps(read_bounds(view, footprint));
}

/// A twin of the view's array that holds, as of now, what is read of it. It moves no data
/// between ranks.
[[gnu::cold]] inline std::shared_ptr<Geometry> snapshot(const Selection& view,
                                                        const Footprint& footprint) {
  const AnyBox bounds = footprint.has_halo() ? view.layout().whole() : view.mapping.bounds();
  Selection twin = make_twin(state_of(view), {.zeros = false, .only = &bounds});
  for (int d = 0; d < bounds.dims; ++d) twin.mapping.narrow(d, bounds.begin[d], bounds.extent(d));
  LeafStatement statement = copy_statement(twin, {view.array, twin.mapping});
  statement.absent = Absent::skip;
  submit_leaves(statement, share_kernels(new CopyKernel));
  return twin.array;
}

/// Gives the target's array new memory, and leaves the old to the sources.
[[gnu::cold]] inline void renew_target(LeafStatement& statement, bool charged) {
  ArrayState& array = state_of(statement.target);
  const Selection old = make_twin(array, {.zeros = false, .charged = charged});
  state_of(old).swap_contents(array);
  for (WriteGuard* guard : array.runtime().guards()) guard->replaced(array, old);
  for (Source& source : statement.sources) {
    if (source.view.array.get() == &array) source.view.array = old.array;
  }
}

/// Redirects sources that the statement would overwrite before it has read them: to a snapshot,
/// or to the target's old memory if the statement overwrites all of it.
[[gnu::noinline]] inline void remove_aliasing(LeafStatement& statement) {
  const Selection& target = statement.target;
  const bool writes = statement.access == Access::update || statement.access == Access::overwrite;
  const bool renewable =
      statement.access == Access::overwrite && target.is_whole() && !state_of(target).external();
  const auto wants_old = [&](const WriteGuard* guard) {
    return guard->wants_old_memory(state_of(target));
  };
  if (renewable && std::ranges::any_of(runtime_of(target).guards(), wants_old)) {
    // This happens once in a domain, so the window need not stop a wavefront for it.
    renew_target(statement, false);
  }
  for (Source& source : statement.sources) {
    if (source.access != Access::read) continue;
    const bool pointwise = statement.in_place && source.view.same_as(target) &&
                           source.footprint.keeps_box() && !source.footprint.has_halo();
    bool clobbered = writes && !pointwise && may_clobber(target, source.view, source.footprint);
    if (clobbered && renewable) {
      renew_target(statement, true);
      continue;
    }
    for (const Source& other : statement.sources) {
      clobbered = clobbered || (other.access != Access::read &&
                                may_clobber(other.view, source.view, source.footprint));
    }
    if (clobbered) source.view.array = snapshot(source.view, source.footprint);
  }
}

/// Adds the loop's arrays to the bindings on the way.
inline const PlanKey& key_of(const LeafLoop& loop, Bindings& bindings) {
  PlanKey& key = bindings.runtime.plans().key("leaves");
  bindings.add(loop.target);
  std::uint64_t form = loop.values;
  for (const bool flag :
       {loop.contributes, loop.absent == Absent::skip, loop.uniform, loop.keeps_replicas}) {
    form = 2 * form + (flag ? 1 : 0);
  }
  key.add(8 * form + static_cast<int>(loop.access))
      .add(loop.priority)
      .add(loop.round_bytes)
      .add(loop.target);
  for (const Source& source : loop.sources) {
    key.add(8 * bindings.add(source.view) + static_cast<int>(source.access));
    key.add(source.view).add(source.footprint, source.view.mapping.dims);
  }
  return key;
}

HTA_ENTRY void submit_leaves(LeafStatement& statement, Shared<Kernels> kernel) {
  Runtime& runtime = runtime_of(statement.target);
  const LeafLoop loop{
      .target = statement.target,
      .access = statement.access,
      .sources = statement.sources,
      .values = static_cast<int>(statement.buffers.size()),
      .contributes = statement.shared != nullptr,
      .absent = statement.absent,
      .priority = statement.priority,
      .uniform = statement.uniform,
      .keeps_replicas = statement.keeps_replicas,
      .round_bytes = runtime.fusion() != nullptr ? 0 : runtime.limits().round_bytes};
  auto& leaf_kernel = static_cast<LeafKernel&>(*kernel);
  Bindings bindings{.runtime = runtime,
                    .name = statement.name,
                    .signature = mix(statement.signature, signature_of(statement.target)),
                    .kernels = std::move(kernel),
                    .buffers = std::move(statement.buffers),
                    .wait = statement.wait ? Bindings::Wait::kernels : Bindings::Wait::no,
                    .loop = &loop};
  if (statement.shared) bindings.buffers.push_back(statement.shared);
  for (const Source& source : statement.sources)
    bindings.signature = mix(bindings.signature, signature_of(source.view));
  const PlanKey& key = key_of(loop, bindings);
  std::shared_ptr<Plan> plan = make_plan(
      bindings, [&](PlanBuilder& builder) { LeafPlanner(builder, loop).run(); }, &key);
  leaf_kernel.prepare(plan->turns);
  submit(std::move(plan), bindings);
}

HTA_ENTRY void run_leaves(LeafStatement&& statement, Shared<Kernels> kernel) {
  runtime_of(statement.target).require_open();
  for (const Source& source : statement.sources)
    require_same_context(statement.target, source.view);
  if (statement.target.mapping.empty()) return;
  remove_aliasing(statement);
  const Geometry* refreshed = nullptr;
  for (const Source& source : statement.sources) {
    if (source.refresh == nullptr || source.view.array.get() == refreshed) continue;
    refreshed = source.view.array.get();
    source.refresh(source.view, statement.sources);
  }
  submit_leaves(statement, std::move(kernel));
}

HTA_ENTRY void copy_values(const Selection& target, const Selection& source) {
  runtime_of(target).require_open();
  if (!target.same_as(source))
    run_leaves(copy_statement(target, source), share_kernels(new CopyKernel));
}

}  // namespace hta::detail
