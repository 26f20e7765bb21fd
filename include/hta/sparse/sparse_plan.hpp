#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "hta/core/tree.hpp"
#include "hta/sparse/pattern.hpp"

namespace hta::detail {

/// One rank's part in y = A x, as a function of layouts, its own leaves and what others ask of it.
class SparsePlan {
 public:
  /// What one rank's partial sums have for one leaf of y, end to end.
  struct Partials {
    Interval rows;
    int peer;
    index_t length;
  };

  struct Term {
    Interval rows;
    std::size_t from;  ///< Which of the `partials`.
    index_t offset;
  };

  /// A leaf of y on this rank, and what to add to it, in order.
  struct Total {
    Interval rows;
    std::vector<Partials> partials{};
    std::vector<Term> terms{};
  };

  /// A row of leaves in which this rank has work.
  struct Row {
    Interval rows;
    index_t first = 0;               ///< Its first leaf among this rank's.
    index_t direct = 0;              ///< How many of them go straight into y.
    std::vector<PartialSum> kept{};  ///< What the others give.
    std::vector<Partials> partials{};
    std::vector<Total> totals{};
  };

  /// Whether every leaf of `y` lies within one row of leaves, as a plan requires.
  static bool can_write(const Layout& matrix, const Layout& y) {
    bool nested = true;
    if (y.axes[0] == matrix.axes[0]) return nested;
    for_each_leaf_in(matrix.axes[0], {0, matrix.shape[0]}, [&](const Part& rows) {
      nested = nested && y.axes[0].leaf_at(rows.begin).begin == rows.begin;
    });
    return nested;
  }

  /// `leaves` are those of `rank`, in row-major order.
  [[gnu::cold]] SparsePlan(const std::vector<LeafBounds>& leaves, const SparseRequests& requests,
                           const Layout& matrix, const Layout& y, int rank)
      : rank_(rank), needs_(needs_of(leaves, matrix)) {
    for (const LeafBounds& leaf : leaves) {
      const auto to_the_left = [&](const SparseNeed& need) {
        return need.columns.end <= leaf.columns.begin;
      };
      pieces_.push_back(std::ranges::partition_point(needs_, to_the_left)->columns);
    }
    for (const SparseNeed& need : requests.needs) {
      if (need.rank != rank) needs_.push_back(need);
    }
    std::ranges::sort(needs_, {}, start_of);
    add_readers(requests.needs, readers_);
    add_readers(requests.alike, readers_);
    std::erase_if(readers_,
                  [](const auto& each) { return each.second.size() <= WideTreeNode::arity; });
    workers_ = count_holders(matrix, Mapping(matrix.shape, 2));

    std::map<index_t, RowSums> rows;
    const auto row_of = [&](const PartialSum& sum) -> RowSums& {
      return rows[matrix.axes[0].leaf_at(sum.rows.begin).begin];
    };
    for (const Part& leaf : leaves_beside(matrix.axes[0], y, rank)) rows.try_emplace(leaf.begin);
    for (const PartialSum& sum : partial_sums(leaves, matrix)) row_of(sum).made.push_back(sum);
    for (const PartialSum& sum : requests.sums) row_of(sum).added.push_back(sum);
    index_t first = 0;
    for (auto& [top, sums] : rows) {
      Row& row = rows_.emplace_back(Row{{top, matrix.axes[0].leaf_at(top).end}, first});
      for (const PartialSum& sum : sums.made) first += sum.count;
      plan_row(row, std::move(sums), y);
    }
  }

  /// The pieces that this rank reads or has a part of.
  const std::vector<SparseNeed>& needs() const { return needs_; }
  /// How many ranks may have leaves.
  index_t workers() const { return workers_; }

  /// Of the piece of `reader` that holds a column: all who need it, if they are many.
  const RankGroup* readers(int reader, index_t column) const {
    const Interval& piece =
        (std::ranges::upper_bound(needs_, std::pair(reader, column), {}, start_of) - 1)->columns;
    const auto found = readers_.find({piece.begin, piece.end});
    return found != readers_.end() ? &found->second : nullptr;
  }

  /// The piece of x that this rank's leaf `k` multiplies a part of.
  const Interval& piece(index_t k) const { return pieces_[k]; }
  const std::vector<Row>& rows() const { return rows_; }

 private:
  /// The partial sums of one row of leaves that this rank makes, and those that it adds to y.
  struct RowSums {
    std::vector<PartialSum> made;
    std::vector<PartialSum> added;
  };

  static std::pair<int, index_t> start_of(const SparseNeed& need) {
    return {need.rank, need.columns.begin};
  }

  void plan_row(Row& row, RowSums sums, const Layout& y) const {
    const auto owner_of = [&](const Part& leaf) { return y.owner(to_point(Index<1>{leaf.tile})); };
    std::ranges::sort(sums.added, {}, &PartialSum::column);
    const Part top = y.axes[0].leaf_at(row.rows.begin);
    index_t leading = 0;
    if (top.end == row.rows.end && owner_of(top) == rank_) {
      for (; leading < std::ssize(sums.added) && sums.added[leading].rank == rank_; ++leading) {
        row.direct += sums.added[leading].count;
      }
    }
    row.kept.assign(sums.made.begin() + leading, sums.made.end());
    sums.added.erase(sums.added.begin(), sums.added.begin() + leading);
    for_each_leaf_in(y.axes[0], row.rows, [&](const Part& leaf) {
      Partials sent{{leaf.begin, leaf.end}, owner_of(leaf), 0};
      for (const PartialSum& sum : row.kept)
        sent.length += length_of(common_part(sum.rows, sent.rows));
      if (sent.length > 0) row.partials.push_back(sent);
      if (sent.peer == rank_) row.totals.push_back(plan_total(sent.rows, sums.added));
    });
  }

  static Total plan_total(const Interval& rows, const std::vector<PartialSum>& sums) {
    Total total{rows};
    std::map<int, std::size_t> number_of_rank;
    for (const PartialSum& sum : sums) {
      const Interval part = common_part(sum.rows, rows);
      if (length_of(part) == 0) continue;
      const auto [place, is_new] = number_of_rank.try_emplace(sum.rank, total.partials.size());
      if (is_new) total.partials.push_back({rows, sum.rank, 0});
      Partials& sent = total.partials[place->second];
      total.terms.push_back({part, place->second, sent.length});
      sent.length += length_of(part);
    }
    return total;
  }

  int rank_;
  std::vector<SparseNeed> needs_;
  PieceReaders readers_;
  index_t workers_ = 0;
  std::vector<Interval> pieces_;
  std::vector<Row> rows_;
};

}  // namespace hta::detail
