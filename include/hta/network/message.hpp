#pragma once

#include <compare>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "hta/core/bytes.hpp"
#include "hta/network/alarm.hpp"
#include "hta/network/transport.hpp"
#include "hta/storage/buffer.hpp"
#include "hta/storage/pool.hpp"
#include "hta/tasks/task.hpp"

// What travels between ranks.

namespace hta::detail {

/// Names a message at both its ends.
struct MessageKey {
  std::uint64_t epoch = 0;
  std::uint64_t statement = 0;
  int peer = 0;
  std::uint32_t index = 0;

  friend auto operator<=>(const MessageKey&, const MessageKey&) = default;
};

/// What the task that sends a message needs to know of it.
struct Label {
  MessageKey key;
  std::uint64_t hash;
};

/// A number for one direction between this rank and `peer`.
inline int route(bool outgoing, int peer) { return 2 * peer + (outgoing ? 1 : 0); }
inline bool is_outgoing(int route_number) { return route_number % 2 == 1; }

/// Whether a message takes only a few microseconds.
inline bool is_light_message(std::size_t bytes) { return bytes <= 16384; }

/// Starts every message; its size keeps the payload aligned.
struct alignas(Pool::alignment) Header {
  enum class Kind : std::uint32_t {
    data,    ///< A payload, then the failures of its parts, if any.
    credit,  ///< `payload` is how much of the receiver's data the sender has taken up.
    probe,   ///< Asks for a status.
    status,  ///< What the sender will still send of its statements up to `statement`.
    vote,    ///< A step of an agreement.
    alarm,   ///< Only its `alarm`.
    note,    ///< See `Note`.
  };

  Kind kind = Kind::data;
  std::uint32_t index = 0;      ///< Among this statement's messages between the two ranks.
  std::uint64_t epoch = 0;      ///< How many agreements have passed.
  std::uint64_t statement = 0;  ///< Its number in the program.
  std::uint64_t hash = 0;       ///< Of all statements since the last agreement.
  std::uint64_t serial = 0;     ///< Among all messages from this rank to that one.
  std::uint64_t payload = 0;    ///< Bytes.
  /// The sender's, in this epoch. Every message carries it, so that it arrives before its effects.
  Alarm alarm{};
};

static_assert(sizeof(Header) == Transport::head_bytes);

inline Header& header_of(const Allocation& message) {
  return *reinterpret_cast<Header*>(message.data());
}

inline std::byte* payload_of(const Allocation& message) { return message.data() + sizeof(Header); }

[[gnu::cold, gnu::noinline]] inline Allocation make_message(Pool& pool, const Header& header,
                                                            std::string_view rest = {}) {
  Allocation message = insist([&] { return pool.allocate_vital(sizeof(Header) + rest.size()); });
  new (message.data()) Header(header);
  if (!rest.empty()) std::memcpy(payload_of(message), rest.data(), rest.size());
  return message;
}

/// In place of a part's number: the failure is that of the whole buffer.
inline constexpr std::uint64_t whole_buffer = UINT64_MAX;

/// Appends to the failures that follow a payload.
inline void note_failure(ByteWriter& out, std::uint64_t part, const Failure& failure) {
  out.number(part).number(failure.statement).text(failure.message);
}

inline void poison_all(Buffer& buffer, const Poison& poison) {
  buffer.poison = poison;
  for (Record& part : buffer.parts) part.poison = poison;
}

/// Poisons what the failures after a received buffer's payload name.
[[gnu::cold]] inline void read_failures(Buffer& buffer) {
  ByteReader reader(buffer.data() + buffer.size,
                    buffer.memory.size() - buffer.offset - buffer.size);
  while (!reader.done()) {
    const std::uint64_t part = reader.number();
    const std::uint64_t statement = reader.number();
    const std::string_view message = reader.view();
    const Poison poison = make_poison(statement, [&] { return std::string(message); });
    if (part < buffer.parts.size()) {
      buffer.parts[part].poison = poison;
    } else {
      poison_all(buffer, poison);
    }
  }
}

}  // namespace hta::detail
