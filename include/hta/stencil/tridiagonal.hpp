#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "hta/array/user_map.hpp"
#include "hta/stencil/swept_tiles.hpp"

// The Thomas algorithm as two sweeps. Vectors run across the lines, so where the lines themselves
// are contiguous, each leaf is transposed.

namespace hta {
namespace detail {

template <class T, int N>
class Thomas {
 public:
  Thomas(const Selection& sides, int axis)
      : axis_(axis), across_(axis), length_(sides.mapping().shape[axis]) {
    for (int k = 0; k < N; ++k) {
      const int d = sides.layout().axis_in_memory(k);
      if (d != axis && (across_ == axis || sides.mapping().shape[d] > 1)) across_ = d;
    }
  }

  /// `sides` is a box.
  template <class... Nodes>
  void solve(const Selection& sides, const Nodes&... coefficients) const {
    const Selection ratios = allocate_like<T>(sides, false);
    Operands operands;
    operands.runtime = &runtime_of(sides);
    const auto binds = lower_all(operands, coefficients...);
    const bool general = operands.general;
    const int first = operands.add(Source{ratios, Footprint{}, Access::overwrite});
    operands.add(Source{sides, Footprint{}, Access::update});
    LeafStatement forward = statement_over(name, sides, Access::none, std::move(operands), false);
    forward.in_place = false;
    const Sweep down = sweep(forward, 1, first);
    sweep_leaves(std::move(forward), down,
                 [*this, binds, general, first](const Leaf& leaf, const List<Strided>& cores) {
                   const Binding binding{leaf, across_, Fit::rows};
                   const auto eliminate_leaf = [&](const auto&... bind) {
                     eliminate(leaf, general, cores[first], cores[first + 1], bind(binding)...);
                   };
                   std::apply(eliminate_leaf, binds);
                 });

    LeafStatement backward{.name = name, .target = sides, .access = Access::none};
    backward.sources.push_back({ratios});
    backward.sources.push_back({sides, Footprint{}, Access::update});
    const Sweep up = sweep(backward, -1, 1);
    sweep_leaves(std::move(backward), up, [*this](const Leaf& leaf, const List<Strided>& cores) {
      substitute(leaf, leaf.source(0, Fit::rows, across_), cores[1]);
    });
  }

 private:
  static constexpr const char* name = "solve_tridiagonal";

  /// Of the sources from `first` on, a leaf reads the last layer of the one upwind.
  Sweep sweep(const LeafStatement& statement, int direction, int first) const {
    Point directions;
    directions[axis_] = direction;
    Footprint halo;
    (direction > 0 ? halo[axis_].before : halo[axis_].after) = 1;
    Sweep result(directions, across_);
    for (int k = first; k < std::ssize(statement.sources); ++k)
      result.add(statement, {k, halo, true});
    return result;
  }

  /// A single line is rows of one element.
  Walk<N> walk(const Leaf& leaf) const {
    Walk<N> rows(leaf.shape(), across_, false);
    if constexpr (N == 1) rows.starts[0] = std::exchange(rows.length, 1);
    return rows;
  }

  static T* row(const Strided& memory, const Point& at) {
    return reinterpret_cast<T*>(memory.at(at, N, sizeof(T)));
  }

  template <class Rows>
  static auto values(const Rows& rows, const Point& at) {
    if constexpr (N == 1) {
      return [value = static_cast<T>(rows(at))](Column) { return value; };
    } else {
      return [row = rows(at)](Column column) { return static_cast<T>(row(column)); };
    }
  }

  /// What `values` takes.
  template <class Rows>
  static auto indexed(const Rows& rows) {
    if constexpr (N == 1) {
      return [row = rows(Point{})](const Point& at) { return row(Column(at[0])); };
    } else {
      return rows;
    }
  }

