#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/core/strided.hpp"
#include "hta/layout/layout.hpp"
#include "hta/plan/access.hpp"

namespace hta::detail {

/// A top-level tile that this rank holds. It is made when it is asked for.
struct LocalTile {
  Point index;
  AnyBox box;
  index_t offset = 0;  ///< In bytes, from the block's start to the first element of `box`.
  Point stride;
  Point first_leaf;  ///< The ordinal along each axis that `first_record` stands for.
  Point records;     ///< Its leaves along each axis, and one more at both ends for shadows.
  index_t first_record = 0;
  index_t record_count = 0;
};

/// All that a planner knows of an array: its layout, where one rank's tiles lie in that rank's
/// memory, and the numbers of their dependence records.
class Geometry {
 public:
  /// With `only`, just the tiles that meet it get a place. With `strides`, they form one array.
  [[gnu::cold]] HTA_ONCE Geometry(std::shared_ptr<const Layout> shared, int rank, index_t element,
                                  const AnyBox* only = nullptr, const Point* strides = nullptr)
      : layout_(std::move(shared)), rank_(rank), element_(element) {
    const Layout& layout = *layout_;
    const AnyBox wanted = only != nullptr ? *only : layout.whole();
    hash_ = mix(layout.hash, element);
    index_t places = 1;
    for (int d = 0; d < layout.dims; ++d) {
      shares_[d] = layout.share(d, rank);
      places *= shares_[d].count;
      hash_ = mix(mix(mix(hash_, wanted.begin[d]), wanted.end[d]), layout.shadow[d]);
      hash_ = mix(hash_, strides != nullptr ? (*strides)[d] : -1);
    }
    places_ = List<int>(places, -1);
    if (places > 0) cut_axes();
    LocalTile block;
    joined_ = places > 1 && strides == nullptr && wanted == layout.whole() && suits_joining();
    if (joined_) {
      block.box = local_box();
      block.record_count = places;
      bytes_ = lay_out(block, 0);
      strides = &block.stride;
    }
    layout.for_each_owned(rank, wanted, [&](const Point& index) {
      if (layout.present(index)) add(index, strides);
    });
  }

  const Layout& layout() const { return *layout_; }
  const std::shared_ptr<const Layout>& shared_layout() const { return layout_; }
  int rank() const { return rank_; }
  index_t element() const { return element_; }

  /// Equal for arrays that one plan serves.
  std::uint64_t hash() const { return hash_; }

  std::size_t tile_count() const { return tiles_.size(); }
  /// Of its block, which a composite array does not have.
  index_t bytes() const { return bytes_; }

  /// Whether its tiles lie as parts of one padded array, so that a box across them is in one piece.
  bool joined() const { return joined_; }

  /// The smallest box that holds the tiles which this rank can own.
  HTA_ONCE AnyBox local_box() const {
    AnyBox box{layout_->dims};
    for (int d = 0; d < box.dims && !cuts_.empty(); ++d) {
      box.begin[d] = cuts_[first_cut_[d]].begin;
      box.end[d] = cuts_[first_cut_[d] + shares_[d].count - 1].end;
    }
    return box;
  }

  /// Of its own lists.
  std::size_t table_bytes() const {
    return places_.size() * sizeof(int) + tiles_.size() * sizeof(Held) +
           strides_.size() * sizeof(index_t) + cuts_.size() * sizeof(AxisTile);
  }

  /// This rank's tile number `k`.
  HTA_ONCE LocalTile tile(std::size_t k) const {
    Point steps;
    index_t place = tiles_[k].place;
    for (int d = layout_->dims - 1; d >= 0; place /= shares_[d--].count)
      steps[d] = place % shares_[d].count;
    LocalTile result;
    describe(steps, result);
    locate(k, result);
    return result;
  }

  /// How many tiles this rank can own. Arrays of one placement number them alike.
  std::size_t places() const { return places_.size(); }
  index_t place_of_tile(std::size_t k) const { return tiles_[k].place; }

