#pragma once

#include <memory>
#include <utility>

#include "hta/runtime/courier.hpp"
#include "hta/runtime/thread_pool.hpp"
#include "hta/runtime/transport.hpp"

namespace hta {

/// Where a context's tasks run: on the threads of a pool, and on the ranks of a transport.
/// Without a pool, the program's thread runs each task as soon as it can.
class Executor {
 public:
  explicit Executor(std::shared_ptr<ThreadPool> threads) : threads_(std::move(threads)) {}

  Executor(std::shared_ptr<ThreadPool> threads, std::shared_ptr<Transport> transport)
      : threads_(std::move(threads)),
        transport_(std::move(transport)),
        connect_(&detail::Courier::connect) {}

  Executor(Executor&&) noexcept = default;
  Executor& operator=(Executor&&) noexcept = default;
  ~Executor() = default;

 private:
  friend class Context;

  std::shared_ptr<ThreadPool> threads_;
  std::shared_ptr<Transport> transport_;
  detail::Network::Factory connect_ = nullptr;
};

struct ExecutorOptions {
  /// For this rank, the program's own included. 0 means the cores that the rank may use.
  int threads = 0;
};

/// One thread, in program order: the reference.
inline Executor serial_executor() { return Executor(nullptr); }

}  // namespace hta
