#pragma once

#include "hta/linalg/step.hpp"

namespace hta::detail {

/// How a running task gets a block of a factor in slivers: from a packet, or by packing it itself.
struct SliverHandle {
  const Packet* packet = nullptr;
  BlockHandle source;

  template <class T, int Height>
  const T* open(Frame& frame) const {
    if (packet != nullptr) return packet->as<const T>();
    const auto block = source.open<const T>(frame);
    T* packed = reinterpret_cast<T*>(frame.scratch(block.rows * block.columns * sizeof(T)));
    pack_slivers<Height>(block, packed);
    return packed;
  }
};

/// A block of one factor that this rank's tasks read. Without a packet they read it where it lies.
struct FactorBlock {
  const MatrixView* factor;
  const Strip* strip;
  PacketRef packet;

  SliverHandle use(TaskBuilder& task, const Strip& depth) const {
    if (!packet) return {nullptr, factor->use(task, *strip, depth, Access::read)};
    task.read(packet);
    return {packet.get(), {}};
  }
};

}  // namespace hta::detail