  /// The number of the tile that a record other than the last belongs to.
  std::size_t tile_of(index_t record) const {
    const auto is_before = [&](const Held& each) { return each.first_record <= record; };
    return std::partition_point(tiles_.begin(), tiles_.end(), is_before) - 1 - tiles_.begin();
  }

  /// The last record stands for all absent tiles. Writing a non-zero to one poisons it.
  index_t records() const { return records_ + 1; }
  std::uint32_t absent_record() const { return static_cast<std::uint32_t>(records_); }

  /// Empty unless this rank holds the tile.
  HTA_ONCE std::optional<LocalTile> find(const Point& index) const {
    std::optional<LocalTile> result;
    Point steps;
    if (const index_t place = place_of(index, steps); place >= 0 && places_[place] >= 0) {
      describe(steps, result.emplace());
      locate(places_[place], *result);
    }
    return result;
  }

  /// In bytes from the block's start; `element` may be a shadow element.
  index_t offset(const LocalTile& tile, const Point& element) const {
    index_t distance = 0;
    for (int d = 0; d < layout_->dims; ++d) {
      distance += (element[d] - tile.box.begin[d]) * tile.stride[d];
    }
    return tile.offset + distance * element_;
  }

  /// Appends `use` for each record whose leaf or shadow `box` meets, leaving out shadows that are
  /// off the tile on more than `halo_axes` axes. An overwrite of part of a leaf is an update.
  HTA_ONCE void collect(const LocalTile& tile, const AnyBox& box, RecordUse use,
                        List<RecordUse>& uses, int halo_axes = max_dims) const {
    use.record = static_cast<std::uint32_t>(tile.first_record);
    if (tile.record_count > 1) return collect_many(tile, box, use, uses, halo_axes);
    if (use.access == Access::overwrite && !box.contains(tile.box)) use.access = Access::update;
    uses.push_back(use);
  }

  /// The record of the leaf that holds an element of `tile`.
  HTA_ONCE std::uint32_t record_of(const LocalTile& tile, const Point& element) const {
    index_t record = 0;
    for (int d = 0; d < layout_->dims; ++d)
      record = record * tile.records[d] + record_at(tile, d, element[d]).ordinal;
    return static_cast<std::uint32_t>(tile.first_record + record);
  }

  /// The leaf that a record stands for; an empty box if it stands for shadows or absent tiles.
  [[gnu::cold]] HTA_ONCE AnyBox leaf_of(index_t record) const {
    const Layout& layout = *layout_;
    AnyBox box{layout.dims};
    if (record >= records_) return box;
    const LocalTile tile = this->tile(tile_of(record));
    index_t rest = record - tile.first_record;
    for (int d = layout.dims - 1; d >= 0; rest /= tile.records[d--]) {
      const index_t at = rest % tile.records[d];
      if (layout.shadow[d] > 0 && (at == 0 || at == tile.records[d] - 1)) continue;
      const Part leaf = layout.axes[d].nth(layout.leaf_level(), tile.first_leaf[d] + at);
      box.begin[d] = leaf.begin;
      box.end[d] = leaf.end;
    }
    return box;
  }

 protected:
  /// It has the same hash, and so differs at most in the values and rules of its boundaries.
  void adopt(std::shared_ptr<const Layout> layout) { layout_ = std::move(layout); }

 private:
  /// What is stored for each tile, beside its strides.
  struct Held {
    index_t offset;
    index_t first_record;
    index_t place;
  };

  /// One of the tiles that this rank can own along one axis.
  struct AxisTile {
    index_t begin;
    index_t end;
    index_t first_leaf;
    index_t records;
    index_t before;  ///< The elements of this rank's earlier ones.
  };

