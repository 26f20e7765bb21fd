#pragma once

#include <algorithm>
#include <vector>

#include "hta/runtime/statement.hpp"
#include "hta/tensor/storage.hpp"

namespace hta::detail {

/// The whole tiles that one task uses, this rank's or copies of others'.
class TileList {
 public:
  /// A tile that another rank owns must have been brought by the statement's exchange.
  void add(TaskBuilder& task, const TensorStorage& tensor, int tile, Access access) {
    Store& store = tensor.store();
    const int owner = tensor.owner(tile);
    if (owner == tensor.runtime().rank()) {
      const LocalTile& local = tensor.local(tile);
      task.use(store, local, local.box, access);
      places_.push_back({store.address(local, local.box.begin), nullptr, 0});
      return;
    }
    const Transfer transfer{false, owner, &store, tensor.geometry()->point(tile), tensor.box(tile)};
    const Piece piece =
        task.read(store, tensor.runtime().network()->find(transfer), transfer.box.begin);
    places_.push_back({nullptr, piece.packet, piece.offset});
  }

  void add(TaskBuilder& task, const TensorStorage& tensor, const std::vector<int>& tiles,
           Access access) {
    for (const int tile : tiles) add(task, tensor, tile, access);
  }

  void add(TaskBuilder& task, const TensorStorage& tensor, const TileRun& run, Access access) {
    for (int tile = run.begin; tile < run.end; ++tile) add(task, tensor, tile, access);
  }

  /// For the running task.
  template <class T>
  std::vector<T*> addresses() const {
    std::vector<T*> result(places_.size());
    std::transform(places_.begin(), places_.end(), result.begin(), [](const Place& place) {
      return reinterpret_cast<T*>(place.packet ? place.packet->data() + place.offset : place.data);
    });
    return result;
  }

 private:
  struct Place {
    std::byte* data;
    const Packet* packet;
    index_t offset;
  };

  std::vector<Place> places_;
};

inline void bring_tile(Exchange& exchange, const TensorStorage& tensor, int tile, int to) {
  const int owner = tensor.owner(tile);
  const int me = tensor.runtime().rank();
  if (owner == to || (me != owner && me != to)) return;
  exchange.bring(tensor.store(), tensor.geometry()->point(tile), tensor.box(tile), to);
}

/// Every rank calls this in each statement that writes the tensor.
inline void note_write(const Statement& statement, const TensorStorage& tensor) {
  statement.wrote(tensor.array());
  tensor_context(tensor.runtime()).panels.array_changed(tensor.store().id());
}

/// The elements of `tensor`'s type that one round may move, over all ranks.
inline index_t round_size(const TensorStorage& tensor) {
  Runtime& runtime = tensor.runtime();
  return static_cast<index_t>(runtime.limits().round_bytes) * runtime.ranks() /
         tensor.store().type().size;
}

}  // namespace hta::detail
