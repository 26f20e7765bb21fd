#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "hta/fft/block.hpp"
#include "hta/fft/passes.hpp"
#include "hta/fft/sweep.hpp"

// Transforms along axes that are short enough for one task to hold whole pencils.

namespace hta::detail::fourier {

/// The plans that a context has used lately.
template <class P>
class PlanCache {
 public:
  std::shared_ptr<const Plan<P>> get(index_t length, Direction direction) {
    constexpr std::size_t capacity = 32;
    const std::pair key{length, direction};
    if (const auto found = plans_.find(key); found != plans_.end()) return found->second;
    if (plans_.size() == capacity) plans_.clear();
    return plans_[key] = std::make_shared<const Plan<P>>(length, direction);
  }

 private:
  std::map<std::pair<index_t, Direction>, std::shared_ptr<const Plan<P>>> plans_;
};

/// Large blocks prefetch best, but what is copied for a block should stay in the last-level cache:
/// parcels, received boxes, and the operands of an expression that lie in several tiles.
inline index_t block_bytes(const Pass& pass, const Input& input, const Layout& target) {
  bool copies = !is_local(pass, target) || (target.ranks > 1 && !input.view().is_whole());
  for (int d = 0; d < target.rank; ++d) {
    const Layout& source = input.view().layout();
    copies = copies || (input.bind && source.tiles[d] > 1 && pass.transforms(d));
  }
  return (copies ? 2 : 16) << 20;
}

template <class P>
void run_pass(const Pass& pass, const Input& input, const Selection& target, Direction direction) {
  const Layout& layout = target.layout();
  auto& cache = target.runtime().attachment<PlanCache<P>>();
  SheetPlans<P> plans{pass.axes};
  if (pass.rows) plans.rows = cache.get(layout.shape[pass.axes.fast], direction);
  if (pass.columns) plans.columns = cache.get(layout.shape[pass.axes.slow], direction);
  const auto work = [plans](const Region& box, const Elements& from, const Elements& to) {
    BlockKernel<P>(plans, from, to).run(box);
  };
  const Layout* source = input.view().is_whole() ? &input.view().layout() : nullptr;
  const index_t elements = block_bytes(pass, input, layout) / target.store->type().size;
  Sweep(input, target, plan_blocks(pass, source, layout, elements), pass.axes.fast, pass.rows, work)
      .run();
  Outlet::settle(target, Access::update);
}

/// The first pass reads the input and the others work in the target, so no other array is needed.
template <class P>
void transform_short(const Input& input, const Selection& target, const std::vector<int>& axes,
                     Direction direction) {
  const Selection& lead = input.view();
  const Point leaves = tile_grid(lead.layout(), lead.mapping, lead.layout().leaf_level());
  const std::vector<Pass> passes =
      plan_passes(order_axes(axes, leaves, target.layout()), target.layout());
  bool reads_target = false;
  for (const Source& source : input.sources) {
    reads_target = reads_target || source.view.store == target.store;
  }
  Outlet::settle(target, reads_target ? Access::update : Access::overwrite);
  const Input partial{{Source{target}}};
  for (const Pass& pass : passes) {
    run_pass<P>(pass, &pass == &passes.front() ? input : partial, target, direction);
  }
}

}  // namespace hta::detail::fourier
