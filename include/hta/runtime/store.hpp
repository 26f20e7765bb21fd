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
#include "hta/runtime/call.hpp"
#include "hta/runtime/local_tiles.hpp"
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

/// The memory and dependence records of an array on this rank. Tasks keep it alive.
struct Block {
  Buffer buffer;
  std::byte* data = nullptr;
  std::vector<Cell> cells;
  Cell holes;           ///< Stands for all absent tiles; poisoned by a non-zero written to one.
  bool failed = false;  ///< There was no memory, so every leaf stays poisoned.
  /// The statement that made it without values, for a later one to write; otherwise 0.
  std::uint64_t undefined_at = 0;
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
  /// Whether the next statement's tasks count the memory against the window.
  bool charged = true;
  /// The caller's memory: this rank's tiles as one array with these strides.
  bool external = false;
  std::byte* memory = nullptr;
  Point strides{};
};

/// One array's storage on one rank. Constructing one is a statement.
class Store final : public Poisonable {
 public:
  [[gnu::cold]] Store(Runtime& runtime, std::shared_ptr<const Layout> layout, ElementType type,
                      Backing backing = {})
      : runtime_(runtime.shared_from_this()),
        layout_(std::move(layout)),
        type_(checked(type, *layout_, runtime)),
        external_(backing.external),
        tiles_(*layout_, runtime.rank(), type.size,
               backing.only != nullptr ? *backing.only : layout_->whole(),
               external_ ? &backing.strides : nullptr) {
    block_ = std::make_shared<Block>();
    block_->constants = std::move(backing.constants);
    block_->constants.resize((layout_->rank + 1) * type.size);
    runtime.pool().require_room(tiles().size() * sizeof(LocalTile) + tiles_.cells() * sizeof(Cell),
                                Pool::headroom / 2);
    block_->cells = std::vector<Cell>(tiles_.cells());
    Batch& batch = runtime.begin("construction", true, mix(layout_->hash, type.hash));
    id_ = ++runtime.position().stores;
    allocate(backing, tiles_.bytes(), batch);
    runtime.end(batch);
  }

  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  /// If another thread is using the context, the replicas stay until they are evicted.
  [[gnu::cold]] ~Store() {
    if (runtime_->ranks() == 1 || !runtime_->user().try_enter()) return;
    if (runtime_->network() != nullptr) runtime_->network()->forget(*this);
    runtime_->user().leave();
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
  const std::vector<LocalTile>& tiles() const { return tiles_.list(); }

  /// Null unless this rank holds the tile.
  const LocalTile* find(const Point& tile) const { return tiles_.find(tile); }
  index_t offset(const LocalTile& tile, const Point& element) const {
    return tiles_.offset(tile, element);
  }

  /// Valid for the tasks of the current statement: a later one may exchange the block.
  std::byte* address(const LocalTile& tile, const Point& element) const {
    return block_->data == nullptr ? nullptr : block_->data + offset(tile, element);
  }

  /// Zero, or the value past the fixed boundary of `axis`.
  std::byte* constant(int axis = -1) const {
    return block_->constants.data() + (axis + 1) * type_.size;
  }

  /// See `LocalTiles::collect`.
  void collect(const LocalTile& tile, const Region& box, Access access, std::vector<Use>& uses,
               int halo_axes = max_rank) const {
    if (block_->failed && access == Access::overwrite) access = Access::update;
    tiles_.collect(tile, box, block_->cells.data(), access, uses, halo_axes);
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

  [[gnu::cold]] void poison_since(std::uint64_t statement, const Poison& poison) override {
    for (Cell& cell : block_->cells) {
      if (cell.written_at >= statement) cell.poison = poison;
    }
    if (block_->undefined_at < statement) return;
    for (const LocalTile& tile : tiles()) {
      insist([&] {
        std::vector<Use> leaves;
        collect(tile, tile.box, Access::read, leaves);
        for (const Use& leaf : leaves) leaf.cell->poison = poison;
      });
    }
  }

  /// Waits until no task uses this rank's tiles.
  [[gnu::cold]] void quiesce() const {
    runtime_->user().enter();
    for (const Cell& cell : block_->cells) {
      for (std::size_t k = 0; k <= cell.readers.size(); ++k) {
        const TaskRef user = k < cell.readers.size() ? cell.readers[k] : cell.writer;
        if (user.pending()) runtime_->work_until([&] { return !user.pending(); });
      }
    }
    runtime_->user().leave();
  }

  /// The ghosts that are up to date, the same on all ranks, and cached ways to refresh others.
  std::vector<Zone> fresh;
  std::uint64_t fresh_since = 0;  ///< `Position::upsets` when `fresh` was last known to agree.
  std::shared_ptr<ShadowPlans> shadow_plans;
  /// For an array that stands in for a view: that view, whose indices kernels are told.
  std::unique_ptr<const Mapping> stands_for;
  WriteGuard* guard = nullptr;

 private:
  static constexpr index_t max_leaves = index_t{1} << 24;

  /// Refuses, on all ranks alike, what would overflow or drown a rank in records.
  [[gnu::cold]] static ElementType checked(const ElementType& type, const Layout& layout,
                                           Runtime& runtime) {
    runtime.require_open();
    if (volume(layout.shape, layout.rank) > INT64_MAX / 16 / type.size) {
      fail("an array of shape ", show(layout.shape, layout.rank), " and elements of ", type.size,
           " bytes is too large to address");
    }
    Point leaves;
    for (int d = 0; d < layout.rank; ++d) leaves[d] = layout.axes[d].count(layout.leaf_level());
    const index_t sharers = layout.owners.empty() ? volume(layout.grid, layout.rank) : layout.ranks;
    if (layout.exists.empty() && volume(leaves, layout.rank) / sharers > max_leaves) {
      fail("an array of shape ", show(layout.shape, layout.rank), " in ", show(leaves, layout.rank),
           " leaves has more than 2^24 of them on a rank; use larger tiles or more ranks");
    }
    return type;
  }

  /// A rank that has no memory poisons its leaves, so that all ranks learn of it.
  [[gnu::cold]] void allocate(const Backing& backing, index_t bytes, const Batch& batch) {
    block_->data = backing.memory;
    if (external_) return;
    if (!backing.zeros) block_->undefined_at = batch.statement;
    try {
      Pool& pool = runtime_->pool();
      block_->buffer =
          runtime_->dry() ? pool.pretend(bytes) : pool.allocate_array(bytes, backing.zeros);
    } catch (const std::bad_alloc&) {
      const Poison poison = runtime_->failures().raise(batch.statement, [&] {
        return text("out of memory: rank ", runtime_->rank(), " cannot allocate ", bytes,
                    " bytes for an array of shape ", show(layout_->shape, layout_->rank));
      });
      for (Cell& cell : block_->cells) cell.poison = poison;
      block_->failed = true;
      return;
    }
    block_->data = block_->buffer.data();
    if (backing.charged) runtime_->allocated(bytes);
    // Fresh pages are better first touched by the tasks that write them.
    const bool filled =
        block_->buffer.zeroed() && std::all_of(block_->constants.begin(), block_->constants.end(),
                                               [](std::byte b) { return b == std::byte{}; });
    if (!filled && block_->data != nullptr && layout_->ghosts != Point{}) fill_fixed_ghosts();
  }

  /// Ghosts past a fixed boundary never change. Where two meet, the later axis wins.
  [[gnu::cold]] void fill_fixed_ghosts() const {
    const Layout& layout = *layout_;
    for (const LocalTile& tile : tiles()) {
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

  std::shared_ptr<Runtime> runtime_;
  std::shared_ptr<const Layout> layout_;
  ElementType type_;
  bool external_;
  std::uint64_t id_ = 0;
  std::uint64_t version_ = 0;
  std::shared_ptr<Block> block_;
  LocalTiles tiles_;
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
  auto store = std::make_shared<Store>(runtime, std::move(layout), type, std::move(backing));
  runtime.track(store);
  return {std::move(store), whole};
}

/// Another array with the layout, type and boundaries of `model`.
[[gnu::cold]] inline Selection make_twin(const Store& model, Backing backing) {
  backing.constants = model.block()->constants;
  return make_array(model.runtime(), model.shared_layout(), model.type(), std::move(backing));
}

}  // namespace hta::detail
