#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <new>
#include <utility>

#include "hta/core/sparse_table.hpp"
#include "hta/runtime/lendable_kernel.hpp"

namespace hta::detail {

/// The busy rank's side of `anywhere`. A lent task leaves the ready queue, and goes back there with
/// its result, so its dependences and its poison are those of any task. Nothing here throws.
class Lender {
 public:
  Lender(const LoanNotes& notes, LendableKernel& kernel)
      : notes_(notes), runtime_(notes.runtime()), kernel_(kernel) {}

  /// A request waits until there is work that is worth its trip.
  void requested(const Note& note) {
    const index_t threads = *reinterpret_cast<const index_t*>(note.payload());
    insist([&] { requests_.push_back({note.peer, LoanNotes::number_of(note), threads}); });
  }

  /// False if it sent nothing.
  bool lend() {
    // A rank that has given up the statement returns nothing.
    if (runtime_.alarms().stop(runtime_.position().statement)) {
      for (; !loans_.empty(); loans_.pop_back()) put_back(loans_.back().tasks);
      return false;
    }
    bool any = false;
    while (!requests_.empty() && lend_to(requests_[0])) {
      std::rotate(requests_.begin(), requests_.begin() + 1, requests_.end());
      requests_.pop_back();
      any = true;
    }
    return any;
  }

  void returned(Note&& note) {
    const auto is_answered = [&](const Loan& loan) {
      return loan.peer == note.peer && loan.number == LoanNotes::number_of(note);
    };
    const Loan* loan = std::ranges::find_if(loans_, is_answered);
    if (loan == loans_.end()) return;
    const auto kept = insist([] { return std::make_shared<Note>(); });
    std::swap(kept->message, note.message);
    for (std::size_t k = 0; kept->has_payload() && k < loan->tasks.size(); ++k) {
      Task& task = *loan->tasks[k];
      const LeafResult& result = reinterpret_cast<const LeafResult*>(kept->payload())[k];
      kernel_.note_result(leaf_of(task), kept, result);
      task.priority = copy_priority;
      if (const auto& times = statement_of(task).times) times->add(task.place, result.nanoseconds);
    }
    put_back(loan->tasks);
    loans_.remove_if(is_answered);
  }

 private:
  /// What a trip is taken to cost, both ways.
  static constexpr float trip_nanoseconds = 20000;
  static constexpr float nanoseconds_per_byte = 0.4F;

  struct Request {
    int peer;
    std::uint32_t number;
    index_t threads;
  };

  struct Loan {
    int peer;
    std::uint32_t number;
    List<Task*> tasks;
  };

  static const Statement& statement_of(const Task& task) {
    return static_cast<const Statement&>(*task.batch);
  }

  Frame frame_of(const Task& task, OpenLeaves* leaves = nullptr) const {
    const Statement& statement = statement_of(task);
    return {statement, statement.plan->jobs[task.job], task, runtime_.pool(), leaves};
  }

  static index_t leaf_of(const Task& task) { return statement_of(task).plan->jobs[task.job].turn; }

  void put_back(const List<Task*>& tasks) const {
    for (Task* task : tasks) runtime_.scheduler().ready(*task, 0);
  }

  /// The next ready task, if it is a leaf that can travel.
  Task* withdraw() const {
    Task* task = runtime_.scheduler().withdraw();
    if (task == nullptr) return nullptr;
    Failures& failures = runtime_.failures();
    if (task->kind == Task::Kind::kernel && statement_of(*task).code.get() == &kernel_ &&
        !kernel_.was_lent(leaf_of(*task)) &&
        !(failures.any() && failures.inherited(task->uses.data(), task->uses.size()))) {
      return task;
    }
    runtime_.scheduler().ready(*task, 0);
    return nullptr;
  }

