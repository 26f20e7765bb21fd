#pragma once

#include <algorithm>
#include <atomic>
#include <set>
#include <stdexcept>

#include "runtime/vectors.hpp"

// `hmap(anywhere, ...)`.

namespace test::lending {

/// Sets each leaf to the rank that ran it, after `work`.
inline std::vector<double> runners(const hta::View<double, 1>& x, const Kernel& work) {
  const int rank = x.context().rank();
  const auto kernel = [&](Out tile) {
    work(tile);
    tile(0) = rank;
  };
  hta::hmap(hta::anywhere, kernel, hta::inout(x));
  return hta::gather(x);
}

inline void slow(Out /*tile*/) { sleep_ms(3); }

TEST_CASE("borrowed leaves have their shadows, futures and every kind of output", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const auto tiling = hta::Tiling<1>::by_size({61}, {20}).split({3});
    const auto first = hta::mapped([](hta::Index<1>) { return 0; });
    Vector x(ctx, tiling, {.distribution = first, .overlap = 2, .boundary = hta::wall(1.0)});
    Vector written(ctx, tiling, {.distribution = hta::cyclic()});
    Vector updated(ctx, tiling, {.distribution = first});
    Vector added(ctx, {61});
    count_up(x);
    updated = added = 1.0;
    const auto kernel = [](In from, Out to, Out more, Out sum, double top) {
      sleep_ms(1);
      for (hta::index_t i = 0; i < from.extent(0); ++i) {
        to(i) = from(i - 2) + top;
        more(i) += static_cast<double>(from.origin()[0] + i);
        sum(i) += from(i + 1);
      }
    };
    hta::hmap(hta::anywhere, kernel, hta::in(x, hta::shadows), hta::out(written),
              hta::inout(updated), hta::add_to(added), hta::in(hta::max(x)));
    const auto a = hta::gather(written), b = hta::gather(updated), c = hta::gather(added);
    for (int i = 0; i < 61; ++i) {
      EXPECT(a[i] == 60 + (i < 2 ? 2 - (1 - i) : i - 2) && b[i] == 1 + i);
      EXPECT(c[i] == 1 + (i == 60 ? 2 - 60 : i + 1));
    }
    Vector empty(ctx, {0});
    EXPECT(runners(empty, slow).empty());
  });
}

TEST_CASE("slow leaves are shared among a few ranks, and each runs once", "[distributed]") {
  for (const int ranks : {2, 6, 16}) {
    on_ranks(ranks, [](hta::Context& ctx) {
      Vector x = vector_on(ctx, 100, 1, 1);
      std::atomic<int> calls = 0;
      const std::vector<double> ran = runners(x, [&](Out) {
        ++calls;
        sleep_ms(3);
      });
      EXPECT(std::ranges::count(ran, ctx.rank()) == calls && std::ranges::count(ran, 1) < 100);
      EXPECT(std::set(ran.begin(), ran.end()).size() <= 7);
    });
  }
}

TEST_CASE("leaves that take less time than their trip stay", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    // A leaf's trip is taken to cost 32 ms, and its pages are never touched.
    Vector x = vector_on(ctx, 4, 4'000'000, 0);
    hta::hmap(
        hta::anywhere, [](In) { sleep_ms(1); }, hta::in(x));
    ctx.wait();
    EXPECT(ctx.stats().bytes_sent < 1000);
  });
}

TEST_CASE("an exception on the borrower poisons the owner's leaf alone", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 60, 1, 0);
    std::atomic<int> thrown = 0;
    const auto kernel = [&](Out tile) {
      slow(tile);
      if (ctx.rank() == 1) throw std::runtime_error(++thrown > 0 ? "on the borrower" : "");
    };
    EXPECT_TASK_ERROR("on the borrower (in hmap on rank 0)", runners(x, kernel));
    int poisoned = 0;
    for (int k = 0; k < 60; ++k) {
      try {
        EXPECT(x.get({k}) == 0);
      } catch (const hta::TaskError&) {
        ++poisoned;
      }
    }
    EXPECT(ctx.rank() == 0 || poisoned == thrown);
    EXPECT_TASK_ERROR("on the borrower", ctx.wait());
  });
}

TEST_CASE("a borrower without memory leaves the work to the owner", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 20, 20'000, 0);
    if (ctx.rank() == 1) runtime_of(ctx).pool().set_limit(100'000);
    hta::hmap(
        hta::anywhere, [](Out tile) { slow(tile), tile(7) = 1; }, hta::inout(x));
    EXPECT(hta::sum(x).get() == 20);
    ctx.wait();
  });
}

TEST_CASE("a borrower whose window is full runs its loans", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 60, 1, 0);
    const auto bytes = runtime_of(ctx).limits().window_bytes;
    const Vector large = vector_on(ctx, 1, static_cast<int>(bytes / sizeof(double)) + 1, 1);
    std::atomic<int> calls = 0;
    const std::vector<double> ran = runners(x, [&](Out tile) { ++calls, slow(tile); });
    EXPECT(std::ranges::count(ran, ctx.rank()) == calls);
  });
}

TEST_CASE("a rank that has left or diverged hangs neither lender nor borrower", "[distributed]") {
  for (const int culprit : {0, 1, 2}) {
    on_ranks(3, [culprit](hta::Context& ctx) {
      Vector x = vector_on(ctx, 20, 1, 0);
      if (ctx.rank() == culprit) {
        for (int step = 0; step < 3; ++step) x += 1.0;
      } else {
        EXPECT_TASK_ERROR("diverged", runners(x, slow));
      }
      EXPECT_TASK_ERROR("diverged", ctx.wait());
      x = 0.0;
      EXPECT(runners(x, slow).size() == 20);
      if (ctx.rank() == culprit) return;
      EXPECT_TASK_ERROR("left", runners(x, slow));
      EXPECT_TASK_ERROR("left", hta::redistribute(hta::cyclic(), x));
      EXPECT_TASK_ERROR("left", hta::rebalance(x));
    });
  }
}

}  // namespace test::lending
