#pragma once

#include <memory>

#include "hta/executor/executor.hpp"

namespace hta {
namespace detail {

int visible_cores();
void check_threads(int threads);
std::shared_ptr<ThreadPool> make_tbb_pool(int threads);

}  // namespace detail

/// One rank, on threads borrowed from oneTBB.
inline Executor tbb_executor(const ExecutorOptions& options = {}) {
  detail::check_threads(options.threads);
  return Executor(
      detail::make_tbb_pool(options.threads > 0 ? options.threads : detail::visible_cores()));
}

}  // namespace hta
