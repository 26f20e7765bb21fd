#pragma once

#include <algorithm>
#include <new>
#include <utility>

#include "hta/core/function_ref.hpp"
#include "hta/runtime/leaf_statement.hpp"

// Running the kernel of a divisible statement on other boxes than its leaves.

namespace hta::detail {

/// The positions of a source that are read for the positions from `begin` to `end` of the target.
inline Interval read_for(const Reach& reach, index_t begin, index_t end) {
  Interval core{begin, end};
  if (reach.kind == Reach::Kind::doubled) core = {2 * begin, 2 * end};
  if (reach.kind == Reach::Kind::halved) core = {begin / 2, (end + 1) / 2};
  return {core.begin + reach.shift - reach.before, core.end + reach.shift + reach.after};
}

/// What a kernel needs to know of an operand, beside its memory.
struct OperandForm {
  Footprint footprint;
  std::uint32_t element;
};

/// The target's, then the sources'.
inline List<OperandForm> forms_of(const LeafStatement& statement) {
  const auto element = [](const Selection& view) {
    return static_cast<std::uint32_t>(view.array()->element());
  };
  List<OperandForm> forms;
  forms.push_back({Footprint{}, element(statement.target)});
  for (const Source& source : statement.sources)
    forms.push_back({source.footprint, element(source.view)});
  return forms;
}

class BoxRunner {
 public:
  BoxRunner(const Frame& frame, int inner, Prefetcher* ahead = nullptr)
      : frame_(frame), inner_(inner), ahead_(ahead) {}

  /// `memory(k, position)` gives operand k from that position of its view on.
  template <class Memory>
  void run(const LeafKernel& kernel, const List<OperandForm>& forms, const AnyBox& box,
           Memory memory) {
    if (views_.size() < forms.size()) {
      views_.resize(forms.size());
      extents_.resize(forms.size() * box.dims);
    }
    for (std::size_t k = 0; k < forms.size(); ++k) {
      Extent* axes = &extents_[k * box.dims];
      Point first;
      for (int d = 0; d < box.dims; ++d) {
        const Interval read = read_for(forms[k].footprint[d], box.begin[d], box.end[d]);
        first[d] = read.begin;
        axes[d].size = read.end - read.begin;
      }
      const Strided found = memory(k, first);
      for (int d = 0; d < box.dims; ++d) axes[d].stride = found.stride[d];
      views_[k] = {found.data, axes, 0, forms[k].element, box.dims, inner_};
    }
    Frame part(frame_, views_.data(), ahead_);
    kernel.run_leaf({{box.begin, 0, 0, 1}, part});
  }

 private:
  const Frame& frame_;
  int inner_;
  Prefetcher* ahead_;
  List<OperandView> views_;
  List<Extent> extents_;
};

/// Visits boxes that together are `box` without `hole`, which it meets.
inline void for_each_around(AnyBox box, const AnyBox& hole, int inner,
                            FunctionRef<void(const AnyBox&)> visit) {
  // The inner axis comes last, so that most rows stay whole.
  for (int k = 0; k < box.dims; ++k) {
    const int d = inner == 0 ? box.dims - 1 - k : k;
    AnyBox front = box;
    AnyBox back = box;
    front.end[d] = box.begin[d] = std::max(box.begin[d], hole.begin[d]);
    back.begin[d] = box.end[d] = std::min(box.end[d], hole.end[d]);
    if (!front.empty()) visit(front);
    if (!back.empty()) visit(back);
  }
}

/// Computes what of each leaf lies outside some boxes, of which at most one meets a leaf.
class RemainderKernel final : public LeafKernel {
 public:
  /// Unless `sound`, the work on those boxes broke off, and their leaves have no value.
  RemainderKernel(Shared<Kernels> whole, List<OperandForm> forms, List<AnyBox> done, bool sound)
      : whole_(std::move(whole)), forms_(std::move(forms)), done_(std::move(done)), sound_(sound) {}

  void run_leaf(const Leaf& leaf) const override {
    const auto& kernel = static_cast<const LeafKernel&>(*whole_);
    const AnyBox box = leaf.box();
    const AnyBox* hole =
        std::find_if(done_.begin(), done_.end(), [&](const AnyBox& b) { return b.overlaps(box); });
    if (hole == done_.end()) return kernel.run_leaf(leaf);
    if (!sound_) fail("an earlier statement of this fuse() block has failed");
    List<Strided> operands;
    operands.push_back(leaf.target(Fit::any));
    for (int k = 1; k < std::ssize(forms_); ++k) operands.push_back(leaf.source(k - 1, Fit::any));
    const auto memory = [&](std::size_t k, Point at) {
      for (int d = 0; d < box.dims; ++d)
        at[d] -= read_for(forms_[k].footprint[d], box.begin[d], box.end[d]).begin;
      return Strided{operands[k].at(at, box.dims, forms_[k].element), operands[k].stride};
    };
    BoxRunner runner(leaf.frame, leaf.inner());
    for_each_around(box, *hole, leaf.inner(),
                    [&](const AnyBox& part) { runner.run(kernel, forms_, part, memory); });
  }

 private:
  Shared<Kernels> whole_;
  List<OperandForm> forms_;
  List<AnyBox> done_;
  bool sound_;
};

}  // namespace hta::detail
