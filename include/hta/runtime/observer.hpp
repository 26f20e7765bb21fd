#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "hta/runtime/task.hpp"

namespace hta::detail {

/// Is told what a rank does, from any thread. Without one, a task pays for a null test.
class Observer {
 public:
  using Clock = std::chrono::steady_clock;

  /// `idled` says that the thread found no work since its previous task.
  virtual void ran(const Task& task, int lane, Clock::time_point start, bool idled) = 0;
  /// The program thread has had nothing to do since `start`.
  virtual void waited(Clock::time_point start, Clock::time_point end) = 0;
  /// Both ends of a message give the same `id`.
  virtual void message(bool sent, int peer, std::uint64_t id, std::size_t bytes) = 0;

 protected:
  ~Observer() = default;
};

}  // namespace hta::detail
