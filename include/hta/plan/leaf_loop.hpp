#pragma once

#include <cstddef>

#include "hta/layout/footprint.hpp"
#include "hta/plan/access.hpp"
#include "hta/plan/selection.hpp"

namespace hta::detail {

/// An operand that each leaf of a statement's target uses a part of.
struct Source {
  Selection view;
  Footprint footprint{};
  /// One that is written has no halo.
  Access access = Access::read;
  /// Set if the halo comes from the array's shadows: it brings them up to date. Programs without
  /// stencils then do not compile that.
  void (*refresh)(const List<Source>&, const PlanKey*) = nullptr;
};

/// What becomes of the absent leaves of a statement's target.
enum class Absent {
  visit,  ///< They read as zeros, and writing a non-zero there is a failure.
  skip,
};

/// One job for each leaf of `target`, on that leaf's owner. Its operand 0 is the target's part, and
/// operand k + 1 that of source k.
struct LeafLoop {
  const Selection& target;
  /// `Access::none` uses only the target's geometry.
  Access access;
  const List<Source>& sources;
  /// Every job reads the first `values` of the bindings' buffers, and may contribute to the next.
  int values = 0;
  bool contributes = false;
  Absent absent = Absent::visit;
  int priority = 0;
  /// The result depends on the sources' values alone, so one element can stand for all the absent
  /// leaves whose sources are absent too.
  bool uniform = false;
  bool keeps_replicas = true;
  /// Leaves read their neighbours, which also write. They are listed as the two colours of a
  /// checkerboard, or each would wait for the one before it.
  bool alternates = false;
  /// If not 0, the loop is cut into rounds that each move about this much on a rank.
  std::size_t round_bytes = 0;
};

/// What a leaf's job passes to its kernel.
struct LeafPosition {
  Point begin;     ///< In the target view's indices.
  index_t number;  ///< Among all leaves of the target, in row-major order.
  index_t index;   ///< Among this rank's jobs of the statement.
  index_t repeat;  ///< How many elements each of its own stands for; see `uniform`.
};

}  // namespace hta::detail
