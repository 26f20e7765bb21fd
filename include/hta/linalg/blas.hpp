#pragma once

#include <cblas.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "hta/core/error.hpp"
#include "hta/linalg/blas_resources.hpp"
#include "hta/linalg/matrix_ref.hpp"

namespace hta::detail {

inline blasint to_blas_int(index_t value) {
  if (value > std::numeric_limits<blasint>::max()) {
    fail("a tile's extent or stride of ", value, " is more than BLAS can index");
  }
  return static_cast<blasint>(value);
}

/// Whether BLAS can take the matrix untransposed. For a single row or column the answer follows
/// from the shape alone, so a tile and a packed copy of it make the same call.
template <class T>
bool is_column_major(const MatrixRef<T>& matrix) {
  if (matrix.rows == 1) return matrix.columns == 1 || matrix.column_stride >= 1;
  return matrix.columns > 1 && matrix.row_stride == 1 && matrix.column_stride >= matrix.rows;
}

template <class T>
blasint leading_dimension(const MatrixRef<T>& column_major) {
  return to_blas_int(column_major.columns == 1 ? column_major.rows : column_major.column_stride);
}

/// An input as BLAS wants it. Only a matrix with no contiguous direction is copied.
template <class T>
class BlasInput {
 public:
  explicit BlasInput(MatrixRef<const T> matrix) {
    const bool conjugated = BlasComplex<T> && matrix.conjugated;
    if (is_column_major(matrix)) {
      stored_ = matrix;
      operation_ = conjugated ? CblasConjNoTrans : CblasNoTrans;
    } else if (is_column_major(matrix.transposed())) {
      stored_ = matrix.transposed();
      operation_ = conjugated ? CblasConjTrans : CblasTrans;
    } else {
      copy_.resize(matrix.rows * matrix.columns);
      const auto packed = MatrixRef<T>::by_columns(copy_.data(), matrix.rows, matrix.columns);
      copy_matrix(matrix, packed);
      stored_ = packed;
    }
  }

  const T* data() const { return stored_.data; }
  blasint leading() const { return leading_dimension(stored_); }
  CBLAS_TRANSPOSE operation() const { return operation_; }

 private:
  std::vector<T> copy_;
  MatrixRef<const T> stored_;
  CBLAS_TRANSPOSE operation_ = CblasNoTrans;
};

template <BlasScalar T>
void column_major_gemm(T alpha, MatrixIn<T> left, MatrixIn<T> right, T beta, MatrixRef<T> c) {
  const BlasInput<T> a(left);
  const BlasInput<T> b(right);
  const BlasCall admitted;
  const auto call = [&](auto routine, auto alpha_argument, auto beta_argument) {
    routine(CblasColMajor, a.operation(), b.operation(), to_blas_int(c.rows),
            to_blas_int(c.columns), to_blas_int(left.columns), alpha_argument, a.data(),
            a.leading(), b.data(), b.leading(), beta_argument, c.data, leading_dimension(c));
  };
  if constexpr (std::same_as<T, float>) call(cblas_sgemm, alpha, beta);
  if constexpr (std::same_as<T, double>) call(cblas_dgemm, alpha, beta);
  if constexpr (std::same_as<T, std::complex<float>>) call(cblas_cgemm, &alpha, &beta);
  if constexpr (std::same_as<T, std::complex<double>>) call(cblas_zgemm, &alpha, &beta);
}

/// c = alpha a b + beta c by OpenBLAS, for any strides and any extents, zero included. A beta of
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
