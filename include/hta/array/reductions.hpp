#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include "hta/array/kernels.hpp"
#include "hta/array/operators.hpp"
#include "hta/array/reducers.hpp"
#include "hta/array/tree_reduction.hpp"
#include "hta/runtime/arguments.hpp"

// Reductions of a whole array or expression to a future. Their bits depend on the leaves of the
// first array, never on who owns them.

namespace hta {
namespace detail {

/// Some of the leaves of a statement that have been computed, by a hash. Any thread may call it.
class KnownLeaves {
 public:
  /// Negative if there is none.
  HTA_ONCE index_t find(std::uint64_t hash) {
    const std::lock_guard guard(lock_);
    for (const auto& [key, leaf] : leaves_) {
      if (key == hash) return leaf;
    }
    return -1;
  }

  HTA_ONCE void add(std::uint64_t hash, index_t leaf) {
    const std::lock_guard guard(lock_);
    if (leaves_.size() < 256) leaves_.push_back({hash, leaf});
  }

 private:
  SpinLock lock_;
  List<std::pair<std::uint64_t, index_t>> leaves_;
};

/// Runs one of the reducers over a lowered expression.
template <class Reducer, int N, class Bind>
class ExactReduction final : public Reduction {
 public:
  ExactReduction(Bind bind, const Traversal& way) : bind_(std::move(bind)), way_(way) {}

  void prepare(index_t tasks) override { leaves_ = List<Entry>(tasks); }

  void run_leaf(const Leaf& leaf) const override {
    const Walk<N> walk(leaf, way_);
    auto rows = bind_(walk.binding(leaf));
    leaves_[leaf.index] = {Reducer::leaf(leaf, walk, rows), leaf.repeat};
  }

  /// One element stands for all where that is exact. Otherwise leaves of one value and shape share
  /// the rounding errors of the first.
  [[gnu::cold]] bool run_constant(const Leaf& leaf) const override {
    const ConstantSample sample(leaf.frame, by_value(), true);
    if (!sample) return false;
    Frame part = sample.frame();
    run_leaf({leaf, part});
    Entry& entry = leaves_[leaf.index];
    const index_t count = volume(leaf.shape(), N);
    if (Reducer::repeats_exactly(entry.partial, count)) {
      entry.repeat = count;
    } else if (const index_t first = known_.find(sample.hash()); first >= 0) {
      entry = leaves_[first];
    } else {
      run_leaf(leaf);
      known_.add(sample.hash(), leaf.index);
    }
    return true;
  }

  std::size_t collected_bytes() const override { return ReducerBytes<Reducer>::least_bytes(); }

  void collect(Frame& frame, Buffer& out) const override {
    Reducer state;
    for (const Entry& leaf : leaves_) state.add(leaf.partial, leaf.repeat);
    write(frame, state, out);
  }

  void merge(Frame& frame, const Buffer& low, const Buffer& high, Buffer& out) const override {
    Reducer state = read(low);
    ReducerBytes<Reducer>::add(state, high.data());
    write(frame, state, out);
  }

  void conclude(Frame& frame, const Buffer& all, Buffer& out) const override {
    store_value(frame, out, read(all).result());
  }

 private:
  struct Entry {
    typename Reducer::Partial partial;
    index_t repeat;
  };

  static void write(Frame& frame, Reducer& state, Buffer& out) {
    std::byte* const at = frame.allocate(out, ReducerBytes<Reducer>::bytes(state));
    ReducerBytes<Reducer>::write(state, at);
  }

  static Reducer read(const Buffer& in) {
    Reducer state;
    ReducerBytes<Reducer>::add(state, in.data());
    return state;
  }

