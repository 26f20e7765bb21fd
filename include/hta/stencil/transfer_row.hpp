#pragma once

#include <algorithm>
#include <array>

#include "hta/core/index.hpp"
#include "hta/core/simd.hpp"
#include "hta/stencil/convolve_row.hpp"

namespace hta::detail {

/// Applies a box stencil at the odd points of fine rows.
template <class T, int N, int Lanes = stencil_lanes<T, N>>
class RowCoarsener {
 public:
  explicit RowCoarsener(const std::array<T, N + 1>& weights) : convolver_(weights) {}

  /// out[j] = base[j] + the stencil at fine[2j + 1] for j in [0, count); `base` may be null.
  void operator()(T* out, const T* base, SourceRow<T, N> fine, index_t count) const {
    alignas(64) T all_points[2 * chunk];
    for (index_t first = 0; first < count; first += chunk, fine.data += 2 * chunk) {
      const index_t length = std::min(chunk, count - first);
      convolver_(all_points, nullptr, fine, 2 * length, /*before=*/0);
      keep_odd(out + first, base != nullptr ? base + first : nullptr, all_points, length);
    }
  }

 private:
  static constexpr index_t chunk = 256;

  static void keep_odd(T* out, const T* base, const T* points, index_t count) {
    index_t j = 0;
    if constexpr (Lanes > 1) {
      using Vector = Simd<T, Lanes>;
      for (; j + Lanes <= count; j += Lanes) {
        const Vector odd =
            deinterleave<1>(Vector::load(points + 2 * j), Vector::load(points + 2 * j + Lanes));
        (base != nullptr ? Vector::load(base + j) + odd : odd).store(out + j);
      }
    }
    for (; j < count; ++j)
      out[j] = base != nullptr ? base[j] + points[2 * j + 1] : points[2 * j + 1];
  }

  RowConvolver<T, N, Lanes> convolver_;
};

/// The transpose of `RowCoarsener`. A fine row that is even along k of the other axes lies between
/// 2^k coarse rows. With s their sum,
///   fine[2j + 1] = w[k] s[j],   fine[2j] = w[k + 1] (s[j - 1] + s[j]).
template <class T, int N, int Lanes = stencil_lanes<T, N>>
class RowRefiner {
 public:
  explicit RowRefiner(const std::array<T, N + 1>& weights) : weights_(weights) {}

  /// out[i] = base[i] + fine[parity + i] for i in [0, count); `base` may be null. `coarse` is the
  /// last of the coarse rows, and its first `between` strides lead back to the others.
  void operator()(T* out, const T* base, const SourceRow<T, N>& coarse, int between, index_t parity,
                  index_t count) const {
    Rows rows{{coarse.data}, 1 << between, weights_[between], weights_[between + 1], nothing_};
    for (int axis = 0; axis < std::min(between, N - 1); ++axis) {
      for (int r = 0; r < 1 << axis; ++r) {
        rows.data[r + (1 << axis)] = rows.data[r] - coarse.strides[axis];
      }
    }
    const auto point = [&](index_t i) {
      const T value = rows.fine_point(parity + i);
      out[i] = base != nullptr ? base[i] + value : value;
    };
    index_t i = 0;
    if (parity == 1 && count > 0) point(i++);
    if constexpr (Lanes > 1) {
      if (count - i >= 2 * Lanes && rows.odd_weight != 0 && rows.even_weight != 0) {
        i += vector_loop(out + i, base != nullptr ? base + i : nullptr, rows, parity, count - i);
      }
    }
    for (; i < count; ++i) point(i);
  }

 private:
  struct Rows {
    std::array<const T*, 1 << (N - 1)> data;
    int count;
    T odd_weight;
    T even_weight;
    T nothing;

    template <class Value>
    [[gnu::always_inline]] Value sum(index_t j) const {
      auto total = load_as<Value>(data[0] + j);
#pragma GCC unroll 4
      for (int r = 1; r < 1 << (N - 1); ++r) {
        if (r < count) total = total + load_as<Value>(data[r] + j);
      }
      return total;
    }

    T fine_point(index_t i) const {
      const index_t j = i / 2;
      if (i % 2 == 1) return odd_weight == T{} ? T{} : nothing + odd_weight * sum<T>(j);
      return even_weight == T{} ? T{} : nothing + even_weight * (sum<T>(j - 1) + sum<T>(j));
    }
  };

  /// Starts at fine point 2j and returns how many points it wrote.
  static index_t vector_loop(T* out, const T* base, const Rows rows, index_t j, index_t count) {
    using Vector = Simd<T, Lanes>;
    const auto finish = [out, base](index_t i, const Vector& result) {
      (base != nullptr ? Vector::load(base + i) + result : result).store(out + i);
    };
    const Vector odd_weight = Vector::broadcast(rows.odd_weight);
    const Vector even_weight = Vector::broadcast(rows.even_weight);
    const Vector zero = Vector::broadcast(rows.nothing);
    Vector previous = Vector::broadcast(rows.template sum<T>(j - 1));
    index_t i = 0;
    for (; i + 2 * Lanes <= count; i += 2 * Lanes, j += Lanes) {
      const auto sum = rows.template sum<Vector>(j);
      const Vector even = zero + even_weight * (slide<Lanes - 1>(previous, sum) + sum);
      const Vector odd = zero + odd_weight * sum;
      finish(i, interleave<0>(even, odd));
      finish(i + Lanes, interleave<1>(even, odd));
      previous = sum;
    }
    return i;
  }

  std::array<T, N + 1> weights_;
  /// As in `RowConvolver`: with it, the scalar and the vector loop round alike.
  T nothing_ = hidden_negative_zero<T>();
};

}  // namespace hta::detail
