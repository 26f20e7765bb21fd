#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "hta/array/assign.hpp"
#include "hta/array/reductions.hpp"

// Reductions and scans along one axis. Each leaf first reduces its own stretch of the axis where it
// lies, so only one value for each leaf and line travels.

namespace hta {
namespace detail {

[[gnu::cold]] inline void check_axis(const char* name, int axis, int rank) {
  if (axis < 0 || axis >= rank)
    fail(name, "() was given axis ", axis, ", but there are ", rank, " dimensions");
}

/// `layout` without ghosts or holes, and with one element for each of its leaves along `axis`.
[[gnu::cold]] inline std::shared_ptr<const Layout> layout_per_leaf(const Layout& layout, int axis) {
  auto result = std::make_shared<Layout>(layout);
  const Axis& old = layout.axes[axis];
  Axis& counts = result->axes[axis] = {};
  for (index_t t = 0; t < old.tiles(); ++t) {
    counts.append(1, old.leaf_at(old.tile(t).end - 1).ordinal + 1 - counts.extent());
  }
  for (int level = 0; level < layout.leaf_level(); ++level) counts.split(1);
  result->exists.clear();
  result->boundaries.clear();
  result->overlap = result->ghosts = {};
  result->seal();
  return result;
}

/// `layout` without `axis`, or with all of it in one leaf.
[[gnu::cold]] inline std::shared_ptr<const Layout> layout_across(const Layout& layout, int axis,
                                                                 bool keep_axis) {
  Axes axes = layout.axes;
  if (keep_axis) {
    axes[axis] = axis_by_count(layout.shape[axis], 1);
    for (int level = 0; level < layout.leaf_level(); ++level) axes[axis].split(open_end);
  } else {
    axes.erase(axes.begin() + axis);
  }
  return make_layout(std::move(axes), layout.ranks,
                     {{.cyclic = layout.cyclic}, layout.column_major, {}, {}});
}

/// A statement over the leaves of `target` that reads the same leaves of `source`.
[[gnu::cold]] inline LeafStatement leaf_by_leaf(const char* name, const Selection& target,
                                                Access access, const Selection& source, bool wait) {
  LeafStatement statement{.name = name, .target = target, .access = access, .wait = wait};
  Footprint footprint;
  for (Reach& reach : footprint.axes) reach.kind = Reach::Kind::same_leaf;
  statement.sources.push_back({source, footprint});
  return statement;
}

/// Calls `step(out element, in element, position along axis)` for the slot's elements, at rising
/// positions on each line. A side whose stride along `axis` is 0 stays on one element of each line.
template <class Out, class In, class Step>
void for_each_pair(const Strided& out, const Strided& in, const Slot& slot, int axis, Step step) {
  Point starts = slot.shape();
  // The order of memory, unless its rows are too short to pay for starting one.
  int inner = slot.inner;
  for (int d = 0; d < slot.rank; ++d) {
    if (starts[inner] < 8 && starts[d] > starts[inner]) inner = d;
  }
  const index_t length = std::exchange(starts[inner], 1);
  const index_t to_stride = out.stride[inner];
  const index_t from_stride = in.stride[inner];
  for_each_point(starts, slot.rank, [&](const Point& at) {
    auto* to = reinterpret_cast<Out*>(out.at(at, slot.rank, sizeof(Out)));
    const auto* from = reinterpret_cast<const In*>(in.at(at, slot.rank, sizeof(In)));
    for (index_t i = 0; i < length; ++i) {
      step(to[i * to_stride], from[i * from_stride], axis == inner ? i : at[axis]);
    }
  });
}

/// Reduces the leaf's first source along `axis` into `out`, whose strides are by the source's axes.
template <class R, class T, class Op>
void fold_lines(const Leaf& leaf, Strided out, int axis, const Op& op) {
  out.stride[axis] = 0;
  for_each_pair<R, T>(out, leaf.source(0, Fit::rows), leaf.frame.slot(1), axis,
                      [&](R& total, const T& x, index_t position) {
                        total = position == 0 ? static_cast<R>(x)
                                              : static_cast<R>(op(total, static_cast<R>(x)));
                      });
}

/// An array with each leaf of the whole array `source` reduced along `axis`.
template <class R, class T, class Op>
Selection reduce_leaves(const Selection& source, int axis, const std::shared_ptr<const Op>& op) {
  Selection totals = allocate<R>(source.runtime(), layout_per_leaf(source.layout(), axis), false);
  for_each_leaf(leaf_by_leaf("reduce", totals, Access::overwrite, source, !runs_ahead<Op>),
                [axis, op](const Leaf& leaf) { fold_lines<R, T>(leaf, leaf.target(), axis, *op); });
  return totals;
}

/// Without `init` the axis must have elements.
template <class R, Shaped E, class Op>
auto reduce_along(const char* name, const E& value, int axis, const std::optional<R>& init,
                  Op given) {
  constexpr int n = E::rank;
  static_assert(n > 1, "hta: a vector reduces to a future; leave out the axis");
  check_axis(name, axis, n);
  if (!init && value.shape()[axis] == 0)
    fail(name, "() along the empty axis ", axis, " does not exist");
  Selection source = readable(value);
  if (!source.is_whole()) source = evaluate_as<Value<E>>(Operand<Value<E>, n>{{}, source});
  const auto op = std::make_shared<const Op>(std::move(given));
  const Selection totals = reduce_leaves<R, Value<E>>(source, axis, op);

  Selection result =
      allocate<R>(source.runtime(), layout_across(source.layout(), axis, false), false);
  LeafStatement statement{.name = name, .target = result, .wait = !runs_ahead<Op>};
  Footprint footprint;
  for (int d = 0; d < n; ++d)
    footprint[d] = {d == axis ? Reach::Kind::whole : Reach::Kind::same, d - (d > axis ? 1 : 0)};
  statement.sources.push_back({totals, footprint});
  for_each_leaf(std::move(statement), [axis, init, op](const Leaf& leaf) {
    const Strided out = leaf.target();
    const bool empty = leaf.frame.slot(1).axes[axis].size == 0;
    Strided lines{out.data};
    for (int d = 0; d < n - 1; ++d) lines.stride[d + (d >= axis ? 1 : 0)] = out.stride[d];
    if (!empty) fold_lines<R, R>(leaf, lines, axis, *op);
    if (!init) return;
    for_each_pair<R, R>(out, out, leaf.frame.slot(0), 0, [&](R& total, const R&, index_t) {
      total = empty ? *init : static_cast<R>((*op)(*init, total));
    });
  });
  return HTA<R, std::max(n - 1, 1)>(std::move(result));
}

/// The axis is of any type, or `max(A, 0.0)` would quietly mean axis 0.
template <bool Largest, Shaped E, class Axis>
auto extreme_along(const char* name, const E& value, const Axis& axis) {
  static_assert(std::is_integral_v<Axis>,
                "hta: min and max take an axis; minimum and maximum compare element by element");
  if constexpr (std::is_integral_v<Axis>) {
    return reduce_along<Value<E>>(name, value, static_cast<int>(axis), {}, Better<Largest>{});
  } else {
    return value;  // so that the assertion is the only error
  }
}

/// Scans each leaf of the whole array on its own.
template <class R, class Op>
void scan_leaves(const Selection& array, int axis, const std::shared_ptr<const Op>& op) {
  for_each_leaf(
      {.name = "scan", .target = array, .access = Access::update, .wait = !runs_ahead<Op>},
      [axis, op](const Leaf& leaf) {
        const Strided data = leaf.target();
        const index_t back = data.stride[axis];
        for_each_pair<R, R>(data, data, leaf.frame.slot(0), axis,
                            [&](R& x, const R&, index_t position) {
                              if (position > 0) x = static_cast<R>((*op)(*(&x - back), x));
                            });
      });
}

template <class R, Shaped E, class Op>
HTA<R, E::rank> scan_along(const E& value, int axis, Op given) {
  check_axis("scan", axis, E::rank);
  const Selection source = readable(value);
  Selection result = allocate_like<R>(source, false);
  assign<R, E::rank>(result, Operand<Value<E>, E::rank>{{}, source});
  const auto op = std::make_shared<const Op>(std::move(given));
  const Layout& layout = result.layout();
  if (layout.axes[axis].count(layout.leaf_level()) <= 1) {
    scan_leaves<R>(result, axis, op);
    return HTA<R, E::rank>(std::move(result));
  }
  // The scan of the leaves' totals, rolled by one, is what each leaf but the first starts from.
  const Selection totals = reduce_leaves<R, R>(result, axis, op);
  Selection lines =
      allocate<R>(result.runtime(), layout_across(totals.layout(), axis, true), false);
  copy_values(lines, totals);
  scan_leaves<R>(lines, axis, op);
  Point one;
  one[axis] = 1;
  Remap{Remap::Kind::roll, one}.apply(lines.mapping);
  copy_values(totals, lines);
  scan_leaves<R>(result, axis, op);
  for_each_leaf(leaf_by_leaf("scan", result, Access::update, totals, !runs_ahead<Op>),
                [axis, op](const Leaf& leaf) {
                  if (leaf.begin[axis] == 0) return;
                  Strided carry = leaf.source(0);
                  carry.stride[axis] = 0;
                  for_each_pair<R, R>(leaf.target(), carry, leaf.frame.slot(0), axis,
                                      [&](R& x, const R& before, index_t) {
                                        x = static_cast<R>((*op)(before, x));
                                      });
                });
  return HTA<R, E::rank>(std::move(result));
}

}  // namespace detail

/// An array without `axis`, whose elements are `op(init, the line's elements combined in order)`.
template <detail::Shaped E, class Init, class Op>
auto reduce(const E& value, int axis, const Init& init, Op op) {
  using R = detail::Accumulator<Init, typename E::value_type>;
  return detail::reduce_along<R>("reduce", value, axis, static_cast<R>(init), std::move(op));
}

template <detail::Shaped E>
auto sum(const E& value, int axis) {
  using R = detail::SumOf<typename E::value_type>;
  return detail::reduce_along<R>("sum", value, axis, R{}, std::plus<>{});
}

template <detail::Shaped E, class Axis>
auto max(const E& value, const Axis& axis) {
  return detail::extreme_along<true>("max", value, axis);
}

template <detail::Shaped E, class Axis>
auto min(const E& value, const Axis& axis) {
  return detail::extreme_along<false>("min", value, axis);
}

/// Element i along `axis` is elements 0 to i combined by the associative `op`.
template <detail::Shaped E, class Op>
auto scan(const E& value, int axis, Op op) {
  return detail::scan_along<typename E::value_type>(value, axis, std::move(op));
}

/// Running sums: NumPy's `cumsum`.
template <detail::Shaped E>
auto scan(const E& value, int axis) {
  return detail::scan_along<detail::SumOf<typename E::value_type>>(value, axis, std::plus<>{});
}

}  // namespace hta
