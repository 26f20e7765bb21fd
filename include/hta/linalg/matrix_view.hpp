#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "hta/layout/footprint.hpp"
#include "hta/layout/view_tiles.hpp"
#include "hta/linalg/matrix_ref.hpp"
#include "hta/plan/builder.hpp"
#include "hta/runtime/array_state.hpp"
#include "hta/runtime/frame.hpp"
#include "hta/runtime/runtime.hpp"
#include "hta/runtime/stored_operands.hpp"
#include "hta/storage/store.hpp"

namespace hta::detail {

inline index_t length(const Interval& interval) { return interval.end - interval.begin; }

/// How a running job finds a block of an operand.
struct BlockHandle {
  int operand = 0;
  int axes[2]{};
  bool conjugated = false;

  /// Whether it lies in a composite leaf that is zero, of either sign.
  bool is_zero(const Frame& frame) const {
    const std::byte* value = constant_leaf(frame, operand);
    return value != nullptr && frame.block_of(frame.planned(operand)).type.all_zero(value, 1);
  }

  /// The same, with no bit set.
  bool is_blank(const Frame& frame) const {
    const std::byte* value = constant_leaf(frame, operand);
    return value != nullptr && std::all_of(value, value + frame.planned(operand).element,
                                           [](std::byte b) { return b == std::byte{}; });
  }

  template <class T>
  MatrixRef<T> open(Frame& frame) const {
    Strided memory = frame.tile(operand, Fit::any);
    // The kernels cannot take the strides of a constant leaf that is only read.
    if (memory.stride == Point{} && frame.leaves() != nullptr) memory = frame.tile(operand);
    return matrix_at<T>(frame, memory);
  }

  /// For a block that the job writes, and that may span tiles and ranks.
  template <class T>
  MatrixRef<T> open_output(Frame& frame, bool keep_values) const {
    return matrix_at<T>(frame, frame.output(operand, Fit::any, -1, keep_values));
  }

  /// Copies a block of a matrix, which may span tiles, into `to`.
  template <class T>
  void copy(const Frame& frame, MatrixRef<T> to) const {
    Strided memory{reinterpret_cast<std::byte*>(to.data)};
    memory.stride[axes[0]] = to.row_stride;
    memory.stride[axes[1]] = to.column_stride;
    frame.copy(operand, memory);
    for (index_t j = 0; BlasComplex<T> && conjugated && j < to.columns; ++j) {
      for (index_t i = 0; i < to.rows; ++i) to(i, j) = conjugate_if(true, to(i, j));
    }
  }

  template <class T>
  MatrixRef<T> matrix_at(const Frame& frame, const Strided& memory) const {
    const auto size = [&](int d) {
      return axes[d] < 0 ? 1 : frame.operand(operand).axes[axes[d]].size;
    };
    const auto stride = [&](int d) { return axes[d] < 0 ? 1 : memory.stride[axes[d]]; };
    return {memory.as<T>(), size(0), size(1), stride(0), stride(1), conjugated};
  }
};

/// A view as a distributed matrix, which may be transposed or conjugated. A view of one dimension
/// is a column. Tiles are named by their top-level indices along the matrix's axes.
class MatrixView {
 public:
  explicit MatrixView(Selection view)
      : view_(std::move(view)), axes_{0, view_.mapping().dims == 2 ? 1 : -1} {}

  const Selection& view() const { return view_; }
  Runtime& runtime() const { return runtime_of(view_); }

  int rank() const { return view_.array()->rank(); }
  index_t extent(int d) const { return axes_[d] < 0 ? 1 : view_.mapping().shape[axes_[d]]; }
  Interval all(int d) const { return {0, extent(d)}; }
  bool is_conjugated() const { return conjugated_; }
  bool empty() const { return view_.mapping().empty(); }
  std::uint64_t hash() const {
    return mix(signature_of(view_), 2 * axes_[0] + (conjugated_ ? 1 : 0));
  }

  /// Whether the elements of a column are adjacent in memory.
  bool column_major() const { return axes_[0] >= 0 && array_axis(0) == layout().inner(); }

  /// The array's own index for position `x` of axis `d`: what an error should name.
  index_t array_index(int d, index_t x) const {
    return view_.mapping().segment(axes_[d], x, x + 1).first;
  }

  [[gnu::noinline]] MatrixView operator()(const Interval& rows, const Interval& columns) const {
    MatrixView part = *this;
    if (axes_[0] >= 0) part.view_.edit().narrow(axes_[0], rows.begin, length(rows));
    if (axes_[1] >= 0) part.view_.edit().narrow(axes_[1], columns.begin, length(columns));
    return part;
  }

  MatrixView rows(const Interval& interval) const { return (*this)(interval, all(1)); }

  [[gnu::noinline]] MatrixView transposed() const {
    MatrixView result = *this;
    std::swap(result.axes_[0], result.axes_[1]);
    return result;
  }

  [[gnu::noinline]] MatrixView conjugated() const {
    MatrixView result = *this;
    result.conjugated_ = !conjugated_;
    return result;
  }

  MatrixView adjoint() const { return transposed().conjugated(); }

  bool overlaps(const MatrixView& other) const {
    return view_.array() == other.view_.array() && !empty() && !other.empty() &&
           view_.mapping().bounds().overlaps(other.view_.mapping().bounds());
  }

  /// The leaves along axis `d`.
  [[gnu::noinline]] List<Part> leaves(int d) const {
    if (axes_[d] < 0) return {{0, 1, 0, 0}};
    const ViewTiles tiles = view_leaves(layout(), view_.mapping(), axes_[d]);
    List<Part> parts(tiles.count());
    for (index_t k = 0; k < tiles.count(); ++k) parts[k] = tiles[k];
    return parts;
  }

