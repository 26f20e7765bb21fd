#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "hta/array/kernels.hpp"
#include "hta/stencil/swept_tiles.hpp"

namespace hta {
namespace detail {

/// An operand of `sweep` that is written, and whose shadows are read.
template <class T, int N>
struct Shadowed : Argument {
  using Given = Tile<T, N>;
};

template <class Operand>
inline constexpr int dims_of = -1;
template <class T, int N>
inline constexpr int dims_of<Typed<T, N>> = N;
template <class T, int N>
inline constexpr int dims_of<Shadowed<T, N>> = N;

template <class Operand>
inline constexpr bool is_shadowed = false;
template <class T, int N>
inline constexpr bool is_shadowed<Shadowed<T, N>> = true;

template <class T, int N>
Shadowed<T, N> with_shadows(Typed<T, N> operand) {
  if (operand.view.layout().overlap == Point{})
    fail("this array has no shadows; construct it with an .overlap");
  if (!operand.view.mapping().is_box())
    fail("sweep() cannot write a view with shadows that skips tiles or elements");
  return {{std::move(operand.view), operand.access}};
}

/// A function of the copies of a leaf's swept operands, which gives a `TileMaker`.
template <class T, int N>
auto maker_in_sweep(Typed<T, N>& operand, const Runtime& runtime) {
  return [maker = TileMaker<T, N>(operand, runtime)](const List<Strided>&) { return maker; };
}

template <class T, int N>
auto maker_in_sweep(Shadowed<T, N>& /*operand*/, const Runtime& /*runtime*/) {
  return [](const List<Strided>& cores) {
    return [&cores](Frame& frame, int& next) {
      const Strided& memory = cores[next - 1];
      const OperandView operand = frame.operand(next++);
      Index<N> origin;
      for (int d = 0; d < N; ++d) origin[d] = operand.axes[d].origin;
      return Tile<T, N>(memory.as<T>(), to_index<N>(operand.shape()), to_index<N>(memory.stride),
                        origin);
    };
  };
}

/// `shadowed` has an entry for each of the arguments.
HTA_ONCE Sweep sweep_over(const LeafStatement& statement, const Point& directions,
                          Arguments arguments, const bool* shadowed) {
  const int dims = statement.target.mapping().dims;
  for (int d = 0; d < dims; ++d) {
    if (directions[d] < -1 || directions[d] > 1)
      fail("the directions of sweep() are 1, -1 or 0, not ", show(directions, dims));
  }
  Sweep sweep(directions);
  int source = 0;
  for (const Argument* each : arguments) {
    if (*shadowed++) {
      SweptOperand operand{source, Footprint{}, each->access == Access::overwrite};
      for (int d = 0; d < dims; ++d) {
        operand.halo[d].before = operand.halo[d].after =
            static_cast<std::int32_t>(each->view.layout().overlap[d]);
      }
      sweep.add(statement, operand);
    }
    source += each->is_view() ? 1 : 0;
  }
  return sweep;
}

}  // namespace detail

/// For `sweep`: the kernel may also read past its tile, by the array's `.overlap`.
template <detail::Array A>
auto inout(A&& array, detail::ShadowsTag) {
  return detail::with_shadows(inout(std::forward<A>(array)));
}

/// The same, but of the operand's own elements only the upwind shadows have values.
template <detail::Array A>
auto out(A&& array, detail::ShadowsTag) {
  return detail::with_shadows(out(std::forward<A>(array)));
}

/// An `hmap` whose leaves follow a wavefront: up an axis for a direction of 1, down it for -1, and
/// in no order for 0. A written operand's shadow has its new value if its leaf is upwind: behind or
/// level along each ordered axis, and level along the others. Any other has its old value.
template <class F, class... Operands>
void sweep(const Index<std::max({1, detail::dims_of<Operands>...})>& directions, F kernel,
           Operands... operands) {
  detail::refuse_bare_operands<Operands...>();
  static_assert(detail::one_kind_of_array<detail::dims_of<Operands>...>(),
                "hta: sweep takes operands that have one number of dimensions");
  if constexpr (detail::check_kernel<F, typename Operands::Given...>()) {
    detail::Argument* const arguments[]{&operands...};
    detail::Runtime& runtime = detail::runtime_of(arguments);
    detail::as_call(runtime, "sweep", [&] {
      auto body = [kernel = std::move(kernel), ... makers = maker_in_sweep(operands, runtime)](
                      const detail::Leaf& leaf, const detail::List<detail::Strided>& cores) {
        detail::call_with_tiles(kernel, leaf.frame, 1, makers(cores)...);
      };
      detail::LeafStatement statement = detail::leafwise("sweep", arguments);
      statement.wait = !detail::runs_ahead<F>;
      constexpr bool shadowed[]{detail::is_shadowed<Operands>...};
      const detail::Sweep order =
          detail::sweep_over(statement, detail::to_point(directions), arguments, shadowed);
      detail::sweep_leaves(std::move(statement), order, std::move(body));
    });
  }
}

}  // namespace hta
