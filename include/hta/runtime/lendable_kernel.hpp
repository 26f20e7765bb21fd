#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <string_view>
#include <utility>

#include "hta/runtime/leaf_statement.hpp"
#include "hta/runtime/loan.hpp"

namespace hta::detail {

/// Runs a leaf and times it, or stores what another rank has computed for it.
///
/// A leaf is expected to take as long as it did when the statement last ran, and on top of that as
/// much as the last few leaves overran. All times are in nanoseconds.
class LendableKernel final : public LeafKernel {
 public:
  /// `times` are by leaf. They may be empty, and get this statement's.
  LendableKernel(Shared<Kernels> kernel, const List<Source>& sources,
                 std::shared_ptr<List<float>> times)
      : kernel_(std::move(kernel)), times_(std::move(times)) {
    for (const Source& source : sources) accesses_.push_back(source.access);
  }

  const LeafKernel& kernel() const { return static_cast<const LeafKernel&>(*kernel_); }
  /// Of operands 1, 2...
  const List<Access>& accesses() const { return accesses_; }

  void prepare(index_t tasks) override {
    lent_.resize(tasks);
    times_->resize(tasks);
    for (const float time : *times_) {
      rest_ += static_cast<index_t>(time);
      longest_ = std::max(longest_, time);
    }
  }

  float expected(index_t leaf) const { return (*times_)[leaf] + overrun(); }

  /// Of the leaves that have neither begun nor been lent.
  float expected_of_rest(index_t leaves) const {
    return static_cast<float>(rest_.load(std::memory_order_relaxed)) +
           overrun() * static_cast<float>(leaves);
  }

  /// From 0 to 7. Long leaves go first, so that short ones are left to even out the end.
  int urgency(index_t leaf) const override {
    const float time = (*times_)[leaf];
    return time < 50000 ? 0 : static_cast<int>(7.9F * time / longest_);
  }

  bool was_lent(index_t leaf) const { return lent_[leaf].was_lent; }

  void note_lent(index_t leaf) {
    lent_[leaf].was_lent = true;
    rest_ -= static_cast<index_t>((*times_)[leaf]);
  }

  void note_result(index_t leaf, const std::shared_ptr<Note>& note, const LeafResult& result) {
    lent_[leaf] = {note, result, true};
  }

  void run_leaf(const Leaf& leaf) const override {
    const Lent lent = std::move(lent_[leaf.index]);
    float& time = (*times_)[leaf.index];
    if (lent.result.kind != LeafResult::Kind::declined) {
      time = static_cast<float>(lent.result.nanoseconds);
      return store(leaf.frame, lent);
    }
    if (!lent.was_lent) rest_ -= static_cast<index_t>(time);
    const auto start = Observer::Clock::now();
    kernel().run_leaf(leaf);
    const std::chrono::duration<float, std::nano> taken = Observer::Clock::now() - start;
    const float over = std::max(taken.count() - std::exchange(time, taken.count()), 0.0F);
    const float mean = overrun_.load(std::memory_order_relaxed);
    overrun_.store(mean < 0 ? over : (3 * mean + over) / 4, std::memory_order_relaxed);
  }

 private:
  struct Lent {
    std::shared_ptr<Note> note;
    LeafResult result;
    bool was_lent = false;
  };

  float overrun() const { return std::max(overrun_.load(std::memory_order_relaxed), 0.0F); }

  void store(Frame& frame, const Lent& lent) const {
    std::byte* data = lent.note->payload() + lent.result.offset;
    if (lent.result.kind == LeafResult::Kind::threw)
      fail(std::string_view(reinterpret_cast<const char*>(data), lent.result.bytes));
    for (int k = 1; k <= std::ssize(accesses_); ++k) {
      if (!is_write(accesses_[k - 1])) continue;
      const LentOperand operand(frame.operand(k), accesses_[k - 1]);
      copy_strided(frame.output(k, Fit::any, -1, false), operand.at(data), operand.shape(),
                   operand.dims, operand.element);
      data += operand.room();
    }
  }

  Shared<Kernels> kernel_;
  List<Access> accesses_;
  std::shared_ptr<List<float>> times_;
  float longest_ = 0;
  mutable List<Lent> lent_;  ///< By leaf.
  mutable std::atomic<index_t> rest_{0};
  mutable std::atomic<float> overrun_{-1};
};

}  // namespace hta::detail
