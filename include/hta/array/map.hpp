#pragma once

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <utility>

#include "hta/array/expression.hpp"

// The node that combines other nodes element by element.

namespace hta::detail {

template <class Op, class... Rows>
auto combine_row(const Op& op, const Rows&... rows) {
  if constexpr (requires { Op::takes_rows; }) {
    return [op, rows...](Column column) { return op(column, rows...); };
  } else {
    // GCC's `flatten` leaves out a function that it has cloned.
    return [ op, rows... ](Column column) __attribute__((always_inline)) {
      return op(rows(column)...);
    };
  }
}

template <class Op, class... Bound>
auto combine_rows(const Op& op, const Bound&... bound) {
  return [op, bound...](const Point& at) { return combine_row(op, bound(at)...); };
}

template <class Op, class... Binds>
struct CombinedBind {
  Op op;
  std::tuple<Binds...> binds;

  /// Every row has a copy.
  auto for_rows() const {
    if constexpr (requires { op.borrowed(); }) {
      return op.borrowed();
    } else {
      return op;
    }
  }

  auto operator()(const Binding& binding) const {
    return std::apply(
        [&](const auto&... bind) { return combine_rows(for_rows(), bind(binding)...); }, binds);
  }
};

/// Lowers the nodes from left to right, as only braces guarantee.
template <class... Nodes>
auto lower_all(Operands& operands, const Nodes&... nodes) {
  return std::tuple<decltype(nodes.lower(operands))...>{nodes.lower(operands)...};
}

template <class Op, class... Binds>
CombinedBind<Op, Binds...> combine_binds(const Op& op, std::tuple<Binds...> binds) {
  return {op, std::move(binds)};
}

/// Throws unless all the nodes that have a shape have `shape`.
template <int N, class... Nodes>
void require_shape(const Index<N>& shape, const Nodes&... nodes) {
  [[maybe_unused]] const auto check = [&](const auto& node) {
    constexpr int dims = std::decay_t<decltype(node)>::rank;
    static_assert(dims == 0 || dims == N, "hta: the operands have different numbers of dimensions");
    if constexpr (dims == N) {
      if (node.shape() != shape) fail("the shapes ", shape, " and ", node.shape(), " differ");
    }
  };
  (check(nodes), ...);
}

/// Of the first node that is no scalar.
template <int N, std::size_t K = 0, class... Nodes>
Index<N> first_shape(const std::tuple<Nodes...>& nodes) {
  if constexpr (std::tuple_element_t<K, std::tuple<Nodes...>>::rank == N) {
    return std::get<K>(nodes).shape();
  } else {
    return first_shape<N, K + 1>(nodes);
  }
}

/// `Op` applied element by element.
template <class Op, class... Nodes>
class Map : public Expression {
 public:
  using value_type = std::decay_t<std::invoke_result_t<const Op&, typename Nodes::value_type...>>;
  static constexpr int rank = std::max({Nodes::rank...});
  static constexpr bool pointwise = (Nodes::pointwise && ...);

  explicit Map(Nodes&&... nodes) : Map(Op{}, std::move(nodes)...) {}

  Map(Op op, Nodes&&... nodes) : op_(std::move(op)), nodes_(std::move(nodes)...) {
    std::apply([&](const auto&... each) { require_shape(shape(), each...); }, nodes_);
  }

  const std::tuple<Nodes...>& nodes() const { return nodes_; }

  Index<rank> shape() const { return first_shape<rank>(nodes_); }

  void remap(const Remap& how) {
    std::apply([&](auto&... each) { (each.remap(how), ...); }, nodes_);
  }

  auto lower(Operands& operands) const {
    if constexpr (requires { Op::is_general(nodes_); }) operands.general |= Op::is_general(nodes_);
    if constexpr (requires { Op::waits; }) operands.waits |= Op::waits;
    return std::apply(
        [&](const auto&... each) { return combine_binds(op_, lower_all(operands, each...)); },
        nodes_);
  }

 private:
  [[no_unique_address]] Op op_;
  std::tuple<Nodes...> nodes_;
};

template <class Op, class... Nodes>
Map<Op, Nodes...> make_map(Nodes&&... nodes) {
  return Map<Op, Nodes...>(std::forward<Nodes>(nodes)...);
}

}  // namespace hta::detail
