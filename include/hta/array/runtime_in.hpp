#pragma once

#include <tuple>

#include "hta/array/hta.hpp"

namespace hta::detail {

/// The context of an expression's first array, found without evaluating anything. A node that has
/// no `view`, `node` or `nodes()` has a friend `runtime_of`, unless it `has_no_array`.
template <class E>
Runtime& runtime_in(const E& value) {
  if constexpr (Array<E>) {
    return runtime_of(selection_of(value));
  } else if constexpr (requires { runtime_of(value.view); }) {
    return runtime_of(value.view);
  } else if constexpr (requires { value.node; }) {
    return runtime_in(value.node);
  } else if constexpr (requires { value.nodes(); }) {
    Runtime* found = nullptr;
    const auto look = [&]<class Node>(const Node& node) {
      if constexpr (Node::rank > 0 && !requires { Node::has_no_array; })
        found = found != nullptr ? found : &runtime_in(node);
    };
    std::apply([&](const auto&... each) { (look(each), ...); }, value.nodes());
    return *found;
  } else {
    return runtime_of(value);
  }
}

}  // namespace hta::detail
