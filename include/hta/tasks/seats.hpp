#pragma once

#include <sched.h>

#include <atomic>

#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"

namespace hta::detail {

/// Keeps a rank's threads on different processors, without binding them. Linux counts a thread that
/// only yields as busy, and OpenBLAS's do that for a tenth of a second after they start or work. It
/// then often leaves one of those a processor, while two of ours share another.
class Seats {
 public:
  explicit Seats(int lanes) : seats_(lanes) {}

  /// The thread of `lane` says where it is.
  void note(int lane) {
    const int here = sched_getcpu();
    if (seats_[lane].processor.load(std::memory_order_relaxed) != here)
      seats_[lane].processor.store(here, std::memory_order_relaxed);
  }

  void leave(int lane) { seats_[lane].processor.store(-1, std::memory_order_relaxed); }

  /// The same, and if a lower lane is there too, it moves to a processor that has none of them.
  HTA_ONCE void take(int lane) {
    note(lane);
    for (int other = 0; other < lane; ++other) {
      if (processor_of(other) == processor_of(lane)) return move(lane);
    }
  }

 private:
  struct Seat {
    std::atomic<int> processor{-1};
  };

  int processor_of(int lane) const {
    return seats_[lane].processor.load(std::memory_order_relaxed);
  }

  [[gnu::cold]] HTA_ONCE void move(int lane) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) return;
    cpu_set_t vacant = allowed;
    for (int other = 0; other < static_cast<int>(seats_.size()); ++other) {
      if (const int processor = processor_of(other); processor >= 0) CPU_CLR(processor, &vacant);
    }
    if (CPU_COUNT(&vacant) == 0 || sched_setaffinity(0, sizeof(vacant), &vacant) != 0) return;
    sched_setaffinity(0, sizeof(allowed), &allowed);
    note(lane);
  }

  List<Seat> seats_;
};

}  // namespace hta::detail
