#pragma once

#include <cstdint>
#include <stdexcept>

#include "hta/testing.hpp"
#include "runtime/vectors.hpp"

namespace test::memory {

TEST_CASE("the pool aligns, recycles, zeroes and counts") {
  const hta::detail::Limits limits;
  hta::detail::Pool pool(limits);
  for (const std::size_t size : {1, 64, 65, 1024, 1025, 100'000, 2'097'152, 3'000'001}) {
    const std::byte* first = nullptr;
    for (int turn = 0; turn < 2; ++turn) {
      const auto buffer = pool.allocate_array(size, true);
      CHECK(reinterpret_cast<std::uintptr_t>(buffer.data()) % 64 == 0);
      CHECK(buffer.data() == (turn == 0 ? first = buffer.data() : first));
      CHECK((buffer.data()[0] | buffer.data()[size - 1]) == std::byte{});
      std::memset(buffer.data(), 0xff, size);
    }
  }
  CHECK(pool.used() == 0);
  CHECK(pool.peak() == 3'000'001);
}

TEST_CASE("a rank allocates only its own tiles", "[distributed]") {
  on_ranks(3, [](hta::Context& ctx) {
    Vector x(ctx, hta::Tiling<1>::by_count({90'000}, {9}));
    x = 1.0;
    EXPECT(hta::sum(x).get() == 90'000);
    EXPECT(ctx.stats().peak_bytes >= 240'000 && ctx.stats().peak_bytes < 250'000);
  });
}

constexpr hta::detail::Limits small_limits{.window_tasks = 64,
                                           .window_bytes = 64 << 10,
                                           .credit_bytes = 64 << 10,
                                           .round_bytes = 32 << 10,
                                           .message_bytes = 16 << 10,
                                           .replica_bytes = 64 << 10};

TEST_CASE("a rank that only sends does not flood a slow one") {
  hta::detail::run_ranks(2, 1, small_limits, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 1, 1000, 0);
    Vector y = vector_on(ctx, 1, 1000, 1);
    for (int step = 0; step < 600; ++step) {
      if (ctx.rank() == 1 && step % 200 == 0) sleep_ms(60);
      x += 1.0;
      add_first(y, x);
    }
    EXPECT(y.get({0}) == 600 * 601 / 2.0);
    EXPECT(ctx.stats().peak_bytes < 500'000);  // 4.8 MB travel.
  });
  check_expectations();
}

TEST_CASE("replicas are evicted, and large moves and temporaries stay bounded") {
  hta::detail::run_ranks(2, 2, small_limits, [](hta::Context& ctx) {
    constexpr std::uint64_t share = 500 * 8000;
    Vector x = vector_on(ctx, 1000, 1000, 0, 1);
    Vector y = vector_on(ctx, 1000, 1000, 1, 1);
    x = 2.0;
    y = x;
    for (int k = 0; k < 1000; ++k) add_first(y(0), x(k));
    for (int k = 0; k < 200; ++k) add_first(y(1), hta::eval(x(hta::range(0, 4))));
    EXPECT(y.get({0}) == 2002 && y.get({1000}) == 402);
    EXPECT(ctx.stats().peak_bytes < 2 * share + share / 8);
  });
  check_expectations();
}

TEST_CASE("a leaf at rest takes under 300 bytes, and a statement's pending tasks are bounded") {
  hta::Context ctx(hta::Executor(std::make_shared<hta::detail::StdThreadPool>(2)),
                   {.window_tasks = 256});
  // So many that the statement is planned in parts, the last of them short.
  constexpr int leaves = 50'001;
  const std::uint64_t before = ctx.stats().bookkeeping_bytes;
  {
    Vector x = vector_on(ctx, leaves, 2, 0);
    CHECK(ctx.stats().bookkeeping_bytes > before + 16 * leaves);
    count_up(x);
    for (int step = 0; step < 3; ++step) {
      x += 1.0;
      CHECK(runtime_of(ctx).graph().pending_tasks() <= 2 * 256 + 1);
    }
    x -= 3.0;
    CHECK(hta::sum(x).get() == leaves * (2.0 * leaves - 1));
    CHECK(hta::gather(x) == counted(2 * leaves));
    ctx.wait();
    CHECK(ctx.stats().bookkeeping_bytes < 300 * leaves);
  }
  ctx.wait();
  CHECK(ctx.stats().bookkeeping_bytes < 100 * leaves);
}

TEST_CASE("a late part of a long loop reports that it left the caller's memory unwritten") {
  hta::Context ctx(hta::serial_executor());
  constexpr int leaves = 33'000;
  Vector x = vector_on(ctx, leaves, 1, 0);
  run_ahead(x(leaves - 1), [](Out) { throw std::runtime_error("broken"); });
  EXPECT_TASK_ERROR("broken", ctx.wait());
  std::vector<double> memory(leaves);
  Vector wrapped = hta::wrap(ctx, x.tiling(), memory.data(), {1});
  wrapped = x + 1.0;
  EXPECT_TASK_ERROR("broken", ctx.wait());
  CHECK((memory[leaves - 2] == 1 && memory[leaves - 1] == 0));
  check_expectations();
}

}  // namespace test::memory
