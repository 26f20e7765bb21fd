#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "hta/linalg/factor_block.hpp"
#include "hta/linalg/summa_plan.hpp"
#include "hta/linalg/thin_product.hpp"

namespace hta::detail {

struct ProductOptions {
  bool overwrite = false;  ///< C's old values are ignored.
  Mask mask{};
  index_t lookahead = 0;  ///< This many leading columns of C are on the critical path.
};

template <class T>
std::vector<FactorBlock> share_panel(MatrixStep& step, const SummaPlan& plan, int side,
                                     const Strip& depth, index_t lookahead) {
  using Kernel = DefaultKernel<T>;
  const auto share = (side == 0) == plan.target().column_major()
                         ? &MatrixStep::share<T, Kernel::height>
                         : &MatrixStep::share<T, Kernel::width>;
  const MatrixView& factor = plan.factor(side);
  std::vector<FactorBlock> blocks;
  for (const Strip& strip : plan.strips(side)) {
    const int owner = plan.factor_owner(side, strip, depth);
    const RankGroup readers = plan.readers(side, strip, depth);
    if (lookahead == 0 && plan.read_by_few(side) && is_only(readers, owner)) {
      if (owner == step.rank()) blocks.push_back({&factor, &strip, nullptr});
      continue;
    }
    const bool critical = side == 0 ? lookahead > 0 : strip.begin < lookahead;
    PacketRef packet = (step.*share)(factor, strip, depth, owner, readers,
                                     critical ? urgency::critical : urgency::feeding);
    if (packet) blocks.push_back({&factor, &strip, std::move(packet)});
  }
  return blocks;
}

/// One step of SUMMA: C stays, and one panel of each factor goes to the ranks that need it.
template <class T>
void panel_product(const SummaPlan& plan, const Strip& depth, T alpha,
                   const ProductOptions& options) {
  MatrixStep step("matmul", plan.target(), plan.hash());
  const auto left = share_panel<T>(step, plan, 0, depth, options.lookahead);
  const auto right = share_panel<T>(step, plan, 1, depth, options.lookahead);
  const bool flip = !plan.target().column_major();
  for (const FactorBlock& b : right) {
    for (const FactorBlock& a : left) {
      const Strip& row = *a.strip;
      const Strip& column = *b.strip;
      if (plan.owner(row, column) != step.rank()) continue;
      if (!plan.contributes(row, column, depth)) continue;
      TaskBuilder task =
          step.task(column.begin < options.lookahead ? urgency::critical : urgency::bulk);
      const BlockHandle handle = plan.target().use(
          task, row, column, options.overwrite ? Access::overwrite : Access::update);
      const SliverHandle first = (flip ? b : a).use(task, depth);
      const SliverHandle second = (flip ? a : b).use(task, depth);
      task.submit([first, second, alpha, mask = plan.mask(row, column), size = length(depth),
                   handle, flip, overwrite = options.overwrite](Frame& frame) {
        using Kernel = DefaultKernel<T>;
        const auto c = flip ? handle.open<T>(frame).transposed() : handle.open<T>(frame);
        const T* x = first.open<T, Kernel::height>(frame);
        const T* y = second.open<T, Kernel::width>(frame);
        if (overwrite) return Kernel::multiply(alpha, x, y, size, true, c);
        multiply_masked(alpha, x, y, size, flip ? mask.transposed() : mask, c);
      });
    }
  }
  index_t extent = 0;
  for (const FactorBlock& block : left) extent += block.packet ? length(*block.strip) : 0;
  for (const FactorBlock& block : right) extent += block.packet ? length(*block.strip) : 0;
  step.charge_panels(extent * length(depth) * sizeof(T));
  step.finish_writes();
}

template <class T>
void clear_matrix(const MatrixView& c) {
  MatrixStep step("matmul", c);
  const std::vector<Part> columns = c.leaves(1);
  for (const Part& row : c.leaves(0)) {
    if (!c.may_own(0, row.tile)) continue;
    for (const Part& column : columns) {
      if (c.owner(row.tile, column.tile) != step.rank()) continue;
      if (!c.present(row.tile, column.tile)) continue;
      TaskBuilder task = step.task();
      const BlockHandle handle =
          c.use(task, {row.begin, row.end}, {column.begin, column.end}, Access::overwrite);
      task.submit([handle](Frame& frame) { scale_matrix(0, handle.open<T>(frame)); });
    }
  }
  step.finish_writes();
}

/// C += alpha A B, one statement for each strip of the summed axis, so that temporary memory is a
/// few panels. C overlaps neither factor, and has every tile to which they contribute.
template <BlasScalar T>
void accumulate_product(const MatrixView& c, std::type_identity_t<T> alpha, const MatrixView& a,
                        const MatrixView& b, ProductOptions options = {}) {
  if (c.empty()) return;
  index_t deepest = 0;
  for (const Strip& depth : common_strips({a.leaves(1), b.leaves(0)}, max_depth)) {
    deepest = std::max(deepest, length(depth));
  }
  const index_t width = std::min(c.extent(0), c.extent(1));
  const index_t breadth = std::max(c.extent(0), c.extent(1));
  const bool whole = options.mask.keep == Mask::Keep::all;
  const bool long_sum = whole && breadth <= 1024 && a.extent(1) >= 64 * breadth;
  const bool thin = long_sum || (whole && (width == 1 || 4 * width <= deepest));
  const SummaPlan plan = thin && width < c.extent(1)
                             ? SummaPlan(c.transposed(), b.transposed(), a.transposed(), {})
                             : SummaPlan(c, a, b, options.mask);
  if (options.overwrite && (thin || !plan.first_step_covers_target())) {
    clear_matrix<T>(c);
    options.overwrite = false;
  }
  if (long_sum) return long_product(plan, alpha);
  for (const Strip& depth : plan.depths()) {
    thin ? thin_product(plan, depth, alpha) : panel_product(plan, depth, alpha, options);
    options.overwrite = false;
  }
}

}  // namespace hta::detail
