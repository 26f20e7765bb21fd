#pragma once

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include <cstddef>

#include "hta/executor/executor.hpp"

namespace hta {
namespace detail {

struct MpiTuning {
  /// A long message goes in chunks of this size, because MPI counts are `int`, and so that
  /// a rank without memory for it can take it in a little at a time. At least `head_bytes`.
  std::size_t chunk_bytes = std::size_t{4} << 20;
  /// No send finishes before its receive starts, which exposes reliance on buffering.
  bool synchronous = false;
  /// Short messages within a node go through shared memory.
  bool mailboxes = true;
};

Executor mpi_executor(MPI_Comm comm, const ExecutorOptions& options, const MpiTuning& tuning);

bool under_launcher();

}  // namespace detail

/// The ranks of a duplicate of `comm`, with oneTBB inside each. Collective.
inline Executor mpi_executor(MPI_Comm comm, const ExecutorOptions& options = {}) {
  return detail::mpi_executor(comm, options, {});
}

/// All ranks of the job. Starts MPI if nobody has.
inline Executor mpi_executor(const ExecutorOptions& options = {}) {
  return mpi_executor(MPI_COMM_WORLD, options);
}

/// MPI under a launcher, otherwise oneTBB. HTA_EXECUTOR (serial, tbb or mpi) overrides that, and
/// HTA_THREADS sets the threads unless `options` does.
Executor default_executor(ExecutorOptions options = {});

}  // namespace hta
