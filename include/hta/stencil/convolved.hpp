#pragma once

#include <array>
#include <cstddef>

#include "hta/array/operators.hpp"
#include "hta/array/rows.hpp"
#include "hta/stencil/leaf_kernel.hpp"
#include "hta/stencil/neighbor.hpp"

namespace hta::detail {

/// `source` has a halo of 1 or 0 along each axis. Without one, the centre stands in for the
/// neighbours, whose weight is zero.
template <class T, int N>
auto star_rows(const std::array<T, N + 1>& weights, const Strided& source, const Point& halo) {
  const Index<N> stride = to_index<N>(source.stride);
  Index<N> apart;
  for (int d = 0; d < N; ++d) apart[d] = halo[d] * stride[d];
  return [weights, first = source.as<const T>() + offset_of(halo, stride), stride,
          apart](const Point& at) {
    return [weights, row = first + offset_of(at, stride), apart](Column column) {
      T sum = static_cast<T>(Product{}(weights[0], row[column.i]));
#pragma GCC unroll 6
      for (int d = 0; d < N; ++d) {
        const auto pair = static_cast<T>(row[column.i - apart[d]] + row[column.i + apart[d]]);
        sum = static_cast<T>(sum + Product{}(weights[d + 1], pair));
      }
      return sum;
    };
  };
}

/// A star stencil of anything, or a box stencil of an expression, which is computed for each leaf
/// and its halo.
template <class Node, bool Star>
struct Convolved : Expression {
  using value_type = typename Node::value_type;
  static constexpr int rank = Node::rank;
  static constexpr bool pointwise = false;

  Node node;
  std::array<value_type, rank + 1> weights;

  Index<rank> shape() const { return node.shape(); }

  auto lower(Operands& operands) const {
    const Reads reads = this->reads();
    const std::size_t first = operands.sources.size();
    auto values = lower_to_memory(operands, node);
    reads.apply(operands.sources, first);
    operands.by_rows = true;
    return [values, kept = weights, halo = reads.halo](const Binding& binding) {
      Point padded = binding.shape();
      for (int d = 0; d < rank; ++d) padded[d] += 2 * halo[d];
      const Strided source = values(binding.leaf, padded, binding.inner, Fit::rows);
      if constexpr (Star) {
        return star_rows<value_type, rank>(kept, source, halo);
      } else {
        return convolved_rows<value_type, rank>(kept, source, binding);
      }
    };
  }

 private:
  Reads reads() const {
    Reads result{.what = "convolve()"};
    const bool wide = last_used<value_type, rank>(weights) > 0;
    for (int d = 0; d < rank; ++d) result.halo[d] = (Star ? weights[d + 1] != value_type{} : wide);
    if (!Star) result.least_axes = first_off_centre<value_type, rank>(weights);
    // An expression is computed in the corners too.
    if (Star && std::same_as<Node, ArrayNode<value_type, rank>>) result.halo_axes = 1;
    return result;
  }
};

}  // namespace hta::detail
