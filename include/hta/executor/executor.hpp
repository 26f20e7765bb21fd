#pragma once

#include <memory>
#include <utility>

#include "hta/network/network.hpp"
#include "hta/network/transport.hpp"
#include "hta/tasks/thread_pool.hpp"

#include "hta/runtime/runtime.hpp"

namespace hta {

/// Where a context's tasks run: on the threads of a pool, and on the ranks of a transport.
/// Without a pool, the program's thread runs each task as soon as it can.
class Executor {
 public:
  /// One rank. `distributed_executor` adds a transport.
  explicit Executor(std::shared_ptr<ThreadPool> threads) { parts_.threads = std::move(threads); }

  explicit Executor(detail::ExecutorParts parts) : parts_(std::move(parts)) {}

  Executor(Executor&&) noexcept = default;
  Executor& operator=(Executor&&) noexcept = default;
  ~Executor() = default;

 private:
  friend class Context;

  detail::ExecutorParts parts_;
};

struct ExecutorOptions {
  /// For this rank, the program's own included. 0 means the cores that the rank may use.
  int threads = 0;
};

/// One thread, in program order: the reference.
inline Executor serial_executor() { return Executor(nullptr); }

}  // namespace hta
