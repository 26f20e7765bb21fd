#pragma once

#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "hta/distributed.hpp"
#include "hta/trace.hpp"
#include "runtime/vectors.hpp"

// Dry runs, traces and timeouts.

namespace test::insight {

inline void mixed_program(hta::Context& ctx, int tiles) {
  const auto tiling = hta::Tiling<1>::by_size({tiles * 100}, {100});
  Vector x(ctx, tiling);
  Vector y(ctx, tiling);
  for (int step = 0; step < 3; ++step) {
    y = hta::circshift(x, {150});
    x += hta::sum(y);
    add_first(x(0), y(tiles - 1));
  }
  x.get({tiles});
  ctx.wait();
}

TEST_CASE("a dry run counts what each rank of a real run does") {
  for (int ranks = 2; ranks <= 6; ++ranks) {
    on_ranks(ranks, [](hta::Context& ctx) {
      hta::Context dry(hta::dry_run_executor(ctx.rank(), ctx.ranks()));
      mixed_program(ctx, 1000);
      mixed_program(dry, 1000);
      const hta::Stats real = ctx.stats();
      const hta::Stats planned = dry.stats();
      EXPECT(planned.tasks == real.tasks && planned.messages_sent == real.messages_sent);
      EXPECT(planned.bytes_sent == real.bytes_sent);
      EXPECT(planned.peak_bytes > 0.9 * real.peak_bytes &&
             planned.peak_bytes < 1.1 * real.peak_bytes);
    });
  }
}

TEST_CASE("a rank of a million does its own share and a logarithm more") {
  const auto stats_on = [](int ranks) {
    hta::Context dry(hta::dry_run_executor(ranks / 2, ranks));
    mixed_program(dry, 10 * ranks);
    return dry.stats();
  };
  const hta::Stats few = stats_on(1 << 4);
  const hta::Stats many = stats_on(1 << 20);
  CHECK(many.tasks == few.tasks + 3 * 16);
  CHECK(many.messages_sent <= few.messages_sent + 4 * 16);
}

inline int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE("a trace has every task and message of every rank") {
  const auto path =
      std::filesystem::temp_directory_path() / ("hta-trace-" + std::to_string(getpid()));
  std::atomic<int> tasks = 0;
  std::atomic<int> sent = 0;
  on_ranks(3, [&](hta::Context& ctx) {
    EXPECT_ERROR("start_trace", hta::write_trace(ctx, path));
    hta::start_trace(ctx);
    run_ahead(vector_on(ctx, 1, 1, 1), [](Out) { sleep_ms(30); });
    mixed_program(ctx, 7);
    tasks += static_cast<int>(ctx.stats().tasks);
    sent += static_cast<int>(ctx.stats().messages_sent);
    const auto splits = hta::write_trace(ctx, path);
    EXPECT(splits.size() == 3 && splits[1].kernels >= 0.03 && splits[0].waiting > 0);
    hta::start_trace(ctx);
    EXPECT_ERROR("cannot write", hta::write_trace(ctx, path / "not a folder"));
  });
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  std::filesystem::remove(path);
  CHECK(occurrences(text.str(), R"("cat":"kernel")") == tasks);
  CHECK(occurrences(text.str(), R"("ph":"s")") == sent);
  CHECK(occurrences(text.str(), R"("ph":"f")") == sent);
}

TEST_CASE("after a timeout a rank says which tile it awaits", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    std::string said;
    ctx.set_timeout(0.04, [&](const std::string& line) { said += line; });
    Vector x = vector_on(ctx, 3, 1, 1);
    Vector y = vector_on(ctx, 1, 1, 0);
    if (ctx.rank() == 1) sleep_ms(700);
    add_first(y, x(2));
    ctx.wait();
    if (ctx.rank() == 0) EXPECT(occurrences(said, "tile {2} of array 1 from rank 1") == 1);
    ctx.set_timeout(1e9);
  });
}

}  // namespace test::insight
