#pragma once

#include <cstdlib>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/core/strided.hpp"
#include "hta/layout/layout.hpp"
#include "hta/layout/mapping.hpp"
#include "hta/storage/store.hpp"

namespace hta::detail {

/// Turns a box that holds the mirror image of an array into what its boundaries put there.
class BoundaryRules {
 public:
  /// For each of the array's axes, `along` has the box's indices, which may pass the edges.
  BoundaryRules(const Layout& layout, const ElementType& type, const Segment* along)
      : layout_(layout), type_(type), along_(along) {}

  /// The axes take their turns in order, so the last is outermost.
  HTA_ONCE void apply(const Strided& memory) const {
    for (int d = 0; d < layout_.dims; ++d) {
      const index_t n = layout_.shape[d];
      if (layout_.edges[d] == Edge::periodic || (along_[d].first >= 0 && along_[d].last() < n))
        continue;
      for (index_t i = 0; i < along_[d].count; ++i) {
        const Strided layer{memory.data + i * memory.stride[d] * type_.size, memory.stride};
        // An index that is further out than the array is long is reflected at both ends in turn.
        const index_t image = floor_div(along_[d].first + i * along_[d].step, n);
        index_t x = inside(d, i);
        for (index_t left = std::abs(image); left > 0; --left) {
          const bool high = (image > 0) == (left % 2 == 1);
          const index_t depth = high ? n - 1 - x : x;
          x = high ? n + depth : -1 - depth;
          apply_side(d, side_of(layout_.boundaries[d], high ? 1 : 0), depth, layer);
        }
      }
    }
  }

 private:
  /// The index within the array whose image is at the box's position `i`.
  index_t inside(int d, index_t i) const {
    const index_t n = layout_.shape[d];
    const index_t x = along_[d].first + i * along_[d].step;
    const bool flips = layout_.edges[d] == Edge::mirror && floor_div(x, n) % 2 != 0;
    return flips ? n - 1 - modulo(x, n) : modulo(x, n);
  }

  /// To a layer across `axis` that has `depth` others between it and the face.
  HTA_ONCE void apply_side(int axis, const Side& side, index_t depth, const Strided& layer) const {
    using Rule = Side::Rule;
    if (side.rule == Rule::mirror) return;
    const int sign = side.rule == Rule::wall ? -1 : side.rule == Rule::slope ? 1 : 0;
    const index_t times = side.rule == Rule::wall    ? 2
                          : side.rule == Rule::slope ? 2 * depth + 1
                                                     : 1;
    Point rows;
    int longest = axis;
    for (int d = 0; d < layout_.dims; ++d) rows[d] = d == axis ? 1 : along_[d].count;
    for (int d = 0; d < layout_.dims; ++d) longest = rows[d] > rows[longest] ? d : longest;
    const index_t length = side.profile ? 1 : std::exchange(rows[longest], 1);
    EdgeValue value = side.value;
    for_each_point(rows, layout_.dims, [&](const Point& at) {
      if (side.profile) look_up(*side.profile, axis, at, value);
      type_.reflect(layer.at(at, layout_.dims, type_.size), length, layer.stride[longest], sign,
                    times, value);
    });
  }

  void look_up(const Profile& profile, int axis, const Point& at, EdgeValue& value) const {
    index_t position = 0;
    for (int d = 0; d < layout_.dims; ++d) {
      if (d != axis) position = position * layout_.shape[d] + inside(d, at[d]);
    }
    if (value.kind == EdgeValue::Kind::integer) value.kind = EdgeValue::Kind::real;
    value.real = profile.table[2 * position];
    value.imaginary = profile.table[2 * position + 1];
  }

  const Layout& layout_;
  const ElementType& type_;
  const Segment* along_;
};

}  // namespace hta::detail
