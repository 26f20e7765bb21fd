#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "hta/core/any_box.hpp"
#include "hta/core/function_ref.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"
#include "hta/core/share.hpp"

namespace hta::detail {

/// Positions `at + i` stand for `first + i * step`, for i below `count`.
struct Segment {
  index_t at = 0;
  index_t count = 0;
  index_t first = 0;
  index_t step = 1;

  index_t last() const { return first + (count - 1) * step; }
  index_t low() const { return std::min(first, last()); }
  index_t high() const { return std::max(first, last()) + 1; }

  friend bool operator==(const Segment&, const Segment&) = default;
};

/// Maps the indices of a view to those of its array, one axis at a time. Tile ranges, slices,
/// rolls, permutations and repetitions are all mappings, so one planner moves data for them all.
/// Steps are never negative; 0 repeats one element.
class Mapping {
 public:
  int dims = 0;
  int level = 0;  ///< The level of the array's tiles that the view's tile indices count.
  Point shape;

  Mapping() = default;

  /// The identity.
  Mapping(const Point& extents, int dimensions) : dims(dimensions), shape(extents) {
    for (int d = 0; d < dims; ++d) step_[d] = 1;
  }

  bool empty() const { return volume(shape, dims) == 0; }

  /// The array's axis under the view's axis `d`, and the reverse.
  int axis(int d) const { return axis_[d]; }
  int view_axis(int array_axis) const {
    int d = 0;
    while (axis_[d] != array_axis) ++d;
    return d;
  }

  /// Whether axis `d` is a single segment.
  bool regular(int d) const { return !segments_ || (*segments_)[d].empty(); }
  bool contiguous(int d) const { return step_[d] == 1 && regular(d); }
  index_t first(int d) const { return first_[d]; }
  index_t step(int d) const { return step_[d]; }

  /// The distance in the array between neighbours within a leaf, for a view that can be written:
  /// all its segments of several elements have one step.
  index_t leaf_step(int d) const {
    if (regular(d)) return step_[d];
    for (const Segment& each : (*segments_)[d]) {
      if (each.count > 1) return each.step;
    }
    return 1;
  }

  /// Whether the view is a box of the array with its axes in order.
  bool is_box() const {
    for (int d = 0; d < dims; ++d) {
      if (!contiguous(d) || axis_[d] != d) return false;
    }
    return true;
  }

  bool broadcasts() const {
    for (int d = 0; d < dims; ++d) {
      if (step_[d] == 0) return true;
    }
    return false;
  }

  bool is_whole(const Point& array_shape) const { return shape == array_shape && is_box(); }

  /// The segment that starts at position `begin` and ends no later than `end`.
  Segment segment(int d, index_t begin, index_t end) const {
    if (regular(d)) return {begin, end - begin, first_[d] + begin * step_[d], step_[d]};
    return search(d, begin, end);
  }

  /// The array's index for an index of the view.
  Point locate(const Point& index) const {
    Point result;
    for (int d = 0; d < dims; ++d) result[axis_[d]] = segment(d, index[d], index[d] + 1).first;
    return result;
  }

  /// The smallest box of the array that holds the view.
  HTA_ONCE AnyBox bounds() const {
    AnyBox box{dims};
    for (int d = 0; d < dims; ++d) {
      index_t low = first_[d];
      index_t high = low;
      for (index_t at = 0; at < shape[d];) {
        const Segment next = segment(d, at, shape[d]);
        low = std::min(low, next.first);
        high = std::max(high, next.last() + 1);
        at += next.count;
      }
      box.begin[axis_[d]] = low;
      box.end[axis_[d]] = high;
    }
    return box;
  }

  /// A quick test that may miss: whether no element of the array is in both views.
  bool apart_from(const Mapping& other) const {
    for (int d = 0; d < dims; ++d) {
      if (axis_[d] != other.axis_[d] || !contiguous(d) || !other.contiguous(d)) continue;
      if (first_[d] + shape[d] <= other.first_[d] || other.first_[d] + other.shape[d] <= first_[d])
        return true;
    }
    return false;
  }

