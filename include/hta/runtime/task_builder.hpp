#pragma once

#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "hta/runtime/cut.hpp"
#include "hta/runtime/frame.hpp"
#include "hta/runtime/runtime.hpp"
#include "hta/runtime/store.hpp"
#include "hta/runtime/task.hpp"

namespace hta::detail {

/// Keeps `object` alive until the batch's tasks have finished.
template <class T>
void keep(Batch& batch, const std::shared_ptr<T>& object) {
  const std::size_t count = batch.kept.size();
  for (std::size_t k = count - std::min<std::size_t>(count, 16); k < count; ++k) {
    if (batch.kept[k].get() == object.get()) return;
  }
  batch.kept.push_back(object);
}

/// Declares what one task of this rank uses, then submits it.
class TaskBuilder {
 public:
  TaskBuilder(Runtime& runtime, Batch& batch, Task::Kind kind, int priority)
      : runtime_(runtime), task_(runtime.graph().create(batch, kind, priority)) {}

  Task& task() const { return task_; }

  /// The caller keeps the cell alive.
  TaskBuilder& use(Cell& cell, Access access) {
    task_.uses.push_back({&cell, access});
    return *this;
  }

  /// The task keeps the packet alive, so its body may hold a plain pointer.
  [[gnu::noinline]] TaskBuilder& use(const PacketRef& packet, Access access) {
    task_.packets.push_back(packet);
    return use(packet->cell, access);
  }

  TaskBuilder& read(const PacketRef& packet) { return use(packet, Access::read); }
  TaskBuilder& write(const PacketRef& packet) { return use(packet, Access::overwrite); }

  /// A box of a local tile, in the array's indices, that the body reaches by its address.
  [[gnu::noinline]] TaskBuilder& use(const Store& store, const LocalTile& tile, const Region& box,
                                     Access access, int halo_axes = max_rank) {
    keep(*task_.batch, store.block());
    std::size_t k = task_.uses.size();
    store.collect(tile, box, access, task_.uses, halo_axes);
    for (; store.guard != nullptr && access != Access::read && k < task_.uses.size(); ++k) {
      store.guard->before_write(*task_.batch, tile, *task_.uses[k].cell);
    }
    return *this;
  }

  /// Stands for a store's absent tiles: see `Block::holes`.
  TaskBuilder& use_holes(const Store& store, Access access) {
    keep(*task_.batch, store.block());
    return use(store.block()->holes, access);
  }

  /// Adds a box of a view as the next operand of the `Frame`, and returns its number. What other
  /// ranks own of it must have been listed in the statement's last `Exchange`, and is read-only.
  int add(const Selection& view, const Region& box, Access access) {
    return add_plain(view, box.begin, box.end, access) ? last_slot()
                                                       : add_general(view, box, access);
  }

  int add(const Selection& view, Access access) {
    static constexpr Point zero;
    return add_plain(view, zero, view.mapping.shape, access)
               ? last_slot()
               : add_general(view, view.box(), access);
  }

  int add(BoxCut& cut, Access access) {
    if (!add_direct(cut, access)) add_pieces(cut.with_spans(), access);
    return last_slot();
  }

  /// Adds the operand and returns true if one local tile has it; otherwise call `add_pieces`.
  [[gnu::noinline]] bool add_direct(const Cut& cut, Access access) {
    const Store& store = *cut.selection->store;
    const Mapping& mapping = cut.selection->mapping;
    Slot& slot = new_slot(*cut.selection);
    Fragment home;
    const LocalTile* tile = access == Access::none ? nullptr : cut.local(home);
    for (int d = 0; d < mapping.rank; ++d) {
      const AxisCut& axis = *cut.axes[d];
      const index_t stride = tile != nullptr ? tile->stride[mapping.axis(d)] * axis.home.step : 1;
      slot.axes[d] = {axis.size, stride, axis.origin};
      if (store.stands_for) {
        slot.axes[d].origin = store.stands_for->segment(d, axis.origin, axis.origin + 1).first;
      }
    }
    if (tile == nullptr) return access == Access::none;
    slot.data = store.address(*tile, home.box.begin);
    use(store, *tile, home.box, demoted(access, home), cut.halo_axes);
    return true;
  }

  [[gnu::noinline]] void add_pieces(const Cut& cut, Access access) {
    const std::size_t first = task_.pieces.size();
    cut.for_each_fragment([&](const Fragment& fragment) { add_piece(cut, fragment, access); });
    task_.slots.back().first_piece = static_cast<std::uint32_t>(first);
    task_.slots.back().pieces = static_cast<std::uint32_t>(task_.pieces.size() - first);
  }

