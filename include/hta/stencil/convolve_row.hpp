#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include "hta/core/index.hpp"
#include "hta/core/simd.hpp"

namespace hta::detail {

/// A place in a contiguous row of an N-dimensional tile, and the strides to the rows around it.
template <class T, int N>
struct SourceRow {
  const T* data;
  std::array<index_t, N - 1> strides;
};

/// The vector width for rows of T; 1 selects the scalar loops.
template <class T, int N>
inline constexpr int stencil_lanes = N <= 3 &&
                                             (std::is_same_v<T, float> || std::is_same_v<T, double>)
                                         ? simd_lanes<T>
                                         : 1;

template <class Value, class T>
[[gnu::always_inline]] inline Value load_as(const T* source) {
  if constexpr (std::is_same_v<Value, T>) {
    return *source;
  } else {
    return Value::load(source);
  }
}

/// What leaves every sum as it is, though the compiler cannot know that.
template <class T>
T hidden_negative_zero() {
  const volatile float zero = -0.0F;
  if constexpr (std::is_floating_point_v<T>) return zero;
  return T{};
}

/// Ring K: the sum of the rows one step away along exactly K of the axes from `Axis` on.
template <class Value, int K, int Axis = 0, class T, std::size_t Axes>
[[gnu::always_inline]] inline Value ring_sum(const T* at,
                                             const std::array<index_t, Axes>& strides) {
  if constexpr (K == 0) {
    return load_as<Value>(at);
  } else {
    const Value off_axis = ring_sum<Value, K - 1, Axis + 1>(at - strides[Axis], strides) +
                           ring_sum<Value, K - 1, Axis + 1>(at + strides[Axis], strides);
    if constexpr (Axis + K < static_cast<int>(Axes)) {
      return off_axis + ring_sum<Value, K, Axis + 1>(at, strides);
    } else {
      return off_axis;
    }
  }
}

/// Applies a box stencil along rows. With ring_k as in `ring_sum`,
///   centre[i] = sum_k w[k] ring_k[i],   side[i] = sum_k w[k + 1] ring_k[i],
///   result[i] = side[i - 1] + centre[i] + side[i + 1],
/// so each column of 3^(N-1) values is summed once and serves three points. A value whose weight
/// is zero is never read.
///
/// A point's bits are the same in any row that is cut between whole vectors. For that, each sum
/// starts from a negative zero which the compiler cannot see. It then fuses every product with the
/// addition that follows, or none, and never across the shift of lanes.
template <class T, int N, int Lanes = stencil_lanes<T, N>>
class RowConvolver {
 public:
  using Weights = std::array<T, N + 1>;

  explicit RowConvolver(const Weights& weights) : weights_(weights) {
    for (int k = 0; k <= N; ++k) used_ |= weights[k] == T{} ? 0U : 1U << k;
    if constexpr (Lanes > 1) {
      vector_loop_ = vector_loop_for(used_, std::make_integer_sequence<unsigned, (2U << N) - 1>{});
    }
  }

  /// out[i] = base[i] + result[i] for i in [0, count). `base` may be `out`, or null for none.
  /// With `before` 0, column -1 is not read and out[0] is meaningless.
  void operator()(T* out, const T* base, const SourceRow<T, N>& source, index_t count,
                  index_t before = 1) const {
    const index_t whole = vector_loop_ != nullptr ? count - count % Lanes : 0;
    if (whole > 0) vector_loop_(weights_, nothing_, out, base, source, whole, before);
    if (whole < count) scalar_loop(out, base, source, whole, count, whole > 0 ? 1 : before);
  }

 private:
  using VectorLoop = void (*)(const Weights&, T, T*, const T*, const SourceRow<T, N>&, index_t,
                              index_t);
  static constexpr unsigned rings = (1U << N) - 1;

  /// sum + the sum of weights[k] * ring_k over the bits k >= K of `Used`.
  template <unsigned Used, int K = 0, class Vector>
  [[gnu::always_inline]] static Vector weigh(const Vector* weights, const T* at,
                                             const SourceRow<T, N>& source, const Vector& sum) {
    if constexpr ((Used >> K) == 0) {
      return sum;
    } else if constexpr ((Used >> K & 1U) == 0) {
      return weigh<Used, K + 1>(weights, at, source, sum);
    } else {
      return weigh<Used, K + 1>(weights, at, source,
                                sum + weights[K] * ring_sum<Vector, K>(at, source.strides));
    }
  }

  template <unsigned Used>
  static void vector_loop(const Weights& scalars, T nothing, T* out, const T* base,
                          const SourceRow<T, N>& row, index_t count, index_t before) {
    using Vector = Simd<T, Lanes>;
    const SourceRow<T, N> source = row;  // a copy that stores to `out` cannot alias
    Vector weights[N + 1];
#pragma GCC unroll 4
    for (int k = 0; k <= N; ++k) weights[k] = Vector::broadcast(scalars[k]);
    const auto finish = [out, base](index_t i, const Vector& result) {
      (base != nullptr ? Vector::load(base + i) + result : result).store(out + i);
    };

    const Vector zero = Vector::broadcast(nothing);
    const T* const at = source.data;
    Vector side = weigh<Used / 2>(weights + 1, at, source, zero);
    const Vector first_left = before == 0 ? slide<Lanes - 1>(side, side)
                                          : weigh<Used / 2>(weights + 1, at - 1, source, zero);
    Vector left_and_centre = first_left + weigh<Used & rings>(weights, at, source, zero);
    index_t i = Lanes;
    for (; i < count; i += Lanes) {
      const Vector next_side = weigh<Used / 2>(weights + 1, at + i, source, zero);
      const Vector next_centre = weigh<Used & rings>(weights, at + i, source, zero);
      finish(i - Lanes, left_and_centre + slide<1>(side, next_side));
      left_and_centre = slide<Lanes - 1>(side, next_side) + next_centre;
      side = next_side;
    }
    finish(i - Lanes,
           left_and_centre + weigh<Used / 2>(weights + 1, at + i - Lanes + 1, source, zero));
  }

  template <unsigned... Used>
  static VectorLoop vector_loop_for(unsigned used, std::integer_sequence<unsigned, Used...>) {
    static constexpr VectorLoop loops[] = {nullptr, &vector_loop<Used + 1>...};
    return loops[used];
  }

  /// The sum of weights_[k + Shift] * ring_k over k >= K.
  template <int Shift, int K = 0>
  T weigh_column(const T* at, const SourceRow<T, N>& source) const {
    T sum{};
    if ((used_ >> (K + Shift) & 1U) != 0) {
      sum = weights_[K + Shift] * ring_sum<T, K>(at, source.strides);
    }
    if constexpr (K + 1 < N) sum += weigh_column<Shift, K + 1>(at, source);
    return sum;
  }

  [[gnu::noinline]] void scalar_loop(T* out, const T* base, const SourceRow<T, N>& source,
                                     index_t begin, index_t end, index_t before) const {
    T left = weigh_column<1>(source.data + begin - before, source);
    T side = weigh_column<1>(source.data + begin, source);
    for (index_t i = begin; i < end; ++i) {
      const T right = weigh_column<1>(source.data + i + 1, source);
      const T result = left + weigh_column<0>(source.data + i, source) + right;
      out[i] = base != nullptr ? base[i] + result : result;
      left = std::exchange(side, right);
    }
  }

  Weights weights_;
  T nothing_ = hidden_negative_zero<T>();
  unsigned used_ = 0;  // bit k: weight k is not zero
  VectorLoop vector_loop_ = nullptr;
};

}  // namespace hta::detail
