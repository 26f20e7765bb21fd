#pragma once

#include <atomic>
#include <thread>

#include "hta/core/linkage.hpp"

namespace hta::detail {

inline void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// For sections of a few instructions. It yields when the holder seems to have lost its core.
class SpinLock {
 public:
  bool try_lock() {
    return !held_.load(std::memory_order_relaxed) &&
           !held_.exchange(true, std::memory_order_acquire);
  }

  void lock() {
    if (held_.exchange(true, std::memory_order_acquire)) contend();
  }

  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  HTA_ONCE void contend() {
    for (int tries = 0; !try_lock(); ++tries) tries < 200 ? relax() : std::this_thread::yield();
  }

  std::atomic<bool> held_{false};
};

}  // namespace hta::detail
