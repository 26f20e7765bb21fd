#pragma once

#include <cblas.h>
#include <hta/linalg.hpp>
#include <string>
#include <vector>

#include "peers.hpp"

// A tall matrix A: least squares, the SVD, A X ("apply") and transpose(A) Y ("project").

namespace tall {

using hta::index_t;

inline bool has(const std::string& operation) {
  return operation == "lstsq" || operation == "svd" || operation == "apply" ||
         operation == "project";
}

struct Problem {
  std::string operation;
  index_t rows;
  index_t columns;
  index_t sides;
};

/// In the library's own tilings.
class Ours {
 public:
  Ours(hta::Context& ctx, const Problem& p)
      : operation_(p.operation),
        a_(ctx, {p.rows, p.columns}),
        x_(ctx, {p.columns, p.sides}),
        y_(ctx, {p.rows, p.sides}) {
    for (hta::HTA<double, 2>* each : {&a_, &x_, &y_}) hta::random_uniform(*each, each->size());
  }

  void run() {
    if (operation_ == "lstsq") hta::lstsq(a_, y_);
    if (operation_ == "svd") hta::svd(a_);
    if (operation_ == "apply") y_ = hta::matmul(a_, x_);
    if (operation_ == "project") x_ = hta::matmul(hta::transpose(a_), y_);
  }

 private:
  std::string operation_;
  hta::HTA<double, 2> a_;
  hta::HTA<double, 2> x_;
  hta::HTA<double, 2> y_;
};

/// In huge pages. LAPACK's matrices are by columns, and may be destroyed; the products' are by
/// rows.
class Peer {
 public:
  explicit Peer(const Problem& p)
      : operation_(p.operation),
        m_(static_cast<int>(p.rows)),
        n_(static_cast<int>(p.columns)),
        k_(static_cast<int>(p.sides)),
        a_(peers::allocate(p.rows * p.columns, true)),
        x_(peers::allocate(p.columns * (p.sides + p.columns + 1), true)),
        y_(peers::allocate(p.rows * (operation_ == "svd" ? p.columns : p.sides), true)) {}

  void prepare() {
    const auto fill = [](double* values, index_t count) {
      for (index_t k = 0; k < count; ++k) values[k] = lu::random_entry(count % 1000, k);
    };
    fill(a_.get(), index_t{m_} * n_);
    fill(x_.get(), index_t{n_} * k_);
    fill(y_.get(), index_t{m_} * (operation_ == "svd" ? n_ : k_));
  }

  void run() {
    LAPACKE_set_nancheck(0);
    int info = 0;
    if (operation_ == "lstsq") {
      info = LAPACKE_dgels(LAPACK_COL_MAJOR, 'N', m_, n_, k_, a_.get(), m_, y_.get(), m_);
    } else if (operation_ == "svd") {
      info = LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'S', m_, n_, a_.get(), m_, x_.get(), y_.get(), m_,
                            x_.get() + n_, n_);
    } else {
      multiply(operation_ == "project");
    }
    if (info != 0) hta::detail::fail("the peer failed with info ", info);
  }

 private:
  void multiply(bool transposed) {
    const CBLAS_TRANSPOSE how = transposed ? CblasTrans : CblasNoTrans;
    const double* in = (transposed ? y_ : x_).get();
    double* out = (transposed ? x_ : y_).get();
    if (k_ == 1) return cblas_dgemv(CblasRowMajor, how, m_, n_, 1, a_.get(), n_, in, 1, 0, out, 1);
    cblas_dgemm(CblasRowMajor, how, CblasNoTrans, transposed ? n_ : m_, k_, transposed ? m_ : n_, 1,
                a_.get(), n_, in, k_, 0, out, k_);
  }

  std::string operation_;
  int m_;
  int n_;
  int k_;
  peers::Memory a_;
  peers::Memory x_;
  peers::Memory y_;
};

}  // namespace tall
