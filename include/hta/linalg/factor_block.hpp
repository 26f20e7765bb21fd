#pragma once

#include <algorithm>
#include <cstddef>

#include "hta/linalg/step.hpp"

// The blocks of a product's factors, which its jobs read packed in slivers.

namespace hta::detail {

/// How a running job gets such a block: from one of its buffers, or by packing it itself.
struct SliverHandle {
  int buffer = -1;
  BlockHandle source;

  /// Its buffer is then empty.
  bool is_zero(const Frame& frame) const {
    return buffer >= 0 ? frame.buffer(buffer).size == 0 : source.is_zero(frame);
  }

  template <class T, int Height>
  const T* open(Frame& frame) const {
    if (buffer >= 0) return frame.buffer(buffer).as<const T>();
    const auto block = source.open<const T>(frame);
    T* packed = reinterpret_cast<T*>(frame.scratch(block.rows * block.columns * sizeof(T)));
    pack_slivers<Height>(block, packed);
    return packed;
  }
};

/// A block that this rank's jobs read. Without a buffer they read it where it lies.
struct FactorBlock {
  const MatrixView* factor = nullptr;
  const Strip* strip = nullptr;
  BufferId buffer{};

  SliverHandle use(PlanBuilder& plan, const Strip& depth) const {
    if (!buffer) return {-1, factor->use(plan, *strip, depth, Access::read)};
    return {plan.read(buffer).local_job().buffers() - 1, {}};
  }

  /// Has kernel `pack` pack the block on its owner, for the ranks of `readers`. The ranks that are
  /// neither are left without a buffer.
  [[gnu::noinline]] void share(PlanBuilder& plan, const Strip& depth, int pack, int owner,
                               const RankGroup& readers, int priority) {
    const int me = plan.rank();
    if (readers.empty() || (owner != me && !readers.contains(me))) return;
    buffer = plan.buffer(bytes(depth), owner);
    if (owner == me)
      plan.job(me, pack, priority)
          .write(buffer)
          .pass(factor->use(plan, *strip, depth, Access::read));
    plan.share(buffer, readers);
  }

  std::size_t bytes(const Strip& depth) const {
    return length(*strip) * length(depth) * factor->view().array()->element();
  }
};

template <class T, int Height>
void pack_block(Frame& frame) {
  const auto& handle = frame.take<BlockHandle>();
  if (handle.is_zero(frame)) return;
  const auto block = handle.open<const T>(frame);
  std::byte* packed = frame.allocate(frame.buffer(0), block.rows * block.columns * sizeof(T));
  pack_slivers<Height>(block, reinterpret_cast<T*>(packed));
}

/// Packed panels count against the window, but never so heavily that the next steps could not be
/// submitted while this one runs.
inline std::size_t most_panel_charge(const MatrixView& matrix) {
  return matrix.runtime().limits().window_bytes / 3;
}

}  // namespace hta::detail
