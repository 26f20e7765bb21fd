#pragma once

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

#include "hta/linalg/borrowed_rows.hpp"
#include "hta/linalg/getrf.hpp"
#include "hta/linalg/substitution.hpp"
#include "hta/runtime/bindings.hpp"

namespace hta::detail {

/// The row swaps of one step, on every rank: row j goes with row `swaps[j]`, both counted from the
/// step's first row. Tasks read them; the program never waits for them.
using Swaps = BufferRef;

template <class T>
MatrixRef<T> find_row(const RowBlocks<T>& blocks, index_t row) {
  const RowBlock<T>& block = *std::prev(std::partition_point(
      blocks.begin(), blocks.end(), [&](const RowBlock<T>& each) { return each.first <= row; }));
  return block.rows.row_range(row - block.first, row - block.first + 1);
}

template <class T>
void apply_swaps(const RowBlocks<T>& blocks, const Buffer& swaps) {
  if (blocks.empty()) return;
  std::vector<std::pair<MatrixRef<T>, MatrixRef<T>>> pairs;
  pairs.reserve(swaps.size / sizeof(index_t));
  bool contiguous = true;
  for (index_t j = 0; j < static_cast<index_t>(swaps.size / sizeof(index_t)); ++j) {
    const index_t other = swaps.as<index_t>()[j];
    if (other == j) continue;
    const auto& [upper, lower] = pairs.emplace_back(find_row(blocks, j), find_row(blocks, other));
    contiguous = contiguous && upper.column_stride == 1 && lower.column_stride == 1;
  }
  const index_t width = blocks.front().rows.columns;
  if (!contiguous) {
    for (index_t j = 0; j < width; ++j) {
      for (const auto& [upper, lower] : pairs) std::swap(upper(0, j), lower(0, j));
    }
    return;
  }
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    prefetch_run(pairs[std::min(k + 2, pairs.size() - 1)].second.data, width);
    std::swap_ranges(pairs[k].first.data, pairs[k].first.data + width, pairs[k].second.data);
  }
}

/// Factors rows that lie in several blocks as one panel. Any rows between them are zero. `pivots`
/// may be null.
template <class T>
void factor_blocks(Frame& frame, const RowBlocks<T>& blocks, index_t* pivots,
                   index_t first_column) {
  std::vector<index_t> starts{0};
  for (const RowBlock<T>& block : blocks) starts.push_back(starts.back() + block.rows.rows);
  const index_t columns = blocks.back().rows.columns;
  const MatrixRef<T> panel = scratch_matrix<T>(frame, starts.back(), columns);
  for (std::size_t k = 0; k < blocks.size(); ++k)
    copy_matrix(blocks[k].rows, panel.row_range(starts[k], starts[k + 1]));
  PanelLu<T>::factor(panel, pivots, first_column);
  for (std::size_t k = 0; k < blocks.size(); ++k)
    copy_matrix(panel.row_range(starts[k], starts[k + 1]), blocks[k].rows);
  for (index_t j = 0; pivots != nullptr && j < columns; ++j) {
    const auto k = std::ranges::upper_bound(starts, pivots[j]) - starts.begin() - 1;
    pivots[j] += blocks[k].first - starts[k];
  }
}

/// The bindings of a step that borrows rows. Its buffer 0 is the swaps.
template <class T, class... Work>
Bindings borrowing_bindings(const char* name, std::initializer_list<const MatrixView*> matrices,
                            const Swaps& swaps, Work... work) {
  Bindings bindings =
      step_bindings(name, matrices, blas_kernels(move_loan<T, false>, move_loan<T, true>, work...));
  bindings.buffers.push_back(swaps);
  return bindings;
}

/// Reads the swaps of the step that starts at row `first` from its leaf of the pivots, and checks
/// them against the number of `rows`.
inline Swaps recall_swaps(const MatrixView& pivots, index_t first, index_t rows) {
  Bindings bindings = step_bindings(
      "lu_solve", {&pivots}, kernel_table([first, rows](Frame& frame) {
        const auto in = frame.take<BlockHandle>().open<const index_t>(frame);
        auto* out =
            reinterpret_cast<index_t*>(frame.allocate(frame.buffer(0), in.rows * sizeof(index_t)));
        for (index_t j = 0; j < in.rows; ++j) {
          if (in(j, 0) < first + j || in(j, 0) >= rows) {
            fail("pivots[", first + j, "] is ", in(j, 0), ", not a row from ", first + j, " to ",
                 rows - 1);
          }
          out[j] = in(j, 0) - first;
        }
      }));
  bindings.buffers.resize(1);
  submit(bindings, [&](PlanBuilder& plan) {
    const BufferId swaps = plan.bound(0, pivots.first_owner(), pivots.extent(0) * sizeof(index_t));
    if (plan.job(pivots.first_owner(), 0, urgency::feeding).write(swaps).is_local())
      plan.pass(pivots.use(plan, Access::read));
    plan.share(swaps);
  });
  return bindings.buffers[0];
}

