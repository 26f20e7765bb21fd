#pragma once

#include "hta/linalg/pivoting.hpp"
#include "hta/linalg/product.hpp"
#include "hta/sparse/product.hpp"
#include "plan/plans.hpp"

namespace test::plans {

inline const hta::Options<2> dealt{.distribution = hta::cyclic()};

TEST_CASE("a step of a product sends each block to one row or column of the ranks") {
  const auto square = tiled<2>({23, 23}, {4, 4}, 6, {.distribution = hta::cyclic({2, 3})});
  const auto plans = plan_all(6, {square, square, square}, [](PlanBuilder& plan, Views& views) {
    const Summa summa{MatrixView(views[0]), MatrixView(views[1]), MatrixView(views[2]), {}};
    PanelStep(plan, summa, summa.depths()[1], {}).run(SIZE_MAX);
  });
  check_both_ends(plans);
  CHECK(count_jobs(plans, PanelStep::multiply) == 36);
  CHECK(count_jobs(plans, PanelStep::pack_tall) + count_jobs(plans, PanelStep::pack_wide) == 12);
  CHECK(count_jobs(plans, Job::send) == 6 * 2 + 6 * 1);
}

TEST_CASE("a thin product leaves the matrix where it is") {
  for (const int ranks : {1, 2, 3, 6}) {
    const auto vector = tiled<1>({23}, {5}, ranks);
    const auto plans = plan_all(
        ranks, {vector, tiled<2>({23, 23}, {5, 5}, ranks, dealt), vector},
        [](PlanBuilder& plan, Views& views) {
          const Summa summa{MatrixView(views[0]), MatrixView(views[1]), MatrixView(views[2]), {}};
          ThinStep(plan, summa, summa.depths()[3], SIZE_MAX).add_terms();
        });
    check_both_ends(plans);
    CHECK(count_jobs(plans, ThinStep::multiply) == 5);
    CHECK(count_jobs(plans, ThinStep::add) == 5);
    for (const Plan& plan : plans) CHECK(plan.transfers.empty());
  }
}

TEST_CASE("one rank borrows a panel's rows, and all get its swaps") {
  const auto matrix = tiled<2>({23, 23}, {4, 4}, 6, {.distribution = hta::cyclic({3, 2})});
  const auto plans =
      plan_all(6, {matrix, tiled<1>({23}, {4}, 6)}, [](PlanBuilder& plan, Views& views) {
        plan_panel(plan, MatrixView(views[0])({4, 23}, {4, 8}), MatrixView(views[1]).rows({4, 8}));
      });
  check_both_ends(plans);
  CHECK(count_jobs(plans, Borrowing::work) == 1);
  CHECK(count_jobs(plans, Borrowing::lend) == 2);
  CHECK(count_jobs(plans, Borrowing::take_back) == 2);
  CHECK(count_jobs(plans, Job::send) == 2 + 2 + 5);
  for (const Plan& plan : plans) {
    REQUIRE(plan.results.size() == 1);
    CHECK(plan.results[0].buffer >= 0);
  }
}

TEST_CASE("a sparse product sends partial sums only if rows are split among ranks") {
  for (const index_t columns : {1, 2, 3}) {
    const auto matrix =
        tiled<2>({60, 60}, {10, 10}, 6, {.distribution = hta::block({6 / columns, columns})});
    const auto vector = tiled<1>({60}, {10}, 6);
    const auto plans = plan_all(6, {vector, vector}, [&](PlanBuilder& plan, Views& views) {
      const int rank = plan.rank();
      auto own = full_leaves(*matrix, leaves_of_share(*matrix, 0, rank),
                             leaves_of_share(*matrix, 1, rank));
      const SparsePlan pattern(own, assumed_requests(*matrix, *vector, *vector, rank), *matrix,
                               *vector, rank);
      SparseJobs(plan, pattern, views[0], views[1]).run();
    });
    check_both_ends(plans);
    CHECK(count_jobs(plans, Job::send) == 6 * (columns - 1));
  }
}

}  // namespace test::plans
