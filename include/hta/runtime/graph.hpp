#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "hta/core/hash.hpp"
#include "hta/runtime/limits.hpp"
#include "hta/runtime/scheduler.hpp"
#include "hta/runtime/task.hpp"

namespace hta::detail {

/// The program thread's side of the task graph: it derives dependences from what tasks use, and
/// recycles finished tasks. Records keep their capacity, so the steady state allocates nothing.
class Graph {
 public:
  Graph(Scheduler& scheduler, const Limits& limits) : scheduler_(scheduler), limits_(limits) {}

  std::size_t pending_tasks() const { return pending_tasks_; }
  std::size_t pending_bytes() const { return pending_bytes_; }
  std::size_t held_tasks() const { return held_.size(); }
  std::uint64_t kernels_submitted() const { return kernels_submitted_; }

  /// The batch stays until `close` and the end of all its tasks.
  Batch& open(const char* name, std::uint64_t statement) {
    if (free_batches_.empty()) grow_batches();
    Batch& batch = *free_batches_.back();
    free_batches_.pop_back();
    batch.name = name;
    batch.statement = statement;
    batch.external = false;
    batch.pending = 1;
    return batch;
  }

  void charge(Batch& batch, std::size_t bytes) {
    batch.bytes += bytes;
    pending_bytes_ += bytes;
  }

  [[gnu::noinline]] void close(Batch& batch) {
    if (--batch.pending > 0) return;
    pending_bytes_ -= std::exchange(batch.bytes, 0);
    batch.kept.clear();
    free_batches_.push_back(&batch);
  }

  [[gnu::noinline]] Task& create(Batch& batch, Task::Kind kind, int priority) {
    if (free_tasks_ == nullptr) grow_tasks();
    Task& task = *free_tasks_;
    free_tasks_ = task.next;
    if (free_tasks_ != nullptr) prefetch<true>(*free_tasks_);
    task.successors.store(nullptr, std::memory_order_relaxed);
    task.priority = priority;
    task.order = next_order_++;
    task.batch = &batch;
    task.lane = any_lane;
    task.kind = kind;
    task.slots.clear();
    task.pieces.clear();
    task.uses.clear();
    return task;
  }

  /// Sets aside `count` order keys between those of earlier and later tasks; returns the first.
  std::uint64_t reserve_order(std::uint64_t count) {
    return std::exchange(next_order_, next_order_ + count);
  }

  [[gnu::noinline]] void submit(Task& task) {
    task.serial = ++serial_;
    ++pending_tasks_;
    ++task.batch->pending;
    if (task.kind == Task::Kind::kernel) {
      ++task.batch->kernels;
      ++kernels_submitted_;
    }
    if (limits_.shuffle != 0) shuffle(task);
    predecessors_.clear();
    for (const Use& use : task.uses) record(task, use);
    if (task.kind == Task::Kind::receive) return;

    const int count = static_cast<int>(predecessors_.size());
    task.blockers.store(count + 1, std::memory_order_relaxed);
    if (task.links.size() < predecessors_.size()) task.links.resize(predecessors_.size());
    int finished = 0;
    for (int k = 0; k < count; ++k)
      finished += link(*predecessors_[k], task, task.links[k]) ? 0 : 1;
    if (holding_) {
      task.blockers.fetch_sub(finished, std::memory_order_acq_rel);
      held_.push_back(&task);
    } else {
      scheduler_.unblock(task, 0, finished + 1);
    }
  }

  /// While holding, new tasks start only at the next `release`, so that their order keys can
  /// interleave statements. The runtime releases whenever the program thread would wait.
  void hold(bool holding) { holding_ = holding; }

  [[gnu::noinline]] void release() {
    // Last first, so that nothing runs before its successors are free to follow it.
    for (; !held_.empty(); held_.pop_back()) scheduler_.unblock(*held_.back(), 0);
  }

  /// That of the last task submitted.
  std::uint64_t serial() const { return serial_; }

  /// Starts the held tasks up to `serial`. The others stay, with `delay` added to their order keys.
  void release_through(std::uint64_t serial, std::uint64_t delay) {
    std::vector<Task*> later;
    for (; !held_.empty() && held_.back()->serial > serial; held_.pop_back()) {
      later.emplace_back(held_.back())->order += delay;
    }
    release();
    held_.assign(later.rbegin(), later.rend());
  }

