#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "hta/core/function_ref.hpp"
#include "hta/plan/leaf_loop.hpp"
#include "hta/plan/skew.hpp"

namespace hta::detail {

/// A statement that can be tiled in time: it writes one box of some arrays that have the same
/// leaves, and reads boxes of others.
struct TimedLoop {
  const Selection* target;
  const List<Source>* sources;
};

/// Consecutive statements on one grid as the steps of a `Skew`, on one rank.
class Band {
 public:
  /// It takes as many of `loops`, from the first, as can go together. Rows of over `longest_row`
  /// bytes will be cut, at multiples of `block` elements.
  Band(std::span<const TimedLoop> loops, index_t longest_row, index_t block)
      : layout_(loops[0].target->layout()),
        dims_(layout_.dims),
        inner_(layout_.inner()),
        block_(block),
        skew_(inner_, block) {
    loops = loops.first(of_one_grid(loops));
    const Geometry* base = largest(loops[0]);
    if (loops.size() < 2 || base->local_box().empty()) return;
    cuts_rows_ = dims_ == 1 || base->local_box().extent(inner_) * base->element() > longest_row;
    while (statements_ < std::ssize(loops) && add(loops[statements_])) ++statements_;
    while (base_ < arrays() && &array(base_) != base) ++base_;
  }

  /// Drops the later statements.
  void keep(int count) {
    statements_ = count;
    const auto goes = [&](const SkewedStep& step) {
      return step.statement >= count || step.statement == SkewedStep::wrap;
    };
    while (!skew_.steps.empty() && goes(skew_.steps.back())) skew_.steps.pop_back();
  }

  int statements() const { return statements_; }
  const Skew& skew() const { return skew_; }
  const List<SkewedStep>& steps() const { return skew_.steps; }
  int dims() const { return dims_; }
  int inner() const { return inner_; }
  index_t block() const { return block_; }
  bool cuts_rows() const { return cuts_rows_; }

  /// The k-th axis from the outermost in memory.
  int axis(int k) const { return layout_.axis_in_memory(k); }

  /// They are numbered in the order of their first use.
  int arrays() const { return static_cast<int>(boxes_.size()); }
  const Geometry& array(int number) const { return *skew_.arrays[number]; }
  /// The elements that this rank holds.
  const AnyBox& box(int number) const { return boxes_[number]; }
  /// The largest array of the first statement.
  int base() const { return base_; }

  /// Of the arrays that the first `count` statements use.
  index_t bytes(int count) const {
    index_t total = 0;
    for (int number = 0; number < arrays() && first_use_[number] < count; ++number)
      total += array(number).bytes();
    return total;
  }

  /// Whether the band refreshes the shadows at the ends of the array's rows itself, so that its
  /// regions need not shrink there.
  bool wraps(int number) const {
    const Layout& layout = array(number).layout();
    return !cuts_rows_ && layout.edges[inner_] != Edge::fixed &&
           boxes_[number].extent(inner_) == layout.shape[inner_] &&
           layout.shadow[inner_] <= layout.shape[inner_];
  }

  /// One end of a row that wraps is as good as adjacent to the other.
  bool needs_whole_rows(const SkewedStep& step) const {
    const auto reads_around = [&](const SkewedOperand& each) { return this->reads_around(each); };
    return step.statement == SkewedStep::wrap || std::ranges::any_of(step.operands, reads_around);
  }

  /// The positions of a step that this rank computes.
  AnyBox own_part(const SkewedStep& step) const {
    const SkewedOperand& target = step.operands[0];
    AnyBox box = boxes_[target.array];
    for (int d = 0; d < dims_; ++d) {
      box.begin[d] = std::max<index_t>(box.begin[d] - target.first[d], 0);
      box.end[d] = std::min(box.end[d] - target.first[d], step.shape[d]);
    }
    return box;
  }