  /// Those in tiles that this rank may own, found without looking at the others.
  [[gnu::noinline]] List<Part> own_leaves(int d) const {
    if (axes_[d] < 0) return leaves(d);
    List<Part> parts;
    view_leaves(layout(), view_.mapping(), axes_[d]).owned(layout(), rank(), parts);
    return parts;
  }

  /// Whether `leaf_at` is quick along axis `d`.
  bool is_contiguous(int d) const { return axes_[d] >= 0 && view_.mapping().contiguous(axes_[d]); }

  Part leaf_at(int d, index_t x) const {
    return view_leaves(layout(), view_.mapping(), axes_[d]).at(x);
  }

  /// The owners of the tiles that have index `t` along axis `d`, found without looking at each; or
  /// none, unless they are a whole row or column of the grid of ranks.
  [[gnu::noinline]] RankGroup whole_line(int d, index_t t) const {
    if (!on_grid() || axes_[d] < 0 || !is_contiguous(1 - d) || empty()) return {};
    const int along = array_axis(1 - d);
    const index_t first = leaf_at(1 - d, 0).tile;
    const index_t last = leaf_at(1 - d, extent(1 - d) - 1).tile;
    const index_t places =
        1 + (layout().cyclic ? last - first : grid_place(1 - d, last) - grid_place(1 - d, first));
    if (places < layout().grid[along]) return {};
    return RankGroup(d == 0 ? owner(t, 0) : owner(0, t), static_cast<int>(layout().grid[along]),
                     along == 0 ? static_cast<int>(layout().grid[1]) : 1);
  }

  /// The tile of the first row, or column.
  [[gnu::noinline]] index_t first_tile(int d) const {
    return axes_[d] < 0 ? 0 : view_leaves(layout(), view_.mapping(), axes_[d])[0].tile;
  }

  int owner(index_t row, index_t column) const { return layout().owner(tile(row, column)); }
  bool present(index_t row, index_t column) const {
    return !has_absent_tiles() || layout().present(tile(row, column));
  }
  bool has_absent_tiles() const { return !layout().exists.empty(); }

  /// The owner of the first element.
  int first_owner() const { return layout().owner(layout().tile_at(view_.mapping().locate({}))); }

  /// Whether tiles with equal `grid_place` along both axes have one owner.
  bool on_grid() const { return layout().owners.empty(); }
  index_t grid_place(int d, index_t t) const {
    return axes_[d] < 0 ? 0 : layout().coordinate(array_axis(d), t);
  }

  /// False only if this rank owns no tile with index `t` along axis `d`.
  [[gnu::noinline]] bool may_own(int d, index_t t) const {
    if (axes_[d] < 0) return true;
    const Share share = layout().share(array_axis(d), rank());
    const index_t k = t - share.first;
    return k >= 0 && k % share.step == 0 && k / share.step < share.count;
  }

  /// Gives this rank's current job a block within one tile as its next operand.
  [[gnu::noinline]] BlockHandle use(PlanBuilder& plan, const Interval& rows,
                                    const Interval& columns, Access access) const {
    AnyBox box{view_.mapping().dims};
    for (int d = 0; d < 2; ++d) {
      if (axes_[d] < 0) continue;
      box.begin[axes_[d]] = (d == 0 ? rows : columns).begin;
      box.end[axes_[d]] = (d == 0 ? rows : columns).end;
    }
    return {
        plan.use(view_, box, access).local_job().operands() - 1, {axes_[0], axes_[1]}, conjugated_};
  }

  BlockHandle use(PlanBuilder& plan, Access access) const {
    return use(plan, all(0), all(1), access);
  }

 private:
  const Layout& layout() const { return view_.layout(); }
  int array_axis(int d) const { return view_.mapping().axis(axes_[d]); }

  Point tile(index_t row, index_t column) const {
    Point result;
    if (axes_[0] >= 0) result[array_axis(0)] = row;
    if (axes_[1] >= 0) result[array_axis(1)] = column;
    return result;
  }

  Selection view_;
  int axes_[2];  ///< The view's axis under each axis of the matrix, or -1.
  bool conjugated_ = false;
};

/// Indices that lie within one leaf of each of up to three operands.
struct Strip : Interval {
  index_t tiles[3]{};  ///< Its top-level tile in each of them.
};

using Strips = std::vector<Strip>;

/// Cuts an extent wherever any of the lists of leaves does, and evenly into pieces of at most
/// `longest`. Algorithms work strip by strip, so operands need not be tiled alike.
[[gnu::noinline]] inline Strips common_strips(std::initializer_list<List<Part>> lists,
                                              index_t longest = open_end) {
  Strips strips;
  strips.reserve(lists.begin()->size());
  std::size_t next[3]{};
  const index_t extent = lists.begin()->empty() ? 0 : lists.begin()->back().end;
  for (index_t at = 0; at < extent; at = strips.back().end) {
    Strip strip{{at, extent}};
    for (std::size_t k = 0; k < lists.size(); ++k) {
      const List<Part>& leaves = lists.begin()[k];
      if (leaves[next[k]].end == at) ++next[k];
      strip.end = std::min(strip.end, leaves[next[k]].end);
      strip.tiles[k] = leaves[next[k]].tile;
    }
    if (length(strip) > longest) {
      strip.end = at + ceil_div(length(strip), ceil_div(length(strip), longest));
    }
    strips.push_back(strip);
  }
  return strips;
}

}  // namespace hta::detail
