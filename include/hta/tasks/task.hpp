#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"
#include "hta/core/share.hpp"
#include "hta/plan/access.hpp"

// The parts of the task graph. The program thread alone creates, links and recycles them, so only
// the atomic members are ever contended.

namespace hta::detail {

class Pace;
struct Task;

/// Why a value does not exist.
struct Failure : Counted {
  std::uint64_t statement = 0;
  std::string message;
};

using Poison = Shared<const Failure>;

/// Keeps in `kept` the failure that all ranks would choose: the earliest statement's.
[[gnu::cold]] HTA_ONCE void keep_earliest(Poison& kept, const Poison& other) {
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

/// The pending tasks that use a record.
struct Users {
  TaskRef writer;
  List<TaskRef> readers;
  std::size_t uses = 0;
  Users* next = nullptr;  ///< Among those that no record has.
};

/// The dependence record of one leaf, box of shadow or buffer.
struct Record {
  Users* users = nullptr;        ///< Null unless a pending task uses it.
  std::uint64_t written_at = 0;  ///< The statement of the last writer.
  Poison poison;  ///< Belongs to the running tasks, in the order of their dependences.

  bool being_written() const { return users != nullptr && users->writer.pending(); }
};

struct Use {
  Record* record;
  Access access;
};

/// The tasks of one statement on one rank, and what it means to run one of them.
class Batch {
 public:
  const char* name = "";
  std::uint64_t statement = 0;
  bool external = false;  ///< It writes the caller's memory, so a skipped task must be reported.
  std::size_t pending = 0;
  std::size_t kernels = 0;  ///< The pending tasks of that kind.
  std::size_t bytes = 0;
  Pace* timed = nullptr;  ///< If not null, it is told how long each task takes.

  /// From any thread.
  virtual void run(Task& task) const = 0;

  /// In place of `run` in a dry run.
  virtual void pretend(Task& task) const = 0;

  /// It will soon be released, and its memory written, which other threads have read.
  virtual void prefetch() const = 0;

  /// It is closed and has no task left.
  virtual void release() = 0;

 protected:
  ~Batch() = default;
};

struct Link {
  Task* successor;
  Link* next;
};

inline constexpr int any_lane = -1;

struct alignas(64) Task {
  enum class Kind : std::uint8_t {
    kernel,   ///< Skipped if it would read poison.
    copy,     ///< Likewise, but it runs the runtime's own code.
    send,     ///< Runs regardless, and passes poison on.
    receive,  ///< Never runs: an arriving message finishes it.
  };

  std::atomic<Link*> successors{nullptr};
  std::atomic<int> blockers{0};
  int priority = 0;
  std::uint64_t order = 0;  ///< Among equal priorities the smallest runs first.
  Task* next = nullptr;
  Batch* batch = nullptr;
  int lane = any_lane;  ///< The thread whose queue it joins.
  Kind kind = Kind::kernel;
  bool light = false;  ///< It takes less time than queueing it does.
  /// For its batch: its job and the place of its tile, or for a send its first transfer and what
  /// its message is.
  int job = 0;
  int place = 0;
  int peer = 0;
  std::uint32_t message = 0;

  alignas(64) std::size_t bytes = 0;
  std::uint64_t serial = 0;  ///< 0 once recycled.
  List<Use> uses;
  List<std::shared_ptr<Record>> kept;  ///< Records that must live as long as it does.
  List<Link> links;                    ///< Its entries in its predecessors' lists.
  bool unsubmitted = false;
};

inline bool TaskRef::pending() const { return task != nullptr && task->serial == serial; }

/// What the graph and the scheduler ask before they take memory from the system.
class Headroom {
 public:
  /// Under a limit on the process's memory, the library fails before anything else does: it leaves
  /// this much for malloc, MPI and the stacks of threads.
  static constexpr std::size_t headroom = std::size_t{16} << 20;

  /// Throws `std::bad_alloc` unless taking `bytes` leaves `room`.
  virtual void require_room(std::size_t bytes, std::size_t room) = 0;

 protected:
  ~Headroom() = default;
};

}  // namespace hta::detail
