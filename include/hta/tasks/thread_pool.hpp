#pragma once

namespace hta {

/// Lends threads to a context, which keeps its own queue of tasks.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  virtual ~ThreadPool() = default;

  /// How many threads may compute at once, the program's own included.
  virtual int threads() const = 0;

  /// Calls `job(argument)` soon on another thread, without waiting for it. Any thread may call
  /// this, with at most `threads() - 1` jobs outstanding. A job throws nothing and returns when
  /// it finds no more work.
  virtual void spawn(void (*job)(void*), void* argument) = 0;

  /// A closing context calls this, and then waits for its jobs to return. A pool whose threads may
  /// all be busy until then must run the jobs that have not started, on the calling thread.
  virtual void run_unstarted_jobs() {}
};

}  // namespace hta
