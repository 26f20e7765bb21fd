#pragma once

#include <atomic>
#include <utility>

#include "hta/array/map.hpp"
#include "hta/array/traversal.hpp"
#include "hta/core/linkage.hpp"
#include "hta/runtime/leaf_statement.hpp"
#include "hta/runtime/prefetcher.hpp"

namespace hta::detail {

/// A leaf as rows.
template <int N>
struct Walk {
  int inner;
  bool general;
  int merged = 0;
  index_t length;
  Index<N> starts;  ///< The rows start at the points of this shape.
  Prefetcher* ahead = nullptr;

  Walk(const Leaf& leaf, const Traversal& way) : inner(way.inner), general(way.general) {
    const Extent* axes = leaf.frame.operand(0).axes;
    length = axes[inner].size;
    for (int d = 0; d < N; ++d) starts[d] = d == inner ? 1 : axes[d].size;
    while (way.merges && merged < N - 1 && length < 8 * block_length)
      length *= std::exchange(starts[Binding::merged_axis(inner, N, merged++)], 1);
    if (N > 1 && merged == 0) ahead = prefetcher_of(leaf.frame, inner);
  }

  /// Any box, row by row.
  Walk(const Point& shape, int along, bool scalar)
      : inner(along), general(scalar), length(shape[along]), starts(to_index<N>(shape)) {
    starts[inner] = 1;
  }

  Binding binding(const Leaf& leaf) const {
    return {leaf, inner, merged > 0 ? Fit::dense : general ? Fit::any : Fit::rows, merged};
  }

  template <class Visit>
  void for_each_row(Visit visit) const {
    Index<N> at;
    do {
      if (N > 1 && ahead != nullptr) ahead->advance();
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

/// Keeps the loop that it stands in scalar.
[[gnu::always_inline]] inline void stay_scalar() {
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

/// `out` may be one of the row's own inputs, but at the same positions only. Its `step` is 1 unless
/// the row is `general`.
template <class T, class Row>
[[gnu::always_inline]] inline void store_row(T* out, index_t step, index_t length, bool general,
                                             Row row) {
  const index_t blocked = (general ? 0 : length) & ~(block_length - 1);
#if defined(__clang__)
#pragma clang loop unroll(disable)
#else
#pragma GCC ivdep
#endif
  for (index_t i = 0; i < blocked; ++i) out[i] = static_cast<T>(row(Column(i, false)));
  for (index_t i = blocked; i < length; ++i) {
    out[i * step] = static_cast<T>(row(i));
    stay_scalar();
  }
}

/// It is never inlined, so all leaves run the same instructions. Its copies live in registers.
template <class T, int N, class Rows>
[[gnu::noinline, gnu::flatten]] void store_rows(T* first, Index<N> stride, index_t step,
                                                Walk<N> walk, Rows rows) {
  walk.for_each_row([&](const Point& at) {
    store_row(first + offset_of(at, stride), step, walk.length, walk.general, rows(at));
  });
}

/// Where the rows of an operand go that a kernel writes.
template <class T, int N>
struct WrittenRows {
  Index<N> stride;
  T* first;
  index_t step;

  WrittenRows(const Binding& binding, int operand, Access access)
      : first(reinterpret_cast<T*>(binding.rows(operand, stride, access))),
        step(stride[binding.inner]) {}

  explicit WrittenRows(const Strided& dense)
      : stride(to_index<N>(dense.stride)), first(dense.as<T>()), step(1) {}

  T* operator()(const Point& at) const { return first + offset_of(at, stride); }
};

/// Writes the rows of a lowered expression to a leaf of the target.
template <class T, int N, class Bind>
void store_leaf(const Leaf& leaf, const Bind& bind, const Traversal& way) {
  const Walk<N> walk(leaf, way);
  const Binding binding = walk.binding(leaf);
  auto rows = bind(binding);
  const WrittenRows<T, N> out(binding, 0, Access::overwrite);
  store_rows(out.first, out.stride, out.step, walk, std::move(rows));
}

/// Lowers a node, apart, to `values(leaf, shape, inner, fit)`, which gives the memory of the box
/// that its sources cover: where an array has it, or else computed into scratch.
template <class Node>
auto lower_to_memory(Operands& operands, const Node& node) {
  using T = typename Node::value_type;
  constexpr int n = Node::rank;
  if constexpr (std::same_as<Node, ArrayNode<T, n>>) {
    return [k = operands.add(Source{node.view})](const Leaf& leaf, const Point&, int inner,
                                                 Fit fit) { return leaf.source(k, fit, inner); };
  } else {
    auto bind = lower_apart(operands, node);
    operands.whole_leaves = true;
    return
        [bind, general = operands.general](const Leaf& leaf, const Point& shape, int inner, Fit) {
          constexpr int dims = Node::rank;
          const Strided out{leaf.frame.scratch(volume(shape, dims) * sizeof(T)),
                            dense_strides(shape, dims, inner)};
          store_rows(out.as<T>(), to_index<dims>(out.stride), 1, Walk<dims>(shape, inner, general),
                     bind(Binding{leaf, inner, Fit::rows, 0, &shape}));
          return out;
        };
  }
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
          .uniform = pointwise,
          .wait = operands.waits};
}

}  // namespace hta::detail
