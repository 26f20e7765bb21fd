#include "common/job.hpp"

#include <mpi.h>

namespace example {
namespace {

bool mpi_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

double combined(double value, MPI_Op operation) {
  if (mpi_started()) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
  return value;
}

}  // namespace

double job_sum(double value) { return combined(value, MPI_SUM); }

double job_max(double value) { return combined(value, MPI_MAX); }

int ranks_on_this_machine() {
  int count = 1;
  if (!mpi_started()) return count;
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &count);
  MPI_Comm_free(&machine);
  return count;
}

void agree(Failure& failure) {
  if (!mpi_started()) return;
  struct {
    double time;
    int rank;
  } first{failure.time, 0};
  MPI_Comm_rank(MPI_COMM_WORLD, &first.rank);
  MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD);
  int header[2] = {failure.exit_code, static_cast<int>(failure.cause.size())};
  MPI_Bcast(header, 2, MPI_INT, first.rank, MPI_COMM_WORLD);
  failure.exit_code = header[0];
  failure.cause.resize(header[1]);
  MPI_Bcast(failure.cause.data(), header[1], MPI_CHAR, first.rank, MPI_COMM_WORLD);
}

}  // namespace example
