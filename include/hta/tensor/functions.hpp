#pragma once

#include <cmath>
#include <limits>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "hta/array/reductions.hpp"
#include "hta/tensor/tensor.hpp"

// Reductions of tensors, and tensors as arrays. All of them mean the full range of indices.

namespace hta {
namespace detail {

/// `tensor` itself if it is stored with this geometry, else a copy that is.
template <class T>
TensorOperand stored_as(const TensorOperand& tensor, const GeometryPointer& geometry) {
  return tensor.layout == geometry->blocks ? tensor : copy_tensor<T>(tensor, geometry);
}

/// A geometry that stores every block which `tensor` allows.
inline GeometryPointer plain_geometry(const TensorOperand& tensor) {
  return declared_geometry(tensor.storage->runtime(), tensor.layout->spaces(), {});
}

inline void require_same_spaces(const TensorOperand& a, const TensorOperand& b) {
  if (&a.storage->runtime() != &b.storage->runtime()) fail("the tensors belong to two contexts");
  check_spaces({a.layout, a.labels}, {{b.layout, b.labels}});
}

/// An array with an element for each run of tiles: `reduce(tiles of a, tiles of b, weights)`.
/// Both tensors have one geometry.
template <class Result, class T, class Reduce>
HTA<Result, 1> reduce_runs(const char* name, const TensorStorage& a, const TensorStorage& b,
                           Reduce reduce) {
  const std::vector<TileRun>& runs = a.runs();
  HTA<Result, 1> results(a.runtime().context(), Tiling<1>::by_size({runs.size()}, {1}),
                         {.distribution = mapped([&](Index<1> k) { return runs[k[0]].rank; })});
  const Selection& out = selection_of(results);
  const auto kernel = [reduce, geometry = a.geometry()](Frame& frame) {
    const TileRun& run = geometry->owners.runs[frame.take<index_t>()];
    const int count = run.end - run.begin;
    *frame.address<Result>(2 * count) = reduce(tile_addresses<const T>(frame, 0, count),
                                               tile_addresses<const T>(frame, count, count),
                                               std::span(geometry->weights).subspan(run.begin));
  };
  Bindings bindings{a.runtime(), name, mix(a.store().id(), b.store().id()), kernel_table(kernel)};
  for (const Selection* array : {&out, &a.array(), &b.array()}) bindings.add(*array);
  submit(bindings, [&](PlanBuilder& plan) {
    for (index_t k = 0; k < std::ssize(runs); ++k) {
      if (runs[k].rank != plan.rank()) continue;
      plan.job(plan.rank(), 0).pass(k);
      use_tiles(plan, a, runs[k], Access::read);
      use_tiles(plan, b, runs[k], Access::read);
      plan.use(out, any_box(Box<1>{{k}, {k + 1}}), Access::overwrite);
    }
    plan.writes(out);
  });
  return results;
}

/// The sum of `term(k)` for k below `count`, in an order that vectorises.
template <class T, class Term>
T sum_in_lanes(index_t count, const Term& term) {
  constexpr int lanes = 16;
  T totals[lanes]{};
  index_t k = 0;
  for (; k + lanes <= count; k += lanes) {
    for (int lane = 0; lane < lanes; ++lane) totals[lane] += term(k + lane);
  }
  for (; k < count; ++k) totals[0] += term(k);
  for (int lane = 1; lane < lanes; ++lane) totals[0] += totals[lane];
  return totals[0];
}

template <class T>
T dot_of_tiles(const std::vector<const T*>& x, const std::vector<const T*>& y,
               std::span<const TileWeight> weights) {
  T total = 0;
  for (std::size_t t = 0; t < x.size(); ++t) {
    const auto product = [a = x[t], b = y[t]](index_t k) {
      return conjugate_if(true, a[k]) * b[k];
    };
    total += static_cast<Real<T>>(weights[t].copies) * sum_in_lanes<T>(weights[t].size, product);
  }
  return total;
}

template <class T>
Real<T> norm_of_tiles(const std::vector<const T*>& x, const std::vector<const T*>& /*same*/,
                      std::span<const TileWeight> weights) {
  using Limit = std::numeric_limits<Real<T>>;
  const Real<T> squares = std::real(dot_of_tiles(x, x, weights));
  if (squares <= Limit::max() && squares >= Limit::min() / Limit::epsilon())
    return std::sqrt(squares);
  // The squares left the range of the type, or there is nothing but zeros.
  Real<T> norm = 0;
  for (std::size_t t = 0; t < x.size(); ++t) {
    const Real<T> scale = std::sqrt(static_cast<Real<T>>(weights[t].copies));
    for (const T& value : std::span(x[t], weights[t].size)) {
      if (value != value) return Limit::quiet_NaN();
      if (value != T()) norm = std::hypot(norm, scale * std::abs(value));
    }
  }
  return norm;
}

}  // namespace detail

/// The sum of `conj(a) * b` over all indices.
template <class T, int N>
Future<T> dot(const Tensor<T, N>& a, const Tensor<T, N>& b) {
  return detail::as_call(runtime_of(a), "dot()", [&] {
    detail::require_same_spaces(operand_of(a), operand_of(b));
    detail::GeometryPointer geometry = detail::geometry_like(operand_of(a));
    if (geometry != detail::geometry_like(operand_of(b)))
      geometry = detail::plain_geometry(operand_of(a));
    const detail::TensorOperand x = detail::stored_as<T>(operand_of(a), geometry);
    const detail::TensorOperand y = detail::stored_as<T>(operand_of(b), geometry);
    return sum(detail::reduce_runs<T, T>("dot", *x.storage, *y.storage, &detail::dot_of_tiles<T>));
  });
}

/// The square root of the sum of `abs(a)` squared over all indices, without overflow or underflow.
template <class T, int N>
Future<detail::Real<T>> norm2(const Tensor<T, N>& a) {
  return detail::as_call(runtime_of(a), "norm2()", [&] {
    const detail::TensorOperand x =
        detail::stored_as<T>(operand_of(a), detail::geometry_like(operand_of(a)));
    return norm2(detail::reduce_runs<detail::Real<T>, T>("norm2", *x.storage, *x.storage,
                                                         &detail::norm_of_tiles<T>));
  });
}

/// The terms, each summed over all its labels: `sum(a("ii"))` is a trace.
template <class T>
Future<T> sum(const detail::TensorSum<T>& terms) {
  detail::Runtime& runtime = terms.terms.at(0)[0].storage->runtime();
  return detail::as_call(runtime, "sum()", [&] {
    const detail::TensorOperand scalar =
        detail::new_tensor<T>(runtime, detail::declared_geometry(runtime, {}, {}));
    detail::assign_sum(scalar, terms, true);
    return sum(HTA<T, 1>(scalar.storage->array()));
  });
}

template <class T, int N>
Future<T> sum(const Tensor<T, N>& a) {
  return sum(detail::TensorSum<T>(operand_of(a)));
}

/// A copy with a tile for each block. Only the blocks that spin or irreps forbid are absent.
template <class T, int N>
HTA<T, N> to_array(const Tensor<T, N>& a) {
  return detail::as_call(runtime_of(a), "to_array()", [&] {
    return HTA<T, N>(detail::copy_tensor<T>(operand_of(a), detail::plain_geometry(operand_of(a)))
                         .storage->array());
  });
}

/// Collective: all elements, row-major, on every rank.
template <class T, int N>
std::vector<T> gather(const Tensor<T, N>& a) {
  return gather(to_array(a));
}

}  // namespace hta
