#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include "hta/array/assign.hpp"
#include "hta/array/expression.hpp"
#include "hta/array/kernels.hpp"
#include "hta/array/operators.hpp"
#include "hta/core/linkage.hpp"
#include "hta/layout/derived.hpp"
#include "hta/stencil/box_stencil.hpp"
#include "hta/stencil/cell_transfer.hpp"
#include "hta/stencil/convolved.hpp"
#include "hta/stencil/leaf_kernel.hpp"
#include "hta/stencil/neighbor.hpp"
#include "hta/storage/shadows.hpp"

namespace hta {
namespace detail {

HTA_ONCE void check_stencil_source(const Selection& view, const Footprint& footprint,
                                   int least_axes) {
  const Scale scale = footprint[0].kind;
  const char* what = scale == Scale::same      ? "convolve()"
                     : scale == Scale::doubled ? "coarsen()"
                                               : "refine()";
  const Mapping& mapping = view.mapping();
  for (int d = 0; d < mapping.dims; ++d) {
    if (!mapping.empty() && !mapping.contiguous(d)) {
      fail(what, " needs adjacent elements, but this view skips tiles along axis ", d,
           "; copy it with eval() first");
    }
    if (scale == Scale::doubled && mapping.shape[d] % 2 != 0) {
      fail("coarsen() cannot halve the shape ", show(mapping.shape, mapping.dims),
           "; give the fine array exactly twice the coarse one's extents");
    }
  }
  require_halo(what, view, footprint, least_axes);
}

/// The library's own layout for `shape`, with the order, overlap and boundaries of `model`.
[[gnu::cold]] HTA_ONCE std::shared_ptr<const Layout> layout_with_shape(const Selection& model,
                                                                       const Point& shape) {
  const Layout& layout = model.layout();
  const OwnerRule rule;
  const LayoutOptions options{rule, layout.order, layout.overlap, layout.boundaries,
                              layout.composite};
  return default_layout(shape, layout.dims, model.array()->element(), layout.ranks, options);
}

/// Whether a stencil of `M` dimensions applies to `E`. If not, it says why.
template <int M, class Weight, class E>
constexpr bool check_stencil() {
  using T = typename E::value_type;
  constexpr bool numbers = Reflectable<T>;
  constexpr bool converts = (is_complex<T> || !is_complex<Weight>)&&(std::is_integral_v<Weight> ||
                                                                     !std::is_integral_v<T>);
  static_assert(M == E::rank,
                "hta: the stencil and the array have different numbers of dimensions");
  static_assert(numbers,
                "hta: a stencil needs numbers; keep each component in an array of its own");
  static_assert(converts || !numbers, "hta: the stencil's weights do not fit the array's elements");
  return M == E::rank && numbers && converts;
}

template <class T, class Weight, std::size_t Count>
std::array<T, Count> weights_as(const std::array<Weight, Count>& given) {
  std::array<T, Count> weights;
  for (std::size_t k = 0; k < Count; ++k) weights[k] = static_cast<T>(given[k]);
  return weights;
}

/// A box stencil applied to an array. As a whole right side, or added to an array, it writes the
/// target directly. Elsewhere a convolution fills one row at a time, and the other two, whose
/// shape is not their array's, become arrays first.
template <class T, int N, Scale Kind, class Rows = LeafStencil<T, N, Kind>>
class Stencil : public Expression {
 public:
  using value_type = T;
  static constexpr int rank = N;

  Stencil(const std::array<T, N + 1>& weights, Selection view)
      : view_(std::move(view)), weights_(weights) {
    check_stencil_source(view_, Rows::footprint(weights_), first_off_centre<T, N>(weights_));
  }

  Index<N> shape() const {
    Index<N> result = to_index<N>(view_.mapping().shape);
    for (int d = 0; Kind != Scale::same && d < N; ++d) {
      result[d] = Kind == Scale::doubled ? result[d] / 2 : result[d] * 2;
    }
    return result;
  }

