#pragma once

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <memory>

#include "hta/core/error.hpp"
#include "hta/core/linkage.hpp"
#include "hta/executor/tbb.hpp"

namespace hta {
namespace detail {

HTA_ENTRY int visible_cores() { return tbb::info::default_concurrency(); }

HTA_ENTRY void check_threads(int threads) {
  if (threads < 0 || threads > 4096) {
    fail("the number of threads lies between 1 and 4096, or is 0 for all cores, not ", threads);
  }
}

class TbbPool final : public ThreadPool {
 public:
  explicit TbbPool(int threads) : threads_(threads), arena_(threads) {
    // TBB caps its workers at the visible cores unless told otherwise.
    if (threads > visible_cores()) {
      allowance_.reset(
          new tbb::global_control(tbb::global_control::max_allowed_parallelism, threads));
    }
    if (threads > 1) arena_.initialize();
  }

  ~TbbPool() noexcept override {}  // NOLINT(modernize-use-equals-default): a task_group's may throw

  int threads() const override { return threads_; }

  void spawn(void (*job)(void*), void* argument) override {
    // Isolated, or a kernel that waits in a TBB algorithm could pick up another worker's job.
    arena_.enqueue(jobs_.defer([=] { tbb::this_task_arena::isolate([=] { job(argument); }); }));
  }

  /// Inside the user's own TBB algorithm, no worker may ever come for them.
  void run_unstarted_jobs() override {
    if (threads_ > 1) arena_.execute([&] { jobs_.wait(); });
  }

 private:
  int threads_;
  Owned<tbb::global_control> allowance_;
  tbb::task_arena arena_;
  /// Isolated, so that cancelling the user's algorithm does not skip a job.
  tbb::task_group_context group_{
      tbb::task_group_context::isolated,
      tbb::task_group_context::fp_settings | tbb::task_group_context::concurrent_wait};
  tbb::task_group jobs_{group_};
};

HTA_ENTRY std::shared_ptr<ThreadPool> make_tbb_pool(int threads) {
  return share<ThreadPool>(new TbbPool(threads));
}

}  // namespace detail

}  // namespace hta
