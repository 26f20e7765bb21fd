#pragma once

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdint>
#include <memory>
#include <mutex>

#include "hta/core/insist.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"
#include "hta/core/spin_lock.hpp"
#include "hta/tasks/task.hpp"

namespace hta::detail {

/// Tasks that can run, in one heap per thread. A thread takes from its own lane unless that is
/// empty or another has a higher priority on top.
class ReadyQueue {
 public:
  static constexpr int nothing = INT_MIN;

  explicit ReadyQueue(int lanes) : lanes_(lanes), count_(lanes) {}

  HTA_ONCE void push(Task& task, int lane) {
    Lane& target = lanes_[lane];
    const std::lock_guard guard(target.lock);
    insist([&] { reserve_one(target.heap); });
    target.heap.push_back({task.priority, task.order, &task});
    std::push_heap(target.heap.begin(), target.heap.end());
    publish(target);
  }

  /// Null if no task has a priority above `floor`.
  HTA_ONCE Task* pop(int lane, int floor = nothing) {
    for (;;) {
      Lane* source = nullptr;
      int best = floor;
      for (int k = 0, at = lane; k < count_; ++k, at = at + 1 < count_ ? at + 1 : 0) {
        const int top = lanes_[at].top.load();
        if (top <= best) continue;
        best = top;
        source = &lanes_[at];
      }
      if (source == nullptr) return nullptr;
      const std::lock_guard guard(source->lock);
      if (source->heap.empty()) continue;
      std::pop_heap(source->heap.begin(), source->heap.end());
      Task* task = source->heap.back().task;
      source->heap.pop_back();
      publish(*source);
      return task;
    }
  }

  bool empty() const {
    for (int k = 0; k < count_; ++k) {
      if (lanes_[k].top.load() != nothing) return false;
    }
    return true;
  }

 private:
  struct Entry {
    int priority;
    std::uint64_t order;
    Task* task;

    bool operator<(const Entry& other) const {
      return priority != other.priority ? priority < other.priority : order > other.order;
    }
  };

  struct Lane {
    /// On a cache line of its own, which others read and which changes seldom.
    alignas(64) std::atomic<int> top{nothing};
    alignas(64) SpinLock lock;
    List<Entry> heap;
  };

  static void publish(Lane& lane) {
    const int top = lane.heap.empty() ? nothing : lane.heap[0].priority;
    if (lane.top.load(std::memory_order_relaxed) != top) lane.top.store(top);
  }

  List<Lane> lanes_;
  int count_;
};

}  // namespace hta::detail
