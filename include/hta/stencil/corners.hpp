#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "hta/array/vectorised.hpp"
#include "hta/core/linkage.hpp"
#include "hta/stencil/neighbor.hpp"

// From a grid's nodes to its cells.

namespace hta {
namespace detail {

/// 0 or 1 along each axis, in row-major order.
inline Point corner_offset(std::size_t corner, int dims) {
  Point offset;
  for (int d = 0; d < dims; ++d) offset[d] = static_cast<index_t>(corner >> (dims - 1 - d) & 1U);
  return offset;
}

/// Turns the sources from `first` on into their lower corners, with a halo for the upper ones.
HTA_ONCE void read_corners(List<Source>& sources, std::size_t first) {
  for (std::size_t k = first; k < sources.size(); ++k) {
    Source& source = sources[k];
    for (int d = 0; d < source.view.mapping().dims; ++d) {
      if (source.footprint[d].kind == Reach::Kind::whole) continue;
      require_even_spacing("corners()", source.view, d);
      index_t& extent = source.view.edit().shape[d];
      extent = std::max<index_t>(extent - 1, 0);
      ++source.footprint[d].after;
    }
    source.footprint.halo_axes = max_dims;
    source.refresh = &refresh_shadows;
  }
}

template <int N, class Rows, std::size_t... Corner>
auto corner_rows(const Rows& rows, std::index_sequence<Corner...>) {
  return [rows](const Point& at) {
    const auto row_at = [&](std::size_t corner) {
      Point start = corner_offset(corner, N);
      for (int d = 0; d < N; ++d) start[d] += at[d];
      return rows(start);
    };
    return [... row = row_at(Corner)](Column column) __attribute__((always_inline)) {
      constexpr std::size_t half = sizeof...(Corner) / 2;
      const auto at_corner = [column](bool leads) {
        Column each = column;
        each.leads = each.leads && leads;
        return each;
      };
      return std::array{row(at_corner(Corner % half == half - 1))...};
    };
  };
}

template <class Node>
struct Corners : Expression {
  static constexpr int rank = Node::rank;
  static constexpr std::size_t count = std::size_t{1} << rank;
  using value_type = std::array<typename Node::value_type, count>;
  static constexpr bool pointwise = false;

  Node node;

  Index<rank> shape() const {
    Index<rank> cells = node.shape();
    for (int d = 0; d < rank; ++d) cells[d] = std::max<index_t>(cells[d] - 1, 0);
    return cells;
  }

  auto lower(Operands& operands) const {
    const std::size_t first = operands.sources.size();
    auto values = lower_to_memory(operands, node);
    read_corners(operands.sources, first);
    operands.by_rows = true;
    return [values](const Binding& binding) {
      const Strided nodes = values(binding.leaf, nodes_of(binding), binding.inner, Fit::rows);
      return corner_rows<rank>(StridedRows<typename Node::value_type, rank>(nodes, binding.inner),
                               std::make_index_sequence<count>{});
    };
  }

  auto lower_packs(Operands& operands) const {
    const std::size_t first = operands.sources.size();
    auto bind = lower_apart_to_packs(operands, node);
    read_corners(operands.sources, first);
    return [bind](const Binding& binding) {
      const Point nodes = nodes_of(binding);
      return corner_rows<rank>(bind(Binding{binding.leaf, binding.inner, Fit::rows, 0, &nodes}),
                               std::make_index_sequence<count>{});
    };
  }

 private:
  static Point nodes_of(const Binding& binding) {
    Point nodes = binding.shape();
    for (int d = 0; d < rank; ++d) ++nodes[d];
    return nodes;
  }
};

}  // namespace detail

/// One shorter along each axis. Element i is a `std::array` of the 2^N values `nodes[i + offset]`,
/// for the offsets of 0 or 1 along each axis in row-major order.
template <detail::Shaped E>
auto corners(const E& nodes) {
  return detail::Corners<detail::NodeOf<E>>{{}, detail::as_node(nodes)};
}

}  // namespace hta
