#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "hta/core/error.hpp"
#include "hta/core/function_ref.hpp"
#include "hta/core/hash.hpp"
#include "hta/runtime/alarm.hpp"
#include "hta/runtime/failures.hpp"
#include "hta/runtime/graph.hpp"
#include "hta/runtime/limits.hpp"
#include "hta/runtime/network.hpp"
#include "hta/runtime/pool.hpp"
#include "hta/runtime/scheduler.hpp"
#include "hta/runtime/thread_pool.hpp"
#include "hta/runtime/transport.hpp"
#include "hta/runtime/user_lock.hpp"

namespace hta {

class Context;

namespace detail {

struct LeafStatement;

/// A policy that orders the leaf tasks of the statements in a `fuse` block.
class Fusion {
 public:
  /// Before each per-leaf statement's tasks. It may call `Graph::release`.
  virtual void begin(const LeafStatement& statement) = 0;
  /// Sets the `order` and `lane` of a leaf's task. Both boxes are in the array's indices.
  virtual void place(Task& task, const Region& leaf, const Region& top_level_tile) = 0;

 protected:
  ~Fusion() = default;
};

/// Values that statements write.
class Poisonable {
 public:
  /// Poisons what was written from that statement on. No task is pending.
  virtual void poison_since(std::uint64_t statement, const Poison& poison) = 0;

 protected:
  ~Poisonable() = default;
};

/// Where this rank is in the program. The same on all ranks at the same statement.
struct Position {
  std::uint64_t statement = 0;
  std::uint64_t hash = 0;    ///< Of the statements since the last agreement.
  std::uint64_t stores = 0;  ///< How many arrays have been made.
  /// Agreements that found a failure. What ranks have cached since the last may differ or be
  /// poison.
  std::uint64_t upsets = 0;
};

/// One rank's state. A `Context` closes it; arrays and futures may keep the closed shell alive.
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  /// Without a pool, every statement finishes before it returns.
  [[gnu::cold]] Runtime(Context& context, ExecutorParts parts, const Limits& limits)
      : context_(&context),
        limits_(limits),
        pool_(limits_),
        threads_(std::move(parts.threads)),
        transport_(std::move(parts.transport)),
        rank_(transport_ ? transport_->rank() : 0),
        ranks_(transport_ ? transport_->ranks() : 1),
        failures_(rank_),
        scheduler_(threads_.get(), pool_, failures_, parts.dry),
        graph_(scheduler_, pool_, limits_) {
    if (ranks_ > 1) network_ = parts.connect(*this);
    if (transport_) {
      transport_->on_shutdown([](void* self) { static_cast<Runtime*>(self)->close(); }, this);
    }
  }

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  int threads() const { return scheduler_.lanes(); }
  /// Whether tasks are only planned and counted.
  bool dry() const { return scheduler_.dry(); }
  bool open() const { return context_ != nullptr; }

  Context& context() const {
    require_open();
    return *context_;
  }

  /// Change them on all ranks alike, just after `wait`.
  Limits& limits() { return limits_; }
  Pool& pool() { return pool_; }
  Failures& failures() { return failures_; }
  Scheduler& scheduler() { return scheduler_; }
  Graph& graph() { return graph_; }
  Transport& transport() { return *transport_; }
  Position& position() { return position_; }
  Alarms& alarms() { return alarms_; }
  UserLock& user() { return user_; }
  /// Null on a single rank, and once closed.
  Network* network() const { return network_.get(); }

  Fusion* fusion() const { return fusion_; }
  void set_fusion(Fusion* fusion) { fusion_ = fusion; }

  /// One default-constructed `T` per context, destroyed when it closes. Program thread only.
  template <class T>
  T& attachment() {
    for (const auto& [key, object] : attachments_) {
      if (key == type_hash<T>) return *static_cast<T*>(object.get());
    }
    return *static_cast<T*>(
        attachments_.emplace_back(type_hash<T>, std::make_shared<T>()).second.get());
  }

  void require_open() const {
    if (!open()) fail("the context of this array has been closed");
  }

  void require_program_thread(const char* what) const {
    if (scheduler_.called_from_task()) {
      fail(what, " was called from a kernel; call it before, and give the kernel the result");
    }
  }

  /// For calls that need a result now.
  void require_unfused(const char* what) const {
    require_program_thread(what);
    if (fusion_ != nullptr) {
      fail(what, " would wait inside fuse(); move it after the block");
    }
  }

