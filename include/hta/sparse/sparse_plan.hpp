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

/// Visits the leaves of `axis` within `part`, which starts at a leaf.
inline void for_each_leaf_in(const Axis& axis, const Interval& part,
                             FunctionRef<void(const Part&)> visit) {
  for (index_t at = part.begin; at < part.end;) {
    const Part leaf = axis.leaf_at(at);
    visit(leaf);
    at = leaf.end;
  }
}

[[gnu::cold]] inline void sort_row_major(std::vector<LeafBounds>& pattern, const Layout& matrix) {
  const auto place = [&](const LeafBounds& leaf) {
    return std::pair(matrix.axes[0].leaf_at(leaf.rows.begin).begin, leaf.columns.begin);
  };
  std::sort(pattern.begin(), pattern.end(),
            [&](const LeafBounds& a, const LeafBounds& b) { return place(a) < place(b); });
}

/// Every present leaf, full to its edges: what a dry run assumes.
[[gnu::cold]] inline std::vector<LeafBounds> full_pattern(const Layout& matrix) {
  std::vector<LeafBounds> pattern;
  for_each_leaf_in(matrix.axes[0], {0, matrix.shape[0]}, [&](const Part& rows) {
    for_each_leaf_in(matrix.axes[1], {0, matrix.shape[1]}, [&](const Part& columns) {
      const Point tile = to_point(Index<2>{rows.tile, columns.tile});
      if (!matrix.present(tile)) return;
      pattern.push_back({{rows.begin, rows.end}, {columns.begin, columns.end}, matrix.owner(tile)});
    });
  });
  return pattern;
}

/// One rank's part in y = A x, as a function of layouts alone.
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

  /// The sum of the products of `count` neighbouring leaves of one rank.
  struct Partial {
    Interval rows;
    index_t count;
    int rank;
  };

  /// What one rank's partial sums have for one leaf of y, end to end.
  struct Parcel {
    Interval rows;
    int peer;
    index_t length;
  };

  struct Term {
    Interval rows;
    std::size_t parcel;
    index_t offset;
  };

  /// A leaf of y on this rank, and what to add to it, in order.
  struct Total {
    Interval rows;
    std::vector<Parcel> parcels{};
    std::vector<Term> terms{};
  };

  /// A row of leaves in which this rank has work.
  struct Row {
    Interval rows;
    index_t first = 0;            ///< Its first leaf among this rank's.
    index_t direct = 0;           ///< How many of them go straight into y.
    std::vector<Partial> kept{};  ///< What the others give.
    std::vector<Parcel> parcels{};
    std::vector<Total> totals{};
  };

  /// Whether every leaf of `y` lies within one row of leaves, as a plan requires.
  static bool can_write(const Layout& matrix, const Layout& y) {
    bool nested = y.exists.empty();
    if (y.axes[0] == matrix.axes[0]) return nested;
    for_each_leaf_in(matrix.axes[0], {0, matrix.shape[0]}, [&](const Part& rows) {
      nested = nested && y.axes[0].leaf_at(rows.begin).begin == rows.begin;
    });
    return nested;
  }

  /// `pattern` is in row-major order.
  [[gnu::cold]] SparsePlan(const std::vector<LeafBounds>& pattern, const Layout& matrix,
                           const Layout& x, const Layout& y, int rank)
      : rank_(rank) {
    plan_needs(pattern, matrix.axes[1], x);
    auto first = pattern.begin();
    index_t own_leaves = 0;
    for_each_leaf_in(matrix.axes[0], {0, matrix.shape[0]}, [&](const Part& leaf) {
      const auto last = std::find_if(first, pattern.end(), [&](const LeafBounds& next) {
        return next.rows.begin >= leaf.end;
      });
      const index_t own =
          std::count_if(first, last, [&](auto& each) { return each.owner == rank; });
      if (own > 0 || owns_part(y, {leaf.begin, leaf.end})) {
        rows_.push_back({{leaf.begin, leaf.end}, own_leaves});
        plan_row(rows_.back(), partial_sums({first, last}), y);
      }
      own_leaves += own;
      first = last;
    });
  }

  static index_t length(const Interval& part) {
    return std::max<index_t>(part.end - part.begin, 0);
  }
  static Region region(const Interval& part) { return to_region(Box<1>{{part.begin}, {part.end}}); }

  static Interval common(const Interval& a, const Interval& b) {
    return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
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

  bool owns_part(const Layout& vector, const Interval& part) const {
    bool found = false;
    vector.for_each_owned(rank_, region(part), [&](const Point&) { found = true; });
    return found;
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
      if (reader.first == rank_ || owns_part(x, piece)) needs_.push_back({piece, reader.first});
    }
  }

  static std::vector<Partial> partial_sums(std::span<const LeafBounds> leaves) {
    std::vector<Partial> sums;
    for (const LeafBounds& leaf : leaves) {
      if (sums.size() == 1 && sums[0].rank == leaf.owner) {
        sums[0] = {hull(sums[0].rows, leaf.rows), sums[0].count + 1, leaf.owner};
      } else {
        sums.push_back({leaf.rows, 1, leaf.owner});
      }
    }
    return sums;
  }

  void plan_row(Row& row, std::vector<Partial> sums, const Layout& y) const {
    const auto owner_of = [&](const Part& leaf) { return y.owner(to_point(Index<1>{leaf.tile})); };
    const Part top = y.axes[0].leaf_at(row.rows.begin);
    if (top.end == row.rows.end && !sums.empty() && sums[0].rank == owner_of(top)) {
      if (sums[0].rank == rank_) row.direct = sums[0].count;
      sums.erase(sums.begin());
    }
    for (const Partial& sum : sums) {
      if (sum.rank == rank_) row.kept.push_back(sum);
    }
    for_each_leaf_in(y.axes[0], row.rows, [&](const Part& leaf) {
      Parcel parcel{{leaf.begin, leaf.end}, owner_of(leaf), 0};
      for (const Partial& sum : row.kept) parcel.length += length(common(sum.rows, parcel.rows));
      if (parcel.length > 0) row.parcels.push_back(parcel);
      if (parcel.peer == rank_) row.totals.push_back(plan_total(parcel.rows, sums));
    });
  }

  static Total plan_total(const Interval& rows, const std::vector<Partial>& sums) {
    Total total{rows};
    std::map<int, std::size_t> parcel_of_rank;
    for (const Partial& sum : sums) {
      const Interval part = common(sum.rows, rows);
      if (length(part) == 0) continue;
      const auto [place, is_new] = parcel_of_rank.try_emplace(sum.rank, total.parcels.size());
      if (is_new) total.parcels.push_back({rows, sum.rank, 0});
      Parcel& parcel = total.parcels[place->second];
      total.terms.push_back({part, place->second, parcel.length});
      parcel.length += length(part);
    }
    return total;
  }

  int rank_;
  std::vector<Need> needs_;
  std::vector<Interval> pieces_;
  std::vector<Row> rows_;
};

}  // namespace hta::detail
