#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>

#include "hta/core/error.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/spin_lock.hpp"
#include "hta/plan/plan.hpp"
#include "hta/tasks/failures.hpp"

namespace hta::detail {

/// As a statement's number: none.
inline constexpr std::uint64_t never = UINT64_MAX;

/// Says that `rank` will not run `statement` with the others, so that nobody should begin it.
struct Alarm {
  enum class Cause : std::int32_t { diverged, left, out_of_memory };

  std::uint64_t statement = never;
  std::int32_t rank = 0;
  Cause cause = Cause::diverged;

  bool raised() const { return statement != never; }

  /// A rank that has left or has no memory looks diverged too, so those causes win a tie.
  bool precedes(const Alarm& other) const {
    return statement != other.statement ? statement < other.statement : cause > other.cause;
  }

  /// In words, for rank `me`.
  [[gnu::cold]] HTA_ONCE std::string describe(int me) const {
    if (cause == Cause::left) {
      return text("rank ", rank, " left the program early, before statement ", statement);
    }
    if (cause == Cause::out_of_memory) {
      return text("out of memory: rank ", rank, " had to give up statement ", statement);
    }
    return text(rank == me ? text("the ranks")
                           : text("ranks ", std::min(rank, me), " and ", std::max(rank, me)),
                " have diverged: by statement ", statement,
                " they had run different statements, or used different arrays or shapes");
  }
};

/// What all ranks throw when `rank` has given up `statement`. Failures from there on are its
/// effects.
[[gnu::cold]] HTA_ONCE Poison out_of_memory(std::uint64_t statement, int rank,
                                            const Poison& first) {
  return make_poison(statement, [&] {
    const std::string cause = Alarm{statement, rank, Alarm::Cause::out_of_memory}.describe(rank);
    const bool earlier = first && first->statement < statement;
    return earlier ? text(cause, "; the first failure was: ", first->message) : cause;
  });
}

/// The earliest alarm that a rank knows of. Any thread may call it.
class Alarms {
 public:
  bool stop(std::uint64_t statement) const {
    return statement >= statement_.load(std::memory_order_acquire);
  }

  Alarm earliest() const {
    if (!stop(never - 1)) return {};
    const std::lock_guard guard(lock_);
    return alarm_;
  }

  /// False if it adds nothing.
  [[gnu::cold]] HTA_ONCE bool raise(const Alarm& alarm) {
    const std::lock_guard guard(lock_);
    if (!alarm.raised() || !alarm.precedes(alarm_)) return false;
    set(alarm);
    return true;
  }

  /// After an agreement.
  [[gnu::cold]] HTA_ONCE void reset(const Alarm& alarm = {}) {
    const std::lock_guard guard(lock_);
    set(alarm);
  }

 private:
  void set(const Alarm& alarm) {
    alarm_ = alarm;
    statement_.store(alarm.statement, std::memory_order_release);
  }

  std::atomic<std::uint64_t> statement_{never};
  mutable SpinLock lock_;
  Alarm alarm_;
};

}  // namespace hta::detail
