#pragma once

#include <algorithm>
#include <vector>

#include "hta/linalg/borrowed_rows.hpp"
#include "hta/linalg/getrf.hpp"
#include "hta/linalg/substitution.hpp"
#include "hta/runtime/collectives.hpp"

namespace hta::detail {

/// The row swaps of one step, on every rank: row j goes with row `swaps[j]`, both counted from the
/// step's first row. Tasks read them; the program never waits for them.
using Swaps = PacketRef;

template <class T>
MatrixRef<T> find_row(const RowBlocks<T>& blocks, index_t row) {
  const RowBlock<T>& block = *std::prev(std::partition_point(
      blocks.begin(), blocks.end(), [&](const RowBlock<T>& each) { return each.first <= row; }));
  return block.rows.row_range(row - block.first, row - block.first + 1);
}

template <class T>
void apply_swaps(const RowBlocks<T>& blocks, const Packet& swaps) {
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

/// Factors rows that lie in several blocks as one panel. `pivots` may be null.
template <class T>
void factor_blocks(Frame& frame, const RowBlocks<T>& blocks, index_t* pivots,
                   index_t first_column) {
  const index_t rows = blocks.back().first + blocks.back().rows.rows;
  const index_t columns = blocks.back().rows.columns;
  const index_t stride = PanelLu<T>::padded(rows);
  T* memory = reinterpret_cast<T*>(frame.scratch(stride * columns * sizeof(T)));
  const MatrixRef<T> panel{memory, rows, columns, 1, stride};
  for (const auto& [first, block] : blocks) {
    copy_matrix(block, panel.row_range(first, first + block.rows));
  }
  PanelLu<T>::factor(panel, pivots, first_column);
  for (const auto& [first, block] : blocks) {
    copy_matrix(panel.row_range(first, first + block.rows), block);
  }
}

/// Writes the swaps of the step that starts at row `first` into its leaf of the pivots.
inline void record_swaps(MatrixStep& step, const Swaps& swaps, index_t first,
                         const MatrixView& pivots) {
  step.wrote(pivots.view());
  if (pivots.first_owner() != step.rank()) return;
  TaskBuilder task = step.task();
  const BlockHandle handle = pivots.use(task, Access::overwrite);
  task.read(swaps).submit([=, in = swaps.get()](Frame& frame) {
    const auto out = handle.open<index_t>(frame);
    for (index_t j = 0; j < out.rows; ++j) out(j, 0) = first + in->as<index_t>()[j];
  });
}

/// The reverse of `record_swaps`; checks the pivots against the number of `rows`.
inline Swaps recall_swaps(const MatrixView& pivots, index_t first, index_t rows) {
  Statement statement(pivots.runtime(), "lu_solve", pivots.hash());
  const int root = pivots.first_owner();
  const Swaps swaps = make_packet(pivots.extent(0) * sizeof(index_t));
  if (root == statement.rank()) {
    TaskBuilder task = statement.task(urgency::feeding);
    const BlockHandle handle = pivots.use(task, Access::read);
    task.write(swaps).submit([=, out = swaps.get()](Frame& frame) {
      const auto in = handle.open<const index_t>(frame);
      frame.allocate(*out, in.rows * sizeof(index_t));
      for (index_t j = 0; j < in.rows; ++j) {
        if (in(j, 0) < first + j || in(j, 0) >= rows) {
          fail("pivots[", first + j, "] is ", in(j, 0), ", not a row from ", first + j, " to ",
               rows - 1);
        }
        out->as<index_t>()[j] = in(j, 0) - first;
      }
    });
  }
  return broadcast(statement, swaps, root);
}

/// Factors a panel within one column of leaves, with partial pivoting, as a single task. `first` is
/// its first row in the matrix, and `pivots` its leaf of the pivots.
template <class T>
Swaps factor_panel(const MatrixView& panel, index_t first, const MatrixView& pivots) {
  MatrixStep step("lu_factor", panel);
  Swaps swaps = make_packet(panel.extent(1) * sizeof(index_t));
  const auto submit = [&](TaskBuilder& task, const BorrowedRows<T>& rows) {
    task.write(swaps).submit([rows, out = swaps.get(), width = panel.extent(1),
                              column = panel.array_index(1, 0)](Frame& frame) {
      frame.allocate(*out, width * sizeof(index_t));
      factor_blocks(frame, rows.open(frame), out->as<index_t>(), column);
    });
  };
  for (const Part& column : panel.own_leaves(1)) {
    borrow_rows<T>(step, panel, column, nullptr, urgency::critical, submit);
  }
  swaps = broadcast(step, swaps, panel.first_owner());
  record_swaps(step, swaps, first, pivots);
  step.finish_writes();
  return swaps;
}

/// Applies swaps to the rows of X.
template <class T>
void swap_rows(const MatrixView& X, const Swaps& swaps, int priority) {
  if (X.empty()) return;
  MatrixStep step("row swaps", X);
  const auto submit = [&](TaskBuilder& task, const BorrowedRows<T>& rows) {
    task.submit([rows, in = swaps.get()](Frame& frame) { apply_swaps(rows.open(frame), *in); });
  };
  for (const Part& column : X.own_leaves(1)) {
    borrow_rows<T>(step, X, column, swaps, priority, submit);
  }
  step.finish_writes();
}

/// The same, and while the top rows of X are in the cache, solves for them with the unit lower
/// triangle of `block`. They lie in one leaf.
template <class T>
void swap_and_solve(const MatrixView& X, const Swaps& swaps, const MatrixView& block) {
  if (X.empty()) return;
  MatrixStep step("row swaps and solve", X, block.hash());
  bring_to_top_row(step, block, X);
  const auto submit = [&](TaskBuilder& task, const BorrowedRows<T>& rows) {
    const BlockSolver<T> solve(task, block, {.lower = true, .unit = true});
    task.submit([rows, solve, in = swaps.get(), size = block.extent(0)](Frame& frame) {
      const RowBlocks<T> blocks = rows.open(frame);
      apply_swaps(blocks, *in);
      solve(frame, blocks.front().rows.row_range(0, size));
    });
  };
  for (const Part& column : X.own_leaves(1)) {
    borrow_rows<T>(step, X, column, swaps, column.begin == 0 ? urgency::critical : urgency::feeding,
                   submit);
  }
  step.finish_writes();
}

}  // namespace hta::detail
