#pragma once

#include <hta/distributed.hpp>
#include <hta/trace.hpp>
#include <hta/tuning.hpp>
#include <memory>
#include <thread>
#include <vector>

#include "arrays.hpp"

// The snippets of docs/tracing.md, docs/placement.md and docs/architecture.md.

namespace manual {

inline void traces(hta::Context& ctx) {
  Matrix A(ctx, hta::Tiling<2>::by_count({60, 60}, {6, 6}));
  hta::start_trace(ctx);
  A += 1.0;
  const std::vector<hta::TimeSplit> ranks = hta::write_trace(ctx, "run.json");
  CHECK(std::ssize(ranks) == ctx.ranks() && ranks[0].kernels > 0);
}

inline void budgets(hta::Context& ctx) {
  ctx.set_memory_budgets({.reuse_bytes = 0, .transit_bytes = 16 << 20});
  Matrix A(ctx, hta::Tiling<2>::by_count({60, 60}, {6, 6}));
  A = hta::transpose(A) + 1.0;
  CHECK(hta::sum(A).get() == 3600);
  ctx.set_memory_budgets({});
}

inline void placement(hta::Context& ctx) {
  Matrix A(ctx, hta::Tiling<2>::by_count({60, 60}, {6, 6}), {.overlap = 1});
  Matrix B = hta::like(A);
  B = 1.0;
  hta::redistribute(hta::cyclic(), A, B);
  const hta::RebalanceOutcome outcome = hta::rebalance(A, B);
  const auto cost = [](hta::Index<2> tile) { return tile[0] == 0 ? 12.0 : 1.0; };
  hta::rebalance(cost, A, B);
  const auto kernel = [](hta::Tile<double, 2> a, hta::Tile<const double, 2> b) {
    a(0, 0) += b(-1, 0);
  };
  hta::hmap(hta::anywhere, kernel, hta::inout(A), hta::in(B, hta::shadows));
  CHECK(outcome.imbalance_before >= 1 && hta::sum(A).get() == 30);
}

inline void dry_run() {
  hta::Context ctx(hta::dry_run_executor(/*rank=*/100, /*ranks=*/4096));
  const Matrix A(ctx, hta::Tiling<2>::by_count({64'000, 64'000}, {64, 64}));
  ctx.wait();
  const hta::Stats stats = ctx.stats();
  CHECK(stats.peak_bytes >= 8'000'000 && stats.peak_bytes < 9'000'000);
}

class FreshThreads final : public hta::ThreadPool {
 public:
  int threads() const override { return 4; }
  void spawn(void (*job)(void*), void* argument) override { std::thread(job, argument).detach(); }
};

inline void own_executor() {
  hta::Context ctx(hta::Executor(std::make_shared<FreshThreads>()));
  Matrix A(ctx, hta::Tiling<2>::by_count({60, 60}, {6, 6}));
  A += 1.0;
  CHECK(ctx.threads() == 4 && hta::sum(A).get() == 3600);
}

inline void tuning(hta::Context& ctx) {
  const std::string path = "policy.json";
  const auto seconds_with = [](hta::index_t tile, hta::index_t nesting) {
    return 1.0 * tile + nesting;
  };
  const hta::Choices choices{{"tile", {8, 32, 128, 512}}, {"nesting", {0, 1, 2, 3, 4, 5}}};
  const auto seconds = [&](const hta::Policy& p) { return seconds_with(p["tile"], p["nesting"]); };
  const hta::Tuned tuned = hta::tune(ctx, choices, seconds, {.fraction = 0.25});
  hta::save_policy(ctx, path, tuned.best, "a cube of 256");
  const hta::Policy policy = hta::load_policy(ctx, path).policy;
  CHECK(tuned.trials == 6 && policy["tile"] == 8);
}

}  // namespace manual