  template <class Lower, class Diagonal, class Upper>
  [[gnu::noinline, gnu::flatten]] void eliminate(const Leaf& leaf, bool general,
                                                 const Strided& ratios, const Strided& sides,
                                                 const Lower& lower, const Diagonal& diagonal,
                                                 const Upper& upper) const {
    const Walk<N> rows = walk(leaf);
    const auto as = indexed(lower);
    const auto bs = indexed(diagonal);
    const auto cs = indexed(upper);
    T* const pivots = reinterpret_cast<T*>(leaf.frame.scratch(rows.length * sizeof(T)));
    rows.for_each_row([&](const Point& at) {
      T* const ratio = row(ratios, at);
      T* const side = row(sides, at);
      const auto step = [&](auto is_first) {
        const auto parts = [a = values(as, at), b = values(bs, at), c = values(cs, at), side,
                            last_ratio = ratio - ratios.stride[axis_],
                            last_side = side - sides.stride[axis_]](Column k) {
          T pivot = b(k);
          T rest = side[k.i];
          if constexpr (!decltype(is_first)::value) {
            pivot -= Product{}(a(k), last_ratio[k.i]);
            rest -= Product{}(a(k), last_side[k.i]);
          }
          const T inverse = T{1} / pivot;
          return std::tuple(Product{}(c(k), inverse), Product{}(rest, inverse), pivot);
        };
        store_parts(parts, rows.length, general, std::make_index_sequence<3>{},
                    OutputRow<T>{ratio, 1}, OutputRow<T>{side, 1}, OutputRow<T>{pivots, 1});
      };
      leaf.begin[axis_] + at[axis_] == 0 ? step(std::true_type{}) : step(std::false_type{});
      require_pivots(leaf, at, pivots, rows.length);
    });
  }

  void require_pivots(const Leaf& leaf, Point at, const T* pivots, index_t count) const {
    const index_t blocked = count & ~(block_length - 1);
    index_t zeros = 0;
    for (index_t k = 0; k < blocked; ++k) zeros += pivots[k] == T{} ? 1 : 0;
    for (index_t k = zeros > 0 ? 0 : blocked; k < count; ++k) {
      if (pivots[k] != T{}) continue;
      at[across_] += k;
      for (int d = 0; d < N; ++d) at[d] += leaf.begin[d];
      fail("the pivot of element ", show(at, N), " is zero");
    }
  }

  [[gnu::noinline, gnu::flatten]] void substitute(const Leaf& leaf, const Strided& ratios,
                                                  const Strided& sides) const {
    const Walk<N> rows = walk(leaf);
    rows.for_each_row([&](Point at) {
      at[axis_] = rows.starts[axis_] - 1 - at[axis_];
      if (leaf.begin[axis_] + at[axis_] == length_ - 1) return;
      T* const x = row(sides, at);
      store_row(x, 1, rows.length, false,
                [x, ratio = row(ratios, at), next = x + sides.stride[axis_]](Column k) {
                  return x[k.i] - Product{}(ratio[k.i], next[k.i]);
                });
    });
  }

  int axis_;
  int across_;
  index_t length_;
};

}  // namespace detail

/// For every line of `sides` along `axis`, replaces its d by the x with
/// `lower[i] x[i - 1] + diagonal[i] x[i] + upper[i] x[i + 1] = d[i]`. The coefficients have the
/// shape of `sides`, or are scalars. It does not pivot; a zero pivot is a `TaskError`.
template <class Lower, class Diagonal, class Upper, detail::Array A>
void solve_tridiagonal(const Lower& lower, const Diagonal& diagonal, const Upper& upper, A&& sides,
                       index_t axis) {
  using T = typename std::remove_cvref_t<A>::value_type;
  constexpr int n = std::remove_cvref_t<A>::rank;
  static_assert(std::is_floating_point_v<detail::Real<T>>,
                "hta: solve_tridiagonal needs floating-point or complex right sides");
  const detail::Selection& view = detail::written_selection<A>(sides);
  if (axis < 0 || axis >= n)
    detail::fail("solve_tridiagonal() was given axis ", axis, ", but there are ", n, " dimensions");
  const auto a = detail::node_beside<T>(lower);
  const auto b = detail::node_beside<T>(diagonal);
  const auto c = detail::node_beside<T>(upper);
  detail::require_shape(sides.shape(), a, b, c);
  detail::as_call(runtime_of(view), "solve_tridiagonal()", [&] {
    const bool in_place =
        view.mapping().is_box() && view.layout().exists.empty() && !view.layout().compressor;
    const detail::Selection box = in_place ? view : detail::allocate_like<T>(view, false);
    detail::copy_values(box, view);
    detail::Thomas<T, n>(box, static_cast<int>(axis)).solve(box, a, b, c);
    detail::copy_values(view, box);
  });
}

}  // namespace hta
