#pragma once

#include <cblas.h>

#include <catch2/catch.hpp>
#include <hta/linalg/gemv.hpp>
#include <hta/linalg/getrf.hpp>
#include <hta/linalg/potrf.hpp>
#include <optional>

#include "dense.hpp"

namespace kernel_cases {

using hta::index_t;
using hta::detail::Mask;

enum class Storage { columns, rows, strided };

/// A matrix of type T with gaps between its rows or columns.
template <class T>
struct Stored {
  Stored(const dense::Matrix& values, Storage storage)
      : memory(2 * (values.rows + 1) * (values.columns + 1)),
        ref{memory.data(), values.rows, values.columns, 1, values.rows + 1} {
    if (storage != Storage::columns) {
      ref.column_stride = storage == Storage::rows ? 1 : 2;
      ref.row_stride = ref.column_stride * ref.columns + 1;
    }
    for (index_t i = 0; i < ref.rows; ++i) {
      for (index_t j = 0; j < ref.columns; ++j) ref(i, j) = dense::narrow<T>(values(i, j));
    }
  }

  dense::Matrix values() const {
    return dense::make(ref.rows, ref.columns, [&](index_t i, index_t j) { return ref(i, j); });
  }

  std::vector<T> memory;
  hta::detail::MatrixRef<T> ref;
};

template <class T, class Kernel>
void check_gemm() {
  const hta::detail::SingleThreadedBlas guard;
  int turn = 0;
  for (const auto [m, n, k] : {std::array<index_t, 3>{0, 3, 2},
                               {3, 2, 0},
                               {1, 1, 1},
                               {1, 9, 4},
                               {9, 1, 4},
                               {53, 29, 7},
                               {101, 8, 3},
                               {5, 490, 2},
                               {3, 5, 390}}) {
    const auto a = dense::random<T>(m, k, 1);
    const auto b = dense::random<T>(n, k, 2);
    const auto c = dense::random<T>(m, n, 3);
    const auto product = -2 * (a * adjoint(b));
    for (const Storage storage : {Storage::columns, Storage::rows, Storage::strided}) {
      CAPTURE(m, n, k, storage);
      const Stored<T> left(a, Storage(++turn % 3));
      const Stored<T> right(b, Storage(turn / 3 % 3));
      const auto run = [&](const dense::Matrix& old, T beta, Mask mask) {
        const Stored<T> result(old, storage);
        hta::detail::gemm<T, Kernel>(-2, left.ref, right.ref.adjoint(), beta, result.ref, mask);
        return result.values();
      };
      CHECK(run(NAN * c, 0, {}) == product);
      CHECK(run(c, 3, {}) == product + 3 * c);
      CHECK(run(c, 1, {Mask::Keep::lower}) == c + triangle(product, true, false));
    }
    ++turn;
  }
}

TEST_CASE("every gemm kernel agrees with plain loops") {
  using hta::detail::BlasKernel;
  using hta::detail::SimdKernel;
  check_gemm<double, SimdKernel<double>>();
  check_gemm<float, SimdKernel<float>>();
  check_gemm<double, SimdKernel<double, 8>>();
  check_gemm<double, BlasKernel<double>>();
  check_gemm<float, BlasKernel<float>>();
  check_gemm<std::complex<float>, BlasKernel<std::complex<float>>>();
}

TEMPLATE_TEST_CASE("tile kernels agree with plain loops", "", double, std::complex<float>) {
  using T = TestType;
  const hta::detail::SingleThreadedBlas guard;
  for (const Storage storage : {Storage::columns, Storage::rows}) {
    for (const index_t n : {1, 7, 37, hta::detail::BlasReal<T> ? 259 : 50}) {
      CAPTURE(storage, n);
      const auto a = dense::dominant<T>(n, 4);
      const auto b = dense::random<T>(n, n < 100 ? 27 : 2, 5);
      for (const bool lower : {true, false}) {
        const Stored<T> x(b, storage);
        const bool unit = lower == (storage == Storage::rows);
        hta::detail::trsm(Stored<T>(a, storage).ref, {lower, unit}, x.ref);
        CHECK(dense::solve_residual<T>(triangle(a, lower, unit), x.values(), b) < dense::threshold);
      }
      const auto wide = dense::random<T>(n, n + 2, 6);
      const auto thin = dense::random<T>(n + 2, 2, 7);
      const Stored<T> y({n, 2}, Storage::columns);
      hta::detail::thin_gemm(Stored<T>(wide, storage).ref, Stored<T>(thin, Storage::columns).ref,
                             y.ref);
      CHECK(y.values() == wide * thin);
    }
    const auto a = dense::positive_definite<T>(61, 8);
    const Stored<T> factor(a, storage);
    hta::detail::potrf(factor.ref, 0);
    CHECK(dense::cholesky_residual<T>(a, factor.values()) < dense::threshold);
  }
}

TEST_CASE("the pivot is the first of the largest values, or a NaN") {
  std::vector<double> values(300, 1.0);
  values[140] = -2;
  values[290] = 2;
  CHECK(hta::detail::find_pivot(values.data(), 300) == 140);
  values[299] = -NAN;
  CHECK(hta::detail::find_pivot(values.data(), 300) == 299);
}

TEST_CASE("the program gets its BLAS threads back from the last guard") {
  const int before = openblas_get_num_threads();
  openblas_set_num_threads(2);
  std::optional<hta::detail::SingleThreadedBlas> first(std::in_place);
  std::optional<hta::detail::SingleThreadedBlas> second(std::in_place);
  first.reset();
  CHECK(openblas_get_num_threads() == 1);
  second.reset();
  CHECK(openblas_get_num_threads() == 2);
  openblas_set_num_threads(before);
}

}  // namespace kernel_cases
