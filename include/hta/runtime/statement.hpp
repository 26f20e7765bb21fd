#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include "hta/plan/plan.hpp"
#include "hta/storage/buffer.hpp"
#include "hta/storage/store.hpp"
#include "hta/storage/tile_times.hpp"
#include "hta/tasks/task.hpp"

namespace hta::detail {

class Frame;
class OpenLeaves;
class Runtime;

/// The code of a plan's jobs, with the scalars that it needs.
class Kernels : public Counted {
 public:
  Kernels() = default;
  Kernels(const Kernels&) = delete;
  Kernels& operator=(const Kernels&) = delete;
  virtual ~Kernels() = default;

  /// From several threads at once. They are destroyed on the program's.
  virtual void run(int kernel, Frame& frame) const = 0;

  /// For a statement whose leaves may be lent: what is added to the priority of one.
  virtual int urgency(index_t /*leaf*/) const { return 0; }

  /// Equal for objects of one class: the address of its table of virtual functions.
  std::uintptr_t kind() const {
    std::uintptr_t table = 0;
    std::memcpy(&table, static_cast<const void*>(this), sizeof(table));
    return table;
  }
};

/// A plan that has been bound to arrays and kernels, for as long as it has tasks.
class Statement final : public Batch {
 public:
  /// Where the box of one of the plan's transfers lies.
  struct Carried {
    index_t offset = 0;  ///< Of its first element in its message.
    Point stride;
    /// Of a composite array: where its `BoxHead` is, from which `offset` then counts, and the bytes
    /// of the box that was sent, if that is dense.
    index_t head = -1;
    index_t bytes = 0;
    /// Coming in: its message, which `owner` keeps until the tasks do, and its record there.
    const Buffer* buffer = nullptr;
    BufferRef owner;
    std::size_t part = 0;
    int next = -1;  ///< The next box of its message.
  };

  explicit Statement(Runtime& runtime) : runtime_(runtime) {}

  Runtime& runtime() const { return runtime_; }

  void run(Task& task) const override;
  void pretend(Task& task) const override;
  void prefetch() const override;
  void release() override;

  std::shared_ptr<Plan> plan;
  Shared<Kernels> code;
  List<std::shared_ptr<Block>> blocks;  ///< By slot.
  /// By slot, if the plan `reflects`: the boundaries as they were when it was submitted.
  List<std::shared_ptr<const Layout>> layouts;
  List<Carried> carried;    ///< By transfer.
  List<BufferRef> buffers;  ///< The plan's, while it is being submitted.
  std::uint64_t epoch = 0;  ///< These two go with each of its messages.
  std::uint64_t hash = 0;
  /// If not null, it is told the time of each kernel, multiplied by `weight`.
  Shared<TileTimes> times;
  int weight = 1;

 private:
  void run_job(Task& task) const;
  void run_kernel(Task& task, OpenLeaves* leaves) const;

  Runtime& runtime_;
};

/// Turns a statement's transfers, sends and receives into messages and their tasks. It is abstract
/// so that a program which never names a transport does not compile any of it.
class Transfers {
 public:
  Transfers() = default;
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  virtual ~Transfers() = default;

  /// Submits the plan's transfers, for these arrays, and fills in `carried`. It comes first.
  virtual void start(Statement& statement, Geometry* const* arrays) = 0;

  virtual void send(Statement& statement, const BufferRef& buffer, int to) = 0;
  virtual void receive(Statement& statement, const BufferRef& buffer, int from) = 0;

  /// Runs a task of the kind `send`.
  virtual void run(const Statement& statement, Task& task) = 0;
};

}  // namespace hta::detail
