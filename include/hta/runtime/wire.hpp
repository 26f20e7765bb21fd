#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "hta/runtime/pool.hpp"
#include "hta/runtime/spin_lock.hpp"
#include "hta/runtime/transport.hpp"

namespace hta::detail {

/// Starts every message; its size keeps the payload aligned.
struct alignas(Pool::alignment) Header {
  enum class Kind : std::uint32_t {
    data,    ///< A payload, then the failures of its parts, if any.
    credit,  ///< `payload` is how much of the receiver's data the sender has taken up.
    probe,   ///< Asks for a status.
    status,  ///< What the sender will still send of its statements up to `statement`.
    vote,    ///< A step of an agreement.
  };

  Kind kind = Kind::data;
  std::uint32_t index = 0;      ///< Among this statement's messages between the two ranks.
  std::uint64_t epoch = 0;      ///< How many agreements have passed.
  std::uint64_t statement = 0;  ///< Its number in the program.
  std::uint64_t hash = 0;       ///< Of all statements since the last agreement.
  std::uint64_t serial = 0;     ///< Among all messages from this rank to that one.
  std::uint64_t payload = 0;    ///< Bytes.
};

inline Header& header_of(const Buffer& message) {
  return *reinterpret_cast<Header*>(message.data());
}

inline std::byte* payload_of(const Buffer& message) { return message.data() + sizeof(Header); }

[[gnu::cold, gnu::noinline]] inline Buffer make_message(Pool& pool, const Header& header,
                                                        std::string_view rest = {}) {
  Buffer message = pool.allocate_vital(sizeof(Header) + rest.size());
  new (message.data()) Header(header);
  if (!rest.empty()) std::memcpy(payload_of(message), rest.data(), rest.size());
  return message;
}

/// Lets any thread send and poll while the transport sees one call at a time.
class Wire {
 public:
  explicit Wire(Transport& transport) : transport_(transport) {}

  /// The message leaves at the next `poll`.
  [[gnu::noinline]] void post(int to, Buffer message) {
    const std::lock_guard guard(outbox_lock_);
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
