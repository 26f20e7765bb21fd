#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "hta/testing.hpp"
#include "runtime/vectors.hpp"

// Trees of several levels need more ranks than the other tests have.

namespace test::trees {

constexpr int ranks = 23;

/// Each of two rows of ranks reads its own half of `x`, which has one owner.
inline void spread(const Vector& x, hta::HTA<double, 2>& A) {
  A = hta::broadcast(hta::expand_dims(x, 1), A.shape());
}

inline hta::HTA<double, 2> wide_matrix(hta::Context& ctx) {
  return {ctx, hta::Tiling<2>::by_size({6, 23}, {2, 2}), {.distribution = hta::block({2, 11})}};
}

TEST_CASE("a box that many ranks read goes down a tree, and stays there") {
  on_ranks(ranks, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 1, 6, 5);
    auto A = wide_matrix(ctx);
    count_up(x);
    spread(x, A);
    // The owner starts a tree in each row, and the others pass on what they get.
    const std::uint64_t sent = messages(ctx);
    EXPECT(ctx.rank() == 5 ? sent == 8 : sent <= 4);
    spread(x, A);
    EXPECT(messages(ctx) == sent);
    EXPECT(hta::gather(x) == counted(6));
    EXPECT(messages(ctx) <= sent + 4);
    x += 1.0;
    spread(x, A);
    const std::vector<double> values = hta::gather(A);
    for (int k = 0; k < std::ssize(values); ++k) EXPECT(static_cast<int>(values[k]) == 1 + k / 23);
  });
}

TEST_CASE("a failure goes down the tree in place of its box") {
  on_ranks(ranks, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 1, 6, 22);
    auto A = wide_matrix(ctx);
    run_ahead(x(0), [](Out) { throw std::runtime_error("no value"); });
    spread(x, A);
    EXPECT_TASK_ERROR("no value", A.get({5, 22}));
    EXPECT_TASK_ERROR("no value", ctx.wait());
  });
}

TEST_CASE("ranks that own nothing of an array only hear of its sum") {
  on_ranks(ranks, [](hta::Context& ctx) {
    // The owners are ranks 0, 1, 7 and 8.
    hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({4, 4}, {2, 2}),
                          {.distribution = hta::block({3, 7})});
    A = 0.5;
    EXPECT(hta::sum(A).get() == 8);
    const bool owns = ctx.rank() % 7 < 2 && ctx.rank() < 14;
    EXPECT(owns ? messages(ctx) <= 2 + 4 : messages(ctx) <= 1);
  });
}

/// Delivers nothing until it has been asked to wait for 20 ms in all.
class Sleeper final : public hta::Transport {
 public:
  explicit Sleeper(hta::detail::ShuffledTransport& inner) : inner_(inner) {}

  int rank() const override { return inner_.rank(); }
  int ranks() const override { return inner_.ranks(); }
  void send(int to, Message message) override { inner_.send(to, std::move(message)); }
  bool idle() const override { return true; }
  bool any_thread() const override { return false; }

  void poll(Inbox& inbox) override {
    if (waited >= 0.02) inner_.poll(inbox);
    polls += waited < 0.02 ? 1 : 0;
  }

  std::optional<double> wait(double seconds) override {
    waited += seconds;
    return waited <= 0.02 ? seconds : 0;
  }

  double waited = 0;
  int polls = 0;

 private:
  hta::detail::ShuffledTransport& inner_;
};

TEST_CASE("a rank with nothing to do leaves its time to a transport that can wait") {
  using hta::detail::ShuffledTransport;
  std::vector<ShuffledTransport::Queue> queues(2);
  const auto program = [&](int rank) {
    ShuffledTransport inner(queues, rank, 1);
    const auto transport = std::make_shared<Sleeper>(inner);
    hta::Context ctx(hta::distributed_executor(nullptr, transport));
    Vector x = vector_on(ctx, 2, 3, 0, 1);
    count_up(x);
    EXPECT(hta::sum(x).get() == 15);
    // Twenty waits of a millisecond, and a few short ones.
    EXPECT(transport->waited >= 0.02 && transport->polls < 100);
  };
  std::thread other(program, 1);
  program(0);
  other.join();
  check_expectations();
}

}  // namespace test::trees
