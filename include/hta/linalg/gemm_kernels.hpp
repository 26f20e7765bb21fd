#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <type_traits>

#include "hta/linalg/blas.hpp"
#include "hta/linalg/register_block.hpp"
#include "hta/linalg/scratch.hpp"

namespace hta::detail {

// A kernel multiplies packed operands. An operand of some extent and depth is packed as slivers of
// `height` rows of a, or `width` columns of b, the last one narrower; a sliver is stored one step
// of depth after another. Kernels are fastest when c's columns are contiguous.

/// Copies a few rows into a sliver of `height`, with zeros below them.
template <class T>
void pad_sliver(MatrixIn<T> rows, index_t height, T* sliver) {
  std::fill_n(sliver, height * rows.columns, T(0));
  copy_matrix(rows, MatrixRef<T>{sliver, rows.rows, rows.columns, 1, height});
}

/// OpenBLAS, for every type and processor.
template <class T>
struct BlasKernel {
  static constexpr int height = 1;
  static constexpr int width = 1;

  static void multiply(T alpha, const T* a, const T* b, index_t depth, bool overwrite,
                       MatrixRef<T> c) {
    blas_gemm(alpha, MatrixRef<const T>::by_rows(a, c.rows, depth),
              MatrixRef<const T>::by_columns(b, depth, c.columns), overwrite ? T(0) : T(1), c);
  }
};

/// Our own kernel for real types. It works on the shared packed operands as they are, whereas
/// OpenBLAS packs them again in every call.
template <class T, int Lanes = simd_lanes<T>>
struct SimdKernel {
  static constexpr int lanes = Lanes;
  static constexpr int height = 3 * Lanes;
  static constexpr int width = sizeof(T) * Lanes == 64 ? 8 : 4;  // 32 or 16 vector registers

  static void multiply(T alpha, const T* a, const T* b, index_t depth, bool overwrite,
                       MatrixRef<T> c) {
    const index_t whole = c.columns / width * width;
    multiply_columns(alpha, a, b, depth, overwrite, c.column_range(0, whole));
    if (whole == c.columns) return;
    const Scratch<T> last(width * depth);
    pad_sliver(MatrixRef<const T>::by_columns(b + whole * depth, c.columns - whole, depth), width,
               last.data());
    multiply_columns(alpha, a, last.data(), depth, overwrite, c.column_range(whole, c.columns));
  }

 private:
  /// A sliver of a stays in the first-level cache while a block of b streams from the second.
  static void multiply_columns(T alpha, const T* a, const T* b, index_t depth, bool overwrite,
                               const MatrixRef<T>& c) {
    constexpr index_t widest = 1024 / sizeof(T);
    if (c.empty()) return;
    const index_t block = round_up(ceil_div(c.columns, ceil_div(c.columns, widest)), width);
    for (index_t j = 0; j < c.columns; j += block) {
      for (index_t i = 0; i < c.rows; i += height) {
        const auto strip =
            c.block(i, j, std::min<index_t>(height, c.rows - i), std::min(block, c.columns - j));
        const auto run = strip.rows > 2 * Lanes ? multiply_strip<3>
                         : strip.rows > Lanes   ? multiply_strip<2>
                                                : multiply_strip<1>;
        run(alpha, a + i * depth, b + j * depth, depth, overwrite, strip);
      }
    }
  }

  template <int Vectors>
  static void multiply_strip(T alpha, const T* a, const T* b, index_t depth, bool overwrite,
                             const MatrixRef<T>& c) {
    constexpr index_t rows = index_t{Vectors} * Lanes;
    std::optional<Scratch<T>> taller;
    if (c.rows < rows) {
      pad_sliver(MatrixRef<const T>::by_columns(a, c.rows, depth), rows,
                 taller.emplace(rows * depth).data());
      a = taller->data();
    }
    index_t j = 0;
    if (c.rows == rows && c.row_stride == 1) {
      for (; j + width <= c.columns; j += width) {
        multiply_block<Vectors>(alpha, a, b + j * depth, depth, overwrite, &c(0, j),
                                c.column_stride);
      }
    }
    // Ragged and strided blocks go through a copy, so that they are rounded like the others.
    for (; j < c.columns; j += width) {
      std::array<T, rows * width> copy{};
      const auto edge = c.column_range(j, std::min(j + width, c.columns));
      const MatrixRef<T> padded{copy.data(), edge.rows, edge.columns, 1, rows};
      if (!overwrite) copy_matrix(edge, padded);
      multiply_block<Vectors>(alpha, a, b + j * depth, depth, overwrite, copy.data(), rows);
      copy_matrix(padded, edge);
    }
  }

  template <int Vectors>
  [[gnu::noinline]] static void multiply_block(T alpha, const T* a, const T* b, index_t depth,
                                               bool overwrite, T* c, index_t stride) {
#pragma GCC unroll 8
    for (index_t j = 0; j < width; ++j) {
      __builtin_prefetch(c + j * stride);
      if constexpr (width == 8 && Vectors == 3) __builtin_prefetch(c + j * stride + Lanes);
      __builtin_prefetch(c + j * stride + index_t{Vectors} * Lanes - 1);
    }
    RegisterBlock<T, Lanes, Vectors, width> block;
    block.accumulate(a, b, depth);
    block.store(alpha, overwrite, c, stride);
  }
};

/// OpenBLAS picks its instructions at run time, so it stays unless the program is compiled for a
/// processor with wide fused multiply-adds.
#if defined(__AVX2__) && defined(__FMA__)
template <class T>
using DefaultKernel = std::conditional_t<BlasReal<T>, SimdKernel<T>, BlasKernel<T>>;
#else
template <class T>
using DefaultKernel = BlasKernel<T>;
#endif

}  // namespace hta::detail
