#pragma once

#include <vector>

#include "hta/layout/layout.hpp"
#include "hta/runtime/pool.hpp"
#include "hta/runtime/task.hpp"

namespace hta::detail {

/// A top-level tile that this rank holds.
struct LocalTile {
  Point index;
  Region box;
  index_t offset = 0;  ///< In bytes, from the block's start to the first element of `box`.
  Point stride;
  Point first_leaf;  ///< The ordinal along each axis that `first_cell` stands for.
  Point cells;       ///< Its leaves along each axis, and one more at both ends for ghosts.
  index_t first_cell = 0;
  index_t cell_count = 0;
};

/// Where one rank's tiles of an array lie in its memory, and where their leaves' dependence records
/// lie in a list.
class LocalTiles {
 public:
  /// Only tiles that meet `wanted` get a place. With `strides`, they form one array.
  [[gnu::cold]] LocalTiles(const Layout& layout, int who, index_t element, const Region& wanted,
                           const Point* strides)
      : layout_(&layout), element_(element) {
    index_t places = 1;
    for (int d = 0; d < layout.rank; ++d) {
      shares_[d] = layout.share(d, who);
      places *= shares_[d].count;
    }
    places_.assign(places, -1);
    layout.for_each_owned(who, wanted, [&](const Point& index) {
      if (!layout.present(index)) return;
      LocalTile& tile = add(index);
      if (strides == nullptr) bytes_ = lay_out(tile, bytes_);
    });
    if (strides != nullptr) lay_out_external(*strides);
  }

  const std::vector<LocalTile>& list() const { return tiles_; }
  index_t bytes() const { return bytes_; }
  index_t cells() const { return cells_; }

  /// Null unless this rank holds the tile.
  [[gnu::noinline]] const LocalTile* find(const Point& tile) const {
    const index_t place = place_of(tile);
    return place < 0 || places_[place] < 0 ? nullptr : &tiles_[places_[place]];
  }

  /// In bytes from the block's start; `element` may be a ghost.
  index_t offset(const LocalTile& tile, const Point& element) const {
    index_t distance = 0;
    for (int d = 0; d < layout_->rank; ++d) {
      distance += (element[d] - tile.box.begin[d]) * tile.stride[d];
    }
    return tile.offset + distance * element_;
  }

  /// Appends those of `cells` whose leaves and ghosts `box` meets, leaving out ghosts that are off
  /// the tile on more than `halo_axes` axes. An overwrite of part of a leaf is an update.
  [[gnu::noinline]] void collect(const LocalTile& tile, const Region& box, Cell* cells,
                                 Access access, std::vector<Use>& uses, int halo_axes) const {
    cells += tile.first_cell;
    if (tile.cell_count > 1) return collect_many(tile, box, {cells, access}, uses, halo_axes);
    const bool partial = access == Access::overwrite && !box.contains(tile.box);
    uses.push_back({cells, partial ? Access::update : access});
  }

 private:
  /// The tile's position among those that this rank can own, or -1.
  index_t place_of(const Point& tile) const {
    index_t place = 0;
    for (int d = 0; d < layout_->rank; ++d) {
      index_t k = tile[d] - shares_[d].first;
      if (shares_[d].step > 1) {
        if (k % shares_[d].step != 0) return -1;
        k /= shares_[d].step;
      }
      if (k < 0 || k >= shares_[d].count) return -1;
      place = place * shares_[d].count + k;
    }
    return place;
  }

  [[gnu::cold]] LocalTile& add(const Point& index) {
    const Layout& layout = *layout_;
    places_[place_of(index)] = static_cast<int>(tiles_.size());
    LocalTile& tile = tiles_.emplace_back();
    tile.index = index;
    tile.box = layout.box(index);
    for (int d = 0; d < layout.rank; ++d) {
      const index_t rim = layout.ghosts[d] > 0 ? 1 : 0;
      tile.first_leaf[d] = layout.axes[d].leaf_at(tile.box.begin[d]).ordinal - rim;
      tile.cells[d] =
          layout.axes[d].leaf_at(tile.box.end[d] - 1).ordinal + 1 + rim - tile.first_leaf[d];
    }
    tile.first_cell = cells_;
    tile.cell_count = volume(tile.cells, layout.rank);
    cells_ += tile.cell_count;
    return tile;
  }

