#pragma once

#include <chrono>
#include <mutex>
#include <string>

namespace example {

/// A line on the terminal that is rewritten in place: first after a second, then five times a
/// second at most. It shows nothing when standard error is not a terminal.
class Progress {
 public:
  void show(const std::string& activity, double fraction);
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  Clock::time_point due_ = Clock::now() + std::chrono::seconds(1);
  bool visible_ = false;
};

}  // namespace example
