#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "hta/core/function_ref.hpp"
#include "hta/core/region.hpp"

namespace hta::detail {

/// Lays out the elements of a shape in nested brackets, as NumPy does. Up to 12 rows or columns and
/// 4 planes are shown whole; of more, the first and last 3 rows or columns and 1 plane.
class TextTable {
 public:
  [[gnu::cold]] TextTable(const Point& shape, int rank) : rank_(rank), shape_(shape) {
    for (int d = 0; d < rank; ++d) {
      const bool in_plane = d >= rank - 2;
      const bool whole = shape[d] <= (in_plane ? 12 : 4);
      head_[d] = whole ? shape[d] : in_plane ? 3 : 1;
      shown_[d] = whole ? shape[d] : 2 * head_[d];
    }
    cells_.resize(volume(shown_, rank));
  }

  /// Visits the boxes that are shown: the shape's corners, or all of it.
  [[gnu::cold]] void for_each_corner(FunctionRef<void(const Region&)> visit) const {
    if (cells_.empty()) return;
    Point sides;
    for (int d = 0; d < rank_; ++d) sides[d] = shown_[d] / head_[d];
    for_each_point(sides, rank_, [&](const Point& side) {
      Region corner{rank_};
      for (int d = 0; d < rank_; ++d) {
        corner.begin[d] = side[d] * (shape_[d] - head_[d]);
        corner.end[d] = corner.begin[d] + head_[d];
      }
      visit(corner);
    });
  }

  /// Sets a corner's cells, asking for them in row-major order.
  [[gnu::cold]] void fill(const Region& corner, FunctionRef<std::string(const Point&)> cell_at) {
    for_each_point(corner.shape(), rank_, [&](Point index) {
      Point place;
      for (int d = 0; d < rank_; ++d) {
        place[d] = index[d] + std::min(corner.begin[d], head_[d]);
        index[d] += corner.begin[d];
      }
      std::string& cell = cells_[linear(place, shown_, rank_)];
      cell = cell_at(index);
      width_ = std::max(width_, cell.size());
    });
  }

  [[gnu::cold]] std::string str() const {
    if (cells_.empty()) return "[]";
    std::string out;
    std::size_t next = 0;
    write(out, 0, next);
    return out;
  }

 private:
  [[gnu::cold]] void write(std::string& out, int d, std::size_t& next) const {
    if (d == rank_) {
      const std::string& cell = cells_[next++];
      out.append(width_ - cell.size(), ' ').append(cell);
      return;
    }
    std::string gap(std::min(rank_ - 1 - d, 2), '\n');
    gap.append(d == rank_ - 1 ? 1 : d + 1, ' ');
    out += '[';
    for (index_t k = 0; k < shown_[d]; ++k) {
      if (k > 0) out += gap;
      if (k == head_[d]) out.append("...").append(gap);
      write(out, d + 1, next);
    }
    out += ']';
  }

  int rank_;
  Point shape_;
  Point head_;   ///< How many indices come before the dots.
  Point shown_;  ///< How many there are in all.
  std::vector<std::string> cells_;
  std::size_t width_ = 0;
};

}  // namespace hta::detail
