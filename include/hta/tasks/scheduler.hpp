#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"
#include "hta/tasks/backoff.hpp"
#include "hta/tasks/failures.hpp"
#include "hta/tasks/observer.hpp"
#include "hta/tasks/pace.hpp"
#include "hta/tasks/ready_queue.hpp"
#include "hta/tasks/seats.hpp"
#include "hta/tasks/task.hpp"
#include "hta/tasks/thread_pool.hpp"

namespace hta::detail {

/// Runs ready tasks and releases their successors, on the program thread (lane 0) and on threads
/// borrowed from the pool, which go back when they have been idle for a moment.
class Scheduler {
 public:
  /// What borrowed threads call between tasks.
  class Poller {
   public:
    virtual void poll() = 0;

   protected:
    ~Poller() = default;
  };

  Scheduler(ThreadPool* threads, Headroom& room, Failures& failures, bool dry)
      : threads_(threads),
        room_(room),
        failures_(failures),
        dry_(dry),
        lanes_(threads != nullptr ? std::max(threads->threads(), 1) : 1),
        queue_(lanes_),
        workers_(lanes_),
        seats_(lanes_),
        parked_(lanes_ - 1) {
    for (int lane = 0; lane < lanes_; ++lane) workers_[lane].scheduler = this;
  }

  int lanes() const { return lanes_; }
  bool called_from_task() const { return running_here() == this; }
  static bool called_from_any_task() { return running_here() != nullptr; }
  bool dry() const { return dry_; }
  /// Whether no thread is borrowed, so that only a message can bring the program thread news.
  bool alone() const { return borrowed_.load() == 0; }
  Observers& observers() { return observers_; }
  void poll_with(Poller* poller) { poller_ = poller; }

  /// From the program thread, before it gives the others work.
  void note_seat() {
    if (lanes_ > 1) seats_.note(0);
  }

  /// Marks the end of a finished task's list of successors.
  Link* closed() { return &closed_; }

  /// Takes away `count` of the reasons why `task` cannot run.
  void unblock(Task& task, int lane, int count = 1) {
    if (task.blockers.fetch_sub(count, std::memory_order_acq_rel) == count) ready(task, lane);
  }

  HTA_ONCE void ready(Task& task, int lane) {
    queue_.push(task, task.lane == any_lane ? lane : task.lane);
    if (parked_.load() > 0) wake();
  }

  /// The task that the program thread would run next, if any. It goes back through `ready`.
  Task* withdraw() { return queue_.pop(0); }

  /// Runs one task with a priority above `floor`, if there is one.
  HTA_ONCE bool run_one(int lane, int floor = ReadyQueue::nothing, bool idled = false) {
    Task* task = queue_.pop(lane, floor);
    if (task == nullptr) return false;

    if (lane == 0) note_seat();
    if (lane != 0 && workers_[lane].tasks++ % 16 == 0) seats_.take(lane);
    if (lane != 0 && parked_.load() > 0 && !queue_.empty()) wake();
    run(*task, lane, idled);
    finish(*task, lane);
    return true;
  }

  /// Does not throw.
  void run(Task& task, int lane, bool idled) {
    if (!observers_.empty() || task.batch->timed != nullptr) return run_watched(task, lane, idled);
    execute(task);
  }

  HTA_ONCE void finish(Task& task, int lane) {
    for (Link* link = task.successors.exchange(closed(), std::memory_order_acq_rel);
         link != nullptr;) {
      const Link taken = *link;  // The link dies with its successor.
      unblock(*taken.successor, lane);
      link = taken.next;
    }
    std::atomic<Task*>& finished = workers_[lane].finished;
    task.next = finished.load(std::memory_order_relaxed);
    while (!finished.compare_exchange_weak(task.next, &task, std::memory_order_release,
                                           std::memory_order_relaxed)) {
    }
  }

  /// The tasks that `lane` has finished since the last call, chained by `next`.
  Task* take_finished(int lane) {
    std::atomic<Task*>& finished = workers_[lane].finished;
    if (finished.load(std::memory_order_relaxed) == nullptr) return nullptr;
    return finished.exchange(nullptr, std::memory_order_acquire);
  }

