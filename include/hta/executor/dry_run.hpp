#pragma once

#include <memory>

#include "hta/executor/distributed.hpp"

#ifndef HTA_COMPILED
#include "hta/runtime/transfers.hpp"
#endif

namespace hta {
namespace detail {

/// One rank of a job whose other ranks do not exist.
class LoneTransport final : public Transport {
 public:
  LoneTransport(int rank, int ranks) : rank_(rank), ranks_(ranks) {}

  int rank() const override { return rank_; }
  int ranks() const override { return ranks_; }
  void send(int /*to*/, Message /*message*/) override {}
  void poll(Inbox& /*inbox*/) override {}
  bool idle() const override { return true; }
  bool any_thread() const override { return false; }

 private:
  int rank_;
  int ranks_;
};

/// The program's thread alone, which runs tasks only when it has to wait.
class NoWorkers final : public ThreadPool {
 public:
  int threads() const override { return 1; }
  void spawn(void (* /*job*/)(void*), void* /*argument*/) override {}
};

}  // namespace detail

/// Plans what rank `rank` of `ranks` would do, with no elements, kernels or messages, so that
/// `Context::stats` sizes a job. Every value that the program asks for is zero.
inline Executor dry_run_executor(int rank, int ranks) {
  if (ranks < 1 || ranks > (1 << 24) || rank < 0 || rank >= ranks) {
    detail::fail("a dry run plays a rank from 0 to ranks - 1 of 1 to 2^24 ranks, not rank ", rank,
                 " of ", ranks);
  }
  return Executor(detail::ExecutorParts{std::make_shared<detail::NoWorkers>(),
                                        std::make_shared<detail::LoneTransport>(rank, ranks),
                                        &detail::connect_ranks, true});
}

}  // namespace hta
