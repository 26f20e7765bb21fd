#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <vector>

#include "hta/linalg/blas.hpp"

// The two LAPACK drivers that we call, on square matrices stored by columns.

namespace hta::detail {

#define HTA_LAPACK(T, R, gesdd_symbol, heevd_symbol, ...)                                      \
  void lapack_gesdd(const char*, const BlasInt*, const BlasInt*, T*, const BlasInt*, R*, T*,   \
                    const BlasInt*, T*, const BlasInt*, T*, const BlasInt*,                    \
                    __VA_OPT__(R*, ) BlasInt*, BlasInt*, std::size_t) __asm__(gesdd_symbol);   \
  void lapack_heevd(const char*, const char*, const BlasInt*, T*, const BlasInt*, R*, T*,      \
                    const BlasInt*, __VA_OPT__(R*, const BlasInt*, ) BlasInt*, const BlasInt*, \
                    BlasInt*, std::size_t, std::size_t) __asm__(heevd_symbol)
HTA_LAPACK(float, float, "sgesdd_", "ssyevd_", );
HTA_LAPACK(double, double, "dgesdd_", "dsyevd_", );
HTA_LAPACK(std::complex<float>, float, "cgesdd_", "cheevd_", complex);
HTA_LAPACK(std::complex<double>, double, "zgesdd_", "zheevd_", complex);
#undef HTA_LAPACK

/// Up to this order, the workspaces have fewer than 2^31 elements.
inline constexpr index_t largest_lapack_order = 20000;

/// Calls `driver(work, its size, info)` to ask for that size, and then to compute. A size that
/// comes back as a float may have been rounded down.
template <class T, class Driver>
void with_workspace(const char* name, const Driver& driver) {
  const SingleThreadedBlas one_thread;
  const BlasCall admitted;
  T wanted{};
  BlasInt size = -1;
  BlasInt info = 0;
  driver(&wanted, &size, &info);
  size = to_blas_int(static_cast<index_t>(1.0001 * std::real(wanted)) + 1);
  std::vector<T> work(size);
  driver(work.data(), &size, &info);
  if (info != 0) fail(name, "() did not converge: LAPACK returned ", info);
}

/// Destroys a.
template <BlasScalar T>
void gesdd(MatrixRef<T> a, MatrixRef<T> u, RealPart<T>* s, MatrixRef<T> vh) {
  const BlasInt n = to_blas_int(a.rows);
  std::vector<BlasInt> integers(8 * a.rows);
  std::vector<RealPart<T>> reals(BlasComplex<T> ? a.rows * (5 * a.rows + 7) : 0);
  with_workspace<T>("svd", [&](T* work, const BlasInt* size, BlasInt* info) {
    if constexpr (BlasComplex<T>) {
      lapack_gesdd("S", &n, &n, a.data, &n, s, u.data, &n, vh.data, &n, work, size, reals.data(),
                   integers.data(), info, 1);
    } else {
      lapack_gesdd("S", &n, &n, a.data, &n, s, u.data, &n, vh.data, &n, work, size, integers.data(),
                   info, 1);
    }
  });
}

/// Reads the lower triangle of a, and overwrites a with the eigenvectors.
template <BlasScalar T>
void heevd(MatrixRef<T> a, RealPart<T>* w) {
  const BlasInt n = to_blas_int(a.rows);
  const BlasInt integer_count = 5 * n + 3;
  const BlasInt real_count = BlasComplex<T> ? n * (2 * n + 5) + 1 : 0;
  std::vector<BlasInt> integers(integer_count);
  std::vector<RealPart<T>> reals(real_count);
  with_workspace<T>("eigh", [&](T* work, const BlasInt* size, BlasInt* info) {
    if constexpr (BlasComplex<T>) {
      lapack_heevd("V", "L", &n, a.data, &n, w, work, size, reals.data(), &real_count,
                   integers.data(), &integer_count, info, 1, 1);
    } else {
      lapack_heevd("V", "L", &n, a.data, &n, w, work, size, integers.data(), &integer_count, info,
                   1, 1);
    }
  });
}

}  // namespace hta::detail
