#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "hta/core/strided.hpp"
#include "hta/layout/layout.hpp"
#include "hta/layout/mapping.hpp"
#include "hta/runtime/runtime.hpp"
#include "hta/runtime/task.hpp"

namespace hta::detail {

/// What the runtime knows of an element type.
struct ElementType {
  index_t size = 0;
  std::uint64_t hash = 0;
  /// Whether `count` adjacent elements all equal zero.
  bool (*all_zero)(const std::byte*, index_t count) = nullptr;
};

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

/// The memory and dependence records of an array on this rank. Tasks keep it alive.
struct Block {
  Buffer buffer;
  std::byte* data = nullptr;
  std::vector<Cell> cells;
  Cell holes;           ///< Stands for all absent tiles; poisoned by a non-zero written to one.
  bool failed = false;  ///< There was no memory, so every leaf stays poisoned.
  /// A zero, then the value past a fixed boundary of each axis.
  std::vector<std::byte> constants;
};

/// The ghosts on one side, edge or corner of a range of tiles.
struct Zone {
  Region tiles;
  Point depth;   ///< Negative in front, positive behind, 0 along the tiles.
  Region reads;  ///< Holds all the elements that it mirrors.
};

struct ShadowPlans;

/// Is told of writes to an array before they are submitted.
class WriteGuard {
 public:
  /// A task of `batch` is about to write the leaf whose record is `cell`.
  virtual void before_write(Batch& batch, const LocalTile& tile, const Cell& cell) = 0;
  /// Whether a statement that overwrites everything should rather take new memory. The answer is
  /// the same on all ranks.
  virtual bool wants_old_memory() const = 0;
  /// The array has taken new memory, and `old` has the former.
  virtual void replaced(const std::shared_ptr<Store>& old) = 0;

 protected:
  ~WriteGuard() = default;
};

/// How to back a `Store`.
struct Backing {
  bool zeros = true;
  /// If not null, only the tiles that meet it get memory.
  const Region* only = nullptr;
  /// See `Block::constants`; all zeros if empty.
  std::vector<std::byte> constants{};
  /// The caller's memory: this rank's tiles as one array with these strides.
  bool external = false;
  std::byte* memory = nullptr;
  Point strides{};
};

/// One array's storage on one rank. Constructing one is a statement.
class Store {
 public:
  [[gnu::cold]] Store(Runtime& runtime, std::shared_ptr<const Layout> layout, ElementType type,
                      Backing backing = {})
      : runtime_(runtime.shared_from_this()),
        layout_(std::move(layout)),
        type_(type),
        external_(backing.external) {
    if (volume(layout_->shape, layout_->rank) > INT64_MAX / 16 / type.size) {
      fail("an array of shape ", show(layout_->shape, layout_->rank), " and elements of ",
           type.size, " bytes is too large to address");
    }
    Batch& batch = runtime.begin("construction", true, mix(layout_->hash, type.hash));
    id_ = ++runtime.position().stores;
    block_ = std::make_shared<Block>();
    block_->constants = std::move(backing.constants);
    block_->constants.resize((layout_->rank + 1) * type.size);
    allocate(backing, place_tiles(backing), batch);
    runtime.end(batch);
  }

  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  [[gnu::cold]] ~Store() {
    if (runtime_->network() != nullptr) runtime_->network()->forget(*this);
  }

  Runtime& runtime() const { return *runtime_; }
  const Layout& layout() const { return *layout_; }
  const std::shared_ptr<const Layout>& shared_layout() const { return layout_; }
  const ElementType& type() const { return type_; }
  bool external() const { return external_; }
  /// The same on all ranks, as is `version`, which every write changes.
  std::uint64_t id() const { return id_; }
  std::uint64_t version() const { return version_; }
  const std::shared_ptr<Block>& block() const { return block_; }
  const std::vector<LocalTile>& tiles() const { return tiles_; }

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
    return tile.offset + distance * type_.size;
  }

  /// Valid for the tasks of the current statement: a later one may exchange the block.
  std::byte* address(const LocalTile& tile, const Point& element) const {
    return block_->data == nullptr ? nullptr : block_->data + offset(tile, element);
  }

  /// Zero, or the value past the fixed boundary of `axis`.
  std::byte* constant(int axis = -1) const {
    return block_->constants.data() + (axis + 1) * type_.size;
  }

