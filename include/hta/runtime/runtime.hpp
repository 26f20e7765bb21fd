#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "hta/core/hash.hpp"
#include "hta/core/linkage.hpp"
#include "hta/network/process.hpp"
#include "hta/plan/leaf_loop.hpp"
#include "hta/runtime/plan_cache.hpp"
#include "hta/runtime/statement.hpp"
#include "hta/runtime/user_lock.hpp"

namespace hta {

class Context;

namespace detail {

class ArrayState;
struct Bindings;
struct LeafStatement;

/// What an executor consists of.
struct ExecutorParts {
  std::shared_ptr<ThreadPool> threads{};
  std::shared_ptr<Transport> transport{};
  void (*connect)(Runtime&) = nullptr;
  bool dry = false;
};

/// A policy that orders the work of the statements in a `fuse` block.
class Fusion {
 public:
  /// It may take the statement over, and submit it in `catch_up`. All ranks answer alike.
  virtual bool defers(LeafStatement& statement, Shared<Kernels>& kernel) = 0;
  virtual void catch_up() = 0;
  /// It may give the statement's target other memory, and return an array that has the former.
  virtual Selection exchange_memory(const LeafStatement& statement) = 0;
  /// Whether it has done the job's work already.
  virtual bool has_done(const Bindings& bindings, const Plan& plan, const Job& job) const = 0;
  /// Before each loop's tasks. It may call `Graph::release`.
  virtual void begin(const LeafLoop& loop) = 0;

  /// Sets the `order` and `lane` of a leaf's task. Its middle is in the array's indices.
  virtual void place(Task& task, const Point& middle) = 0;

 protected:
  ~Fusion() = default;
};

/// Is told of writes before they are submitted.
class WriteGuard {
 public:
  /// It may submit plans that only read.
  virtual void before_writes(const Plan& plan, const Bindings& bindings) = 0;

  /// Whether a statement that overwrites all of `array` should rather take new memory. The answer
  /// is the same on all ranks.
  virtual bool wants_old_memory(const ArrayState& array) const = 0;

  /// `array` has taken new memory, and `old` has the former.
  virtual void replaced(const ArrayState& array, const Selection& old) = 0;

  /// Collective, before `array` changes its owners. It may return an array that it needs for that,
  /// which `moved` is given if the owners do change.
  virtual Selection before_move(const ArrayState& array) = 0;
  virtual void moved(const Selection& kept) noexcept = 0;

 protected:
  ~WriteGuard() = default;
};

/// One rank of a context: it numbers the statements, bounds what is pending, and settles failures.
/// A `Context` closes it; arrays and futures may keep the closed shell alive.
class Runtime final : public Process, public std::enable_shared_from_this<Runtime> {
 public:
  [[gnu::cold]] HTA_ONCE Runtime(Context& context, ExecutorParts parts, const Limits& bounds)
      : Process(std::move(parts.threads), parts.transport, bounds, parts.dry), context_(&context) {
    if (ranks() > 1) parts.connect(*this);
    if (parts.transport) {
      transport().on_shutdown([](void* self) { static_cast<Runtime*>(self)->close(); }, this);
    }
  }

  bool open() const { return context_ != nullptr; }

  Context& context() const {
    require_open();
    return *context_;
  }

  UserLock& user() { return user_; }
  PlanCache& plans() { return plans_; }
  Paces& paces() { return paces_; }
  DecodedLeaves& decoded_leaves() { return decoded_; }

  /// Larger each time. It is this rank's own.
  std::uint64_t next_serial() { return ++serials_; }

  /// Arrays may end on any thread.
  std::atomic<std::size_t>& array_bookkeeping() { return array_bookkeeping_; }

  std::size_t bookkeeping_bytes() {
    return array_bookkeeping_ + graph().bytes() + plans_.bytes() + plans_.spare_bytes();
  }

  /// Null on a single rank.
  Transfers* transfers() const { return transfers_.get(); }
  void set_transfers(Transfers* owned) { transfers_.reset(owned); }

  Fusion* fusion() const { return fusion_; }
  void set_fusion(Fusion* fusion) { fusion_ = fusion; }

