#pragma once

#include <cmath>
#include <fstream>
#include <hta/tuning.hpp>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/folder.hpp"
#include "support/harness.hpp"

namespace tuning_test {

using hta::index_t, hta::Policy;

/// Smooth in the tile, whose best size depends on the depth, and in no order in the nesting.
inline double true_cost(const Policy& p) {
  constexpr double of_nesting[]{1.5, 1.1, 2.4, 1.0, 3.0, 1.3};
  const double off = std::log2(p["tile"]) - 5 - 0.4 * static_cast<double>(p["depth"]);
  return of_nesting[p["nesting"]] * (1 + 0.08 * off * off) *
         (1 + 0.3 / static_cast<double>(p["depth"]));
}

TEST_CASE("a fifth of the policies predict the rest, through noise") {
  const hta::Choices choices{{"tile", {512, 4, 8, 16, 32, 64, 128, 256}},
                             {"nesting", {0, 1, 2, 3, 4, 5}},
                             {"depth", {1, 2, 3, 4, 5}}};
  hta::Context ctx(hta::serial_executor());
  std::mt19937 random(1);
  index_t calls = 0, shown = 0;
  const auto noisy = [&](const Policy& p) {
    ++calls;
    return true_cost(p) * (0.96 + 0.08 * std::generate_canonical<double, 32>(random));
  };
  const auto tuned =
      hta::tune(ctx, choices, noisy, {.progress = [&](index_t done, index_t) { shown = done; }});
  CHECK((tuned.policies == 240 && tuned.trials == 48 && calls == 48 && shown == 48));
  double error = 0, least = INFINITY;
  for (index_t k = 0; k < 240; ++k) {
    const Policy p{{"tile", 4 << k % 8}, {"nesting", k / 8 % 6}, {"depth", 1 + k / 48}};
    error += std::abs(tuned.predict(p) / true_cost(p) - 1) / 240;
    least = std::min(least, true_cost(p));
  }
  CHECK(error < 0.067);
  CHECK(true_cost(tuned.best) < 1.05 * least);
  CHECK((tuned.error > 0.01 && tuned.error < 0.2));
  CHECK_THROWS_WITH(tuned.predict({{"tile", 5}}),
                    Catch::Contains("no value of the choice \"tile\""));
}

TEST_CASE("a slow spell of the machine spoils no trial that is repeated") {
  hta::Context ctx(hta::serial_executor());
  int calls = 0;
  const auto cost = [&](const Policy& p) {
    if (++calls > 8 && p["size"] == 1) throw std::runtime_error("fails when it is repeated");
    return static_cast<double>(p["size"]) * (calls <= 8 ? 10 : 1);
  };
  const auto tuned =
      hta::tune(ctx, {{"size", {1, 2, 3, 4, 5, 6, 7, 8}}}, cost, {.fraction = 1, .repeats = 3});
  CHECK((tuned.best == Policy{{"size", 2}} && tuned.infeasible == 1 && calls == 23));
  for (index_t size = 2; size <= 8; ++size)
    CHECK(tuned.predict({{"size", size}}) == Approx(size).epsilon(0.05));
}

TEST_CASE("trials may be excluded, or fail on one rank", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const hta::Choices choices{{"size", {1, 2, 3, 4, 5, 6}}};
    const auto cost = [&](const Policy& p) {
      if (p["size"] == 2 && ctx.rank() == ctx.ranks() - 1) throw std::runtime_error("too small");
      hta::HTA<double, 1> A(ctx, hta::Tiling<1>::by_size({p["size"]}, {1}));
      A = 1.0;
      const double size = hta::sum(A).get();
      ctx.wait();
      return size * (ctx.rank() + 1);
    };
    const auto tuned = hta::tune(
        ctx, choices, cost,
        {.fraction = 1, .repeats = 2, .allowed = [](const Policy& p) { return p["size"] > 1; }});
    EXPECT(tuned.best == Policy{{"size", 3}} && tuned.trials == 5 && tuned.infeasible == 1);
    EXPECT(std::abs(tuned.cost - 3 * ctx.ranks()) < 1e-12);
    EXPECT_ERROR("too small", hta::tune(ctx, {{"size", {2}}}, cost));
    EXPECT_ERROR("above zero", hta::tune(ctx, choices, [](const Policy&) { return 0.0; }));
    EXPECT_ERROR("no values", hta::tune(ctx, {{"size", {}}}, cost));
    EXPECT_ERROR("at most 100000", hta::tune(ctx,
                                             {{"a", choices[0].values},
                                              {"b",
                                               [] {
                                                 std::vector<index_t> many(20000);
                                                 std::iota(many.begin(), many.end(), 0);
                                                 return many;
                                               }()}},
                                             cost));
  });
}

TEST_CASE("a policy file keeps its text, and a bad one is named") {
  hta::Context ctx(hta::serial_executor());
  const test::Folder folder(ctx);
  const std::string path = folder / "policy.json";
  const Policy policy{{"größe \"x\"", -3}, {"tile", INT64_MAX}};
  hta::save_policy(ctx, path, policy, "a\tb\\ü");
  const hta::SavedPolicy saved = hta::load_policy(ctx, path);
  CHECK((saved.policy == policy && saved.problem == "a\tb\\ü" && !saved.processor.empty()));

  const auto load = [&](const std::string& text) {
    std::ofstream(path) << text;
    return hta::load_policy(ctx, path);
  };
  const std::string rest = R"("problem": "", "processor": ")" + saved.processor + "\"}\r\n";
  CHECK(load("\xef\xbb\xbf{\"hta_policy\": 1,\r\n\"policy\": {\"tile\": 8}, " + rest)
            .policy["tile"] == 8);
  EXPECT_ERROR("policy format 2", load(R"({"hta_policy": 2})"));
  EXPECT_ERROR("\"tile\" is no integer",
               load(R"({"hta_policy": 1, "policy": {"tile": 0.5}, )" + rest));
  EXPECT_ERROR("policy.json is no policy file",
               load(R"({"hta_policy": 1, "policy": [8], )" + rest));
  EXPECT_ERROR("policy.json is no policy file", load(""));
  test::check_expectations();
}

}  // namespace tuning_test