  /// Appends the records of the leaves and ghosts that `box` meets, leaving out ghosts that are
  /// off the tile on more than `halo_axes` axes. An overwrite of part of a leaf is an update.
  [[gnu::noinline]] void collect(const LocalTile& tile, const Region& box, Access access,
                                 std::vector<Use>& uses, int halo_axes = max_rank) const {
    if (block_->failed && access == Access::overwrite) access = Access::update;
    Cell* cells = &block_->cells[tile.first_cell];
    if (tile.cell_count > 1) return collect_many(tile, box, {cells, access}, uses, halo_axes);
    const bool partial = access == Access::overwrite && !box.contains(tile.box);
    uses.push_back({cells, partial ? Access::update : access});
  }

  /// Every rank calls this for every statement that writes, with the same box.
  [[gnu::noinline]] void wrote(const Region& box) {
    ++version_;
    if (!fresh.empty()) {
      std::erase_if(fresh, [&](const Zone& zone) { return zone.reads.overlaps(box); });
    }
    if (runtime_->network() != nullptr) runtime_->network()->invalidate(*this, box);
  }

  /// Exchanges contents with a store of the same layout.
  void swap_contents(Store& other) {
    block_.swap(other.block_);
    fresh.swap(other.fresh);
  }

  /// Waits until no task uses this rank's tiles.
  [[gnu::cold]] void quiesce() const {
    for (const Cell& cell : block_->cells) {
      for (std::size_t k = 0; k <= cell.readers.size(); ++k) {
        const TaskRef user = k < cell.readers.size() ? cell.readers[k] : cell.writer;
        if (user.pending()) runtime_->work_until([&] { return !user.pending(); });
      }
    }
  }

  /// The ghosts that are up to date, the same on all ranks, and cached ways to refresh others.
  std::vector<Zone> fresh;
  std::uint64_t fresh_since = 0;  ///< `Position::upsets` when `fresh` was last known to agree.
  std::shared_ptr<ShadowPlans> shadow_plans;
  /// For an array that stands in for a view: that view, whose indices kernels are told.
  std::unique_ptr<const Mapping> stands_for;
  WriteGuard* guard = nullptr;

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

  /// Returns the bytes that the tiles need.
  [[gnu::cold]] index_t place_tiles(const Backing& backing) {
    const Layout& layout = *layout_;
    index_t places = 1;
    for (int d = 0; d < layout.rank; ++d) {
      shares_[d] = layout.share(d, runtime_->rank());
      places *= shares_[d].count;
    }
    places_.assign(places, -1);
    index_t bytes = 0;
    index_t cells = 0;
    const Region wanted = backing.only != nullptr ? *backing.only : layout.whole();
    layout.for_each_owned(runtime_->rank(), wanted, [&](const Point& index) {
      if (!layout.present(index)) return;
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
      tile.first_cell = cells;
      tile.cell_count = volume(tile.cells, layout.rank);
      cells += tile.cell_count;
      if (!external_) bytes = lay_out(tile, bytes);
    });
    if (external_) lay_out_external(backing.strides);
    block_->cells = std::vector<Cell>(cells);
    return bytes;
  }

