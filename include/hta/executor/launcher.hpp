#pragma once

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <span>
#include <string_view>

// What the launcher has told this process, before MPI starts.

namespace hta::detail {

inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The number that starts the first of these variables that is set, or 0.
inline int first_count(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name))
      return static_cast<int>(std::strtol(value, nullptr, 10));
  }
  return 0;
}

struct Launch {
  bool found = false;
  int tasks = 0;        ///< Of the job, or 0 if that is not said.
  int local_tasks = 0;  ///< Those on this node, likewise.
};

/// A step that `srun` starts from an interactive shell may inherit its variables, but not its
/// terminal.
inline bool has_terminal() {
  const int terminal = ::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY);
  return terminal >= 0 && ::close(terminal) == 0;
}

/// `mpiexec` may run within a Slurm step, so its word goes first.
inline Launch find_launch() {
  if (const int local = first_count({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"});
      local > 0 || !environment("OMPI_COMM_WORLD_SIZE").empty()) {
    return {true, first_count({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}), local};
  }
  const int tasks = first_count({"PMI_SIZE", "SLURM_STEP_NUM_TASKS"});
  if (!environment("SLURM_PTY_PORT").empty() && (tasks <= 1 || has_terminal())) return {};
  const bool found =
      tasks > 1 || !environment("PMIX_RANK").empty() || !environment("PMI_RANK").empty();
  return {found, tasks, first_count({"SLURM_STEP_TASKS_PER_NODE"})};
}

/// The processors that this thread may use; none if the system has too many to say.
inline cpu_set_t own_processors() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) != 0) CPU_ZERO(&mask);
  return mask;
}

/// How many processors its control group allows it, however it is bound.
inline int allowed_processors() {
  const cpu_set_t before = own_processors();
  cpu_set_t all{};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &all);
  if (CPU_COUNT(&before) == 0 || sched_setaffinity(0, sizeof(all), &all) != 0)
    return CPU_COUNT(&before);
  all = own_processors();
  sched_setaffinity(0, sizeof(before), &before);
  return CPU_COUNT(&all);
}

/// Divides each processor of `own` among the ranks that have it, which are those with the `known`
/// masks, this one's included. If there are more `ranks` than that, all are taken to lie evenly on
/// `allowed` processors.
inline int share_of_processors(const cpu_set_t& own, std::span<const cpu_set_t> known, int ranks,
                               int allowed) {
  double share = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &own)) continue;
    const auto has_it = [&](const cpu_set_t& mask) { return CPU_ISSET(cpu, &mask) != 0; };
    share += 1.0 / static_cast<double>(std::ranges::count_if(known, has_it));
  }
  if (ranks > std::ssize(known)) share = std::min(share, 1.0 * allowed / ranks);
  return std::max(static_cast<int>(share + 1e-6), 1);
}

}  // namespace hta::detail
