#pragma once

#include <atomic>
#include <thread>

namespace hta::detail {

/// Says which of the user's threads is inside a context. That thread may enter again.
class UserLock {
 public:
  bool held_here() const {
    return holder_.load(std::memory_order_relaxed) == std::this_thread::get_id();
  }

  bool try_enter() {
    std::thread::id found;
    const bool entered = held_here() || holder_.compare_exchange_strong(
                                            found, std::this_thread::get_id(),
                                            std::memory_order_acquire, std::memory_order_relaxed);
    if (entered) ++depth_;
    return entered;
  }

  /// For destructors, which cannot refuse.
  void enter() {
    while (!try_enter()) std::this_thread::yield();
  }

  void leave() {
    if (--depth_ == 0) holder_.store({}, std::memory_order_release);
  }

 private:
  std::atomic<std::thread::id> holder_;
  int depth_ = 0;
};

}  // namespace hta::detail
