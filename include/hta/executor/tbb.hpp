#pragma once

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <memory>
#include <optional>

#include "hta/core/error.hpp"
#include "hta/executor/executor.hpp"

namespace hta {
namespace detail {

inline int visible_cores() { return tbb::info::default_concurrency(); }

inline void check_threads(int threads) {
  if (threads < 0 || threads > 4096) {
    fail("the number of threads lies between 1 and 4096, or is 0 for all cores, not ", threads);
  }
}

class TbbPool final : public ThreadPool {
 public:
  explicit TbbPool(int threads) : threads_(threads), arena_(threads) {
    // TBB caps its workers at the visible cores unless told otherwise.
    if (threads > visible_cores()) {
      allowance_.emplace(tbb::global_control::max_allowed_parallelism, threads);
    }
    if (threads > 1) arena_.initialize();
  }

  int threads() const override { return threads_; }

  void spawn(void (*job)(void*), void* argument) override {
    // Isolated, or a kernel that waits in a TBB algorithm could pick up another worker's job.
    arena_.enqueue([=] { tbb::this_task_arena::isolate([=] { job(argument); }); });
  }

 private:
  int threads_;
  std::optional<tbb::global_control> allowance_;
  tbb::task_arena arena_;
};

}  // namespace detail

/// One rank, on threads borrowed from oneTBB.
inline Executor tbb_executor(const ExecutorOptions& options = {}) {
  detail::check_threads(options.threads);
  return Executor(std::make_shared<detail::TbbPool>(options.threads > 0 ? options.threads
                                                                        : detail::visible_cores()));
}

}  // namespace hta
