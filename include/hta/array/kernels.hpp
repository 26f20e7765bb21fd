#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "hta/array/assign.hpp"
#include "hta/array/tile.hpp"
#include "hta/runtime/execution.hpp"
#include "hta/runtime/leafwise.hpp"
#include "hta/runtime/shadows.hpp"

// Statements that run the user's own code.

namespace hta {
namespace detail {

template <class F>
struct Async {
  F f;

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const
      -> decltype(f(std::forward<Arguments>(arguments)...)) {
    return f(std::forward<Arguments>(arguments)...);
  }
};

/// Whether a statement may return before it has called `F`.
template <class F>
inline constexpr bool runs_ahead = std::is_empty_v<F>;
template <class F>
inline constexpr bool runs_ahead<Async<F>> = true;

struct ShadowsTag {};

/// An operand of a kernel, which gets it as a `Tile<T, N>`.
template <class T, int N>
struct Typed : Argument {
  /// For a whole `HTA` that is written: its own selection.
  Selection* handle = nullptr;
};

/// Makes the `Tile` for one operand inside a task.
template <class T, int N>
struct TileMaker {
  std::int32_t halo[N]{};

  explicit TileMaker(const Typed<T, N>& argument) {
    for (int d = 0; d < N; ++d) halo[d] = static_cast<std::int32_t>(argument.halo(d));
  }

  Tile<T, N> operator()(Frame& frame, int k) const {
    const Slot& slot = frame.slot(k);
    Index<N> extents;
    Index<N> strides;
    Index<N> origin;
    T* data = reinterpret_cast<T*>(slot.data);
    bool usable = slot.pieces == 0 && slot.axes[slot.inner].stride == 1;
    for (int d = 0; d < N; ++d) {
      extents[d] = std::max<index_t>(slot.axes[d].size - 2 * index_t{halo[d]}, 0);
      strides[d] = slot.axes[d].stride;
      origin[d] = slot.axes[d].origin;
      usable = usable && strides[d] > 0;
    }
    if (!usable) {
      const Strided copy = std::is_const_v<T> ? frame.tile(k) : frame.output(k);
      data = copy.as<T>();
      strides = to_index<N>(copy.stride);
    }
    for (int d = 0; d < N && data != nullptr; ++d) data += halo[d] * strides[d];
    return {data, extents, strides, origin};
  }
};

/// Calls `f` with the tiles of the frame's operands from `first` on.
template <class F, class... Makers>
auto call_with_tiles(const F& f, Frame& frame, int first, const Makers&... makers) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    auto tiles = std::tuple{makers(frame, first + static_cast<int>(K))...};
    return f(std::get<K>(tiles)...);
  }
  (std::index_sequence_for<Makers...>{});
}

template <class F, class... Tiles>
constexpr bool check_kernel() {
  constexpr bool fits = std::is_invocable_v<const F&, Tiles&...>;
  static_assert(fits,
                "hta: the kernel must be callable as const with a Tile<T, N> for each out() and "
                "inout() operand and a Tile<const T, N> for each in(), in their order");
  return fits;
}

template <class... Operands>
constexpr void refuse_bare_operands() {
  static_assert(!(Shaped<Operands> || ...),
                "hta: say how the kernel uses each operand, with in(A), inout(A) or out(A)");
}

/// The values of `f(index, elements...)` along a row.
template <int N, class F, class... Rows>
auto generated_row(const F& f, const Index<N>& first, const Index<N>& step, const Rows&... rows) {
  return [&f, first, step, rows...](index_t i) {
    Index<N> index;
    for (int d = 0; d < N; ++d) index[d] = first[d] + i * step[d];
    return f(index, rows(i)...);
  };
}

template <int N, class F, class... Bound>
auto generated_rows(const F& f, const Binding& binding, const Index<N>& steps,
                    const Bound&... bound) {
  return [&f, &slot = binding.leaf.frame.slot(0), inner = binding.inner, steps,
          bound...](const Point& at) {
    Index<N> first;
    Index<N> step;
    for (int d = 0; d < N; ++d) first[d] = slot.axes[d].origin + at[d] * steps[d];
    step[inner] = steps[inner];
    return generated_row<N>(f, first, step, bound(at)...);
  };
}

}  // namespace detail

/// Asks for an input's shadows: the kernel may index past its tile by the array's `.overlap`.
inline constexpr detail::ShadowsTag shadows{};

/// Lets a callable that holds state run after its statement has returned. What it refers to must
/// outlive that.
template <class F>
detail::Async<F> async(F f) {
  return {std::move(f)};
}

/// An operand that a kernel reads: an array, a view or an expression.
template <detail::Shaped E>
detail::Typed<const typename E::value_type, E::rank> in(const E& value) {
  if constexpr (detail::Array<E>) {
    return {{selection_of(value)}};
  } else {
    return {{detail::readable(value)}};
  }
}

/// A view that was made for this call need not be copied.
template <class T, int N>
detail::Typed<const T, N> in(View<T, N>&& view) {
  return {{std::move(*handle_of(view))}};
}