  /// Before anything that must follow all earlier statements.
  void catch_up() const {
    if (fusion_ != nullptr) fusion_->catch_up();
  }

  /// What was written from that statement on becomes poison at the next agreement on a failure.
  void cut_short(std::uint64_t statement) { cut_short_ = std::min(cut_short_, statement); }

  /// Those of the open containment domains, the outermost first.
  List<WriteGuard*>& guards() { return guards_; }

  /// Is added to the priorities of ordinary jobs.
  int priority() const { return priority_; }
  void set_priority(int priority) { priority_ = priority; }

  TileOrder tile_order() const { return tile_order_; }
  void set_tile_order(TileOrder order) { tile_order_ = order; }

  /// One default-constructed `T` per context, destroyed when it closes. Program thread only.
  template <class T>
  T& attachment() {
    for (const auto& [key, object] : attachments_) {
      if (key == type_hash<T>) return *static_cast<T*>(object.get());
    }
    return *static_cast<T*>(attachments_.push_back({type_hash<T>, share(new T())}).object.get());
  }

  void require_open() const {
    if (!open()) fail("the context of this array has been closed");
  }

  void require_program_thread(const char* what) {
    if (scheduler().called_from_task()) {
      fail(what, " was called from a kernel; call it before, and give the kernel the result");
    }
  }

  /// For calls that need a result now.
  void require_unfused(const char* what) {
    require_program_thread(what);
    if (fusion_ != nullptr) fail(what, " would wait inside fuse(); move it after the block");
  }

  /// For `Store::poison_since`, after a call that was cut short.
  [[gnu::cold]] HTA_ONCE void track(const std::shared_ptr<Store>& store) {
    if (tracked_.size() == tracked_.capacity()) {
      tracked_.remove_if([](const auto& each) { return each.expired(); });
      tracked_.reserve(2 * tracked_.size() + 16);
    }
    tracked_.push_back(store);
  }

  /// See `Call`. False within another.
  bool begin_call() {
    if (in_call()) return false;
    call_start_ = position().statement + 1;
    return true;
  }

  void end_call() { call_start_ = never; }
  bool in_call() const { return call_start_ != never; }

  /// Gives up the current call for lack of memory. The other ranks stop where it began, or at once
  /// if they are past that, and all agree and throw.
  [[noreturn, gnu::cold]] HTA_ONCE void abandon_call() {
    pool().trim(0);
    const Alarm alarm{call_start_, rank(), Alarm::Cause::out_of_memory};
    if (network() != nullptr) network()->announce(alarm);
    throw_failure(settle(plain_wait, call_start_).poison);
  }

  /// Whether an alarm forbids the next statement.
  bool stopped() { return alarms().stop(position().statement + 1); }

  /// Counts a new array or a large plan against the window of the next statement.
  void allocated(std::size_t bytes) { unclaimed_bytes_ += bytes; }

  /// Waits for room in the window, then opens a statement. One that every rank runs has a number
  /// and extends the program's hash; a local one has neither.
  HTA_ONCE Statement& begin(const char* name, bool collective, std::uint64_t signature,
                            bool waits = true) {
    require_open();
    require_program_thread(name);
    beat();
    if (collective) observers().for_each([](Observer& each) { each.before_statement(); });
    if (waits && full(0)) work_until([this] { return !full(limits().window_tasks / 8); });
    if (collective && stopped()) interrupt();
    if (free_statements_.empty()) add_statement();
    Statement& statement = *free_statements_.back();
    free_statements_.pop_back();
    if (collective) {
      ++position().statement;
      position().hash = mix(position().hash, signature);
    }
    Graph::open(statement, name, position().statement);
    return statement;
  }

