#pragma once

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <thread>
#include <utility>

#include "hta/core/error.hpp"
#include "hta/linalg/blas_threads.hpp"

// OpenBLAS maps a work buffer for each thread of its pool and for each concurrent caller, and keeps
// them. If the mapping fails, as under `ulimit -v`, it tries again for ever.

// OpenBLAS exports these but has no header for them. They are null in a build that hides them, and
// with another BLAS.
extern "C" {
[[gnu::weak]] void* blas_memory_alloc(int position);
[[gnu::weak]] void blas_memory_free(void* buffer);
[[gnu::weak]] extern int blas_server_avail;
}

namespace hta::detail {

inline bool memory_is_limited() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  });
}

/// Leave to make one call of BLAS, on this thread alone. No more calls of OpenBLAS run at once than
/// there are buffers, and a new buffer is asked for only when there is room for it. Throws if there
/// is room for none.
///
/// Its serial build gets one buffer. Some distributions give that build locks, but nothing tells
/// which.
class BlasCall {
 public:
  BlasCall() {
    if (build_ == OpenBlas::other) return;
    Buffers& shared = buffers();
    std::unique_lock lock(shared.mutex);
    // A thread of the pool that starts late would take the room that we have just found.
    if (!std::exchange(shared.used, true) && memory_is_limited())
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    const int needed = std::min(++shared.callers, build_ == OpenBlas::serial ? 1 : most_buffers);
    if (needed > std::max(shared.mapped, shared.wanted) && room_for_buffer())
      shared.wanted = needed;
    // Buffers are added while no call runs, when it is known how many are free.
    shared.changed.wait(lock, [&] {
      return shared.running == 0 || (shared.wanted == 0 && shared.running < shared.mapped);
    });
    if (shared.wanted > 0) {
      add_buffers(shared);
      shared.changed.notify_all();
    }
    if (shared.mapped == 0) {
      --shared.callers;
      fail("out of memory: OpenBLAS needs ", buffer_bytes >> 20,
           " MiB of address space for its work buffer");
    }
    ++shared.running;
  }

  ~BlasCall() {
    if (build_ == OpenBlas::other) return;
    Buffers& shared = buffers();
    const std::lock_guard lock(shared.mutex);
    --shared.callers;
    --shared.running;
    shared.changed.notify_all();
  }

  BlasCall(const BlasCall&) = delete;
  BlasCall& operator=(const BlasCall&) = delete;

 private:
  static constexpr std::size_t buffer_bytes = std::size_t{128} << 20;
  /// For what other threads allocate between our test and OpenBLAS's own mapping.
  static constexpr std::size_t margin_bytes = std::size_t{32} << 20;
  /// OpenBLAS's table of buffers has a little more room than this.
  static constexpr int most_buffers = 512;

  struct Buffers {
    std::mutex mutex;
    std::condition_variable changed;
    int mapped = 0;
    int wanted = 0;   ///< If not 0, no call starts until `mapped` has been raised toward it.
    int callers = 0;  ///< Running or waiting.
    int running = 0;
    bool used = false;
  };

  static Buffers& buffers() {
    static Buffers shared;
    return shared;
  }

  static bool room_for_buffer() {
    constexpr std::size_t bytes = buffer_bytes + margin_bytes;
    void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
  }

  /// Holding that many at once makes OpenBLAS map them.
  [[gnu::cold]] static void add_buffers(Buffers& shared) {
    const int wanted = std::exchange(shared.wanted, 0);
    if (blas_memory_alloc == nullptr || blas_memory_free == nullptr) {
      shared.mapped = wanted;
      return;
    }
    void* held[most_buffers];
    int count = 0;
    while (count < wanted && (count < shared.mapped || room_for_buffer())) {
      held[count++] = blas_memory_alloc(0);
    }
    shared.mapped = count;
    while (count > 0) blas_memory_free(held[--count]);
  }

  OpenBlas build_ = openblas_build();
  OneThreadHere one_thread_;
};

/// The pool starts before `main`, and OpenBLAS joins it at exit. Under a limit on memory a thread
/// of it may still be asking for its buffer, so the pool is then left to end with the process.
struct BlasPoolAtExit {
  ~BlasPoolAtExit() {
    if (&blas_server_avail != nullptr && memory_is_limited()) blas_server_avail = 0;
  }
};

inline const BlasPoolAtExit blas_pool_at_exit;

}  // namespace hta::detail
