#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <utility>

#include "hta/core/error.hpp"
#include "hta/core/function_ref.hpp"
#include "hta/core/insist.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/share.hpp"
#include "hta/tasks/task.hpp"

namespace hta::detail {

/// Does not throw. A very long message is cut, so that it can travel when memory is short.
[[gnu::cold]] HTA_ONCE Poison make_poison(std::uint64_t statement,
                                          FunctionRef<std::string()> message) {
  return insist([&] { return Poison(new Failure{{}, statement, message().substr(0, 32768)}); });
}

/// Of the exception that is being handled. It lives as long as that does.
[[gnu::cold]] HTA_ONCE const char* current_cause() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

/// Turns exceptions into poison, moves poison along dependences, and remembers the failure that
/// the next `wait` reports. Until something fails, tasks pay one load for all this.
class Failures {
 public:
  explicit Failures(int rank) : rank_(rank) {}

  bool any() const { return any_.load(std::memory_order_acquire); }

  /// For poison that its origin reports.
  void expect_poison() { any_.store(true, std::memory_order_release); }

  [[gnu::cold]] HTA_ONCE void report(const Poison& poison) {
    expect_poison();
    const std::lock_guard guard(mutex_);
    keep_earliest(unreported_, poison);
  }

  [[gnu::cold]] HTA_ONCE Poison raise(std::uint64_t statement, FunctionRef<std::string()> message) {
    Poison poison = make_poison(statement, message);
    report(poison);
    return poison;
  }

  /// Call from a handler.
  [[gnu::cold]] HTA_ONCE Poison raise_current(const char* name, std::uint64_t statement) {
    const char* cause = current_cause();
    return raise(statement, [&] { return text(cause, " (in ", name, " on rank ", rank_, ")"); });
  }

  [[gnu::cold]] HTA_ONCE Poison take_unreported() {
    const std::lock_guard guard(mutex_);
    return std::exchange(unreported_, nullptr);
  }

  /// The earliest poison in what `uses` read.
  [[gnu::cold]] HTA_ONCE Poison inherited(const Use* uses, std::size_t count) {
    const std::lock_guard guard(mutex_);
    Poison poison;
    for (std::size_t k = 0; k < count; ++k) {
      if (uses[k].access == Access::read || uses[k].access == Access::update) {
        keep_earliest(poison, uses[k].record->poison);
      }
    }
    return poison;
  }

  /// Gives the task's outputs its poison, or clears theirs.
  [[gnu::cold]] HTA_ONCE void mark_outputs(const Task& task, const Poison& poison) {
    const std::lock_guard guard(mutex_);
    for (const Use& use : task.uses) {
      if (use.access == Access::overwrite) use.record->poison = nullptr;
      if (use.access != Access::read) keep_earliest(use.record->poison, poison);
    }
  }

 private:
  std::atomic<bool> any_{false};
  int rank_;
  std::mutex mutex_;
  Poison unreported_;
};

}  // namespace hta::detail
