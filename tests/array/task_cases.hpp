#pragma once

#include <atomic>
#include <chrono>
#include <cmath>
#include <functional>
#include <hta/testing.hpp>
#include <hta/trace.hpp>
#include <memory>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "array/matrices.hpp"

namespace test::tasks {

using hta::add_to, hta::in, hta::inout, hta::on, hta::out;
using Part = hta::View<double, 2>;

/// Sets each element to `formula` of its index in the tile.
inline void fill(const Out& tile, const Formula& formula) {
  for (index_t i = 0; i < tile.extent(0); ++i) {
    for (index_t j = 0; j < tile.extent(1); ++j) tile(i, j) = formula(i, j);
  }
}

inline constexpr auto add_tile = [](Out to, In x) {
  fill(to, [&](index_t i, index_t j) { return to(i, j) + x(i, j); });
};
inline constexpr auto add_value = [](Out to, const double& value) {
  fill(to, [&](index_t i, index_t j) { return to(i, j) + value; });
};
inline constexpr auto broken = [](Out) { throw std::runtime_error("broken"); };

/// False if `count` stays below `wanted` for ten seconds.
inline bool reaches(const std::atomic<int>& count, int wanted) {
  for (int waited = 0; waited < 10000 && count < wanted; ++waited)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return count >= wanted;
}

TEST_CASE("kernels get the values of futures, in any position", "[distributed]") {
  const auto line = [](const double& slope, Out to, const Index2& peak, In x, const double& base) {
    fill(to, [&](index_t i, index_t j) { return slope * x(i, j) + base + 1e6 * peak[0]; });
  };
  const auto corner = [](const double& scale, In x, const double& base) {
    return scale * x(0, 0) + base;
  };
  everywhere([&](hta::Context& ctx) {
    const Matrix A = labelled(ctx, {7, 5});
    Matrix B = hta::like(A);
    const hta::Future<double> ready(3);
    const auto computed = hta::max(A);
    const auto peak = hta::argmax(A);
    hta::hmap(line, in(ready), out(B), in(peak), in(A), in(computed));
    EXPECT(holds(B, [](auto i, auto j) { return 3 * label(i, j) + 604 + 6e6; }));
    hta::execute(line, in(computed / 2.0), out(B), in(peak), in(A), in(ready));
    EXPECT(holds(B, [](auto i, auto j) { return 302 * label(i, j) + 3 + 6e6; }));
    hta::execute(on(A(2, 2)), line, in(computed), out(B), in(peak), in(A), in(computed));
    EXPECT(holds(B, [](auto i, auto j) { return 604 * label(i, j) + 604 + 6e6; }));

    double corners = 0;
    for (const index_t i : {0, 3, 6}) {
      for (const index_t j : {0, 2, 4}) corners += 604 * label(i, j) + 3;
    }
    EXPECT(hta::map_reduce(0.0, std::plus<>(), corner, in(computed), in(A), in(ready)).get() ==
           corners);

    // Each future is gone before its reader runs.
    B = 1.0;
    for (int step = 0; step < 5; ++step) hta::hmap(add_value, inout(B), in(hta::min(B)));
    EXPECT(holds(B, [](auto, auto) { return 32; }));
  });
}

TEST_CASE("a contained task gives a future to its kernel and its check", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A = labelled(ctx, {7, 5});
    int attempts = 0;
    const auto kernel = [](const double& value, Out a, Out sum) {
      add_value(a, value);
      add_value(sum, value);
    };
    const auto check = [&](const double& value, In, In) { return value == 604 && ++attempts == 2; };
    hta::contain({.retries = 1}, kernel, check, in(hta::max(A)), inout(A(0, all)),
                 add_to(A(from(1), all)));
    EXPECT(holds(A, [](auto i, auto j) { return label(i, j) + 604; }));
  });
}

