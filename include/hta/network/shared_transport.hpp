#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include "hta/core/insist.hpp"
#include "hta/core/spin_lock.hpp"
#include "hta/network/transport.hpp"
#include "hta/storage/pool.hpp"

namespace hta::detail {

/// Lets any thread send and poll while the transport sees one call at a time.
class SharedTransport {
 public:
  explicit SharedTransport(Transport& transport)
      : transport_(transport), any_thread_(transport.any_thread()) {}

  bool has_sent() const {
    return sent_.load(std::memory_order_relaxed) || queued_.load(std::memory_order_relaxed);
  }

  /// If the transport is in use, or closed to this thread, the message leaves at the next `poll`.
  [[gnu::noinline]] void send(int to, Allocation message) {
    if (any_thread_) {
      if (const std::unique_lock guard(transport_lock_, std::try_to_lock); guard) {
        transport_.send(to, std::move(message));
        if (!transport_.idle()) sent_.store(true, std::memory_order_relaxed);
        return;
      }
    }
    const std::lock_guard guard(queue_lock_);
    insist([&] { reserve_one(queue_); });
    queue_.push_back({to, std::move(message)});
    queued_.store(true, std::memory_order_release);
  }

  /// Does nothing while another thread polls.
  [[gnu::noinline]] void poll(Transport::Inbox& inbox) {
    const std::unique_lock guard(transport_lock_, std::try_to_lock);
    if (!guard) return;
    if (has_sent()) sent_.store(false, std::memory_order_relaxed);
    flush();
    transport_.poll(inbox);
    flush();
  }

  /// It does not block while a message has yet to be handed over.
  std::optional<double> wait(double seconds) {
    const std::lock_guard guard(transport_lock_);
    if (queued_.load(std::memory_order_acquire)) return 0.0;
    return transport_.wait(seconds);
  }

  bool idle() {
    const std::lock_guard guard(transport_lock_);
    return !queued_.load(std::memory_order_acquire) && transport_.idle();
  }

 private:
  struct Queued {
    int to;
    Allocation message;
  };

  [[gnu::noinline]] void flush() {
    if (!queued_.load(std::memory_order_acquire)) return;
    {
      const std::lock_guard guard(queue_lock_);
      leaving_.swap(queue_);
      queued_.store(false, std::memory_order_relaxed);
    }
    for (auto& [to, message] : leaving_) transport_.send(to, std::move(message));
    leaving_.clear();
  }

  Transport& transport_;
  bool any_thread_;
  SpinLock transport_lock_;
  std::atomic<bool> sent_{false};
  SpinLock queue_lock_;
  std::atomic<bool> queued_{false};
  List<Queued> queue_;
  List<Queued> leaving_;
};

}  // namespace hta::detail
