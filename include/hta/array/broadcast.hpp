#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "hta/array/movement.hpp"
#include "hta/array/rows.hpp"
#include "hta/core/linkage.hpp"

// Expressions that add, drop or repeat axes. Their sources follow other axes of the statement than
// their own.

namespace hta {
namespace detail {

/// For each of an expression's `dims` axes, the axis of the result that it becomes. One that has a
/// single element may have -1, and is then dropped or repeated.
struct AxisRoles {
  int dims = 0;
  Point becomes{};

  /// To the sources from `first` on.
  HTA_ONCE void apply(List<Source>& sources, std::size_t first) const {
    for (std::size_t k = first; k < sources.size(); ++k) {
      Footprint& footprint = sources[k].footprint;
      const int own = sources[k].view.mapping().dims;
      for (int d = 0; d < own; ++d) {
        if (footprint[d].kind == Reach::Kind::whole) continue;
        footprint[d].follows = static_cast<std::int16_t>(becomes[footprint.followed(d)]);
        if (footprint[d].follows < 0) footprint[d].kind = Reach::Kind::whole;
      }
      // Even where its axes keep their numbers, it does not have the leaf's box.
      if (own < max_dims) footprint[own].kind = Reach::Kind::whole;
    }
  }

  /// What the expression gives to a box of the result.
  Point part_of(const Point& shape) const {
    Point part;
    for (int d = 0; d < dims; ++d) part[d] = becomes[d] < 0 ? 1 : shape[becomes[d]];
    return part;
  }

  /// Its axis that becomes `inner`, or else its last that has several elements.
  int row_axis(int inner, const Point& part) const {
    int axis = dims - 1;
    while (axis > 0 && part[axis] == 1) --axis;
    for (int d = 0; d < dims; ++d) axis = becomes[d] == inner ? d : axis;
    return axis;
  }

  /// `part` with the result's `count` axes. It is copied if that does not fit the binding.
  HTA_ONCE Strided spread(const Strided& part, const Binding& binding, int count,
                          index_t element) const {
    Strided found{part.data};
    for (int d = 0; d < dims; ++d) {
      if (becomes[d] >= 0) found.stride[becomes[d]] = part.stride[d];
    }
    const bool rows = binding.fit == Fit::rows;
    if (binding.fit == Fit::any || (rows && found.stride[binding.inner] == 1)) return found;
    Point shape = binding.shape();
    for (int d = 0; rows && d < count; ++d) {
      if (d != binding.inner && found.stride[d] == 0) shape[d] = 1;
    }
    Strided copy{binding.leaf.frame.scratch(volume(shape, count) * element),
                 dense_strides(shape, count, binding.inner)};
    copy_strided(copy, found, shape, count, element);
    for (int d = 0; d < count; ++d) {
      if (d != binding.inner && shape[d] == 1) copy.stride[d] = 0;
    }
    return copy;
  }
};

template <class Node, int N>
struct Reshaped : Expression {
  static_assert(N >= 1 && N <= max_dims, "hta: an expression has 1 to 6 dimensions");

  using value_type = typename Node::value_type;
  static constexpr int rank = N;
  static constexpr bool pointwise = false;

  Node node;
  AxisRoles roles;
  Index<N> extents;

  Index<N> shape() const { return extents; }

  auto lower(Operands& operands) const {
    const std::size_t first = operands.sources.size();
    auto values = lower_to_memory(operands, node);
    roles.apply(operands.sources, first);
    operands.whole_leaves = true;
    return [values, axes = roles](const Binding& binding) {
      const Point shape = axes.part_of(binding.shape());
      const Strided part =
          values(binding.leaf, shape, axes.row_axis(binding.inner, shape), Fit::any);
      return StridedRows<value_type, N>(axes.spread(part, binding, N, sizeof(value_type)),
                                        binding.inner);
    };
  }
};

[[gnu::cold]] HTA_ONCE AxisRoles broadcast_roles(const Point& from, int dims, const Point& to,
                                                 int count) {
  check_shape(to, count);
  AxisRoles roles{dims};
  for (int d = 0; d < dims; ++d) {
    const int axis = d + count - dims;
    if (from[d] != to[axis] && from[d] != 1)
      fail("cannot broadcast the shape ", show(from, dims), " to the shape ", show(to, count));
    roles.becomes[d] = from[d] == to[axis] ? axis : -1;
  }
  return roles;
}

template <int N>
Index<N> index_from(const index_t (&values)[N]) {
  Index<N> index;
  for (int d = 0; d < N; ++d) index[d] = values[d];
  return index;
}

}  // namespace detail

/// NumPy's `broadcast_to`: the last axes align, and those that are new or have one element repeat.
template <detail::Shaped E, int N>
auto broadcast(const E& value, const Index<N>& shape) {
  static_assert(N >= E::rank, "hta: broadcast cannot drop axes; use squeeze");
  return detail::Reshaped<detail::NodeOf<E>, N>{
      {},
      detail::as_node(value),
      detail::broadcast_roles(detail::to_point(value.shape()), E::rank, detail::to_point(shape), N),
      shape};
}

template <detail::Shaped E, int N>
auto broadcast(const E& value, const index_t (&shape)[N]) {
  return broadcast(value, detail::index_from(shape));
}

/// With a new `axis` of one element.
template <detail::Shaped E>
auto expand_dims(const E& value, int axis) {
  constexpr int n = E::rank;
  if (axis < 0 || axis > n)
    detail::fail("expand_dims() was given axis ", axis, ", but there will be ", n + 1, " axes");
  detail::Reshaped<detail::NodeOf<E>, n + 1> result{{}, detail::as_node(value), {n}, {}};
  result.extents[axis] = 1;
  for (int d = 0; d < n; ++d) {
    result.roles.becomes[d] = d < axis ? d : d + 1;
    result.extents[result.roles.becomes[d]] = value.shape()[d];
  }
  return result;
}

/// Without `axis`, which has one element.
template <detail::Shaped E>
auto squeeze(const E& value, int axis) {
  constexpr int n = E::rank;
  static_assert(n > 1, "hta: a vector has no axis to spare; use get() for its element");
  const Index<n> shape = value.shape();
  if (axis < 0 || axis >= n || shape[axis] != 1)
    detail::fail("squeeze() needs an axis of one element, not axis ", axis, " of the shape ",
                 shape);
  detail::Reshaped<detail::NodeOf<E>, std::max(n - 1, 1)> result{
      {}, detail::as_node(value), {n}, {}};
  for (int d = 0; d < n; ++d) {
    result.roles.becomes[d] = d < axis ? d : d == axis ? -1 : d - 1;
    if (d != axis) result.extents[result.roles.becomes[d]] = shape[d];
  }
  return result;
}

/// With more counts than axes, `value` first gets leading axes of one element.
template <detail::Shaped E, int N>
requires(N > E::rank) auto repmat(const E& value, const Index<N>& counts) {
  Index<N> shape;
  for (int d = 0; d < N; ++d) shape[d] = d < N - E::rank ? 1 : value.shape()[d - (N - E::rank)];
  return repmat(broadcast(value, shape), counts);
}

template <detail::Shaped E, int N>
requires(N > E::rank) auto repmat(const E& value, const index_t (&counts)[N]) {
  return repmat(value, detail::index_from(counts));
}

}  // namespace hta
