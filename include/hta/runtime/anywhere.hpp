#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/runtime/borrower.hpp"
#include "hta/runtime/lender.hpp"
#include "hta/runtime/placement.hpp"

namespace hta::detail {

/// The at most six ranks that `rank` lends to and borrows from, and they with it. Most are far
/// away, since the ranks of one busy region are often adjacent.
inline List<int> lending_partners(int rank, int ranks) {
  List<int> partners;
  for (const double part : {0.0, 0.146, 0.382}) {
    const int distance = std::max(static_cast<int>(std::lround(part * ranks)), 1);
    for (const int peer : {(rank + distance) % ranks, (rank + ranks - distance) % ranks}) {
      if (std::ranges::count(partners, peer) == 0) partners.push_back(peer);
    }
  }
  return partners;
}

/// One `hmap(anywhere, ...)` on one of several ranks.
///
/// A rank runs its leaves, and lends some between them. When all are back, it tells its partners so
/// in an ordinary statement, and borrows until they have all told it the same. So no loan outlives
/// the call, and a partner that has left or diverged is noticed as in any statement.
class Anywhere final : public Chore {
 public:
  Anywhere(Runtime& runtime, std::uint64_t signature, LendableKernel& kernel)
      : runtime_(runtime),
        signature_(signature),
        notes_(runtime, signature),
        lender_(notes_, kernel),
        borrower_(notes_, kernel.kernel(), kernel.accesses().size()),
        partners_(lending_partners(runtime.rank(), runtime.ranks())) {
    runtime_.set_chore(this);
  }

  Anywhere(const Anywhere&) = delete;
  Anywhere& operator=(const Anywhere&) = delete;
  ~Anywhere() { runtime_.set_chore(nullptr); }

  void attend() override {
    for (Note note = notes_.blank(); runtime_.network()->take_note(note);) {
      const LoanNotes::Kind kind = LoanNotes::kind_of(note);
      if (kind == LoanNotes::Kind::request) {
        lender_.requested(note);
      } else if (kind == LoanNotes::Kind::result) {
        lender_.returned(std::exchange(note, notes_.blank()));
      } else {
        insist([&] { reserve_one(loans_); });
        loans_.push_back(std::exchange(note, notes_.blank()));
      }
    }
    if (lender_.lend()) runtime_.network()->poll();
  }

  /// After this rank's own leaves. The kernel reads `values`.
  void help(const List<BufferRef>& values) {
    const BufferRef all_done = say_done();
    const auto is_ready = [](const BufferRef& value) {
      return !value->being_written() && !value->poison;
    };
    runtime_.work_until(
        [&] { return !all_done->being_written() || std::ranges::all_of(values, is_ready); });
    if (!all_done->being_written()) return;
    for (const int peer : partners_) borrower_.start(peer);
    for (;;) {
      runtime_.work_until([&] { return !all_done->being_written() || !loans_.empty(); });
      if (loans_.empty()) return;
      std::rotate(loans_.begin(), loans_.begin() + 1, loans_.end());
      const Note loan = std::move(loans_.back());
      loans_.pop_back();
      borrower_.run(loan);
    }
  }

 private:
  BufferRef say_done() {
    Bindings bindings{runtime_, "hmap", signature_};
    bindings.buffers.resize(2);
    const auto planner = [&](PlanBuilder& plan) {
      const BufferId mine = plan.bound(1, plan.rank());
      for (const int peer : partners_) plan.job(peer, Job::nothing).read(mine);
      plan.job(plan.rank(), Job::nothing, copy_priority).write(plan.bound(0));
      for (const int peer : partners_) plan.read(plan.buffer(0, peer));
    };
    constexpr PlanKey key("done with anywhere");
    submit(bindings, planner, &key);
    return bindings.buffers[0];
  }

  Runtime& runtime_;
  std::uint64_t signature_;
  LoanNotes notes_;
  Lender lender_;
  Borrower borrower_;
  List<int> partners_;
  List<Note> loans_;  ///< Those that have come and not begun.
};

/// What this rank's leaves took when the same kernel last ran on such a view.
inline std::shared_ptr<List<float>> former_times(const LeafStatement& statement) {
  Runtime& runtime = runtime_of(statement.target);
  const PlanKey key = PlanKey("leaf times").add(statement.signature).add(statement.target.form());
  if (auto known = runtime.plans().find<List<float>>(key)) return known;
  auto times = share(new List<float>);
  const auto bytes = static_cast<std::size_t>(statement.target.array()->records()) * sizeof(float);
  runtime.plans().keep(key, times, bytes, runtime.pool().used());
  return times;
}

HTA_ENTRY void run_anywhere(LeafStatement&& statement, Shared<Kernels> kernel) {
  Runtime& runtime = runtime_of(statement.target);
  if (runtime.ranks() == 1 || runtime.dry() || runtime.fusion() != nullptr)
    return run_leaves(std::move(statement), std::move(kernel));
  std::uint64_t signature = statement.signature;
  for (const Source& source : statement.sources)
    signature = mix(signature, signature_of(source.view) + (source.refresh != nullptr ? 1 : 0));
  const List<BufferRef> values = statement.buffers;
  kernel = share_kernels(
      new LendableKernel(std::move(kernel), statement.sources, former_times(statement)));
  Anywhere anywhere(runtime, signature, static_cast<LendableKernel&>(*kernel));
  statement.wait = true;
  run_leaves(std::move(statement), kernel);
  anywhere.help(values);
}

}  // namespace hta::detail
