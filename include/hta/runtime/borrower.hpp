#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <new>
#include <string_view>
#include <utility>

#include "hta/plan/builder.hpp"
#include "hta/runtime/leaf_statement.hpp"
#include "hta/runtime/loan.hpp"

namespace hta::detail {

/// The idle rank's side of `anywhere`. It runs another rank's leaves with its own copy of the
/// kernel, as a local statement.
class Borrower {
 public:
  /// A leaf has so many `operands`.
  Borrower(const LoanNotes& notes, const LeafKernel& kernel, std::size_t operands)
      : notes_(notes), runtime_(notes.runtime()), kernel_(kernel), operands_(operands) {}

  /// A lender answers only between its leaves, so one loan waits while another runs.
  void start(int peer) const {
    for (std::uint32_t number = 0; number < open_requests; ++number) request(peer, number);
  }

  /// Runs the loan's leaves and returns them. It asks for more as it begins the last.
  void run(const Note& loan) const {
    Note answer = notes_.make(LoanNotes::Kind::result, loan.peer, LoanNotes::number_of(loan));
    if (loan.has_payload()) {
      const index_t count = *reinterpret_cast<const index_t*>(loan.payload());
      List<Outcome> outcomes(count);
      std::atomic<index_t> unstarted = count;
      Bindings bindings{.runtime = runtime_,
                        .name = "hmap for another rank",
                        .wait = Bindings::Wait::kernels,
                        .local = true,
                        .waits_for_window = false};
      bindings.kernels = kernel_table([&](Frame& frame) {
        if (--unstarted == 0) request(loan.peer, LoanNotes::number_of(loan) + open_requests);
        const index_t leaf = frame.take<index_t>();
        attempt(frame, loan, leaf, outcomes[leaf]);
      });
      submit(bindings, [&](PlanBuilder& plan) {
        for (index_t leaf = 0; leaf < count; ++leaf) plan.job(plan.rank(), 0).pass(leaf);
      });
      pack(outcomes, answer);
    }
    runtime_.network()->send_note(std::move(answer));
  }

 private:
  static constexpr std::uint32_t open_requests = 2;

  struct Outcome {
    LeafResult result;
    Allocation bytes;
  };

  /// From any thread. It does not throw.
  void request(int peer, std::uint32_t number) const {
    Note note = notes_.make(LoanNotes::Kind::request, peer, number);
    note.message = insist(
        [&] { return runtime_.pool().allocate_vital(Transport::head_bytes + sizeof(index_t)); });
    new (note.payload()) index_t(runtime_.threads());
    runtime_.network()->send_note(std::move(note));
  }

  void attempt(Frame& frame, const Note& loan, index_t leaf, Outcome& outcome) const {
    const auto start = Observer::Clock::now();
    try {
      try {
        compute(frame, loan, leaf, outcome.bytes);
        outcome.result.kind = LeafResult::Kind::done;
      } catch (const std::bad_alloc&) {
        throw;
      } catch (...) {
        const std::string_view cause = current_cause();
        outcome.bytes = runtime_.pool().allocate(cause.size());
        std::copy(cause.begin(), cause.end(), reinterpret_cast<char*>(outcome.bytes.data()));
        outcome.result.kind = LeafResult::Kind::threw;
      }
    } catch (const std::bad_alloc&) {
      outcome.bytes = {};
    }
    outcome.result.nanoseconds = std::chrono::nanoseconds(Observer::Clock::now() - start).count();
  }

  void compute(Frame& frame, const Note& loan, index_t leaf, Allocation& written) const {
    const std::span operands(
        reinterpret_cast<const LentOperand*>(loan.payload() + sizeof(index_t)) + leaf * operands_,
        operands_);
    index_t bytes = 0;
    for (const LentOperand& each : operands) bytes += is_write(each.access) ? each.room() : 0;
    written = runtime_.pool().allocate(bytes);
    std::byte* next = written.data();
    List<OperandView> views{operands[0].view(nullptr)};
    for (const LentOperand& each : operands) {
      std::byte* data = loan.payload() + each.offset;
      if (each.access == Access::update) std::memcpy(next, data, each.bytes());
      if (each.access == Access::add) std::memset(next, 0, each.bytes());
      if (is_write(each.access)) data = std::exchange(next, next + each.room());
      views.push_back(each.view(data));
    }
    Frame borrowed(frame, views.data(), nullptr);
    kernel_.run_leaf({{}, borrowed});
  }

  void pack(List<Outcome>& outcomes, Note& answer) const {
    index_t bytes =
        round_up(static_cast<index_t>(outcomes.size() * sizeof(LeafResult)), cache_line);
    for (Outcome& each : outcomes) {
      each.result.bytes = static_cast<index_t>(each.bytes.size());
      each.result.offset = std::exchange(bytes, bytes + round_up(each.result.bytes, cache_line));
    }
    std::byte* data = notes_.allocate(answer, bytes);
    for (std::size_t k = 0; k < outcomes.size(); ++k) {
      const LeafResult& result =
          *new (data + k * sizeof(LeafResult)) LeafResult(outcomes[k].result);
      std::copy_n(outcomes[k].bytes.data(), result.bytes, data + result.offset);
    }
  }

  const LoanNotes& notes_;
  Runtime& runtime_;
  const LeafKernel& kernel_;
  std::size_t operands_;
};

}  // namespace hta::detail
