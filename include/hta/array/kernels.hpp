#pragma once

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <utility>

#include "hta/array/assign.hpp"
#include "hta/array/kernel_operands.hpp"
#include "hta/array/tile.hpp"
#include "hta/runtime/arguments.hpp"
#include "hta/runtime/placement.hpp"
#include "hta/storage/shadows.hpp"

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

template <class F, class... Tiles>
constexpr bool check_kernel() {
  constexpr bool fits = std::is_invocable_v<const F&, Tiles&...>;
  static_assert(fits,
                "hta: the kernel must be callable as const with a Tile<T, N> for each out() and "
                "inout() operand and a Tile<const T, N> for each in(), in their order; add_to() "
                "gives a Tile<T, N>, and in() of a future its value");
  return fits;
}

template <class... Operands>
constexpr void refuse_bare_operands() {
  static_assert(!(Shaped<Operands> || ...),
                "hta: say how the kernel uses each operand, with in(A), inout(A) or out(A)");
}

template <class F, class... T, int... N>
void execute_on(const Selection* place, F& kernel, Typed<T, N>&... operands) {
  static_assert(std::max({0, N...}) > 0,
                "hta: execute takes at least one operand that is an array");
  if constexpr (check_kernel<F, Given<T, N>...>()) {
    Argument* const arguments[]{&operands...};
    Runtime& runtime = runtime_of(arguments);
    as_call(runtime, "execute", [&] {
      Bindings bindings{.runtime = runtime,
                        .name = "execute",
                        .signature = type_hash<F>,
                        .wait = runs_ahead<F> ? Bindings::Wait::no : Bindings::Wait::kernels};
      bindings.kernels =
          kernel_table([f = std::move(kernel), ... makers = TileMaker<T, N>(operands, runtime)](
                           Frame& frame) { call_with_tiles(f, frame, 0, makers...); });
      execute_once(arguments, place, bindings);
    });
  }
}

struct AnywhereTag {};

template <class F, class... T, int... N>
void map_leaves(decltype(&run_leaves) run, F& kernel, Typed<T, N>&... operands) {
  static_assert(one_kind_of_array<N...>(),
                "hta: hmap takes operands that have one number of dimensions");
  if constexpr (check_kernel<F, Given<T, N>...>()) {
    Argument* const arguments[]{&operands...};
    Runtime& runtime = runtime_of(arguments);
    as_call(runtime, "hmap", [&] {
      auto body = [f = std::move(kernel), ... makers = TileMaker<T, N>(operands, runtime)](
                      const Leaf& leaf) { call_with_tiles(f, leaf.frame, 1, makers...); };
      LeafStatement statement = leafwise("hmap", arguments);
      statement.signature = type_hash<F>;
      statement.absent = Absent::skip;
      statement.wait = !runs_ahead<F>;
      run(std::move(statement), share_kernels(new BodyKernel(std::move(body))));
    });
  }
}

/// The values of `f(index, elements...)` along a row.
template <int N, class F, class... Rows>
auto generated_row(const F& f, const Index<N>& first, const Index<N>& step, const Rows&... rows) {
  return [&f, first, step, rows...](Column column) {
    Index<N> index;
#pragma GCC unroll 6
    for (int d = 0; d < N; ++d)
      index[d] = first[d] + column.i * (column.general ? step[d] : d == N - 1 ? 1 : 0);
    return f(index, rows(column)...);
  };
}

template <int N, class F, class... Bound>
auto generated_rows(const F& f, const Binding& binding, const Index<N>& steps,
                    const Bound&... bound) {
  return [&f, axes = binding.leaf.frame.operand(0).axes, inner = binding.inner, steps,
          bound...](const Point& at) {
    Index<N> first;
    Index<N> step;
    for (int d = 0; d < N; ++d) first[d] = axes[d].origin + at[d] * steps[d];
    step[inner] = steps[inner];
    return generated_row<N>(f, first, step, bound(at)...);
  };
}

}  // namespace detail

/// Lets a callable that holds state run after its statement has returned. What it refers to must
/// outlive that.
template <class F>
detail::Async<F> async(F f) {
  return {std::move(f)};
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
    detail::as_call(runtime_of(view), "generate", [&] {
      detail::require_shape(target.shape(), detail::node_beside<bool>(operands)...);
      detail::Operands lowered;
      lowered.runtime = &runtime_of(view);
      auto binds = detail::lower_all(lowered, detail::node_beside<bool>(operands)...);
      lowered.by_rows = lowered.indexed = true;
      const detail::Traversal way = traversal_of(view, lowered, true);
      detail::LeafStatement statement =
          statement_over("generate", view, detail::Access::overwrite, std::move(lowered), false);
      statement.absent = detail::Absent::skip;
      statement.wait |= !detail::runs_ahead<F>;
      Index<n> steps;
      for (int d = 0; d < n; ++d) steps[d] = view.mapping().leaf_step(d);
      for_each_leaf(std::move(statement),
                    [f = std::move(f), binds, steps, way](const detail::Leaf& leaf) {
                      const auto bind = [&](const detail::Binding& binding) {
                        return std::apply(
                            [&](const auto&... each) {
                              return detail::generated_rows(f, binding, steps, each(binding)...);
                            },
                            binds);
                      };
                      detail::store_leaf<T, std::remove_cvref_t<A>::rank>(leaf, bind, way);
                    });
    });
  }
}

/// Calls `kernel` for each leaf of the first operand, on its owner, with the leaves at the same
/// position in the others, or the same box of one whose grid of leaves differs. The first operand's
/// absent tiles are skipped.
template <class F, class... T, int... N>
void hmap(F kernel, detail::Typed<T, N>... operands) {
  detail::map_leaves(&detail::run_leaves, kernel, operands...);
}

/// Lets `hmap` run a leaf on any rank.
inline constexpr detail::AnywhereTag anywhere{};

/// The same, but an idle rank may take groups of leaves from a busy one. So `kernel` must depend
/// only on its operands and on state that is equal on all ranks. It returns when this rank's
/// leaves have run, and those of the few ranks that it may help.
template <class F, class... T, int... N>
void hmap(detail::AnywhereTag, F kernel, detail::Typed<T, N>... operands) {
  detail::map_leaves(&detail::run_anywhere, kernel, operands...);
}

/// Calls `kernel` once, on the owner of the first output, with each operand as one tile.
template <class F, class... T, int... N>
void execute(F kernel, detail::Typed<T, N>... operands) {
  detail::execute_on(nullptr, kernel, operands...);
}

/// The same on the rank that `on(tile)` names. What it writes of other ranks' tiles is sent there.
template <class F, class... T, int... N>
void execute(const detail::Placement& place, F kernel, detail::Typed<T, N>... operands) {
  detail::execute_on(&place.view, kernel, operands...);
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

/// Runs the statements of `block`, whose tasks go before ready tasks of a lower priority. Others
/// have priority 0. It changes no result.
template <class Block>
void with_priority(Context& context, int priority, Block&& block) {
  const detail::PriorityScope scope(runtime_of(context), priority);
  block();
}

}  // namespace hta
