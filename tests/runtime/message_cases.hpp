#pragma once

#include <cstdlib>

#include "hta/plan/builder.hpp"
#include "hta/runtime/blocking.hpp"
#include "runtime/vectors.hpp"

namespace test::message {

TEST_CASE("tiles that arrive before their array exists are kept", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    if (ctx.rank() == 1) sleep_ms(200);
    Vector x = vector_on(ctx, 4, 3, 0);
    Vector y = vector_on(ctx, 3, 4, 1);
    count_up(x);
    y = x;
    EXPECT(hta::gather(y) == counted(12));
  });
}

TEST_CASE("two equal tiles to one peer land in their own places", "[distributed]") {
  const auto program = [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 2, 1, 0);
    Vector y = vector_on(ctx, 2, 1, 1);
    run_ahead(x(0), [](Out tile) {
      sleep_ms(2);
      tile(0) = 1;
    });
    x(1) = 2.0;
    y(0) = x(0);
    y(1) = x(1);
    EXPECT(hta::gather(y) == std::vector{1.0, 2.0});
  };
  everywhere(program, 10);
}

TEST_CASE("a program that assigns across ranks and only leaves finishes", "[distributed]") {
  const auto program = [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 3, 5000, 0, 1);
    Vector y = vector_on(ctx, 3, 5000, 1, 1);
    y = x;
    EXPECT(ctx.stats().messages_sent > 0 || ctx.ranks() == 1 || ctx.rank() > 2);
  };
  everywhere(program, 5);
}

TEST_CASE("a version of a tile goes to a rank once", "[distributed]") {
  on_ranks(3, [](hta::Context& ctx) {
    Vector x = vector_on(ctx, 2, 8, 0);
    Vector y = vector_on(ctx, 6, 8, 0, 1);
    const auto read_everywhere = [&] {
      for (int k = 0; k < 6; ++k) add_first(y(k), x(0));
      add_first(y(1), x(0).slice(hta::range(0, 3)));
      return ctx.rank() == 0 ? messages(ctx) : messages(ctx) + 100;
    };
    x = 1.0;
    EXPECT(read_everywhere() == (ctx.rank() == 0 ? 2 : 100));
    x(1) = 5.0;
    EXPECT(read_everywhere() == (ctx.rank() == 0 ? 2 : 100));
    x.set({0}, 10.0);
    EXPECT(read_everywhere() == (ctx.rank() == 0 ? 4 : 100));
    EXPECT(y.get({8}) == 24);
    EXPECT(y.get({40}) == 12);
  });
}

TEST_CASE("a redistribution takes one message for each peer, and an aligned statement none",
          "[distributed]") {
  on_ranks(3, [](hta::Context& ctx) {
    const auto tiling = hta::Tiling<1>::by_size({360}, {4});
    Vector x(ctx, tiling);
    Vector same(ctx, tiling);
    Vector y(ctx, tiling, {.distribution = hta::cyclic()});
    count_up(x);
    same = x;
    EXPECT(messages(ctx) == 0);
    y = same;
    EXPECT(messages(ctx) == 2);
    EXPECT(hta::gather(y) == counted(360));
  });
}

/// Rank 0 sends `size` patterned bytes to the others.
inline void send_exactly(hta::Context& ctx, std::size_t size) {
  using namespace hta::detail;
  const auto pattern = [](std::size_t k) { return static_cast<std::byte>(k % 251); };
  Bindings bindings{runtime_of(ctx),
                    "test",
                    0,
                    kernel_table([=](Frame& frame) {
                      std::byte* data = frame.allocate(frame.buffer(0), size);
                      for (std::size_t k = 0; k < size; ++k) data[k] = pattern(k);
                    }),
                    {nullptr},
                    Bindings::Wait::all};
  submit(bindings, [](PlanBuilder& plan) {
    const BufferId bytes = plan.bound(0, 0);
    plan.job(0, 0).write(bytes);
    plan.share(bytes);
  });
  const BufferRef buffer = bindings.buffers[0];
  std::size_t right = 0;
  while (right < buffer->size && buffer->data()[right] == pattern(right)) ++right;
  EXPECT(buffer->size == size && right == size);
}

// With tiny limits, MPI cuts messages at 1024 bytes; a header takes 64.
TEST_CASE("messages around the chunk size arrive exactly", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    for (const int size : {0, 1, 959, 960, 961, 1023, 1024, 1025, 1984, 5000})
      send_exactly(ctx, size);
  });
}

TEST_CASE("a message above 2 GiB arrives exactly", "[.huge]") {
  on_ranks(2, [](hta::Context& ctx) { send_exactly(ctx, (std::size_t{1} << 31) + 12345); });
}

TEST_CASE("all_gather keeps the order of the ranks") {
  for (int ranks = 1; ranks <= 9; ++ranks) {
    on_ranks(ranks, [](hta::Context& ctx) {
      const auto all = hta::detail::all_gather(runtime_of(ctx), std::string(ctx.rank(), 'x'));
      EXPECT(std::ssize(all) == ctx.ranks());
      for (std::size_t rank = 0; rank < all.size(); ++rank) EXPECT(all[rank].size() == rank);
    });
  }
}

}  // namespace test::message
