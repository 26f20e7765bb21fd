#pragma once

#include <mutex>

// Tasks are the parallelism, and BLAS's own threads would change a result's bits. Each vendor has
// its own way to turn them off. What the program has not linked is null.

namespace hta::detail {

[[gnu::weak]] int openblas_parallel() __asm__("openblas_get_parallel");
[[gnu::weak]] int openblas_threads() __asm__("openblas_get_num_threads");
[[gnu::weak]] void set_openblas_threads(int count) __asm__("openblas_set_num_threads");
[[gnu::weak]] int openmp_threads() __asm__("omp_get_max_threads");
[[gnu::weak]] void set_openmp_threads(int count) __asm__("omp_set_num_threads");
[[gnu::weak]] int exchange_mkl_threads(int count) __asm__("MKL_Set_Num_Threads_Local");

enum class OpenBlas { other = -1, serial, pthread, openmp };

inline OpenBlas openblas_build() {
  if (openblas_parallel != nullptr) return static_cast<OpenBlas>(openblas_parallel());
  // A static library brings only the members that something else needs.
  return set_openblas_threads != nullptr ? OpenBlas::pthread : OpenBlas::other;
}

/// Keeps OpenBLAS's pthread build on one thread while any guard lives, then gives the program its
/// own count back. That is one setting for the whole process, so the guards of all contexts share
/// one count.
class SingleThreadedBlas {
 public:
  SingleThreadedBlas() {
    if (!needed()) return;
    const std::lock_guard lock(users().mutex);
    if (users().count++ > 0) return;
    users().program_threads = openblas_threads();
    set_openblas_threads(1);
  }

  ~SingleThreadedBlas() {
    if (!needed()) return;
    const std::lock_guard lock(users().mutex);
    if (--users().count == 0) set_openblas_threads(users().program_threads);
  }

  SingleThreadedBlas(const SingleThreadedBlas&) = delete;
  SingleThreadedBlas& operator=(const SingleThreadedBlas&) = delete;

 private:
  struct Users {
    std::mutex mutex;
    int count = 0;
    int program_threads = 1;
  };

  static bool needed() {
    return openblas_build() == OpenBlas::pthread && openblas_threads != nullptr;
  }

  static Users& users() {
    static Users shared;
    return shared;
  }
};

/// The same for MKL, and for any BLAS on OpenMP, which have a count for each calling thread.
class OneThreadHere {
 public:
  OneThreadHere() {
    if (exchange_mkl_threads != nullptr) mkl_ = exchange_mkl_threads(1);
    if (openmp_threads == nullptr || set_openmp_threads == nullptr) return;
    openmp_ = openmp_threads();
    set_openmp_threads(1);
  }

  ~OneThreadHere() {
    if (exchange_mkl_threads != nullptr) exchange_mkl_threads(mkl_);
    if (openmp_ > 0) set_openmp_threads(openmp_);
  }

  OneThreadHere(const OneThreadHere&) = delete;
  OneThreadHere& operator=(const OneThreadHere&) = delete;

 private:
  int mkl_ = 0;
  int openmp_ = 0;
};

}  // namespace hta::detail
