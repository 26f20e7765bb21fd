#pragma once

#include <atomic>
#include <stdexcept>

#include "runtime/fault_cases.hpp"
#include "runtime/vectors.hpp"

namespace test::contain {

using Body = std::function<void()>;

inline void guarded(
    hta::Context& ctx, int retries, Vector& x, Vector& y, const Body& body,
    const std::function<bool()>& check = [] { return true; }) {
  hta::contain(ctx, {.retries = retries}, body, check, hta::inout(x), hta::inout(y));
}

TEST_CASE("a domain restores and reruns after each kind of failure", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector x(ctx, hta::Tiling<1>::by_size({8}, {3}).split({2}));
    Vector y = vector_on(ctx, 4, 2, 1, 1);
    count_up(x);
    const bool last = ctx.rank() == ctx.ranks() - 1;
    int attempts = 0;
    const auto body = [&] {
      ++attempts;
      x(0) += 1.0;
      x = hta::circshift(x, {1});
      y += x;
      swap(x, y);
      if (attempts == 1) fault::break_tile(x(1));
      if (attempts == 2 && last) throw std::runtime_error("only here");
      x += hta::sum(y);
      ctx.wait();
    };
    guarded(ctx, 3, x, y, body, [&] { return attempts != 3 || !last; });
    EXPECT(attempts == 4);
    EXPECT(hta::gather(y) == std::vector<double>{7, 1, 2, 3, 3, 4, 5, 6});
    EXPECT(hta::gather(x) == std::vector<double>{38, 32, 33, 34, 34, 35, 36, 37});
    ctx.wait();
  });
}

TEST_CASE("a domain that runs out of retries escalates to its parent", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector x = vector_on(ctx, 4, 2, 0, 1);
    Vector y = vector_on(ctx, 4, 2, 1, 1);
    int outer = 0;
    int inner = 0;
    const auto body = [&] {
      x(0) += 1.0;
      if (++outer == 2 && ctx.rank() == 0) throw std::runtime_error("before the inner domain");
      const auto step = [&] {
        ++inner;
        x += 1.0;
      };
      guarded(ctx, 1, x, y, step, [&] { return outer == 3; });
    };
    guarded(ctx, 2, x, y, body);
    EXPECT(outer == 3 && inner == 3 && hta::sum(x).get() == 10);
    EXPECT_TASK_ERROR("after 2 attempts: broken", guarded(ctx, 1, x, y, [&] {
                        x += 1.0;
                        fault::break_tile(x(2));
                      }));
    EXPECT(hta::sum(x).get() == 10);
    ctx.wait();
  });
}

TEST_CASE("a domain preserves only what its body writes", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 20, 1000, 0, 1);
    Vector y = vector_on(ctx, 20, 1000, 0, 1);
    const std::uint64_t before = ctx.stats().peak_bytes;
    guarded(ctx, 1, x, y, [&] { x(hta::range(0, 2)) += 1.0; });
    EXPECT(ctx.stats().peak_bytes >= before + 8000 && ctx.stats().peak_bytes < before + 10'000);
  });
}

TEST_CASE("a domain around one task retries on its owner alone", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector x = vector_on(ctx, 2, 2, 1);
    int calls = 0;
    const auto kernel = [&](Out tile) {
      tile(1) += ++calls == 2 ? 100 : 1;
      if (calls == 1) throw std::runtime_error("transient");
    };
    hta::contain(
        {.retries = 2}, kernel, [](In tile) { return tile(1) < 100; }, hta::inout(x(0)));
    EXPECT(messages(ctx) == 0 && calls == (ctx.rank() == x.owner({0}) ? 3 : 0));
    EXPECT(x.get({1}) == 1);
    hta::contain(
        {.retries = 1}, kernel, [](In) { return false; }, hta::inout(x(1)));
    EXPECT_TASK_ERROR("the check failed", ctx.wait());
  });
}

}  // namespace test::contain
