#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hta/core/strided.hpp"

namespace hta::detail {

/// A ring of short messages, which many processes write and one reads. It holds no address, and
/// zeros are an empty one, so it can lie in a file that they all map.
class Mailbox {
 public:
  static constexpr std::size_t most_bytes = 16384 + cache_line;

  /// `size` is 0 if nothing has arrived.
  struct Envelope {
    int from = 0;
    std::uint32_t size = 0;
  };

  /// False if there is no room. `size` is from 1 to `most_bytes`.
  bool put(int from, const std::byte* data, std::size_t size) {
    const std::uint64_t count = lines_for(size);
    std::uint64_t at = written_.load(std::memory_order_relaxed);
    do {
      if (at + count > limit_.load(std::memory_order_acquire)) {
        const std::uint64_t limit = read_.load(std::memory_order_acquire) + line_count;
        if (at + count > limit) return false;
        limit_.store(limit, std::memory_order_release);
      }
    } while (!written_.compare_exchange_weak(at, at + count, std::memory_order_relaxed));
    // The reader is watching the first line, so that is written last, and at one go.
    for (std::uint64_t k = count; k-- > 0;) copy_line(line(at + k).data, data + k * room, size, k);
    line(at).envelope = {from, static_cast<std::uint32_t>(size)};
    line(at).stamp.store(at + 1, std::memory_order_release);
    return true;
  }

  Envelope next() {
    const std::uint64_t at = read_.load(std::memory_order_relaxed);
    return line(at).stamp.load(std::memory_order_acquire) == at + 1 ? line(at).envelope
                                                                    : Envelope{};
  }

  /// Moves out the message that `next` has found.
  void take(std::byte* data) {
    const std::uint64_t at = read_.load(std::memory_order_relaxed);
    const std::size_t size = line(at).envelope.size;
    for (std::uint64_t k = 0; k < lines_for(size); ++k)
      copy_line(data + k * room, line(at + k).data, size, k);
    read_.store(at + lines_for(size), std::memory_order_release);
  }

  /// Counts the messages that come another way, so that the reader need not keep looking there.
  void add_detour() { detours_.fetch_add(1, std::memory_order_relaxed); }
  std::uint64_t detours() const { return detours_.load(std::memory_order_relaxed); }

 private:
  static constexpr std::uint64_t line_count = 1024;
  static constexpr std::size_t room = 48;

  /// Only a message's first line gets a stamp and an envelope, which no data can then imitate.
  struct alignas(cache_line) Line {
    std::atomic<std::uint64_t> stamp;
    Envelope envelope;
    std::byte data[room];
  };

  static_assert(std::atomic<std::uint64_t>::is_always_lock_free);

  static std::uint64_t lines_for(std::size_t size) { return (size + room - 1) / room; }

  /// What line `k` has of a message of `size` bytes.
  static void copy_line(std::byte* to, const std::byte* from, std::size_t size, std::uint64_t k) {
    const std::size_t rest = size - k * room;
    rest >= room ? std::memcpy(to, from, room) : std::memcpy(to, from, rest);
  }

  Line& line(std::uint64_t position) { return lines_[position % line_count]; }

  // These count lines since the start.
  alignas(2 * cache_line) std::atomic<std::uint64_t> written_;
  std::atomic<std::uint64_t> limit_;  ///< Writers may go this far without looking at `read_`.
  alignas(2 * cache_line) std::atomic<std::uint64_t> read_;
  alignas(2 * cache_line) std::atomic<std::uint64_t> detours_;
  alignas(2 * cache_line) Line lines_[line_count];
};

}  // namespace hta::detail
