#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "hta/linalg/gemv.hpp"
#include "hta/linalg/summa_plan.hpp"

namespace hta::detail {

struct ProductOptions {
  bool overwrite = false;  ///< C's old values are ignored.
  Mask mask{};
  index_t lookahead = 0;  ///< This many leading columns of C are on the critical path.
};

/// The blocks of one factor that this rank's tasks read, each packed once.
struct PackedBlock {
  const Strip* strip;
  PacketRef packet;
};

template <class T>
std::vector<PackedBlock> share_panel(MatrixStep& step, const SummaPlan& plan, int side,
                                     const Strip& depth, index_t lookahead) {
  using Kernel = DefaultKernel<T>;
  const auto share = (side == 0) == plan.target().column_major()
                         ? &MatrixStep::share<T, Kernel::height>
                         : &MatrixStep::share<T, Kernel::width>;
  std::vector<PackedBlock> blocks;
  for (const Strip& strip : plan.strips(side)) {
    const bool critical = side == 0 ? lookahead > 0 : strip.begin < lookahead;
    PacketRef packet = (step.*share)(
        plan.factor(side), strip, depth, plan.factor_owner(side, strip, depth),
        plan.readers(side, strip, depth), critical ? urgency::critical : urgency::feeding);
    if (packet) blocks.push_back({&strip, std::move(packet)});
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
  for (const auto& [column, b] : right) {
    for (const auto& [row, a] : left) {
      if (plan.owner(*row, *column) != step.rank()) continue;
      if (!plan.contributes(*row, *column, depth)) continue;
      TaskBuilder task =
          step.task(column->begin < options.lookahead ? urgency::critical : urgency::bulk);
      const BlockHandle handle = plan.target().use(
          task, *row, *column, options.overwrite ? Access::overwrite : Access::update);
      const Mask mask = plan.mask(*row, *column);
      task.read(a).read(b).submit([=, first = (flip ? b : a).get(), second = (flip ? a : b).get(),
                                   size = length(depth),
                                   overwrite = options.overwrite](Frame& frame) {
        const auto c = flip ? handle.open<T>(frame).transposed() : handle.open<T>(frame);
        const T* x = first->template as<T>();
        const T* y = second->template as<T>();
        if (overwrite) return DefaultKernel<T>::multiply(alpha, x, y, size, true, c);
        multiply_masked(alpha, x, y, size, flip ? mask.transposed() : mask, c);
      });
    }
  }
  index_t extent = 0;
  for (const PackedBlock& block : left) extent += length(*block.strip);
  for (const PackedBlock& block : right) extent += length(*block.strip);
  step.charge_panels(extent * length(depth) * sizeof(T));
  step.finish_writes();
}

/// Sets its last argument to a product of the other two.
template <class T>
using ThinKernel = void (*)(MatrixRef<const T>, MatrixRef<const T>, MatrixRef<T>);

template <class T>
PacketRef partial_product(MatrixStep& step, const MatrixView& a, const Strip& row,
                          const Strip& depth, const PacketRef& x, index_t width,
                          ThinKernel<T> kernel) {
  PacketRef partial = make_packet(length(row) * width * sizeof(T));
  TaskBuilder task = step.task(urgency::bulk);
  const BlockHandle handle = a.use(task, row, depth, Access::read);
  task.read(x).write(partial).submit([=, in = x.get(), out = partial.get()](Frame& frame) {
    const auto block = handle.open<const T>(frame);
    frame.allocate(*out, block.rows * width * sizeof(T));
    kernel(block, MatrixRef<T>::by_columns(in->as<T>(), block.columns, width),
           MatrixRef<T>::by_columns(out->as<T>(), block.rows, width));
  });
  return partial;
}

template <class T>
void add_partial(MatrixStep& step, const MatrixView& c, const Strip& row, const Strip& column,
                 T alpha, const PacketRef& partial) {
  TaskBuilder task = step.task(urgency::feeding);
  const BlockHandle handle = c.use(task, row, column, Access::update);
  task.read(partial).submit([=, in = partial.get()](Frame& frame) {
    const auto block = handle.open<T>(frame);
    const T* term = in->as<T>();
    for (index_t j = 0; j < block.columns; ++j) {
      for (index_t i = 0; i < block.rows; ++i) block(i, j) += alpha * *term++;
    }
  });
}

/// One step for a C of few columns: A stays, its owners multiply, and only B and the products move.
template <class T>
void thin_product(const SummaPlan& plan, const Strip& depth, T alpha,
                  ThinKernel<T> kernel = thin_gemm<T>) {
  MatrixStep step("matmul", plan.target(), plan.hash());
  RankGroup workers;
  for (const Strip& row : plan.strips(0)) {
    if (plan.factor_present(0, row, depth)) add_rank(workers, plan.factor_owner(0, row, depth));
  }
  for (const Strip& column : plan.strips(1)) {
    if (!plan.factor_present(1, column, depth)) continue;
    const PacketRef x =
        step.share<T, 1>(plan.factor(1), column, depth, plan.factor_owner(1, column, depth),
                         workers, urgency::feeding);
    for (const Strip& row : plan.strips(0)) {
      const int worker = plan.factor_owner(0, row, depth);
      const int owner = plan.owner(row, column);
      if (worker != step.rank() && owner != step.rank()) continue;
      if (!plan.factor_present(0, row, depth)) continue;
      const std::size_t bytes = length(row) * length(column) * sizeof(T);
      const PacketRef partial =
          worker == step.rank()
              ? partial_product<T>(step, plan.factor(0), row, depth, x, length(column), kernel)
              : step.receive(worker, bytes);
      step.charge(bytes);
      if (owner == step.rank()) {
        add_partial(step, plan.target(), row, column, alpha, partial);
      } else {
        step.send(partial, owner);
      }
    }
  }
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
  const bool thin = options.mask.keep == Mask::Keep::all && (width == 1 || 4 * width <= deepest);
  const SummaPlan plan = thin && width < c.extent(1)
                             ? SummaPlan(c.transposed(), b.transposed(), a.transposed(), {})
                             : SummaPlan(c, a, b, options.mask);
  if (options.overwrite && (thin || !plan.first_step_covers_target())) {
    clear_matrix<T>(c);
    options.overwrite = false;
  }
  for (const Strip& depth : plan.depths()) {
    thin ? thin_product(plan, depth, alpha) : panel_product(plan, depth, alpha, options);
    options.overwrite = false;
  }
}

}  // namespace hta::detail
