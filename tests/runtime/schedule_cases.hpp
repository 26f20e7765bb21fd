#pragma once

#include <atomic>
#include <memory>

#include "hta/plan/builder.hpp"
#include "hta/testing.hpp"
#include "runtime/vectors.hpp"

namespace test::schedule {

/// False if `flag` stays unset for ten seconds.
inline bool await(const std::atomic<bool>& flag) {
  for (int waited = 0; waited < 10000 && !flag; ++waited) sleep_ms(1);
  return flag;
}

TEST_CASE("with one rank held back, the others finish all that does not depend on it") {
  for (int seed = 1; seed <= 5; ++seed) {
    std::atomic<int> finished = 0;
    std::atomic<bool> released = false;
    hta::testing::run_ranks(3, seed, [&](hta::Context& ctx) {
      if (ctx.rank() == 2) EXPECT(await(released));
      Vector x = vector_on(ctx, 3, 4, 0, 1);
      for (int step = 0; step < 20; ++step) {
        x += 1.0;
        add_first(x(2), x(0));
        add_first(x(step % 2), x(1 - step % 2));
      }
      // It holds state, so each rank waits here for its own tile's whole history.
      hta::hmap([&](In) { released = released || ++finished == 2; }, hta::in(x));
      EXPECT(x.get({9}) == 20);
    });
  }
  check_expectations();
}

TEST_CASE("independent tasks run at once, and a statement does not wait for them") {
  hta::Context ctx(hta::Executor(std::make_shared<hta::detail::StdThreadPool>(3)));
  Vector x = vector_on(ctx, 2, 1, 0);
  std::atomic<bool> started[2] = {false, false};
  std::atomic<bool> returned = false;
  for (int k = 0; k < 2; ++k) {
    run_ahead(x(k), [&, k](Out tile) {
      started[k] = true;
      tile(0) = await(started[1 - k]) && await(returned) ? 1 : 0;
    });
  }
  returned = true;
  CHECK(hta::sum(x).get() == 2);
}

TEST_CASE("higher priorities run first, and equal ones in program order") {
  hta::Context ctx(hta::serial_executor());
  std::vector<int> order;
  using namespace hta::detail;
  Bindings bindings{runtime_of(ctx), "test", 0,
                    kernel_table([&](Frame& frame) { order.push_back(frame.take<int>()); })};
  submit(bindings, [](PlanBuilder& plan) {
    for (int k = 0; k < 6; ++k) plan.job(0, 0, k % 3).pass(k);
  });
  CHECK(order == std::vector{2, 5, 1, 4, 0, 3});
}

TEST_CASE("a writer waits for slow readers, and inputs outlive their arrays", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector y = vector_on(ctx, 2, 1, 1);
    {
      Vector x = vector_on(ctx, 1, 1, 0);
      x = 3.0;
      hta::execute(
          [](Out to, In from) {
            sleep_ms(10);
            to(0) = from(0);
          },
          hta::out(y(0)), hta::in(x));
      x = 4.0;
      add_first(y(1), x);
    }
    Vector reuse = vector_on(ctx, 1, 1, 0);
    reuse = 9.0;
    EXPECT(hta::gather(y) == std::vector{3.0, 4.0});
  });
}

TEST_CASE("a callable that holds state is done when its statement returns", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector x = vector_on(ctx, 7, 2, 0, 1);
    std::atomic<int> calls = 0;
    hta::hmap([&](Out) { ++calls; }, hta::inout(x));
    EXPECT(calls == (7 - ctx.rank() + ctx.ranks() - 1) / ctx.ranks());
  });
}

TEST_CASE("any subset of ranks may compute with a future and get it", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector x = vector_on(ctx, 5, 2, 0, 1);
    count_up(x);
    const auto total = hta::sum(x);
    if (ctx.rank() == ctx.ranks() - 1) EXPECT((total / 2.0).get() == 22.5);
    EXPECT(hta::max(x).get() == 9);
    ctx.wait();
  });
}

TEST_CASE("tiles move while a program thread is outside the library") {
  std::atomic<bool> arrived = false;
  on_ranks(2, [&](hta::Context& ctx) {
    Vector x = vector_on(ctx, 2, 1, 0, 1);
    x = 1.0;
    for (int step = 0; step < 4; ++step) add_first(x(1 - step % 2), x(step % 2));
    const auto total = hta::sum(x);
    if (ctx.rank() == 0) arrived = total.get() == 13;
    EXPECT(await(arrived));
  });
}

TEST_CASE("arrays outlive their context, and contexts coexist") {
  hta::Context other(hta::serial_executor());
  Vector y = vector_on(other, 2, 2, 0);
  auto ctx = std::make_unique<hta::Context>(hta::serial_executor());
  Vector x = vector_on(*ctx, 2, 2, 0);
  count_up(x);
  const auto total = hta::sum(x);
  EXPECT_ERROR("different contexts", y = x);
  ctx.reset();
  EXPECT_ERROR("closed", x = 1.0);
  EXPECT_ERROR("closed", hta::gather(x));
  y = total;
  CHECK(hta::gather(y) == std::vector(4, 6.0));
  check_expectations();
}

}  // namespace test::schedule
