#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "hta/core/limits.hpp"
#include "hta/core/linkage.hpp"
#include "hta/executor/executor.hpp"
#include "hta/executor/tbb.hpp"
#include "hta/runtime/array_state.hpp"
#include "hta/runtime/call.hpp"
#include "hta/runtime/runtime.hpp"

#ifndef HTA_COMPILED
#include "hta/executor/tbb_pool.hpp"
#include "hta/runtime/definitions.hpp"
#endif

namespace hta {

/// One rank's counts since its context began.
struct Stats {
  std::uint64_t tasks = 0;
  std::uint64_t messages_sent = 0;
  std::uint64_t bytes_sent = 0;
  /// The most memory in use at once for tiles, messages and scratch.
  std::uint64_t peak_bytes = 0;
  /// The memory that describes tiles, tasks and cached plans now. It is not part of the peak.
  std::uint64_t bookkeeping_bytes = 0;
};

/// What each rank may spend beside the arrays themselves. Neither changes any result's bits.
struct MemoryBudgets {
  /// Copies that are kept only to save work, such as the permuted blocks of tensors.
  index_t reuse_bytes = static_cast<index_t>(detail::Limits().reuse_bytes);
  /// Messages, copies of other ranks' tiles and unfinished results.
  index_t transit_bytes = 2 * static_cast<index_t>(detail::Limits().window_bytes);
};

/// Runs the statements of a program. Construction and destruction are collective. One thread at
/// a time uses a context and its arrays; a call that meets another thread's throws.
class Context {
 public:
  Context() : Context(tbb_executor()) {}

  explicit Context(Executor executor) : Context(std::move(executor), detail::Limits{}) {}

  [[gnu::cold]] HTA_ONCE Context(Executor executor, const detail::Limits& limits)
      : runtime_(detail::make_runtime(*this, std::move(executor.parts_), limits)) {}

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Finishes all tasks; reports no failure.
  ~Context() {
    // A kernel that calls `exit` destroys a static context, which cannot wait for that kernel.
    runtime_->scheduler().called_from_task() ? runtime_->keep_for_good() : runtime_->close();
  }

  int rank() const { return runtime_->rank(); }
  int ranks() const { return runtime_->ranks(); }
  /// Of this rank.
  int threads() const { return runtime_->threads(); }

  /// Whether this is a `dry_run_executor`, whose values are all zero.
  bool is_dry_run() const { return runtime_->dry(); }

  /// When this rank has waited `seconds` for others with nothing to do, `report` is told which
  /// tile it awaits and from whom; by default it prints that. The rank then goes on waiting, unless
  /// `report` ends the process. It must not throw.
  void set_timeout(double seconds, std::function<void(const std::string&)> report = {}) {
    if (!(seconds > 0)) detail::fail("a timeout must be a positive number of seconds");
    const detail::Turn turn(*runtime_, "set_timeout()");
    if (runtime_->network() != nullptr)
      runtime_->network()->set_timeout(seconds, std::move(report));
  }

  /// Collective: finishes all tasks of all ranks, then throws the earliest failure since the last
  /// call as a `TaskError`, on every rank.
  void wait() {
    const detail::Call call(*runtime_, "wait()");
    runtime_->wait();
  }

  /// Collective, with the same budgets on all ranks. It waits for all tasks.
  [[gnu::cold]] HTA_ONCE void set_memory_budgets(const MemoryBudgets& budgets) {
    if (budgets.reuse_bytes < 0 || budgets.transit_bytes < 0) {
      detail::fail("memory limits cannot be negative: .reuse_bytes is ", budgets.reuse_bytes,
                   " and .transit_bytes ", budgets.transit_bytes);
    }
    const detail::Call call(*runtime_, "set_memory_budgets()");
    std::uint64_t& hash = runtime_->position().hash;
    hash = detail::mix(detail::mix(hash, budgets.reuse_bytes), budgets.transit_bytes);
    runtime_->wait();
    detail::Limits& limits = runtime_->limits();
    limits.reuse_bytes = static_cast<std::size_t>(budgets.reuse_bytes);
    limits.window_bytes = limits.replica_bytes =
        static_cast<std::size_t>(budgets.transit_bytes) / 2;
    limits.round_bytes = std::max<std::size_t>(limits.window_bytes / 4, 1);
  }

  /// Complete after `wait`.
  Stats stats() const {
    const detail::Network* network = runtime_->network();
    return {runtime_->graph().kernels_submitted(),
            network != nullptr ? network->messages_sent() : 0,
            network != nullptr ? network->bytes_sent() : 0, runtime_->pool().peak(),
            runtime_->bookkeeping_bytes()};
  }

 private:
  friend detail::Runtime& runtime_of(const Context& context) { return *context.runtime_; }

  std::shared_ptr<detail::Runtime> runtime_;
};

}  // namespace hta
