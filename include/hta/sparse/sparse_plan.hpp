#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "hta/layout/footprint.hpp"
#include "hta/layout/layout.hpp"

namespace hta::detail {

/// Where the entries of a non-empty leaf lie, in the matrix's indices.
struct LeafBounds {
  Interval rows;
  Interval columns;
  int owner = 0;
};

[[gnu::cold]] inline void sort_row_major(std::vector<LeafBounds>& pattern, const Layout& matrix) {
  const auto place = [&](const LeafBounds& leaf) {
    return std::pair(matrix.axes[0].leaf_at(leaf.rows.begin).begin, leaf.columns.begin);
  };
  std::sort(pattern.begin(), pattern.end(),
            [&](const LeafBounds& a, const LeafBounds& b) { return place(a) < place(b); });
}

/// One rank's part in y = A x, as a function of layouts alone. y has the leaves of A's rows.
///
/// Along a row of leaves, y = ((0 + A_0 x_0) + A_1 x_1) + ..., where each product starts from zero,
/// whoever owns the leaves. So the owner of the first leaves may add up those, in y itself if it
/// has y; every later product is kept apart until y's owner adds it in its turn.
class SparsePlan {
 public:
  /// A piece of x that `rank` reads.
  struct Need {
    Interval columns;
    int rank;
  };

  /// The sum of the products of `count` leaves of one rank. Such sums lie end to end in a buffer.
  struct Partial {
    Interval rows;
    index_t count = 0;
    index_t offset = 0;
    int buffer = 0;  ///< Its rank's position among `Row::sources`.
  };

  /// A row of leaves in which this rank has work.
  struct Row {
    Interval rows;
    int owner = 0;               ///< Of y.
    index_t first = 0;           ///< Its first leaf among this rank's.
    index_t direct = 0;          ///< How many of them go straight into y.
    std::vector<Partial> kept;   ///< What the others give.
    std::vector<int> sources;    ///< For y's owner: the ranks that keep partial sums,
    std::vector<Partial> terms;  ///< and all those sums in order.
  };

  /// `pattern` is in row-major order.
  [[gnu::cold]] SparsePlan(const std::vector<LeafBounds>& pattern, const Layout& matrix,
                           const Layout& x, const Layout& y, int rank)
      : rank_(rank) {
    plan_needs(pattern, matrix.axes[1], x);
    auto first = pattern.begin();
    index_t own_leaves = 0;
    for (index_t top = 0; top < matrix.shape[0];) {
      const Part leaf = y.axes[0].leaf_at(top);
      top = leaf.end;
      const auto last = std::find_if(
          first, pattern.end(), [&](const LeafBounds& next) { return next.rows.begin >= top; });
      Row row = plan_row({first, last}, y.owner(to_point(Index<1>{leaf.tile})));
      row.rows = {leaf.begin, leaf.end};
      row.first = own_leaves;
      own_leaves += std::count_if(first, last, [&](auto& each) { return each.owner == rank; });
      if (row.owner == rank || !row.kept.empty()) rows_.push_back(std::move(row));
      first = last;
    }
  }

  /// The pieces that this rank reads or has a part of.
  const std::vector<Need>& needs() const { return needs_; }
  /// The piece of x that this rank's leaf `k` multiplies a part of.
  const Interval& piece(index_t k) const { return pieces_[k]; }
  const std::vector<Row>& rows() const { return rows_; }

 private:
  static Interval hull(const Interval& a, const Interval& b) {
    return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
  }

  /// A rank's leaves in one column of leaves share one piece of x.
  void plan_needs(const std::vector<LeafBounds>& pattern, const Axis& columns, const Layout& x) {
    const auto key = [&](const LeafBounds& leaf) {
      return std::pair(leaf.owner, columns.leaf_at(leaf.columns.begin).begin);
    };
    std::map<std::pair<int, index_t>, Interval> pieces;
    for (const LeafBounds& leaf : pattern) {
      Interval& piece = pieces.try_emplace(key(leaf), leaf.columns).first->second;
      piece = hull(piece, leaf.columns);
    }
    for (const LeafBounds& leaf : pattern) {
      if (leaf.owner == rank_) pieces_.push_back(pieces[key(leaf)]);
    }
    for (const auto& [reader, piece] : pieces) {
      bool involved = reader.first == rank_;
      x.for_each_owned(rank_, to_region(Box<1>{{piece.begin}, {piece.end}}),
                       [&](const Point&) { involved = true; });
      if (involved) needs_.push_back({piece, reader.first});
    }
  }

  Row plan_row(std::span<const LeafBounds> leaves, int owner) const {
    Row row;
    row.owner = owner;
    std::map<int, Partial> next;  // by rank: where its next sum goes
    for (index_t k = 0; k < std::ssize(leaves);) {
      const int source = leaves[k].owner;
      const bool leading = k == 0;
      Partial sum{leaves[k++].rows, 1};
      for (; leading && k < std::ssize(leaves) && leaves[k].owner == source; ++k, ++sum.count) {
        sum.rows = hull(sum.rows, leaves[k].rows);
      }
      if (leading && source == owner) {
        if (owner == rank_) row.direct = sum.count;
        continue;
      }
      const auto [place, is_new] = next.try_emplace(source);
      if (is_new && owner == rank_) {
        place->second.buffer = static_cast<int>(row.sources.size());
        row.sources.push_back(source);
      }
      sum.buffer = place->second.buffer;
      sum.offset = place->second.offset;
      place->second.offset += sum.rows.end - sum.rows.begin;
      if (source == rank_) row.kept.push_back(sum);
      if (owner == rank_) row.terms.push_back(sum);
    }
    return row;
  }

  int rank_;
  std::vector<Need> needs_;
  std::vector<Interval> pieces_;
  std::vector<Row> rows_;
};

}  // namespace hta::detail
