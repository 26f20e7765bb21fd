// A ScaLAPACK program that replaces its call of pdgetrf with HTA's LU, on the same memory.

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <hta/linalg.hpp>
#include <hta/mpi.hpp>
#include <vector>

#include "scalapack/scalapack.hpp"

namespace {

constexpr int n = 500;
constexpr int block = 32;

double entry(int i, int j) { return std::fmod(1e4 * std::sin(i * n + j), 1.0); }

/// Does what pdgetrf does: factors `local`, and returns for each local row the row, counted from
/// 1, with which it was swapped.
std::vector<int> factor(const scalapack::Grid& grid, double* local, int leading) {
  hta::Context ctx(hta::mpi_executor(MPI_COMM_WORLD));
  auto A = hta::wrap(ctx, hta::Tiling<2>::by_size({n, n}, {block, block}), local, {1, leading},
                     {.distribution = hta::cyclic({grid.shape[0], grid.shape[1]})});
  const std::vector<hta::index_t> pivots = hta::gather(hta::lu_factor(A));
  ctx.wait();

  std::vector<int> local_pivots(leading + block);
  for (int i = 0; i < grid.local_extent(0, n); ++i) {
    local_pivots[i] = static_cast<int>(pivots[grid.global_index(0, i)]) + 1;
  }
  return local_pivots;
}

/// Solves a system whose solution is 1, 2, 3, ... and returns the largest relative error.
double solve(int ranks) {
  const scalapack::Grid grid(ranks, block);
  const int rows = grid.local_extent(0, n);
  const int columns = grid.local_extent(1, n);
  const int leading = std::max(rows, 1);
  std::vector<double> a(static_cast<std::size_t>(leading) * columns);
  std::vector<double> b(leading);
  for (int i = 0; i < rows; ++i) {
    const int row = grid.global_index(0, i);
    for (int j = 0; j < columns; ++j) a[i + j * leading] = entry(row, grid.global_index(1, j));
    for (int j = 0; j < n; ++j) b[i] += entry(row, j) * (j + 1);
  }

  const std::vector<int> pivots = factor(grid, a.data(), leading);

  const int one = 1;
  int info = 0;
  pdgetrs_("N", &n, &one, a.data(), &one, &one, grid.descriptor(n, n, leading).data(),
           pivots.data(), b.data(), &one, &one, grid.descriptor(n, 1, leading).data(), &info, 1);
  double error = info == 0 ? 0 : INFINITY;
  for (int i = 0; i < rows && grid.place[1] == 0; ++i) {
    const double difference = std::abs(b[i] - (grid.global_index(0, i) + 1)) / n;
    error = std::isnan(difference) ? INFINITY : std::max(error, difference);
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return error;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const double error = solve(ranks);
  if (rank == 0) std::printf("pdgetrs with HTA's factors and pivots: error %.2g\n", error);
  MPI_Finalize();
  return error < 1e-10 ? 0 : 1;
}
