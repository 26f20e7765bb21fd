#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <utility>

#include "hta/plan/leaf_loop.hpp"
#include "hta/runtime/bindings.hpp"
#include "hta/runtime/frame.hpp"
#include "hta/runtime/stored_operands.hpp"

namespace hta::detail {

/// Loops run in blocks of this many elements, which compilers vectorise even at -O2.
inline constexpr index_t block_length = 16;

/// Plans a loop in place of `LeafPlanner`.
struct OtherPlanner {
  PlanKey key;  ///< What its plan depends on beside the loop.
  FunctionRef<void(PlanBuilder&, const LeafLoop&)> plan;
};

/// A `LeafLoop` as the statements of arrays ask for it; that explains the members they share.
struct LeafStatement {
  const char* name = "statement";
  std::uint64_t signature = 0;
  Selection target{};
  Access access = Access::overwrite;
  List<Source> sources{};
  /// Read by every task.
  List<BufferRef> buffers{};
  /// Every task contributes to it.
  BufferRef shared{};
  Absent absent = Absent::visit;
  int priority = 0;
  /// The kernel reads a source with the target's own elements only where it is about to write,
  /// so that source needs no snapshot.
  bool in_place = false;
  bool uniform = false;
  /// The kernel gives the same bits on any box of the target as on its leaves, if along the inner
  /// axis the box starts a whole number of blocks into a leaf, and crosses only between blocks.
  bool divisible = false;
  /// What the kernel computes follows from the sources' values, and not from where the leaf lies.
  bool by_value = false;
  /// Returns only when this rank's kernels have run.
  bool wait = false;
  bool keeps_replicas = true;
  /// The kernel changes only one colour of a checkerboard, so it may read the other in place.
  bool one_colour = false;
  const OtherPlanner* planner = nullptr;
};

/// The leaf that a kernel is running on.
struct Leaf : LeafPosition {
  Frame& frame;

  int dims() const { return frame.operand(0).dims; }
  Point shape() const { return frame.operand(0).shape(); }

  /// In the target view's indices.
  AnyBox box() const {
    AnyBox result{dims(), begin, shape()};
    for (int d = 0; d < result.dims; ++d) result.end[d] += begin[d];
    return result;
  }

  /// The axis along which the target's elements are adjacent.
  int inner() const { return frame.operand(0).inner; }

  Strided target(Fit fit = Fit::tile, int along = -1, bool keep_values = true) const {
    return frame.output(0, fit, along, keep_values);
  }

  /// Starts at the first element of the halo, if there is one.
  Strided source(int k, Fit fit = Fit::tile, int along = -1) const {
    return frame.tile(k + 1, fit, along);
  }
};

class LeafKernel : public Kernels {
 public:
  /// Once before any task, with their number on this rank.
  virtual void prepare(index_t /*tasks*/) {}

  virtual void run_leaf(const Leaf& leaf) const = 0;

  void run(int kernel, Frame& frame) const override {
    if (kernel == gather_kernel) return gather_(frame);
    const Leaf leaf{frame.take<LeafPosition>(), frame};
    if (by_value_.empty() || leaf.repeat > 1 || !run_constant(leaf)) run_leaf(leaf);
  }

  /// Lets a sample stand for each leaf whose sources are constant. These are the operands'.
  void sample_constants(List<Access> accesses) { by_value_ = std::move(accesses); }

  void gather_with(void (*gather)(Frame&)) { gather_ = gather; }

 protected:
  const List<Access>& by_value() const { return by_value_; }

  /// False if the leaf must be run in full.
  virtual bool run_constant(const Leaf& leaf) const { return store_sample(leaf); }

 private:
  HTA_ONCE bool store_sample(const Leaf& leaf) const {
    const ConstantSample sample(leaf.frame, by_value_, false);
    if (!sample) return false;
    Frame part = sample.frame();
    run_leaf({leaf, part});
    part.finish();
    return sample.spread();
  }

  List<Access> by_value_;
  void (*gather_)(Frame&) = nullptr;
};

template <class Body>
class BodyKernel final : public LeafKernel {
 public:
  explicit BodyKernel(Body body) : body_(std::move(body)) {}

  void run_leaf(const Leaf& leaf) const override { body_(leaf); }

 private:
  Body body_;
};

/// Gives the statement the meaning of reading all its sources before it writes, refreshes the
/// shadows that it reads, and submits it. `kernel` is a `LeafKernel`.
void run_leaves(LeafStatement&& statement, Shared<Kernels> kernel);

/// Only the last of those steps, or with `refresh` the last two.
void submit_leaves(LeafStatement& statement, Shared<Kernels> kernel, bool refresh = false);

/// Runs `body(const Leaf&)` for each leaf of the target.
template <class Body>
void for_each_leaf(LeafStatement&& statement, Body body) {
  statement.signature = mix(statement.signature, type_hash<Body>);
  run_leaves(std::move(statement), share_kernels(new BodyKernel<Body>(std::move(body))));
}

/// Both have one element type and shape. This is all the data movement of the library: the
/// mappings do the rolling, permuting and repeating, and the layouts the redistributing.
void copy_values(const Selection& target, const Selection& source);

/// Brings up to date what `sources` read of their arrays' shadows. `key`, if not null, tells these
/// reads from all others.
void refresh_shadows(const List<Source>& sources, const PlanKey* key);

/// A source whose footprint has a shift or a halo. What `.overlap` covers comes from the shadows,
/// and the rest is assembled; the caller decides whether reading past it is an error.
inline Source halo_source(Selection view, const Footprint& footprint) {
  return {std::move(view), footprint, Access::read,
          footprint.has_halo() ? &refresh_shadows : nullptr};
}

/// The steps of a reduction. `run_leaf` keeps a partial result for each leaf, `collect` turns this
/// rank's into a buffer, `merge` joins the buffers of two neighbouring groups of ranks, and
/// `conclude` turns the last into the value. That must not depend on which rank had which leaves.
class Reduction : public LeafKernel {
 public:
  enum Step { leaf_step, collect_step, merge_step, conclude_step, only_rank_step, last_merge_step };

  /// For a dry run: the size of the buffer that `collect` makes.
  virtual std::size_t collected_bytes() const = 0;

  virtual void collect(Frame& frame, Buffer& out) const = 0;
  virtual void merge(Frame& frame, const Buffer& low, const Buffer& high, Buffer& out) const = 0;
  virtual void conclude(Frame& frame, const Buffer& all, Buffer& out) const = 0;

  void run(int step, Frame& frame) const final {
    if (step == leaf_step || step == gather_kernel) return LeafKernel::run(step, frame);
    if (step == merge_step) return merge(frame, frame.buffer(0), frame.buffer(1), frame.buffer(2));
    if (step == last_merge_step) {
      Buffer all;
      merge(frame, frame.buffer(0), frame.buffer(1), all);
      return conclude(frame, all, frame.buffer(2));
    }
    if (step != conclude_step) collect(frame, frame.buffer(0));
    if (step != collect_step) conclude(frame, frame.buffer(0), frame.buffer(1));
  }
};

/// Takes over `owned`. Returns the buffer that will hold the value on every rank.
BufferRef run_reduction(LeafStatement&& leaves, Reduction* owned);

/// A buffer that kernel 0 writes once those of `inputs` that are not null have their values. It is
/// no statement: a subset of ranks may ask for it.
BufferRef compute_value(Runtime& runtime, std::initializer_list<const BufferRef*> inputs,
                        Shared<Kernels> kernel);

}  // namespace hta::detail