template <detail::Array A>
auto in(const A& array, detail::ShadowsTag) {
  auto argument = in(array);
  if (argument.view.layout().overlap == detail::Point{}) {
    detail::fail("this array has no shadows; construct it with an .overlap");
  }
  argument.refresh = &detail::refresh_shadows;
  return argument;
}

/// An operand that a kernel reads and writes.
template <detail::Array A>
auto inout(A&& array) {
  using Plain = std::remove_cvref_t<A>;
  detail::Typed<typename Plain::value_type, Plain::rank> argument{
      {detail::written_selection<A>(array), detail::Access::update}};
  if constexpr (std::same_as<A, HTA<typename Plain::value_type, Plain::rank>&>)
    argument.handle = handle_of(array);
  return argument;
}

/// An operand of which a kernel writes every element, and reads none before it has.
template <detail::Array A>
auto out(A&& array) {
  auto argument = inout(std::forward<A>(array));
  argument.access = detail::Access::overwrite;
  return argument;
}

/// Sets each element to `f(index, elements...)`, with its index in the whole array and the
/// operands' elements at its position. Absent tiles are skipped.
template <detail::Array A, class F, class... Operands>
void generate(A&& target, F f, const Operands&... operands) {
  using T = typename std::remove_cvref_t<A>::value_type;
  constexpr int n = std::remove_cvref_t<A>::rank;
  constexpr bool callable = std::is_invocable_v<const F&, Index<n>&, detail::Value<Operands>...>;
  static_assert(callable,
                "hta: generate's function must be callable as const with an Index<N> and one "
                "element of each operand");
  if constexpr (callable) {
    const detail::Selection& view = detail::written_selection<A>(target);
    detail::as_call(view.runtime(), "generate", [&] {
      detail::require_shape(target.shape(), detail::node_beside<bool>(operands)...);
      detail::Operands lowered;
      lowered.runtime = &view.runtime();
      auto binds = detail::lower_all(lowered, detail::node_beside<bool>(operands)...);
      detail::LeafStatement statement =
          statement_over("generate", view, detail::Access::overwrite, std::move(lowered), false);
      statement.absent = detail::LeafStatement::Absent::skip;
      statement.wait = !detail::runs_ahead<F>;
      Index<n> steps;
      for (int d = 0; d < n; ++d) steps[d] = view.mapping.leaf_step(d);
      for_each_leaf(std::move(statement),
                    [f = std::move(f), binds, steps](const detail::Leaf& leaf) {
                      const auto bind = [&](const detail::Binding& binding) {
                        return std::apply(
                            [&](const auto&... each) {
                              return detail::generated_rows(f, binding, steps, each(binding)...);
                            },
                            binds);
                      };
                      detail::store_leaf<T>(leaf, bind, false);
                    });
    });
  }
}

/// Calls `kernel` for each leaf of the first operand, on its owner, with the leaves at the same
/// position in the others. The first operand's absent tiles are skipped.
template <class F, class... T, int... N>
void hmap(F kernel, detail::Typed<T, N>... operands) {
  static_assert(sizeof...(N) > 0 && std::min({N...}) == std::max({N...}),
                "hta: hmap takes operands that have one number of dimensions");
  if constexpr (detail::check_kernel<F, Tile<T, N>...>()) {
    detail::Argument* const arguments[]{&operands...};
    detail::as_call(arguments[0]->view.runtime(), "hmap", [&] {
      auto body = [kernel = std::move(kernel),
                   ... makers = detail::TileMaker<T, N>(operands)](const detail::Leaf& leaf) {
        detail::call_with_tiles(kernel, leaf.frame, 1, makers...);
      };
      detail::StandIns stand_ins;
      detail::LeafStatement statement = detail::leafwise("hmap", arguments, stand_ins);
      statement.absent = detail::LeafStatement::Absent::skip;
      statement.wait = !detail::runs_ahead<F>;
      for_each_leaf(std::move(statement), std::move(body));
      stand_ins.write_back();
    });
  }
}

/// Calls `kernel` once, on the owner of the first output, with each operand as one tile.
template <class F, class... T, int... N>
void execute(F kernel, detail::Typed<T, N>... operands) {
  static_assert(sizeof...(N) > 0, "hta: execute takes at least one operand");
  if constexpr (detail::check_kernel<F, Tile<T, N>...>()) {
    auto body = [kernel = std::move(kernel), ... makers = detail::TileMaker<T, N>(operands)](
                    detail::Frame& frame) { detail::call_with_tiles(kernel, frame, 0, makers...); };
    detail::Argument* const arguments[]{&operands...};
    detail::as_call(arguments[0]->view.runtime(), "execute", [&] {
      detail::Execution execution(arguments, detail::type_hash<F>);
      if (detail::TaskBuilder* task = execution.task()) task->submit(std::move(body));
      execution.finish(!detail::runs_ahead<F>);
    });
  }
}

// These two exist for their diagnostic.
template <class F, class... Operands>
requires(detail::Shaped<Operands> || ...) void hmap(const F&, const Operands&...) {
  detail::refuse_bare_operands<Operands...>();
}

template <class F, class... Operands>
requires(detail::Shaped<Operands> || ...) void execute(const F&, const Operands&...) {
  detail::refuse_bare_operands<Operands...>();
}

}  // namespace hta
