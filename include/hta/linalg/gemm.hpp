#pragma once

#include <algorithm>
#include <cstring>

#include "hta/linalg/gemm_kernels.hpp"
#include "hta/linalg/scratch.hpp"

namespace hta::detail {

/// Every kernel's slivers divide this, so packed operands can be cut at its multiples.
inline constexpr index_t sliver_multiple = 48;

/// The deepest product that a kernel is given at once.
inline constexpr index_t max_depth = 384;

/// Packs rows that are contiguous along their extent, reading `source` in memory order.
template <int Height, class T>
void pack_contiguous(MatrixRef<const T> source, T* packed) {
  constexpr index_t distance = 4;
  for (index_t p = 0; p < source.columns && !source.empty(); ++p) {
    const index_t ahead = std::min(p + distance, source.columns - 1);
    prefetch_run(&source(0, ahead), source.rows);
    for (index_t i = 0; i < source.rows; i += Height) {
      prefetch_run(packed + i * source.columns + ahead * Height, Height);
      std::memcpy(packed + i * source.columns + p * Height, &source(i, p), sizeof(T) * Height);
    }
  }
}

template <int Height, class T>
void pack_strided(MatrixRef<const T> source, T* __restrict packed) {
  for (index_t i = 0; i < source.rows; i += Height) {
    const index_t next = std::min(i + Height, source.rows - Height);
    for (index_t p = 0; p < source.columns; ++p, packed += Height) {
      if constexpr (Height > 1) __builtin_prefetch(&source(next + p % Height, p));
#pragma GCC unroll 12
      for (index_t r = 0; r < Height; ++r) packed[r] = source.value(i + r, p);
    }
  }
}

/// Packs `source` as slivers of `Height` rows; see gemm_kernels.hpp.
template <int Height, class T>
void pack_slivers(MatrixIn<T> source, T* packed) {
  const index_t whole = source.rows / Height * Height;
  if (Height > 1 && source.row_stride == 1) {
    pack_contiguous<Height>(source.row_range(0, whole), packed);
  } else {
    pack_strided<Height>(source.row_range(0, whole), packed);
  }
  const auto rest = source.row_range(whole, source.rows);
  if (rest.empty()) return;
  copy_matrix(rest,
              MatrixRef<T>::by_columns(packed + whole * rest.columns, rest.rows, rest.columns));
}

/// One sliver of the full height, whether or not `source` fills it.
template <int Height, class T>
void pack_sliver(MatrixIn<T> source, T* packed) {
  if (source.rows < Height) return pad_sliver(source, Height, packed);
  pack_slivers<Height>(source, packed);
}

/// The inverse of pack_sliver.
template <int Height, class T>
void unpack_sliver(const T* packed, MatrixRef<T> target) {
  if (target.rows == Height && target.row_stride == 1) {
    for (index_t p = 0; p < target.columns; ++p) {
      std::memcpy(&target(0, p), packed + p * Height, sizeof(T) * Height);
    }
  } else {
    copy_matrix(MatrixRef<const T>{packed, target.rows, target.columns, 1, Height}, target);
  }
}

/// Which part of a matrix an update touches: all of it, or the elements (i, j) on one side of the
/// diagonal i - j = `diagonal`, that line included.
struct Mask {
  enum class Keep { all, lower, upper };

  Keep keep = Keep::all;
  index_t diagonal = 0;

