#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "hta/core/any_box.hpp"
#include "hta/core/function_ref.hpp"
#include "hta/network/alarm.hpp"
#include "hta/network/transport.hpp"
#include "hta/tasks/task.hpp"
#include "hta/tasks/thread_pool.hpp"

namespace hta::detail {

/// The outcome of an agreement, the same on all ranks.
struct Verdict {
  Poison poison;
  /// The range of the levels from which the ranks came: the depth of the containment domain that
  /// they are ending, or `plain_wait`.
  int lowest = 0;
  int highest = 0;
  /// The first statement that a rank gave up for lack of memory.
  std::uint64_t abandoned = never;
  /// False if a rank has left or diverged.
  bool in_step = true;
};

inline constexpr int plain_wait = 1 << 30;

/// A message that no plan foresees. Its `statement` and `hash` say which call it belongs to.
struct Note {
  std::uint64_t statement = 0;
  std::uint64_t hash = 0;
  int peer = 0;
  std::uint32_t index = 0;  ///< No two of one call, from one rank to another, have the same.
  /// `Transport::head_bytes` that are the network's, then the payload. That is missing if the
  /// receiver had no memory for it.
  Allocation message{};

  std::byte* payload() const { return message.data() + Transport::head_bytes; }
  bool has_payload() const { return message.size() > Transport::head_bytes; }
};

/// What a process needs only when there are other ranks. It is abstract so that a
/// program which never names a transport does not compile any of it.
class Network {
 public:
  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  virtual ~Network() = default;

  /// From the program thread.
  virtual void poll() = 0;
  /// `Transport::wait`.
  virtual std::optional<double> wait(double seconds) = 0;
  /// Whether a message that was sent since the last `poll` needs another to leave.
  virtual bool has_sent() const = 0;
  /// The program thread has been waiting for so long with nothing to do.
  virtual void stalled(double seconds) = 0;
  /// Has `report` told what this rank awaits, once in each stall that lasts so long.
  virtual void set_timeout(double seconds, std::function<void(const std::string&)> report) = 0;
  /// Whether some peer is so far behind that submission must wait.
  virtual bool congested() const = 0;
  /// This rank has made all its calls for the statements up to `statement`.
  virtual void planned(std::uint64_t statement) = 0;

  /// Drops the replicas of an array that meet a box, or only the memory of all its replicas.
  virtual void invalidate(std::uint64_t array, const AnyBox& written) = 0;
  virtual void forget(std::uint64_t array) = 0;

  /// From any thread. It does not throw.
  virtual void send_note(Note note) = 0;
  /// Fills in `note` from the oldest that has its statement and hash, if one has come. Notes of
  /// earlier statements are dropped.
  virtual bool take_note(Note& note) = 0;

  /// Raises an alarm on all ranks.
  virtual void announce(const Alarm& alarm) = 0;
  /// Collective: finishes all work of all ranks. `abandoned` is as in the verdict, for this rank.
  virtual Verdict agree(int level, std::uint64_t abandoned) = 0;
  /// Returns once every rank has called it.
  virtual void leave() = 0;

  virtual std::uint64_t messages_sent() const = 0;
  virtual std::uint64_t bytes_sent() const = 0;
};

}  // namespace hta::detail