  /// Waits until the pool has all its threads back. No task is pending.
  [[gnu::cold]] HTA_ONCE void stop() {
    stopping_.store(true);
    if (borrowed_.load() > 0) threads_->run_unstarted_jobs();
    for (Backoff backoff; borrowed_.load() > 0;) backoff.pause();
  }

 private:
  /// What a new thread may need for its stack and its allocator.
  static constexpr std::size_t thread_bytes = std::size_t{12} << 20;

  struct alignas(64) Worker {
    std::atomic<Task*> finished{nullptr};
    std::atomic<bool> awake{false};
    bool started = false;
    unsigned tasks = 0;  ///< Since it last woke.
    Scheduler* scheduler = nullptr;
  };

  /// Whose task the calling thread is in.
  static const Scheduler*& running_here() {
    static thread_local const Scheduler* scheduler = nullptr;
    return scheduler;
  }

  HTA_ONCE void run_watched(Task& task, int lane, bool idled) {
    const auto start = Observer::Clock::now();
    execute(task);
    if (Pace* pace = task.batch->timed; pace != nullptr && task.kind != Task::Kind::send)
      pace->add(std::chrono::duration<float, std::nano>(Observer::Clock::now() - start).count());
    observers_.for_each([&](Observer& each) { each.ran(task, lane, start, idled); });
  }

  HTA_ONCE void execute(Task& task) {
    if (dry_) return task.batch->pretend(task);
    const Scheduler* outer = std::exchange(running_here(), this);
    Poison poison;
    if (failures_.any() && task.kind != Task::Kind::send) {
      poison = failures_.inherited(task.uses.data(), task.uses.size());
      if (poison && task.batch->external) failures_.report(poison);
    }
    if (!poison) {
      try {
        task.batch->run(task);
      } catch (...) {
        poison = failures_.raise_current(task.batch->name, task.batch->statement);
      }
    }
    if (failures_.any()) failures_.mark_outputs(task, poison);
    running_here() = outer;
  }

  bool claim(Worker& worker) {
    if (worker.awake.load(std::memory_order_relaxed) || worker.awake.exchange(true)) return false;
    parked_.fetch_sub(1);
    return true;
  }

  [[gnu::cold]] HTA_ONCE void wake() {
    for (int lane = 1; lane < lanes_; ++lane) {
      if (!claim(workers_[lane])) continue;
      borrowed_.fetch_add(1);
      return spawn(workers_[lane]);
    }
  }

  /// A worker for which the system has no thread stays claimed, and the others do its work.
  void spawn(Worker& worker) {
    try {
      if (!std::exchange(worker.started, true)) room_.require_room(thread_bytes, 0);
      threads_->spawn(
          [](void* self) {
            static_cast<Worker*>(self)->scheduler->work(*static_cast<Worker*>(self));
          },
          &worker);
    } catch (...) {
      borrowed_.fetch_sub(1);
    }
  }

  void work(Worker& worker) {
    const int lane = static_cast<int>(&worker - workers_.data());
    bool idled = true;
    do {
      worker.tasks = 0;
      for (Backoff backoff; !stopping_.load(std::memory_order_relaxed);) {
        if (poller_ != nullptr) poller_->poll();
        idled = !run_one(lane, ReadyQueue::nothing, idled);
        if (!idled) {
          backoff.reset();
        } else if (backoff.pause() > std::chrono::microseconds(500)) {
          break;
        }
      }
      seats_.leave(lane);
      // Whoever pushes a task after this sees the worker parked, or the worker sees the task.
      worker.awake.store(false);
      parked_.fetch_add(1);
    } while (!queue_.empty() && claim(worker));
    borrowed_.fetch_sub(1);
  }

  ThreadPool* threads_;
  Headroom& room_;
  Failures& failures_;
  bool dry_;
  Observers observers_;
  Poller* poller_ = nullptr;
  int lanes_;
  ReadyQueue queue_;
  List<Worker> workers_;
  Seats seats_;
  std::atomic<int> parked_;
  std::atomic<int> borrowed_{0};
  std::atomic<bool> stopping_{false};
  Link closed_{};
};

}  // namespace hta::detail
