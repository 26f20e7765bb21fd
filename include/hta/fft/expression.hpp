#pragma once

#include <algorithm>
#include <atomic>
#include <complex>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "hta/array/assign.hpp"
#include "hta/fft/long_axis.hpp"
#include "hta/fft/short_axes.hpp"

namespace hta::detail::fourier {

/// Like `store_row`, but no element's bits depend on where the row starts or ends.
template <class T, class Row>
[[gnu::noinline, gnu::flatten]] void store_each(T* out, index_t length, Row row) {
  for (index_t i = 0; i < length; ++i) {
    out[i] = static_cast<T>(row(i));
    std::atomic_signal_fence(std::memory_order_seq_cst);  // keeps the loop scalar
  }
}

/// Turns a lowered expression into an `Input::bind`.
template <class Complex, class Bind>
auto formula_maker(const Bind& bind) {
  return [bind](const Leaf& leaf, int axis, bool whole_rows) -> Formula {
    return [rows = bind(Binding{leaf, axis, Fit::rows}), origin = leaf.begin, axis,
            whole_rows](const Chunk& chunk) {
      const int rank = chunk.box.rank;
      Point starts = chunk.box.shape();
      const index_t length = std::exchange(starts[axis], 1);
      for_each_point(starts, rank, [&](Point at) {
        auto* out = reinterpret_cast<Complex*>(chunk.memory.at(at, rank, sizeof(Complex)));
        for (int d = 0; d < rank; ++d) at[d] += chunk.box.begin[d] - origin[d];
        whole_rows ? store_row(out, length, rows(at)) : store_each(out, length, rows(at));
      });
    };
  };
}

/// The largest source, which is not one that merely repeats a few elements.
inline std::size_t lead_source(const std::vector<Source>& sources) {
  const auto bytes = [&](std::size_t k) {
    return sources[k].view.mapping.bounds().volume() * sources[k].view.store->type().size;
  };
  std::size_t lead = 0;
  for (std::size_t k = 1; k < sources.size(); ++k) lead = bytes(k) > bytes(lead) ? k : lead;
  return lead;
}

/// Whether passes can work in `target`: see `Sweep`.
inline bool can_work_in(const Selection& target, const std::vector<Source>& sources) {
  for (const Source& source : sources) {
    if (source.view.store == target.store && !source.view.same_as(target)) return false;
  }
  return target.is_whole() && target.layout().exists.empty();
}

[[gnu::cold]] inline void check_axes(const char* name, const std::vector<index_t>& axes,
                                     const Point& shape, int rank) {
  bool seen[max_rank]{};
  for (const index_t axis : axes) {
    if (axis < 0 || axis >= rank) {
      fail(name, "(): axis ", axis, " is out of range for the shape ", show(shape, rank));
    }
    if (std::exchange(seen[axis], true)) fail(name, "(): axis ", axis, " is given twice");
    if (rank == max_rank && shape[axis] > 1 << 24) {
      fail(name, "(): in ", rank, " dimensions a transformed axis has at most 2^24 elements, not ",
           shape[axis]);
    }
  }
}

/// The transform of `Node`, a pointwise expression. It is computed by the statement that uses it.
template <class Node>
class Transform : public Expression {
  using Part = detail::Real<typename Node::value_type>;
  static_assert(Number<typename Node::value_type> && !std::is_same_v<Part, long double>,
                "hta: fft takes real or complex numbers of at most double precision");
  using Precision = std::conditional_t<std::is_same_v<Part, float>, float, double>;
  using P = Pack<Precision, simd_lanes<Precision>>;

 public:
  using value_type = std::complex<Precision>;
  static constexpr int rank = Node::rank;

  Transform(Node node, std::vector<index_t> axes, Direction direction)
      : node_(std::move(node)), axes_(std::move(axes)), direction_(direction) {
    check_axes(direction == Direction::forward ? "fft" : "ifft", axes_, to_point(shape()), rank);
  }

  Index<rank> shape() const { return node_.shape(); }

  HTA<value_type, rank> evaluate() const { return HTA<value_type, rank>(compute(nullptr)); }

  void assign_to(const View<value_type, rank>& view) const {
    const Selection& target = selection_of(view);
    copy_values(target, compute(&target));
  }

 private:
  static constexpr bool is_array = std::is_same_v<Node, Operand<value_type, rank>>;

  /// Returns the array that holds the result: `wanted` if it can be.
  Selection compute(const Selection* wanted) const {
    Operands operands;
    operands.runtime = wanted != nullptr ? &wanted->runtime() : runtime_hint(node_);
    const auto bind = node_.lower(operands);
    Input input{operands.sources, operands.packets, lead_source(operands.sources)};
    const Selection& model = wanted != nullptr ? *wanted : input.view();
    model.runtime().require_open();
    for (const Source& source : input.sources) require_same_context(model, source.view);
    const bool direct = wanted != nullptr && can_work_in(*wanted, input.sources);
    Selection target = direct ? *wanted : allocate_like<value_type>(model, false);
    if (target.mapping.empty()) return target;

    std::vector<int> short_axes;
    std::vector<int> long_axes;
    for (int d = 0; d < rank; ++d) {
      if (shape()[d] == 1 || std::find(axes_.begin(), axes_.end(), d) == axes_.end()) continue;
      (is_long(target.mapping.shape, rank, d) ? long_axes : short_axes).push_back(d);
    }
    Selection partial = target;
    if (!short_axes.empty()) {
      if constexpr (!is_array) input.bind = formula_maker<value_type>(bind);
      transform_short<P>(input, target, short_axes, direction_);
    } else if constexpr (is_array) {
      if (long_axes.empty()) copy_values(target, input.view());
      partial = input.view();
    } else {
      store_all<value_type>(target, std::move(operands), bind, true);
    }
    for (const int d : long_axes) {
      LongAxis<P>(d, direction_).transform(std::exchange(partial, target), target);
    }
    return target;
  }

  Node node_;
  std::vector<index_t> axes_;
  Direction direction_;
};

/// A stencil reads its neighbours, so it is computed beforehand.
template <Shaped E>
auto make_transform(const E& value, std::vector<index_t> axes, Direction direction) {
  if constexpr (NodeOf<E>::pointwise) {
    return Transform<NodeOf<E>>(as_node(value), std::move(axes), direction);
  } else {
    return Transform<Materialized<E>>({{}, value}, std::move(axes), direction);
  }
}

inline std::vector<index_t> all_axes(int rank) {
  std::vector<index_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace hta::detail::fourier
