#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "hta/core/hash.hpp"
#include "hta/core/insist.hpp"
#include "hta/core/limits.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/strided.hpp"
#include "hta/tasks/scheduler.hpp"
#include "hta/tasks/task.hpp"

namespace hta::detail {

/// The program thread's side of the task graph: it derives dependences from what tasks use, and
/// recycles finished tasks. Tasks keep a little capacity, so a steady state of ordinary tasks
/// allocates nothing.
class Graph {
 public:
  Graph(Scheduler& scheduler, Headroom& room, const Limits& limits)
      : scheduler_(scheduler), room_(room), limits_(limits) {}

  std::size_t pending_tasks() const { return pending_tasks_; }
  std::size_t pending_bytes() const { return pending_bytes_; }
  bool only_light_tasks() const { return heavy_tasks_ == 0; }
  std::size_t held_tasks() const { return held_.size(); }
  std::uint64_t kernels_submitted() const { return kernels_submitted_; }

  /// The memory of the tasks, pending or spare, if their lists are of the usual length.
  std::size_t bytes() const {
    return task_storage_.size() * tasks_at_once *
               (sizeof(Task) + 4 * sizeof(Use) + 2 * sizeof(Link)) +
           users_storage_.size() * users_at_once *
               (sizeof(Users) + first_readers * sizeof(TaskRef));
  }

  /// The batch stays until `close` and the end of all its tasks.
  static void open(Batch& batch, const char* name, std::uint64_t statement) {
    batch.name = name;
    batch.statement = statement;
    batch.external = false;
    batch.timed = nullptr;
    batch.pending = 1;
  }

  void charge(Batch& batch, std::size_t bytes) {
    batch.bytes += bytes;
    pending_bytes_ += bytes;
  }

  HTA_ONCE void close(Batch& batch) {
    if (--batch.pending > 0) return;
    pending_bytes_ -= std::exchange(batch.bytes, 0);
    batch.release();
  }

  Task& create(Batch& batch, Task::Kind kind, int priority, bool light) {
    if (free_tasks_ == nullptr) grow_tasks();
    Task& task = *free_tasks_;
    free_tasks_ = task.next;

    task.successors.store(nullptr, std::memory_order_relaxed);
    task.priority = priority;
    task.order = next_order_++;
    task.batch = &batch;
    task.lane = any_lane;
    task.kind = kind;
    task.light = light;

    task.unsubmitted = true;
    ++unsubmitted_;
    return task;
  }

  /// Sets aside `count` order keys between those of earlier and later tasks; returns the first.
  std::uint64_t reserve_order(std::uint64_t count) {
    return std::exchange(next_order_, next_order_ + count);
  }

  /// Whether a task that has not been submitted would wait for no other.
  bool is_free(const Task& task) const {
    if (pending_tasks_ == 0) return true;
    for (const Use& use : task.uses) {
      if (shares(use.access) ? use.record->being_written() : use.record->users != nullptr)
        return false;
    }
    return true;
  }

  /// In place of `submit`, for a task that is free: runs it on this thread, and recycles it.
  HTA_ONCE void run_now(Task& task) {
    task.unsubmitted = false;
    --unsubmitted_;
    if (task.kind <= Task::Kind::copy) ++kernels_submitted_;
    for (const Use& use : task.uses) {
      if (!shares(use.access)) use.record->written_at = task.batch->statement;
    }
    scheduler_.run(task, 0, false);
    free(task);
  }

