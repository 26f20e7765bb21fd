#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "hta/linalg/step.hpp"

// Pivoting needs rows of one tile column that several ranks own, and which rows depends on data.
// So each rank lends them to the owner of the top row in one buffer of variable length, and gets
// that buffer back. Zeros of a composite matrix stay out of it where they cannot change: a panel's
// zero leaves, and rows to swap if all are zero.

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
  /// If not null, 1 for each leaf that is left out. Those are a loan's last bytes.
  const std::byte* zeros = nullptr;

  /// Visits each run of `rows` that it holds, with the leaf's number and the run's row in the loan.
  [[gnu::noinline]] index_t for_each_run(
      const std::vector<Interval>& rows,
      FunctionRef<void(std::size_t, const Interval&, index_t)> visit) const {
    index_t count = 0;
    std::size_t next = 0;
    for (std::size_t k = 0; k < leaves.size(); ++k) {
      if (zeros != nullptr && zeros[k] != std::byte{}) continue;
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
  bool composite;
  int lenders;

  BlockHandle leaf(std::size_t k) const {
    BlockHandle handle = first;
    handle.operand += static_cast<int>(k);
    return handle;
  }

  std::vector<std::byte> zero_leaves(const Frame& frame, std::size_t count) const {
    std::vector<std::byte> zeros;
    for (std::size_t k = 0; k < count; ++k) zeros.push_back(std::byte{leaf(k).is_blank(frame)});
    return zeros;
  }

  /// Whether the job's own leaves are zero where they have `rows`.
  bool has_only_zeros(const Frame& frame, const Holding& own,
                      const std::vector<Interval>& rows) const {
    bool all = composite;
    own.for_each_run(rows, [&](std::size_t k, const Interval&, index_t) {
      all = all && leaf(k).is_blank(frame);
    });
    return all;
  }

  Holding holding(std::span<const Interval> leaves, const Buffer& loan) const {
    return {leaves, &loan,
            composite && all_rows ? loan.data() + loan.size - leaves.size() : nullptr};
  }
};

inline index_t count_rows(const Holding& held, const std::vector<Interval>& rows) {
  return held.for_each_run(rows, [](std::size_t, const Interval&, index_t) {});
}

/// Gives a lender's loan its size, which may be 0.
[[gnu::noinline]] inline void start_loan(Frame& frame, const Borrowing& job,
                                         std::span<const Interval> leaves,
                                         const std::vector<Interval>& rows, std::size_t element) {
  if (!job.all_rows && job.has_only_zeros(frame, {leaves}, rows)) return;
  const std::vector<std::byte> zeros =
      job.zero_leaves(frame, job.composite && job.all_rows ? leaves.size() : 0);
  const std::size_t bytes =
      count_rows({leaves, nullptr, zeros.empty() ? nullptr : zeros.data()}, rows) * job.width *
      element;
  std::ranges::copy(zeros, frame.allocate(frame.buffer(0), bytes + zeros.size()) + bytes);
}

/// Copies the rows into the loan, or back from it. The job's buffers are the loan and the swaps.
template <class T, bool Back>
void move_loan(Frame& frame) {
  const auto& job = frame.take<Borrowing>();
  const std::span<const Interval> leaves = frame.take_list<Interval>();
  const std::vector<Interval> rows = touched_rows(job.all_rows ? nullptr : &frame.buffer(1));
  if (!Back) start_loan(frame, job, leaves, rows, sizeof(T));
  if (frame.buffer(0).size == 0) return;
  const Holding held = job.holding(leaves, frame.buffer(0));
  std::size_t opened = leaves.size();
  MatrixRef<T> leaf;
  held.for_each_run(rows, [&](std::size_t k, const Interval& run, index_t place) {
    if (std::exchange(opened, k) != k) leaf = job.leaf(k).open<T>(frame);
    const auto own = leaf.row_range(run.begin - leaves[k].begin, run.end - leaves[k].begin);
    const auto away = held.lent<T>(run, place, job.width);
    Back ? copy_matrix(away, own) : copy_matrix(own, away);
  });
}

/// On the borrower: the blocks that may change, in order of their rows. The first is the top one,
/// unless there are none. The job's buffers are the swaps and the loans.
template <class T>
RowBlocks<T> open_borrowed_rows(Frame& frame) {
  const auto& job = frame.take<Borrowing>();
  const Holding own{frame.take_list<Interval>()};
  RowBlocks<T> blocks;
  const auto open = [&](std::size_t k) {
    if (blocks.empty() || blocks.back().first != own.leaves[k].begin)
      blocks.push_back({own.leaves[k].begin, job.leaf(k).open<T>(frame)});
  };
  const std::vector<Interval> rows = touched_rows(job.all_rows ? nullptr : &frame.buffer(0));
  bool idle = !job.all_rows && job.has_only_zeros(frame, own, rows);
  for (int k = 1; k <= job.lenders; ++k) idle = idle && frame.buffer(k).size == 0;
  if (idle) return blocks;
  own.for_each_run(rows, [&](std::size_t k, const Interval&, index_t) {
    if (k == 0 || !job.all_rows || !job.leaf(k).is_blank(frame)) open(k);
  });
  for (int k = 1; k <= job.lenders; ++k) {
    Buffer& loan = frame.buffer(k);
    const Holding other = job.holding(frame.take_list<Interval>(), loan);
    if (loan.size == 0) {
      const std::size_t bytes = count_rows(other, rows) * job.width * sizeof(T);
      std::fill_n(frame.allocate(loan, bytes), bytes, std::byte{});
    }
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
  struct Holder {
    std::vector<Interval> leaves;
    BufferId loan;
  };
  const int me = plan.rank();
  const Interval column{leaf_column.begin, leaf_column.end};
  const int borrower = matrix.owner(matrix.first_tile(0), leaf_column.tile);
  std::map<int, Holder> lenders;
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
    plan.pass(Borrowing{first, length(column), count == 0, matrix.view().layout().composite,
                        static_cast<int>(lenders.size())})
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
