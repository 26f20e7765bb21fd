#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "hta/array/assign.hpp"
#include "hta/core/simd.hpp"

namespace hta {
namespace detail {

/// Copies every second element, from `First`, of whole blocks.
template <int First, class T>
[[gnu::always_inline]] inline void merge_colour(T* out, const T* values, index_t count) {
  constexpr int lanes = simd_lanes<T>;
  for (index_t i = 0; i < count; i += lanes) {
    shuffle_by(Simd<T>::load(out + i), Simd<T>::load(values + i), [](int lane) {
      return lane % 2 == First ? lane + simd_lanes<T> : lane;
    }).store(out + i);
  }
}

/// Writes the elements at which `parity` and the indices within the leaf have an even sum. With
/// `Vectors`, it computes both colours of a stretch before it stores any: a load that overlaps a
/// recent store would stall.
template <bool Vectors, class T, int N, class Rows>
[[gnu::noinline, gnu::flatten]] void store_colour(WrittenRows<T, N> target, Walk<N> walk, Rows rows,
                                                  index_t parity) {
  const index_t blocked = (Vectors && !walk.general ? walk.length : 0) & ~(block_length - 1);
  walk.for_each_row([&](const Point& at) {
    T* const out = target(at);
    const auto row = rows(at);
    index_t first = parity;
    for (int d = 0; d < N; ++d) first ^= at[d] & 1;
    if constexpr (Vectors) {
      constexpr index_t stretch = 16 * block_length;
      alignas(64) T values[stretch];
      for (index_t begin = 0; begin < blocked; begin += stretch) {
        const index_t count = std::min(+stretch, blocked - begin) & ~(block_length - 1);
        for (index_t i = 0; i < count; ++i)
          values[i] = static_cast<T>(row(Column(begin + i, false)));
        first == 0 ? merge_colour<0>(out + begin, values, count)
                   : merge_colour<1>(out + begin, values, count);
      }
    }
    for (index_t i = blocked + first; i < walk.length; i += 2) {
      out[i * target.step] = static_cast<T>(row(i));
      stay_scalar();
    }
  });
}

/// The elements of one colour of a view, as the left side of a statement.
template <class T, int N>
class Checkerboard {
 public:
  Checkerboard(Selection view, int colour) : view_(std::move(view)), colour_(colour) {}
  Checkerboard(const Checkerboard&) = default;
  Checkerboard& operator=(const Checkerboard&) = delete;

  template <class X>
  const Checkerboard& operator=(const X& value) const {
    if constexpr (check_right_side<T, N, X>()) {
      if constexpr (Shaped<X>) require_target_shape<N>(view_, value);
      as_call(runtime_of(view_), "checkerboard", [&] { write(node_beside<T>(value)); });
    }
    return *this;
  }

  template <class X>
  const Checkerboard& operator+=(const X& value) const {
    return *this = View<T, N>(view_) + value;
  }

  template <class X>
  const Checkerboard& operator-=(const X& value) const {
    return *this = View<T, N>(view_) - value;
  }

  template <class X>
  const Checkerboard& operator*=(const X& value) const {
    return *this = View<T, N>(view_) * value;
  }

  template <class X>
  const Checkerboard& operator/=(const X& value) const {
    return *this = View<T, N>(view_) / value;
  }

 private:
  template <class Node>
  void write(const Node& node) const {
    Operands operands;
    operands.runtime = &runtime_of(view_);
    auto bind = node.lower(operands);
    operands.by_rows = true;
    const Traversal way = traversal_of(view_, operands, true);
    LeafStatement statement =
        statement_over("checkerboard", view_, Access::update, std::move(operands), false);
    statement.divisible = way.divisible;
    statement.one_colour = true;
    statement.signature = colour_;
    for_each_leaf(std::move(statement), [bind, way, colour = colour_](const Leaf& leaf) {
      // Arithmetic on integers may trap in the other colour.
      constexpr bool vectors =
          (std::is_same_v<T, float> ||
           std::is_same_v<T, double>)&&std::is_floating_point_v<typename Node::value_type>;
      const Walk<N> walk(leaf, way);
      const Binding binding = walk.binding(leaf);
      auto rows = bind(binding);
      index_t parity = colour;
      for (int d = 0; d < N; ++d) parity ^= leaf.begin[d] & 1;
      store_colour<vectors>(WrittenRows<T, N>(binding, 0, Access::update), walk, std::move(rows),
                            parity);
    });
  }

  Selection view_;
  int colour_;
};

}  // namespace detail

/// A left side: the elements of an array or view whose indices within it have an even sum, for a
/// `colour` of 0, or an odd one, for 1. The right side has the shape of all of it.
template <detail::Array A>
auto checkerboard(A&& array, int colour) {
  using Plain = std::remove_cvref_t<A>;
  if (colour != 0 && colour != 1) detail::fail("a checkerboard's colour is 0 or 1, not ", colour);
  return detail::Checkerboard<typename Plain::value_type, Plain::rank>(
      detail::written_selection<A>(array), colour);
}

}  // namespace hta
