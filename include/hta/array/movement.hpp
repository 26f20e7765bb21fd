#pragma once

#include <type_traits>

#include "hta/array/expression.hpp"
#include "hta/array/runtime_in.hpp"

// Expressions that move elements. They change only the mappings of their arrays, so they cost no
// pass of their own.

namespace hta {
namespace detail {

template <Shaped E>
auto remapped(const E& value, const Remap& how) {
  return as_quiet_call(runtime_in(value), [&] {
    if constexpr (NodeOf<E>::pointwise) {
      auto node = as_node(value);
      node.remap(how);
      return node;
    } else {
      return Materialized<E>{{}, value, {how}};
    }
  });
}

}  // namespace detail

/// Element i moves to i + shift, wrapping around: NumPy's `roll`.
template <detail::Shaped E>
auto circshift(const E& value, const Index<E::rank>& shift) {
  return detail::remapped(value, {detail::Remap::Kind::roll, detail::to_point(shift)});
}

/// Axis d of the result is axis `axes[d]` of `value`: NumPy's `transpose(axes)`.
template <detail::Shaped E>
auto permute(const E& value, const Index<E::rank>& axes) {
  bool seen[E::rank]{};
  for (int d = 0; d < E::rank; ++d) {
    if (axes[d] < 0 || axes[d] >= E::rank || std::exchange(seen[axes[d]], true)) {
      detail::fail("permute() needs each axis from 0 to ", E::rank - 1, " once, not ", axes);
    }
  }
  return detail::remapped(value, {detail::Remap::Kind::permute, detail::to_point(axes)});
}

/// Reverses the axes.
template <detail::Shaped E>
auto transpose(const E& value) {
  Index<E::rank> axes;
  for (int d = 0; d < E::rank; ++d) axes[d] = E::rank - 1 - d;
  return permute(value, axes);
}

/// `counts[d]` copies along axis d: NumPy's `tile`. Repeating an axis of extent 1 broadcasts.
template <detail::Shaped E>
auto repmat(const E& value, const Index<E::rank>& counts) {
  const Index<E::rank> shape = value.shape();
  const detail::Remap how{detail::Remap::Kind::repeat, detail::to_point(counts)};
  for (int d = 0; d < E::rank; ++d) {
    const index_t most = shape[d] <= 1 ? detail::max_elements : index_t{1} << 24;
    if (counts[d] < 0 ||
        counts[d] > std::min(most, detail::max_elements / std::max<index_t>(shape[d], 1))) {
      detail::fail("repmat() cannot repeat the shape ", shape, " by ", counts,
                   ": a count is at least 0, and at most 2^24 along an axis longer than 1");
    }
  }
  detail::check_shape(detail::to_point(how.apply(shape)), E::rank);
  return detail::remapped(value, how);
}

}  // namespace hta
