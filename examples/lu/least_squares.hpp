#pragma once

#include <algorithm>
#include <cmath>
#include <hta/linalg.hpp>
#include <optional>

#include "common/digest.hpp"
#include "common/program.hpp"
#include "lu/verify.hpp"

// --qr on a matrix that is not square.

namespace lu {

/// How far the residual R is from orthogonal to the columns of A, in roundings: the largest
/// |A^H R| / (epsilon m (|A| |X| + |B|)) for columns scaled to size 1. Overwrites A and R.
template <class T>
double normal_residual(hta::HTA<T, 2>& A, const hta::HTA<T, 2>& X, const hta::HTA<T, 2>& B,
                       hta::HTA<T, 2>& R) {
  const hta::HTA<double, 1> sizes = column_norms(A);
  hta::HTA<T, 2> Y = X;
  hta::scale_rows(Y, hta::gather(sizes));
  A /= hta::broadcast(sizes, A.shape());
  const hta::HTA<double, 1> scale = column_norms(Y) * hta::matrix_norm_inf(A) + column_norms(B);
  R /= hta::broadcast(scale, R.shape());
  Y = hta::matmul(hta::conj(hta::transpose(A)), R);
  return hta::max(column_norms(Y)).get() /
         (epsilon * static_cast<double>(std::max(A.shape()[0], A.shape()[1])));
}

template <class T>
void fit(example::Program& program, hta::Context& ctx, const Settings& settings,
         const Dimensions& dimensions, index_t tile) {
  const index_t m = dimensions.size;
  const index_t n = dimensions.columns;
  const auto longer = static_cast<double>(std::max(m, n));
  const auto shorter = static_cast<double>(std::min(m, n));
  const double records = tile > 0 ? bytes_per_tile / std::pow(tile, 2) : 0;
  program.require_memory((2 * longer + 3 * shorter) *
                             (shorter + 2 * static_cast<double>(dimensions.right_sides)) *
                             (sizeof(T) + records),
                         example::format("a system of %" PRId64 " x %" PRId64, m, n));
  auto A = cyclic_matrix<T>(ctx, {m, n}, tile);
  auto B = cyclic_matrix<T>(ctx, {m, dimensions.right_sides}, tile);
  load_matrix(settings, A);
  load_right_sides(settings, dimensions, A, B);
  program.report("size", m);
  program.report("columns", n);

  std::optional<hta::HTA<T, 2>> X;
  const double seconds = program.timed([&] { X = hta::lstsq(A, B); });
  const double operations =
      (dimensions.complex ? 8 : 2) * shorter * shorter * (longer - shorter / 3);
  program.report("gflops", operations / seconds / 1e9);
  hta::HTA<T, 2> R = B;
  R -= hta::matmul(A, *X);
  program.report("residual_norm", hta::norm2(R).get());
  const Errors errors{X->size() == 0 || m == 0 ? 0 : normal_residual(A, *X, B, R)};
  program.report("residual", errors.residual);
  if (settings.rhs_file.empty() && m > n && n > 0) {
    program.report("forward_error", hta::max(hta::abs(*X - 1)).get());
  }
  program.report("digest", example::digest(*X));
  require_trust(settings, errors, 1);  // lstsq has refused what is singular to working precision.
  if (!settings.output_file.empty()) hta::write_matrix_market(settings.output_file, *X);
}

}  // namespace lu
