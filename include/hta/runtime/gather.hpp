#pragma once

#include <cstddef>

#include "hta/runtime/collectives.hpp"
#include "hta/runtime/statement.hpp"

// Brings values out of the task graph, to the program on every rank.

namespace hta::detail {

/// The one element of `view`, into `value`. Collective and blocking.
[[gnu::noinline]] inline void fetch_element(const Selection& view, std::byte* value) {
  Runtime& runtime = view.runtime();
  runtime.require_unfused("get()");
  const Point tile = view.layout().tile_at(view.mapping.locate({}));
  const int owner = view.layout().owner(tile);
  PacketRef packet = make_packet(view.store->type().size);
  {
    Statement statement(runtime, "get", view.hash());
    if (runtime.rank() == owner) {
      TaskBuilder task = statement.task(copy_priority);
      task.add(view, Access::read);
      if (!view.layout().present(tile)) task.use_holes(*view.store, Access::read);
      task.write(packet).submit([out = packet.get()](Frame& frame) {
        frame.copy(0, {frame.allocate(*out, frame.slot(0).element)});
      });
    }
    packet = broadcast(statement, packet, owner);
    statement.finish();
  }
  runtime.await(packet->cell);
  if (!runtime.dry()) std::memcpy(value, packet->data(), packet->size);
}

/// All of `view` in row-major order, into `out`. Collective and blocking.
[[gnu::noinline]] inline void gather_values(const Selection& view, std::byte* out) {
  static constexpr Concatenation poison_only;
  Runtime& runtime = view.runtime();
  runtime.require_open();
  runtime.require_unfused("gather()");
  if (view.mapping.empty()) return;
  const PacketRef done = make_packet();
  {
    Statement statement(runtime, "gather", view.hash());
    Exchange exchange(statement);
    exchange.bring(view, view.box(), Exchange::everyone);
    exchange.commit(false);
    PacketRef holes = make_packet();
    if (!view.layout().exists.empty()) {
      statement.task().use_holes(*view.store, Access::read).write(holes).submit([](Frame&) {});
      holes = all_reduce(statement, holes, poison_only);
    }
    TaskBuilder task = statement.task();
    task.add(view, Access::read);
    const int rank = view.mapping.rank;
    const Strided to{out, dense_strides(view.mapping.shape, rank, rank - 1)};
    task.read(holes).write(done).submit([to](Frame& frame) { frame.copy(0, to); });
    statement.finish();
  }
  runtime.await(done->cell);
}

}  // namespace hta::detail
