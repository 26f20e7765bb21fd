#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "hta/runtime/collectives.hpp"
#include "hta/runtime/for_each_leaf.hpp"

namespace hta::detail {

/// The steps of a reduction. `run` keeps a partial result for each leaf, `collect` turns this
/// rank's into a packet, `merge` joins packets, and `conclude` turns the last into the value.
/// The value must not depend on which rank had which leaves.
class Reduction : public LeafKernel, public Merger {
 public:
  /// For a dry run: the size of the packet that `collect` makes.
  virtual std::size_t collected_bytes() const { return 0; }
  virtual void collect(Frame& frame, Packet& out) const = 0;
  virtual void conclude(Frame& frame, const Packet& all, Packet& out) const = 0;
};

/// The packet that will hold the value on every rank.
[[gnu::noinline]] inline PacketRef run_reduction(LeafStatement leaves, Reduction* owned) {
  const std::shared_ptr<LeafKernel> kernel = share(owned);
  const Reduction& reduction = *owned;
  Runtime& runtime = leaves.target.runtime();
  const char* name = leaves.name;
  const bool wait = leaves.wait;
  const PacketRef partials = make_packet();
  std::vector<Selection> with_holes;
  for (const Source& source : leaves.sources) {
    if (!source.view.layout().exists.empty()) with_holes.push_back(source.view);
  }
  leaves.shared = partials;
  run_leaves(std::move(leaves), kernel);

  partials->expected = reduction.collected_bytes();
  Statement statement(runtime, name);
  statement.keep(kernel);
  PacketRef result = make_packet();
  const auto conclude = [&reduction, out = result.get()](Frame& frame, const Packet& all) {
    reduction.conclude(frame, all, *out);
  };
  TaskBuilder local = statement.task(copy_priority);
  local.use(partials, Access::update);
  for (const Selection& view : with_holes) local.use_holes(*view.store, Access::read);
  const bool alone = runtime.ranks() == 1;
  if (alone) local.write(result);
  local.submit([&reduction, mine = partials.get(), alone, conclude](Frame& frame) {
    reduction.collect(frame, *mine);
    if (alone) conclude(frame, *mine);
  });
  if (!alone) {
    const PacketRef all = all_reduce(statement, partials, reduction);
    statement.task(copy_priority)
        .read(all)
        .write(result)
        .submit([conclude, merged = all.get()](Frame& frame) { conclude(frame, *merged); });
  }
  if (wait) statement.finish_kernels();
  return result;
}

}  // namespace hta::detail
