#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "hta/core/linkage.hpp"
#include "hta/core/spin_lock.hpp"

namespace hta::detail {

/// Paces a thread that found nothing to do: it spins, then yields, then sleeps ever longer.
class Backoff {
 public:
  using Clock = std::chrono::steady_clock;

  /// A thread that awaits a message looks again at once. Others wait about a microsecond, since
  /// looking more often would take the queue's lines from its producer.
  explicit Backoff(bool eager = false) : pauses_(eager ? 1 : 32) {}

  void reset() {
    paused_ = 0;
    spinning_ = true;
    blocked_ = {};
  }

  /// For the first 25 microseconds.
  bool spinning() const { return spinning_; }

  /// Returns how long the thread has been idle, or 0 while it spins.
  HTA_ONCE Clock::duration pause() {
    using std::chrono::microseconds;
    if (spinning_) {
      for (int k = 0; k < pauses_; ++k) relax();
      paused_ += pauses_;
      if (paused_ == pauses_between_readings) since_ = Clock::now();
      if (paused_ % pauses_between_readings == 0) spinning_ = Clock::now() - since_ < spin;
      return {};
    }
    const Clock::duration idle = Clock::now() - since_;
    if (idle < microseconds(2000)) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(idle / 64, longest_sleep));
    }
    return idle;
  }

  /// For a thread that can block instead of pausing: for how many seconds it should.
  double seconds_to_block() const { return Seconds(spinning_ ? spin : longest_sleep).count(); }

  /// In place of `pause`, after it has blocked. Only that time counts as idle.
  HTA_ONCE Clock::duration blocked(double seconds) {
    blocked_ += std::chrono::ceil<Clock::duration>(Seconds(seconds));
    since_ = Clock::now() - blocked_;
    spinning_ = blocked_ < spin;
    return spinning_ ? Clock::duration{} : blocked_;
  }

 private:
  using Seconds = std::chrono::duration<double>;

  static constexpr Clock::duration spin = std::chrono::microseconds(25);
  static constexpr Clock::duration longest_sleep = std::chrono::milliseconds(1);
  static constexpr int pauses_between_readings = 32;

  int pauses_;
  int paused_ = 0;
  bool spinning_ = true;
  Clock::time_point since_;
  Clock::duration blocked_{};
};

}  // namespace hta::detail
