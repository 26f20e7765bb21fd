#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "hta/core/hash.hpp"
#include "hta/executor/context.hpp"
#include "hta/executor/distributed.hpp"

namespace hta {
namespace detail {

/// Plain threads, whose synchronisation a thread sanitizer can see.
class StdThreadPool final : public ThreadPool {
 public:
  explicit StdThreadPool(int threads) {
    for (int k = 1; k < threads; ++k) workers_.emplace_back([this] { work(); });
  }

  ~StdThreadPool() override {
    for (std::size_t k = 0; k < workers_.size(); ++k) enqueue({});
    for (std::thread& worker : workers_) worker.join();
  }

  int threads() const override { return static_cast<int>(workers_.size()) + 1; }
  void spawn(void (*job)(void*), void* argument) override { enqueue({job, argument}); }

 private:
  /// One without a function ends a thread.
  struct Job {
    void (*function)(void*) = nullptr;
    void* argument = nullptr;
  };

  void enqueue(const Job& job) {
    const std::lock_guard guard(mutex_);
    insist([&] { jobs_.push_back(job); });
    wake_.notify_one();
  }

  void work() {
    for (;;) {
      std::unique_lock guard(mutex_);
      wake_.wait(guard, [&] { return !jobs_.empty(); });
      const Job job = jobs_.back();
      jobs_.pop_back();
      guard.unlock();
      if (job.function == nullptr) return;
      job.function(job.argument);
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Job> jobs_;
  std::vector<std::thread> workers_;
};

/// Carries messages between threads, late and out of order. Half of the ranks can wait in it.
class ShuffledTransport final : public Transport {
 public:
  struct Queue {
    std::mutex mutex;
    std::condition_variable arrived;
    std::vector<std::pair<int, std::string>> waiting;
  };

  ShuffledTransport(std::vector<Queue>& queues, int rank, std::uint64_t seed)
      : queues_(queues), rank_(rank), state_(mix(seed, rank)), waits_(random() % 2 == 0) {}

  int rank() const override { return rank_; }
  int ranks() const override { return static_cast<int>(queues_.size()); }
  bool idle() const override { return true; }

  void send(int to, Message message) override {
    const std::lock_guard guard(queues_[to].mutex);
    insist([&] {
      queues_[to].waiting.emplace_back(
          rank_, std::string(reinterpret_cast<const char*>(message.data()), message.size()));
    });
    queues_[to].arrived.notify_one();
  }

  std::optional<double> wait(double seconds) override {
    if (!waits_) return std::nullopt;
    using Seconds = std::chrono::duration<double>;
    const auto start = std::chrono::steady_clock::now();
    Queue& queue = queues_[rank_];
    std::unique_lock guard(queue.mutex);
    // The system clock, because older thread sanitizers do not know waits on the steady one.
    queue.arrived.wait_until(guard, std::chrono::system_clock::now() + Seconds(seconds),
                             [&] { return !queue.waiting.empty(); });
    return Seconds(std::chrono::steady_clock::now() - start).count();
  }

  void poll(Inbox& inbox) override {
    while (random() % 4 != 0) {
      std::unique_lock guard(queues_[rank_].mutex);
      auto& waiting = queues_[rank_].waiting;
      if (waiting.empty()) return;
      std::swap(waiting[random() % waiting.size()], waiting.back());
      const std::pair<int, std::string> arrival = std::move(waiting.back());
      waiting.pop_back();
      guard.unlock();
      Message message;
      try {
        message = inbox.allocate(arrival.second.size());
      } catch (const std::bad_alloc&) {
        message = inbox.allocate(head_bytes);
      }
      std::memcpy(message.data(), arrival.second.data(), message.size());
      inbox.deliver(arrival.first, std::move(message));
    }
  }

 private:
  std::uint64_t random() { return (state_ = mix(state_, 1)) >> 16U; }

  std::vector<Queue>& queues_;
  int rank_;
  std::uint64_t state_;
  bool waits_;
};

/// `testing::run_ranks` with chosen limits.
inline void run_ranks(int ranks, std::uint64_t seed, Limits limits,
                      const std::function<void(Context&)>& program) {
  if (ranks < 1 || ranks > 1024) fail("run_ranks takes 1 to 1024 ranks, not ", ranks);
  std::vector<ShuffledTransport::Queue> queues(ranks);
  std::mutex mutex;
  std::exception_ptr first_error;
  const auto run = [&](int rank) {
    Limits own = limits;
    own.shuffle = mix(seed, rank) | 1U;
    const int threads = (own.shuffle >> 8U) % 3 == 0 ? 2 : 1;
    Context context(distributed_executor(std::make_shared<StdThreadPool>(threads),
                                         std::make_shared<ShuffledTransport>(queues, rank, seed)),
                    own);
    try {
      program(context);
    } catch (...) {
      // Before the context closes, so that this cause precedes the other ranks' complaints.
      const std::lock_guard guard(mutex);
      if (!first_error) first_error = std::current_exception();
    }
  };
  std::vector<std::thread> others;
  for (int rank = 1; rank < ranks; ++rank) others.emplace_back(run, rank);
  run(0);
  for (std::thread& other : others) other.join();
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace detail

namespace testing {

/// Runs `program` once for each of `ranks` ranks, as threads of this process; rank 0 is the
/// calling thread. `seed` shuffles the order of tasks and of messages. Rethrows the first
/// exception that leaves `program`, after all ranks have ended.
inline void run_ranks(int ranks, std::uint64_t seed, const std::function<void(Context&)>& program) {
  detail::run_ranks(ranks, seed, {}, program);
}

}  // namespace testing
}  // namespace hta
