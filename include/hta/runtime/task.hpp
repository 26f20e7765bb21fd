#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hta/core/region.hpp"
#include "hta/runtime/pool.hpp"

// The records of the task graph. The program thread alone creates, links and recycles them, so
// only the atomic members are ever contended.

namespace hta::detail {

struct Task;
class Frame;

/// Why a value does not exist.
struct Failure {
  std::uint64_t statement = 0;
  std::string message;
};

using Poison = std::shared_ptr<const Failure>;

/// Keeps in `kept` the failure that all ranks would choose: the earliest statement's.
[[gnu::cold]] inline void keep_earliest(Poison& kept, const Poison& other) {
  if (!other) return;
  if (!kept || other->statement < kept->statement ||
      (other->statement == kept->statement && other->message < kept->message)) {
    kept = other;
  }
}

/// Names a task until it is recycled.
struct TaskRef {
  Task* task = nullptr;
  std::uint64_t serial = 0;

  bool pending() const;
};

/// The dependence record of one leaf, piece of shadow or packet.
struct Cell {
  TaskRef writer;
  std::vector<TaskRef> readers;
  std::uint64_t written_at = 0;  ///< The statement of the last writer.
  Poison poison;  ///< Belongs to the running tasks, in the order of their dependences.
};

enum class Access : std::uint8_t {
  none,
  read,
  update,      ///< Reads and writes, or writes a part.
  overwrite,   ///< Writes everything, which clears poison.
  contribute,  ///< Writes a part of its own, beside other contributors; `update` waits for all.
};

struct Use {
  Cell* cell;
  Access access;
};

/// Bytes with dependences: a message, a future's value, a packed operand.
struct Packet {
  Cell cell;
  Buffer buffer;
  std::size_t offset = 0;
  std::size_t size = 0;
  /// What a dry run takes `size` to be.
  std::size_t expected = 0;
  /// For a message of several boxes: one record for each, so that they fail separately.
  std::vector<Cell> parts;

  std::byte* data() const { return buffer.data() + offset; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }
};

using PacketRef = std::shared_ptr<Packet>;

[[gnu::noinline]] inline PacketRef make_packet(std::size_t expected = 0) {
  PacketRef packet = std::make_shared<Packet>();
  packet->expected = expected;
  return packet;
}

/// A box of an operand that lies in one tile, replica or constant.
struct Piece {
  std::byte* data = nullptr;
  const Packet* packet = nullptr;  ///< If set, the piece starts `offset` bytes into it.
  index_t offset = 0;
  /// Set for an absent tile: what is written to it must pass this test.
  bool (*all_zero)(const std::byte*, index_t count) = nullptr;
  Point at;
  Point shape;
  Point stride;
};

/// One operand of a task: either `data` and strides, or `pieces` of the task's list.
struct Slot {
  struct Extent {
    index_t size;
    index_t stride;
    index_t origin;  ///< The array's index of the first element, halo aside.
  };

  std::byte* data;
  std::uint32_t first_piece;
  std::uint32_t pieces;
  std::uint32_t element;
  std::uint8_t rank;
  std::uint8_t inner;  ///< The axis along which the array's elements are adjacent.
  Extent axes[max_rank];

  // Leaves the members unset: a task touches only the axes it has.
  Slot() {}

  Point shape() const {
    Point result;
    for (int d = 0; d < rank; ++d) result[d] = axes[d].size;
    return result;
  }
};

/// What the tasks of one statement on one rank share.
struct Batch {
  const char* name = "";
  std::uint64_t statement = 0;
  bool external = false;  ///< It writes the caller's memory, so a skipped task must be reported.
  std::size_t pending = 0;
  std::size_t kernels = 0;  ///< The pending tasks that are not transfers.
  std::size_t bytes = 0;
  std::vector<std::shared_ptr<const void>> kept;
};

struct Link {
  Task* successor;
  Link* next;
};

inline constexpr int any_lane = -1;
/// Copies that others wait for run before ordinary tasks, and sends before those.
inline constexpr int copy_priority = 1 << 20;
inline constexpr int send_priority = 1 << 21;

struct alignas(64) Task {
  static constexpr std::size_t body_bytes = 112;

  enum class Kind : std::uint8_t {
    kernel,   ///< Skipped if it would read poison.
    send,     ///< Runs regardless, and passes poison on.
    receive,  ///< Has no body: an arriving message finishes it.
  };

  std::atomic<Link*> successors{nullptr};
  std::atomic<int> blockers{0};
  int priority = 0;
  std::uint64_t order = 0;  ///< Among equal priorities the smallest runs first.
  Task* next = nullptr;
  void (*run)(Frame&) = nullptr;
  Batch* batch = nullptr;
  int lane = any_lane;
  Kind kind = Kind::kernel;

  alignas(64) std::byte body[body_bytes]{};
  std::vector<Slot> slots;
  std::vector<Piece> pieces;
  std::vector<Use> uses;

  alignas(64) std::uint64_t serial = 0;  ///< 0 once recycled.
  void (*destroy)(Task&) = nullptr;
  std::vector<Link> links;  ///< Its entries in its predecessors' lists.
  std::vector<PacketRef> packets;
  bool unsubmitted = false;
  bool crowded = false;  ///< It reads a cell that has many readers.
};

/// Starts fetching what passes between the thread that makes a task and the one that runs it.
template <bool Writing>
void prefetch(const Task& task) {
  __builtin_prefetch(&task, 1);
  __builtin_prefetch(task.body, Writing);
  const auto* slots = reinterpret_cast<const char*>(task.slots.data());
  const std::size_t bytes = std::min<std::size_t>(task.slots.size(), 3) * sizeof(Slot);
  for (std::size_t at = 0; at < bytes; at += 64) __builtin_prefetch(slots + at, Writing);
}

inline bool TaskRef::pending() const { return task != nullptr && task->serial == serial; }

}  // namespace hta::detail
