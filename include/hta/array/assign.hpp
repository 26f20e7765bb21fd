#pragma once

#include <array>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "hta/array/expression.hpp"
#include "hta/array/operators.hpp"
#include "hta/array/rows.hpp"
#include "hta/array/runtime_in.hpp"
#include "hta/runtime/blocking.hpp"

// The statements that consume expressions.

namespace hta {
namespace detail {

template <class E, class T, int N>
concept AssignsItself = requires(const E& node, const View<T, N>& target) {
  NodeAccess::assign_to(node, target);
};

template <class E, class T, int N>
concept AddsItself = requires(const E& node, const View<T, N>& target) {
  node.add_to(target, 1);
};

template <class T, int N, class Bind>
void store_all(const Selection& target, Operands&& operands, Bind bind, bool pointwise) {
  const Traversal way = traversal_of(target, operands, true);
  LeafStatement statement =
      statement_over("assignment", target, Access::overwrite, std::move(operands), pointwise);
  statement.divisible = way.divisible;
  statement.by_value = true;
  for_each_leaf(std::move(statement),
                [bind, way](const Leaf& leaf) { store_leaf<T, N>(leaf, bind, way); });
}

/// Runs `X = X + d` or `X = X - d` in place if the deferred node `d` can; false otherwise.
template <class T, int N, class Node>
bool add_in_place(const Selection& /*target*/, const Node& /*node*/) {
  return false;
}

template <class T, int N, class Op, AddsItself<T, N> D>
requires std::same_as<Op, Add> || std::same_as<Op, Subtract>
bool add_in_place(const Selection& target, const Map<Op, ArrayNode<T, N>, Materialized<D>>& node) {
  const auto& [left, right] = node.nodes();
  if (!left.view.same_as(target) || !right.moves.empty()) return false;
  right.node.add_to(View<T, N>(target), std::same_as<Op, Add> ? 1 : -1);
  return true;
}

template <class T, int N, class Node>
void assign_node(const Selection& target, const Node& node) {
  if constexpr (std::same_as<Node, ArrayNode<T, N>>) {
    copy_values(target, node.view);
  } else if (!add_in_place<T, N>(target, node)) {
    Operands operands;
    operands.runtime = &runtime_of(target);
    operands.takes_affine = operands.streams = true;
    auto bind = node.lower(operands);
    store_all<T, N>(target, std::move(operands), std::move(bind), Node::pointwise);
  }
}

template <int N, class E>
void require_target_shape(const Selection& target, const E& value) {
  if (const Index<N> shape = to_index<N>(target.mapping().shape); shape != value.shape()) {
    fail("cannot assign the shape ", value.shape(), " to the shape ", shape);
  }
}

/// Whether `X` can be the right side for an array of `T` in `N` dimensions. If not, it says why.
template <class T, int N, class X>
constexpr bool check_right_side() {
  constexpr bool converts = std::is_constructible_v<T, Value<X>>;
  constexpr bool loses_part = !converts && is_complex<Value<X>> && Number<T>;
  static_assert(!loses_part,
                "hta: the right side is complex and the array is not; take real() or abs()");
  static_assert(converts || loses_part,
                "hta: the right side's values do not convert to the array's elements");
  if constexpr (converts && Shaped<X>) {
    static_assert(X::rank == N, "hta: the two sides have different numbers of dimensions");
    return X::rank == N;
  }
  return converts;
}

template <class T, int N, class X>
void assign(const Selection& target, const X& value) {
  constexpr bool fits = check_right_side<T, N, X>();
  if constexpr (fits && !Shaped<X>) {
    as_call(runtime_of(target), "assignment",
            [&] { assign_node<T, N>(target, node_beside<T>(value)); });
  } else if constexpr (fits) {
    require_target_shape<N>(target, value);
    as_call(runtime_of(target), "assignment", [&] {
      if constexpr (AssignsItself<X, T, N>) {
        NodeAccess::assign_to(value, View<T, N>(target));
      } else {
        assign_node<T, N>(target, borrow_node(value));
      }
    });
  }
}

/// An uninitialised array laid out like `anchor`.
template <class T>
Selection allocate_like(const Selection& anchor, bool sparse) {
  return allocate<T>(runtime_of(anchor),
                     layout_of_view(anchor.array()->shared_layout(), anchor.mapping(), sparse),
                     false);
}

/// The same with all its tiles and no codec.
template <class T>
Selection allocate_dense(const Selection& anchor) {
  auto layout = layout_of_view(anchor.array()->shared_layout(), anchor.mapping(), false);
  if (layout->composite) {
    const auto dense = share(new Layout(*layout));
    dense->set_storage(false);
    layout = dense;
  }
  return allocate<T>(runtime_of(anchor), layout, false);
}

template <class T, class E>
Selection evaluate_into_new(const E& expression) {
  using Node = NodeOf<E>;
  if constexpr (Deferred<E> && std::same_as<T, Value<E>>) {
    return selection_of(NodeAccess::evaluate(expression));
  } else if constexpr (std::same_as<Node, ArrayNode<T, E::rank>>) {
    const Selection source = as_node(expression).view;
    Selection result = allocate_like<T>(source, true);
    copy_values(result, source);
    return result;
  } else {
    const Node& node = borrow_node(expression);
    Operands operands;
    operands.runtime = &runtime_in(expression);
    operands.takes_affine = operands.streams = true;
    auto bind = node.lower(operands);
    Selection result = allocate_like<T>(operands.anchor(node), false);
    store_all<T, E::rank>(result, std::move(operands), std::move(bind), Node::pointwise);
    return result;
  }
}

/// A new array of `T` with the values of `expression`.
template <class T, class E>
Selection evaluate_as(const E& expression) {
  return as_call(runtime_in(expression), "eval()",
                 [&] { return evaluate_into_new<T>(expression); });
}

/// The elements where they are, if `value` is an array or a movement of one; else evaluated.
template <Shaped E>
Selection readable(const E& value) {
  if constexpr (std::same_as<NodeOf<E>, ArrayNode<Value<E>, E::rank>>) {
    return as_node(value).view;
  } else {
    return evaluate_as<Value<E>>(value);
  }
}

template <class Op, class A, class X>
void update(A&& target, const X& value) {
  using T = Value<std::remove_cvref_t<A>>;
  constexpr int n = std::remove_cvref_t<A>::rank;
  const Selection& view = written_selection<A>(target);
  if constexpr (AddsItself<X, T, n> && (std::same_as<Op, Add> || std::same_as<Op, Subtract>)) {
    require_target_shape<n>(view, value);
    as_call(runtime_of(view), "assignment",
            [&] { value.add_to(View<T, n>(view), std::same_as<Op, Add> ? 1 : -1); });
  } else {
    assign<T, n>(view, binary<Op>(target, value));
  }
}

}  // namespace detail

#define HTA_COMPOUND(name, ...)                                  \
  template <detail::Array A, class X>                            \
  A&& name(A&& target, const X& value) {                         \
    detail::update<__VA_ARGS__>(std::forward<A>(target), value); \
    return std::forward<A>(target);                              \
  }                                                              \
  template <class T, class X>                                    \
  Future<T>& name(Future<T>& target, const X& value) {           \
    return target = detail::binary<__VA_ARGS__>(target, value);  \
  }

HTA_COMPOUND(operator+=, detail::Add)
HTA_COMPOUND(operator-=, detail::Subtract)
HTA_COMPOUND(operator*=, detail::Multiply)
HTA_COMPOUND(operator/=, detail::Mixed<std::divides<>>)
HTA_COMPOUND(operator%=, std::modulus<>)
HTA_COMPOUND(operator&=, std::bit_and<>)
HTA_COMPOUND(operator|=, std::bit_or<>)
HTA_COMPOUND(operator^=, std::bit_xor<>)

#undef HTA_COMPOUND

/// A new array with the values of an expression, and the leaves and owners of its first array.
template <detail::Shaped E>
HTA<typename E::value_type, E::rank> eval(const E& expression) {
  using T = typename E::value_type;
  return HTA<T, E::rank>(detail::evaluate_as<T>(expression));
}

/// All elements in row-major order, on every rank. Collective.
template <detail::Shaped E>
std::vector<typename E::value_type> gather(const E& value) {
  using T = typename E::value_type;
  return detail::as_call(detail::runtime_in(value), "gather()", [&]() -> std::vector<T> {
    const detail::Selection view = detail::readable(value);
    const auto count = static_cast<std::size_t>(view.box().volume());
    const auto zero = std::bit_cast<T>(std::array<std::byte, sizeof(T)>{});
    // A vector<bool> has no bytes to copy into.
    std::vector<std::conditional_t<std::same_as<T, bool>, char, T>> flat(count, zero);
    detail::gather_values(view, reinterpret_cast<std::byte*>(flat.data()));
    if constexpr (std::same_as<T, bool>) {
      return {flat.begin(), flat.end()};
    } else {
      return flat;
    }
  });
}

/// Exchanges the values of two arrays or views of one shape.
template <detail::Array A, detail::Array B>
void swap_values(A&& a, B&& b) {
  detail::require_same_context(detail::written_selection<A>(a), detail::written_selection<B>(b));
  detail::require_shape(a.shape(), b);
  detail::as_call(runtime_of(selection_of(a)), "swap_values()", [&] {
    const auto old = eval(a);
    a = b;
    b = old;
  });
}

}  // namespace hta
