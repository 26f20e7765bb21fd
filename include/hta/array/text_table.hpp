#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "hta/core/any_box.hpp"
#include "hta/core/function_ref.hpp"
#include "hta/core/linkage.hpp"

namespace hta::detail {

/// Lays out the elements of a shape in nested brackets, as NumPy does. Up to 12 rows or columns and
/// 4 planes are shown whole; of more, the first and last 3 rows or columns and 1 plane.
class TextTable {
 public:
  [[gnu::cold]] HTA_ONCE TextTable(const Point& shape, int dims) : dims_(dims), shape_(shape) {
    for (int d = 0; d < dims; ++d) {
      const bool in_plane = d >= dims - 2;
      const bool whole = shape[d] <= (in_plane ? 12 : 4);
      head_[d] = whole ? shape[d] : in_plane ? 3 : 1;
      shown_[d] = whole ? shape[d] : 2 * head_[d];
    }
    cells_.resize(volume(shown_, dims));
  }

  /// Visits the boxes that are shown: the shape's corners, or all of it.
  [[gnu::cold]] HTA_ONCE void for_each_corner(FunctionRef<void(const AnyBox&)> visit) const {
    if (cells_.empty()) return;
    Point sides;
    for (int d = 0; d < dims_; ++d) sides[d] = shown_[d] / head_[d];
    for_each_point(sides, dims_, [&](const Point& side) {
      AnyBox corner{dims_};
      for (int d = 0; d < dims_; ++d) {
        corner.begin[d] = side[d] * (shape_[d] - head_[d]);
        corner.end[d] = corner.begin[d] + head_[d];
      }
      visit(corner);
    });
  }

  /// Sets a corner's cells, asking for them in row-major order.
  [[gnu::cold]] HTA_ONCE void fill(const AnyBox& corner,
                                   FunctionRef<std::string(const Point&)> cell_at) {
    for_each_point(corner.shape(), dims_, [&](Point index) {
      Point place;
      for (int d = 0; d < dims_; ++d) {
        place[d] = index[d] + std::min(corner.begin[d], head_[d]);
        index[d] += corner.begin[d];
      }
      std::string& cell = cells_[linear(place, shown_, dims_)];
      cell = cell_at(index);
      width_ = std::max(width_, cell.size());
    });
  }

  [[gnu::cold]] HTA_ONCE std::string str() const {
    if (cells_.empty()) return "[]";
    std::string out;
    std::size_t next = 0;
    write(out, 0, next);
    return out;
  }

 private:
  [[gnu::cold]] HTA_ONCE void write(std::string& out, int d, std::size_t& next) const {
    if (d == dims_) {
      const std::string& cell = cells_[next++];
      out.append(width_ - cell.size(), ' ').append(cell);
      return;
    }
    std::string gap(std::min(dims_ - 1 - d, 2), '\n');
    gap.append(d == dims_ - 1 ? 1 : d + 1, ' ');
    out += '[';
    for (index_t k = 0; k < shown_[d]; ++k) {
      if (k > 0) out += gap;
      if (k == head_[d]) out.append("...").append(gap);
      write(out, d + 1, next);
    }
    out += ']';
  }

  int dims_;
  Point shape_;
  Point head_;   ///< How many indices come before the dots.
  Point shown_;  ///< How many there are in all.
  std::vector<std::string> cells_;
  std::size_t width_ = 0;
};

}  // namespace hta::detail
