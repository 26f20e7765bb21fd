#pragma once

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <utility>

#include "hta/array/assign.hpp"
#include "hta/array/tile.hpp"
#include "hta/runtime/arguments.hpp"
#include "hta/storage/shadows.hpp"

// What the user's kernels are given: `in`, `out`, `inout`, `add_to` and `on`.

namespace hta {
namespace detail {

struct ShadowsTag {};

/// An operand of a kernel, which gets it as a `Tile<T, N>`.
template <class T, int N>
struct Typed : Argument {
  using Given = Tile<T, N>;

  /// For a whole `HTA` that is written: its own selection.
  Selection* handle = nullptr;
};

/// A future, of which the kernel gets the value.
template <class T>
struct Typed<const T, 0> : Argument {
  using Given = const T;

  Future<T> future{};
};

template <class T, int N>
using Given = typename Typed<T, N>::Given;

/// Names the rank on which `execute` runs its kernel.
struct Placement {
  Selection view;
};

/// Makes what the kernel gets for one operand, inside a task.
template <class T, int N>
struct TileMaker {
  std::int32_t halo[N]{};

  TileMaker(const Typed<T, N>& argument, const Runtime& /*runtime*/) {
    for (int d = 0; d < N; ++d) halo[d] = static_cast<std::int32_t>(argument.halo(d));
  }

  /// From the frame's operand `next`, which it then advances.
  Tile<T, N> operator()(Frame& frame, int& next) const {
    const int k = next++;
    const OperandView operand = frame.operand(k);
    Index<N> extents;
    Index<N> strides;
    Index<N> origin;
    T* data = reinterpret_cast<T*>(operand.data);
    bool usable = operand.pieces == 0 && operand.axes[operand.inner].stride == 1;
    for (int d = 0; d < N; ++d) {
      extents[d] = std::max<index_t>(operand.axes[d].size - 2 * index_t{halo[d]}, 0);
      strides[d] = operand.axes[d].stride;
      origin[d] = operand.axes[d].origin;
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

template <class T>
struct TileMaker<const T, 0> {
  FutureReader<T> reader;

  /// Tells the argument which buffer its task must wait for.
  TileMaker(Typed<const T, 0>& argument, const Runtime& runtime)
      : reader(argument.future, &runtime) {
    argument.value = reader.buffer();
  }

  T operator()(Frame& /*frame*/, int& /*next*/) const { return reader(); }
};

/// Calls `f` with the tiles of the frame's operands from `first` on, and the futures' values.
template <class F, class... Makers>
auto call_with_tiles(const F& f, Frame& frame, int first, const Makers&... makers) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    std::tuple<decltype(makers(frame, first))...> tiles{makers(frame, first)...};
    return f(std::get<K>(tiles)...);
  }
  (std::index_sequence_for<Makers...>{});
}

/// Whether there is an array among the operands, and all arrays have one number of dimensions.
template <int... N>
constexpr bool one_kind_of_array() {
  constexpr int most = std::max({0, N...});
  return most > 0 && ((N == 0 || N == most) && ...);
}

inline Runtime& runtime_of(Arguments arguments) {
  std::size_t k = 0;
  while (!arguments[k]->is_view()) ++k;
  return runtime_of(arguments[k]->view);
}

}  // namespace detail

/// Asks for an input's shadows: the kernel may index past its tile by the array's `.overlap`.
inline constexpr detail::ShadowsTag shadows{};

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

/// A future that a kernel reads, as a `const T&`. Only its task waits for the value.
template <class T>
detail::Typed<const T, 0> in(const Future<T>& future) {
  return {{}, future};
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

/// An operand that a kernel gets as a tile of zeros, which is then added to the array. Kernels that
/// add to one tile run concurrently, and their tiles are added in program order.
template <detail::Array A>
auto add_to(A&& array) {
  using T = typename std::remove_cvref_t<A>::value_type;
  static_assert(detail::Addable<T>, "hta: add_to() needs elements that have +=");
  auto argument = inout(std::forward<A>(array));
  argument.access = detail::Access::add;
  if constexpr (detail::Addable<T>) argument.add = &detail::add_elements<T>;
  return argument;
}

/// Makes `execute` run its kernel on the rank that holds the first element of `tile`.
template <detail::Array A>
detail::Placement on(const A& tile) {
  if (tile.size() == 0)
    detail::fail("on() needs an element, and the shape ", tile.shape(), " has none");
  return {selection_of(tile)};
}

}  // namespace hta
