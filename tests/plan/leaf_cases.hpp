#pragma once

#include <vector>

#include "hta/plan/leaf_planner.hpp"
#include "hta/plan/shadow_planner.hpp"
#include "plan/plans.hpp"

namespace test::plans {

/// A loop over the leaves of the first array that uses the second.
inline std::vector<Plan> plan_loop(int ranks, const Layouts& layouts, Access of_second,
                                   bool transposed, std::size_t round_bytes = 0) {
  return plan_all(ranks, layouts, [&](PlanBuilder& plan, Views& views) {
    if (transposed) views[1].edit().permute({1, 0, 2, 3, 4, 5});
    const List<Source> sources{{.view = views[1], .access = of_second}};
    const Access of_first = of_second == Access::read ? Access::overwrite : Access::none;
    LeafPlanner(
        plan,
        {.target = views[0], .access = of_first, .sources = sources, .round_bytes = round_bytes})
        .run();
  });
}

/// How many elements of the first layout on `rank` have their partners on another, one by one.
inline index_t elements_elsewhere(const Layouts& layouts, int rank, bool transposed) {
  index_t count = 0;
  for_each_point(layouts[0]->shape, 2, [&](Point at) {
    if (layouts[0]->owner(layouts[0]->tile_at(at)) != rank) return;
    if (transposed) std::swap(at[0], at[1]);
    count += layouts[1]->owner(layouts[1]->tile_at(at)) != rank ? 1 : 0;
  });
  return count;
}

TEST_CASE("a loop over leaves fetches exactly the elements that lie elsewhere") {
  for (const int ranks : {1, 2, 3, 6}) {
    for (const bool transposed : {false, true}) {
      const Layouts layouts{tiled<2>({11, 11}, {3, 4}, ranks),
                            tiled<2>({11, 11}, {5, 2}, ranks, {.distribution = hta::cyclic()})};
      const auto plans = plan_loop(ranks, layouts, Access::read, transposed);
      check_both_ends(plans);
      index_t written = 0;
      for (int rank = 0; rank < ranks; ++rank) {
        CHECK(elements_received(plans[rank]) == elements_elsewhere(layouts, rank, transposed));
        for (const Job& job : plans[rank].jobs) written += elements_of(plans[rank], job, 0);
        CHECK(plans[rank].writes.size() == 1);
      }
      CHECK(written == 121);
      CHECK(count_jobs(plans, 0) == 12);
    }
  }
}

TEST_CASE("a loop over leaves writes back what it writes elsewhere") {
  for (const int ranks : {1, 2, 3, 6}) {
    for (const Access access :
         {Access::overwrite, Access::update, Access::contribute, Access::add}) {
      const Layouts layouts{tiled<2>({11, 7}, {3, 4}, ranks),
                            tiled<2>({11, 7}, {5, 2}, ranks, {.distribution = hta::cyclic()})};
      const auto plans = plan_loop(ranks, layouts, access, false);
      check_both_ends(plans);
      for (int rank = 0; rank < ranks; ++rank) {
        index_t buffered = 0;
        for (const Job& job : plans[rank].jobs) {
          for (std::uint32_t k = job.places.first; job.kernel == 0 && k < job.places.end(); ++k) {
            const Place& place = plans[rank].places[k];
            const Extent* axes = &plans[rank].extents[place.first_extent];
            buffered += place.in == Place::In::buffer ? axes[0].size * axes[1].size : 0;
          }
        }
        if (access != Access::add) CHECK(buffered == elements_elsewhere(layouts, rank, false));
        CHECK(plans[rank].transfers.empty());
      }
    }
  }
}

TEST_CASE("a large exchange is cut into the same rounds on all ranks") {
  const Layouts layouts{tiled<2>({64, 64}, {8, 8}, 3), tiled<2>({64, 64}, {8, 8}, 3)};
  std::vector<Plan> round = plan_loop(3, layouts, Access::read, true, 2048);
  index_t jobs = 0;
  int rounds = 1;
  for (;; ++rounds) {
    check_both_ends(round);
    jobs += count_jobs(round, 0);
    for (const Plan& plan : round) REQUIRE((plan.next == nullptr) == (round[0].next == nullptr));
    if (!round[0].next) break;
    for (Plan& plan : round) plan = Plan(*plan.next);
  }
  CHECK(rounds == 5);
  CHECK(jobs == 64);
}

TEST_CASE("a rank's plan does not grow with the array") {
  const auto bytes = [](int ranks) {
    const auto layout = tiled<1>({index_t{ranks} * 40}, {10}, ranks);
    const auto geometry = std::make_shared<Geometry>(layout, 1, sizeof(double));
    Geometry* const arrays[]{geometry.get()};
    Selection target = whole_of(geometry);
    List<Source> sources{{target}};
    target.edit().narrow(0, 0, layout->shape[0] - 1);
    sources[0].view.edit().narrow(0, 1, layout->shape[0] - 1);
    Plan plan;
    PlanBuilder builder(plan, 1, ranks, arrays);
    LeafPlanner(builder, {.target = target, .access = Access::overwrite, .sources = sources}).run();
    builder.finish();
    CHECK(plan.transfers.size() == 2);
    return plan.bytes();
  };
  CHECK(bytes(3) == bytes(30000));
}

TEST_CASE("shadows come from the neighbours' faces alone") {
  // One slab of 4 x 10 on each rank, read by a five-point stencil.
  for (const bool wraps : {false, true}) {
    const hta::Boundary edge = wraps ? hta::periodic : hta::fixed(0);
    const auto layout = tiled<2>({16, 10}, {4, 10}, 4, {.overlap = 1, .boundary = edge});
    const auto plans = plan_all(4, {layout}, [](PlanBuilder& plan, Views& views) {
      Footprint star{.halo_axes = 1};
      star[0] = star[1] = {.before = 1, .after = 1};
      List<ShadowSide> sides;
      ShadowReads(views[0].layout())
          .for_each(views[0].mapping(), star,
                    [&](const ShadowSide& side) { sides.push_back(side); });
      ShadowPlanner(plan, *views[0].array()).run(sides);
    });
    check_both_ends(plans);
    for (int rank = 0; rank < 4; ++rank) {
      const int neighbours = wraps || (rank > 0 && rank < 3) ? 2 : 1;
      CHECK(elements_received(plans[rank]) == index_t{10} * neighbours);
      CHECK(kernels_of(plans[rank]) == std::vector<int>(neighbours + (wraps ? 1 : 0), Job::copy));
    }
  }
}

}  // namespace test::plans
