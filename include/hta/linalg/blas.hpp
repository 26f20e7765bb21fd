#pragma once

#include <algorithm>
#include <bit>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "hta/core/error.hpp"
#include "hta/linalg/blas_resources.hpp"
#include "hta/linalg/matrix_ref.hpp"

// BLAS and LAPACK are called by their Fortran symbols, which every vendor has. Those are declared
// under names of our own, so that they need no header and clash with none of the user's.

namespace hta::detail {

/// They take integers by address, so where the low bytes come first this suits both their widths.
using BlasInt = std::conditional_t<std::endian::native == std::endian::little, std::int64_t, int>;

#define HTA_GEMM(T, symbol)                                                                     \
  void fortran_gemm(const char*, const char*, const BlasInt*, const BlasInt*, const BlasInt*,   \
                    const T*, const T*, const BlasInt*, const T*, const BlasInt*, const T*, T*, \
                    const BlasInt*, std::size_t, std::size_t) __asm__(symbol)
HTA_GEMM(float, "sgemm_");
HTA_GEMM(double, "dgemm_");
HTA_GEMM(std::complex<float>, "cgemm_");
HTA_GEMM(std::complex<double>, "zgemm_");
#undef HTA_GEMM

inline BlasInt to_blas_int(index_t value) {
  if (value > std::numeric_limits<int>::max()) {
    fail("a tile's extent or stride of ", value, " is more than BLAS can index");
  }
  return static_cast<BlasInt>(value);
}

/// Whether BLAS can take the matrix untransposed. For a single row or column the answer follows
/// from the shape alone, so a tile and a packed copy of it make the same call.
template <class T>
bool is_column_major(const MatrixRef<T>& matrix) {
  if (matrix.rows == 1) return matrix.columns == 1 || matrix.column_stride >= 1;
  return matrix.columns > 1 && matrix.row_stride == 1 && matrix.column_stride >= matrix.rows;
}

template <class T>
BlasInt leading_dimension(const MatrixRef<T>& column_major) {
  return to_blas_int(column_major.columns == 1 ? column_major.rows : column_major.column_stride);
}

/// An input as BLAS wants it. It is copied if it has no contiguous direction, or must be conjugated
/// but not transposed.
template <class T>
class BlasInput {
 public:
  explicit BlasInput(MatrixRef<const T> matrix) {
    const bool conjugated = BlasComplex<T> && matrix.conjugated;
    const bool by_columns = is_column_major(matrix);
    if (by_columns && !conjugated) {
      stored_ = matrix;
    } else if (!by_columns && is_column_major(matrix.transposed())) {
      stored_ = matrix.transposed();
      operation_ = conjugated ? 'C' : 'T';
    } else {
      copy_.resize(matrix.rows * matrix.columns);
      const auto packed = MatrixRef<T>::by_columns(copy_.data(), matrix.rows, matrix.columns);
      copy_matrix(matrix, packed);
      stored_ = packed;
    }
  }

  const T* data() const { return stored_.data; }
  BlasInt leading() const { return leading_dimension(stored_); }
  const char* operation() const { return &operation_; }

 private:
  std::vector<T> copy_;
  MatrixRef<const T> stored_;
  char operation_ = 'N';
};

template <BlasScalar T>
void column_major_gemm(T alpha, MatrixIn<T> left, MatrixIn<T> right, T beta, MatrixRef<T> c) {
  const BlasInput<T> a(left);
  const BlasInput<T> b(right);
  const BlasInt sizes[]{to_blas_int(c.rows), to_blas_int(c.columns), to_blas_int(left.columns)};
  const BlasInt leading[]{a.leading(), b.leading(), leading_dimension(c)};
  const BlasCall admitted;
  fortran_gemm(a.operation(), b.operation(), &sizes[0], &sizes[1], &sizes[2], &alpha, a.data(),
               &leading[0], b.data(), &leading[1], &beta, c.data, &leading[2], 1, 1);
}

/// c = alpha a b + beta c by BLAS, for any strides and any extents, zero included. A beta of
/// zero ignores the old c. The caller holds a SingleThreadedBlas.
template <BlasScalar T>
void blas_gemm(std::type_identity_t<T> alpha, MatrixIn<T> a, MatrixIn<T> b,
               std::type_identity_t<T> beta, MatrixRef<T> c) {
  if (c.empty()) return;
  if (a.columns == 0) {
    scale_matrix(beta, c);
  } else if (is_column_major(c)) {
    column_major_gemm(alpha, a, b, beta, c);
  } else if (is_column_major(c.transposed())) {
    column_major_gemm(alpha, b.transposed(), a.transposed(), beta, c.transposed());
  } else {
    std::vector<T> copy(c.rows * c.columns);
    const auto packed = MatrixRef<T>::by_columns(copy.data(), c.rows, c.columns);
    copy_matrix(c, packed);
    column_major_gemm(alpha, a, b, beta, packed);
    copy_matrix(packed, c);
  }
}

}  // namespace hta::detail
