#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "hta/fft/block.hpp"
#include "hta/fft/block_loop.hpp"
#include "hta/fft/passes.hpp"

// Transforms along axes that are short enough for one task to hold whole pencils.

namespace hta::detail::fourier {

/// A `Line(length, choices...)`: from the context's cache, if it has been used lately.
template <class Line, class... Choices>
std::shared_ptr<const Line> cached_line(Runtime& runtime, index_t length, Choices... choices) {
  PlanCache& cache = runtime.plans();
  PlanKey key = PlanKey("fft").add(type_hash<Line>).add(length);
  (key.add(static_cast<int>(choices)), ...);
  if (auto known = cache.find<Line>(key)) return known;
  auto made = std::make_shared<Line>(length, choices...);
  // Bluestein's tables, for a length with a large prime factor, take up to this much.
  cache.keep(key, made, 6 * length * sizeof(typename Line::Complex), runtime.pool().used());
  return made;
}

/// Large blocks prefetch best, but what is copied for a block should stay in the last-level cache:
/// what is written back, received boxes, and the operands of an expression that lie in several
/// tiles.
inline index_t block_bytes(const Pass& pass, const Input& input, const Layout& target) {
  const Layout& source = input.view().layout();
  const bool fetches = !input.view().is_whole() || !is_local(pass, source);
  bool copies = !is_local(pass, target) || (target.ranks > 1 && fetches);
  for (int d = 0; d < target.dims; ++d) {
    copies = copies || (input.bind && source.tiles[d] > 1 && pass.transforms(d));
  }
  return (copies ? 2 : 16) << 20;
}

template <class P>
void run_pass(const Pass& pass, const Input& input, const Selection& target, Direction direction) {
  const Layout& layout = target.layout();

  SheetTransforms<P> plans{pass.axes};
  if (pass.rows)
    plans.rows =
        cached_line<LineTransform<P>>(runtime_of(target), layout.shape[pass.axes.fast], direction);
  if (pass.columns)
    plans.columns =
        cached_line<LineTransform<P>>(runtime_of(target), layout.shape[pass.axes.slow], direction);
  const auto work = [plans](const AnyBox& box, const Elements& from, const Elements& to) {
    BlockKernel<P>(plans, from, to).run(box);
  };
  const Layout* source = input.view().is_whole() ? &input.view().layout() : nullptr;
  const index_t elements = block_bytes(pass, input, layout) / target.array()->element();
  run_blocks(input, target, plan_blocks(pass, source, layout, elements), pass.axes.fast, pass.rows,
             work);
  settle(target, Access::update);
}

/// Where pass `k` writes: the target, unless its result would travel there only to be fetched again
/// by the next pass. Then it is an array in which the result stays where it is computed.
inline Selection destination(const std::vector<Pass>& passes, std::size_t k,
                             const Selection& source, const Selection& target) {
  const Layout& home = target.layout();
  if (k + 1 == passes.size() || is_local(passes[k], home) || is_local(passes[k + 1], home))
    return target;
  const bool stays = source.is_whole() && is_local(passes[k], source.layout());
  const auto layout = std::make_shared<Layout>(stays ? joined_tiles(passes[k], source.layout())
                                                     : transposed_tiles(passes[k], home));
  layout->order = home.order;
  layout->seal();
  return make_array(runtime_of(target), layout, state_of(target).type(), {.zeros = false});
}

/// The first pass reads the input, and each of the others what the one before it wrote.
template <class P>
void transform_short(Input input, const Selection& target, const std::vector<int>& axes,
                     Direction direction) {
  const Layout& lead = input.view().layout();
  const Point leaves = tile_grid(lead, input.view().mapping(), lead.leaf_level());
  const std::vector<Pass> passes =
      plan_passes(order_axes(axes, leaves, target.layout()), target.layout());
  for (std::size_t k = 0; k < passes.size(); ++k) {
    const Selection into = destination(passes, k, input.view(), target);
    const bool in_place = std::ranges::any_of(
        input.sources, [&](const Source& source) { return source.view.array() == into.array(); });
    if (k == 0 || !in_place) settle(into, in_place ? Access::update : Access::overwrite);
    run_pass<P>(passes[k], input, into, direction);
    input = {{Source{into}}};
  }
}

}  // namespace hta::detail::fourier
