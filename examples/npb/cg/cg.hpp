#pragma once

#include <hta/sparse.hpp>

namespace cg {

inline constexpr int steps_per_solve = 25;

struct Estimate {
  double zeta;
  double residual;
};

/// One step of inverse iteration: x moves towards an eigenvector of A + shift I, and zeta towards
/// its eigenvalue.
inline Estimate inverse_iteration(const hta::SparseHTA<double>& A, double shift,
                                  hta::HTA<double, 1>& x) {
  auto z = hta::like(x);
  const auto solve =
      hta::conjugate_gradient(A, x, z, {.tolerance = 0, .max_iterations = steps_per_solve});
  const auto zeta = shift + 1.0 / hta::dot(x, z);
  const auto residual = solve.residual * hta::norm2(x);
  x = z / hta::norm2(z);
  return {zeta.get(), residual.get()};
}

}  // namespace cg