  HTA_ONCE void end(Statement& statement) {
    if (statement.pending > 1 || (statement.plan && !statement.plan->jobs.empty()))
      graph().charge(statement, std::exchange(unclaimed_bytes_, 0));
    if (network() != nullptr) network()->planned(position().statement);
    graph().close(statement);
    const bool now_and_then = ++statements_ended_ % 16 == 0;
    if (now_and_then) graph().trim(4 * limits().spare_bytes);
    const bool has_news = network() != nullptr && (now_and_then || network()->has_sent());
    if (graph().pending_tasks() == 0 && !has_news) return;
    if (fusion_ == nullptr && (network() != nullptr || !has_threads())) {
      // Others are waiting for what is ready to be sent.
      while (step(has_threads() ? send_priority - 1 : ReadyQueue::nothing)) continue;
    }
    if (!has_threads() || now_and_then || graph().pending_bytes() > 0) graph().retire();
  }

  /// Within a statement that has submitted all its sends and receives.
  void wait_for_window() {
    if (graph().pending_tasks() <= 2 * limits().window_tasks || !crowded(0)) return;
    if (network() != nullptr) network()->planned(position().statement);
    work_until([this] { return !crowded(limits().window_tasks / 8); });
  }

  /// Takes back a statement whose tasks have all finished.
  void recycle(Statement& statement) {
    const bool huge = statement.plan.use_count() == 1 && statement.plan->bytes() > huge_plan_bytes;
    plans_.recycle(std::move(statement.plan));
    if (huge) trim_heap();
    heap_is_loose_ = heap_is_loose_ || huge;
    free_statements_.push_back(&statement);
  }

  /// Waits for the value, and throws if there is none.
  HTA_ONCE void await(const Buffer& value) {
    if (value.being_written()) {
      work_until([&] { return !value.being_written(); });
      // Other ranks may be waiting for this one to pass the value on.
      while (network() != nullptr && graph().pending_tasks() > 0 && step(send_priority - 1))
        continue;
    }
    if (value.poison) throw_poison(value);
  }

  /// Collective: finishes all work of all ranks.
  [[gnu::cold]] HTA_ONCE Verdict agree(int level) {
    require_open();
    require_unfused("wait()");
    return settle(level, never);
  }

  /// Collective: it returns on all ranks or throws on all, so they can then change what they share.
  /// A task's failure is left for the next `wait`.
  [[gnu::cold]] HTA_ONCE void meet() {
    const Verdict verdict = agree(plain_wait);
    if (!verdict.poison) return;
    if (!verdict.in_step || verdict.abandoned != never || verdict.lowest != plain_wait)
      throw_failure(verdict.poison);
    failures().report(verdict.poison);
  }

  /// Collective.
  [[gnu::cold]] HTA_ONCE void wait() {
    const Poison poison = agree(plain_wait).poison;
    graph().trim(limits().spare_bytes / 2);
    decoded_.clear();
    pool().trim(8 * limits().spare_bytes);
    if (std::exchange(heap_is_loose_, false)) trim_heap();
    if (poison) throw_failure(poison);
  }

  [[gnu::cold]] HTA_ONCE void close() {
    user_.enter();
    if (open()) {
      network() != nullptr ? network()->leave() : drain();
      graph().discard_unsubmitted();
      scheduler().stop();
      context_ = nullptr;
      attachments_.clear();
      decoded_.clear();
      plans_ = {};
      transfers_.reset();
      disconnect();
    }
    user_.leave();
  }

  /// For a process that is ending while tasks run.
  void keep_for_good() { self_ = shared_from_this(); }

 private:
  /// Making and running a plan this large leaves free memory all over the heap.
  static constexpr std::size_t huge_plan_bytes = std::size_t{32} << 20;

  struct Attachment {
    std::uint64_t key;
    std::shared_ptr<void> object;
  };

  [[noreturn, gnu::cold]] HTA_ONCE static void throw_failure(const Poison& poison) {
    throw insist([&] { return TaskError(poison->message); });
  }

  [[noreturn, gnu::cold]] HTA_ONCE void throw_poison(const Buffer& value) {
    const Failure& failure = *value.poison;
    const Alarm alarm = alarms().earliest();
    if (alarm.cause == Alarm::Cause::out_of_memory && alarm.statement <= failure.statement)
      interrupt();
    // A lack of memory while the value was being delivered may have hit only some ranks.
    if (network() != nullptr && in_call() && failure.statement >= value.delivered_from() &&
        failure.statement > settled_at_ && failure.message.starts_with("out of memory")) {
      abandon_call();
    }
    throw_failure(value.poison);
  }

