#pragma once

#include <algorithm>
#include <complex>
#include <memory>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "hta/array/assign.hpp"
#include "hta/array/kernels.hpp"
#include "hta/fft/long_axis.hpp"
#include "hta/fft/short_axes.hpp"
#include "hta/fft/weights.hpp"

namespace hta::detail::fourier {

/// If the row is `general`, no element's bits depend on where it starts or ends.
template <class T, class Row>
[[gnu::noinline, gnu::flatten]] void store_line(T* out, index_t length, bool general, Row row) {
  store_row(out, 1, length, general, std::move(row));
}

/// Turns a lowered expression into an `Input::bind`.
template <class Complex, class Bind>
auto formula_maker(const Bind& bind, const Operands& operands) {
  return [bind, general = operands.general, indexed = operands.indexed](
             const Leaf& leaf, int axis, bool whole_rows) -> Formula {
    const bool scalar = general || !whole_rows || (indexed && axis != leaf.dims() - 1);
    return [rows = bind(Binding{leaf, axis, Fit::rows}), origin = leaf.begin, axis,
            scalar](const PieceView& piece) {
      const int dims = piece.box.dims;
      Point starts = piece.box.shape();
      const index_t length = std::exchange(starts[axis], 1);
      for_each_point(starts, dims, [&](Point at) {
        auto* out = reinterpret_cast<Complex*>(piece.memory.at(at, dims, sizeof(Complex)));
        for (int d = 0; d < dims; ++d) at[d] += piece.box.begin[d] - origin[d];
        store_line(out, length, scalar, rows(at));
      });
    };
  };
}

/// The largest source, which is not one that merely repeats a few elements.
inline std::size_t lead_source(const List<Source>& sources) {
  const auto bytes = [&](std::size_t k) {
    return sources[k].view.mapping().bounds().volume() * sources[k].view.array()->element();
  };
  std::size_t lead = 0;
  for (std::size_t k = 1; k < sources.size(); ++k) lead = bytes(k) > bytes(lead) ? k : lead;
  return lead;
}

/// Whether passes can work in `target`: see `run_blocks`.
inline bool can_work_in(const Selection& target, const List<Source>& sources) {
  for (const Source& source : sources) {
    if (source.view.array() == target.array() && !source.view.same_as(target)) return false;
  }
  return target.is_whole() && target.layout().exists.empty() && !target.layout().composite;
}

[[gnu::cold]] inline void check_axes(const char* name, const std::vector<index_t>& axes,
                                     const Point& shape, int dims) {
  bool seen[max_dims]{};
  for (const index_t axis : axes) {
    if (axis < 0 || axis >= dims) {
      fail(name, "(): axis ", axis, " is out of range for the shape ", show(shape, dims));
    }
    if (std::exchange(seen[axis], true)) fail(name, "(): axis ", axis, " is given twice");
    if (dims == max_dims && shape[axis] > 1 << 24) {
      fail(name, "(): in ", dims, " dimensions a transformed axis has at most 2^24 elements, not ",
           shape[axis]);
    }
  }
}

/// The transform of `Node`, an expression without halos. It is computed by the statement that uses
/// it, which with `wait` returns only when `Node` has been evaluated on this rank.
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

  Transform(Node node, std::vector<index_t> axes, Direction direction, bool wait = false)
      : node_(std::move(node)), axes_(std::move(axes)), direction_(direction), wait_(wait) {
    check_axes(direction == Direction::forward ? "fft" : "ifft", axes_, to_point(shape()), rank);
  }

  Index<rank> shape() const { return node_.shape(); }

  HTA<value_type, rank> evaluate() const { return HTA<value_type, rank>(compute(nullptr)); }

  void assign_to(const View<value_type, rank>& view) const {
    const Selection& target = selection_of(view);
    copy_values(target, compute(&target));
  }

 private:
  friend Runtime& runtime_of(const Transform& self) { return runtime_in(self.node_); }

  static constexpr bool is_array = std::is_same_v<Node, ArrayNode<value_type, rank>>;

  /// Returns the array that holds the result: `wanted` if it can be.
  Selection compute(const Selection* wanted) const {
    Operands operands;
    operands.runtime = wanted != nullptr ? &runtime_of(*wanted) : &runtime_in(node_);
    const auto bind = node_.lower(operands);
    Input input{operands.sources,
                operands.buffers,
                lead_source(operands.sources),
                {},
                wait_ || operands.waits};
    const Selection& model = wanted != nullptr ? *wanted : input.view();
    runtime_of(model).require_open();
    for (const Source& source : input.sources) require_same_context(model, source.view);
    const bool direct = wanted != nullptr && can_work_in(*wanted, input.sources);
    Selection target = direct ? *wanted : allocate_dense<value_type>(model);
    if (target.mapping().empty()) return target;

    std::vector<int> short_axes;
    std::vector<int> long_axes;
    for (int d = 0; d < rank; ++d) {
      if (shape()[d] == 1 || std::find(axes_.begin(), axes_.end(), d) == axes_.end()) continue;
      (is_long(target.mapping().shape, rank, d) ? long_axes : short_axes).push_back(d);
    }
    Selection partial = target;
    if (!short_axes.empty()) {
      if constexpr (!is_array) input.bind = formula_maker<value_type>(bind, operands);
      transform_short<P>(input, target, short_axes, direction_);
    } else if constexpr (is_array) {
      if (long_axes.empty()) copy_values(target, input.view());
      partial = input.view();
    } else {
      const Traversal way = traversal_of(target, operands, true);
      LeafStatement statement =
          statement_over("fft", target, Access::overwrite, std::move(operands), Node::pointwise);
      statement.wait = input.wait;
      for_each_leaf(std::move(statement), [bind, way](const Leaf& leaf) {
        store_leaf<value_type, rank>(leaf, bind, way);
      });
    }
    for (const int d : long_axes) {
      LongAxis<P>(d, direction_).transform(std::exchange(partial, target), target);
    }
    return target;
  }

  Node node_;
  std::vector<index_t> axes_;
  Direction direction_;
  bool wait_;
};

/// A stencil reads its neighbours, so it is computed beforehand.
template <Shaped E>
auto input_node(const E& value) {
  if constexpr (NodeOf<E>::pointwise) {
    return as_node(value);
  } else {
    return Materialized<E>{{}, value};
  }
}

struct Unweighted {};

template <Shaped E, class F>
auto make_transform(const E& value, std::vector<index_t> axes, F weight, Direction direction) {
  if constexpr (std::is_same_v<F, Unweighted>) {
    return Transform(input_node(value), std::move(axes), direction);
  } else {
    static_assert(std::is_invocable_v<const F&, const Index<E::rank>&>,
                  "hta: the weight of a transform must be callable as const with an Index<N>");
    using Result = std::decay_t<std::invoke_result_t<const F&, const Index<E::rank>&>>;
    Weights<Adopted<Result, Value<E>>, E::rank, F> weights{
        {}, value.shape(), std::make_shared<const F>(std::move(weight))};
    return Transform(make_map<Multiply>(std::move(weights), input_node(value)), std::move(axes),
                     direction, !runs_ahead<F>);
  }
}

inline std::vector<index_t> all_axes(int dims) {
  std::vector<index_t> axes(dims);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace hta::detail::fourier
