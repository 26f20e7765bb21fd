#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "hta/linalg/step.hpp"

// Pivoting needs rows of one tile column that several ranks own, and which rows depends on data.
// So each rank lends them to the owner of the top row in one packet, and gets that packet back.

namespace hta::detail {

/// Adjacent rows of a column of tiles.
template <class T>
struct RowBlock {
  index_t first;
  MatrixRef<T> rows;
};

template <class T>
using RowBlocks = std::vector<RowBlock<T>>;

/// The rows that a sequence of swaps touches, in order; all rows if there is no sequence.
[[gnu::noinline]] inline std::vector<Interval> touched_rows(const Packet* swaps) {
  if (swaps == nullptr) return {{0, open_end}};
  const auto count = static_cast<index_t>(swaps->size / sizeof(index_t));
  std::vector<index_t> rows(swaps->as<index_t>(), swaps->as<index_t>() + count);
  std::sort(rows.begin(), rows.end());
  std::vector<Interval> touched{{0, count}};
  for (const index_t row : rows) {
    if (row >= touched.back().end) touched.push_back({row, row + 1});
  }
  return touched;
}

/// One rank's leaves of a column of tiles.
struct Holding {
  std::vector<Interval> leaves;
  std::vector<BlockHandle> handles;  ///< On that rank, for one task.
  Packet* loan = nullptr;            ///< Its touched rows, one after another.

  [[gnu::noinline]] Holding used_by(TaskBuilder& task, const MatrixView& matrix,
                                    const Interval& columns, Access access) const {
    Holding result = *this;
    for (const Interval& leaf : leaves) {
      result.handles.push_back(matrix.use(task, leaf, columns, access));
    }
    return result;
  }

  /// Visits each run of `rows` that it holds, with the leaf's number and the run's row in the loan.
  [[gnu::noinline]] index_t for_each_run(
      const std::vector<Interval>& rows,
      FunctionRef<void(std::size_t, const Interval&, index_t)> visit) const {
    index_t count = 0;
    std::size_t next = 0;
    for (std::size_t k = 0; k < leaves.size(); ++k) {
      while (next < rows.size() && rows[next].end <= leaves[k].begin) ++next;
      for (std::size_t r = next; r < rows.size() && rows[r].begin < leaves[k].end; ++r) {
        const Interval run{std::max(rows[r].begin, leaves[k].begin),
                           std::min(rows[r].end, leaves[k].end)};
        visit(k, run, count);
        count += length(run);
      }
    }
    return count;
  }

  /// For a dry run, which takes the pivots to be spread evenly over all `rows`.
  index_t expected_rows(const PacketRef& swaps, index_t rows) const {
    index_t held = 0;
    for (const Interval& leaf : leaves) held += length(leaf);
    return swaps ? held * static_cast<index_t>(swaps->expected / sizeof(index_t)) / rows : held;
  }

  template <class T>
  MatrixRef<T> lent(const Interval& run, index_t place, index_t width) const {
    return MatrixRef<T>::by_rows(loan->as<T>() + place * width, length(run), width);
  }

  /// Copies the rows into the loan, or back from it.
  template <class T>
  void copy(Frame& frame, const std::vector<Interval>& rows, index_t width, bool back) const {
    for_each_run(rows, [&](std::size_t k, const Interval& run, index_t place) {
      const auto own = handles[k].open<T>(frame).row_range(run.begin - leaves[k].begin,
                                                           run.end - leaves[k].begin);
      const auto away = lent<T>(run, place, width);
      back ? copy_matrix(away, own) : copy_matrix(own, away);
    });
  }
};

/// On the borrower: where its task finds the rows.
template <class T>
class BorrowedRows {
 public:
  BorrowedRows(Holding own, std::vector<Holding> others, const Packet* swaps, index_t width)
      : own_(std::move(own)), others_(std::move(others)), swaps_(swaps), width_(width) {}

