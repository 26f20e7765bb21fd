#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "hta/core/linkage.hpp"
#include "hta/tasks/task.hpp"

namespace hta::detail {

/// Is told what a rank does, and may hold it up. Without any, a task pays for a null test.
class Observer {
 public:
  using Clock = std::chrono::steady_clock;

  /// From any thread. `idled` says that the thread found no work since its previous task.
  virtual void ran(const Task& /*task*/, int /*lane*/, Clock::time_point /*start*/,
                   bool /*idled*/) {}

  /// From any thread. Both ends of a message give the same `id`.
  virtual void message(bool /*sent*/, int /*peer*/, std::uint64_t /*id*/, std::size_t /*bytes*/) {}

  /// The program thread has had nothing to do since `start`.
  virtual void waited(Clock::time_point /*start*/, Clock::time_point /*end*/) {}

  /// The program thread is about to begin a statement that all ranks run.
  virtual void before_statement() {}

  /// The program thread is about to look for messages.
  virtual void before_poll() {}

 protected:
  ~Observer() = default;

 private:
  friend class Observers;

  std::atomic<Observer*> next_{nullptr};
};

/// A rank's observers. They change only while no task is pending, and live until it closes.
class Observers {
 public:
  bool empty() const { return first_.load(std::memory_order_acquire) == nullptr; }

  template <class Visit>
  void for_each(Visit visit) const {
    for (Observer* each = first_.load(std::memory_order_acquire); each != nullptr;
         each = each->next_) {
      visit(*each);
    }
  }

  /// Adds or removes it.
  [[gnu::cold]] HTA_ONCE void set(Observer& observer, bool watching) {
    std::atomic<Observer*>* link = &first_;
    while (*link != nullptr && *link != &observer) link = &link->load()->next_;
    if (watching != (*link != nullptr))
      *link = watching ? &observer : observer.next_.exchange(nullptr);
  }

 private:
  std::atomic<Observer*> first_{nullptr};
};

}  // namespace hta::detail