  /// For `poison_since`, after a call that was cut short.
  [[gnu::cold]] void track(const std::shared_ptr<Poisonable>& values) {
    if (tracked_.size() == tracked_.capacity()) {
      std::erase_if(tracked_, [](const auto& each) { return each.expired(); });
      tracked_.reserve(2 * tracked_.size() + 16);
    }
    tracked_.push_back(values);
  }

  /// See `Call`. False within another.
  bool begin_call() {
    if (in_call()) return false;
    call_start_ = position_.statement + 1;
    return true;
  }
  void end_call() { call_start_ = never; }
  bool in_call() const { return call_start_ != never; }

  /// Gives up the current call for lack of memory. The other ranks stop where it began, or at once
  /// if they are past that, and all agree and throw.
  [[noreturn, gnu::cold]] void abandon_call() {
    pool_.trim(0);
    const Alarm alarm{call_start_, rank_, Alarm::Cause::out_of_memory};
    if (network_) network_->announce(alarm);
    throw_failure(settle(plain_wait, call_start_).poison);
  }

  /// Whether an alarm forbids the next statement.
  bool stopped() const { return alarms_.stop(position_.statement + 1); }

  /// Counts a new array against the window of the next statement.
  void allocated(std::size_t bytes) { unclaimed_bytes_ += bytes; }

  /// Waits for room in the window, then opens a batch. A statement that every rank runs has a
  /// number and extends the program's hash; a local one has neither.
  [[gnu::noinline]] Batch& begin(const char* name, bool collective, std::uint64_t signature) {
    require_open();
    require_program_thread(name);
    beat();
    if (limits_.lockstep && collective && fusion_ == nullptr) wait();
    if (full(0)) {
      work_until([this] { return !full(limits_.window_tasks / 8); });
    }
    if (collective && stopped()) interrupt();
    Batch& batch = graph_.open(name, position_.statement + (collective ? 1 : 0));
    if (collective) {
      ++position_.statement;
      position_.hash = mix(position_.hash, signature);
    }
    return batch;
  }

  [[gnu::noinline]] void end(Batch& batch) {
    if (batch.pending > 1) graph_.charge(batch, std::exchange(unclaimed_bytes_, 0));
    if (network_) network_->planned(position_.statement);
    graph_.close(batch);
    if (fusion_ == nullptr) {
      // Others are waiting for what is ready to be sent.
      const int floor = threads_ ? send_priority - 1 : ReadyQueue::nothing;
      if (network_ || !threads_) run_ready(floor);
    }
    if (!threads_ || ++since_retire_ % 16 == 0 || graph_.pending_bytes() > 0) graph_.retire();
  }

  /// The program thread runs tasks and moves messages until `done()`.
  [[gnu::noinline]] void work_until(FunctionRef<bool()> done) {
    graph_.release();
    Backoff backoff;
    Backoff::Clock::duration patience = first_patience;
    for (graph_.retire(); !done();) {
      Observer* observer = scheduler_.observer();
      const auto start =
          observer != nullptr ? Observer::Clock::now() : Observer::Clock::time_point{};
      if (step(ReadyQueue::nothing) || graph_.retire()) {
        graph_.retire();
        backoff.reset();
        patience = first_patience;
        continue;
      }
      if (const auto idle = backoff.pause(); idle > patience && network_) {
        network_->stalled(std::chrono::duration<double>(idle).count());
        patience += std::min<Backoff::Clock::duration>(patience, std::chrono::milliseconds(500));
      }
      if (observer != nullptr) observer->waited(start, Observer::Clock::now());
    }
    // The last task may have left a message to send.
    if (network_) network_->poll();
  }

  /// Waits for the value of `cell`, and throws if it has none.
  [[gnu::noinline]] void await(const Cell& cell) {
    if (cell.writer.pending()) work_until([&] { return !cell.writer.pending(); });
    if (!cell.poison) return;
    const Alarm alarm = alarms_.earliest();
    if (alarm.cause == Alarm::Cause::out_of_memory && alarm.statement <= cell.poison->statement) {
      interrupt();
    }
    // A lack of memory while the value was being delivered may have hit only some ranks.
    if (network_ && in_call() && cell.poison->statement == cell.written_at &&
        cell.written_at > settled_at_ && cell.poison->message.starts_with("out of memory")) {
      abandon_call();
    }
    throw_failure(cell.poison);
  }

  void drain() {
    work_until([this] { return graph_.pending_tasks() == 0; });
  }

  /// Collective: finishes all work of all ranks.
  [[gnu::cold]] Verdict agree(int level) {
    require_open();
    require_unfused("wait()");
    return settle(level, never);
  }

