// A plain MPI program that relaxes a periodic grid, with a band of rows on each rank. One loop has
// moved to HTA, in place; the set-up, the memory and the other messages are as they were. Both
// versions of the loop run, and must agree.

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <hta/hta.hpp>
#include <hta/mpi.hpp>
#include <vector>

namespace {

constexpr int rows = 48;  // on each rank
constexpr int columns = 64;
constexpr int sweeps = 20;

/// A rank's rows, between two rows for copies of its neighbours' edges.
struct Band {
  std::vector<double> values = std::vector<double>(std::size_t{rows + 2} * columns);
  double* row(int i) { return &values[static_cast<std::size_t>(i + 1) * columns]; }
};

void relax_by_hand(Band& u, int rank, int ranks) {
  const int up = (rank + ranks - 1) % ranks;
  const int down = (rank + 1) % ranks;
  Band next;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    MPI_Sendrecv(u.row(0), columns, MPI_DOUBLE, up, 0, u.row(rows), columns, MPI_DOUBLE, down, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(u.row(rows - 1), columns, MPI_DOUBLE, down, 1, u.row(-1), columns, MPI_DOUBLE, up,
                 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) {
        next.row(i)[j] =
            0.25 * (u.row(i - 1)[j] + u.row(i + 1)[j] + u.row(i)[(j + columns - 1) % columns] +
                    u.row(i)[(j + 1) % columns]);
      }
    }
    std::swap(u, next);
  }
}

void relax_with_hta(Band& u, hta::Context& ctx) {
  const auto bands = hta::Tiling<2>::by_size({rows * ctx.ranks(), columns}, {rows, columns});
  auto U = hta::wrap(
      ctx, bands, u.row(0), /*strides=*/{columns, 1},
      {.distribution = hta::block({ctx.ranks(), 1}), .overlap = 1, .boundary = hta::periodic});
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    U = hta::convolve(hta::box_stencil<2>(0.0, 0.25), U);
  }
  ctx.wait();  // the memory is the program's again
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  hta::Context ctx(hta::mpi_executor(MPI_COMM_WORLD, {.threads = 1}));

  Band before;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) before.row(i)[j] = (7 * (rank * rows + i) + j * j) % 16;
  }
  Band after = before;
  relax_by_hand(before, rank, ranks);
  relax_with_hta(after, ctx);

  // Twenty quarterings of small integers are exact, in any order.
  int agree = std::equal(before.row(0), before.row(rows), after.row(0)) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &agree, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (rank == 0)
    std::printf("On %d ranks the two loops %s.\n", ranks, agree != 0 ? "agree" : "differ");
  MPI_Finalize();
  return agree != 0 ? 0 : 1;
}