  /// The tile's position among those that this rank can own, or -1; in `steps`, along each axis.
  index_t place_of(const Point& tile, Point& steps) const {
    index_t place = 0;
    for (int d = 0; d < layout_->dims; ++d) {
      index_t k = tile[d] - shares_[d].first;
      if (shares_[d].step > 1) {
        if (k % shares_[d].step != 0) return -1;
        k /= shares_[d].step;
      }
      if (k < 0 || k >= shares_[d].count) return -1;
      place = place * shares_[d].count + k;
      steps[d] = k;
    }
    return place;
  }

  /// Tiles that are bundles of whole rows still lie in long stretches when they are joined.
  [[gnu::cold]] HTA_ONCE bool suits_joining() const {
    const Layout& layout = *layout_;
    const bool is_box =
        layout.owners.empty() && layout.exists.empty() && (!layout.cyclic || layout.ranks == 1);
    if (layout.dims < 3 || layout.tiles_apart || layout.composite || layout.shadow != Point{} ||
        !is_box)
      return false;
    const int inner = layout.inner();
    const index_t rows = layout.axes[layout.axis_in_memory(layout.dims - 2)].tile(0).end;
    return layout.tiles[inner] == 1 && rows * layout.shape[inner] * element_ >= 4096;
  }

  [[gnu::cold]] HTA_ONCE void cut_axes() {
    for (int d = 0; d < layout_->dims; ++d) {
      const Axis& axis = layout_->axes[d];
      const index_t rim = layout_->shadow[d] > 0 ? 1 : 0;
      first_cut_[d] = std::ssize(cuts_);
      cuts_.reserve(cuts_.size() + shares_[d].count);
      for (index_t k = 0, before = 0; k < shares_[d].count; ++k) {
        const Part tile = axis.tile(shares_[d].first + k * shares_[d].step);
        const index_t first = axis.leaf_at(tile.begin).ordinal - rim;
        cuts_.push_back({tile.begin, tile.end, first,
                         axis.leaf_at(tile.end - 1).ordinal + 1 + rim - first, before});
        before += tile.end - tile.begin;
      }
    }
  }

  /// Fills in what follows from a tile's position.
  void describe(const Point& steps, LocalTile& tile) const {
    tile.box.dims = layout_->dims;
    tile.record_count = 1;
    for (int d = 0; d < tile.box.dims; ++d) {
      const AxisTile& along = cuts_[first_cut_[d] + steps[d]];
      tile.index[d] = shares_[d].first + steps[d] * shares_[d].step;
      tile.box.begin[d] = along.begin;
      tile.box.end[d] = along.end;
      tile.first_leaf[d] = along.first_leaf;
      tile.records[d] = along.records;
      tile.record_count *= along.records;
    }
  }

  /// And the rest, for tile number `k`.
  void locate(std::size_t k, LocalTile& tile) const {
    tile.offset = tiles_[k].offset;
    tile.first_record = tiles_[k].first_record;
    for (int d = 0; d < tile.box.dims; ++d) tile.stride[d] = strides_[k * tile.box.dims + d];
  }

  [[gnu::cold]] HTA_ONCE void add(const Point& index, const Point* strides) {
    Point steps;
    const index_t place = place_of(index, steps);
    LocalTile tile;
    describe(steps, tile);
    if (strides == nullptr && !layout_->composite) bytes_ = lay_out(tile, bytes_);
    for (int d = 0; strides != nullptr && d < tile.box.dims; ++d) {
      tile.stride[d] = (*strides)[d];
      tile.offset += cuts_[first_cut_[d] + steps[d]].before * tile.stride[d] * element_;
    }
    places_[place] = static_cast<int>(tiles_.size());
    tiles_.push_back({tile.offset, records_, place});
    strides_.append(&tile.stride[0], &tile.stride[0] + tile.box.dims);
    records_ += tile.record_count;
  }

