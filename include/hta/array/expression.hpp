#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "hta/array/future.hpp"
#include "hta/array/hta.hpp"
#include "hta/core/linkage.hpp"
#include "hta/runtime/leaf_statement.hpp"

// Expression nodes. A node derives from `Expression` and has
//
//   value_type, rank, shape()   as an array has; a scalar has rank 0 and no shape
//   pointwise                   whether an element depends only on the operands' elements there
//   remap(const Remap&)         if pointwise: moves the operands' elements
//   lower(Operands&)            registers its sources and returns `bind`, which holds no array
//
// where `bind(binding)` is called once per leaf and returns `rows`, `rows(at)` returns the row that
// starts at `at`, counted from the leaf's first element, and `row(column)` is an element.
//
// A deferred node, such as a matrix product, has `evaluate()`, which returns an array, in place
// of the last three. Either kind may have `assign_to(view)` and `add_to(view, sign)`, which are
// used when it is a whole right side, and `assign_parts<T...>(views)` for the right side of `tie`.

namespace hta::detail {

/// A friend of the nodes that are public classes, and keep these members private.
struct NodeAccess {
  template <class E>
  static auto evaluate(const E& node) {
    return node.evaluate();
  }

  template <class E, class Target>
  static auto assign_to(const E& node, const Target& target) -> decltype(node.assign_to(target)) {
    node.assign_to(target);
  }
};

/// What lowering an expression collects.
struct Operands {
  List<Source> sources;
  List<BufferRef> buffers;
  Runtime* runtime = nullptr;
  /// A node needs to know where each row starts, so rows run along the inner axis, one by one.
  bool by_rows = false;
  /// A node has no form for a `Column` that is not general.
  bool general = false;
  /// A node takes such a column to count the last index of the array.
  bool indexed = false;
  /// A node gives the right bits only on whole leaves.
  bool whole_leaves = false;
  /// A node calls a user's function that must not outlast the statement.
  bool waits = false;
  /// The statement has one target or none, and will not move the sources, so they may be affine.
  bool takes_affine = false;
  /// The kernel is done with each row before it asks for the next.
  bool streams = false;
  /// The first of the sources that the node being lowered may share.
  std::size_t shared_from = 0;

  HTA_ONCE int add(Source&& source) {
    if (sources.empty()) sources.reserve(8);
    sources.push_back(std::move(source));
    return static_cast<int>(sources.size()) - 1;
  }

  /// A view that an expression names twice is read once.
  HTA_ONCE int add(const Selection& view) {
    for (std::size_t k = shared_from; k < sources.size(); ++k) {
      const Footprint& footprint = sources[k].footprint;
      if (sources[k].view.same_as(view) && !footprint.has_halo() && footprint.keeps_box()) {
        return static_cast<int>(k);
      }
    }
    return add(Source{view});
  }

  /// Gives the layout to a result that has none of its own: the first source of its shape. One that
  /// repeats has the layout of something small, so any other is better, and then the library's own.
  HTA_ONCE Selection anchor(const Point& shape, int dims, index_t element) const {
    const Selection* repeating = nullptr;
    for (const Source& source : sources) {
      if (!source.footprint.keeps_box()) continue;
      if (!source.view.mapping().broadcasts()) return source.view;
      if (repeating == nullptr) repeating = &source.view;
    }
    if (repeating != nullptr) return *repeating;
    return make_outline(
        *runtime, default_layout(shape, dims, element, runtime->ranks(), {{}, row_major, {}, {}}),
        {element});
  }

  template <class Node>
  Selection anchor(const Node& node) const {
    return anchor(to_point(node.shape()), Node::rank, sizeof(typename Node::value_type));
  }
};

/// Lowers a node to sources of its own, whose footprints the caller may then change.
template <class Node>
auto lower_apart(Operands& operands, const Node& node) {
  const std::size_t outer = std::exchange(operands.shared_from, operands.sources.size());
  const bool takes_affine = std::exchange(operands.takes_affine, false);
  auto bind = node.lower(operands);
  operands.shared_from = outer;
  operands.takes_affine = takes_affine;
  return bind;
}

/// A position in a row. Only the vector loops ask for one that is not `general`, and only if the
/// operands' elements are adjacent and no node has objected.
struct Column {
  index_t i;
  bool general;
  // In a row of packs.
  bool leads = true;  ///< No other read of the row is ahead of this one.
  int count;          ///< The lanes that are wanted.

