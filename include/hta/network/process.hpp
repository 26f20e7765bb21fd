#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "hta/core/function_ref.hpp"
#include "hta/core/limits.hpp"
#include "hta/core/linkage.hpp"
#include "hta/network/alarm.hpp"
#include "hta/network/network.hpp"
#include "hta/network/transport.hpp"
#include "hta/storage/pool.hpp"
#include "hta/tasks/graph.hpp"
#include "hta/tasks/scheduler.hpp"

namespace hta::detail {

/// Where this rank is in the program. The same on all ranks at the same statement.
struct Position {
  std::uint64_t statement = 0;
  std::uint64_t hash = 0;    ///< Of the statements since the last agreement.
  std::uint64_t stores = 0;  ///< How many arrays have been made.
  /// Agreements that found a failure. What ranks have cached since the last may differ or be
  /// poison.
  std::uint64_t upsets = 0;
};

/// What the program thread sees to between its tasks, after each look for messages.
class Chore {
 public:
  /// It neither waits nor throws.
  virtual void attend() = 0;

 protected:
  ~Chore() = default;
};

/// One rank's memory, tasks and network, and the loop in which its program thread drives them.
class Process {
 public:
  /// Without threads, every statement finishes before it returns.
  [[gnu::cold]] HTA_ONCE Process(std::shared_ptr<ThreadPool> threads,
                                 std::shared_ptr<Transport> transport, const Limits& limits,
                                 bool dry)
      : limits_(limits),
        pool_(limits_),
        threads_(std::move(threads)),
        transport_(std::move(transport)),
        rank_(transport_ ? transport_->rank() : 0),
        ranks_(transport_ ? transport_->ranks() : 1),
        failures_(rank_),
        scheduler_(threads_.get(), pool_, failures_, dry),
        graph_(scheduler_, pool_, limits_) {}

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  int threads() const { return scheduler_.lanes(); }

  /// Whether tasks are only planned and counted.
  bool dry() const { return scheduler_.dry(); }

  /// Change them on all ranks alike, just after `wait`.
  Limits& limits() { return limits_; }
  Pool& pool() { return pool_; }
  Failures& failures() { return failures_; }
  Scheduler& scheduler() { return scheduler_; }
  Observers& observers() { return scheduler_.observers(); }
  Graph& graph() { return graph_; }
  Transport& transport() { return *transport_; }
  Position& position() { return position_; }
  Alarms& alarms() { return alarms_; }

  /// Null on a single rank, and once closed.
  Network* network() const { return network_.get(); }
  void set_network(Network* owned) { network_.reset(owned); }

  Chore* chore() const { return chore_; }
  void set_chore(Chore* chore) { chore_ = chore; }

  /// The program thread runs tasks and moves messages until `done()`.
  HTA_ONCE void work_until(FunctionRef<bool()> done) {
    constexpr std::chrono::milliseconds first_patience{50};
    graph_.release();
    Backoff backoff(network_.get() != nullptr);
    Backoff::Clock::duration patience = first_patience;
    for (graph_.retire(); !done();) {
      const auto start =
          observers().empty() ? Observer::Clock::time_point{} : Observer::Clock::now();
      if (step(ReadyQueue::nothing) || graph_.retire()) {
        graph_.retire();
        backoff.reset();
        patience = first_patience;
        continue;
      }
      // That look for messages may have found what is awaited, which would end no blocking wait.
      if (may_block() && done()) break;
      if (const auto idle = pause(backoff); idle > patience && network_) {
        network_->stalled(std::chrono::duration<double>(idle).count());
        patience += std::min<Backoff::Clock::duration>(patience, std::chrono::milliseconds(500));
      }
      observers().for_each([&](Observer& each) { each.waited(start, Observer::Clock::now()); });
    }
    // The last task may have left a message to send.
    if (network_ && network_->has_sent()) poll();
  }

  /// Whether a new task may run on the program thread, before its statement returns. A light task
  /// first lets others that are light finish, and gives their messages a few microseconds to come:
  /// a loop of small steps then needs no queue. A peer that was late is not waited for again until
  /// a task has ended.
  bool may_run_now(const Task& task) {
    if (graph_.holding() || dry()) return false;
    return graph_.is_free(task) || (task.light && catch_up(task));
  }

  /// Whether the program thread may spin for a light message: it has nothing else to do.
  bool may_wait_briefly() const {
    return graph_.pending_tasks() == 0 && !graph_.holding() && !dry();
  }

  /// False when it has spun long enough.
  bool pause_briefly(Backoff& backoff) {
    if (!backoff.spinning()) stuck_at_ = graph_.retired();
    return backoff.spinning() && pause(backoff) == Backoff::Clock::duration{};
  }

  void drain() {
    work_until([this] { return graph_.pending_tasks() == 0; });
  }

  /// Changes while the program thread is in the library, unless one task keeps it.
  std::uint64_t heartbeat() const { return heartbeat_.load(std::memory_order_relaxed); }
  bool program_in_task() const { return waiting_.load(std::memory_order_relaxed); }

 protected:
  void beat() { heartbeat_.store(heartbeat() + 1, std::memory_order_relaxed); }

  /// Polls, and runs one task with a priority above `floor` if there is one.
  HTA_ONCE bool step(int floor) {
    beat();
    if (network_) poll();
    waiting_.store(true, std::memory_order_relaxed);
    const bool ran = scheduler_.run_one(0, floor);
    waiting_.store(false, std::memory_order_relaxed);
    return ran;
  }

  bool has_threads() const { return threads_ != nullptr; }

  /// After the last task.
  [[gnu::cold]] HTA_ONCE void disconnect() {
    network_.reset();
    transport_.reset();
    threads_.reset();
    pool_.trim(0);
  }

 private:
  bool may_block() const { return transport_waits_ && network_ && scheduler_.alone(); }

  /// `Backoff::pause`, in the transport if it can wait.
  HTA_ONCE Backoff::Clock::duration pause(Backoff& backoff) {
    if (!may_block()) return backoff.pause();
    const std::optional<double> seconds = network_->wait(backoff.seconds_to_block());
    transport_waits_ = seconds.has_value();
    return seconds ? backoff.blocked(*seconds) : backoff.pause();
  }

  HTA_ONCE bool catch_up(const Task& task) {
    if (graph_.retire() && graph_.is_free(task)) return true;
    if (!graph_.only_light_tasks() || graph_.retired() == stuck_at_) return false;
    for (Backoff backoff(network_.get() != nullptr);;) {
      const bool ran = step(ReadyQueue::nothing);
      if (graph_.retire() || ran) {
        if (graph_.is_free(task)) return true;
        backoff.reset();
      } else if (!pause_briefly(backoff)) {
        return false;
      }
    }
  }

  HTA_ONCE void poll() {
    observers().for_each([](Observer& each) { each.before_poll(); });
    network_->poll();
    if (chore_ != nullptr) chore_->attend();
  }

  Limits limits_;
  Pool pool_;
  std::shared_ptr<ThreadPool> threads_;
  std::shared_ptr<Transport> transport_;
  int rank_;
  int ranks_;
  alignas(64) Failures failures_;
  alignas(64) Scheduler scheduler_;
  alignas(64) Graph graph_;
  Position position_;
  Alarms alarms_;
  std::uint64_t stuck_at_ = never;  ///< How many tasks had ended when `catch_up` last gave up.
  bool transport_waits_ = true;
  std::atomic<std::uint64_t> heartbeat_{0};
  std::atomic<bool> waiting_{false};
  Owned<Network> network_;
  Chore* chore_ = nullptr;
};

}  // namespace hta::detail