  void assign_to(const View<T, N>& target) const { write(selection_of(target), nullptr, 1); }

  void add_to(const View<T, N>& target, int sign) const {
    write(selection_of(target), &selection_of(target), sign);
  }

  /// target = base + sign * this, where a null base is zero.
  void write(const Selection& target, const Selection* base, int sign) const {
    LeafStatement statement{.name = "stencil",
                            .signature = type_hash<Stencil>,
                            .target = target,
                            .sources = {source()},
                            .in_place = true,
                            .divisible = true,
                            .by_value = true};
    if (base != nullptr) statement.sources.push_back({*base});
    std::array<T, N + 1> weights = weights_;
    for (T& weight : weights) weight = sign < 0 ? static_cast<T>(-weight) : weight;
    run_leaves(std::move(statement),
               share_kernels(new StencilKernel<T, N, Rows>(weights, base != nullptr)));
  }

 protected:
  const std::array<T, N + 1>& weights() const { return weights_; }

  Source source() const { return halo_source(view_, Rows::footprint(weights_)); }

 private:
  friend Runtime& runtime_of(const Stencil& node) { return runtime_of(node.view_); }

  Selection view_;
  std::array<T, N + 1> weights_;
};

template <class T, int N>
struct Convolution : Stencil<T, N, Scale::same> {
  using Stencil<T, N, Scale::same>::Stencil;
  static constexpr bool pointwise = false;

  auto lower(Operands& operands) const {
    operands.by_rows = true;
    return [weights = this->weights(), k = operands.add(this->source())](const Binding& binding) {
      return convolved_rows<T, N>(weights, binding.leaf.source(k, Fit::rows, binding.inner),
                                  binding);
    };
  }
};

template <class T, int N, Scale Kind, class Rows>
struct GridTransfer : Stencil<T, N, Kind, Rows> {
  using Stencil<T, N, Kind, Rows>::Stencil;

  HTA<T, N> evaluate() const {
    const Selection view = this->source().view;
    const Selection result =
        allocate<T>(runtime_of(view), layout_with_shape(view, to_point(this->shape())), false);
    this->write(result, nullptr, 1);
    return HTA<T, N>(result);
  }
};

/// An array plus or minus a stencil: an ordinary expression, with a faster way to be assigned.
template <class Op, class S, class T = typename S::value_type, int N = S::rank>
class StencilSum : public Map<Op, ArrayNode<T, N>, NodeOf<S>> {
 public:
  /// Transposing it, say, must not reach past `assign_to` into the operands.
  static constexpr bool pointwise = false;

  StencilSum(const Selection& base, const S& stencil)
      : Map<Op, ArrayNode<T, N>, NodeOf<S>>({{}, base}, as_node(stencil)), stencil_(stencil) {}

  void assign_to(const View<T, N>& target) const {
    stencil_.write(selection_of(target), &std::get<0>(this->nodes()).view,
                   std::same_as<Op, Add> ? 1 : -1);
  }

