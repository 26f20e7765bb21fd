#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "hta/executor/executor.hpp"
#include "hta/executor/tbb.hpp"
#include "hta/runtime/call.hpp"
#include "hta/runtime/limits.hpp"
#include "hta/runtime/runtime.hpp"

namespace hta {

/// One rank's counts since its context began.
struct Stats {
  std::uint64_t tasks = 0;
  std::uint64_t messages_sent = 0;
  std::uint64_t bytes_sent = 0;
  /// The most memory in use at once for tiles, messages and scratch.
  std::uint64_t peak_bytes = 0;
};

/// Runs the statements of a program. Construction and destruction are collective. One thread at
/// a time uses a context and its arrays; a call that meets another thread's throws.
class Context {
 public:
  Context() : Context(tbb_executor()) {}

  explicit Context(Executor executor) : Context(std::move(executor), detail::Limits{}) {}

  [[gnu::cold]] Context(Executor executor, const detail::Limits& limits)
      : runtime_(std::make_shared<detail::Runtime>(*this, std::move(executor.parts_), limits)) {}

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

  /// Complete after `wait`.
  Stats stats() const {
    const detail::Network* network = runtime_->network();
    return {runtime_->graph().kernels_submitted(),
            network != nullptr ? network->messages_sent() : 0,
            network != nullptr ? network->bytes_sent() : 0, runtime_->pool().peak()};
  }

 private:
  friend detail::Runtime& runtime_of(const Context& context) { return *context.runtime_; }

  std::shared_ptr<detail::Runtime> runtime_;
};

}  // namespace hta