  /// Collective.
  [[gnu::cold]] void wait() {
    const Poison poison = agree(plain_wait).poison;
    pool_.trim(8 * limits_.spare_bytes);
    if (poison) throw_failure(poison);
  }

  [[gnu::cold]] void close() {
    user_.enter();
    if (open()) {
      network_ ? network_->leave() : drain();
      graph_.discard_unsubmitted();
      scheduler_.stop();
      context_ = nullptr;
      attachments_.clear();
      network_.reset();
      transport_.reset();
      threads_.reset();
      pool_.trim(0);
    }
    user_.leave();
  }

  /// For a process that is ending while tasks run.
  void keep_for_good() { self_ = shared_from_this(); }

  /// Changes while the program thread is in the library, unless one task keeps it.
  std::uint64_t heartbeat() const { return heartbeat_.load(std::memory_order_relaxed); }
  bool program_in_task() const { return waiting_.load(std::memory_order_relaxed); }

 private:
  static constexpr std::chrono::milliseconds first_patience{50};

  void beat() { heartbeat_.store(heartbeat() + 1, std::memory_order_relaxed); }

  [[noreturn, gnu::cold]] static void throw_failure(const Poison& poison) {
    throw insist([&] { return TaskError(poison->message); });
  }

  /// Throws for the alarm. A rank without memory waits in an agreement, which this one joins, so
  /// that all go on in step. Diverged ranks are put in step by their next `wait`.
  [[noreturn, gnu::cold]] void interrupt() {
    const Alarm alarm = alarms_.earliest();
    if (call_start_ <= position_.statement) cut_short_ = std::min(cut_short_, call_start_);
    const Poison agreed =
        alarm.cause == Alarm::Cause::out_of_memory ? settle(plain_wait, never).poison : nullptr;
    throw_failure(agreed ? agreed : make_poison(0, [&] { return alarm.describe(rank_); }));
  }

  /// An agreement. What a call that was cut short has written becomes poison, and so does what
  /// ranks that were ahead of it wrote later, since other ranks never wrote their parts.
  [[gnu::cold]] Verdict settle(int level, std::uint64_t abandoned) {
    Verdict verdict;
    if (network_ && !dry()) {
      verdict = network_->agree(level, abandoned);
    } else {
      drain();
      if (network_) network_->agree(level, abandoned);
      verdict = {failures_.take_unreported(), level, level, abandoned};
      if (abandoned != never) verdict.poison = out_of_memory(abandoned, rank_, verdict.poison);
      alarms_.reset();
    }
    graph_.discard_unsubmitted();
    unclaimed_bytes_ = 0;
    settled_at_ = position_.statement;
    if (verdict.poison) ++position_.upsets;
    const std::uint64_t since = std::min(verdict.abandoned, std::exchange(cut_short_, never));
    if (since == never || !verdict.poison) return verdict;
    failures_.expect_poison();
    for (const auto& each : tracked_) {
      if (const auto values = each.lock()) values->poison_since(since, verdict.poison);
    }
    return verdict;
  }

  /// Held tasks have a window of their own, eight times as large.
  bool full(std::size_t margin) const {
    const std::size_t held = graph_.held_tasks();
    return graph_.pending_tasks() - held + margin > limits_.window_tasks ||
           held > 8 * limits_.window_tasks || graph_.pending_bytes() > limits_.window_bytes ||
           (network_ && network_->congested());
  }

  bool step(int floor) {
    beat();
    if (network_) network_->poll();
    waiting_.store(true, std::memory_order_relaxed);
    const bool ran = scheduler_.run_one(0, floor);
    waiting_.store(false, std::memory_order_relaxed);
    return ran;
  }

  [[gnu::noinline]] void run_ready(int floor) {
    while (step(floor)) continue;
  }

  Context* context_;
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
  UserLock user_;
  std::uint64_t call_start_ = never;  ///< The first statement of the user's call in progress.
  std::uint64_t cut_short_ = never;   ///< That of a call which an alarm has ended halfway.
  std::uint64_t settled_at_ = 0;      ///< The last statement before the last agreement.
  std::vector<std::weak_ptr<Poisonable>> tracked_;
  Fusion* fusion_ = nullptr;
  std::size_t unclaimed_bytes_ = 0;
  unsigned since_retire_ = 0;
  std::atomic<std::uint64_t> heartbeat_{0};
  std::atomic<bool> waiting_{false};
  std::vector<std::pair<std::uint64_t, std::shared_ptr<void>>> attachments_;
  std::unique_ptr<Network> network_;
  std::shared_ptr<Runtime> self_;
};

}  // namespace detail
}  // namespace hta
