#pragma once

#include <bit>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "hta/runtime/bytes.hpp"
#include "hta/runtime/statement.hpp"

// Collectives as ordinary tasks and messages of a statement: none of them makes a rank wait.

namespace hta::detail {

/// The root's packet on every rank, down a binomial tree. Other ranks pass null, or a packet
/// of the expected size.
[[gnu::noinline]] inline PacketRef broadcast(Statement& statement, PacketRef packet, int root) {
  const int ranks = statement.ranks();
  const int place = (statement.rank() - root + ranks) % ranks;
  int bit = 1;
  while (bit < ranks && (place & bit) == 0) bit *= 2;
  if (place != 0)
    packet = statement.receive((place - bit + root) % ranks, packet ? packet->expected : 0);
  for (bit /= 2; bit > 0; bit /= 2) {
    if (place + bit < ranks) statement.send(packet, (place + bit + root) % ranks);
  }
  return packet;
}

/// Combines the packets of two neighbouring groups of ranks, the lower ranks' first.
class Merger {
 public:
  virtual void merge(Frame& frame, const Packet& low, const Packet& high, Packet& out) const = 0;
  /// For a dry run: the size of the merge of two packets of `bytes` each.
  virtual std::size_t expected(std::size_t bytes) const { return bytes; }

 protected:
  ~Merger() = default;
};

/// The merge of all ranks' packets, in rank order, on every rank: recursive doubling, after
/// pairing off the ranks beyond a power of two. The statement must keep `merger`.
[[gnu::noinline]] inline PacketRef all_reduce(Statement& statement, PacketRef packet,
                                              const Merger& merger) {
  const int me = statement.rank();
  const auto doubling = static_cast<int>(std::bit_floor(static_cast<unsigned>(statement.ranks())));
  const int pairs = statement.ranks() - doubling;
  const auto merge_with = [&](int peer) {
    const PacketRef other = statement.receive(peer, packet->expected);
    const PacketRef out = make_packet(merger.expected(packet->expected));
    statement.task(copy_priority)
        .read(packet)
        .read(other)
        .write(out)
        .submit([&merger, low = (peer < me ? other : packet).get(),
                 high = (peer < me ? packet : other).get(),
                 result = out.get()](Frame& frame) { merger.merge(frame, *low, *high, *result); });
    packet = out;
  };
  const bool paired = me < 2 * pairs;
  if (paired && me % 2 == 1) {
    statement.send(packet, me - 1);
    return statement.receive(me - 1, packet->expected);
  }
  if (paired) merge_with(me + 1);
  const int place = paired ? me / 2 : me - pairs;
  for (int bit = 1; bit < doubling; bit *= 2) {
    const int peer = (place ^ bit) < pairs ? 2 * (place ^ bit) : (place ^ bit) + pairs;
    statement.send(packet, peer);
    merge_with(peer);
  }
  if (paired) statement.send(packet, me + 1);
  return packet;
}

class Concatenation final : public Merger {
 public:
  std::size_t expected(std::size_t bytes) const override { return 2 * bytes; }

  void merge(Frame& frame, const Packet& low, const Packet& high, Packet& out) const override {
    std::byte* data = frame.allocate(out, low.size + high.size);
    if (low.size > 0) std::memcpy(data, low.data(), low.size);
    if (high.size > 0) std::memcpy(data + low.size, high.data(), high.size);
  }
};

/// A packet that holds a copy of these bytes now.
[[gnu::noinline]] inline PacketRef make_packet(Runtime& runtime, const void* data,
                                               std::size_t size) {
  PacketRef packet = make_packet(size);
  packet->buffer = runtime.pool().allocate_vital(size);
  packet->size = size;
  if (size > 0) std::memcpy(packet->data(), data, size);
  return packet;
}

/// Collective and blocking: every rank's bytes, by rank. For small things, such as errors. A dry
/// run assumes that all ranks say the same.
[[gnu::cold]] inline std::vector<std::string> all_gather(Runtime& runtime, std::string_view mine) {
  static constexpr Concatenation concatenation;
  runtime.require_unfused("this call");
  PacketRef packet;
  {
    Statement statement(runtime, "all_gather");
    const std::string bytes = ByteWriter().text(mine).bytes();
    packet = all_reduce(statement, make_packet(runtime, bytes.data(), bytes.size()), concatenation);
    statement.finish();
  }
  runtime.await(packet->cell);
  std::vector<std::string> all(runtime.dry() ? runtime.ranks() : 0, std::string(mine));
  if (runtime.dry()) return all;
  for (ByteReader reader(packet->data(), packet->size); !reader.done();)
    all.push_back(reader.text());
  return all;
}

}  // namespace hta::detail
