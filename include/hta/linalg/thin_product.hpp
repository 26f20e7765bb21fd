#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "hta/linalg/factor_block.hpp"
#include "hta/linalg/gemv.hpp"
#include "hta/linalg/summa_plan.hpp"

// Products whose C is much smaller than A. A stays, its owners multiply, and only B and the
// products move.

namespace hta::detail {

/// Sets its last argument to a product of the other two.
template <class T>
using ThinKernel = void (*)(MatrixRef<const T>, MatrixRef<const T>, MatrixRef<T>);

/// A block of A times `x`, added to `partial`, or in a new packet if that is null.
template <class T>
PacketRef partial_product(MatrixStep& step, const MatrixView& a, const Strip& row,
                          const Strip& depth, const FactorBlock& x, ThinKernel<T> kernel,
                          PacketRef partial = nullptr) {
  const index_t width = length(*x.strip);
  const bool adds = partial != nullptr;
  if (!adds) partial = make_packet(length(row) * width * sizeof(T));
  TaskBuilder task = step.task(urgency::bulk);
  const BlockHandle handle = a.use(task, row, depth, Access::read);
  const SliverHandle in = x.use(task, depth);
  task.use(partial, adds ? Access::update : Access::overwrite);
  task.submit([=, out = partial.get()](Frame& frame) {
    const auto block = handle.open<const T>(frame);
    const index_t size = block.rows * width;
    T* term = reinterpret_cast<T*>(adds ? frame.scratch(size * sizeof(T))
                                        : frame.allocate(*out, size * sizeof(T)));
    kernel(block, MatrixRef<const T>::by_columns(in.open<T, 1>(frame), block.columns, width),
           MatrixRef<T>::by_columns(term, block.rows, width));
    if (!adds) return;
    T* sum = out->as<T>();
    for (index_t k = 0; k < size; ++k) sum[k] += term[k];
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

/// The owners of A's blocks in one strip of the summed axis.
inline RankGroup thin_workers(const SummaPlan& plan, const Strip& depth) {
  RankGroup workers;
  for (const Strip& row : plan.strips(0)) {
    if (plan.factor_present(0, row, depth)) add_rank(workers, plan.factor_owner(0, row, depth));
  }
  return workers;
}

/// Gives `workers` a block of B. If it `may_stay` and only its owner needs it, it is not copied.
template <class T>
FactorBlock share_thin(MatrixStep& step, const SummaPlan& plan, const Strip& column,
                       const Strip& depth, const RankGroup& workers, bool may_stay) {
  const int root = plan.factor_owner(1, column, depth);
  FactorBlock x{&plan.factor(1), &column, nullptr};
  if (may_stay && is_only(workers, root)) return x;
  x.packet = step.share<T, 1>(*x.factor, column, depth, root, workers, urgency::feeding);
  if (x.packet) step.charge_panels(length(column) * length(depth) * sizeof(T));
  return x;
}

/// One step for a C of few columns.
template <class T>
void thin_product(const SummaPlan& plan, const Strip& depth, T alpha,
                  ThinKernel<T> kernel = thin_gemm<T>) {
  MatrixStep step("matmul", plan.target(), plan.hash());
  const RankGroup workers = thin_workers(plan, depth);
  for (const Strip& column : plan.strips(1)) {
    if (!plan.factor_present(1, column, depth)) continue;
    const FactorBlock x = share_thin<T>(step, plan, column, depth, workers, plan.read_by_few(1));
    for (const Strip& row : plan.strips(0)) {
      const int worker = plan.factor_owner(0, row, depth);
      const int owner = plan.owner(row, column);
      if (worker != step.rank() && owner != step.rank()) continue;
      if (!plan.factor_present(0, row, depth)) continue;
      const std::size_t bytes = length(row) * length(column) * sizeof(T);
      const PacketRef partial =
          worker == step.rank() ? partial_product<T>(step, plan.factor(0), row, depth, x, kernel)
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

/// A sum of products for one block of C, which goes to each rank that adds to it.
struct TravellingSum {
  int holder = -1;   ///< None, before the first term.
  PacketRef packet;  ///< On the holder.

  void move_to(int rank, MatrixStep& step, std::size_t bytes) {
    const int from = std::exchange(holder, rank);
    if (from == rank) return;
    if (from == step.rank() || rank == step.rank()) step.charge(bytes);
    if (from == step.rank()) step.send(std::exchange(packet, nullptr), rank);
    if (from >= 0 && rank == step.rank()) packet = step.receive(from, bytes);
  }
};

/// All steps for a C that is small beside the summed axis, as in transpose(X) X of a tall X. Terms
/// wait for those before them, so a term for each strip could take as much memory as A. Instead a
/// run of strips makes one term. Runs are independent and their ends follow from the leaves alone.
template <class T>
void long_product(const SummaPlan& plan, T alpha) {
  const index_t summed = plan.depths().back().end;
  const index_t breadth = std::max(plan.target().extent(0), plan.target().extent(1));
  // Then all the terms are the same small part of the factors as one run is of the work.
  const auto run = static_cast<index_t>(std::sqrt(static_cast<double>(summed * breadth)));
  std::vector<TravellingSum> sums(plan.strips(0).size() * plan.strips(1).size());
  for (const Strip& depth : plan.depths()) {
    MatrixStep step("matmul", plan.target(), plan.hash());
    const RankGroup workers = thin_workers(plan, depth);
    const bool ends_run = depth.end == summed || depth.end / run > depth.begin / run;
    auto next = sums.begin();
    for (const Strip& column : plan.strips(1)) {
      const FactorBlock x = plan.factor_present(1, column, depth)
                                ? share_thin<T>(step, plan, column, depth, workers, true)
                                : FactorBlock{};
      for (const Strip& row : plan.strips(0)) {
        TravellingSum& sum = *next++;
        const std::size_t bytes = length(row) * length(column) * sizeof(T);
        if (plan.contributes(row, column, depth)) {
          sum.move_to(plan.factor_owner(0, row, depth), step, bytes);
          if (sum.holder == step.rank()) {
            sum.packet =
                partial_product<T>(step, plan.factor(0), row, depth, x, thin_gemm<T>, sum.packet);
          }
        }
        if (!ends_run || sum.holder < 0) continue;
        sum.move_to(plan.owner(row, column), step, bytes);
        if (sum.packet) add_partial(step, plan.target(), row, column, alpha, sum.packet);
        sum = {};
      }
    }
    step.finish_writes();
  }
}

}  // namespace hta::detail