  /// A tile that is one leaf, without ghosts, is dense. In others no stride is a multiple of
  /// 2 KiB, which would map a column to few cache sets; with ghosts, every row starts aligned.
  /// Returns where the next tile may start.
  [[gnu::cold]] index_t lay_out(LocalTile& tile, index_t start) const {
    const Layout& layout = *layout_;
    const auto alignment = static_cast<index_t>(Pool::alignment);
    const index_t line = alignment % type_.size == 0 ? alignment / type_.size : 0;
    const index_t unit = layout.ghosts != Point{} && line > 0 ? line : 1;
    index_t size = 1;
    index_t front = 0;
    for (int k = 0; k < layout.rank; ++k) {
      const int d = layout.column_major ? k : layout.rank - 1 - k;
      tile.stride[d] = size;
      front += layout.ghosts[d] * size;
      size = round_up(size * (tile.box.extent(d) + 2 * layout.ghosts[d]), unit);
      const bool last = k == layout.rank - 1;
      if ((last || tile.cell_count > 1) && size * type_.size % 2048 == 0) size += line;
    }
    tile.offset = round_up(start + front * type_.size, alignment);
    return tile.offset + (size - front) * type_.size;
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
        tile.offset += starts[k] * strides[d] * type_.size;
      }
    }
  }

  /// A rank that has no memory poisons its leaves, so that all ranks learn of it.
  [[gnu::cold]] void allocate(const Backing& backing, index_t bytes, const Batch& batch) {
    block_->data = backing.memory;
    if (external_) return;
    try {
      Pool& pool = runtime_->pool();
      block_->buffer = runtime_->dry() ? pool.pretend(bytes)
                       : backing.zeros ? pool.allocate_zeros(bytes)
                                       : pool.allocate(bytes);
    } catch (const std::bad_alloc&) {
      const Poison poison = runtime_->failures().raise(
          batch.statement,
          text("out of memory: rank ", runtime_->rank(), " cannot allocate ", bytes,
               " bytes for an array of shape ", show(layout_->shape, layout_->rank)));
      for (Cell& cell : block_->cells) cell.poison = poison;
      block_->failed = true;
      return;
    }
    block_->data = block_->buffer.data();
    runtime_->allocated(bytes);
    const bool filled =
        backing.zeros && std::all_of(block_->constants.begin(), block_->constants.end(),
                                     [](std::byte b) { return b == std::byte{}; });
    if (!filled && block_->data != nullptr && layout_->ghosts != Point{}) fill_fixed_ghosts();
  }

  /// Ghosts past a fixed boundary never change. Where two meet, the later axis wins.
  [[gnu::cold]] void fill_fixed_ghosts() const {
    const Layout& layout = *layout_;
    for (const LocalTile& tile : tiles_) {
      Region padded = tile.box;
      for (int d = 0; d < layout.rank; ++d) {
        padded.begin[d] -= layout.ghosts[d];
        padded.end[d] += layout.ghosts[d];
      }
      for (int side = 0; side < 2 * layout.rank; ++side) {
        const int d = side / 2;
        Region past = padded;
        (side % 2 == 0 ? past.end[d] : past.begin[d]) = side % 2 == 0 ? 0 : layout.shape[d];
        if (layout.edges[d] != Edge::fixed || past.empty()) continue;
        copy_strided({address(tile, past.begin), tile.stride}, {constant(d)}, past.shape(),
                     layout.rank, type_.size);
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

  std::shared_ptr<Runtime> runtime_;
  std::shared_ptr<const Layout> layout_;
  ElementType type_;
  bool external_;
  std::uint64_t id_ = 0;
  std::uint64_t version_ = 0;
  std::shared_ptr<Block> block_;
  Share shares_[max_rank];
  std::vector<int> places_;
  std::vector<LocalTile> tiles_;
};

/// A view, without its element type.
struct Selection {
  std::shared_ptr<Store> store;
  Mapping mapping;

  // Out of line, since every statement of a user's program would repeat them.
  [[gnu::noinline]] Selection() = default;
  [[gnu::noinline]] Selection(std::shared_ptr<Store> storage, const Mapping& indices) noexcept
      : store(std::move(storage)), mapping(indices) {}
  [[gnu::noinline]] Selection(const Selection&) = default;
  [[gnu::noinline]] Selection(Selection&&) = default;
  [[gnu::noinline]] Selection& operator=(const Selection&) = default;
  [[gnu::noinline]] Selection& operator=(Selection&&) = default;
  [[gnu::noinline]] ~Selection() = default;

  const Layout& layout() const { return store->layout(); }
  Runtime& runtime() const { return store->runtime(); }
  /// All of the view, in its own indices.
  Region box() const { return {mapping.rank, {}, mapping.shape}; }
  bool is_whole() const { return mapping.is_whole(layout().shape); }
  std::uint64_t hash() const { return mix(mapping.hash(), store->id()); }

  bool same_as(const Selection& other) const {
    return store == other.store && mapping.same_as(other.mapping);
  }
};

[[gnu::cold]] inline Selection make_array(Runtime& runtime, std::shared_ptr<const Layout> layout,
                                          const ElementType& type, Backing backing = {}) {
  const Mapping whole(layout->shape, layout->rank);
  return {std::make_shared<Store>(runtime, std::move(layout), type, std::move(backing)), whole};
}

/// Another array with the layout, type and boundaries of `model`.
[[gnu::cold]] inline Selection make_twin(const Store& model, bool zeros,
                                         const Region* only = nullptr) {
  return make_array(model.runtime(), model.shared_layout(), model.type(),
                    {.zeros = zeros, .only = only, .constants = model.block()->constants});
}

}  // namespace hta::detail
