#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "hta/core/hash.hpp"
#include "hta/core/insist.hpp"
#include "hta/runtime/limits.hpp"
#include "hta/runtime/scheduler.hpp"
#include "hta/runtime/task.hpp"

namespace hta::detail {

/// The program thread's side of the task graph: it derives dependences from what tasks use, and
/// recycles finished tasks. Records keep a little capacity, so a steady state of ordinary tasks
/// allocates nothing.
class Graph {
 public:
  Graph(Scheduler& scheduler, Pool& pool, const Limits& limits)
      : scheduler_(scheduler), pool_(pool), limits_(limits) {}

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
    empty(batch.kept);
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
    task.unsubmitted = true;
    task.crowded = false;
    ++unsubmitted_;
    return task;
  }

  /// Sets aside `count` order keys between those of earlier and later tasks; returns the first.
  std::uint64_t reserve_order(std::uint64_t count) {
    return std::exchange(next_order_, next_order_ + count);
  }

  /// Changes nothing if it throws.
  [[gnu::noinline]] void submit(Task& task) {
    predecessors_.clear();
    for (const Use& use : task.uses) find_predecessors(task, use);
    task.links.resize(predecessors_.size());
    if (holding_) reserve_one(held_);

    task.unsubmitted = false;
    --unsubmitted_;
    const std::size_t lists = bytes_of(task.uses) + bytes_of(task.pieces) + bytes_of(task.links);
    if (lists > 4 * kept_bytes) charge(*task.batch, lists);
    task.serial = ++serial_;
    ++pending_tasks_;
    ++task.batch->pending;
    if (task.kind == Task::Kind::kernel) {
      ++task.batch->kernels;
      ++kernels_submitted_;
    }
    if (limits_.shuffle != 0) shuffle(task);
    for (const Use& use : task.uses) record(task, use);
    if (task.kind == Task::Kind::receive) return;

    const int count = static_cast<int>(predecessors_.size());
    task.blockers.store(count + 1, std::memory_order_relaxed);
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
    auto later = held_.end();
    for (; later != held_.begin() && later[-1]->serial > serial; --later) later[-1]->order += delay;
    for (auto at = later; at != held_.begin();) scheduler_.unblock(**--at, 0);
    held_.erase(held_.begin(), later);
  }

  /// Takes back the tasks that an exception left half built.
  [[gnu::cold]] void discard_unsubmitted() {
    for (std::size_t k = 0; unsubmitted_ > 0; ++k) {
      Task& task = task_storage_[k / tasks_at_once][k % tasks_at_once];
      if (!std::exchange(task.unsubmitted, false)) continue;
      --unsubmitted_;
      free(task);
    }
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
  static constexpr std::size_t tasks_at_once = 32;
  /// The room that a list may keep for its next use.
  static constexpr std::size_t kept_bytes = 1024;

  template <class T>
  static std::size_t bytes_of(const std::vector<T>& list) {
    return list.capacity() * sizeof(T);
  }

  /// Otherwise every record would in time grow as large as the largest task.
  template <class T>
  static void empty(std::vector<T>& list) {
    bytes_of(list) > kept_bytes ? std::vector<T>().swap(list) : list.clear();
  }

  static bool shares(Access access) {
    return access == Access::read || access == Access::contribute;
  }

  /// Also makes the room that `record` needs.
  void find_predecessors(Task& task, const Use& use) {
    Cell& cell = *use.cell;
    depend(cell.writer);
    if (shares(use.access)) {
      if (cell.readers.size() == cell.readers.capacity()) make_room(cell.readers);
      if (bytes_of(cell.readers) > kept_bytes / 4) task.crowded = true;
    } else {
      for (const TaskRef& reader : cell.readers) depend(reader);
    }
  }

  static void record(Task& task, const Use& use) {
    Cell& cell = *use.cell;
    if (!shares(use.access)) {
      cell.readers.clear();
      cell.writer = {&task, task.serial};
      cell.written_at = task.batch->statement;
    } else if (cell.readers.empty() || cell.readers.back().serial != task.serial) {
      cell.readers.push_back({&task, task.serial});
    }
  }

  /// A repeated predecessor is harmless; the check against the last few only saves work.
  void depend(const TaskRef& other) {
    if (!other.pending()) return;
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
    if (task.crowded) free_readers(task);
    free(task);
    close(batch);
  }

  void free(Task& task) {
    if (task.destroy != nullptr) std::exchange(task.destroy, nullptr)(task);
    empty(task.pieces);
    empty(task.uses);
    empty(task.links);
    empty(task.packets);
    task.next = std::exchange(free_tasks_, &task);
  }

  /// A long list of readers goes with the last of them.
  [[gnu::noinline]] static void free_readers(const Task& task) {
    for (const Use& use : task.uses) {
      std::vector<TaskRef>& readers = use.cell->readers;
      while (!readers.empty() && !readers.back().pending()) readers.pop_back();
      if (readers.empty() && bytes_of(readers) > kept_bytes / 4) readers = std::vector<TaskRef>();
    }
  }

  [[gnu::cold]] void shuffle(Task& task) const {
    task.order = mix(mix(limits_.shuffle, task.serial), 0);
    if (task.order % 4 != 0) task.priority = 0;
  }

  [[gnu::cold, gnu::noinline]] void grow_tasks() {
    pool_.require_room(tasks_at_once * (sizeof(Task) + kept_bytes), Pool::headroom / 2);
    Task* tasks = task_storage_.emplace_back(std::make_unique<Task[]>(tasks_at_once)).get();
    for (std::size_t k = tasks_at_once; k-- > 0;)
      tasks[k].next = std::exchange(free_tasks_, &tasks[k]);
  }

  /// `close` must not fail, so the free list has room for all.
  [[gnu::cold, gnu::noinline]] void grow_batches() {
    reserve_one(batch_storage_);
    free_batches_.reserve(batch_storage_.capacity());
    free_batches_.push_back(batch_storage_.emplace_back(std::make_unique<Batch>()).get());
  }

  Scheduler& scheduler_;
  Pool& pool_;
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
  std::size_t unsubmitted_ = 0;
  std::size_t pending_bytes_ = 0;
};

}  // namespace hta::detail
