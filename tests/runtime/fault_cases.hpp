#pragma once

#include <stdexcept>

#include "runtime/vectors.hpp"

namespace test::fault {

inline void break_tile(const hta::View<double, 1>& tile, const char* why = "broken") {
  run_ahead(tile, [why](Out) { throw std::runtime_error(why); });
}

TEST_CASE("poison follows true dependences and is cleared by an overwrite", "[distributed]") {
  const auto program = [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 4, 2, 1);
    Vector y = vector_on(ctx, 4, 2, 0);
    count_up(x);
    break_tile(x(1));
    break_tile(x(3), "later");
    y = x;
    const std::string cause = "broken (in execute on rank " + std::to_string(1 % ctx.ranks());
    EXPECT_TASK_ERROR(cause, hta::sum(y).get());
    EXPECT_TASK_ERROR(cause, hta::gather(y));
    EXPECT_TASK_ERROR("later", y.get({7}));
    EXPECT(hta::sum(y(hta::range(0, 4, 2))).get() == 10);
    EXPECT_TASK_ERROR(cause, ctx.wait());
    ctx.wait();
    y.set({2}, 1.0);
    EXPECT_TASK_ERROR(cause, y.get({2}));
    y(hta::range(1, 4, 2)) = 1.0;
    EXPECT(hta::sum(y).get() == 14);
    ctx.wait();
  };
  everywhere(program, 5);
}

TEST_CASE("a rank that cannot allocate fails what needs the array, everywhere", "[distributed]") {
  on_ranks(3, [](hta::Context& ctx) {
    Vector small = vector_on(ctx, 3, 2, 0, 1);
    count_up(small);
    ctx.wait();
    if (ctx.rank() == 1) runtime_of(ctx).limits().memory_bytes = 50'000;
    Vector large = vector_on(ctx, 3, 10'000, 0, 1);
    large = 1.0;
    EXPECT_TASK_ERROR("rank 1 cannot allocate", hta::sum(large).get());
    EXPECT_TASK_ERROR("out of memory", hta::gather(large));
    EXPECT(large.get({0}) == 1);
    EXPECT_TASK_ERROR("out of memory", ctx.wait());
    EXPECT(hta::gather(small) == counted(6));
  });
}

TEST_CASE("a sender without memory for a message says so in its place", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    if (ctx.rank() == 1) runtime_of(ctx).limits().memory_bytes = 100'000;
    Vector x = vector_on(ctx, 1, 10'000, 1);
    Vector y = vector_on(ctx, 1, 10'000, 0);
    y = x;
    EXPECT_TASK_ERROR("out of memory (in copy on rank 1)", y.get({0}));
    EXPECT_TASK_ERROR("out of memory", ctx.wait());
    EXPECT(x.get({0}) == 0);
  });
}

TEST_CASE("when a rank leaves early the others throw", "[distributed]") {
  for (const int ranks : {2, 3}) {
    on_ranks(ranks, [](hta::Context& ctx) {
      Vector x = vector_on(ctx, 3, 2, 0, 1);
      count_up(x);
      const auto before = hta::sum(x);
      if (ctx.rank() == 1) return;
      EXPECT_TASK_ERROR("rank 1 left", hta::sum(x).get());
      EXPECT(before.get() == 15);
      EXPECT_TASK_ERROR("rank 1 left", ctx.wait());
      EXPECT_TASK_ERROR("rank 1 left", hta::gather(x));
    });
  }
}

TEST_CASE("diverged ranks throw, and wait puts them back in step", "[distributed]") {
  for (const int ranks : {2, 3}) {
    on_ranks(ranks, [](hta::Context& ctx) {
      const bool odd = ctx.rank() == 1;
      Vector x = vector_on(ctx, 3, 2, 0, 1);
      Vector y = vector_on(ctx, 3, 2, 1, 1);
      Vector kept = vector_on(ctx, 3, 2, 0, 1);
      count_up(kept);
      const auto recover = [&] {
        EXPECT_TASK_ERROR("diverged", ctx.wait());
        y = kept;
        EXPECT(hta::gather(y) == counted(6));
        ctx.wait();
      };
      // No message passes.
      (odd ? x : y) = 1.0;
      recover();
      // The same statement on other arrays.
      EXPECT_TASK_ERROR("diverged", hta::sum(odd ? x : kept).get());
      recover();
      // One statement more.
      if (odd) y = x;
      EXPECT_TASK_ERROR("diverged", hta::sum(kept).get());
      recover();
      // Each waits for a tile that the other never sends.
      EXPECT_TASK_ERROR("diverged", kept.get({odd ? 0 : 2}));
      recover();
      // Other shapes.
      EXPECT_TASK_ERROR("diverged", hta::gather(vector_on(ctx, 3, odd ? 5 : 4, 0, 1)));
      recover();
    });
  }
}

TEST_CASE("a statement inside a kernel is an error") {
  hta::Context ctx(hta::serial_executor());
  Vector x = vector_on(ctx, 2, 1, 0);
  run_ahead(x(0), [&](Out) { x(1) = 1.0; });
  EXPECT_TASK_ERROR("from a kernel", ctx.wait());
  run_ahead(x(1), [total = hta::sum(x(1))](Out tile) { tile(0) = total.get(); });
  EXPECT_TASK_ERROR("get() was called from a kernel", ctx.wait());
  check_expectations();
}

}  // namespace test::fault