 private:
  S stencil_;
};

template <class S, class T, int N>
inline constexpr bool is_stencil = std::same_as<S, Convolution<T, N>>;
template <class T, int N, Scale Kind, class Rows>
inline constexpr bool is_stencil<GridTransfer<T, N, Kind, Rows>, T, N> = true;

/// Includes `OperandPair`, so that these overloads are preferred to the general ones.
template <class A, class B>
concept ArrayAndStencil =
    OperandPair<A, B> && Array<A> && is_stencil<B, typename A::value_type, A::rank>;

// After a failed check these return their operand, so that its message is the only error.

template <Scale Kind, int M, class Weight, class A>
auto change_grid(const BoxStencil<M, Weight>& stencil, const A& array) {
  using T = typename A::value_type;
  static_assert(Array<A>, "hta: coarsen and refine take an array or a view; use eval() first");
  if constexpr (Array<A> && check_stencil<M, Weight, A>()) {
    return GridTransfer<T, M, Kind, LeafStencil<T, M, Kind>>(weights_as<T>(stencil.weights),
                                                             selection_of(array));
  } else {
    return as_node(array);
  }
}

template <Scale Kind, class A>
auto change_grid(CellCentred, const A& array) {
  using T = typename A::value_type;
  static_assert(Array<A>, "hta: coarsen and refine take an array or a view; use eval() first");
  if constexpr (Array<A> && check_stencil<A::rank, float, A>()) {
    return GridTransfer<T, A::rank, Kind, CellTransfer<T, A::rank, Kind>>({T{1}},
                                                                          selection_of(array));
  } else {
    return as_node(array);
  }
}

}  // namespace detail

/// Element i is the sum of `weight(d) * value[i + d]` over the offsets d in {-1, 0, 1}^N. In an
/// expression, each array supplies its own boundary.
template <int M, class Weight, detail::Shaped E>
auto convolve(const BoxStencil<M, Weight>& stencil, const E& value) {
  using T = typename E::value_type;
  if constexpr (!detail::check_stencil<M, Weight, E>()) {
    return detail::as_node(value);
  } else if constexpr (detail::Array<E>) {
    return detail::Convolution<T, M>(detail::weights_as<T>(stencil.weights), selection_of(value));
  } else {
    return detail::Convolved<detail::NodeOf<E>, false>{
        {}, detail::as_node(value), detail::weights_as<T>(stencil.weights)};
  }
}

template <int M, class Weight, detail::Shaped E>
auto convolve(const StarStencil<M, Weight>& stencil, const E& value) {
  if constexpr (!detail::check_stencil<M, Weight, E>()) {
    return detail::as_node(value);
  } else {
    return detail::Convolved<detail::NodeOf<E>, true>{
        {}, detail::as_node(value), detail::weights_as<typename E::value_type>(stencil.weights)};
  }
}

/// Half as long along each axis: element j is element 2j + 1 of `convolve(stencil, fine)`.
template <int M, class Weight, detail::Shaped A>
auto coarsen(const BoxStencil<M, Weight>& stencil, const A& fine) {
  return detail::change_grid<detail::Scale::doubled>(stencil, fine);
}

/// Twice as long along each axis, and the transpose of `coarsen`: `coarse[j]` adds
/// `weight(d) * coarse[j]` to element 2j + 1 + d.
template <int M, class Weight, detail::Shaped A>
auto refine(const BoxStencil<M, Weight>& stencil, const A& coarse) {
  return detail::change_grid<detail::Scale::halved>(stencil, coarse);
}

/// Half as long along each axis: the mean of 2^N cells.
template <detail::Shaped A>
auto coarsen(detail::CellCentred cells, const A& fine) {
  return detail::change_grid<detail::Scale::doubled>(cells, fine);
}

/// Twice as long along each axis, by multilinear interpolation between the cells' centres.
template <detail::Shaped A>
auto refine(detail::CellCentred cells, const A& coarse) {
  return detail::change_grid<detail::Scale::halved>(cells, coarse);
}

// Each has the two forms that the general operators have, or those would take a temporary.
#define HTA_STENCIL_SUM(name, Op)                                                             \
  template <class A, class B>                                                                 \
  requires detail::ArrayAndStencil<A, B>                                                      \
  auto name(const A& a, const B& b) { return detail::StencilSum<Op, B>(selection_of(a), b); } \
  template <class A, detail::Expiring B>                                                      \
  requires detail::ArrayAndStencil<A, B>                                                      \
  auto name(const A& a, B&& b) { return detail::StencilSum<Op, B>(selection_of(a), b); }

HTA_STENCIL_SUM(operator+, detail::Add)
HTA_STENCIL_SUM(operator-, detail::Subtract)
#undef HTA_STENCIL_SUM

}  // namespace hta
