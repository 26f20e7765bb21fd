#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "hta/array/kernels.hpp"

// The user's functions of elements as expressions, and statements with several targets.

namespace hta {
namespace detail {

template <class F>
struct UserFunction {
  static constexpr bool waits = !runs_ahead<F>;

  F f;

  template <class... Elements>
  auto operator()(const Elements&... elements) const {
    return f(elements...);
  }
};

/// One that is too large or too costly to be copied for each row.
template <class F>
struct SharedFunction {
  static constexpr bool waits = !runs_ahead<F>;

  std::shared_ptr<const F> f;

  template <class... Elements>
  auto operator()(const Elements&... elements) const {
    return (*f)(elements...);
  }

  std::reference_wrapper<const F> borrowed() const { return *f; }
};

template <class F, class... Nodes>
auto map_nodes(F f, Nodes... nodes) {
  if constexpr (std::is_trivially_copy_constructible_v<F> && sizeof(F) <= 128) {
    return Map<UserFunction<F>, Nodes...>({std::move(f)}, std::move(nodes)...);
  } else {
    return Map<SharedFunction<F>, Nodes...>({std::make_shared<const F>(std::move(f))},
                                            std::move(nodes)...);
  }
}

template <class T>
struct OutputRow {
  T* data;
  index_t step;
};

/// As `store_row`, with part K of each element going to row K.
template <class Row, std::size_t... K, class... T>
[[gnu::always_inline]] inline void store_parts(Row row, index_t length, bool general,
                                               std::index_sequence<K...>, OutputRow<T>... out) {
  const index_t blocked = (general ? 0 : length) & ~(block_length - 1);
#if defined(__clang__)
#pragma clang loop unroll(disable)
#else
#pragma GCC ivdep
#endif
  for (index_t i = 0; i < blocked; ++i) {
    auto parts = row(Column(i, false));
    ((out.data[i] = static_cast<T>(std::get<K>(parts))), ...);
  }
  for (index_t i = blocked; i < length; ++i) {
    auto parts = row(i);
    ((out.data[i * out.step] = static_cast<T>(std::get<K>(parts))), ...);
    stay_scalar();
  }
}

template <int N, class Rows, class... T>
[[gnu::noinline, gnu::flatten]] void store_tuples(Walk<N> walk, Rows rows,
                                                  WrittenRows<T, N>... out) {
  walk.for_each_row([&](const Point& at) {
    store_parts(rows(at), walk.length, walk.general, std::index_sequence_for<T...>{},
                OutputRow<T>{out(at), out.step}...);
  });
}

/// Several arrays as the left side of a statement.
template <int N, class... T>
class Tied {
 public:
  template <class... Views>
  explicit Tied(std::in_place_t, const Views&... views) : views_{views...} {}
  Tied(const Tied&) = default;
  Tied& operator=(const Tied&) = delete;

  template <class E>
  const Tied& operator=(const E& value) const {
    constexpr bool fits = Shaped<E> && requires {
      requires E::rank == N;
      requires std::tuple_size<typename E::value_type>::value == count;
    };
    static_assert(fits,
                  "hta: the right side of tie() has its arrays' dimensions, and as its elements "
                  "tuples or arrays with one value for each");
    if constexpr (fits) {
      for (const Selection& view : views_) require_target_shape<N>(view, value);
      as_call(runtime_of(views_[0]), "tie",
              [&] { write(borrow_node(value), std::index_sequence_for<T...>{}); });
    }
    return *this;
  }

 private:
  static constexpr std::size_t count = sizeof...(T);

  /// The first array is the statement's target, and the others are its last sources.
  template <class Node, std::size_t... K>
  void write(const Node& node, std::index_sequence<K...>) const {
    Argument each[]{{views_[K], Access::overwrite}...};
    Argument* const arguments[]{&each[K]...};
    check_arguments("tie()", arguments);
    Operands operands;
    operands.runtime = &runtime_of(views_[0]);
    auto bind = node.lower(operands);
    const int last_read = static_cast<int>(operands.sources.size());
    for (std::size_t k = 1; k < count; ++k)
      operands.add(Source{views_[k], Footprint{}, Access::overwrite});
    const Traversal way = traversal_of(views_[0], operands, true);
    for_each_leaf(statement_over("tie", views_[0], Access::overwrite, std::move(operands), false),
                  [bind, way, last_read](const Leaf& leaf) {
                    const Walk<N> walk(leaf, way);
                    const Binding binding = walk.binding(leaf);
                    auto rows = bind(binding);
                    store_tuples(walk, std::move(rows),
                                 WrittenRows<T, N>(binding, K == 0 ? 0 : last_read + int{K},
                                                   Access::overwrite)...);
                  });
  }

  Selection views_[count];
};

}  // namespace detail

/// The expression whose elements are `f` of the operands' elements. Scalars and futures may stand
/// among them. `f` depends on its arguments alone.
template <class F, class... Operands>
auto map(F f, const Operands&... operands) {
  constexpr bool shaped = (detail::Shaped<Operands> || ...);
  constexpr bool callable = std::is_invocable_v<const F&, const detail::Value<Operands>&...>;
  static_assert(shaped, "hta: map needs an array or an expression among its operands");
  static_assert(callable,
                "hta: map's function must be callable as const with one element of each operand");
  if constexpr (shaped && callable) {
    return detail::map_nodes(std::move(f), detail::node_beside<bool>(operands)...);
  } else {
    return false;  // so that the assertion is the only error
  }
}

/// A left side for an expression of tuples or arrays, which gives one value to each target.
template <detail::Array First, detail::Array... Rest>
auto tie(First&& first, Rest&&... rest) {
  constexpr int n = std::remove_cvref_t<First>::rank;
  static_assert(((std::remove_cvref_t<Rest>::rank == n) && ...),
                "hta: the arrays of tie() have different numbers of dimensions");
  return detail::Tied<n, detail::Value<std::remove_cvref_t<First>>,
                      detail::Value<std::remove_cvref_t<Rest>>...>(
      std::in_place, detail::written_selection<First>(first),
      detail::written_selection<Rest>(rest)...);
}

}  // namespace hta