  /// Changes nothing if it throws.
  HTA_ONCE void submit(Task& task) {
    predecessors_.clear();
    while (spare_users_ < task.uses.size()) grow_users();
    for (const Use& use : task.uses) find_predecessors(use);
    task.links.resize(predecessors_.size());
    if (holding_) reserve_one(held_);
    if (task.batch->pending == 1) scheduler_.note_seat();

    task.unsubmitted = false;
    --unsubmitted_;
    const std::size_t lists = bytes_of(task.uses) + bytes_of(task.kept) + bytes_of(task.links);
    if (lists > 4 * kept_bytes) charge(*task.batch, lists);
    task.serial = ++serial_;
    ++pending_tasks_;
    if (!task.light) ++heavy_tasks_;
    ++task.batch->pending;
    if (task.kind == Task::Kind::kernel) ++task.batch->kernels;
    if (task.kind <= Task::Kind::copy) ++kernels_submitted_;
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
  bool holding() const { return holding_; }

  HTA_ONCE void release() {
    // Last first, so that nothing runs before its successors are free to follow it.
    for (; !held_.empty(); held_.pop_back()) scheduler_.unblock(*held_.back(), 0);
  }

  /// That of the last task submitted.
  std::uint64_t serial() const { return serial_; }
  std::uint64_t retired() const { return serial_ - pending_tasks_; }

  /// Starts the held tasks up to `serial`. The others stay, with `delay` added to their order keys.
  void release_through(std::uint64_t serial, std::uint64_t delay) {
    auto later = held_.end();
    for (; later != held_.begin() && later[-1]->serial > serial; --later) later[-1]->order += delay;
    for (auto at = later; at != held_.begin();) scheduler_.unblock(**--at, 0);
    held_.shrink(std::copy(later, held_.end(), held_.begin()) - held_.begin());
  }

  /// Frees the spare tasks, if none is in use and they take more than `keep` bytes.
  HTA_ONCE void trim(std::size_t keep) {
    if (pending_tasks_ > 0 || unsubmitted_ > 0 || bytes() <= keep) return;
    free_tasks_ = nullptr;
    free_users_ = nullptr;
    spare_users_ = 0;
    task_storage_ = {};
    users_storage_ = {};
    predecessors_ = {};
    held_ = {};
  }

  /// Takes back the tasks that an exception left half built.
  [[gnu::cold]] HTA_ONCE void discard_unsubmitted() {
    for (std::size_t k = 0; unsubmitted_ > 0; ++k) {
      Task& task = task_storage_[k / tasks_at_once][k % tasks_at_once];
      if (!std::exchange(task.unsubmitted, false)) continue;
      --unsubmitted_;
      free(task);
    }
  }

  /// Recycles finished tasks, and with them frees what they kept. Destructors may call back in.
  HTA_ONCE bool retire() {
    bool any = false;
    for (int lane = 0; lane < scheduler_.lanes(); ++lane) {
      if (retiring_ == nullptr) retiring_ = scheduler_.take_finished(lane);
      for (const Task* task = lane > 0 ? retiring_ : nullptr; task != nullptr; task = task->next) {
        prefetch_for_writing(task, sizeof(Task));
        if (task->batch->pending == 1) task->batch->prefetch();
      }
      while (retiring_ != nullptr) {
        recycle(*std::exchange(retiring_, retiring_->next));
        any = true;
      }
    }
    return any;
  }

 private:
  static constexpr std::size_t tasks_at_once = 32;
  static constexpr std::size_t users_at_once = 64;
  static constexpr std::size_t first_readers = 2;
  /// The room that a list may keep for its next use.
  static constexpr std::size_t kept_bytes = 1024;

  template <class T>
  static std::size_t bytes_of(const List<T>& list) {
    return list.capacity() * sizeof(T);
  }

  /// Otherwise every task would in time grow as large as the largest task.
  template <class T>
  static void empty(List<T>& list) {
    bytes_of(list) > kept_bytes ? List<T>().swap(list) : list.clear();
  }

  static bool shares(Access access) {
    return access == Access::read || access == Access::contribute;
  }

  /// Also makes the room that `record` needs.
  void find_predecessors(const Use& use) {
    Users* users = use.record->users;
    if (users == nullptr) return;
    depend(users->writer);
    if (!shares(use.access)) {
      for (const TaskRef& reader : users->readers) depend(reader);
    } else if (users->readers.size() == users->readers.capacity()) {
      make_room(users->readers);
    }
  }

  void record(Task& task, const Use& use) {
    Record& record = *use.record;
    if (record.users == nullptr) {
      record.users = std::exchange(free_users_, free_users_->next);
      --spare_users_;
    }
    Users& users = *record.users;
    ++users.uses;
    if (!shares(use.access)) {
      users.readers.clear();
      users.writer = {&task, task.serial};
      record.written_at = task.batch->statement;
    } else if (users.readers.empty() || users.readers.back().serial != task.serial) {
      users.readers.push_back({&task, task.serial});
    }
  }

  /// A record at rest has no list of users.
  void leave(Record& record) {
    Users& users = *record.users;
    if (--users.uses > 0) return;
    users.writer = {};
    users.readers.clear();
    if (bytes_of(users.readers) > kept_bytes / 4) shrink_readers(users);
    users.next = std::exchange(free_users_, &users);
    ++spare_users_;
    record.users = nullptr;
  }

  /// Spare users always have room for one reader.
  [[gnu::cold]] HTA_ONCE static void shrink_readers(Users& users) {
    users.readers = {};
    insist([&] { users.readers.reserve(first_readers); });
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
  HTA_ONCE static void make_room(List<TaskRef>& readers) {
    readers.remove_if([](const TaskRef& reader) { return !reader.pending(); });
    readers.reserve(std::max<std::size_t>(2 * readers.size(), 4));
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
    if (!task.light) --heavy_tasks_;
    for (const Use& use : task.uses) leave(*use.record);
    free(task);
    close(batch);
  }

  void free(Task& task) {
    empty(task.uses);
    empty(task.links);
    empty(task.kept);
    task.next = std::exchange(free_tasks_, &task);
  }

  [[gnu::cold]] HTA_ONCE void shuffle(Task& task) const {
    task.order = mix(mix(limits_.shuffle, task.serial), 0);
    if (task.order % 4 != 0) task.priority = 0;
  }

  [[gnu::cold]] HTA_ONCE void grow_tasks() {
    room_.require_room(tasks_at_once * (sizeof(Task) + kept_bytes), Headroom::headroom / 2);
    Task* tasks = task_storage_.push_back(List<Task>(tasks_at_once)).data();
    for (std::size_t k = tasks_at_once; k-- > 0;)
      tasks[k].next = std::exchange(free_tasks_, &tasks[k]);
  }

  [[gnu::cold]] HTA_ONCE void grow_users() {
    room_.require_room(2 * users_at_once * sizeof(Users), Headroom::headroom / 2);
    List<Users> more(users_at_once);
    for (Users& users : more) users.readers.reserve(first_readers);
    for (Users& users : users_storage_.push_back(std::move(more)))
      users.next = std::exchange(free_users_, &users);
    spare_users_ += users_at_once;
  }

  Scheduler& scheduler_;
  Headroom& room_;
  const Limits& limits_;
  List<List<Task>> task_storage_;

  Task* free_tasks_ = nullptr;
  Task* retiring_ = nullptr;
  List<List<Users>> users_storage_;
  Users* free_users_ = nullptr;
  std::size_t spare_users_ = 0;

  List<Task*> predecessors_;
  List<Task*> held_;
  bool holding_ = false;
  std::uint64_t serial_ = 0;
  std::uint64_t next_order_ = 0;
  std::uint64_t kernels_submitted_ = 0;
  std::size_t pending_tasks_ = 0;
  std::size_t heavy_tasks_ = 0;
  std::size_t unsubmitted_ = 0;
  std::size_t pending_bytes_ = 0;
};

}  // namespace hta::detail
