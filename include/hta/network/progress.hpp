#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "hta/network/process.hpp"
#include "hta/tasks/scheduler.hpp"

namespace hta::detail {

/// A timer-woken thread that polls, and that stands in for the program thread while that is
/// outside the library, so that a rank in its own blocking call does not stall the others.
class ProgressThread {
 public:
  ProgressThread(Process& process, Scheduler::Poller& poller)
      : process_(process), poller_(poller), thread_([this] { run(); }) {}

  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;

  [[gnu::cold]] ~ProgressThread() {
    {
      const std::lock_guard guard(mutex_);
      stop_ = true;
    }
    wake_.notify_one();
    thread_.join();
  }

 private:
  static constexpr std::chrono::milliseconds tick{4};

  [[gnu::cold]] void run() {
    std::uint64_t seen = process_.heartbeat();
    const auto away = [&] { return process_.heartbeat() == seen && !process_.program_in_task(); };
    // The system clock, because older thread sanitizers do not know waits on the steady one.
    for (std::unique_lock guard(mutex_);
         !wake_.wait_until(guard, std::chrono::system_clock::now() + tick, [&] { return stop_; });
         seen = process_.heartbeat()) {
      poller_.poll();
      for (Backoff backoff; away(); poller_.poll()) {
        if (process_.scheduler().run_one(0)) {
          backoff.reset();
        } else if (backoff.pause() > std::chrono::microseconds(20)) {
          break;
        }
      }
    }
  }

  Process& process_;
  Scheduler::Poller& poller_;
  std::mutex mutex_;
  std::condition_variable wake_;
  bool stop_ = false;
  std::thread thread_;
};

}  // namespace hta::detail
