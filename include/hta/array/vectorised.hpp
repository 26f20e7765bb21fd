#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <new>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "hta/array/user_map.hpp"
#include "hta/core/pack.hpp"

// The user's functions of packs. A node that can feed one directly has `lower_packs`, which is like
// `lower`, but whose `row(column)` has the `column.count` elements from there on. Its bindings have
// `Fit::rows`. All elements go through the same instructions, so their bits follow from no tiling.

namespace hta {
namespace detail {

template <class F>
struct Vectorised {
  F f;
};

/// What a pack, a mask, or a tuple or an array of them is in one lane. Anything else has no lanes.
template <class P>
struct Lanewise {
  using Type = P;
  static constexpr int lanes = 0;
};

template <class T>
struct Lanewise<Pack<T>> {
  using Type = T;
  static constexpr int lanes = Pack<T>::lanes;
};

template <class T>
struct Lanewise<PackMask<T>> {
  using Type = bool;
  static constexpr int lanes = Pack<T>::lanes;
};

template <class P, std::size_t Count>
struct Lanewise<std::array<P, Count>> {
  using Type = std::array<typename Lanewise<P>::Type, Count>;
  static constexpr int lanes = Lanewise<P>::lanes;
};

template <template <class...> class Tuple, class First, class... Rest>
requires requires { std::tuple_size<Tuple<First, Rest...>>::value; }
struct Lanewise<Tuple<First, Rest...>> {
  using Type = Tuple<typename Lanewise<First>::Type, typename Lanewise<Rest>::Type...>;
  static constexpr int lanes =
      ((Lanewise<Rest>::lanes == Lanewise<First>::lanes) && ...) ? Lanewise<First>::lanes : 0;
};

template <class P>
typename Lanewise<P>::Type lane_of(const P& packed, int lane) {
  if constexpr (requires { std::tuple_size<P>::value; }) {
    return std::apply(
        [&](const auto&... each) { return typename Lanewise<P>::Type{lane_of(each, lane)...}; },
        packed);
  } else {
    return packed[lane];
  }
}

template <class T, class P>
void store_lanes(T* out, const P& packed, int count) {
  if constexpr (requires { store_pack(out, packed, count); }) {
    store_pack(out, packed, count);
  } else {
    for (int lane = 0; lane < count; ++lane) new (out + lane) T(lane_of(packed, lane));
  }
}

template <class T, int N>
auto packed_rows(const StridedRows<T, N>& rows) {
  return [rows](const Point& at) {
    return [row = rows.data + offset_of(at, rows.stride)](Column column)
        __attribute__((always_inline)) {
      // A function of many arrays has more streams than the processor follows by itself.
      if (column.leads) prefetch(row + column.i, 1024 / sizeof(T));
      return load_pack(row + column.i, column.count);
    };
  };
}

/// Any node as the operand of a function of packs. Scalars and futures stay as they are, and other
/// expressions are first computed for the leaf.
template <class Node>
auto lower_to_packs(Operands& operands, const Node& node) {
  using T = typename Node::value_type;
  constexpr int n = Node::rank;
  if constexpr (n == 0) {
    return node.lower(operands);
  } else if constexpr (requires { &Node::lower_packs; }) {
    return node.lower_packs(operands);
  } else if constexpr (!std::same_as<T, float> && !std::same_as<T, double>) {
    static_assert(n == 0, "hta: the operands of a vectorised function have floats or doubles");
  } else if constexpr (std::same_as<Node, ArrayNode<T, n>>) {
    return [k = operands.add(node.view)](const Binding& binding) {
      return packed_rows(StridedRows<T, Node::rank>(binding, k));
    };
  } else {
    return [values = lower_to_memory(operands, node)](const Binding& binding) {
      const Strided memory = values(binding.leaf, binding.shape(), binding.inner, Fit::rows);
      return packed_rows(StridedRows<T, Node::rank>(memory, binding.inner));
    };
  }
}

/// The same with sources of its own; see `lower_apart`.
template <class Node>
auto lower_apart_to_packs(Operands& operands, const Node& node) {
  const std::size_t outer = std::exchange(operands.shared_from, operands.sources.size());
  const bool takes_affine = std::exchange(operands.takes_affine, false);
  auto bind = lower_to_packs(operands, node);
  operands.shared_from = outer;
  operands.takes_affine = takes_affine;
  return bind;
}

/// What a function of packs gets of a node.
template <class Node>
using PackOf = decltype(lower_to_packs(std::declval<Operands&>(), std::declval<const Node&>())(
    std::declval<const Binding&>())(Point{})(Column(0)));

template <int Lanes, class Visit>
[[gnu::always_inline]] inline void for_each_pack(index_t length, Visit visit) {
#pragma GCC unroll 1
  for (index_t i = 0; i < length; i += Lanes)
    visit(Column(i, false, static_cast<int>(std::min<index_t>(length - i, Lanes))));
}

/// With `Parts`, part K of each element goes to row K.
template <bool Parts, class Row, std::size_t... K, class... T>
[[gnu::always_inline]] inline void store_pack_row(Row row, index_t length,
                                                  std::index_sequence<K...>, T*... out) {
  for_each_pack<Lanewise<decltype(row(0))>::lanes>(length, [&](Column column) {
    const auto value = row(column);
    if constexpr (Parts) {
      (store_lanes(out + column.i, std::get<K>(value), column.count), ...);
    } else {
      store_lanes(out + column.i..., value, column.count);
    }
  });
}

template <bool Parts, int N, class Rows, class... T>
[[gnu::noinline, gnu::flatten]] void store_packs(Walk<N> walk, Rows rows,
                                                 WrittenRows<T, N>... out) {
  walk.for_each_row([&](const Point& at) {
    store_pack_row<Parts>(rows(at), walk.length, std::index_sequence_for<T...>{}, out(at)...);
  });
}

/// `Op` applied pack by pack.
template <class Op, class... Nodes>
class PackedMap : public Expression {
 public:
  using Packed = std::decay_t<std::invoke_result_t<const Op&, PackOf<Nodes>...>>;
  using value_type = typename Lanewise<Packed>::Type;
  static constexpr int rank = std::max({Nodes::rank...});
  static constexpr bool pointwise = false;

