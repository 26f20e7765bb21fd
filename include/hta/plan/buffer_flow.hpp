#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"
#include "hta/core/share.hpp"
#include "hta/core/tree.hpp"
#include "hta/plan/plan.hpp"
#include "hta/plan/rank_group.hpp"

namespace hta::detail {

/// Names a buffer while a plan is built, on whichever ranks its value is.
struct BufferId {
  int number = -1;

  explicit operator bool() const { return number >= 0; }
};

/// As a rank: all of them.
inline constexpr int everyone = -1;

/// Follows each buffer's value from the job that writes it to the jobs that read it, and plans a
/// send and a receive wherever those run on different ranks. Nothing else in the library does.
///
/// Messages between two ranks match by their order, so both list their common jobs in one order.
class BufferFlow {
 public:
  explicit BufferFlow(int rank) : rank_(rank) {}

  /// `holder` has its value, if it has one yet.
  HTA_ONCE BufferId add(const PlannedBuffer& buffer, int holder) {
    values_.push_back({buffer, holder});
    return {static_cast<int>(values_.size()) - 1};
  }

  /// For a buffer whose size is known only after its first use.
  void set_bytes(Plan& plan, BufferId id, std::size_t bytes) {
    Value& value = values_[id.number];
    value.planned.bytes = bytes;
    if (value.local >= 0) plan.buffers[value.local].bytes = bytes;
  }

  /// A job on `runner` uses the buffer. If that is this rank, returns its number in the plan.
  HTA_ONCE int use(Plan& plan, BufferId id, Access access, int runner) {
    Value& value = values_[id.number];
    if (access != Access::overwrite) bring(plan, value, runner);
    if (access == Access::overwrite || access == Access::update) {
      value.holder = runner;
      value.last_copy = -1;
    }
    if (runner == rank_) return local(plan, value);
    if (value.holder == runner && access != Access::read) forget(value);
    return -1;
  }

  /// Gives the value to `readers`, down a binomial tree that starts at its holder.
  HTA_ONCE void share(Plan& plan, BufferId id, const RankGroup& readers) {
    Value& value = values_[id.number];
    const int root = std::exchange(value.holder, everyone);
    const Ring ring(readers, root);
    const int node = ring.node_of(rank_);
    if (node < 0) {
      value.holder = root;
      return;
    }
    const TreeNode tree(node, ring.size());
    if (!tree.is_root()) receive(plan, value, ring.rank_of(tree.parent()));
    for (int k = tree.children(); k-- > 0;) send(plan, value, ring.rank_of(tree.child(k)));
  }

  HTA_ONCE void pass_on(Plan& plan, BufferId id, const RankGroup& readers) {
    Value& value = values_[id.number];
    bring(plan, value, rank_);
    for (int k = 0; k < readers.size(); ++k) send(plan, value, readers[k]);
  }

  /// Hands the bindings' buffers back, and starts afresh.
  HTA_ONCE void finish(Plan& plan) {
    for (const Value& value : values_) {
      const int binding = value.binding;
      if (binding >= 0 && (value.local >= 0 || value.planned.binding < 0)) {
        plan.results.push_back({binding, value.local});
      }
    }
    if (std::exchange(sends_, false)) find_last_sends(plan);
    values_.clear();
    copies_.clear();
  }

 private:
  struct Value {
    PlannedBuffer planned;
    int holder;
    int binding = planned.binding;
    int local = -1;      ///< The plan's buffer that has this rank's copy.
    int last_copy = -1;  ///< On the holder: heads a list of the ranks that it has been sent to.
  };

  struct Copy {
    int rank;
    int previous;
  };

  static int local(Plan& plan, Value& value) {
    if (value.local >= 0) return value.local;
    plan.buffers.push_back(value.planned);
    return value.local = static_cast<int>(plan.buffers.size()) - 1;
  }

  /// The value that comes next needs a buffer of its own, since tasks may still read this one.
  static void forget(Value& value) {
    value.local = -1;
    value.planned.binding = -1;
  }

  void bring(Plan& plan, Value& value, int to) {
    if (value.holder == to || value.holder == everyone) return;
    if (to == rank_ && value.local < 0) receive(plan, value, value.holder);
    if (value.holder != rank_) return;
    for (int k = value.last_copy; k >= 0; k = copies_[k].previous) {
      if (copies_[k].rank == to) return;
    }
    copies_.push_back({to, std::exchange(value.last_copy, static_cast<int>(copies_.size()))});
    send(plan, value, to);
  }

  void send(Plan& plan, Value& value, int to) {
    sends_ = true;
    add_message(plan, value, Job::send, to);
  }

  /// Sets the buffers' `reads`.
  HTA_ONCE static void find_last_sends(Plan& plan) {
    for (const Job& job : plan.jobs) {
      if (job.kernel != Job::send && job.kernel != Job::receive) {
        for (std::uint32_t k = job.buffers.first; k < job.buffers.end(); ++k) {
          PlannedBuffer& buffer = plan.buffers[plan.buffer_uses[k].buffer];
          if (buffer.reads > 0 || !is_write(plan.buffer_uses[k].access)) buffer.reads = 2;
        }
      } else if (job.kernel == Job::send) {
        ++plan.buffers[job.buffers.first].reads;
      }
    }
    for (const BufferResult& result : plan.results) {
      if (result.buffer >= 0) plan.buffers[result.buffer].reads = 2;
    }
  }

  static void receive(Plan& plan, Value& value, int from) {
    forget(value);
    add_message(plan, value, Job::receive, from);
  }

  /// Its `buffers` name the buffer itself, since another job may be half listed.
  HTA_ONCE static void add_message(Plan& plan, Value& value, Job::Kernel kernel, int peer) {
    const auto buffer = static_cast<std::uint32_t>(local(plan, value));
    plan.jobs.push_back(
        {.kernel = kernel, .priority = send_priority, .peer = peer, .buffers = {buffer, 0}});
  }

  int rank_;
  bool sends_ = false;
  List<Value> values_;
  List<Copy> copies_;
};

}  // namespace hta::detail
