#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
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
  [[gnu::flatten]] auto operator()(const Elements&... elements) const {
    return f(elements...);
  }
};

/// One that is too large or too costly to be copied for each row.
template <class F>
struct SharedFunction {
  static constexpr bool waits = !runs_ahead<F>;

  std::shared_ptr<const F> f;

  template <class... Elements>
  [[gnu::flatten]] auto operator()(const Elements&... elements) const {
    return (*f)(elements...);
  }

  std::reference_wrapper<const F> borrowed() const { return *f; }
};

template <class F>
auto user_function(F f) {
  if constexpr (std::is_trivially_copy_constructible_v<F> && sizeof(F) <= 128) {
    return UserFunction<F>{std::move(f)};
  } else {
    return SharedFunction<F>{std::make_shared<const F>(std::move(f))};
  }
}

template <class Op, class... Nodes>
Map<Op, Nodes...> map_nodes(Op op, Nodes... nodes) {
  return {std::move(op), std::move(nodes)...};
}

/// A function that may refer to the caller's variables is called now.
template <class F, class... Values>
auto map_futures(const F& f, const Future<Values>&... inputs) {
  if constexpr (runs_ahead<F>) {
    return then(f, inputs...);
  } else {
    return Future(f(inputs.get()...));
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

/// The arrays that one statement overwrites. The first is its target, and the others are its last
/// sources. Only `rows` may be used once the statement has been submitted.
class Targets {
 public:
  HTA_ONCE Targets(Operands& operands, std::span<const Selection> views)
      : views_(views), last_read_(static_cast<int>(operands.sources.size())) {
    for (const Selection& view : views.subspan(1))
      operands.add(Source{view, Footprint{}, Access::overwrite});
  }

  HTA_ONCE LeafStatement statement(Operands&& operands, const Traversal& way) const {
    LeafStatement result = statement_over(views_.size() > 1 ? "tie" : "assignment", views_[0],
                                          Access::overwrite, std::move(operands), false);
    result.divisible = way.divisible;
    result.by_value = true;
    return result;
  }

  template <class T, int N>
  WrittenRows<T, N> rows(const Binding& binding, int k) const {
    return {binding, k == 0 ? 0 : last_read_ + k, Access::overwrite};
  }

 private:
  std::span<const Selection> views_;
  int last_read_;
};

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
      as_call(runtime_of(views_[0]), "tie", [&] { write(value, std::index_sequence_for<T...>{}); });
    }
    return *this;
  }

 private:
  static constexpr std::size_t count = sizeof...(T);

  template <class E, std::size_t... K>
  void write(const E& value, std::index_sequence<K...>) const {
    Argument each[]{{views_[K], Access::overwrite}...};
    Argument* const arguments[]{&each[K]...};
    check_arguments("tie()", arguments);
    if constexpr (requires { value.template assign_parts<T...>(views_); }) {
      value.template assign_parts<T...>(views_);
    } else {
      Operands operands;
      operands.runtime = &runtime_of(views_[0]);
      auto bind = borrow_node(value).lower(operands);
      const Targets written(operands, views_);
      const Traversal way = traversal_of(views_[0], operands, true);
      for_each_leaf(written.statement(std::move(operands), way),
                    [bind, way, written](const Leaf& leaf) {
                      const Walk<N> walk(leaf, way);
                      const Binding binding = walk.binding(leaf);
                      auto rows = bind(binding);
                      store_tuples(walk, std::move(rows), written.rows<T, N>(binding, K)...);
                    });
    }
  }

  Selection views_[count];
};

}  // namespace detail

/// The expression whose elements are `f` of the operands' elements. Scalars and futures may stand
/// among them; of those alone, it is a future. `f` depends on its arguments alone.
template <class F, class... Operands>
auto map(F f, const Operands&... operands) {
  constexpr bool lazy = (detail::Lazy<Operands> || ...);
  constexpr bool callable = std::is_invocable_v<const F&, const detail::Value<Operands>&...>;
  static_assert(lazy, "hta: map needs an array, an expression or a future among its operands");
  static_assert(callable,
                "hta: map's function must be callable as const with one element of each operand");
  if constexpr (!lazy || !callable) {
    return false;  // so that the assertion is the only error
  } else if constexpr ((detail::Shaped<Operands> || ...)) {
    return detail::map_nodes(detail::user_function(std::move(f)),
                             detail::node_beside<bool>(operands)...);
  } else {
    return detail::map_futures(f, detail::future_beside<bool>(operands)...);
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