  Bind bind_;
  Traversal way_;
  mutable List<Entry> leaves_;
  mutable KnownLeaves known_;
};

/// Lowers `value` into a statement over the leaves of its first array; returns `bind`.
template <Shaped E>
auto lower_for_reading(const char* name, const E& value, bool by_rows, LeafStatement& statement,
                       Traversal& way) {
  const auto& node = borrow_node(value);
  Operands operands;
  operands.runtime = &runtime_in(value);
  operands.by_rows = by_rows;
  operands.takes_affine = true;
  auto bind = node.lower(operands);
  const Selection anchor = operands.anchor(node);
  way = traversal_of(anchor, operands, false);
  statement = statement_over(name, anchor, Access::none, std::move(operands), NodeOf<E>::pointwise);
  statement.signature = type_hash<decltype(bind)>;
  return bind;
}

template <class Reducer, Shaped E>
auto reduce_exactly(const char* name, const E& value) {
  return as_call(runtime_in(value), name, [&] {
    LeafStatement statement;
    Traversal way;
    auto bind = lower_for_reading(name, value, Reducer::by_rows, statement, way);
    statement.by_value = true;
    return start_reduction<decltype(Reducer().result())>(
        std::move(statement),
        new ExactReduction<Reducer, E::rank, decltype(bind)>(std::move(bind), way));
  });
}

template <class Reducer, Shaped E>
auto find_extreme(const char* name, const E& value) {
  static_assert(!is_complex<Value<E>>, "hta: complex numbers have no order; take abs() first");
  if (volume(value.shape()) == 0)
    fail(name, "() of the empty shape ", value.shape(), " does not exist");
  if constexpr (is_complex<Value<E>>) {
    return Future<decltype(Reducer().result())>();  // so that the assertion is the only error
  } else {
    return reduce_exactly<Reducer>(name, value);
  }
}

/// The type that `reduce` works in: its initial value's, widened to hold numeric elements.
template <class Init, class T>
using Accumulator =
    typename std::conditional_t<std::is_arithmetic_v<Init> && Number<T> &&
                                    !std::same_as<Init, bool>,
                                std::common_type<Init, T>, std::type_identity<Init>>::type;

}  // namespace detail

/// `op(init, all elements combined)`, for an associative `op`. Elements combine in the order of
/// memory within a leaf, and leaves in row-major order.
template <detail::Shaped E, class Init, class Op>
auto reduce(const E& value, const Init& init, Op op) {
  using R = detail::Accumulator<Init, typename E::value_type>;
  static_assert(
      std::is_constructible_v<R, typename E::value_type> && std::is_invocable_v<const Op&, R, R>,
      "hta: reduce needs elements that convert to the initial value's type, and an "
      "operation on two of those");
  return detail::as_call(detail::runtime_in(value), "reduce", [&] {
    detail::LeafStatement statement;
    detail::Traversal way;
    auto bind = detail::lower_for_reading("reduce", value, true, statement, way);
    statement.wait |= !detail::runs_ahead<Op>;
    const auto shared = std::make_shared<const Op>(std::move(op));
    const auto combine = [shared](const R& a, const R& b) { return (*shared)(a, b); };
    return detail::reduce_by_tree(
        std::move(statement), static_cast<R>(init), combine,
        [bind, combine, way](const detail::Leaf& leaf) {
          const detail::Walk<E::rank> walk(leaf, way);
          auto rows = bind(walk.binding(leaf));
          auto result = static_cast<R>(rows(detail::Point{})(0));
          index_t first = 1;
          walk.for_each_row([&](const detail::Point& at) {
            const auto row = rows(at);
            for (index_t i = std::exchange(first, 0); i < walk.length; ++i) {
              result = static_cast<R>(combine(result, static_cast<R>(row(i))));
            }
          });
          return result;
        });
  });
}

/// `combine(init, all leaves' values combined)`, where `per_leaf` gets the tiles of the `in()`
/// operands as a kernel of `hmap` does, absent ones as zeros. `combine` is associative.
template <class Init, class Combine, class PerLeaf, class... T, int... N>
auto map_reduce(const Init& init, Combine combine, PerLeaf per_leaf,
                detail::Typed<T, N>... operands) {
  static_assert(detail::one_kind_of_array<N...>(),
                "hta: map_reduce takes operands that have one number of dimensions");
  if constexpr (detail::check_kernel<PerLeaf, detail::Given<T, N>...>()) {
    using R = detail::Accumulator<
        Init, std::decay_t<std::invoke_result_t<const PerLeaf&, detail::Given<T, N>&...>>>;
    detail::Argument* const arguments[]{&operands...};
    detail::Runtime& runtime = detail::runtime_of(arguments);
    return detail::as_call(runtime, "map_reduce", [&] {
      auto body = [per_leaf = std::move(per_leaf),
                   ... makers =
                       detail::TileMaker<T, N>(operands, runtime)](const detail::Leaf& leaf) {
        return detail::call_with_tiles(per_leaf, leaf.frame, 1, makers...);
      };
      detail::LeafStatement statement = detail::leafwise("map_reduce", arguments);
      statement.wait = !detail::runs_ahead<Combine> || !detail::runs_ahead<PerLeaf>;
      return detail::reduce_by_tree(std::move(statement), static_cast<R>(init), std::move(combine),
                                    std::move(body));
    });
  }
}

/// Floating-point leaves add up exactly; integers and bools give 64 bits.
template <detail::Shaped E>
auto sum(const E& value) {
  using T = typename E::value_type;
  if constexpr (detail::Binary64OrLess<T>) {
    return detail::reduce_exactly<detail::FloatingSum<T>>("sum", value);
  } else if constexpr (std::is_integral_v<T>) {
    return detail::reduce_exactly<detail::IntegerSum<T>>("sum", value);
  } else {
    return reduce(value, T{}, std::plus<>{});
  }
}

/// Whether some element is not zero.
template <detail::Shaped E>
Future<bool> any_of(const E& value) {
  return sum(value != typename E::value_type{}) != 0;
}

/// Whether no element is zero.
template <detail::Shaped E>
Future<bool> all_of(const E& value) {
  return sum(value == typename E::value_type{}) == 0;
}

/// The sum of `conj(a) * b`. Integers are multiplied in 64 bits.
template <detail::Shaped A, detail::Shaped B>
auto dot(const A& a, const B& b) {
  if constexpr (detail::is_complex<typename A::value_type>) {
    return sum(conj(a) * b);
  } else if constexpr (std::is_integral_v<typename A::value_type> &&
                       std::is_integral_v<typename B::value_type>) {
    return sum(detail::binary<detail::WideProduct>(a, b));
  } else {
    return sum(a * b);
  }
}

/// The square root of the sum of `abs(value)` squared, without overflow or underflow.
template <detail::Shaped E>
auto norm2(const E& value) {
  static_assert(detail::Number<typename E::value_type>, "hta: norm2 needs numeric elements");
  return detail::reduce_exactly<detail::Norm<typename E::value_type>>("norm2", value);
}

/// NaN if any element is; an error if there are none.
template <detail::Shaped E>
auto max(const E& value) {
  return detail::find_extreme<detail::Extreme<typename E::value_type, true>>("max", value);
}

template <detail::Shaped E>
auto min(const E& value) {
  return detail::find_extreme<detail::Extreme<typename E::value_type, false>>("min", value);
}

/// Of two futures, or a future and a number: the same as `maximum`.
template <class A, class B>
requires detail::ValuePair<A, B>
auto max(const A& a, const B& b) { return maximum(a, b); }

template <class A, class B>
requires detail::ValuePair<A, B>
auto min(const A& a, const B& b) { return minimum(a, b); }

/// The index within `value` of the first largest element in row-major order, or of the first NaN.
template <detail::Shaped E>
Future<Index<E::rank>> argmax(const E& value) {
  return detail::find_extreme<detail::Extreme<typename E::value_type, true, E::rank>>("argmax",
                                                                                      value);
}

template <detail::Shaped E>
Future<Index<E::rank>> argmin(const E& value) {
  return detail::find_extreme<detail::Extreme<typename E::value_type, false, E::rank>>("argmin",
                                                                                       value);
}

}  // namespace hta
