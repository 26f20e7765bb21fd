#pragma once

#include <algorithm>
#include <cstdint>

#include "hta/layout/footprint.hpp"
#include "hta/layout/view_tiles.hpp"
#include "hta/plan/geometry.hpp"

// How far each of a run of statements can get, along one axis, when its arrays may be used only up
// to some line. Cutting every axis at such lines gives skewed tiles, whose lexicographic order
// respects all dependences between elements.

namespace hta::detail {

/// A box of an array, as a target or a source of a step.
struct SkewedOperand {
  int array;
  Point first;  ///< The array's index of the view's first element.
  Footprint footprint{};
  bool written = false;
};

/// One statement, or one refresh of the shadows at both ends of an array's rows.
struct SkewedStep {
  static constexpr int wrap = -1;

  int statement;
  Point shape;
  List<SkewedOperand> operands;  ///< The target first.
  ViewTiles leaves{};            ///< Of the target, along the inner axis.
};

class Skew {
 public:
  /// A line that holds nothing back.
  static constexpr index_t far = index_t{1} << 60;

  /// Rows are cut a multiple of `block` elements into a leaf.
  Skew(int inner, index_t block) : inner_(inner), block_(block) {}

  List<const Geometry*> arrays;
  List<SkewedStep> steps;

  /// Works up axis `d` for a `sign` of 1, and down it for -1. `lines` has an index for each array.
  /// Returns for each step the position in its target up to which, or down to which, it can run
  /// after the steps before it have run up to theirs, with nothing beyond having run. With `rims`,
  /// it also keeps what is read around the edges of the arrays that have a line.
  List<index_t> reach(int d, int sign, const List<index_t>& lines, bool rims) const {
    // Indices are multiplied by the sign. Before `written`, an array has its latest values; before
    // `read`, they are no longer needed.
    List<index_t> written = lines;
    for (index_t& line : written) line *= sign;
    List<index_t> read = written;
    List<index_t> result;
    result.reserve(steps.size());
    for (const SkewedStep& step : steps) {
      const SkewedOperand& target = step.operands[0];
      const index_t offset = sign * target.first[d];
      const index_t end = sign > 0 ? step.shape[d] : 0;
      index_t at = written[target.array] - offset;
      if (step.statement == SkewedStep::wrap) {
        result.push_back(sign * std::clamp(at, end - step.shape[d], end));
        continue;
      }
      for (const SkewedOperand& each : step.operands) {
        at = std::min(at, fed(each, d, sign, written[each.array]));
        if (each.written) at = std::min(at, read[each.array] - sign * each.first[d]);
      }
      at = std::clamp(at, end - step.shape[d], end);
      if (d == inner_) at = sign * whole_blocks(step, sign, sign * at);
      result.push_back(sign * at);
      for (const SkewedOperand& each : step.operands) {
        index_t& line = each.written ? written[each.array] : read[each.array];
        if (at < end) line = std::min(line, first_needed(each, d, sign, at));
        if (rims && !each.written && sign * lines[each.array] < far)
          line = std::min(line, rim(each, d, sign));
      }
    }
    return result;
  }

  /// The nearest position at which a row may be cut: below `x` for a `sign` of 1, else above it.
  index_t whole_blocks(const SkewedStep& step, int sign, index_t x) const {
    if (x == 0 || x == step.shape[inner_]) return x;
    const Part leaf = step.leaves.at(x);
    const index_t inside = x - leaf.begin;
    return sign > 0 ? x - inside % block_
                    : std::min(leaf.begin + round_up(inside, block_), leaf.end);
  }

  /// How far past the edge of a tile a footprint reads.
  static index_t depth(const Reach& reach) {
    return std::max(reach.before - reach.shift, reach.after + reach.shift);
  }

 private:
  /// The position up to which a source that ends at `line` feeds its step.
  static index_t fed(const SkewedOperand& source, int d, int sign, index_t line) {
    const Reach& reach = source.footprint[d];
    const index_t room =
        line - sign * (source.first[d] + reach.shift) - (sign > 0 ? reach.after : reach.before);
    if (reach.kind == Reach::Kind::doubled) return floor_div(room, 2);
    return reach.kind == Reach::Kind::halved ? 2 * room : room;
  }

  /// The first index of a source that the positions from `at` on read.
  static index_t first_needed(const SkewedOperand& source, int d, int sign, index_t at) {
    const Reach& reach = source.footprint[d];
    if (reach.kind == Reach::Kind::doubled) at *= 2;
    if (reach.kind == Reach::Kind::halved) at = floor_div(at, 2);
    return at + sign * (source.first[d] + reach.shift) - (sign > 0 ? reach.before : reach.after);
  }

  /// The first index that a periodic or mirror boundary may hand to some other position.
  index_t rim(const SkewedOperand& source, int d, int sign) const {
    const Layout& layout = arrays[source.array]->layout();
    if (layout.edges[d] == Edge::fixed) return far;
    return (sign > 0 ? layout.shape[d] : 0) - depth(source.footprint[d]);
  }

  int inner_;
  index_t block_;
};

}  // namespace hta::detail
