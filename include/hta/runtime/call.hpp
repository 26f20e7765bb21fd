#pragma once

// What surrounds every public call that submits or waits.

#include <new>

#include "hta/core/linkage.hpp"
#include "hta/runtime/runtime.hpp"

namespace hta::detail {

/// Gives the calling thread the use of a context, and throws if another thread has it. It nests.
class Turn {
 public:
  HTA_ONCE Turn(Runtime& runtime, const char* what) : runtime_(runtime) {
    runtime.require_program_thread(what);
    if (runtime.user().try_enter()) return;
    fail(what, " was called while another thread was using the same context; give each thread a ",
         "context of its own, or let them take turns");
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { runtime_.user().leave(); }

 private:
  Runtime& runtime_;
};

/// One call of the user's, which may run many statements. Calls that it makes are part of it.
class Call {
 public:
  HTA_ONCE Call(Runtime& runtime, const char* what)
      : turn_(runtime, what), runtime_(runtime), outermost_(runtime.begin_call()) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  HTA_ONCE ~Call() {
    if (outermost_) runtime_.end_call();
  }

  /// From a handler of `std::bad_alloc`.
  [[noreturn, gnu::cold]] HTA_ONCE void out_of_memory() const {
    if (!outermost_ || !runtime_.open()) throw;
    runtime_.abandon_call();
  }

 private:
  Turn turn_;
  Runtime& runtime_;
  bool outermost_;
};

/// Sets the priority of the statements that are submitted while it lives.
class PriorityScope {
 public:
  HTA_ONCE PriorityScope(Runtime& runtime, int priority)
      : turn_(runtime, "with_priority()"), runtime_(runtime), outer_(runtime.priority()) {
    if (priority < -most || priority > most)
      fail("a priority lies between ", -most, " and ", most, ", not ", priority);
    runtime.set_priority(levels * priority);
  }

  PriorityScope(const PriorityScope&) = delete;
  PriorityScope& operator=(const PriorityScope&) = delete;
  ~PriorityScope() { runtime_.set_priority(outer_); }

 private:
  static constexpr int most = 100000;
  /// Between two of the user's, there is room for the priorities that algorithms give their jobs.
  static constexpr int levels = 8;

  Turn turn_;
  Runtime& runtime_;
  int outer_;
};

/// Runs `body` as a `Call`. If it runs out of memory, on any rank, all ranks throw a `TaskError`.
template <class Body>
decltype(auto) as_call(Runtime& runtime, const char* what, const Body& body) {
  const Call call(runtime, what);
  try {
    return body();
  } catch (const std::bad_alloc&) {
    call.out_of_memory();
  }
}

/// The same for a step that only computes with layouts, as any thread and any kernel may.
template <class Body>
decltype(auto) as_quiet_call(Runtime& runtime, const Body& body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    if (runtime.scheduler().called_from_task()) throw;
    Call(runtime, "a selection").out_of_memory();
  }
}

}  // namespace hta::detail