TEST_CASE("a failed future fails the tasks that read it, and no others", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A = labelled(ctx, {7, 5});
    hta::execute(broken, inout(A(2, 2)));
    const auto failed = hta::sum(A);
    const auto never = [](const double&, Out) { EXPECT(false); };
    const auto accept = [](const double&, In) { return true; };
    const auto nothing = [](const double&, In) { return 0.0; };
    const std::function<void(Matrix&)> statements[] = {
        [&](Matrix& B) { hta::hmap(never, in(failed), inout(B(0, all))); },
        [&](Matrix& B) { hta::execute(never, in(failed), out(B(0, all))); },
        [&](Matrix& B) { hta::execute(on(B(2, 2)), never, in(failed), add_to(B(0, all))); },
        [&](Matrix& B) { hta::contain({}, never, accept, in(failed), inout(B(0, all))); }};
    for (const auto& statement : statements) {
      Matrix B = labelled(ctx, {7, 5});
      statement(B);
      EXPECT_TASK_ERROR("broken", B.get({0, 0}));
      EXPECT_TASK_ERROR("broken", B.get({2, 4}));
      EXPECT(holds(B(from(1), all), [](auto i, auto j) { return label(i + 3, j); }));
    }
    const Matrix C = labelled(ctx, {7, 5});
    EXPECT_TASK_ERROR("broken",
                      hta::map_reduce(0.0, std::plus<>(), nothing, in(failed), in(C)).get());
    EXPECT_TASK_ERROR("broken", ctx.wait());
  });
}

TEST_CASE("on() runs a kernel once, on the owner of the view's first element", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const Matrix A = labelled(ctx, {7, 5});
    Matrix B = labelled(ctx, {7, 5}, true);
    int calls = 0;
    const auto sign = [&](Out b) {
      ++calls;
      fill(b, [&](auto, auto) { return ctx.rank(); });
    };
    for (index_t k = 0; k < 9; ++k) {
      const int owner = A.owner({k / 3, k % 3});
      hta::execute(on(A(from(k / 3), from(k % 3))), sign, out(B(0, 0)));
      EXPECT(std::exchange(calls, 0) == (ctx.rank() == owner ? 1 : 0));
      EXPECT(B.get({1, 1}) == owner);
    }
    EXPECT_ERROR("on() needs an element", on(A(from(3), all)));
    hta::Context other(hta::serial_executor());
    const Matrix C(other, {2, 2});
    EXPECT_ERROR("different contexts", hta::execute(on(C), sign, out(B)));
  });
}

TEST_CASE("outputs of any shape return from the rank that on() names", "[distributed]") {
  // Within a leaf, across all tiles, strided, the ragged corner, a column, and empty.
  static constexpr std::pair<hta::Range, hta::Range> cases[] = {
      {{0, 2, 1}, {0, 1, 1}}, {{0, 7, 1}, {0, 5, 1}}, {{1, 7, 2}, {0, 5, 3}},
      {{5, 7, 1}, {3, 5, 1}}, {{0, 7, 1}, {3, 4, 1}}, {{2, 2, 1}, {0, 5, 1}}};
  const auto selects = [](hta::Range r, index_t i) {
    return i >= r.begin && i < r.end && (i - r.begin) % r.step == 0;
  };
  const auto kernel = [](Out set, Out changed, Out added, In x) {
    fill(set, [&](index_t i, index_t j) { return x(i, j); });
    fill(changed, [&](index_t i, index_t j) { return 2 * changed(i, j) - x(i, j); });
    add_tile(added, x);
  };
  everywhere([&](hta::Context& ctx) {
    const Matrix X = labelled(ctx, {5, 7});
    index_t turn = 0;
    for (const bool other : {false, true}) {
      for (const auto& each : cases) {
        Matrix A = labelled(ctx, {7, 5}, other);
        Matrix B = labelled(ctx, {7, 5}, !other);
        Matrix C = labelled(ctx, {7, 5}, other);
        const auto part = [&](Matrix& M) { return M.slice(each.first, each.second); };
        ++turn;
        hta::execute(on(X(turn % 2, turn / 2 % 4)), kernel, out(part(A)), inout(part(B)),
                     add_to(part(C)), in(hta::transpose(X.slice(each.second, each.first))));
        const auto expected = [&](double old, double x) -> Formula {
          return [&, old, x](index_t i, index_t j) {
            const bool inside = selects(each.first, i) && selects(each.second, j);
            return inside ? old * label(i, j) + x * label(j, i) : label(i, j);
          };
        };
        EXPECT(holds(A, expected(0, 1)));
        EXPECT(holds(B, expected(2, -1)));
        EXPECT(holds(C, expected(1, 1)));
      }
    }
  });
}

