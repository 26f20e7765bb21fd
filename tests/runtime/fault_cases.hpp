#pragma once

#include <atomic>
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
    if (ctx.rank() == 1) runtime_of(ctx).pool().set_limit(50'000);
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
    if (ctx.rank() == 1) runtime_of(ctx).pool().set_limit(100'000);
    Vector x = vector_on(ctx, 1, 10'000, 1);
    Vector y = vector_on(ctx, 1, 10'000, 0);
    y = x;
    EXPECT_TASK_ERROR("out of memory (in copy on rank 1)", y.get({0}));
    EXPECT_TASK_ERROR("out of memory", ctx.wait());
    EXPECT(x.get({0}) == 0);
  });
}

TEST_CASE("a receiver without memory for a message fails what needs it", "[distributed]") {
  // Under MPI the first travels whole and the second in chunks.
  for (const int size : {100'000, 600'000}) {
    on_ranks(3, [size](hta::Context& ctx) {
      Vector x = vector_on(ctx, 1, size, 1);
      Vector y = vector_on(ctx, 1, size, 0);
      x = 1.0;
      ctx.wait();
      hta::detail::Pool& pool = runtime_of(ctx).pool();
      if (ctx.rank() == 0) pool.set_limit(12 * static_cast<std::size_t>(size));
      y = x;
      EXPECT_TASK_ERROR("out of memory: rank 0 cannot receive", y.get({0}));
      EXPECT_TASK_ERROR("out of memory: rank 0 cannot receive", ctx.wait());
      // Rank 2 has all that it asked for, and learns of the failure when it next waits.
      EXPECT_TASK_ERROR("out of memory: rank 0", hta::gather(x), ctx.wait());
      EXPECT(hta::sum(x).get() == size);
      ctx.wait();
      pool.set_limit(SIZE_MAX);
      y = x;
      EXPECT(y.get({size - 1}) == 1);
    });
  }
}

TEST_CASE("a copy that one rank could not receive does not fail its gather", "[distributed]") {
  on_ranks(3, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 1, 100'000, 1);
    Vector y = vector_on(ctx, 1, 100'000, 0);
    count_up(x);
    ctx.wait();
    hta::detail::Pool& pool = runtime_of(ctx).pool();
    if (ctx.rank() == 0) pool.set_limit(1'200'000);
    y = x;
    EXPECT_TASK_ERROR("rank 0 cannot receive", y.get({0}));
    pool.set_limit(SIZE_MAX);
    EXPECT(hta::gather(x) == counted(100'000));
    EXPECT_TASK_ERROR("rank 0 cannot receive", ctx.wait());
  });
}

TEST_CASE("a statement that one rank cannot submit throws on all", "[distributed]") {
  for (const int ranks : {1, 2, 3, 6}) {
    on_ranks(ranks, [](hta::Context& ctx) {
      Vector kept = vector_on(ctx, 6, 1, 0, 1);
      Vector later = vector_on(ctx, 6, 1, 0, 1);
      count_up(kept);
      const bool starved = ctx.rank() == ctx.ranks() - 1;
      const auto attempt = [&] {
        const auto owner = [&](hta::Index<1>) {
          if (!starved) return 0;
          sleep_ms(20);
          throw std::bad_alloc();
        };
        const Vector x(ctx, hta::Tiling<1>::by_size({1}, {1}),
                       {.distribution = hta::mapped(owner)});
        later = 1.0;
        ctx.wait();
      };
      EXPECT_TASK_ERROR("out of memory: rank " + std::to_string(ctx.ranks() - 1), attempt());
      EXPECT(hta::gather(kept) == counted(6));
      // Ranks that were ahead wrote their parts of `later`. Those must not pass for its values.
      try {
        EXPECT(hta::sum(later).get() == 0);
      } catch (const hta::TaskError&) {
        EXPECT(ctx.ranks() > 1);
      }
      later = kept;
      EXPECT(hta::gather(later) == counted(6));
      ctx.wait();
    });
  }
}

/// Statements without messages, until one throws.
inline void run_on_and_on(Vector& x) {
  for (int step = 0; step < 20'000; ++step) {
    x += 1.0;
    sleep_ms(1);
  }
}

TEST_CASE("the others stop at their next statements when a rank leaves or throws",
          "[distributed]") {
  for (const int ranks : {2, 6}) {
    on_ranks(ranks, [](hta::Context& ctx) {
      const bool culprit = ctx.rank() == ctx.ranks() - 1;
      Vector x = vector_on(ctx, 6, 1, 0, 1);

      // It catches its own exception, and waits.
      if (!culprit) EXPECT_TASK_ERROR("diverged", run_on_and_on(x));
      EXPECT_TASK_ERROR("diverged", ctx.wait());

      // It throws in a containment domain.
      int attempts = 0;
      const auto body = [&] {
        if (++attempts > 1) return;
        if (culprit) throw std::runtime_error("the culprit's");
        run_on_and_on(x);
        EXPECT(false);
      };
      x = 5.0;
      EXPECT_TASK_ERROR("the culprit's",
                        hta::contain(
                            ctx, {.retries = 0}, body, [] { return true; }, hta::inout(x)));
      EXPECT(hta::sum(x).get() == 30);

      if (culprit) return;
      EXPECT_TASK_ERROR("rank " + std::to_string(ctx.ranks() - 1) + " left", run_on_and_on(x));
    });
  }
}

TEST_CASE("two threads in one context get errors, and may take turns") {
  hta::Context ctx(hta::serial_executor());
  Vector x = vector_on(ctx, 4, 2, 0);
  const auto total = hta::sum(x);
  run_ahead(x(0), [&](Out) {
    std::thread([&] {
      EXPECT_ERROR("another thread", x = 1.0);
      EXPECT_ERROR("another thread", hta::sum(x));
      EXPECT_ERROR("another thread", total.get());
      EXPECT_ERROR("another thread", vector_on(ctx, 1, 1, 0));
      EXPECT_ERROR("another thread", ctx.wait());
    }).join();
  });

  std::atomic<int> done = 0;
  const auto add = [&] {
    for (int step = 0; step < 2000; ++step) {
      try {
        x += 1.0;
        ++done;
      } catch (const hta::Error&) {
      }
    }
  };
  std::thread other(add);
  add();
  other.join();
  EXPECT(hta::sum(x).get() == 8 * done);
  check_expectations();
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