  /// A tile that is one leaf, without shadows, is dense. In others no stride is a multiple of
  /// 2 KiB, which would map a column to few cache sets; rows of 1 KiB start aligned, and with
  /// shadows any that are not short. Returns where the next tile may start.
  [[gnu::cold]] HTA_ONCE index_t lay_out(LocalTile& tile, index_t start) const {
    const Layout& layout = *layout_;
    constexpr auto alignment = static_cast<index_t>(cache_line);
    const index_t line = alignment % element_ == 0 ? alignment / element_ : 0;
    const bool aligned =
        (layout.shadow != Point{} && layout.shape[layout.inner()] >= 16) ||
        (tile.record_count > 1 && tile.box.extent(layout.inner()) * element_ >= 1024);
    const index_t unit = aligned && line > 0 ? line : 1;
    index_t size = 1;
    index_t front = 0;
    for (int k = 0; k < layout.dims; ++k) {
      const int d = layout.axis_in_memory(layout.dims - 1 - k);
      tile.stride[d] = size;
      front += layout.shadow[d] * size;
      size = round_up(size * (tile.box.extent(d) + 2 * layout.shadow[d]), unit);
      const bool last = k == layout.dims - 1;
      if ((last || tile.record_count > 1) && size * element_ % 2048 == 0) size += line;
    }
    tile.offset = round_up(start + front * element_, alignment);
    return tile.offset + (size - front) * element_;
  }

  void collect_many(const LocalTile& tile, const AnyBox& box, const RecordUse& first,
                    List<RecordUse>& uses, int halo_axes) const {
    const int dims = layout_->dims;
    Point low;
    Point count;
    bool cut_front[max_dims]{};
    bool cut_back[max_dims]{};
    for (int d = 0; d < dims; ++d) {
      const Part front = record_at(tile, d, box.begin[d]);
      const Part back = front.end >= box.end[d] ? front : record_at(tile, d, box.end[d] - 1);
      low[d] = front.ordinal;
      count[d] = back.ordinal + 1 - front.ordinal;
      cut_front[d] = front.begin < box.begin[d];
      cut_back[d] = back.end > box.end[d];
    }
    Point k;
    do {
      index_t record = 0;
      int off_tile = 0;
      bool partial = false;
      for (int d = 0; d < dims; ++d) {
        const index_t at = low[d] + k[d];
        record = record * tile.records[d] + at;
        if (layout_->shadow[d] > 0 && (at == 0 || at == tile.records[d] - 1)) ++off_tile;
        partial = partial || (k[d] == 0 && cut_front[d]) || (k[d] == count[d] - 1 && cut_back[d]);
      }
      const bool demote = partial && first.access == Access::overwrite;
      if (off_tile <= halo_axes) {
        uses.push_back({static_cast<std::uint32_t>(first.record + record), first.slot,
                        demote ? Access::update : first.access});
      }
    } while (advance(k, count, dims));
  }

  /// The leaf or rim of shadows that holds index `x`, with its position among `tile.records`.
  Part record_at(const LocalTile& tile, int d, index_t x) const {
    const index_t begin = tile.box.begin[d];
    const index_t end = tile.box.end[d];
    if (x < begin) return {x, begin, 0};
    if (x >= end) return {end, x + 1, tile.records[d] - 1};
    const index_t rim = layout_->shadow[d] > 0 ? 1 : 0;
    if (tile.records[d] == 1 + 2 * rim) return {begin, end, rim};
    Part leaf = layout_->axes[d].leaf_at(x);
    leaf.ordinal -= tile.first_leaf[d];
    return leaf;
  }

  std::shared_ptr<const Layout> layout_;
  int rank_;
  index_t element_;
  std::uint64_t hash_ = 0;
  Share shares_[max_dims];
  List<int> places_;
  List<Held> tiles_;
  List<index_t> strides_;  ///< Tile after tile.
  List<AxisTile> cuts_;    ///< Axis after axis.
  Point first_cut_;
  index_t bytes_ = 0;
  index_t records_ = 0;
  bool joined_ = false;
};

}  // namespace hta::detail
