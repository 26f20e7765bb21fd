#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "hta/array/assign.hpp"
#include "hta/array/line_sums.hpp"
#include "hta/array/reductions.hpp"
#include "hta/core/linkage.hpp"

// Reductions and scans along one axis. Each leaf first reduces its own stretch of the axis where it
// lies, so only one value for each leaf and line travels.

namespace hta {
namespace detail {

[[gnu::cold]] HTA_ONCE void check_axis(const char* name, int axis, int dims) {
  if (axis < 0 || axis >= dims)
    fail(name, "() was given axis ", axis, ", but there are ", dims, " dimensions");
}

/// `layout` without shadows or absent tiles, and with one element for each of its leaves along
/// `axis`.
[[gnu::cold]] HTA_ONCE std::shared_ptr<const Layout> layout_per_leaf(const Layout& layout,
                                                                     int axis) {
  auto result = share(new Layout(layout));
  const Axis& old = layout.axes[axis];
  Axis& counts = result->axes[axis] = {};
  for (index_t t = 0; t < old.tiles(); ++t) {
    counts.append(1, old.leaf_at(old.tile(t).end - 1).ordinal + 1 - counts.extent());
  }
  for (int level = 0; level < layout.leaf_level(); ++level) counts.split(1);
  result->exists.clear();
  result->boundaries.clear();
  result->overlap = {};
  result->set_storage(false);
  return result;
}

/// `layout` without `axis`, or with all of it in one leaf.
[[gnu::cold]] HTA_ONCE std::shared_ptr<const Layout> layout_across(const Layout& layout, int axis,
                                                                   bool keep_axis) {
  Axes axes = layout.axes;
  if (keep_axis) {
    axes[axis] = axis_by_count(layout.shape[axis], 1);
    for (int level = 0; level < layout.leaf_level(); ++level) axes[axis].split(open_end);
  } else {
    axes.remove_if([&](const Axis& each) { return &each == &axes[axis]; });
  }
  return make_layout(std::move(axes), layout.ranks,
                     {{.cyclic = layout.cyclic},
                      keep_axis ? layout.order : without_axis(layout.order, layout.dims, axis),
                      {},
                      {}});
}

/// A statement over the leaves of `target` that reads the same leaves of `source`.
[[gnu::cold]] HTA_ONCE LeafStatement leaf_by_leaf(const char* name, const Selection& target,
                                                  Access access, const Selection& source,
                                                  bool wait) {
  LeafStatement statement{.name = name, .target = target, .access = access, .wait = wait};
  Footprint footprint;
  for (Reach& reach : footprint.axes) reach.kind = Reach::Kind::same_leaf;
  statement.sources.push_back({source, footprint});
  return statement;
}

/// Calls `step(out element, in element, position along axis)` for the operand's elements, at rising
/// positions on each line. A side whose stride along `axis` is 0 stays on one element of each line.
template <class Out, class In, class Step>
void for_each_pair(const Strided& out, const Strided& in, const OperandView& operand, int axis,
                   Step step) {
  Point starts = operand.shape();
  const int inner = loop_axis(operand);
  const index_t length = std::exchange(starts[inner], 1);
  const index_t to_stride = out.stride[inner];
  const index_t from_stride = in.stride[inner];
  for_each_point(starts, operand.dims, [&](const Point& at) {
    auto* to = reinterpret_cast<Out*>(out.at(at, operand.dims, sizeof(Out)));
    const auto* from = reinterpret_cast<const In*>(in.at(at, operand.dims, sizeof(In)));
    for (index_t i = 0; i < length; ++i) {
      step(to[i * to_stride], from[i * from_stride], axis == inner ? i : at[axis]);
    }
  });
}

/// Whether to add in a `RunningSum<R>`.
template <class R, class Op>
concept FloatingAddition = Binary64OrLess<R> &&
    (std::same_as<Op, std::plus<>> || std::same_as<Op, std::plus<R>>);

/// Every line's start, where all have the same.
template <class T>
Strided on_all_lines(RunningSum<T>& start) {
  return {reinterpret_cast<std::byte*>(&start)};
}

/// Reduces the leaf's first source along `axis` into `out`, whose strides are by the source's axes.
/// The line's elements are of type `In`, and combine as values of type `R`.
template <class R, class Out, class In, class Op>
void fold_lines(const Leaf& leaf, Strided out, int axis, const Op& op,
                const std::optional<R>& init) {
  const OperandView operand = leaf.frame.operand(1);
  const bool empty = operand.axes[axis].size == 0;
  const bool few = FloatingAddition<R, Op> && has_few_lines(operand, axis);
  const Strided in = empty ? Strided{} : leaf.source(0, few ? Fit::dense : Fit::rows);
  out.stride[axis] = 0;
  if constexpr (FloatingAddition<R, Op>) {
    RunningSum<R> start;
    if (init) start.add(*init);
    if (few) return sum_few_lines<R, Out, In>(out, in, start, operand, axis);
    LineSums<R, Out, In, false>(out, in, on_all_lines(start), operand, axis).run();
  } else {
    if (!empty) {
      for_each_pair<R, In>(out, in, operand, axis, [&](R& total, const In& x, index_t position) {
        total = position == 0 ? static_cast<R>(x) : static_cast<R>(op(total, static_cast<R>(x)));
      });
    }
    if (!init) return;
    Extent axes[max_dims];
    std::copy_n(operand.axes, operand.dims, axes);
    axes[axis].size = 1;
    OperandView lines = operand;
    lines.axes = axes;
    for_each_pair<R, R>(out, out, lines, axis, [&](R& total, const R&, index_t) {
      total = empty ? *init : static_cast<R>(op(*init, total));
    });
  }
}

/// What a leaf hands on of a line that it shares with others.
template <class R, class Op>
struct Handed {
  using Type = R;
};
template <class R, class Op>
requires FloatingAddition<R, Op>
struct Handed<R, Op> {
  using Type = RunningSum<R>;
};

inline bool one_leaf_along(const Layout& layout, int axis) {
  return layout.axes[axis].count(layout.leaf_level()) <= 1;
}

/// An array of `Total` with each leaf of the whole array `source` reduced along `axis`.
template <class R, class Total, class T, class Op>
Selection reduce_leaves(const Selection& source, int axis, const std::shared_ptr<const Op>& op) {
  Selection totals =
      allocate<Total>(runtime_of(source), layout_per_leaf(source.layout(), axis), false);
  for_each_leaf(leaf_by_leaf("reduce", totals, Access::overwrite, source, !runs_ahead<Op>),
                [axis, op](const Leaf& leaf) {
                  fold_lines<R, Total, T>(leaf, leaf.target(), axis, *op, {});
                });
  return totals;
}

/// `layout` without `axis`, along which it has one tile, on the same ranks.
[[gnu::cold]] HTA_ONCE std::shared_ptr<const Layout> layout_of_lines(const Layout& layout,
                                                                     int axis) {
  Axes axes = layout.axes;
  axes.remove_if([&](const Axis& each) { return &each == &axes[axis]; });
  OwnerRule rule{layout.cyclic, layout.dims - 1};
  for (int d = 0; d + 1 < layout.dims; ++d) rule.grid[d] = layout.grid[d + (d >= axis ? 1 : 0)];
  if (layout.tiles[axis] > 0 && (!layout.owners.empty() || layout.grid[axis] > 1)) {
    rule.map = [&](const Point& line, int) {
      Point tile;
      for (int d = 0; d + 1 < layout.dims; ++d) tile[d + (d >= axis ? 1 : 0)] = line[d];
      return layout.owner(tile);
    };
  }
  return make_layout(std::move(axes), layout.ranks,
                     {rule, without_axis(layout.order, layout.dims, axis), {}, {}});
}

/// Reduces each line of the whole array `totals`, whose elements are of type `Total`, into a new
/// array with that layout.
template <class R, class Total, class Op>
Selection reduce_lines(const char* name, const Selection& totals, int axis,
                       const std::shared_ptr<const Layout>& layout, const std::optional<R>& init,
                       const std::shared_ptr<const Op>& op) {
  const int n = totals.mapping().dims;
  Selection result = allocate<R>(runtime_of(totals), layout, false);
  LeafStatement statement{.name = name, .target = result, .wait = !runs_ahead<Op>};
  Footprint footprint;
  for (int d = 0; d < n; ++d)
    footprint[d] = {d == axis ? Reach::Kind::whole : Reach::Kind::same,
                    static_cast<std::int16_t>(d - (d > axis ? 1 : 0))};
  statement.sources.push_back({totals, footprint});
  for_each_leaf(std::move(statement), [axis, init, op](const Leaf& leaf) {
    const Strided out = leaf.target();
    Strided lines{out.data};
    for (int d = 0; d < leaf.dims(); ++d) lines.stride[d + (d >= axis ? 1 : 0)] = out.stride[d];
    fold_lines<R, R, Total>(leaf, lines, axis, *op, init);
  });
  return result;
}

/// Without `init` the axis must have elements.
template <class R, Shaped E, class Op>
auto reduce_along(const char* name, const E& value, int axis, const std::optional<R>& init,
                  Op given) {
  using T = Value<E>;
  constexpr int n = E::rank;
  static_assert(n > 1, "hta: a vector reduces to a future; leave out the axis");
  using Result = HTA<R, std::max(n - 1, 1)>;
  using Total = typename Handed<R, Op>::Type;
  check_axis(name, axis, n);
  if (!init && value.shape()[axis] == 0)
    fail(name, "() along the empty axis ", axis, " does not exist");
  return as_call(runtime_in(value), name, [&] {
    Selection source = readable(value);
    if (!source.is_whole()) source = evaluate_as<T>(ArrayNode<T, n>{{}, source});
    const auto op = std::make_shared<const Op>(std::move(given));
    const Layout& layout = source.layout();
    if (one_leaf_along(layout, axis))
      return Result(
          reduce_lines<R, T>(name, source, axis, layout_of_lines(layout, axis), init, op));
    return Result(reduce_lines<R, Total>(name, reduce_leaves<R, Total, T>(source, axis, op), axis,
                                         layout_across(layout, axis, false), init, op));
  });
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

/// Scans each leaf of the whole array on its own. Its elements are of type `In`.
template <class R, class In, class Op>
void scan_leaves(const Selection& array, int axis, const std::shared_ptr<const Op>& op) {
  for_each_leaf(
      {.name = "scan", .target = array, .access = Access::update, .wait = !runs_ahead<Op>},
      [axis, op](const Leaf& leaf) {
        const Strided data = leaf.target();
        const OperandView operand = leaf.frame.operand(0);
        if constexpr (FloatingAddition<R, Op>) {
          RunningSum<R> start;
          LineSums<R, In, In, true>(data, data, on_all_lines(start), operand, axis).run();
        } else {
          const index_t back = data.stride[axis];
          for_each_pair<R, R>(data, data, operand, axis, [&](R& x, const R&, index_t position) {
            if (position > 0) x = static_cast<R>((*op)(*(&x - back), x));
          });
        }
      });
}

/// What each leaf but the first starts from: the scan of the leaves' totals, rolled by one.
template <class R, class Op>
Selection totals_before(const Selection& array, int axis, const std::shared_ptr<const Op>& op) {
  using Total = typename Handed<R, Op>::Type;
  Selection totals = reduce_leaves<R, Total, R>(array, axis, op);
  Selection lines =
      allocate<Total>(runtime_of(array), layout_across(totals.layout(), axis, true), false);
  copy_values(lines, totals);
  scan_leaves<R, Total>(lines, axis, op);
  Point one;
  one[axis] = 1;
  Remap{Remap::Kind::roll, one}.apply(lines.edit());
  copy_values(totals, lines);
  return totals;
}

template <class R, Shaped E, class Op>
HTA<R, E::rank> scan_along(const E& value, int axis, Op given) {
  check_axis("scan", axis, E::rank);
  return as_call(runtime_in(value), "scan", [&] {
    const Selection source = readable(value);
    Selection result = allocate_like<R>(source, false);
    assign<R, E::rank>(result, ArrayNode<Value<E>, E::rank>{{}, source});
    const auto op = std::make_shared<const Op>(std::move(given));
    if (one_leaf_along(result.layout(), axis)) {
      scan_leaves<R, R>(result, axis, op);
      return HTA<R, E::rank>(std::move(result));
    }
    const Selection before = totals_before<R>(result, axis, op);
    // A sum goes on from the total before it, so that each element is rounded once.
    if constexpr (!FloatingAddition<R, Op>) scan_leaves<R, R>(result, axis, op);
    for_each_leaf(leaf_by_leaf("scan", result, Access::update, before, !runs_ahead<Op>),
                  [axis, op](const Leaf& leaf) {
                    const Strided data = leaf.target();
                    const OperandView operand = leaf.frame.operand(0);
                    const bool first = leaf.begin[axis] == 0;
                    Strided carry = leaf.source(0);
                    carry.stride[axis] = 0;
                    if constexpr (FloatingAddition<R, Op>) {
                      RunningSum<R> start;
                      if (first) carry = on_all_lines(start);
                      LineSums<R, R, R, true>(data, data, carry, operand, axis).run();
                    } else if (!first) {
                      for_each_pair<R, R>(data, carry, operand, axis,
                                          [&](R& x, const R& total, index_t) {
                                            x = static_cast<R>((*op)(total, x));
                                          });
                    }
                  });
    return HTA<R, E::rank>(std::move(result));
  });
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
