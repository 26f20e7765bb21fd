#pragma once

#include <compare>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "hta/runtime/alarm.hpp"
#include "hta/runtime/bytes.hpp"
#include "hta/runtime/pool.hpp"
#include "hta/runtime/task.hpp"
#include "hta/runtime/transport.hpp"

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

/// Starts every message; its size keeps the payload aligned.
struct alignas(Pool::alignment) Header {
  enum class Kind : std::uint32_t {
    data,    ///< A payload, then the failures of its parts, if any.
    credit,  ///< `payload` is how much of the receiver's data the sender has taken up.
    probe,   ///< Asks for a status.
    status,  ///< What the sender will still send of its statements up to `statement`.
    vote,    ///< A step of an agreement.
    alarm,   ///< Only its `alarm`.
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

inline Header& header_of(const Buffer& message) {
  return *reinterpret_cast<Header*>(message.data());
}

inline std::byte* payload_of(const Buffer& message) { return message.data() + sizeof(Header); }

[[gnu::cold, gnu::noinline]] inline Buffer make_message(Pool& pool, const Header& header,
                                                        std::string_view rest = {}) {
  Buffer message = insist([&] { return pool.allocate_vital(sizeof(Header) + rest.size()); });
  new (message.data()) Header(header);
  if (!rest.empty()) std::memcpy(payload_of(message), rest.data(), rest.size());
  return message;
}

/// In place of a part's number: the failure is that of the whole packet.
inline constexpr std::uint64_t whole_packet = UINT64_MAX;

/// Appends to the failures that follow a payload.
inline void note_failure(ByteWriter& out, std::uint64_t part, const Failure& failure) {
  out.number(part).number(failure.statement).text(failure.message);
}

inline void poison_all(Packet& packet, const Poison& poison) {
  packet.cell.poison = poison;
  for (Cell& part : packet.parts) part.poison = poison;
}

/// Poisons what the failures after a received packet's payload name.
[[gnu::cold]] inline void read_failures(Packet& packet) {
  ByteReader reader(packet.data() + packet.size,
                    packet.buffer.size() - packet.offset - packet.size);
  while (!reader.done()) {
    const std::uint64_t part = reader.number();
    const std::uint64_t statement = reader.number();
    const std::string_view message = reader.view();
    const Poison poison = make_poison(statement, [&] { return std::string(message); });
    if (part < packet.parts.size()) {
      packet.parts[part].poison = poison;
    } else {
      poison_all(packet, poison);
    }
  }
}

}  // namespace hta::detail