  /// Keeps `count` positions of axis `d`, every `stride`-th from `begin`.
  void narrow(int d, index_t begin, index_t count, index_t stride = 1) {
    if (!regular(d)) return pick(d, {{0, count, begin, count > 1 ? stride : 1}});
    first_[d] += begin * step_[d];
    const index_t step = std::max(step_[d], lone_step_[d]);
    lone_step_[d] =
        count == 1 ? std::min(stride, longest_step / std::max<index_t>(step, 1)) * step : 0;
    step_[d] = count > 1 ? step_[d] * stride : 1;
    shape[d] = count;
  }

  /// An axis of one element has the step 1. This gives it back its slice's, for reading beside it.
  void restore_step(int d) { step_[d] = std::max(step_[d], lone_step_[d]); }
  bool has_lost_step(int d) const { return lone_step_[d] > step_[d]; }

  /// Rebuilds axis `d` from `picks` of its present positions, laid end to end.
  [[gnu::cold]] HTA_ONCE void pick(int d, const List<Segment>& picks) {
    List<Segment> result;
    for (Segment rest : picks) {
      while (rest.count > 0) {
        const Segment old = segment(d, rest.first, shape[d]);
        const index_t count =
            rest.step == 0 ? rest.count : std::min(rest.count, ceil_div(old.count, rest.step));
        extend(result, count, old.first, old.step * rest.step);
        rest.first += count * rest.step;
        rest.count -= count;
      }
    }
    shape[d] = result.empty() ? 0 : result.back().at + result.back().count;
    if (!result.empty()) first_[d] = result[0].first;
    step_[d] = result.size() == 1 ? result[0].step : 1;
    if (shape[d] != 1) lone_step_[d] = 0;
    if (result.size() == 1) result.clear();
    if (result.empty() && regular(d)) return;
    auto table = share(segments_ ? new Table(*segments_) : new Table);
    (*table)[d] = std::move(result);
    segments_ = std::move(table);
  }

  /// New axis d is old axis `order[d]`.
  [[gnu::cold]] HTA_ONCE void permute(const Point& order) {
    const Mapping old = *this;
    const auto table = segments_ ? share(new Table) : nullptr;
    for (int d = 0; d < dims; ++d) {
      shape[d] = old.shape[order[d]];
      first_[d] = old.first_[order[d]];
      step_[d] = old.step_[order[d]];
      lone_step_[d] = old.lone_step_[order[d]];
      axis_[d] = old.axis_[order[d]];
      if (table) (*table)[d] = (*old.segments_)[order[d]];
    }
    segments_ = table;
  }

  /// Whether both select the same elements in the same order.
  HTA_ONCE bool same_as(const Mapping& other) const {
    if (shape != other.shape || first_ != other.first_ || step_ != other.step_) return false;
    for (int d = 0; d < dims; ++d) {
      if (axis_[d] != other.axis_[d] || regular(d) != other.regular(d)) return false;
      if (!regular(d) && (*segments_)[d] != (*other.segments_)[d]) return false;
    }
    return true;
  }

 private:
  using Table = std::array<List<Segment>, max_dims>;

  /// Times any overlap, it is still an index.
  static constexpr index_t longest_step = index_t{1} << 40;

  HTA_ONCE Segment search(int d, index_t begin, index_t end) const {
    const List<Segment>& list = (*segments_)[d];
    const Segment& found =
        *(std::partition_point(list.begin(), list.end(),
                               [&](const Segment& each) { return each.at <= begin; }) -
          1);
    return {begin, std::min(end, found.at + found.count) - begin,
            found.first + (begin - found.at) * found.step, found.step};
  }

  /// Appends a segment, joined to the last one where it continues it.
  [[gnu::cold]] HTA_ONCE static void extend(List<Segment>& list, index_t count, index_t first,
                                            index_t step) {
    if (count == 1) step = 1;
    if (list.empty()) return void(list.push_back({0, count, first, step}));
    Segment& last = list.back();
    const bool step_known = last.count > 1 && (count == 1 || step == last.step);
    if (first == last.first + last.count * last.step &&
        (step_known || (step == 1 && last.step == 1))) {
      last.count += count;
    } else {
      list.push_back({last.at + last.count, count, first, step});
    }
  }

  Point first_;
  Point step_;
  Point lone_step_;  ///< See `restore_step`.
  std::uint8_t axis_[max_dims]{0, 1, 2, 3, 4, 5};
  std::shared_ptr<const Table> segments_;  ///< For the axes that are not regular.
};

}  // namespace hta::detail
