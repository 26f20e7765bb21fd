// The latency and the bandwidth between two MPI ranks, in seconds and bytes a second.

#include <mpi.h>

#include <cstdio>
#include <vector>

namespace {

double one_way_seconds(int rank, int bytes, int trips) {
  std::vector<char> data(bytes);
  double start = 0;
  for (int trip = -trips; trip < trips; ++trip) {
    if (trip == 0) start = MPI_Wtime();
    for (const int sender : {0, 1}) {
      rank == sender
          ? MPI_Send(data.data(), bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD)
          : MPI_Recv(data.data(), bytes, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  return (MPI_Wtime() - start) / (2 * trips);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  constexpr int large = 1 << 20;
  const double latency = one_way_seconds(rank, 8, 20000);
  const double bandwidth = large / one_way_seconds(rank, large, 200);
  if (rank == 0) std::printf("%g %g\n", latency, bandwidth);
  MPI_Finalize();
}
