#pragma once

#include <algorithm>

#include "fixtures.hpp"

namespace costs {

/// The multiply-adds that each rank does for `target = factors`.
inline std::vector<index_t> multiply_adds(const hta::detail::Labelled& target,
                                          const hta::detail::Factors& factors, int ranks) {
  std::vector<index_t> totals(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    const auto plan =
        hta::detail::StatementPlanner(target, {factors}, 1 + int(factors.size()), {rank, ranks}, {})
            .plan();
    for (const hta::detail::PlanStep& step : plan.steps) {
      for (const hta::detail::Multiplication& job : step.product.multiplications.items()) {
        for (std::size_t k = 0; job.rank == rank && k < job.panels.size(); k += 2) {
          totals[rank] += job.result.size() * step.product.panels[job.panels[k]].shape.columns;
        }
      }
    }
  }
  return totals;
}

inline hta::detail::Labelled term(const std::vector<Space>& spaces, const char* labels, int slot,
                                  const hta::TensorOptions& options = {}) {
  return {hta::detail::declared_layout(spaces, options), labels, slot};
}

}  // namespace costs

TEST_CASE("related and forbidden blocks are not stored") {
  const hta::Context ctx(hta::serial_executor());
  const Space two{{2, 1, 0}, {2, 1, 1}, {2, -1, 0}, {2, -1, 1}};
  const auto blocks = [&](const hta::TensorOptions& options) {
    return Tensor<4>::bytes_per_rank(ctx, {two, two, two, two}, options) / (index_t{16} * 8);
  };
  // 6 spin cases times 8 choices of irreps. Ordered pairs leave 5 + 8 + 5; twins pair off all but
  // the 4 mixed-spin blocks of totally symmetric pairs.
  CHECK(blocks({}) == 48);
  CHECK(blocks({.antisymmetric = {{0, 1}, {2, 3}}}) == 18);
  CHECK(blocks(closed_pairs) == 5 + 4 + 2);
}

TEST_CASE("related and forbidden blocks are not computed") {
  const Space o{{4, 1, 0}, {4, -1, 0}};
  const Space v{{10, 1, 0}, {10, 1, 0}, {10, -1, 0}, {10, -1, 0}};
  const auto ladder = costs::multiply_adds(costs::term({v, v, o, o}, "abij", 0, closed_pairs),
                                           {costs::term({v, v, v, v}, "abcd", 1, closed_pairs),
                                            costs::term({v, v, o, o}, "cdij", 2, closed_pairs)},
                                           1);
  // One spin with a < b, c < d, i < j; and mixed spins with three of the four tile pairs a, b.
  CHECK(ladder[0] == 190 * 190 * 6 + 300 * 400 * 16);
}

TEST_CASE("three factors are multiplied in the cheapest order") {
  const Space n{{100}};
  const auto flops = costs::multiply_adds(
      costs::term({n}, "i", 0),
      {costs::term({n, n}, "ij", 1), costs::term({n, n}, "jk", 2), costs::term({n}, "k", 3)}, 1);
  CHECK(flops[0] == 2 * 100 * 100);
}

TEST_CASE("ranks get equal shares of a product's flops") {
  const Space n = even_space(40, 100);
  const auto flops =
      costs::multiply_adds(costs::term({n, n}, "ij", 0),
                           {costs::term({n, n}, "ik", 1), costs::term({n, n}, "kj", 2)}, 4);
  const auto [least, most] = std::minmax_element(flops.begin(), flops.end());
  CHECK(*most < *least + *least / 8);
}

TEST_CASE("a plan keeps only the jobs and panels in which its rank has a part") {
  // 16 x 16 jobs, one for each rank, which also owns one tile of each tensor.
  const Space n = even_space(16, 512);
  const auto plan =
      hta::detail::StatementPlanner(costs::term({n, n}, "ij", 0),
                                    {{costs::term({n, n}, "ik", 1), costs::term({n, n}, "kj", 2)}},
                                    3, {100, 256}, {.side = 512, .depth = 8192})
          .plan();
  const hta::detail::ContractionPlan& product = plan.steps.back().product;
  CHECK(product.ranks.size() == 256);
  // Its own, the row and the column that read its tiles, and the one that adds to its tile.
  CHECK(product.multiplications.items().size() <= 1 + 16 + 16 + 1);
  CHECK(product.panels.size() <= 32 + 16 + 16);
}

TEST_CASE("blocks and plans are reused while the source is unchanged", "[distributed]") {
  test::on_ranks(2, [](hta::Context& ctx) {
    const Space space = even_space(4, 3);
    Tensor<2> A(ctx, {space, space});
    Tensor<2> B = hta::like(A);
    Tensor<2> C = hta::like(A);
    const auto multiply = [&](index_t made, index_t reused, index_t plans) {
      const hta::TensorStats before = hta::tensor_stats(ctx);
      C("ij") = A("ik") * B("kj");
      const hta::TensorStats after = hta::tensor_stats(ctx);
      const index_t jobs = ctx.rank() == 1 ? 1 : 0;  // the product is one job
      EXPECT(after.blocks_made - before.blocks_made == jobs * made);
      EXPECT(after.blocks_reused - before.blocks_reused == jobs * reused);
      EXPECT(after.plans_made - before.plans_made == plans);
      return hta::gather(C)[0];
    };
    hta::generate(A, [](Index<2>) { return 1.0; });
    EXPECT(multiply(32, 0, 1) == 0);
    EXPECT(multiply(0, 32, 0) == 0);
    hta::generate(B, [](Index<2>) { return 2.0; });
    EXPECT(multiply(16, 16, 0) == 24);
    hta::set_tensor_limits(ctx, {.reuse_bytes = 0});
    EXPECT(multiply(32, 0, 0) == 24);
    EXPECT(multiply(32, 0, 0) == 24);
  });
}

TEST_CASE("a long sum into one tile needs little memory", "[distributed]") {
  test::on_ranks(2, [](hta::Context& ctx) {
    hta::set_tensor_limits(ctx, {.reuse_bytes = 0, .transit_bytes = 1 << 16});
    hta::detail::tensor_context(runtime_of(ctx)).job_size = {.side = 32, .depth = 64};
    const Space tile{{32}};
    Tensor<2> A(ctx, {tile, even_space(1000, 8)});
    Tensor<2> C(ctx, {tile, tile});
    hta::generate(A, [](Index<2>) { return 1.0; });
    ctx.wait();
    const std::uint64_t before = ctx.stats().peak_bytes;
    C("ij") = A("ik") * A("jk");
    ctx.wait();
    // A takes 2 MB, and a result for each of its tiles would take 8 MB.
    EXPECT(ctx.stats().peak_bytes - before < 500'000);
    EXPECT(hta::gather(C) == std::vector(1024, 8000.0));
  });
}
