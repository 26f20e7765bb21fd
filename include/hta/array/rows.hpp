#pragma once

#include <utility>

#include "hta/array/map.hpp"
#include "hta/core/linkage.hpp"
#include "hta/runtime/leaf_statement.hpp"

namespace hta::detail {

/// Loops run in blocks of this many elements, which compilers vectorise even at -O2.
inline constexpr index_t block_length = 16;

/// A leaf as rows. The cut depends on the leaf's shape alone, and so do the result's bits.
template <int N>
struct Walk {
  int inner;
  Fit fit = Fit::rows;
  index_t length;
  Index<N> starts;  ///< The rows start at the points of this shape.

  /// With `may_flatten`, a leaf of short rows becomes one long row.
  Walk(const Leaf& leaf, bool may_flatten) : inner(leaf.inner()) {
    const Extent* axes = leaf.frame.operand(0).axes;
    length = axes[inner].size;
    for (int d = 0; d < N; ++d) starts[d] = d == inner ? 1 : axes[d].size;
    if (may_flatten && length < block_length && volume(starts) > 1) {
      fit = Fit::dense;
      length *= volume(starts);
      for (int d = 0; d < N; ++d) starts[d] = 1;
    }
  }

  Binding binding(const Leaf& leaf) const { return {leaf, inner, fit}; }

  template <class Visit>
  void for_each_row(Visit visit) const {
    Index<N> at;
    do {
      visit(to_point(at));
    } while (step<N - 1>(at));
  }

 private:
  /// Unrolled, so that `at` stays in registers.
  template <int Axis>
  bool step(Index<N>& at) const {
    if (++at[Axis] < starts[Axis]) return true;
    at[Axis] = 0;
    if constexpr (Axis > 0) return step<Axis - 1>(at);
    return false;
  }
};

/// `out` may be one of the row's own inputs, but at the same positions only.
template <class T, class Row>
[[gnu::always_inline]] inline void store_row(T* out, index_t length, Row row) {
  const index_t blocked = length & ~(block_length - 1);
#if defined(__clang__)
#pragma clang loop unroll(disable)
#else
#pragma GCC ivdep
#endif
  for (index_t i = 0; i < blocked; ++i) out[i] = static_cast<T>(row(i));
  for (index_t i = 0; i < (length & (block_length - 1)); ++i) {
    out[blocked + i] = static_cast<T>(row(blocked + i));
  }
}

/// It is never inlined, so all leaves run the same instructions. Its copies live in registers.
template <class T, int N, class Rows>
[[gnu::noinline, gnu::flatten]] void store_rows(T* first, Index<N> stride, Walk<N> walk,
                                                Rows rows) {
  walk.for_each_row(
      [&](const Point& at) { store_row(first + offset_of(at, stride), walk.length, rows(at)); });
}

/// Writes the rows of a lowered expression to a leaf of the target.
template <class T, int N, class Bind>
void store_leaf(const Leaf& leaf, const Bind& bind, bool may_flatten) {
  const Walk<N> walk(leaf, may_flatten);
  const Binding binding = walk.binding(leaf);
  auto rows = bind(binding);
  Index<N> stride;
  T* const first = reinterpret_cast<T*>(binding.rows(0, stride));
  store_rows(first, stride, walk, std::move(rows));
}

/// A statement that reads the operands of an expression over the leaves of `target`.
HTA_ONCE LeafStatement statement_over(const char* name, const Selection& target, Access access,
                                      Operands&& operands, bool pointwise) {
  return {.name = name,
          .target = target,
          .access = access,
          .sources = std::move(operands.sources),
          .buffers = std::move(operands.buffers),
          .in_place = true,
          .uniform = pointwise};
}

}  // namespace hta::detail
