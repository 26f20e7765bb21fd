#pragma once

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <thread>

#include "hta/core/error.hpp"
#include "hta/core/linkage.hpp"
#include "hta/executor/distributed.hpp"
#include "hta/executor/launcher.hpp"
#include "hta/executor/mpi_transport.hpp"
#include "hta/executor/tbb.hpp"

// How MPI is started and ended, and how an executor is chosen.

namespace hta {
namespace detail {

inline bool mpi_started() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

/// `MPI_Finalize` waits for all ranks, which a rank that exits with an error may never see: it
/// gives them a few seconds to end as well, and then leaves without, so that the launcher ends the
/// job. A kernel that calls `exit` leaves at once, since closing its context would wait for itself.
inline void finish_mpi(int status, void* /*unused*/) {
  if (mpi_finished() || Scheduler::called_from_any_task()) return;
  if (status == 0) return void(MPI_Finalize());
  static std::atomic<bool> finished;
  try {
    std::thread([status] {
      std::this_thread::sleep_for(std::chrono::seconds(3));
      if (finished) return;
      std::fflush(nullptr);
      std::_Exit(status);
    }).detach();
  } catch (const std::exception&) {
    return;
  }
  MPI_Finalize();
  finished = true;
}

/// Starts MPI if nobody has, and then also ends it when the process exits.
inline void start_mpi() {
  if (mpi_finished()) fail("MPI has been finalised, and cannot start again");
  if (mpi_started()) return;
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &granted);
  if (on_exit(&finish_mpi, nullptr) != 0) fail("cannot arrange to finalise MPI at exit");
}

/// A launcher that this MPI cannot talk to leaves each of its tasks believing that it is alone.
inline void require_whole_job(const Launch& launch) {
  int ranks = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > 1 || launch.tasks <= 1) return;
  fail("the launcher started ", launch.tasks,
       " tasks, but MPI sees only this one. Use the mpiexec of the MPI that ",
       "the program was built with, or srun with --mpi=pmix or --mpi=pmi2. For tasks that are "
       "meant to be independent, set HTA_EXECUTOR=tbb");
}

/// Collective.
inline int cores_per_rank(MPI_Comm comm, const Launch& launch) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int neighbours = 1;
  int comparison = MPI_UNEQUAL;
  MPI_Comm_size(node, &neighbours);
  MPI_Comm_compare(comm, MPI_COMM_WORLD, &comparison);
  const cpu_set_t own = own_processors();
  List<cpu_set_t> masks;
  insist([&] { masks.resize(neighbours); });
  MPI_Allgather(&own, sizeof(own), MPI_BYTE, masks.data(), sizeof(own), MPI_BYTE, node);
  MPI_Comm_free(&node);
  if (CPU_COUNT(&own) == 0) return std::max(visible_cores() / neighbours, 1);
  const bool others = comparison == MPI_UNEQUAL && launch.local_tasks > neighbours;
  return share_of_processors(own, masks, others ? launch.local_tasks : neighbours,
                             others ? allowed_processors() : 0);
}

HTA_ENTRY Executor mpi_executor(MPI_Comm comm, const ExecutorOptions& options,
                                const MpiTuning& tuning) {
  check_threads(options.threads);
  start_mpi();
  if (comm == MPI_COMM_NULL) fail("mpi_executor() was given MPI_COMM_NULL");
  const Launch launch = find_launch();
  require_whole_job(launch);
  const int cores = cores_per_rank(comm, launch);
  return distributed_executor(make_tbb_pool(options.threads > 0 ? options.threads : cores),
                              std::make_shared<MpiTransport>(comm, tuning));
}

HTA_ENTRY bool under_launcher() { return find_launch().found; }

}  // namespace detail

HTA_ENTRY Executor default_executor(ExecutorOptions options) {
  if (const std::string_view count = detail::environment("HTA_THREADS");
      options.threads == 0 && !count.empty()) {
    const char* end = count.data() + count.size();
    if (std::from_chars(count.data(), end, options.threads).ptr != end || options.threads < 1) {
      detail::fail("HTA_THREADS must be a positive integer, not \"", count, "\"");
    }
  }
  const std::string_view name = detail::environment("HTA_EXECUTOR");
  if (name == "serial") return serial_executor();
  if (name == "mpi" || (name.empty() && detail::under_launcher())) return mpi_executor(options);
  if (name == "tbb" || name.empty()) return tbb_executor(options);
  detail::fail("HTA_EXECUTOR must be serial, tbb or mpi, not \"", name, "\"");
}

}  // namespace hta
