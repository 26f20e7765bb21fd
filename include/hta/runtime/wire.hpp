#pragma once

#include <atomic>
#include <mutex>
#include <utility>
#include <vector>

#include "hta/core/insist.hpp"
#include "hta/runtime/pool.hpp"
#include "hta/runtime/spin_lock.hpp"
#include "hta/runtime/transport.hpp"

namespace hta::detail {

/// Lets any thread send and poll while the transport sees one call at a time.
class Wire {
 public:
  explicit Wire(Transport& transport) : transport_(transport) {}

  /// The message leaves at the next `poll`.
  [[gnu::noinline]] void post(int to, Buffer message) {
    const std::lock_guard guard(outbox_lock_);
    insist([&] { reserve_one(outbox_); });
    outbox_.emplace_back(to, std::move(message));
    queued_.store(true, std::memory_order_release);
  }

  /// Does nothing while another thread polls.
  [[gnu::noinline]] void poll(Transport::Inbox& inbox) {
    const std::unique_lock guard(transport_lock_, std::try_to_lock);
    if (!guard) return;
    flush();
    transport_.poll(inbox);
    flush();
  }

  bool idle() {
    const std::lock_guard guard(transport_lock_);
    return !queued_.load(std::memory_order_acquire) && transport_.idle();
  }

 private:
  [[gnu::noinline]] void flush() {
    if (!queued_.load(std::memory_order_acquire)) return;
    {
      const std::lock_guard guard(outbox_lock_);
      leaving_.swap(outbox_);
      queued_.store(false, std::memory_order_relaxed);
    }
    for (auto& [to, message] : leaving_) transport_.send(to, std::move(message));
    leaving_.clear();
  }

  Transport& transport_;
  SpinLock transport_lock_;
  SpinLock outbox_lock_;
  std::atomic<bool> queued_{false};
  std::vector<std::pair<int, Buffer>> outbox_;
  std::vector<std::pair<int, Buffer>> leaving_;
};

}  // namespace hta::detail
