#pragma once

#include <array>

#include "hta/core/simd.hpp"
#include "hta/stencil/leaf_kernel.hpp"

namespace hta::detail {

/// As `LeafStencil`, between cell-centred grids. `weights[0]` is a sign. It only adds, and scales
/// by powers of two, so its vector and scalar loops round alike.
template <class T, int N, Scale Kind, int Lanes = stencil_lanes<T, N>>
class CellTransfer {
 public:
  static Footprint footprint(const std::array<T, N + 1>& /*weights*/) {
    Footprint result;
    for (int d = 0; d < N; ++d) result[d] = {Kind, -1, 0, halo, halo};
    return result;
  }

  CellTransfer(const std::array<T, N + 1>& weights, const LeafRows<const T, N>& source,
               const Index<N>& begin, index_t count)
      : scale_(std::real(weights[0]) / (1 << (refines ? 2 * N : N))),
        source_(source),
        begin_(begin),
        count_(count) {}

  void operator()(T* out, const T* base, Index<N> at) const {
    Index<N> away = source_.stride;
    for (int d = 0; d < N - 1; ++d) {
      const index_t fine = at[d] + (begin_[d] & 1);
      at[d] = refines ? halo + (fine >> 1) : 2 * at[d];
      if (refines && fine % 2 == 0) away[d] = -away[d];
    }
    if constexpr (refines) {
      refine(out, base, source_.row(at) + halo, away);
    } else {
      coarsen(out, base, source_.row(at), away);
    }
  }

 private:
  using Vector = Simd<Real<T>, Lanes>;
  static constexpr bool refines = Kind == Scale::halved;
  static constexpr int halo = refines ? 1 : 0;

  template <class Value>
  [[gnu::always_inline]] static Value join(const Value& near, const Value& far) {
    if constexpr (refines) return (near + near) + (near + far);
    return near + far;
  }

  /// Joins the row of `at` with those that are `away` along the axes from `Axis` on.
  template <class Value, int Axis = 0>
  [[gnu::always_inline]] static Value across(const T* at, const Index<N>& away) {
    if constexpr (Axis == N - 1) {
      return load_as<Value>(at);
    } else {
      return join(across<Value, Axis + 1>(at, away),
                  across<Value, Axis + 1>(at + away[Axis], away));
    }
  }

  [[gnu::always_inline]] void finish(T* out, const T* base, index_t i, const T& sum) const {
    out[i] = base != nullptr ? base[i] + scale_ * sum : scale_ * sum;
  }

  [[gnu::always_inline]] void finish(T* out, const T* base, index_t i, const Vector& sum) const {
    const Vector scaled = Vector::broadcast(scale_) * sum;
    (base != nullptr ? Vector::load(base + i) + scaled : scaled).store(out + i);
  }

  void coarsen(T* out, const T* base, const T* fine, const Index<N> away) const {
    const index_t count = count_;
    index_t j = 0;
    if constexpr (Lanes > 1) {
      for (; j + Lanes <= count; j += Lanes) {
        const auto low = across<Vector>(fine + 2 * j, away);
        const auto high = across<Vector>(fine + 2 * j + Lanes, away);
        finish(out, base, j, deinterleave<0>(low, high) + deinterleave<1>(low, high));
      }
    }
    for (; j < count; ++j)
      finish(out, base, j, across<T>(fine + 2 * j, away) + across<T>(fine + 2 * j + 1, away));
  }

  void refine(T* out, const T* base, const T* coarse, const Index<N> away) const {
    const index_t count = count_;
    const index_t parity = begin_[N - 1] & 1;
    const auto point = [&](index_t i) {
      const T* near = coarse + (i + parity) / 2;
      const T* far = (i + parity) % 2 == 0 ? near - 1 : near + 1;
      finish(out, base, i, join(across<T>(near, away), across<T>(far, away)));
    };
    index_t i = 0;
    if (parity == 1 && count > 0) point(i++);
    if constexpr (Lanes > 1) {
      for (const T* at = coarse + parity; i + 2 * Lanes <= count; i += 2 * Lanes, at += Lanes) {
        const auto near = across<Vector>(at, away);
        const Vector even = join(near, across<Vector>(at - 1, away));
        const Vector odd = join(near, across<Vector>(at + 1, away));
        finish(out, base, i, interleave<0>(even, odd));
        finish(out, base, i + Lanes, interleave<1>(even, odd));
      }
    }
    for (; i < count; ++i) point(i);
  }

  Real<T> scale_;
  LeafRows<const T, N> source_;
  Index<N> begin_;
  index_t count_;
};

}  // namespace hta::detail
