#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "hta/layout/footprint.hpp"
#include "hta/layout/layout.hpp"
#include "hta/plan/rank_group.hpp"

// What the non-empty leaves of a sparse matrix read and write in y = A x. Pure geometry.

namespace hta::detail {

inline index_t length_of(const Interval& part) {
  return std::max<index_t>(part.end - part.begin, 0);
}
inline AnyBox box_of(const Interval& part) { return any_box(Box<1>{{part.begin}, {part.end}}); }

inline Interval common_part(const Interval& a, const Interval& b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

inline Interval hull(const Interval& a, const Interval& b) {
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

/// Visits the leaves of `axis` that meet `part`.
inline void for_each_leaf_in(const Axis& axis, const Interval& part,
                             FunctionRef<void(const Part&)> visit) {
  for (index_t at = part.begin; at < part.end;) {
    const Part leaf = axis.leaf_at(at);
    visit(leaf);
    at = leaf.end;
  }
}

/// The leaves along `axis` of the matrix that meet the tiles of `vector` on `rank`, in order.
[[gnu::cold]] inline List<Part> leaves_beside(const Axis& axis, const Layout& vector, int rank) {
  List<Part> leaves;
  vector.for_each_owned(rank, vector.whole(), [&](const Point& index) {
    const Part tile = vector.axes[0].tile(index[0]);
    const index_t begin = std::max(tile.begin, leaves.empty() ? 0 : leaves.back().end);
    for_each_leaf_in(axis, {begin, tile.end}, [&](const Part& leaf) { leaves.push_back(leaf); });
  });
  return leaves;
}

/// Where the entries of a non-empty leaf lie, in the matrix's indices.
struct LeafBounds {
  Interval rows;
  Interval columns;
  int owner = 0;
};

/// The piece of x that the leaves of `rank` in one column of leaves share.
struct SparseNeed {
  Interval columns;
  int rank;
};

/// The sum of the products of `count` neighbouring leaves of one rank, the first at `column`.
struct PartialSum {
  Interval rows;
  index_t column;
  index_t count;
  int rank;
};

/// What the leaves of all ranks ask of one rank's parts of x and y, in any order.
struct SparseRequests {
  std::vector<SparseNeed> needs;
  std::vector<PartialSum> sums;
  /// Where many ranks have one of this rank's own needs: theirs.
  std::vector<SparseNeed> alike{};
};

/// By the begin and end of a piece of x: the ranks that need just that.
using PieceReaders = std::map<std::pair<index_t, index_t>, RankGroup>;

inline void add_readers(const std::vector<SparseNeed>& needs, PieceReaders& readers) {
  for (const SparseNeed& need : needs)
    readers[{need.columns.begin, need.columns.end}].add(need.rank);
}

/// The needs of some leaves, by rank and then from left to right.
[[gnu::cold]] inline std::vector<SparseNeed> needs_of(const std::vector<LeafBounds>& leaves,
                                                      const Layout& matrix) {
  std::map<std::pair<int, index_t>, Interval> pieces;
  for (const LeafBounds& leaf : leaves) {
    const std::pair key(leaf.owner, matrix.axes[1].leaf_at(leaf.columns.begin).begin);
    Interval& piece = pieces.try_emplace(key, leaf.columns).first->second;
    piece = hull(piece, leaf.columns);
  }
  std::vector<SparseNeed> needs;
  needs.reserve(pieces.size());
  for (const auto& [key, piece] : pieces) needs.push_back({piece, key.first});
  return needs;
}

/// Up to which column `rank` owns all that is present in a row of tiles.
[[gnu::cold]] inline index_t owned_prefix(const Layout& matrix, index_t row, int rank) {
  if (matrix.owners.empty() && matrix.grid[1] == 1) return matrix.shape[1];
  for (index_t column = 0; column < matrix.tiles[1]; ++column) {
    const Point tile = to_point(Index<2>{row, column});
    if (matrix.present(tile) && matrix.owner(tile) != rank)
      return matrix.axes[1].tile(column).begin;
  }
  return matrix.shape[1];
}

/// Along a row of leaves, y = ((0 + A_0 x_0) + A_1 x_1) + ..., where each product starts from zero,
/// whoever owns the leaves. So the owner of the first tiles may add up their leaves, and every
/// later product is kept apart until y's owner adds it in its turn. Both lists are row-major.
[[gnu::cold]] inline std::vector<PartialSum> partial_sums(const std::vector<LeafBounds>& leaves,
                                                          const Layout& matrix) {
  std::vector<PartialSum> sums;
  Part row;
  index_t prefix = 0;
  for (const LeafBounds& leaf : leaves) {
    if (leaf.rows.begin >= row.end) {
      row = matrix.axes[0].leaf_at(leaf.rows.begin);
      prefix = owned_prefix(matrix, row.tile, leaf.owner);
    } else if (leaf.columns.begin < prefix) {
      sums.back().rows = hull(sums.back().rows, leaf.rows);
      ++sums.back().count;
      continue;
    }
    sums.push_back({leaf.rows, leaf.columns.begin, 1, leaf.owner});
  }
  return sums;
}

/// What a dry run assumes: each present leaf of these rows and columns is full to its edges.
[[gnu::cold]] inline std::vector<LeafBounds> full_leaves(const Layout& matrix,
                                                         const List<Part>& rows,
                                                         const List<Part>& columns) {
  std::vector<LeafBounds> leaves;
  for (const Part& row : rows) {
    for (const Part& column : columns) {
      const Point tile = to_point(Index<2>{row.tile, column.tile});
      if (!matrix.present(tile)) continue;
      leaves.push_back({{row.begin, row.end}, {column.begin, column.end}, matrix.owner(tile)});
    }
  }
  return leaves;
}

/// Along axis `d`, the leaves that `rank` can own.
[[gnu::cold]] inline List<Part> leaves_of_share(const Layout& matrix, int d, int rank) {
  List<Part> leaves;
  const Share share = matrix.share(d, rank);
  for (index_t k = 0; k < share.count; ++k) {
    const Part tile = matrix.axes[d].tile(share.first + k * share.step);
    for_each_leaf_in(matrix.axes[d], {tile.begin, tile.end},
                     [&](const Part& leaf) { leaves.push_back(leaf); });
  }
  return leaves;
}

}  // namespace hta::detail
