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
#include "hta/stencil/leaf_kernel.hpp"
#include "hta/stencil/neighbor.hpp"
#include "hta/storage/shadows.hpp"

namespace hta {
namespace detail {

HTA_ONCE void check_stencil_source(Scale scale, const Selection& view, int off_centre) {
  const char* what = scale == Scale::same      ? "convolve()"
                     : scale == Scale::doubled ? "coarsen()"
                                               : "refine()";
  const Mapping& mapping = view.mapping();
  Point reach;
  for (int d = 0; d < mapping.dims; ++d) {
    reach[d] = off_centre == 0 ? 0 : scale == Scale::halved ? -1 : 1;
    if (!mapping.empty() && !mapping.contiguous(d)) {
      fail(what, " needs adjacent elements, but this view skips tiles along axis ", d,
           "; copy it with eval() first");
    }
    if (scale == Scale::doubled && mapping.shape[d] % 2 != 0) {
      fail("coarsen() cannot halve the shape ", show(mapping.shape, mapping.dims),
           "; give the fine array exactly twice the coarse one's extents");
    }
  }
  require_overlap(what, view, reach);
}

/// The library's own layout for `shape`, with the order, overlap and boundaries of `model`.
[[gnu::cold]] HTA_ONCE std::shared_ptr<const Layout> layout_with_shape(const Selection& model,
                                                                       const Point& shape) {
  const Layout& layout = model.layout();
  const OwnerRule rule;
  const LayoutOptions options{rule, layout.column_major, layout.overlap, layout.boundaries};
  return default_layout(shape, layout.dims, model.array()->element(), layout.ranks, options);
}

/// A box stencil applied to an array. As a whole right side, or added to an array, it writes the
/// target directly. Elsewhere a convolution fills one row at a time, and the other two, whose
/// shape is not their array's, become arrays first.
template <class T, int N, Scale Kind>
class Stencil : public Expression {
 public:
  using value_type = T;
  static constexpr int rank = N;

  template <int M, class Weight>
  Stencil(const BoxStencil<M, Weight>& stencil, Selection view) : view_(std::move(view)) {
    static_assert(M == N, "hta: the stencil and the array have different numbers of dimensions");
    static_assert(Number<T> && !std::same_as<T, bool> &&
                      (is_complex<T> || !is_complex<Weight>)&&(std::is_integral_v<Weight> ||
                                                               !std::is_integral_v<T>),
                  "hta: the stencil's weights do not fit the array's elements");
    for (int k = 0; k <= N; ++k) weights_[k] = static_cast<T>(stencil.weights[k]);
    check_stencil_source(Kind, view_, last_used<T, N>(weights_));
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
                            .divisible = true};
    if (base != nullptr) statement.sources.push_back({*base});
    std::array<T, N + 1> weights = weights_;
    for (T& weight : weights) weight = sign < 0 ? static_cast<T>(-weight) : weight;
    run_leaves(std::move(statement),
               share_kernels(new StencilKernel<T, N, Kind>(weights, base != nullptr)));
  }

 protected:
  const std::array<T, N + 1>& weights() const { return weights_; }

  Source source() const {
    return halo_source(view_, stencil_footprint(Kind, N, last_used<T, N>(weights_)));
  }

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
      const Leaf& leaf = binding.leaf;
      T* row = reinterpret_cast<T*>(leaf.frame.scratch(leaf.shape()[binding.inner] * sizeof(T)));
      return [stencil = LeafStencil<T, N, Scale::same>(weights, leaf, k, binding.inner), row,
              inner = binding.inner](const Point& at) {
        stencil(row, nullptr, inner_last<N>(at, inner));
        return [row](Column column) { return row[column.i]; };
      };
    };
  }
};

template <class T, int N, Scale Kind>
struct GridTransfer : Stencil<T, N, Kind> {
  using Stencil<T, N, Kind>::Stencil;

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
concept StencilOf =
    std::same_as<S, Convolution<T, N>> || std::same_as<S, GridTransfer<T, N, Scale::doubled>> ||
    std::same_as<S, GridTransfer<T, N, Scale::halved>>;

/// Includes `OperandPair`, so that these overloads are preferred to the general ones.
template <class A, class B>
concept ArrayAndStencil =
    OperandPair<A, B> && Array<A> && StencilOf<B, typename A::value_type, A::rank>;

}  // namespace detail

/// Element i is the sum of `weight(d) * array[i + d]` over the offsets d in {-1, 0, 1}^N.
template <int M, class Weight, detail::Array A>
auto convolve(const BoxStencil<M, Weight>& stencil, const A& array) {
  return detail::Convolution<typename A::value_type, A::rank>(stencil, selection_of(array));
}

/// Half as long along each axis: element j is element 2j + 1 of `convolve(stencil, fine)`.
template <int M, class Weight, detail::Array A>
auto coarsen(const BoxStencil<M, Weight>& stencil, const A& fine) {
  return detail::GridTransfer<typename A::value_type, A::rank, detail::Scale::doubled>(
      stencil, selection_of(fine));
}

/// Twice as long along each axis, and the transpose of `coarsen`: `coarse[j]` adds
/// `weight(d) * coarse[j]` to element 2j + 1 + d.
template <int M, class Weight, detail::Array A>
auto refine(const BoxStencil<M, Weight>& stencil, const A& coarse) {
  return detail::GridTransfer<typename A::value_type, A::rank, detail::Scale::halved>(
      stencil, selection_of(coarse));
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
