#pragma once

#include <cstddef>

#include "hta/layout/affine_map.hpp"
#include "hta/layout/footprint.hpp"
#include "hta/plan/access.hpp"
#include "hta/plan/selection.hpp"

namespace hta {

/// The order in which a statement's leaves run. It changes no result.
enum class TileOrder {
  automatic,   ///< Polygons where they pay.
  rectangles,  ///< Row by row.
  polygons,    ///< Leaves that read the same elements of an array run together.
};

namespace detail {

class Frame;
class IndirectReads;
struct LeafLoop;

/// Element p of a source is the array's at `whole`(p). The two functions are here so that programs
/// without such sources do not compile them.
struct AffineRead : Counted {
  AffineMap whole;
  CompactMap compact;
  IndirectReads* (*planner)(const LeafLoop&, const ViewTiles* leaves, index_t rounds);
  void (*gather)(Frame&);  ///< The kernel `gather_kernel`.
};

inline constexpr int gather_kernel = 100;

/// An operand that each leaf of a statement's target uses a part of.
struct Source {
  Selection view;
  Footprint footprint{};
  /// One that is written has no halo.
  Access access = Access::read;
  /// Set if the halo comes from the array's shadows: it brings them up to date. Programs without
  /// stencils then do not compile that.
  void (*refresh)(const List<Source>&, const PlanKey*) = nullptr;
  /// If set, the view is a box around what is read, and the footprint is all of that.
  Shared<const AffineRead> affine{};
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
  TileOrder order = TileOrder::rectangles;
};

/// What a leaf's job passes to its kernel.
struct LeafPosition {
  Point begin;     ///< In the target view's indices.
  index_t number;  ///< Among all leaves of the target, in row-major order.
  index_t index;   ///< Among this rank's jobs of the statement.
  index_t repeat;  ///< How many elements each of its own stands for; see `uniform`.
};

class PlanBuilder;

/// Plans the affine sources of a loop.
class IndirectReads {
 public:
  IndirectReads() = default;
  IndirectReads(const IndirectReads&) = delete;
  IndirectReads& operator=(const IndirectReads&) = delete;
  virtual ~IndirectReads() = default;

  /// Before a round's other jobs, with the numbers of this rank's leaves in it.
  virtual void start_round(PlanBuilder& plan, index_t round, List<index_t> numbers) = 0;
  /// For a leaf's job, after its other buffers,
  virtual void add_buffers(PlanBuilder& plan, index_t number) = 0;
  /// and after its other operands and arguments.
  virtual void add_operands(PlanBuilder& plan, index_t number) = 0;
};

}  // namespace detail
}  // namespace hta
