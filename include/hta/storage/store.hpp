#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/core/strided.hpp"
#include "hta/layout/layout.hpp"
#include "hta/layout/mapping.hpp"
#include "hta/plan/geometry.hpp"
#include "hta/storage/element_type.hpp"
#include "hta/storage/leaf_store.hpp"
#include "hta/storage/pool.hpp"
#include "hta/storage/shadows.hpp"
#include "hta/tasks/task.hpp"

namespace hta::detail {

/// Adds `count` adjacent elements to as many others.
using Adder = void (*)(std::byte* to, const std::byte* from, index_t count);

/// The memory and dependence records of an array on this rank. Tasks keep it alive.
struct Block {
  ElementType type;
  std::atomic<Adder> add{nullptr};  ///< Set by the statements that add to it.
  Allocation memory;
  std::byte* data = nullptr;
  Owned<LeafStore> leaves;  ///< A composite array has these in place of memory.
  List<Record> records;
  bool failed = false;  ///< There was no memory, so every leaf stays poisoned.
  /// The statement that made it without values, for a later one to write; otherwise 0.
  std::uint64_t undefined_at = 0;
  /// A zero, then the value past a fixed boundary of each axis.
  List<std::byte> constants;

  /// Zero, or the value past the fixed boundary of `axis`.
  std::byte* constant(int axis = -1) { return constants.data() + (axis + 1) * type.size; }
};

/// How to back a `Store`.
struct Backing {
  bool zeros = true;
  /// If not null, only the tiles that meet it get memory.
  const AnyBox* only = nullptr;
  /// See `Block::constants`; all zeros if empty.
  List<std::byte> constants{};
  /// Whether the next statement's tasks count the memory against the window.
  bool charged = true;
  /// Another array's tiles will move into it. See `Handover`.
  bool gradual = false;
  /// Whether a call that is cut short poisons what it has written there.
  bool tracked = true;
  /// The caller's memory: this rank's tiles as one array with these strides.
  bool external = false;
  std::byte* memory = nullptr;
  Point strides{};
};

/// One array's memory and dependence records on one rank.
class Store : public Geometry {
 public:
  /// It has the caller's memory, or none until `allocate`. Takes the backing's constants.
  [[gnu::cold]] HTA_ONCE Store(std::shared_ptr<const Layout> layout, int rank,
                               const ElementType& type, Backing& backing, Headroom& room)
      : Geometry(checked(std::move(layout), type), rank, type.size, backing.only,
                 backing.external ? &backing.strides : nullptr),
        external_(backing.external),
        block_(share(new Block)) {
    block_->type = type;
    block_->data = backing.memory;
    block_->constants = std::move(backing.constants);
    block_->constants.resize((this->layout().dims + 1) * type.size);
    room.require_room(bookkeeping_bytes(), Headroom::headroom / 2);
    block_->records = List<Record>(records());
  }

  const ElementType& type() const { return block_->type; }
  bool external() const { return external_; }
  const std::shared_ptr<Block>& block() const { return block_; }
  std::size_t bookkeeping_bytes() const {
    const std::size_t leaf = layout().composite ? LeafStore::entry_bytes() : 0;
    return table_bytes() + records() * (sizeof(Record) + leaf);
  }
  FreshShadows& shadows() { return shadows_; }

  /// Exchanges contents with a store of the same layout.
  void swap_contents(Store& other) {
    block_.swap(other.block_);
    std::swap(shadows_, other.shadows_);
  }

  /// Poisons what was written from that statement on. No task is pending.
  [[gnu::cold]] HTA_ONCE void poison_since(std::uint64_t statement, const Poison& poison) const {
    const bool undefined = block_->undefined_at >= statement;
    for (index_t k = 0; k < absent_record(); ++k) {
      Record& record = block_->records[k];
      if (record.written_at >= statement || (undefined && !leaf_of(k).empty()))
        record.poison = poison;
    }
  }

  /// Writes the shadows past fixed boundaries, in new memory.
  [[gnu::cold]] HTA_ONCE void prepare_shadows() const {
    // Fresh pages are better first touched by the tasks that write them.
    const bool filled =
        block_->memory.zeroed() && std::all_of(block_->constants.begin(), block_->constants.end(),
                                               [](std::byte b) { return b == std::byte{}; });
    if (!filled && block_->data != nullptr && layout().shadow != Point{}) fill_fixed_shadows();
  }

 protected:
  /// Throws `std::bad_alloc`. A dry run only counts the memory.
  [[gnu::cold]] HTA_ONCE void allocate(Pool& pool, const Backing& backing, bool dry) {
    block_->memory = dry               ? pool.pretend(backing.gradual ? 0 : bytes())
                     : backing.gradual ? pool.reserve_array(bytes())
                                       : pool.allocate_array(bytes(), backing.zeros);
    block_->data = block_->memory.data();
    if (!backing.gradual) prepare_shadows();
  }

  /// In place of memory.
  [[gnu::cold]] HTA_ONCE void fail_for_good(const Poison& poison) {
    for (index_t k = 0; k < absent_record(); ++k) block_->records[k].poison = poison;
    block_->failed = true;
  }

  void release() { block_.reset(); }

 private:
  static constexpr index_t max_leaves = index_t{1} << 24;

  /// Refuses, on all ranks alike, what would overflow or drown a rank in records.
  [[gnu::cold]] HTA_ONCE static std::shared_ptr<const Layout> checked(
      std::shared_ptr<const Layout> shared, const ElementType& type) {
    const Layout& layout = *shared;
    if (volume(layout.shape, layout.dims) > INT64_MAX / 16 / type.size) {
      fail("an array of shape ", show(layout.shape, layout.dims), " and elements of ", type.size,
           " bytes is too large to address");
    }
    Point leaves;
    for (int d = 0; d < layout.dims; ++d) leaves[d] = layout.axes[d].count(layout.leaf_level());
    const index_t sharers = layout.owners.empty() ? volume(layout.grid, layout.dims) : layout.ranks;
    if (layout.exists.empty() && volume(leaves, layout.dims) / sharers > max_leaves) {
      fail("an array of shape ", show(layout.shape, layout.dims), " in ", show(leaves, layout.dims),
           " leaves has more than 2^24 of them on a rank; use larger tiles or more ranks");
    }
    return shared;
  }

  /// Shadows past a fixed boundary never change. Where two meet, the later axis wins.
  [[gnu::cold]] HTA_ONCE void fill_fixed_shadows() const {
    const Layout& layout = this->layout();
    for (std::size_t k = 0; k < tile_count(); ++k) {
      const LocalTile tile = this->tile(k);
      AnyBox padded = tile.box;
      for (int d = 0; d < layout.dims; ++d) {
        padded.begin[d] -= layout.shadow[d];
        padded.end[d] += layout.shadow[d];
      }
      for (int side = 0; side < 2 * layout.dims; ++side) {
        const int d = side / 2;
        AnyBox past = padded;
        (side % 2 == 0 ? past.end[d] : past.begin[d]) = side % 2 == 0 ? 0 : layout.shape[d];
        if (layout.edges[d] != Edge::fixed || past.empty()) continue;
        copy_strided({block_->data + offset(tile, past.begin), tile.stride}, {block_->constant(d)},
                     past.shape(), layout.dims, element());
      }
    }
  }

  bool external_;
  std::shared_ptr<Block> block_;
  FreshShadows shadows_;
};

}  // namespace hta::detail