  Column(index_t position, bool any = true, int lanes = 1)
      : i(position), general(any), count(lanes) {}
};

/// How a leaf is traversed: in rows along `inner`, of sources that have `fit`.
struct Binding {
  const Leaf& leaf;
  int inner;
  Fit fit;
  /// With `Fit::dense`: a row runs on through this many further axes, and only those need be dense.
  int merged = 0;
  /// Of the box whose elements are wanted, if that is not the leaf's.
  const Point* extents = nullptr;

  Point shape() const { return extents != nullptr ? *extents : leaf.shape(); }

  /// The k-th of those axes.
  static int merged_axis(int inner, int dims, int k) {
    return inner == 0 ? k + 1 : dims - 1 - k - (dims - 1 - k <= inner ? 1 : 0);
  }

  /// Where the rows of the frame's operand `k` are. Operand 0 is the target.
  template <int N>
  std::byte* rows(int k, Index<N>& stride, Access access) const {
    const OperandView operand = leaf.frame.operand(k);
    if (operand.pieces == 0 && has_rows(operand)) {
      for (int d = 0; d < N; ++d) stride[d] = operand.axes[d].stride;
      return operand.data;
    }
    const Strided memory = access == Access::read
                               ? leaf.frame.tile(k, fit, inner)
                               : leaf.frame.output(k, fit, inner, access == Access::update);
    stride = to_index<N>(memory.stride);
    return memory.data;
  }

 private:
  bool has_rows(const OperandView& operand) const {
    const Extent* last = &operand.axes[inner];
    if (last->stride != 1) return fit == Fit::any;
    for (int k = 0; k < merged; ++k) {
      const Extent* next = &operand.axes[merged_axis(inner, operand.dims, k)];
      if (next->size == 1) continue;
      if (next->stride != last->stride * last->size) return false;
      last = next;
    }
    return true;
  }
};

/// A movement of elements, which an expression passes down to its arrays' mappings.
struct Remap {
  enum class Kind { roll, permute, repeat };

  Kind kind;
  Point amounts;

  [[gnu::cold]] HTA_ONCE void apply(Mapping& mapping) const {
    if (kind == Kind::permute) return mapping.permute(amounts);
    for (int d = 0; d < mapping.dims; ++d) {
      const index_t n = mapping.shape[d];
      if (n == 0 || amounts[d] == (kind == Kind::roll ? 0 : 1)) continue;
      List<Segment> picks;
      if (kind == Kind::roll) {
        const index_t shift = modulo(amounts[d], n);
        picks = {{0, shift, n - shift}, {0, n - shift, 0}};
      } else if (n == 1) {
        picks = {{0, amounts[d], 0, 0}};
      } else {
        picks = List<Segment>(amounts[d], {0, n, 0});
      }
      mapping.pick(d, picks);
    }
  }

  template <int N>
  Index<N> apply(const Index<N>& shape) const {
    Index<N> result = shape;
    for (int d = 0; d < N; ++d) {
      if (kind == Kind::permute) result[d] = shape[amounts[d]];
      if (kind == Kind::repeat) result[d] *= amounts[d];
    }
    return result;
  }
};

template <int N>
index_t offset_of(const Point& at, const Index<N>& stride) {
  index_t offset = 0;
#pragma GCC unroll 6
  for (int d = 0; d < N; ++d) offset += at[d] * stride[d];
  return offset;
}

template <class T, int N>
struct StridedRows {
  const T* data;
  Index<N> stride;
  index_t step;

  [[gnu::noinline]] StridedRows(const Binding& binding, int source) {
    data = reinterpret_cast<const T*>(binding.rows<N>(source + 1, stride, Access::read));
    step = stride[binding.inner];
  }

  StridedRows(const Strided& memory, int inner)
      : data(memory.as<const T>()), stride(to_index<N>(memory.stride)), step(stride[inner]) {}

  auto operator()(const Point& at) const {
    return [row = data + offset_of(at, stride), apart = step](Column column) {
      return row[column.general ? column.i * apart : column.i];
    };
  }
};

template <class T, int N>
auto bind_source(int source) {
  return [source](const Binding& binding) { return StridedRows<T, N>(binding, source); };
}

/// The elements of an array, through a mapping that may transpose, roll or repeat them.
template <class T, int N>
struct ArrayNode : Expression {
  using value_type = T;
  static constexpr int rank = N;
  static constexpr bool pointwise = true;