  /// Throws for the alarm. A rank without memory waits in an agreement, which this one joins, so
  /// that all go on in step. Diverged ranks are put in step by their next `wait`.
  [[noreturn, gnu::cold]] HTA_ONCE void interrupt() {
    const Alarm alarm = alarms().earliest();
    if (call_start_ <= position().statement) cut_short(call_start_);
    const Poison agreed =
        alarm.cause == Alarm::Cause::out_of_memory ? settle(plain_wait, never).poison : nullptr;
    throw_failure(agreed ? agreed : make_poison(0, [&] { return alarm.describe(rank()); }));
  }

  /// An agreement. What a call that was cut short has written becomes poison, and so does what
  /// ranks that were ahead of it wrote later, since other ranks never wrote their parts.
  [[gnu::cold]] HTA_ONCE Verdict settle(int level, std::uint64_t abandoned) {
    Verdict verdict;
    if (network() != nullptr && !dry()) {
      verdict = network()->agree(level, abandoned);
    } else {
      drain();
      if (network() != nullptr) network()->agree(level, abandoned);
      verdict = {failures().take_unreported(), level, level, abandoned};
      if (abandoned != never) verdict.poison = out_of_memory(abandoned, rank(), verdict.poison);
      alarms().reset();
    }
    graph().discard_unsubmitted();
    unclaimed_bytes_ = 0;
    settled_at_ = position().statement;
    if (verdict.poison) {
      ++position().upsets;
      plans_.drop_agreed();
    }
    const std::uint64_t since = std::min(verdict.abandoned, std::exchange(cut_short_, never));
    if (since == never || !verdict.poison) return verdict;
    failures().expect_poison();
    for (const auto& each : tracked_) {
      if (const auto store = each.lock()) store->poison_since(since, verdict.poison);
    }
    return verdict;
  }

  /// Held tasks have a window of their own, eight times as large.
  bool crowded(std::size_t margin) {
    const std::size_t held = graph().held_tasks();
    return graph().pending_tasks() - held + margin > limits().window_tasks ||
           held > 8 * limits().window_tasks;
  }

  bool full(std::size_t margin) {
    return crowded(margin) || graph().pending_bytes() > limits().window_bytes ||
           (network() != nullptr && network()->congested());
  }

  /// `recycle` must not fail, so the free list has room for all.
  [[gnu::cold]] HTA_ONCE void add_statement() {
    reserve_one(statements_);
    free_statements_.reserve(statements_.capacity());
    free_statements_.push_back(statements_.push_back(Owned<Statement>(new Statement(*this))).get());
  }

  Context* context_;
  Owned<Transfers> transfers_;
  PlanCache plans_;
  Paces paces_;
  DecodedLeaves decoded_{limits()};
  List<Owned<Statement>> statements_;
  List<Statement*> free_statements_;
  UserLock user_;
  std::uint64_t call_start_ = never;  ///< The first statement of the user's call in progress.
  std::uint64_t cut_short_ = never;   ///< That of a call which an alarm has ended halfway.
  std::uint64_t settled_at_ = 0;      ///< The last statement before the last agreement.
  List<std::weak_ptr<Store>> tracked_;
  List<WriteGuard*> guards_;
  Fusion* fusion_ = nullptr;
  int priority_ = 0;
  TileOrder tile_order_ = TileOrder::automatic;
  std::size_t unclaimed_bytes_ = 0;
  std::atomic<std::size_t> array_bookkeeping_{0};
  bool heap_is_loose_ = false;
  unsigned statements_ended_ = 0;
  std::uint64_t serials_ = 0;
  List<Attachment> attachments_;
  std::shared_ptr<Runtime> self_;
};

[[gnu::cold]] HTA_ONCE std::shared_ptr<Runtime> make_runtime(Context& context, ExecutorParts parts,
                                                             const Limits& limits) {
  return std::make_shared<Runtime>(context, std::move(parts), limits);
}

/// Gives a runtime of several ranks its network.
void connect_ranks(Runtime& runtime);

}  // namespace detail
}  // namespace hta
