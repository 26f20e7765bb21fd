#pragma once

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/plan/collectives.hpp"
#include "hta/runtime/leaf_statement.hpp"

namespace hta::detail {

/// From the leaves' partial results, in buffer 0, to the value, in buffer 1. It inherits the poison
/// of the absent tiles of `arrays`.
inline void plan_reduction(PlanBuilder& plan, std::span<Geometry* const> arrays, std::size_t bytes,
                           const Holders& holders) {
  const bool alone = plan.ranks() == 1;
  const BufferId partials = plan.bound(0, plan.rank());
  const BufferId result = plan.bound(1);
  if (holders.number_of(plan.rank()) < holders.count()) {
    plan.job(plan.rank(), alone ? Reduction::only_rank_step : Reduction::collect_step,
             copy_priority);
    plan.use(partials, Access::update);
    for (const Geometry* array : arrays) plan.local_job().use_absent_tiles(*array, Access::read);
  }
  if (!alone) {
    const Ending ending{Reduction::last_merge_step, result};
    const BufferId all =
        plan_all_reduce(plan, partials, {Reduction::merge_step, bytes, 1, &ending}, holders);
    if (all.number == result.number) return;
    plan.job(plan.rank(), Reduction::conclude_step, copy_priority).read(all);
  }
  plan.write(result);
}

HTA_ENTRY BufferRef run_reduction(LeafStatement&& leaves, Reduction* owned) {
  Shared<Kernels> kernels = share_kernels(owned);
  const std::size_t bytes = owned->collected_bytes();
  Bindings bindings{runtime_of(leaves.target), leaves.name, 0, kernels};
  bindings.buffers.resize(2);
  bindings.buffers[0] = leaves.shared = make_buffer(bytes);
  bindings.wait = leaves.wait ? Bindings::Wait::kernels : Bindings::Wait::no;
  Holders holders(leaves.target.layout());
  const bool target_has_gaps = !leaves.target.layout().exists.empty();
  run_leaves(std::move(leaves), std::move(kernels));

  // NOLINTNEXTLINE(bugprone-use-after-move): it keeps its sources
  for (const Source& source : leaves.sources) {
    if (!source.view.layout().exists.empty()) bindings.add(source.view);
  }
  // Any rank may have the poison of absent tiles.
  if (target_has_gaps || !bindings.arrays.empty()) holders = Holders(bindings.runtime.ranks());
  PlanKey key = PlanKey("reduction").add(bytes);
  holders.describe(key);
  for (const Geometry* array : bindings.arrays) key.add(array->hash());
  submit(
      bindings, [&](PlanBuilder& plan) { plan_reduction(plan, bindings.arrays, bytes, holders); },
      &key);
  return std::move(bindings.buffers[1]);
}

HTA_ENTRY BufferRef compute_value(Runtime& runtime, std::initializer_list<const BufferRef*> inputs,
                                  Shared<Kernels> kernel) {
  Bindings bindings{.runtime = runtime,
                    .name = "arithmetic on futures",
                    .kernels = std::move(kernel),
                    .local = true};
  bindings.buffers.reserve(inputs.size() + 1);
  bindings.buffers.resize(1);
  for (const BufferRef* input : inputs) {
    if (*input) bindings.buffers.push_back(*input);
  }
  const auto planner = [&](PlanBuilder& plan) {
    plan.job(plan.rank(), 0, copy_priority).write(plan.bound(0));
    for (int k = 1; k < std::ssize(bindings.buffers); ++k) plan.read(plan.bound(k));
  };
  submit(bindings, planner, &PlanKey("value").add(bindings.buffers.size()));
  Buffer& result = *bindings.buffers[0];
  for (std::size_t k = 1; k < bindings.buffers.size(); ++k)
    result.first_delivery = std::min(result.first_delivery, bindings.buffers[k]->delivered_from());
  return bindings.buffers[0];
}

}  // namespace hta::detail
