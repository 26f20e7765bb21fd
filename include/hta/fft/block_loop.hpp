#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "hta/fft/pieces.hpp"
#include "hta/plan/leaf_planner.hpp"
#include "hta/runtime/frame.hpp"
#include "hta/runtime/leaf_statement.hpp"
#include "hta/storage/buffer.hpp"

namespace hta::detail::fourier {

/// What a pass reads: an array's own elements, or an elementwise expression.
struct Input {
  List<Source> sources{};
  List<BufferRef> buffers{};
  /// The source that stands for the input's layout.
  std::size_t lead = 0;
  /// Empty unless it is an expression: gives the formula for the elements of one block, in rows
  /// along an axis, which are asked for whole or in parts.
  std::function<Formula(const Leaf&, int axis, bool whole_rows)> bind{};
  /// The formula calls a user's function that must not outlast the statement.
  bool wait = false;

  const Selection& view() const { return sources[lead].view; }
};

/// Transforms the box of one block from `source` to `target`, which may be one object.
using BlockWork =
    std::function<void(const AnyBox&, const Elements& source, const Elements& target)>;

/// The pieces of one of a block's operands, where they lie.
inline std::vector<PieceView> pieces_of(const Frame& frame, int operand, const AnyBox& block) {
  std::vector<PieceView> pieces;
  frame.for_each_piece(operand, [&](const Point& at, const Point& shape, const Strided& memory) {
    PieceView& piece = pieces.emplace_back(PieceView{block, memory});
    for (int d = 0; d < block.dims; ++d) {
      piece.box.begin[d] += at[d];
      piece.box.end[d] = piece.box.begin[d] + shape[d];
    }
  });
  return pieces;
}

class BlockLoopKernel final : public LeafKernel {
 public:
  BlockLoopKernel(const Input& input, const Selection& target, int fast, bool whole_rows,
                  BlockWork work)
      : bind_(input.bind),
        lead_(static_cast<int>(input.lead) + 1),
        output_(static_cast<int>(input.sources.size()) + 1),
        in_place_(!input.bind && input.sources[0].view.same_as(target)),
        fast_(fast),
        whole_rows_(whole_rows),
        work_(std::move(work)) {}

  void run_leaf(const Leaf& leaf) const override {
    const Frame& frame = leaf.frame;
    const AnyBox block = leaf.box();
    const Elements target{pieces_of(frame, output_, block)};
    if (target.pieces.empty()) throw std::bad_alloc();
    if (in_place_ && frame.is_in_place(output_)) return work_(block, target, target);
    Elements source;
    if (bind_) source.formula = bind_(leaf, fast_, whole_rows_);
    const OperandView lead = frame.operand(lead_);
    if (!bind_ || (lead.pieces <= 1 && lead.element == frame.operand(0).element)) {
      source.pieces = pieces_of(frame, lead_, block);
    }
    work_(block, source, target);
  }

 private:
  decltype(Input::bind) bind_;
  int lead_;
  int output_;
  bool in_place_;
  int fast_;
  bool whole_rows_;
  BlockWork work_;
};

/// Stands before and after a pass: an empty write of each leaf. Blocks share leaves, so they only
/// contribute to them, and this orders them after earlier statements and before later ones.
inline void settle(const Selection& array, Access access) {
  for_each_leaf({.name = "fft", .target = array, .access = access, .priority = 1},
                [](const Leaf&) {});
}

/// One pass, as a loop over the leaves of `blocks`. `target` is a whole array without absent tiles,
/// settled before and after. A source that shares elements with it is the same view. Along
/// the axis `resized`, if there is one, the operands differ in length and a block has all of each.
inline void run_blocks(const Input& input, const Selection& target, Layout blocks, int fast,
                       bool whole_rows, BlockWork work, int resized = -1) {
  const auto repeats = [](const Source& source) {
    return source.view.mapping().bounds().volume() < source.view.box().volume();
  };
  LeafStatement statement{
      .name = "fft",
      .target = make_outline(runtime_of(target), std::make_shared<Layout>(std::move(blocks)),
                             state_of(target).type()),
      .access = Access::none,
      .sources = input.sources,
      .buffers = input.buffers,
      .wait = input.wait,
      .keeps_replicas = std::ranges::any_of(input.sources, repeats)};
  statement.sources.push_back({.view = target, .access = Access::contribute});
  for (Source& source : statement.sources) {
    if (resized >= 0) source.footprint[resized].kind = Reach::Kind::whole;
  }
  submit_leaves(statement, share_kernels(new BlockLoopKernel(input, target, fast, whole_rows,
                                                             std::move(work))));
}

}  // namespace hta::detail::fourier