  static_assert(((Nodes::rank == 0 || Lanewise<PackOf<Nodes>>::lanes == Lanewise<Packed>::lanes) &&
                 ...),
                "hta: a vectorised function takes and returns packs of one type, or tuples or "
                "arrays of them");

  PackedMap(Op op, Nodes&&... nodes) : op_(std::move(op)), nodes_(std::move(nodes)...) {
    std::apply([&](const auto&... each) { require_shape(shape(), each...); }, nodes_);
  }

  const std::tuple<Nodes...>& nodes() const { return nodes_; }
  Index<rank> shape() const { return first_shape<rank>(nodes_); }

  auto lower_packs(Operands& operands) const {
    operands.by_rows = true;
    operands.waits |= Op::waits;
    const auto lower_each = [&](const auto&... each) {
      using Binds = std::tuple<decltype(lower_to_packs(operands, each))...>;
      return combine_binds(op_, Binds{lower_to_packs(operands, each)...});
    };
    return std::apply(lower_each, nodes_);
  }

  /// For a statement that takes elements, it is first computed for the leaf.
  auto lower(Operands& operands) const {
    return [bind = lower_packs(operands)](const Binding& binding) {
      const Point shape = binding.shape();
      const Strided memory{binding.leaf.frame.scratch(volume(shape, rank) * sizeof(value_type)),
                           dense_strides(shape, rank, binding.inner)};
      store_packs<false>(Walk<rank>(shape, binding.inner, false),
                         bind(Binding{binding.leaf, binding.inner, Fit::rows, 0, &shape}),
                         WrittenRows<value_type, rank>(memory));
      return StridedRows<value_type, rank>(memory, binding.inner);
    };
  }

  template <class T>
  void assign_to(const View<T, rank>& target) const {
    write<false, T>({&selection_of(target), 1}, std::index_sequence<0>{});
  }

  template <class... T>
  void assign_parts(std::span<const Selection> targets) const {
    write<true, T...>(targets, std::index_sequence_for<T...>{});
  }

 private:
  template <bool Parts, class... T, std::size_t... K>
  void write(std::span<const Selection> targets, std::index_sequence<K...>) const {
    Operands operands;
    operands.runtime = &runtime_of(targets[0]);
    auto bind = lower_packs(operands);
    const Targets written(operands, targets);
    Traversal way = traversal_of(targets[0], operands, true);
    way.general = false;
    for_each_leaf(written.statement(std::move(operands), way),
                  [bind, way, written](const Leaf& leaf) {
                    const Walk<rank> walk(leaf, way);
                    const Binding binding = walk.binding(leaf);
                    auto rows = bind(binding);
                    store_packs<Parts>(walk, std::move(rows), written.rows<T, rank>(binding, K)...);
                  });
  }

  [[no_unique_address]] Op op_;
  std::tuple<Nodes...> nodes_;
};

template <class Op, class... Nodes>
PackedMap<Op, Nodes...> map_packs(Op op, Nodes... nodes) {
  return {std::move(op), std::move(nodes)...};
}

}  // namespace detail

/// Makes `map` call `f` with a `Pack` of adjacent elements of each array or expression, and with
/// scalars and futures' values as they are. `f` returns a pack, a mask, or a tuple or an array of
/// them. Lanes past the end of a row are zeros, and their results are dropped.
template <class F>
constexpr detail::Vectorised<F> vectorised(F f) {
  return {std::move(f)};
}

template <class F, class... Operands>
auto map(detail::Vectorised<F> function, const Operands&... operands) {
  constexpr bool shaped = (detail::Shaped<Operands> || ...);
  constexpr bool callable =
      std::is_invocable_v<const F&,
                          detail::PackOf<decltype(detail::node_beside<bool>(operands))>...>;
  static_assert(shaped, "hta: a vectorised function needs an array or an expression to work on");
  static_assert(callable,
                "hta: a vectorised function must be callable as const with a Pack of each array");
  if constexpr (shaped && callable) {
    return detail::map_packs(detail::user_function(std::move(function.f)),
                             detail::node_beside<bool>(operands)...);
  } else {
    return false;  // so that the assertion is the only error
  }
}

}  // namespace hta