TEST_CASE("remote outputs may put only zeros in absent tiles", "[distributed]") {
  const auto diagonal = [](index_t i, index_t j) { return i / 2 == j / 2 ? label(i, j) : 0; };
  everywhere([&](hta::Context& ctx) {
    const Matrix A = labelled(ctx, {6, 6});
    Matrix D(ctx, hta::Tiling<2>::by_size({6, 6}, {2, 2}),
             {.present = [](Index2 t) { return t[0] == t[1]; }});
    const auto write = [&](Out d) { fill(d, diagonal); };
    hta::execute(on(A(1, 2)), write, out(D));
    hta::execute(on(D(0, 2)), write, add_to(D));
    hta::execute(on(A(1, 0)), add_tile, inout(D), in(D));
    hta::hmap(add_value, add_to(D), in(hta::Future<double>(1)));
    hta::execute(add_value, add_to(D(2, 0)), in(hta::Future<double>(0)));
    EXPECT(holds(D, [&](auto i, auto j) { return 4 * diagonal(i, j) + (i / 2 == j / 2 ? 1 : 0); }));
    ctx.wait();

    hta::execute(on(A(1, 2)), add_tile, add_to(D), in(A));
    EXPECT_TASK_ERROR("absent tile", ctx.wait());
    D = 0.0;
    hta::execute(on(A(1, 2)), add_tile, inout(D), in(A));
    EXPECT_TASK_ERROR("absent tile", ctx.wait());
  });
}

/// Terms whose rounded sum depends on their order.
inline double term(int k) { return std::ldexp(std::sin(k + 1.0), 7 * k % 40); }

/// Adds terms from all ranks to overlapping rows, and checks the sums against a loop.
inline std::vector<double> ordered_sums(hta::Context& ctx) {
  const Matrix A = labelled(ctx, {7, 5});
  Matrix Y = labelled(ctx, {7, 5}, true);
  std::vector<double> expected = hta::gather(Y);
  for (int k = 0; k < 24; ++k) {
    const Part rows = Y.slice(from(k % 4), all);
    const hta::Future<double> value(term(k));
    if (k % 5 == 4) {
      hta::hmap(add_value, add_to(rows), in(value));
    } else {
      hta::execute(on(A(k % 3, k / 3 % 3)), add_value, add_to(rows), in(value));
    }
    for (int at = 5 * (k % 4); at < 35; ++at) expected[at] += term(k);
    if (k != 12) continue;
    Y *= 0.75;
    for (double& each : expected) each *= 0.75;
  }
  EXPECT(hta::gather(Y) == expected);
  return hta::gather(Y);
}

TEST_CASE("add_to sums in program order", "[distributed]") {
  double forwards = 0;
  double backwards = 0;
  for (int k = 0; k < 24; ++k) {
    forwards += term(k);
    backwards += term(23 - k);
  }
  REQUIRE(forwards != backwards);
  same_bits_everywhere(ordered_sums, 2);
}

TEST_CASE("hmap adds to leaves that other ranks own", "[distributed]") {
  const auto copy = [](In x, Out to) {
    fill(to, [&](index_t i, index_t j) {
      EXPECT(to(i, j) == 0);
      return x(i, j);
    });
  };
  everywhere([&](hta::Context& ctx) {
    const Matrix A = labelled(ctx, {7, 5});
    Matrix Y(ctx, A.tiling(), {.distribution = hta::cyclic(), .order = hta::column_major});
    Y = 0.1;
    for (int k = 0; k < 6; ++k) hta::hmap(copy, in(term(k) * A), add_to(Y));
    EXPECT(holds(Y, [](auto i, auto j) {
      double sum = 0.1;
      for (int k = 0; k < 6; ++k) {
        const volatile double product = term(k) * label(i, j);  // not fused with the sum
        sum += product;
      }
      return sum;
    }));
  });
}

