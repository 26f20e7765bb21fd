#pragma once

#include <cstdint>
#include <vector>

#include "hta/layout/footprint.hpp"
#include "hta/runtime/frame.hpp"
#include "hta/runtime/store.hpp"

namespace hta::detail {

/// An operand that each leaf of a statement's target uses a part of.
struct Source {
  Selection view;
  Footprint footprint{};
  /// One that is written has each part on the rank of its leaf, and no halo.
  Access access = Access::read;
  /// One with a halo comes from `halo_source`, which sets this; programs without stencils then
  /// do not compile the shadows.
  void (*refresh)(Store&, const std::vector<Source>&) = nullptr;
};

/// One task for each leaf of `target`, on that leaf's owner.
struct LeafStatement {
  /// What becomes of the target's absent leaves.
  enum class Absent {
    visit,  ///< They read as zeros, and writing a non-zero there is a failure.
    skip,
  };

  const char* name = "statement";
  std::uint64_t signature = 0;
  Selection target{};
  /// `Access::none` uses only the target's geometry.
  Access access = Access::overwrite;
  std::vector<Source> sources{};
  /// Read by every task.
  std::vector<PacketRef> packets{};
  /// Every task contributes to it.
  PacketRef shared{};
  Absent absent = Absent::visit;
  int priority = 0;
  /// The kernel reads a source with the target's own elements only where it is about to write,
  /// so that source needs no snapshot.
  bool in_place = false;
  /// The result depends on the sources' values alone, so one element can stand for all the
  /// absent leaves whose sources are absent too.
  bool uniform = false;
  /// Returns only when this rank's kernels have run.
  bool wait = false;
  bool keep_replicas = true;
};

/// The leaf that a kernel is running on. Operand 0 of the frame is the target's part, and
/// operand k + 1 that of source k.
struct Leaf {
  Frame& frame;
  Point begin;     ///< In the target view's indices.
  index_t number;  ///< Among all leaves of the target, in row-major order.
  index_t index;   ///< Among this rank's tasks of the statement.
  index_t repeat;  ///< How many elements each of its own stands for; see `uniform`.

  int rank() const { return frame.slot(0).rank; }
  Point shape() const { return frame.slot(0).shape(); }
  /// The axis along which the target's elements are adjacent.
  int inner() const { return frame.slot(0).inner; }

  Strided target(Fit fit = Fit::tile, int along = -1, bool keep_values = true) const {
    return frame.output(0, fit, along, keep_values);
  }

  /// Starts at the first element of the halo, if there is one.
  Strided source(int k, Fit fit = Fit::tile, int along = -1) const {
    return frame.tile(k + 1, fit, along);
  }
};

class LeafKernel {
 public:
  LeafKernel() = default;
  LeafKernel(const LeafKernel&) = delete;
  LeafKernel& operator=(const LeafKernel&) = delete;
  virtual ~LeafKernel() = default;

  /// Once before any task, with their number on this rank.
  virtual void prepare(index_t /*tasks*/) {}
  /// From several threads at once.
  virtual void run(const Leaf& leaf) const = 0;
};

}  // namespace hta::detail
