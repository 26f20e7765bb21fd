#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/plan/leaf_planner.hpp"
#include "hta/runtime/leaf_statement.hpp"

// The definitions of the loops over leaves that leaf_statement.hpp declares.

namespace hta::detail {

class CopyKernel final : public LeafKernel {
 public:
  void run_leaf(const Leaf& leaf) const override { copy_operand(leaf.frame, 0, 1); }
};

inline LeafStatement copy_statement(const Selection& target, const Selection& source) {
  LeafStatement statement{
      .name = "copy", .target = target, .in_place = true, .uniform = true, .divisible = true};
  statement.sources.resize(1);
  statement.sources[0].view = source;
  return statement;
}

/// A box of the array that holds all that is read of `view`.
[[gnu::noinline]] inline AnyBox read_bounds(const Selection& view, const Footprint& footprint) {
  AnyBox bounds = view.mapping().bounds();
  for (int d = 0; d < bounds.dims; ++d) {
    if (!footprint[d].leaves_core()) continue;
    const int axis = view.mapping().axis(d);
    const index_t step = view.mapping().step(d);
    bounds.begin[axis] += std::min<index_t>(footprint[d].shift - footprint[d].before, 0) * step;
    bounds.end[axis] += std::max<index_t>(footprint[d].shift + footprint[d].after, 0) * step;
    if (bounds.begin[axis] < 0 || bounds.end[axis] > view.layout().shape[axis] ||
        !view.mapping().regular(d)) {
      bounds.begin[axis] = 0;
      bounds.end[axis] = view.layout().shape[axis];
    }
  }
  return bounds;
}

/// Whether `written` may change what is read of `view`.
inline bool may_clobber(const Selection& written, const Selection& view,
                        const Footprint& footprint) {
  return written.array() == view.array() &&
         written.mapping().bounds().overlaps(read_bounds(view, footprint));
}

/// Whether each element of `written` reads of `source` only itself.
inline bool reads_itself(const Selection& written, const Source& source) {
  return source.view.same_as(written) && source.footprint.keeps_box() &&
         !source.footprint.has_halo();
}

/// Or also its nearest neighbours, all of which have the other colour of a checkerboard.
inline bool reads_other_colour(const Selection& written, const Source& source) {
  const Mapping& to = written.mapping();
  const Mapping& from = source.view.mapping();
  const Layout& layout = source.view.layout();
  if (!to.is_box() || !from.is_box() || !source.footprint.keeps_box()) return false;
  // Compressing a leaf again may change the other colour too.
  if (layout.compressor) return false;
  index_t distance = 0;
  index_t halo = 0;
  for (int d = 0; d < to.dims; ++d) {
    const Reach& reach = source.footprint[d];
    if (reach.leaves_core() && layout.edges[d] == Edge::periodic && layout.shape[d] % 2 != 0)
      return false;
    distance += std::abs(from.first(d) + reach.shift - to.first(d));
    halo = std::max<index_t>({halo, reach.before, reach.after});
  }
  return distance + halo <= 1 && (halo == 0 || source.footprint.halo_axes == 1);
}

/// The same view of a twin of its array that holds, as of now, what is read of it. It moves no data
/// between ranks.
[[gnu::cold]] inline Selection snapshot(const Selection& view, const Footprint& footprint) {
  AnyBox bounds = footprint.has_halo() ? view.layout().whole() : view.mapping().bounds();
  if (view.layout().compressor && !bounds.empty()) {
    // Whole leaves are copied as they are stored.
    for (int d = 0; d < bounds.dims; ++d) {
      bounds.begin[d] = view.layout().axes[d].leaf_at(bounds.begin[d]).begin;
      bounds.end[d] = view.layout().axes[d].leaf_at(bounds.end[d] - 1).end;
    }
  }
  Selection twin = make_twin(state_of(view), {.zeros = false, .only = &bounds});
  for (int d = 0; d < bounds.dims; ++d) twin.edit().narrow(d, bounds.begin[d], bounds.extent(d));
  LeafStatement statement = copy_statement(twin, {view.array(), twin.mapping()});
  statement.absent = Absent::skip;
  submit_leaves(statement, share_kernels(new CopyKernel));
  return {twin.array(), view.mapping()};
}

/// Gives the target's array new memory, and leaves the old to the sources.
[[gnu::cold]] inline void renew_target(LeafStatement& statement, bool charged) {
  ArrayState& array = state_of(statement.target);
  Fusion* fusion = array.runtime().fusion();
  Selection old = fusion != nullptr ? fusion->exchange_memory(statement) : Selection();
  if (!old) {
    old = make_twin(array, {.zeros = false, .charged = charged});
    state_of(old).swap_contents(array);
  }
  for (WriteGuard* guard : array.runtime().guards()) guard->replaced(array, old);
  for (Source& source : statement.sources) {
    if (source.view.array().get() == &array) source.view = {old.array(), source.view.mapping()};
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
    const auto clobbers = [&](const Selection& written) {
      return !(statement.in_place && reads_itself(written, source)) &&
             !(statement.one_colour && reads_other_colour(written, source)) &&
             may_clobber(written, source.view, source.footprint);
    };
    bool clobbered = writes && clobbers(target);
    if (clobbered && renewable) {
      renew_target(statement, true);
      continue;
    }
    for (const Source& other : statement.sources) {
      clobbered = clobbered || (other.access != Access::read && clobbers(other.view));
    }
    if (clobbered) source.view = snapshot(source.view, source.footprint);
  }
}

/// Returns its hash.
[[gnu::cold, gnu::noinline]] inline std::uint64_t add_map(PlanKey& key, const AffineMap& map) {
  PlanKey own("affine");
  for (int s = 0; s < map.rows; ++s) {
    own.add(map.offset[s]);
    for (int d = 0; d < map.columns; ++d) own.add(map.matrix[s][d]);
  }
  key.add(own);
  return own.hash();
}

/// Gives the bindings the loop's arrays and their signatures on the way.
inline PlanKey key_of(const LeafLoop& loop, Bindings& bindings) {
  using Words = std::array<std::uint64_t, 2>;
  constexpr auto plain = std::bit_cast<Words>(Reach{});
  constexpr PlanKey leaves("leaves");
  std::uint64_t form =
      32 * loop.values + 8 * static_cast<int>(loop.order) + static_cast<int>(loop.access);
  for (const bool flag : {loop.contributes, loop.absent == Absent::skip, loop.uniform,
                          loop.keeps_replicas, loop.alternates}) {
    form = 2 * form + (flag ? 1 : 0);
  }
  PlanKey key = leaves;
  key.add(form << 32U | static_cast<std::uint32_t>(loop.priority));
  key.add(loop.round_bytes).add(loop.target.form());
  bindings.add(loop.target);
  std::uint64_t signature = mix(bindings.signature, signature_of(loop.target));
  for (const Source& source : loop.sources) {
    const int use = 8 * bindings.add(source.view) + static_cast<int>(source.access);
    key.add(source.view.form()).add(8 * use + source.footprint.halo_axes);
    for (int d = 0; d < source.view.mapping().dims; ++d) {
      const auto words = std::bit_cast<Words>(source.footprint[d]);
      if (words[0] != plain[0] || words[1] != plain[1]) key.add(~d).add(words[0]).add(words[1]);
    }
    signature = mix(signature, signature_of(source.view));
    if (source.affine) signature = mix(signature, add_map(key, source.affine->whole));
  }
  bindings.signature = signature;
  return key;
}

inline void refresh_sources(const List<Source>& sources, const PlanKey& loop) {
  for (const Source& source : sources) {
    if (source.refresh != nullptr) return source.refresh(sources, &loop);
  }
}

/// Those of the operands, if each source is read at the leaf's own box and around it.
[[gnu::noinline]] inline List<Access> sampled_accesses(const LeafStatement& statement) {
  List<Access> accesses{statement.access};
  for (const Source& source : statement.sources) {
    if (!source.footprint.keeps_box()) return {};
    accesses.push_back(source.access);
  }
  return accesses;
}

HTA_ENTRY void submit_leaves(LeafStatement& statement, Shared<Kernels> kernel, bool refresh) {
  Runtime& runtime = runtime_of(statement.target);
  const LeafLoop loop{.target = statement.target,
                      .access = statement.access,
                      .sources = statement.sources,
                      .values = static_cast<int>(statement.buffers.size()),
                      .contributes = statement.shared != nullptr,
                      .absent = statement.absent,
                      .priority = statement.priority,
                      .uniform = statement.uniform,
                      .keeps_replicas = statement.keeps_replicas,
                      .alternates = statement.one_colour,
                      .round_bytes = runtime.fusion() != nullptr ? 0 : runtime.limits().round_bytes,
                      .order = statement.in_place && !statement.one_colour ? runtime.tile_order()
                                                                           : TileOrder::rectangles};
  auto& leaf_kernel = static_cast<LeafKernel&>(*kernel);
  Bindings bindings{.runtime = runtime,
                    .name = statement.name,
                    .signature = statement.signature,
                    .kernels = std::move(kernel),
                    .buffers = std::move(statement.buffers),
                    .wait = statement.wait ? Bindings::Wait::kernels : Bindings::Wait::no,
                    .loop = &loop,
                    .streams = statement.in_place};
  if (statement.shared) bindings.buffers.push_back(statement.shared);
  PlanKey key = key_of(loop, bindings);
  if (statement.planner != nullptr) key.add(statement.planner->key);
  if (refresh) refresh_sources(statement.sources, key);
  Owned<LeafPlanner> planner;
  const auto plan_loop = [&](PlanBuilder& builder) {
    if (statement.planner != nullptr) return statement.planner->plan(builder, loop);
    planner.reset(new LeafPlanner(builder, loop));
    planner->run();
  };
  std::shared_ptr<Plan> plan = make_plan(bindings, plan_loop, &key);
  leaf_kernel.prepare(plan->turns);
  for (const Source& source : statement.sources) {
    if (source.affine) leaf_kernel.gather_with(source.affine->gather);
  }
  if (plan->composite && statement.by_value)
    leaf_kernel.sample_constants(sampled_accesses(statement));
  submit(std::move(plan), bindings);
  bindings.local = true;
  for (std::size_t part = 1; planner && part < planner->parts(); ++part)
    submit(bindings, [&](PlanBuilder& builder) { planner->plan_part(builder, part); });
}

HTA_ENTRY void run_leaves(LeafStatement&& statement, Shared<Kernels> kernel) {
  const Selection& target = statement.target;
  runtime_of(target).require_open();
  bool aliased = !runtime_of(target).guards().empty();
  for (const Source& source : statement.sources) {
    require_same_context(target, source.view);
    aliased = aliased || source.access != Access::read ||
              (source.view.array() == target.array() && is_write(statement.access));
  }
  if (target.mapping().empty()) return;
  if (aliased) remove_aliasing(statement);
  Fusion* fusion = runtime_of(target).fusion();
  if (fusion != nullptr && fusion->defers(statement, kernel)) return;
  submit_leaves(statement, std::move(kernel), true);
}

HTA_ENTRY void copy_values(const Selection& target, const Selection& source) {
  runtime_of(target).require_open();
  if (!target.same_as(source))
    run_leaves(copy_statement(target, source), share_kernels(new CopyKernel));
}

}  // namespace hta::detail