  /// A tile that is one leaf, without ghosts, is dense. In others no stride is a multiple of
  /// 2 KiB, which would map a column to few cache sets; with ghosts, every row starts aligned.
  /// Returns where the next tile may start.
  [[gnu::cold]] index_t lay_out(LocalTile& tile, index_t start) const {
    const Layout& layout = *layout_;
    const auto alignment = static_cast<index_t>(Pool::alignment);
    const index_t line = alignment % element_ == 0 ? alignment / element_ : 0;
    const index_t unit = layout.ghosts != Point{} && line > 0 ? line : 1;
    index_t size = 1;
    index_t front = 0;
    for (int k = 0; k < layout.rank; ++k) {
      const int d = layout.column_major ? k : layout.rank - 1 - k;
      tile.stride[d] = size;
      front += layout.ghosts[d] * size;
      size = round_up(size * (tile.box.extent(d) + 2 * layout.ghosts[d]), unit);
      const bool last = k == layout.rank - 1;
      if ((last || tile.cell_count > 1) && size * element_ % 2048 == 0) size += line;
    }
    tile.offset = round_up(start + front * element_, alignment);
    return tile.offset + (size - front) * element_;
  }

  [[gnu::cold]] void lay_out_external(const Point& strides) {
    for (int d = 0; d < layout_->rank; ++d) {
      std::vector<index_t> starts(shares_[d].count + 1);
      for (index_t k = 0; k < shares_[d].count; ++k) {
        const Part part = layout_->axes[d].tile(shares_[d].first + k * shares_[d].step);
        starts[k + 1] = starts[k] + part.end - part.begin;
      }
      for (LocalTile& tile : tiles_) {
        const index_t k = (tile.index[d] - shares_[d].first) / shares_[d].step;
        tile.stride[d] = strides[d];
        tile.offset += starts[k] * strides[d] * element_;
      }
    }
  }

  void collect_many(const LocalTile& tile, const Region& box, const Use& first,
                    std::vector<Use>& uses, int halo_axes) const {
    const int rank = layout_->rank;
    Point low;
    Point count;
    bool cut_front[max_rank]{};
    bool cut_back[max_rank]{};
    for (int d = 0; d < rank; ++d) {
      const Part front = cell_at(tile, d, box.begin[d]);
      const Part back = front.end >= box.end[d] ? front : cell_at(tile, d, box.end[d] - 1);
      low[d] = front.ordinal;
      count[d] = back.ordinal + 1 - front.ordinal;
      cut_front[d] = front.begin < box.begin[d];
      cut_back[d] = back.end > box.end[d];
    }
    Point k;
    do {
      index_t cell = 0;
      int off_tile = 0;
      bool partial = false;
      for (int d = 0; d < rank; ++d) {
        const index_t at = low[d] + k[d];
        cell = cell * tile.cells[d] + at;
        if (layout_->ghosts[d] > 0 && (at == 0 || at == tile.cells[d] - 1)) ++off_tile;
        partial = partial || (k[d] == 0 && cut_front[d]) || (k[d] == count[d] - 1 && cut_back[d]);
      }
      const bool demote = partial && first.access == Access::overwrite;
      if (off_tile <= halo_axes) {
        uses.push_back({first.cell + cell, demote ? Access::update : first.access});
      }
    } while (advance(k, count, rank));
  }

  /// The leaf or rim of ghosts that holds index `x`, with its position among `tile.cells`.
  Part cell_at(const LocalTile& tile, int d, index_t x) const {
    const index_t begin = tile.box.begin[d];
    const index_t end = tile.box.end[d];
    if (x < begin) return {x, begin, 0};
    if (x >= end) return {end, x + 1, tile.cells[d] - 1};
    const index_t rim = layout_->ghosts[d] > 0 ? 1 : 0;
    if (tile.cells[d] == 1 + 2 * rim) return {begin, end, rim};
    Part leaf = layout_->axes[d].leaf_at(x);
    leaf.ordinal -= tile.first_leaf[d];
    return leaf;
  }

  const Layout* layout_;
  index_t element_;
  Share shares_[max_rank];
  std::vector<int> places_;
  std::vector<LocalTile> tiles_;
  index_t bytes_ = 0;
  index_t cells_ = 0;
};

}  // namespace hta::detail