  /// The positions along axis `d` at which a step's boxes must be cut: where an operand goes on in
  /// another tile, and where a leaf ends within a block.
  List<index_t> breaks(const SkewedStep& step, int d) const {
    List<index_t> result;
    const auto add = [&](index_t x) {
      const index_t* at = std::lower_bound(result.begin(), result.end(), x);
      if (at == result.end() || *at != x) result.insert(at - result.begin(), x);
    };
    for (const SkewedOperand& operand : step.operands) for_each_tile_end(step, operand, d, add);
    if (d != inner_ || step.statement == SkewedStep::wrap) return result;
    const AnyBox box = own_part(step);
    for (index_t x = box.begin[d]; x < box.end[d];) {
      const Part leaf = step.leaves.at(x);
      x = leaf.end;
      if ((leaf.end - leaf.begin) % block_ != 0) add(x);
    }
    return result;
  }

 private:
  static index_t elements(const Geometry& array) { return array.layout().whole().volume(); }

  static const Geometry* largest(const TimedLoop& loop) {
    const Geometry* best = loop.target->array().get();
    for (const Source& source : *loop.sources) {
      if (elements(*source.view.array()) > elements(*best)) best = source.view.array().get();
    }
    return best;
  }

  /// A level of multigrid is one band, with the transfers to and from the next coarser.
  std::size_t of_one_grid(std::span<const TimedLoop> loops) const {
    const index_t grid = elements(*largest(loops[0]));
    std::size_t count = 1;
    for (; count < loops.size(); ++count) {
      const index_t next = elements(*largest(loops[count]));
      const Layout& layout = loops[count].target->layout();
      if (layout.dims != dims_ || layout.inner() != inner_) break;
      if (3 * next < 2 * grid || 3 * grid < 2 * next) break;
    }
    return count;
  }

  SkewedOperand operand(const Selection& view, const Footprint& footprint, bool written) {
    const Geometry* array = view.array().get();
    List<const Geometry*>& arrays = skew_.arrays;
    const auto number = std::find(arrays.begin(), arrays.end(), array) - arrays.begin();
    if (number == std::ssize(arrays)) {
      arrays.push_back(array);
      boxes_.push_back(array->local_box());
      first_use_.push_back(statements_);
      wrapped_.push_back(0);
    }
    return {static_cast<int>(number), view.mapping().locate({}), footprint, written};
  }

  bool reads_around(const SkewedOperand& each) const {
    return each.footprint[inner_].leaves_core() && wraps(each.array);
  }

  bool add(const TimedLoop& loop) {
    const Selection& target = *loop.target;
    SkewedStep step{statements_,
                    target.mapping().shape,
                    {},
                    view_leaves(target.layout(), target.mapping(), inner_)};
    step.operands.push_back(operand(target, Footprint{}, true));
    for (const Source& source : *loop.sources)
      step.operands.push_back(operand(source.view, source.footprint, is_write(source.access)));
    bool fits = true;
    for (const SkewedOperand& each : step.operands) {
      if (boxes_[each.array].empty()) return false;
      for_each_tile_end(step, each, inner_,
                        [&](index_t x) { fits = fits && skew_.whole_blocks(step, 1, x) == x; });
    }
    if (!fits) return false;
    for (const SkewedOperand& each : step.operands) {
      if (!reads_around(each) || std::exchange(wrapped_[each.array], 1) != 0) continue;
      skew_.steps.push_back({SkewedStep::wrap,
                             array(each.array).layout().shape,
                             {SkewedOperand{each.array, {}, Footprint{}, true}}});
    }
    for (const SkewedOperand& each : step.operands) {
      if (each.written) wrapped_[each.array] = 0;
    }
    skew_.steps.push_back(std::move(step));
    return true;
  }

  /// Visits the positions within a step at which an operand goes on in another of this rank's
  /// tiles.
  void for_each_tile_end(const SkewedStep& step, const SkewedOperand& each, int d,
                         FunctionRef<void(index_t)> visit) const {
    const Layout& layout = array(each.array).layout();
    const Share share = layout.share(d, array(each.array).rank());
    for (index_t k = 1; k < share.count && !array(each.array).joined(); ++k) {
      const index_t x = layout.axes[d].tile(share.first + k).begin - each.first[d];
      if (x > 0 && x < step.shape[d]) visit(x);
    }
  }

  const Layout& layout_;
  int dims_;
  int inner_;
  index_t block_;
  Skew skew_;
  int base_ = 0;
  bool cuts_rows_ = false;
  int statements_ = 0;
  // By array.
  List<AnyBox> boxes_;
  List<int> first_use_;
  List<char> wrapped_;  ///< Since it was last written.
};

}  // namespace hta::detail
