// Solves a system on 2 ranks, with hta::mpi and hta::linalg.

#include <hta/hta.hpp>
#include <hta/linalg.hpp>
#include <hta/mpi.hpp>

int main() {
  hta::Context ctx(hta::mpi_executor());
  constexpr hta::index_t n = 60;
  hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({n, n}, {16, 16}));
  hta::HTA<double, 2> B(ctx, hta::Tiling<2>::by_size({n, 1}, {16, 1}));

  // Ones, and n on the anti-diagonal: each row adds up to 2n - 1.
  hta::generate(A, [](hta::Index<2> i) { return i[0] + i[1] == n - 1 ? 1.0 * n : 1.0; });
  B = 2.0 * n - 1;
  const auto pivots = hta::lu_factor(A);
  hta::lu_solve(A, pivots, B);

  return ctx.ranks() == 2 && hta::max(hta::abs(B - 1.0)).get() < 1e-12 ? 0 : 1;
}