/// Has kernel `record` write the swaps into `pivots`.
[[gnu::noinline]] inline void record_swaps(PlanBuilder& plan, BufferId swaps, int record,
                                           const MatrixView& pivots) {
  if (plan.job(pivots.first_owner(), record).read(swaps).is_local())
    plan.pass(pivots.use(plan, Access::overwrite));
  plan.writes(pivots.view());
}

/// That kernel, for the step that starts at row `first`.
inline auto swap_recorder(index_t first) {
  return [first](Frame& frame) {
    const auto out = frame.take<BlockHandle>().open<index_t>(frame);
    for (index_t j = 0; j < out.rows; ++j) out(j, 0) = first + frame.buffer(0).as<index_t>()[j];
  };
}

/// One job factors the panel, and all ranks get its swaps.
[[gnu::noinline]] inline void plan_panel(PlanBuilder& plan, const MatrixView& panel,
                                         const MatrixView& pivots) {
  const BufferId swaps = plan.bound(0, panel.first_owner(), panel.extent(1) * sizeof(index_t));
  for (const Part& column : panel.own_leaves(1))
    plan_borrowing(plan, panel, column, swaps, 0, urgency::critical, [] {});
  plan.share(swaps);
  record_swaps(plan, swaps, Borrowing::work + 1, pivots);
  plan.writes(panel.view());
}

/// Factors a panel within one column of leaves, with partial pivoting. `first` is its first row in
/// the matrix, and `pivots` its leaf of the pivots.
template <class T>
Swaps factor_panel(const MatrixView& panel, index_t first, const MatrixView& pivots) {
  const auto factor = [width = panel.extent(1), column = panel.array_index(1, 0)](Frame& frame) {
    std::byte* swaps = frame.allocate(frame.buffer(0), width * sizeof(index_t));
    factor_blocks(frame, open_borrowed_rows<T>(frame), reinterpret_cast<index_t*>(swaps), column);
  };
  Bindings bindings =
      borrowing_bindings<T>("lu_factor", {&panel, &pivots}, nullptr, factor, swap_recorder(first));
  submit(bindings, [&](PlanBuilder& plan) { plan_panel(plan, panel, pivots); });
  return bindings.buffers[0];
}

inline index_t count_of(const Swaps& swaps) {
  return static_cast<index_t>(swaps->expected / sizeof(index_t));
}

/// Applies swaps to the rows of X.
template <class T>
void swap_rows(const MatrixView& X, const Swaps& swaps, int priority) {
  if (X.empty()) return;
  Bindings bindings = borrowing_bindings<T>("row swaps", {&X}, swaps, [](Frame& frame) {
    apply_swaps(open_borrowed_rows<T>(frame), frame.buffer(0));
  });
  submit(bindings, [&](PlanBuilder& plan) {
    const BufferId bound = plan.bound(0);
    for (const Part& column : X.own_leaves(1))
      plan_borrowing(plan, X, column, bound, count_of(swaps), priority, [] {});
    plan.writes(X.view());
  });
}

/// The same, and while the top rows of X are in the cache, solves for them with the unit lower
/// triangle of `block`. They lie in one leaf.
template <class T>
void swap_and_solve(const MatrixView& X, const Swaps& swaps, const MatrixView& block) {
  if (X.empty()) return;
  Bindings bindings = borrowing_bindings<T>(
      "row swaps and solve", {&X, &block}, swaps, [size = block.extent(0)](Frame& frame) {
        const RowBlocks<T> blocks = open_borrowed_rows<T>(frame);
        apply_swaps(blocks, frame.buffer(0));
        if (!blocks.empty())
          frame.take<BlockSolver>()(frame, blocks.front().rows.row_range(0, size));
      });
  submit(bindings, [&](PlanBuilder& plan) {
    const BufferId bound = plan.bound(0);
    const auto add_solver = [&] {
      plan.pass(BlockSolver(plan, block, {.lower = true, .unit = true}));
    };
    for (const Part& column : X.own_leaves(1)) {
      plan_borrowing(plan, X, column, bound, count_of(swaps),
                     column.begin == 0 ? urgency::critical : urgency::feeding, add_solver);
    }
    offer_to_top_row(plan, block, X);
    plan.writes(X.view());
  });
}

}  // namespace hta::detail
