#pragma once

#include <memory>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/plan/sweep_planner.hpp"
#include "hta/runtime/leaf_statement.hpp"

// Running a sweep. A leaf works on copies of its swept operands, with their halos around them.

namespace hta::detail {

/// What the tasks of a sweep know beside their plan.
class Sweep {
 public:
  /// With an `inner` axis, that one is contiguous in the copies.
  explicit Sweep(const Point& directions, int inner = -1)
      : directions_(directions), inner_(inner) {}

  /// The view is a box.
  HTA_ONCE void add(const LeafStatement& statement, const SweptOperand& operand) {
    const Source& source = statement.sources[operand.source];
    const ArrayState& array = state_of(source.view);
    operands_.push_back(operand);
    arrays_.push_back({array.shared_layout(), array.type(), array.block()->constants,
                       source.access == Access::update});
  }

  /// `kernel` runs on this sweep.
  void submit(LeafStatement&& statement, Shared<Kernels> kernel) const {
    PlanKey key("sweep");
    for (int d = 0; d < max_dims; ++d) key.add(directions_[d]);
    for (const SweptOperand& each : operands_) {
      key.add(2 * each.source + (each.upwind_only ? 1 : 0));
      for (const Reach& reach : each.halo.axes) key.add(reach.before).add(reach.after);
    }
    const auto plan = [&](PlanBuilder& builder, const LeafLoop& loop) {
      SweepPlanner(builder, loop, directions_, operands_).run();
    };
    const OtherPlanner planner{key, plan};
    statement.planner = &planner;
    statement.signature = mix(statement.signature, key.hash());
    statement.absent = Absent::skip;
    run_leaves(std::move(statement), std::move(kernel));
  }

  /// For each source that is swept, the first element of its copy within the halo.
  HTA_ONCE List<Strided> load(Frame& frame) const {
    List<Strided> padded;
    List<Strided> cores(frame.planned_operands());
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      const int source = operands_[k].source;
      const OperandView view = frame.operand(source + 1);
      Point shape = view.shape();
      Point front;
      for (int d = 0; d < view.dims; ++d) {
        front[d] = operands_[k].halo[d].before;
        shape[d] += front[d] + operands_[k].halo[d].after;
      }
      const Strided& all =
          padded.push_back(Strided{frame.scratch(volume(shape, view.dims) * view.element),
                                   strides(*arrays_[k].layout, shape)});
      cores[source] = {all.at(front, view.dims, view.element), all.stride};
      if (arrays_[k].has_values) frame.copy(source + 1, cores[source]);
    }
    for (const HaloPiece& piece : frame.take_list<HaloPiece>())
      fill(frame, piece, padded[piece.swept]);
    return cores;
  }

  HTA_ONCE void store(Frame& frame, const List<Strided>& cores) const {
    for (const SweptOperand& each : operands_) {
      const OperandView view = frame.operand(each.source + 1);
      copy_strided(frame.output(each.source + 1, Fit::any, -1, false), cores[each.source],
                   view.shape(), view.dims, view.element);
    }
  }

  HTA_ONCE static void pack(Frame& frame) {
    std::byte* next = frame.allocate(frame.buffer(0), frame.buffer(0).expected);
    for (int k = 0; k < frame.planned_operands(); ++k) {
      const OperandView view = frame.operand(k);
      frame.copy(k, {next, dense_strides(view.shape(), view.dims, view.inner)});
      next += SweepPlanner::packed_bytes(view.shape(), view.dims, view.element);
    }
  }

 private:
  struct Array {
    std::shared_ptr<const Layout> layout;
    ElementType type;
    mutable List<std::byte> constants;  ///< See `Block`.
    bool has_values;
  };

  Point strides(const Layout& layout, const Point& shape) const {
    if (inner_ >= 0) return dense_strides(shape, layout.dims, inner_);
    Point stride;
    index_t size = 1;
    for (int k = layout.dims - 1; k >= 0; --k) {
      const int d = layout.axis_in_memory(k);
      stride[d] = std::exchange(size, size * shape[d]);
    }
    return stride;
  }

  HTA_ONCE void fill(Frame& frame, const HaloPiece& piece, const Strided& padded) const {
    const Array& array = arrays_[piece.swept];
    const Layout& layout = *array.layout;
    const index_t element = array.type.size;
    const Strided place{padded.at(piece.at, layout.dims, element), padded.stride};
    Strided from{array.constants.data()};
    if (piece.from == HaloPiece::From::boundary) {
      from.data += (piece.index + 1) * element;
    } else if (piece.from == HaloPiece::From::buffer) {
      from = {frame.buffer(piece.index).data() + piece.offset,
              dense_strides(piece.shape, layout.dims, layout.inner())};
    } else {
      from = frame.tile(piece.index, Fit::any);
    }
    const SweptOperand& operand = operands_[piece.swept];
    const Extent* core = frame.operand(operand.source + 1).axes;
    Segment along[max_dims];
    for (int d = 0; d < layout.dims; ++d) {
      along[d] = {0, piece.shape[d], core[d].origin - operand.halo[d].before + piece.at[d]};
      if ((piece.flipped_axes >> d & 1U) == 0) continue;
      from.data += (piece.shape[d] - 1) * from.stride[d] * element;
      from.stride[d] = -from.stride[d];
    }
    copy_strided(place, from, piece.shape, layout.dims, element);
    if (layout.ruled) BoundaryRules(layout, array.type, along).apply(place);
  }

  Point directions_;
  int inner_;
  List<SweptOperand> operands_;
  List<Array> arrays_;
};

template <class Body>
class SweepKernel final : public LeafKernel {
 public:
  SweepKernel(Sweep sweep, Body body) : sweep_(std::move(sweep)), body_(std::move(body)) {}

  void run(int kernel, Frame& frame) const override {
    kernel == SweepPlanner::pack_kernel ? Sweep::pack(frame) : LeafKernel::run(kernel, frame);
  }

  void run_leaf(const Leaf& leaf) const override {
    const List<Strided> cores = sweep_.load(leaf.frame);
    body_(leaf, cores);
    sweep_.store(leaf.frame, cores);
  }

 private:
  Sweep sweep_;
  Body body_;
};

/// Runs `body(leaf, cores)`, with what `Sweep::load` gives, for each leaf of the target.
template <class Body>
void sweep_leaves(LeafStatement&& statement, const Sweep& sweep, Body body) {
  statement.signature = mix(statement.signature, type_hash<Body>);
  sweep.submit(std::move(statement), share_kernels(new SweepKernel<Body>(sweep, std::move(body))));
}

}  // namespace hta::detail
