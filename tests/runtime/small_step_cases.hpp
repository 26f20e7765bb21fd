#pragma once

#include <atomic>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "hta/network/mailbox.hpp"
#include "runtime/vectors.hpp"

// Loops of small steps leave the queue out, once their tasks have been found light.

namespace test::small_step {

inline constexpr int warm_steps = 300;

struct Jacobi {
  Jacobi(hta::Context& ctx, int size)
      : u(ctx, hta::Tiling<1>::by_size({size}, {4}), {.overlap = 1}), v(hta::like(u)) {}

  double step() {
    v = 0.5 * (hta::neighbor(u, {-1}) + hta::neighbor(u, {1}) + 1.0);
    const double change = hta::sum((v - u) * (v - u)).get();
    swap(u, v);
    return change;
  }

  /// A slow build would never find the tasks light.
  void warm_up(hta::Context& ctx) {
    runtime_of(ctx).limits().all_light = true;
    for (int k = 0; k < 20; ++k) step();
  }

  Vector u;
  Vector v;
};

TEST_CASE("a long loop of small steps gives what plain loops give", "[distributed]") {
  for (const bool all_light : {false, true}) {
    everywhere([all_light](hta::Context& ctx) {
      constexpr int size = 11;
      runtime_of(ctx).limits().all_light = all_light;
      Jacobi jacobi(ctx, size);
      std::vector<double> u(size + 2);
      std::vector<double> v = u;
      for (int k = 0; k < (ctx.ranks() > 2 ? 40 : warm_steps); ++k, u.swap(v)) {
        double change = 0;
        for (int i = 1; i <= size; ++i) {
          v[i] = 0.5 * (u[i - 1] + u[i + 1] + 1.0);
          change += (v[i] - u[i]) * (v[i] - u[i]);
        }
        EXPECT(std::abs(jacobi.step() - change) <= 1e-14 * change);
      }
      EXPECT(hta::gather(jacobi.u) == std::vector(u.begin() + 1, u.end() - 1));
    });
  }
}

TEST_CASE("poison, divergence and departure are noticed among small steps", "[distributed]") {
  for (const int ranks : {2, 3}) {
    on_ranks(ranks, [](hta::Context& ctx) {
      const bool odd = ctx.rank() == 1;
      Jacobi jacobi(ctx, 12);
      const auto recover = [&](const char* cause) {
        EXPECT_TASK_ERROR(cause, ctx.wait());
        jacobi.u = jacobi.v = 0.0;
        EXPECT(jacobi.step() == 3);
        jacobi.warm_up(ctx);
      };
      jacobi.warm_up(ctx);

      run_ahead(jacobi.u(2), [](Out) { throw std::runtime_error("broken"); });
      EXPECT_TASK_ERROR("broken", jacobi.step());
      recover("broken");

      if (odd) swap(jacobi.u, jacobi.v);
      EXPECT_TASK_ERROR("diverged", jacobi.step());
      if (odd) swap(jacobi.u, jacobi.v);
      recover("diverged");

      if (odd) return;
      EXPECT_TASK_ERROR("rank 1 left", jacobi.step());
    });
  }
}

TEST_CASE("a rank that is late for a small step is reported, and the loop goes on") {
  std::atomic<bool> reported = false;
  on_ranks(2, [&](hta::Context& ctx) {
    Jacobi jacobi(ctx, 8);
    jacobi.warm_up(ctx);
    ctx.wait();
    if (ctx.rank() == 0) {
      ctx.set_timeout(0.01, [&](const std::string& what) {
        reported = reported || what.find("from rank 1") != std::string::npos;
      });
    }
    for (int waited = 0; ctx.rank() == 1 && !reported && waited < 10000; ++waited) sleep_ms(1);
    EXPECT(jacobi.step() > 0);
    EXPECT(reported);
  });
}

TEST_CASE("a rank's part of a sum takes a few bytes", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 20, 3, 0, 1);
    count_up(x);
    EXPECT(hta::sum(x).get() == 59 * 30);
    EXPECT(messages(ctx) == 1 && ctx.stats().bytes_sent <= 32);
  });
}

TEST_CASE("a kernel is light only after many quick tasks, and one slow task ends that") {
  hta::detail::Pace pace;
  pace.add(1e9F);
  for (int k = 0; k < 100; ++k) pace.add(50);
  CHECK(std::isinf(pace.nanoseconds()));
  for (int k = 0; k < 1000; ++k) pace.add(50);
  CHECK(pace.nanoseconds() == 50);
  pace.add(1e6F);
  CHECK(pace.nanoseconds() > 3000);
}

using hta::detail::Mailbox;

inline std::vector<std::byte> letter(int from, int number) {
  std::vector<std::byte> bytes(number % 50 == 0 ? Mailbox::most_bytes : 1 + number * 37 % 200);
  for (std::size_t k = 0; k < bytes.size(); ++k)
    bytes[k] = static_cast<std::byte>(k + from + number);
  return bytes;
}

TEST_CASE("a full mailbox refuses, and gives each writer's messages whole and in order") {
  const auto box = std::make_unique<Mailbox>();
  std::vector<int> taken(3);
  const auto take = [&] {
    const Mailbox::Envelope envelope = box->next();
    if (envelope.size == 0) return false;
    std::vector<std::byte> bytes(envelope.size);
    box->take(bytes.data());
    EXPECT(bytes == letter(envelope.from, taken[envelope.from]++));
    return true;
  };
  const auto put = [&](int from, int number) {
    const std::vector<std::byte> bytes = letter(from, number);
    return box->put(from, bytes.data(), bytes.size());
  };

  int fitted = 0;
  while (put(0, fitted)) ++fitted;
  while (take()) continue;
  CHECK((fitted > 50 && taken[0] == fitted));

  constexpr int count = 1000;
  const auto write = [&](int from) {
    for (int number = 0; number < count; ++number) {
      while (!put(from, number)) std::this_thread::yield();
    }
  };
  const std::jthread writers[]{std::jthread(write, 1), std::jthread(write, 2)};
  while (taken[1] + taken[2] < 2 * count) {
    if (!take()) std::this_thread::yield();
  }
  check_expectations();
}

}  // namespace test::small_step