  /// In order of their rows.
  RowBlocks<T> open(Frame& frame) const {
    RowBlocks<T> blocks;
    for (std::size_t k = 0; k < own_.leaves.size(); ++k) {
      blocks.push_back({own_.leaves[k].begin, own_.handles[k].template open<T>(frame)});
    }
    if (others_.empty()) return blocks;
    const std::vector<Interval> rows = touched_rows(swaps_);
    for (const Holding& other : others_) {
      other.for_each_run(rows, [&](std::size_t, const Interval& run, index_t place) {
        blocks.push_back({run.begin, other.lent<T>(run, place, width_)});
      });
    }
    std::sort(blocks.begin(), blocks.end(),
              [](const RowBlock<T>& a, const RowBlock<T>& b) { return a.first < b.first; });
    return blocks;
  }

 private:
  Holding own_;
  std::vector<Holding> others_;
  const Packet* swaps_;
  index_t width_;
};

template <class T>
void lend_rows(MatrixStep& step, const MatrixView& matrix, const Interval& column, Holding holding,
               const PacketRef& swaps, int borrower, int priority) {
  const auto bytes = holding.expected_rows(swaps, matrix.extent(0)) * length(column) * sizeof(T);
  for (const bool back : {false, true}) {
    const PacketRef loan = back ? step.receive(borrower, bytes) : make_packet(bytes);
    holding.loan = loan.get();
    TaskBuilder task = step.task(priority);
    task.use(loan, back ? Access::read : Access::overwrite);
    if (swaps) task.read(swaps);
    task.submit([held = holding.used_by(task, matrix, column, back ? Access::update : Access::read),
                 sequence = swaps.get(), width = length(column), back](Frame& frame) {
      const std::vector<Interval> rows = touched_rows(sequence);
      if (!back) {
        const index_t count = held.for_each_run(rows, [](std::size_t, const Interval&, index_t) {});
        frame.allocate(*held.loan, count * width * sizeof(T));
      }
      held.template copy<T>(frame, rows, width, back);
    });
    if (!back) step.send(loan, borrower);
  }
}

/// Lets one task update a column of leaves of `matrix`: the rows that `swaps` touches, or all if it
/// is null. `submit` is called on the borrower only.
template <class T>
void borrow_rows(MatrixStep& step, const MatrixView& matrix, const Part& leaf_column,
                 const PacketRef& swaps, int priority,
                 FunctionRef<void(TaskBuilder&, const BorrowedRows<T>&)> submit) {
  const Interval column{leaf_column.begin, leaf_column.end};
  const int borrower = matrix.owner(matrix.first_tile(0), leaf_column.tile);
  std::map<int, Holding> holdings;
  for (const Part& leaf : borrower == step.rank() ? matrix.leaves(0) : matrix.own_leaves(0)) {
    const int owner = matrix.owner(leaf.tile, leaf_column.tile);
    if (owner != step.rank() && borrower != step.rank()) continue;
    holdings[owner].leaves.push_back({leaf.begin, leaf.end});
  }
  if (holdings.empty()) return;
  const Holding own = std::move(holdings.extract(step.rank()).mapped());
  if (borrower != step.rank()) {
    return lend_rows<T>(step, matrix, column, own, swaps, borrower, priority);
  }
  std::vector<std::pair<int, PacketRef>> loans;
  std::vector<Holding> others;
  for (auto& [lender, holding] : holdings) {
    const auto bytes = holding.expected_rows(swaps, matrix.extent(0)) * length(column) * sizeof(T);
    holding.loan = loans.emplace_back(lender, step.receive(lender, bytes)).second.get();
    others.push_back(std::move(holding));
  }
  TaskBuilder task = step.task(priority);
  if (swaps) task.read(swaps);
  for (const auto& [lender, loan] : loans) task.use(loan, Access::update);
  submit(task, {own.used_by(task, matrix, column, Access::update), std::move(others), swaps.get(),
                length(column)});
  for (const auto& [lender, loan] : loans) step.send(loan, lender);
}

}  // namespace hta::detail