TEST_CASE("add_to operands may overlap each other and inputs, but no other output",
          "[distributed]") {
  // In any other order, the 1 would survive.
  const auto three = [](Out a, Out b, Out c) {
    add_value(a, 1);
    add_value(b, 0x1p60);
    add_value(c, -0x1p60);
  };
  everywhere([&](hta::Context& ctx) {
    for (const bool other : {false, true}) {
      Matrix A = labelled(ctx, {7, 5}, other);
      Matrix Y = hta::like(A);
      const Part low = Y.slice(from(2), all);
      hta::execute(on(A(1, 2)), three, add_to(Y), add_to(low), add_to(low));
      EXPECT(holds(Y, [](auto i, auto) { return i < 2 ? 1 : 0; }));
      hta::hmap(three, add_to(Y), add_to(Y), add_to(Y));
      EXPECT(holds(Y, [](auto, auto) { return 0; }));
      EXPECT_ERROR("operands 0 and 2", hta::execute(three, add_to(Y), add_to(low), inout(low)));
      EXPECT_ERROR("operands 0 and 1", hta::hmap(three, out(Y), add_to(Y), add_to(Y)));

      hta::execute(on(A(1, 2)), add_tile, add_to(A.slice(from(1), all)),
                   in(A.slice(range(0, 6), all)));
      const auto once = [](auto i, auto j) { return label(i, j) + (i > 0 ? label(i - 1, j) : 0); };
      EXPECT(holds(A, once));
      hta::hmap(add_tile, add_to(A), in(A));
      hta::execute(add_tile, add_to(A), in(A));
      EXPECT(holds(A, [&](auto i, auto j) { return 4 * once(i, j); }));
    }
    // Each leaf reads the leaf that another adds to.
    Matrix B = labelled(ctx, {12, 5});
    hta::hmap(add_tile, add_to(B(from(1), all)), in(B(range(0, 3), all)));
    EXPECT(holds(B, [](auto i, auto j) { return label(i, j) + (i >= 3 ? label(i - 3, j) : 0); }));
  });
}

TEST_CASE("a kernel that throws fails what it adds to, until that is overwritten",
          "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const Matrix A = labelled(ctx, {7, 5});
    Matrix Y = hta::like(A);
    hta::execute(on(A(2, 0)), add_tile, add_to(Y), in(A));
    hta::execute(on(A(2, 2)), broken, add_to(Y(0, all)));
    hta::hmap(broken, add_to(Y(2, 2)));
    for (index_t i = 0; i < 2; ++i)
      hta::execute(on(A(1, 1)), add_tile, add_to(Y(i, all)), in(A(i, all)));
    for (const Index2 at : {Index2{0, 0}, {2, 4}, {6, 4}}) EXPECT_TASK_ERROR("broken", Y.get(at));
    EXPECT(holds(Y(1, all), [](auto i, auto j) { return 2 * label(i + 3, j); }));
    EXPECT_TASK_ERROR("broken", ctx.wait());
    Y = 0.0;
    hta::execute(on(A(2, 2)), add_tile, add_to(Y), in(A));
    EXPECT(holds(Y, label));
    ctx.wait();
  });
}

TEST_CASE("kernels that add to one tile run at once") {
  std::atomic<int> started = 0;
  const auto meet = hta::async([&](Out to) {
    ++started;
    to(0, 0) = reaches(started, 2) ? 1 : 0;
  });
  const auto program = [&](hta::Context& ctx) {
    Matrix Y(ctx, hta::Tiling<2>::by_size({2, 1}, {1, 1}));
    for (index_t k = 0; k < 2; ++k) hta::execute(on(Y(k, 0)), meet, add_to(Y(0, 0)));
    EXPECT(Y.get({0, 0}) == 2);
  };
  hta::Context threads(hta::Executor(std::make_shared<hta::detail::StdThreadPool>(3)));
  program(threads);
  started = 0;
  on_ranks(2, program);
}

