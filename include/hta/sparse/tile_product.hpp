#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "hta/core/index.hpp"
#include "hta/core/simd.hpp"
#include "hta/sparse/sparse_tile.hpp"

namespace hta::detail {

/// The vector width of the product: at most 32 bytes, since putting a wider one together from
/// separate loads costs more than it saves. One lane is the portable path, for any number type.
template <class T>
inline constexpr int product_lanes = std::is_same_v<T, float> || std::is_same_v<T, double>
                                         ? std::min(simd_bytes, 32) / static_cast<int>(sizeof(T))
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
    // The matrix streams from memory, and the hardware's own prefetch starts too late.
    __builtin_prefetch(values + 1024 / sizeof(T));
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
    return {typename Part::Native{x[column<Lane>(columns)]...}};
  }

  /// Loads limit the loop, so two neighbouring lanes share one.
  template <std::size_t Lane>
  [[gnu::always_inline]] static std::uint32_t column(const std::uint16_t* columns) {
    std::uint32_t pair = 0;
    std::memcpy(&pair, columns + Lane / 2 * 2, sizeof(pair));
    return (Lane % 2 == 0) == (std::endian::native == std::endian::little) ? pair & 0xffff
                                                                           : pair >> 16;
  }

  std::array<Part, count / Lanes> parts_{};
};

/// y += tile * x, where `x` and `y` start at the corner of the tile's bounds. Every caller runs
/// this one compiled loop, so a product rounds alike wherever it is computed.
template <class T, int Lanes = product_lanes<T>>
[[gnu::noinline]] void add_tile_product(const SparseTile<T>& tile, const T* x, T* y) {
  constexpr int step = SparseTile<T>::slice_rows;
  auto at = tile.start();
  for (const auto& group : tile.groups()) {
    const T* const source = x + group.corner[1];
    T* const target = y + group.corner[0];
    const int length = group.length;
    int remaining = group.rows;
    for (; remaining >= step; remaining -= step, at.rows += step) {
      SliceSums<T, Lanes> sums;
      for (int k = 0; k < length; ++k, at.step(step)) sums.add(at.values, at.columns, source);
      __builtin_prefetch(at.rows + 128);
      __builtin_prefetch(at.columns + 512);
      __builtin_prefetch(at.columns + 544);
      __builtin_prefetch(at.columns + 576);
#pragma GCC unroll 8
      for (int i = 0; i < step; ++i) target[at.rows[i]] += sums[i];
    }
    // Rows that share their length with too few others, the very long ones above all, are
    // vectorised along the row.
    for (; remaining > 0; --remaining) {
      SliceSums<T, Lanes> sums;
      int k = length;
      __builtin_prefetch(at.row_values + 1024 / sizeof(T));
      for (; k >= step; k -= step, at.row_values += step, at.columns += step) {
        __builtin_prefetch(at.columns + 512);
        sums.add(at.row_values, at.columns, source);
      }
      T sum =
          ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]));
      for (; k > 0; --k) sum += entry_product(*at.row_values++, source[*at.columns++]);
      target[*at.rows++] += sum;
    }
  }
}

}  // namespace hta::detail