  /// Reads a received box from its element `first` on, with the replica's own strides.
  [[gnu::noinline]] Piece read(const Store& store, const Replica& replica, const Point& first) {
    if (task_.packets.empty() || task_.packets.back() != replica.packet) {
      task_.packets.push_back(replica.packet);
    }
    use(replica.packet->parts[replica.part], Access::read);
    const int rank = replica.held.rank;
    Piece piece;
    piece.packet = replica.packet.get();
    piece.offset = replica.offset;
    piece.stride = dense_strides(replica.held.shape(), rank, store.layout().inner());
    for (int d = 0; d < rank; ++d) {
      piece.offset += (first[d] - replica.held.begin[d]) * piece.stride[d] * store.type().size;
    }
    return piece;
  }

  /// `body(Frame&)` runs on any thread, and is destroyed on the program's.
  template <class Body>
  void submit(Body body) {
    if constexpr (sizeof(Body) > Task::body_bytes || alignof(Body) > alignof(Task)) {
      submit([large = std::make_unique<Body>(std::move(body))](Frame& frame) { (*large)(frame); });
    } else {
      new (task_.body) Body(std::move(body));
      task_.run = [](Frame& frame) { body_of<Body>(frame.task())(frame); };
      if constexpr (!std::is_trivially_destructible_v<Body>) {
        task_.destroy = [](Task& task) { body_of<Body>(task).~Body(); };
      }
      runtime_.graph().submit(task_);
    }
  }

 private:
  template <class Body>
  static Body& body_of(Task& task) {
    return *std::launder(reinterpret_cast<Body*>(task.body));
  }

  Slot& new_slot(const Selection& view) {
    Slot& slot = task_.slots.emplace_back();
    slot.data = nullptr;
    slot.pieces = 0;
    slot.element = static_cast<std::uint32_t>(view.store->type().size);
    slot.rank = static_cast<std::uint8_t>(view.mapping.rank);
    slot.inner = static_cast<std::uint8_t>(view.mapping.view_axis(view.layout().inner()));
    return slot;
  }

  /// The short way for the usual operand: a box within one local tile.
  [[gnu::noinline]] bool add_plain(const Selection& view, const Point& begin, const Point& end,
                                   Access access) {
    const Store& store = *view.store;
    const Mapping& mapping = view.mapping;
    if (access == Access::none || store.stands_for || !mapping.is_box()) return false;
    Region box{mapping.rank};
    Point index;
    for (int d = 0; d < mapping.rank; ++d) {
      if (end[d] <= begin[d]) return false;
      box.begin[d] = mapping.first(d) + begin[d];
      box.end[d] = mapping.first(d) + end[d];
      index[d] = store.layout().axes[d].tile_at(box.begin[d]);
    }
    const LocalTile* tile = store.find(index);
    if (tile == nullptr || !tile->box.contains(box)) return false;
    Slot& slot = new_slot(view);
    for (int d = 0; d < box.rank; ++d)
      slot.axes[d] = {box.extent(d), tile->stride[d], box.begin[d]};
    slot.data = store.address(*tile, box.begin);
    use(store, *tile, box, access);
    return true;
  }

  [[gnu::noinline]] int add_general(const Selection& view, const Region& box, Access access) {
    BoxCut cut(view, box);
    return add(cut, access);
  }

  int last_slot() const { return static_cast<int>(task_.slots.size()) - 1; }

  /// A write with steps leaves gaps in its box.
  static Access demoted(Access access, const Fragment& fragment) {
    if (access != Access::overwrite) return access;
    for (int d = 0; d < fragment.box.rank; ++d) {
      if (fragment.spans[d]->step != 1 && fragment.spans[d]->count > 1) return Access::update;
    }
    return access;
  }

  void add_piece(const Cut& cut, const Fragment& fragment, Access access) {
    Store& store = *cut.selection->store;
    const Mapping& mapping = cut.selection->mapping;
    Point first;
    for (int d = 0; d < mapping.rank; ++d) first[mapping.axis(d)] = fragment.spans[d]->first;
    Piece piece;
    if (fragment.boundary >= 0 || !store.layout().present(fragment.tile)) {
      keep(*task_.batch, store.block());
      piece.data = store.constant(fragment.boundary);
      piece.all_zero = store.type().all_zero;
      if (access != Access::read) use(store.block()->holes, Access::update);
    } else if (const LocalTile* tile = store.find(fragment.tile)) {
      use(store, *tile, fragment.box, demoted(access, fragment));
      piece.data = store.address(*tile, first);
      piece.stride = tile->stride;
    } else {
      const Transfer transfer{false, store.layout().owner(fragment.tile), &store, fragment.tile,
                              fragment.box};
      piece = read(store, runtime_.network()->find(transfer), first);
    }
    const Point stride = piece.stride;
    for (int d = 0; d < mapping.rank; ++d) {
      const Span& span = *fragment.spans[d];
      piece.at[d] = span.at;
      piece.shape[d] = span.count;
      piece.stride[d] = stride[mapping.axis(d)] * (span.count > 1 ? span.step : 1);
    }
    task_.pieces.push_back(piece);
  }

  Runtime& runtime_;
  Task& task_;
};

}  // namespace hta::detail