  bool contains(index_t i, index_t j) const {
    return keep == Keep::all || (keep == Keep::lower ? i - j >= diagonal : i - j <= diagonal);
  }
  bool touches(index_t rows, index_t columns) const {
    return contains(rows - 1, 0) || contains(0, columns - 1);
  }
  bool covers(index_t rows, index_t columns) const {
    return contains(rows - 1, 0) && contains(0, columns - 1);
  }
  /// The mask as seen from a block that starts at (i, j).
  Mask from(index_t i, index_t j) const { return {keep, diagonal - i + j}; }
  Mask transposed() const {
    if (keep == Keep::all) return *this;
    return {keep == Keep::lower ? Keep::upper : Keep::lower, -diagonal};
  }
};

/// c += alpha a b on the part of c that `mask` keeps, for packed a and b.
template <class T, class Kernel = DefaultKernel<T>>
void multiply_masked(T alpha, const T* a, const T* b, index_t depth, Mask mask, MatrixRef<T> c) {
  if (mask.covers(c.rows, c.columns)) return Kernel::multiply(alpha, a, b, depth, false, c);
  constexpr index_t size = std::max<index_t>(Kernel::height, sliver_multiple / 2);
  const Scratch<T> scratch(size * size);
  for (index_t i = 0; i < c.rows; i += size) {
    for (index_t j = 0; j < c.columns; j += size) {
      const auto block = c.block(i, j, std::min(size, c.rows - i), std::min(size, c.columns - j));
      const Mask local = mask.from(i, j);
      if (!local.touches(block.rows, block.columns)) continue;
      const bool whole = local.covers(block.rows, block.columns);
      const auto product = MatrixRef<T>::by_columns(scratch.data(), block.rows, block.columns);
      Kernel::multiply(alpha, a + i * depth, b + j * depth, depth, !whole, whole ? block : product);
      if (whole) continue;
      for (index_t column = 0; column < block.columns; ++column) {
        for (index_t row = 0; row < block.rows; ++row) {
          if (local.contains(row, column)) block(row, column) += product(row, column);
        }
      }
    }
  }
}

template <class T, class Kernel>
void pack_and_multiply(T alpha, MatrixIn<T> a, MatrixIn<T> b, bool overwrite, Mask mask,
                       MatrixRef<T> c) {
  constexpr index_t block_rows = 2 * sliver_multiple;
  constexpr index_t block_columns = 10 * sliver_multiple;
  const index_t depth = a.columns;
  const Scratch<T> left(std::min(block_rows, c.rows) * depth);
  const Scratch<T> right(std::min(block_columns, c.columns) * depth);
  for (index_t j = 0; j < c.columns; j += block_columns) {
    const index_t columns = std::min(block_columns, c.columns - j);
    pack_slivers<Kernel::width>(b.column_range(j, j + columns).transposed(), right.data());
    for (index_t i = 0; i < c.rows; i += block_rows) {
      const auto block = c.block(i, j, std::min(block_rows, c.rows - i), columns);
      pack_slivers<Kernel::height>(a.row_range(i, i + block.rows), left.data());
      if (overwrite) {
        Kernel::multiply(alpha, left.data(), right.data(), depth, true, block);
      } else {
        multiply_masked<T, Kernel>(alpha, left.data(), right.data(), depth, mask.from(i, j), block);
      }
    }
  }
}

/// c = alpha a b + beta c on the part of c that `mask` keeps, for any strides and extents. A beta
/// of zero ignores the old c; with a mask, beta is one. The caller holds a SingleThreadedBlas.
template <BlasScalar T, class Kernel = DefaultKernel<T>>
void gemm(std::type_identity_t<T> alpha, MatrixIn<T> a, MatrixIn<T> b, std::type_identity_t<T> beta,
          MatrixRef<T> c, Mask mask = {}) {
  if (std::same_as<Kernel, BlasKernel<T>> && mask.keep == Mask::Keep::all) {
    return blas_gemm(alpha, a, b, beta, c);
  }
  if (c.empty()) return;
  if (!is_column_major(c) && is_column_major(c.transposed())) {
    return gemm<T, Kernel>(alpha, b.transposed(), a.transposed(), beta, c.transposed(),
                           mask.transposed());
  }
  if (beta != T(0) || a.columns == 0) scale_matrix(beta, c);
  for (index_t p = 0; p < a.columns; p += max_depth) {
    const index_t end = std::min(p + max_depth, a.columns);
    pack_and_multiply<T, Kernel>(alpha, a.column_range(p, end), b.row_range(p, end),
                                 p == 0 && beta == T(0), mask, c);
  }
}

}  // namespace hta::detail