TEST_CASE("with_priority orders ready tasks, nests, and ends with its block") {
  hta::Context ctx(hta::tbb_executor({.threads = 1}));
  Matrix A(ctx, hta::Tiling<2>::by_size({8, 1}, {1, 1}));
  std::vector<int> order;
  const auto task = [&](int number, index_t tile) {
    hta::execute(hta::async([&order, number](Out) { order.push_back(number); }), inout(A(tile, 0)));
  };
  ctx.wait();
  hta::with_priority(ctx, -1, [&] { task(0, 0); });
  task(1, 1);
  hta::with_priority(ctx, 2, [&] {
    task(2, 2);
    hta::with_priority(ctx, 1, [&] { task(3, 3); });
    hta::with_priority(ctx, 100'000, [&] { task(4, 4); });
    EXPECT_ERROR("not 100001", hta::with_priority(ctx, 100'001, [] { EXPECT(false); }));
    EXPECT_ERROR("not -100001", hta::with_priority(ctx, -100'001, [] { EXPECT(false); }));
    task(5, 5);
  });
  CHECK_THROWS_AS(hta::with_priority(ctx, 3, [] { throw std::logic_error("left"); }),
                  std::logic_error);
  task(6, 6);
  // A dependence comes before any priority.
  hta::with_priority(ctx, 9, [&] { task(7, 1); });
  ctx.wait();
  CHECK(order == std::vector{4, 2, 5, 3, 1, 7, 6, 0});
  check_expectations();
}

TEST_CASE("a statement that repeats takes the priority of its own block") {
  hta::Context ctx(hta::tbb_executor({.threads = 1}));
  Matrix A(ctx, {1, 1});
  Matrix B = hta::like(A);
  std::vector<int> order;
  const auto task = [&](int number, Matrix& M) {
    hta::hmap(hta::async([&order, number](Out) { order.push_back(number); }), inout(M));
  };
  for (const int priority : {1, -1, 1}) {
    ctx.wait();
    task(0, A);
    hta::with_priority(ctx, priority, [&] { task(1, B); });
  }
  ctx.wait();
  CHECK(order == std::vector{1, 0, 0, 1, 1, 0});
}

TEST_CASE("priorities change no bits, even where ranks disagree on them", "[distributed]") {
  same_bits_everywhere([](hta::Context& ctx) {
    std::vector<double> sums;
    hta::with_priority(ctx, ctx.rank() - 1, [&] { sums = ordered_sums(ctx); });
    return sums;
  });
}

TEST_CASE("memory budgets are checked, and change no bits", "[distributed]") {
  same_bits_everywhere([](hta::Context& ctx) {
    EXPECT_ERROR(".reuse_bytes is -1", ctx.set_memory_budgets({.reuse_bytes = -1}));
    EXPECT_ERROR(".transit_bytes -2", ctx.set_memory_budgets({.transit_bytes = -2}));
    if (ctx.ranks() > 1) {
      EXPECT_TASK_ERROR("diverged", ctx.set_memory_budgets({.reuse_bytes = ctx.rank()}));
      EXPECT_TASK_ERROR("diverged", ctx.set_memory_budgets({.transit_bytes = ctx.rank()}));
    }
    std::vector<double> sums = ordered_sums(ctx);
    for (const index_t bytes : {index_t{0}, index_t{300}, index_t{INT64_MAX}}) {
      ctx.set_memory_budgets({.reuse_bytes = bytes, .transit_bytes = bytes});
      EXPECT(ordered_sums(ctx) == sums);
    }
    return sums;
  });
}

TEST_CASE("in lockstep, all ranks finish a statement before any starts the next") {
  for (const int ranks : {1, 3}) {
    std::atomic<int> calls = 0;
    on_ranks(ranks, [&](hta::Context& ctx) {
      Matrix A = labelled(ctx, {7, 5});
      hta::set_lockstep(ctx, true);
      for (int step = 0; step < 4; ++step) {
        hta::hmap(hta::async([&calls, step](Out) { EXPECT(calls++ / 9 == step); }), inout(A));
      }
      hta::set_lockstep(ctx, false);
      EXPECT(calls == 36);

      // With a wait between them, the first of these would never see the program go on.
      std::atomic<int> submitted = 0;
      hta::hmap(hta::async([&](Out) { EXPECT(reaches(submitted, 1)); }), inout(A));
      A += 1.0;
      ++submitted;
      ctx.wait();
    });
  }
}

TEST_CASE("lockstep and jitter change no bits", "[distributed]") {
  same_bits_everywhere([](hta::Context& ctx) {
    for (const double seconds : {-1.0, 3601.0, std::nan("")})
      EXPECT_ERROR("between 0 and 3600", hta::set_jitter(ctx, seconds));
    hta::set_lockstep(ctx, true);
    std::vector<double> sums = ordered_sums(ctx);
    hta::set_lockstep(ctx, false);
    hta::set_jitter(ctx, 1e-3);
    EXPECT(ordered_sums(ctx) == sums);
    hta::set_jitter(ctx, 0);
    return sums;
  });
}

}  // namespace test::tasks