  Selection view;

  Index<N> shape() const { return to_index<N>(view.mapping().shape); }
  void remap(const Remap& how) { how.apply(view.edit()); }
  auto lower(Operands& operands) const { return bind_source<T, N>(operands.add(view)); }
};

template <class T>
auto constant_rows(const T& value) {
  return [value](const Point&) { return [value](Column) { return value; }; };
}

template <class T>
struct Scalar {
  using value_type = T;
  static constexpr int rank = 0;
  static constexpr bool pointwise = true;

  T value;

  void remap(const Remap&) {}
  auto lower(Operands&) const {
    return [kept = value](const Binding&) { return constant_rows(kept); };
  }
};

/// A future's value as a `T`.
template <class T, class Value>
struct Awaited {
  using value_type = T;
  static constexpr int rank = 0;
  static constexpr bool pointwise = true;

  Future<Value> future;

  void remap(const Remap&) {}
  auto lower(Operands& operands) const {
    FutureReader<Value> reader(future, operands.runtime);
    if (reader.buffer()) operands.buffers.push_back(reader.buffer());
    return [reader](const Binding&) { return constant_rows(static_cast<T>(reader())); };
  }
};

/// A node that is computed into an array of its own when the statement begins.
template <class E>
struct Materialized : Expression {
  using value_type = typename E::value_type;
  static constexpr int rank = E::rank;
  static constexpr bool pointwise = true;

  E node;
  List<Remap> moves{};

  Index<rank> shape() const {
    Index<rank> result = node.shape();
    for (const Remap& move : moves) result = move.apply(result);
    return result;
  }

  void remap(const Remap& how) { moves.push_back(how); }

  auto lower(Operands& operands) const {
    Selection view = evaluate_as<value_type>(node);
    for (const Remap& move : moves) move.apply(view.edit());
    return bind_source<value_type, rank>(operands.add(view));
  }
};

template <class E>
concept Deferred = Shaped<E> && !Array<E> && !requires {
  std::remove_cvref_t<E>::pointwise;
};

/// An array or an expression as a node that can be lowered.
template <Shaped E>
auto as_node(E&& value) {
  using Plain = std::remove_cvref_t<E>;
  if constexpr (Array<E>) {
    return ArrayNode<typename Plain::value_type, Plain::rank>{{}, selection_of(value)};
  } else if constexpr (Deferred<E>) {
    return Materialized<Plain>{{}, std::forward<E>(value)};
  } else {
    return Plain(std::forward<E>(value));
  }
}

/// The same, but not a copy of what is a node already.
template <Shaped E>
decltype(auto) borrow_node(const E& value) {
  if constexpr (Array<E> || Deferred<E>) {
    return as_node(value);
  } else {
    return (value);
  }
}

template <class E>
using NodeOf = decltype(as_node(std::declval<const E&>()));

/// The type that a scalar takes beside elements of type `Partner`: their precision, if they are
/// floating-point, and otherwise its own.
template <class S, class Partner>
using Adopted = std::conditional_t<
    Number<S> && !std::is_same_v<S, bool> && std::is_floating_point_v<Real<Partner>>,
    std::conditional_t<is_complex<S>, std::complex<Real<Partner>>, Real<Partner>>, S>;

template <class X>
struct ValueOf {
  using Type = X;
};
template <class X>
requires Shaped<X> || is_future<X>
struct ValueOf<X> {
  using Type = typename X::value_type;
};

/// The elements of an array or expression, the value of a future, or a scalar itself.
template <class X>
using Value = typename ValueOf<X>::Type;

/// Any operand as a node, beside elements of type `Partner`.
template <class Partner, class Given>
auto node_beside(Given&& x) {
  using X = std::remove_cvref_t<Given>;
  if constexpr (Shaped<X>) {
    return as_node(std::forward<Given>(x));
  } else if constexpr (is_future<X>) {
    return Awaited<Adopted<Value<X>, Partner>, Value<X>>{x};
  } else {
    return Scalar<Adopted<X, Partner>>{static_cast<Adopted<X, Partner>>(x)};
  }
}

}  // namespace hta::detail
