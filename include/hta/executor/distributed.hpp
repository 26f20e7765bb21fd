#pragma once

#include <memory>
#include <utility>

#include "hta/executor/executor.hpp"

#ifndef HTA_COMPILED
#include "hta/runtime/transfers.hpp"
#endif

namespace hta {

/// The ranks of `transport`, each on the threads of its pool, which may be null.
inline Executor distributed_executor(std::shared_ptr<ThreadPool> threads,
                                     std::shared_ptr<Transport> transport) {
  if (!transport) detail::fail("distributed_executor() needs a transport");
  return Executor(
      detail::ExecutorParts{std::move(threads), std::move(transport), &detail::connect_ranks});
}

}  // namespace hta
