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

/// BLAS, for every type and processor.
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
/// BLAS packs them again in every call.
template <class T, int Lanes = simd_lanes<T>>
struct SimdKernel {
  static constexpr int lanes = Lanes;
  static constexpr int height = 3 * Lanes;
  static constexpr int width =
      sizeof(T) * Lanes == 64 || (Lanes == simd_lanes<T> && simd_registers == 32) ? 8 : 4;

  /// A block of a stays in the second-level cache, and one sliver of b after another in the first.
  static void multiply(T alpha, const T* a, const T* b, index_t depth, bool overwrite,
                       MatrixRef<T> c) {
    constexpr index_t tallest = 1536 / sizeof(T);
    if (c.empty()) return;
    const Slivers rows(a, c.rows, depth, height, Lanes);
    const Slivers columns(b, c.columns, depth, width, width);
    const index_t block = round_up(ceil_div(c.rows, ceil_div(c.rows, tallest)), height);
    const index_t share = width * depth / (block / height);
    const index_t pace = width * stage / (block / height);
    for (index_t top = 0; top < c.rows; top += block) {
      const index_t bottom = std::min(top + block, c.rows);
      for (index_t j = 0; j < c.columns; j += width) {
        const T* sliver = columns.at(j);
        const T* next = j + width < c.columns ? columns.at(j + width) : sliver;
        index_t i = top;
        if (c.row_stride == 1 && j + width <= c.columns) {
          for (; i + height <= bottom; i += height, next += share) {
            multiply_block<3>(alpha, a + i * depth, sliver, depth, overwrite, &c(i, j),
                              c.column_stride, next, pace);
          }
        }
        for (; i < bottom; i += height) {
          multiply_edge(alpha, rows.at(i), sliver, depth, overwrite,
                        c.block(i, j, std::min<index_t>(height, bottom - i),
                                std::min<index_t>(width, c.columns - j)));
        }
      }
    }
  }

 private:
  /// Steps of depth between prefetches.
  static constexpr index_t stage = 4;

  /// A packed operand whose last sliver is padded, in a copy, to a multiple of `unit`.
  class Slivers {
   public:
    Slivers(const T* packed, index_t extent, index_t depth, index_t size, index_t unit)
        : packed_(packed), depth_(depth), last_(extent / size * size) {
      const index_t rest = extent - last_;
      if (rest % unit == 0) return;
      const index_t padded = round_up(rest, unit);
      pad_sliver(MatrixRef<const T>::by_columns(packed + last_ * depth, rest, depth), padded,
                 copy_.emplace(padded * depth).data());
    }

    const T* at(index_t first) const {
      return first == last_ && copy_ ? copy_->data() : packed_ + first * depth_;
    }

   private:
    const T* packed_;
    index_t depth_;
    index_t last_;
    std::optional<Scratch<T>> copy_;
  };

  /// Ragged and strided blocks go through a copy.
  static void multiply_edge(T alpha, const T* a, const T* b, index_t depth, bool overwrite,
                            const MatrixRef<T>& c) {
    const auto run = c.rows > 2 * Lanes ? multiply_block<3>
                     : c.rows > Lanes   ? multiply_block<2>
                                        : multiply_block<1>;
    if (c.row_stride == 1 && c.rows % Lanes == 0 && c.columns == width) {
      return run(alpha, a, b, depth, overwrite, c.data, c.column_stride, b, 0);
    }
    std::array<T, std::size_t{height} * width> copy{};
    const MatrixRef<T> padded{copy.data(), c.rows, c.columns, 1, height};
    if (!overwrite) copy_matrix(c, padded);
    run(alpha, a, b, depth, overwrite, copy.data(), height, b, 0);
    copy_matrix(padded, c);
  }

  /// Also prefetches c, and from `next` on, `pace` elements for each stage. With 32 registers that
  /// is spread over the depth, since a burst stalls the multiply-adds. With 16, GCC cannot keep
  /// such a loop's operands in registers, so it comes first.
  template <int Vectors>
  [[gnu::noinline]] static void multiply_block(T alpha, const T* a, const T* b, index_t depth,
                                               bool overwrite, T* c, index_t stride, const T* next,
                                               index_t pace) {
    constexpr index_t rows = index_t{Vectors} * Lanes;
    RegisterBlock<T, Lanes, Vectors, width> block;
    const index_t stages = depth / stage;
    if constexpr (width == 8) {
#pragma GCC unroll 1
      for (index_t k = 0; k < stages; ++k, a += stage * rows, b += stage * width) {
        if (k < width) {
          prefetch_run(c + k * stride, rows);
          __builtin_prefetch(c + k * stride + rows - 1);
        }
        __builtin_prefetch(next + k * pace);
        block.accumulate(a, b, stage);
      }
      for (index_t p = 0; p < depth % stage; ++p) block.step(a + p * rows, b + p * width);
    } else {
      prefetch_run(next, stages * pace);
#pragma GCC unroll 4
      for (index_t j = 0; j < width; ++j) {
        __builtin_prefetch(c + j * stride);
        __builtin_prefetch(c + j * stride + rows - 1);
      }
      block.accumulate(a, b, depth);
    }
    block.store(alpha, overwrite, c, stride);
  }
};

/// BLAS picks its instructions at run time, so it stays unless the program is compiled for a
/// processor with vectors of fused multiply-adds.
#if (defined(__AVX2__) && defined(__FMA__)) || defined(__aarch64__)
template <class T>
using DefaultKernel = std::conditional_t<BlasReal<T>, SimdKernel<T>, BlasKernel<T>>;
#else
template <class T>
using DefaultKernel = BlasKernel<T>;
#endif

}  // namespace hta::detail
