#pragma once

#include <cblas.h>
#include <lapacke.h>
#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>
#include <optional>
#include <vector>

#include "lu/problem.hpp"
#include "scalapack/scalapack.hpp"

namespace peers {

struct Free {
  void operator()(double* memory) const { std::free(memory); }
};
using Memory = std::unique_ptr<double[], Free>;

inline Memory allocate(hta::index_t count, bool huge_pages) {
  constexpr hta::index_t huge_page = 2 << 20;
  const auto bytes = hta::detail::round_up(8 * count, huge_page);
  Memory memory(static_cast<double*>(std::aligned_alloc(huge_page, bytes)));
  if (!memory) throw std::bad_alloc();
  if (huge_pages) madvise(memory.get(), bytes, MADV_HUGEPAGE);
  return memory;
}

/// LAPACK on one rank's threads, or ScaLAPACK on several ranks, with the matrices that we factor.
class Peer {
 public:
  /// `tuned` memory has huge pages and a padded leading dimension, as ours has.
  Peer(int n, int ranks, int block, bool tuned) : n_(n), rows_(n), columns_(n), tuned_(tuned) {
    if (ranks > 1) {
      grid_.emplace(ranks, block);
      rows_ = grid_->local_extent(0, n);
      columns_ = grid_->local_extent(1, n);
    }
    leading_ = std::max(rows_, 1) + (tuned ? 8 : 0);
    if (grid_) descriptor_ = grid_->descriptor(n, n, leading_);
    a_ = allocate();
  }

  void fill(double diagonal) {
    for (int j = 0; j < columns_; ++j) {
      for (int i = 0; i < rows_; ++i) {
        const int row = grid_ ? grid_->global_index(0, i) : i;
        const int column = grid_ ? grid_->global_index(1, j) : j;
        a_[i + std::size_t{1} * j * leading_] =
            lu::random_entry(row, column) + (row == column ? diagonal : 0);
      }
    }
  }

  void prepare_product() {
    if (!c_) c_ = allocate();
    std::fill_n(c_.get(), std::size_t{1} * columns_ * leading_, 0.0);
  }

  void lu() {
    std::vector<int> pivots(n_ + (grid_ ? grid_->block : 0));
    int info = 0;
    if (grid_) {
      pdgetrf_(&n_, &n_, a_.get(), &one, &one, descriptor_.data(), pivots.data(), &info);
    } else {
      info = LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n_, n_, a_.get(), leading_, pivots.data());
    }
    if (info != 0) hta::detail::fail("the peer's LU failed with info ", info);
  }

  void cholesky() {
    int info = 0;
    if (grid_) {
      pdpotrf_("L", &n_, a_.get(), &one, &one, descriptor_.data(), &info, 1);
    } else {
      info = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n_, a_.get(), leading_);
    }
    if (info != 0) hta::detail::fail("the peer's Cholesky failed with info ", info);
  }

  void qr() {
    std::vector<double> tau(n_);
    const int size = 512 * (n_ + 512);
    const Memory work = peers::allocate(size, tuned_);
    int info = 0;
    if (grid_) {
      pdgeqrf_(&n_, &n_, a_.get(), &one, &one, descriptor_.data(), tau.data(), work.get(), &size,
               &info);
    } else {
      info = LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, n_, n_, a_.get(), leading_, tau.data(),
                                 work.get(), size);
    }
    if (info != 0) hta::detail::fail("the peer's QR failed with info ", info);
  }

  void matmul() {
    const double alpha = 1;
    const double beta = 0;
    const int* layout = descriptor_.data();
    if (grid_) {
      pdgemm_("N", "N", &n_, &n_, &n_, &alpha, a_.get(), &one, &one, layout, a_.get(), &one, &one,
              layout, &beta, c_.get(), &one, &one, layout);
    } else {
      cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n_, n_, n_, alpha, a_.get(), leading_,
                  a_.get(), leading_, beta, c_.get(), leading_);
    }
  }

 private:
  static constexpr int one = 1;

  Memory allocate() const {
    return peers::allocate((hta::index_t{columns_} + 1) * leading_, tuned_);
  }

  int n_;
  int rows_;
  int columns_;
  int leading_ = 1;
  bool tuned_;
  std::optional<scalapack::Grid> grid_;
  std::array<int, 9> descriptor_{};
  Memory a_;
  Memory c_;
};

}  // namespace peers
