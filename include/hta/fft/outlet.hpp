#pragma once

#include <map>
#include <new>
#include <utility>
#include <vector>

#include "hta/fft/chunk.hpp"
#include "hta/runtime/for_each_leaf.hpp"
#include "hta/runtime/statement.hpp"

// How the results of a block reach the target array, whose tiles are cut across the blocks. This
// is the reverse of an `Exchange`.

namespace hta::detail::fourier {

/// The chunks of one block that one other rank owns, laid end to end.
struct Parcel {
  std::vector<Chunk> chunks;  ///< Without addresses.
  std::vector<index_t> offsets;
  index_t bytes = 0;
  PacketRef packet;

  /// Strides are padded as a tile's are, since the kernel works in the parcel.
  void add(const Region& box, const Store& store) {
    const Layout& layout = store.layout();
    const index_t element = store.type().size;
    Chunk chunk{box, {}};
    index_t size = 1;
    for (int k = 0; k < box.rank; ++k) {
      const int d = layout.column_major ? k : box.rank - 1 - k;
      chunk.memory.stride[d] = size;
      size *= box.extent(d);
      if (size * element % 2048 == 0) size += 64 / element;
    }
    chunks.push_back(chunk);
    offsets.push_back(std::exchange(bytes, bytes + round_up(size * element, 64)));
  }

  Chunk chunk(std::size_t k) const {
    return {chunks[k].box, {packet->data() + offsets[k], chunks[k].memory.stride}};
  }
};

/// Where one block's task writes: into this rank's tiles, and into a parcel for each other rank.
class Outlet {
 public:
  /// Declares the writes to `task`. Blocks share leaves, so they only contribute: see `settle`.
  Outlet(TaskBuilder& task, const Store& store, const Region& block) {
    const Layout& layout = store.layout();
    Point last = block.end;
    for (int d = 0; d < block.rank; ++d) --last[d];
    Region tiles{block.rank, layout.tile_at(block.begin), layout.tile_at(last)};
    for (int d = 0; d < block.rank; ++d) ++tiles.end[d];
    for_each_point(tiles.shape(), block.rank, [&](Point tile) {
      for (int d = 0; d < block.rank; ++d) tile[d] += tiles.begin[d];
      if (const LocalTile* local = store.find(tile)) {
        local_.push_back(claim(task, store, *local, block));
      } else {
        parcels_[layout.owner(tile)].add(common_box(layout.box(tile), block), store);
      }
    });
    for (auto& [peer, parcel] : parcels_) task.write(parcel.packet = make_packet(parcel.bytes));
  }

  bool is_local() const { return parcels_.empty(); }

  /// From the task.
  Elements open(const Frame& frame) const {
    Elements result{local_};
    for (const Chunk& chunk : local_) require_memory(chunk);
    for (const auto& [peer, parcel] : parcels_) {
      frame.allocate(*parcel.packet, parcel.bytes);
      for (std::size_t k = 0; k < parcel.chunks.size(); ++k)
        result.chunks.push_back(parcel.chunk(k));
    }
    return result;
  }

  /// After the task has been submitted.
  void send(Statement& statement) const {
    for (const auto& [peer, parcel] : parcels_) {
      statement.charge(parcel.bytes);
      statement.send(parcel.packet, peer);
    }
  }

  /// The other end of `send`, for a block of rank `peer`. Both ends take blocks in one order.
  static void receive(Statement& statement, const Store& store, const Region& block, int peer) {
    std::vector<const LocalTile*> tiles;
    Parcel parcel;
    store.layout().for_each_owned(statement.rank(), block, [&](const Point& tile) {
      tiles.push_back(store.find(tile));
      parcel.add(common_box(tiles.back()->box, block), store);
    });
    if (tiles.empty()) return;
    statement.charge(parcel.bytes);
    parcel.packet = statement.receive(peer, parcel.bytes);
    TaskBuilder task = statement.task(copy_priority);
    std::vector<Chunk> places;
    for (const LocalTile* tile : tiles) places.push_back(claim(task, store, *tile, block));
    task.read(parcel.packet).submit([parcel, places, element = store.type().size](Frame&) {
      for (std::size_t k = 0; k < places.size(); ++k) {
        require_memory(places[k]);
        copy_common(places[k], parcel.chunk(k), element);
      }
    });
  }

  /// Stands before and after a pass: an empty write of each leaf, which orders its contributors
  /// after earlier statements and before later ones.
  static void settle(const Selection& array, Access access) {
    for_each_leaf({.name = "fft", .target = array, .access = access, .priority = 1},
                  [](const Leaf&) {});
  }

 private:
  static Chunk claim(TaskBuilder& task, const Store& store, const LocalTile& tile,
                     const Region& block) {
    const Region box = common_box(tile.box, block);
    task.use(store, tile, box, Access::contribute);
    return {box, {store.address(tile, box.begin), tile.stride}};
  }

  static void require_memory(const Chunk& chunk) {
    if (chunk.memory.data == nullptr) throw std::bad_alloc();
  }

  std::vector<Chunk> local_;
  std::map<int, Parcel> parcels_;
};

}  // namespace hta::detail::fourier
