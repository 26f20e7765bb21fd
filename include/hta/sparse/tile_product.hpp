#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "hta/core/index.hpp"
#include "hta/core/simd.hpp"
#include "hta/sparse/sparse_tile.hpp"

namespace hta::detail {

/// The vector width of the product. One lane is the portable path, which takes any number type.
template <class T>
inline constexpr int product_lanes = std::is_same_v<T, float> || std::is_same_v<T, double>
                                         ? std::min(simd_lanes<T>, SparseTile<T>::slice_rows)
                                         : 1;

template <class T>
T entry_product(const T& a, const T& b) {
  return a * b;
}

/// Spares the standard product's recovery of infinities, a branch per entry.
template <class Real>
std::complex<Real> entry_product(const std::complex<Real>& a, const std::complex<Real>& b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// Eight running sums of `values[i] * x[columns[i]]`, in vectors of `Lanes`.
template <class T, int Lanes>
class SliceSums {
 public:
  static constexpr int count = SparseTile<T>::slice_rows;

  [[gnu::always_inline]] void add(const T* values, const std::uint16_t* columns, const T* x) {
    // The matrix streams from memory and is used once; the hardware's prefetch stops at each page.
    __builtin_prefetch(values + 2048 / sizeof(T), 0, 0);
    __builtin_prefetch(columns + 256, 0, 0);
#pragma GCC unroll 8
    for (Part& part : parts_) {
      if constexpr (Lanes == 1) {
        part += entry_product(*values, x[*columns]);
      } else {
        part = part + Part::load(values) * gather(x, columns, std::make_index_sequence<Lanes>{});
      }
      values += Lanes;
      columns += Lanes;
    }
  }

  [[gnu::always_inline]] T operator[](int i) const {
    if constexpr (Lanes == 1) {
      return parts_[i];
    } else {
      return parts_[i / Lanes][i % Lanes];
    }
  }

 private:
  using Part = std::conditional_t<Lanes == 1, T, Simd<T, Lanes>>;

  /// Separate loads: gather instructions are slower on AMD's processors and on patched Intel ones.
  template <std::size_t... Lane>
  [[gnu::always_inline]] static Part gather(const T* x, const std::uint16_t* columns,
                                            std::index_sequence<Lane...> /*lanes*/) {
    return {typename Part::Native{x[columns[Lane]]...}};
  }

  std::array<Part, count / Lanes> parts_{};
};

/// y += tile * x, where `x` and `y` start at the corner of the tile's bounds. Every caller runs
/// this one compiled loop, so a product rounds alike wherever it is computed.
template <class T, int Lanes = product_lanes<T>>
[[gnu::noinline]] void add_tile_product(const SparseTile<T>& tile, const T* x, T* y) {
  constexpr int step = SparseTile<T>::slice_rows;
  const T* values = tile.values();
  const std::uint16_t* columns = tile.columns();
  const std::uint16_t* rows = tile.rows();
  for (const auto& group : tile.groups()) {
    const T* const source = x + group.corner[1];
    T* const target = y + group.corner[0];
    const int length = group.length;
    int remaining = group.rows;
    for (; remaining >= step; remaining -= step, rows += step) {
      SliceSums<T, Lanes> sums;
      for (int k = 0; k < length; ++k, values += step, columns += step) {
        sums.add(values, columns, source);
      }
      __builtin_prefetch(rows + 128, 0, 0);
#pragma GCC unroll 8
      for (int i = 0; i < step; ++i) target[rows[i]] += sums[i];
    }
    // Rows that share their length with too few others, the very long ones above all, are
    // vectorised along the row.
    for (; remaining > 0; --remaining, ++rows) {
      SliceSums<T, Lanes> sums;
      int k = length;
      for (; k >= step; k -= step, values += step, columns += step) {
        sums.add(values, columns, source);
      }
      T sum =
          ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
      for (; k > 0; --k, ++values, ++columns) sum += entry_product(*values, source[*columns]);
      target[*rows] += sum;
    }
  }
}

}  // namespace hta::detail