  /// Recycles finished tasks, and with them frees what they kept. Destructors may call back in.
  [[gnu::noinline]] bool retire() {
    bool any = false;
    for (int lane = 0; lane < scheduler_.lanes(); ++lane) {
      if (retiring_ == nullptr) retiring_ = scheduler_.take_finished(lane);
      while (retiring_ != nullptr) {
        recycle(*std::exchange(retiring_, retiring_->next));
        any = true;
      }
    }
    return any;
  }

 private:
  void record(Task& task, const Use& use) {
    Cell& cell = *use.cell;
    depend(task, cell.writer);
    if (use.access == Access::read || use.access == Access::contribute) {
      if (!cell.readers.empty() && cell.readers.back().serial == task.serial) return;
      if (cell.readers.size() == cell.readers.capacity()) make_room(cell.readers);
      cell.readers.push_back({&task, task.serial});
    } else {
      for (const TaskRef& reader : cell.readers) depend(task, reader);
      cell.readers.clear();
      cell.writer = {&task, task.serial};
    }
  }

  /// A repeated predecessor is harmless; the check against the last few only saves work.
  void depend(const Task& task, const TaskRef& other) {
    if (other.task == &task || !other.pending()) return;
    const std::size_t count = predecessors_.size();
    for (std::size_t k = count - std::min<std::size_t>(count, 8); k < count; ++k) {
      if (predecessors_[k] == other.task) return;
    }
    predecessors_.push_back(other.task);
  }

  /// Drops finished readers, and leaves as much room as there are others.
  [[gnu::noinline]] static void make_room(std::vector<TaskRef>& readers) {
    std::size_t kept = 0;
    for (const TaskRef& reader : readers) {
      if (reader.pending()) readers[kept++] = reader;
    }
    while (readers.size() > kept) readers.pop_back();
    readers.reserve(std::max<std::size_t>(2 * kept, 4));
  }

  /// False if `before` has finished.
  bool link(Task& before, Task& after, Link& entry) {
    entry = {&after, before.successors.load(std::memory_order_acquire)};
    while (entry.next != scheduler_.closed()) {
      if (before.successors.compare_exchange_weak(entry.next, &entry, std::memory_order_acq_rel,
                                                  std::memory_order_acquire)) {
        return true;
      }
    }
    return false;
  }

  void recycle(Task& task) {
    Batch& batch = *task.batch;
    task.serial = 0;
    --pending_tasks_;
    if (task.kind == Task::Kind::kernel) --batch.kernels;
    if (task.destroy != nullptr) std::exchange(task.destroy, nullptr)(task);
    if (task.packets.size() > 16) shed_lists(task);
    task.packets.clear();
    task.next = std::exchange(free_tasks_, &task);
    close(batch);
  }

  /// Otherwise every record would in time grow as large as the few tasks that read from many ranks.
  [[gnu::cold, gnu::noinline]] static void shed_lists(Task& task) {
    task.pieces = std::vector<Piece>();
    task.uses = std::vector<Use>();
    task.links = std::vector<Link>();
    task.packets = std::vector<PacketRef>();
  }

  [[gnu::cold]] void shuffle(Task& task) const {
    task.order = mix(mix(limits_.shuffle, task.serial), 0);
    if (task.order % 4 != 0) task.priority = 0;
  }

  [[gnu::cold, gnu::noinline]] void grow_tasks() {
    constexpr int count = 32;
    Task* tasks = task_storage_.emplace_back(std::make_unique<Task[]>(count)).get();
    for (int k = count - 1; k >= 0; --k) tasks[k].next = std::exchange(free_tasks_, &tasks[k]);
  }

  [[gnu::cold, gnu::noinline]] void grow_batches() {
    free_batches_.push_back(batch_storage_.emplace_back(std::make_unique<Batch>()).get());
  }

  Scheduler& scheduler_;
  const Limits& limits_;
  std::vector<std::unique_ptr<Task[]>> task_storage_;
  std::vector<std::unique_ptr<Batch>> batch_storage_;
  Task* free_tasks_ = nullptr;
  Task* retiring_ = nullptr;
  std::vector<Batch*> free_batches_;
  std::vector<Task*> predecessors_;
  std::vector<Task*> held_;
  bool holding_ = false;
  std::uint64_t serial_ = 0;
  std::uint64_t next_order_ = 0;
  std::uint64_t kernels_submitted_ = 0;
  std::size_t pending_tasks_ = 0;
  std::size_t pending_bytes_ = 0;
};

}  // namespace hta::detail
