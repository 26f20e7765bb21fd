#pragma once

#include <utility>

#include "hta/array/map.hpp"
#include "hta/core/linkage.hpp"
#include "hta/runtime/leaf_statement.hpp"

namespace hta::detail {

/// Loops run in blocks of this many elements, which compilers vectorise even at -O2.
inline constexpr index_t block_length = 16;

/// A leaf as rows. The cut depends on the leaf's shape alone, and so do the result's bits.
struct Walk {
  int dims;
  int inner;
  Fit fit = Fit::rows;
  index_t length;
  Point starts;  ///< The rows start at the points of this shape.

  /// With `may_flatten`, a leaf of short rows becomes one long row.
  HTA_ONCE Walk(const Leaf& leaf, bool may_flatten)
      : dims(leaf.dims()), inner(leaf.inner()), starts(leaf.shape()) {
    length = std::exchange(starts[inner], 1);
    if (may_flatten && length < block_length && volume(starts, dims) > 1) {
      fit = Fit::dense;
      length *= volume(starts, dims);
      for (int d = 0; d < dims; ++d) starts[d] = 1;
    }
  }

  Binding binding(const Leaf& leaf) const { return {leaf, inner, fit}; }

  template <class Visit>
  void for_each_row(Visit visit) const {
    Point at;
    do {
      visit(at);
    } while (advance(at, starts, dims));
  }
};

/// `out` may be one of the row's own inputs, but at the same positions only.
template <class T, class Row>
[[gnu::noinline, gnu::flatten]] void store_row(T* out, index_t length, const Row& given) {
  Row row = given;  // NOLINT(performance-unnecessary-copy-initialization): lives in registers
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

/// Writes the rows of a lowered expression to a leaf of the target.
template <class T, class Bind>
void store_leaf(const Leaf& leaf, const Bind& bind, bool may_flatten) {
  const Walk walk(leaf, may_flatten);
  auto rows = bind(walk.binding(leaf));
  const Strided out = leaf.target(walk.fit, walk.inner, false);
  walk.for_each_row([&](const Point& at) {
    store_row(reinterpret_cast<T*>(out.at(at, walk.dims, sizeof(T))), walk.length, rows(at));
  });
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
