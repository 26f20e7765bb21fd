#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "hta/linalg/step.hpp"

// Pivoting needs rows of one tile column that several ranks own, and which rows depends on data.
// So each rank lends them to the owner of the top row in one buffer of variable length, and gets
// that buffer back.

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
[[gnu::noinline]] inline std::vector<Interval> touched_rows(const Buffer* swaps) {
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
  std::span<const Interval> leaves;
  const Buffer* loan = nullptr;  ///< Its touched rows, one after another.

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

  template <class T>
  MatrixRef<T> lent(const Interval& run, index_t place, index_t width) const {
    return MatrixRef<T>::by_rows(loan->as<T>() + place * width, length(run), width);
  }
};

/// What each job of a borrowing is passed, before the lists of leaves: its own, and then on the
/// borrower those of each lender.
struct Borrowing {
  enum Kernel { lend, take_back, work };

  BlockHandle first;  ///< Its own leaves are the operands from this one on.
  index_t width;
  bool all_rows;
  int lenders;

  template <class T>
  MatrixRef<T> leaf(Frame& frame, std::size_t k) const {
    BlockHandle handle = first;
    handle.operand += static_cast<int>(k);
    return handle.open<T>(frame);
  }
};

/// Copies the rows into the loan, or back from it. The job's buffers are the loan and the swaps.
template <class T, bool Back>
void move_loan(Frame& frame) {
  const auto& job = frame.take<Borrowing>();
  const Holding held{frame.take_list<Interval>(), &frame.buffer(0)};
  const std::vector<Interval> rows = touched_rows(job.all_rows ? nullptr : &frame.buffer(1));
  if (!Back) {
    const index_t count = held.for_each_run(rows, [](std::size_t, const Interval&, index_t) {});
    frame.allocate(frame.buffer(0), count * job.width * sizeof(T));
  }
  held.for_each_run(rows, [&](std::size_t k, const Interval& run, index_t place) {
    const index_t top = held.leaves[k].begin;
    const auto own = job.leaf<T>(frame, k).row_range(run.begin - top, run.end - top);
    const auto away = held.lent<T>(run, place, job.width);
    Back ? copy_matrix(away, own) : copy_matrix(own, away);
  });
}

/// On the borrower: all the blocks, in order of their rows. The job's buffers are the swaps and the
/// loans.
template <class T>
RowBlocks<T> open_borrowed_rows(Frame& frame) {
  const auto& job = frame.take<Borrowing>();
  const std::span<const Interval> own = frame.take_list<Interval>();
  RowBlocks<T> blocks;
  for (std::size_t k = 0; k < own.size(); ++k)
    blocks.push_back({own[k].begin, job.leaf<T>(frame, k)});
  if (job.lenders == 0) return blocks;
  const std::vector<Interval> rows = touched_rows(job.all_rows ? nullptr : &frame.buffer(0));
  for (int k = 1; k <= job.lenders; ++k) {
    const Holding other{frame.take_list<Interval>(), &frame.buffer(k)};
    other.for_each_run(rows, [&](std::size_t, const Interval& run, index_t place) {
      blocks.push_back({run.begin, other.lent<T>(run, place, job.width)});
    });
  }
  std::sort(blocks.begin(), blocks.end(),
            [](const RowBlock<T>& a, const RowBlock<T>& b) { return a.first < b.first; });
  return blocks;
}

/// Lets one job update a column of leaves of `matrix`: the rows that `count` swaps touch, or with a
/// `count` of 0 all rows, and then the job writes the swaps. `complete` adds to it on the borrower.
[[gnu::noinline]] inline void plan_borrowing(PlanBuilder& plan, const MatrixView& matrix,
                                             const Part& leaf_column, BufferId swaps, index_t count,
                                             int priority, FunctionRef<void()> complete) {
  struct Lender {
    std::vector<Interval> leaves;
    BufferId loan;
  };
  const int me = plan.rank();
  const Interval column{leaf_column.begin, leaf_column.end};
  const int borrower = matrix.owner(matrix.first_tile(0), leaf_column.tile);
  std::map<int, Lender> lenders;
  for (const Part& leaf : borrower == me ? matrix.leaves(0) : matrix.own_leaves(0)) {
    const int owner = matrix.owner(leaf.tile, leaf_column.tile);
    if (owner == me || borrower == me) lenders[owner].leaves.push_back({leaf.begin, leaf.end});
  }
  if (lenders.empty()) return;
  const std::vector<Interval> own = lenders[me].leaves;
  lenders.erase(borrower);
  const auto use_own_leaves = [&](Access access) {
    const BlockHandle first = matrix.use(plan, own[0], column, access);
    for (std::size_t k = 1; k < own.size(); ++k) matrix.use(plan, own[k], column, access);
    plan.pass(Borrowing{first, length(column), count == 0, static_cast<int>(lenders.size())})
        .pass_list(own);
  };
  const auto move_loans = [&](Borrowing::Kernel kernel, Access of_loan, Access of_leaves) {
    for (const auto& [rank, lender] : lenders) {
      if (!plan.job(rank, kernel, priority).use(lender.loan, of_loan).is_local()) continue;
      if (count > 0) plan.read(swaps);
      use_own_leaves(of_leaves);
    }
  };
  for (auto& [rank, lender] : lenders) {
    // A dry run takes the pivots to be spread evenly over all rows.
    index_t rows = 0;
    for (const Interval& leaf : lender.leaves) rows += length(leaf);
    if (count > 0) rows = rows * count / matrix.extent(0);
    lender.loan = plan.buffer(rows * length(column) * matrix.view().array()->element());
  }

  move_loans(Borrowing::lend, Access::overwrite, Access::read);
  plan.job(borrower, Borrowing::work, priority)
      .use(swaps, count > 0 ? Access::read : Access::overwrite);
  for (const auto& [rank, lender] : lenders) plan.use(lender.loan, Access::update);
  if (plan.is_local()) {
    use_own_leaves(Access::update);
    for (const auto& [rank, lender] : lenders) plan.pass_list(lender.leaves);
    complete();
  }
  move_loans(Borrowing::take_back, Access::read, Access::update);
}

}  // namespace hta::detail
