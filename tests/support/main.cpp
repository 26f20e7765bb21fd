#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>

#include <cstdlib>

#include "hta/executor/mpi_transport.hpp"

/// HTA_TEST_MPI_SINGLE starts MPI as a plain `MPI_Init` does.
int main(int argc, char** argv) {
  const bool launched =
      std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr || std::getenv("PMI_RANK") != nullptr;
  if (launched) {
    const bool single = std::getenv("HTA_TEST_MPI_SINGLE") != nullptr;
    int granted = 0;
    MPI_Init_thread(&argc, &argv, single ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &granted);
  }
  const int failed = Catch::Session().run(argc, argv);
  if (launched) MPI_Finalize();
  return failed == 0 ? 0 : 1;
}
