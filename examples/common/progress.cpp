#include "common/progress.hpp"

#include <unistd.h>

#include <cstdio>

namespace example {

void Progress::show(const std::string& activity, double fraction) {
  const std::lock_guard lock(mutex_);
  if (Clock::now() < due_) return;
  due_ = Clock::now() + std::chrono::milliseconds(200);
  if (isatty(STDERR_FILENO) == 0) return;
  std::fprintf(stderr, "\r%s: %.0f%%\033[K", activity.c_str(), 100 * fraction);
  visible_ = true;
}

void Progress::clear() {
  const std::lock_guard lock(mutex_);
  if (visible_) std::fputs("\r\033[K", stderr);
  visible_ = false;
}

}  // namespace example