  /// Takes leaves for as long as the borrower would finish them before this rank could, up to half
  /// of its fair share, since their cost is only a guess. Returns their expected time, or 0 if they
  /// are not worth the trip. `next` is a withdrawn task that is not in the group, or null.
  float choose(const Request& request, float busy, Task*& next, List<Task*>& group) const {
    const Statement& statement = statement_of(*next);
    auto leaves = static_cast<index_t>(statement.kernels);
    for (const Loan& loan : loans_) leaves -= std::ssize(loan.tasks);
    const float left = kernel_.expected_of_rest(leaves);
    const auto mine = static_cast<float>(runtime_.threads());
    const auto theirs = static_cast<float>(request.threads);
    float all = mine;
    for (const Request& each : requests_) all += static_cast<float>(each.threads);
    const auto bytes = static_cast<index_t>(statement.plan->job_bytes) + 1;
    const float carriage = nanoseconds_per_byte * static_cast<float>(bytes);
    const index_t most = std::min(
        std::max(static_cast<index_t>(runtime_.limits().message_bytes) / bytes, request.threads),
        leaves - runtime_.threads());
    const bool restless = runtime_.limits().restless;
    float time = 0;
    while (next != nullptr && std::ssize(group) < most && 2 * time * all <= left * theirs) {
      const float leaf = kernel_.expected(leaf_of(*next));
      if (!restless && (leaf < carriage || busy + (time + leaf) / theirs > (left - time) / mine))
        break;
      group.push_back(next);
      time += std::max(leaf, 1.0F);
      next = withdraw();
    }
    const float trip = trip_nanoseconds + carriage * static_cast<float>(group.size());
    return restless || time > trip ? time : 0;
  }

  bool lend_to(const Request& request) {
    Task* next = withdraw();
    if (next == nullptr) return false;
    Loan loan{request.peer, request.number, {}};
    bool lent = false;
    try {
      using Nanoseconds = std::chrono::duration<float, std::nano>;
      const auto now = Observer::Clock::now();
      auto& free_at = free_at_[request.peer];
      free_at = std::max(free_at, now);
      const float time = choose(request, Nanoseconds(free_at - now).count(), next, loan.tasks);
      if (time > 0) {
        reserve_one(loans_);
        runtime_.network()->send_note(pack(loan));
        for (const Task* task : loan.tasks) kernel_.note_lent(leaf_of(*task));
        free_at += std::chrono::nanoseconds(static_cast<index_t>(time) / request.threads);
        loans_.push_back(std::move(loan));
        lent = true;
      }
    } catch (...) {
      // The task will meet the same trouble, and can report it.
    }
    if (!lent) put_back(loan.tasks);  // NOLINT(bugprone-use-after-move): then it was not moved
    if (next != nullptr) runtime_.scheduler().ready(*next, 0);
    return lent;
  }

  Note pack(const Loan& loan) const {
    const List<Access>& accesses = kernel_.accesses();
    const std::size_t table =
        sizeof(index_t) + loan.tasks.size() * accesses.size() * sizeof(LentOperand);
    index_t bytes = round_up(static_cast<index_t>(table), cache_line);
    List<LentOperand> operands;
    for (const Task* task : loan.tasks) {
      const Frame frame = frame_of(*task);
      for (int k = 0; k < std::ssize(accesses); ++k) {
        LentOperand& operand = operands.push_back({frame.operand(k + 1), accesses[k]});
        if (operand.is_read()) operand.offset = std::exchange(bytes, bytes + operand.room());
      }
    }
    Note note = notes_.make(LoanNotes::Kind::loan, loan.peer, loan.number);
    std::byte* data = notes_.allocate(note, bytes);
    new (data) index_t(std::ssize(loan.tasks));
    std::uninitialized_copy(operands.begin(), operands.end(),
                            reinterpret_cast<LentOperand*>(data + sizeof(index_t)));
    const LentOperand* operand = operands.data();
    for (const Task* task : loan.tasks) {
      OpenLeaves leaves(statement_of(*task), statement_of(*task).plan->jobs[task->job]);
      const Frame frame = frame_of(*task, &leaves);
      for (int k = 0; k < std::ssize(accesses); ++k, ++operand) {
        if (operand->is_read()) frame.copy(k + 1, operand->at(data + operand->offset));
      }
    }
    return note;
  }

  const LoanNotes& notes_;
  Runtime& runtime_;
  LendableKernel& kernel_;
  List<Request> requests_;
  List<Loan> loans_;
  SparseTable<Observer::Clock::time_point> free_at_;  ///< When a borrower should be done.
};

}  // namespace hta::detail
