#pragma once

#include <bit>
#include <vector>

#include "hta/plan/collectives.hpp"
#include "plan/plans.hpp"

namespace test::plans {

/// How many messages pass on the way from the root to `rank`.
inline int hops_to(const std::vector<Plan>& plans, int rank) {
  for (const Job& job : plans[rank].jobs) {
    if (job.kernel == Job::receive) return 1 + hops_to(plans, job.peer);
  }
  return 0;
}

TEST_CASE("a shared buffer reaches each reader once, down a tree") {
  constexpr int ranks = 7;
  for (unsigned set = 0; set < 1U << ranks; ++set) {
    const int root = static_cast<int>(set * 5 % ranks);
    hta::detail::RankGroup readers;
    for (int rank = 0; rank < ranks; ++rank) {
      if ((set >> rank & 1U) != 0) readers.add(rank);
    }
    const auto plans = plan_all(
        ranks, {}, [&](PlanBuilder& plan, Views&) { plan.share(plan.buffer(24, root), readers); });
    check_both_ends(plans);
    const unsigned others = set & ~(1U << root);
    CHECK(count_jobs(plans, Job::send) == std::popcount(others));
    for (int rank = 0; rank < ranks; ++rank) {
      CHECK((hops_to(plans, rank) > 0) == ((others >> rank & 1U) != 0));
      CHECK((1 << hops_to(plans, rank)) <= std::popcount(others) + 1);
    }
  }
}

TEST_CASE("a buffer travels once for each value and reader") {
  const auto plans = plan_all(3, {}, [](PlanBuilder& plan, Views&) {
    const BufferId value = plan.buffer(8);
    plan.job(0, 0).write(value);
    for (const int reader : {1, 2, 1, 0}) plan.job(reader, 1).read(value);
    plan.job(1, 2).use(value, Access::update);
    plan.job(0, 3).read(value);
  });
  check_both_ends(plans);
  CHECK(kernels_of(plans[0]) == std::vector<int>{0, Job::send, Job::send, 1, Job::receive, 3});
  CHECK(kernels_of(plans[1]) == std::vector<int>{Job::receive, 1, 1, 2, Job::send});
  CHECK(kernels_of(plans[2]) == std::vector<int>{Job::receive, 1});
  CHECK(plans[0].buffers.size() == 2);
}

TEST_CASE("a reduction over any number of ranks takes log P messages on each") {
  for (int ranks = 1; ranks <= 13; ++ranks) {
    const auto plans = plan_all(ranks, {}, [](PlanBuilder& plan, Views&) {
      plan.hand_over(plan_all_reduce(plan, plan.bound(0, plan.rank(), 16), {0, 16}), 1);
    });
    check_both_ends(plans);
    for (const Plan& plan : plans)
      CHECK(std::ranges::count(kernels_of(plan), Job::send) <=
            std::bit_width(static_cast<unsigned>(ranks)));
  }
}

TEST_CASE("where a job runs and who owns its operands decide what travels") {
  // Rank k owns elements 4k to 4k + 3. The job runs on rank 1, and uses elements 2 to 9.
  const auto plans_for = [](Access access) {
    const auto plans = plan_all(3, {tiled<1>({12}, {4}, 3)}, [&](PlanBuilder& plan, Views& views) {
      plan.job(1, 0).use(views[0], any_box(hta::Box<1>{{2}, {10}}), access);
    });
    check_both_ends(plans);
    CHECK(kernels_of(plans[0]) == kernels_of(plans[2]));
    return plans;
  };
  using Kernels = std::vector<int>;
  const auto read = plans_for(Access::read);
  CHECK(kernels_of(read[1]) == Kernels{0});
  CHECK(kernels_of(read[0]).empty());
  CHECK(elements_received(read[1]) == 4);

  const auto written = plans_for(Access::overwrite);
  CHECK(kernels_of(written[1]) == Kernels{0, Job::send, Job::send});
  CHECK(kernels_of(written[0]) == Kernels{Job::receive, Job::copy});
  CHECK(written[0].records[0].access == Access::update);  // half of a leaf
  CHECK(written[1].records[0].access == Access::overwrite);

  const auto updated = plans_for(Access::update);
  CHECK(kernels_of(updated[1]) == Kernels{Job::receive, Job::receive, 0, Job::send, Job::send});
  CHECK(kernels_of(updated[0]) == Kernels{Job::copy, Job::send, Job::receive, Job::copy});

  const auto added = plans_for(Access::add);
  CHECK(kernels_of(added[1]) == Kernels{0, Job::send, Job::add, Job::send});
  CHECK(kernels_of(added[0]) == Kernels{Job::receive, Job::add});
  CHECK(added[1].jobs[0].records.count == 0);  // so it waits for no other job that adds
}

}  // namespace test::plans
