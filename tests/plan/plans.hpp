#pragma once

#include <catch2/catch.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "hta/hta.hpp"
#include "hta/plan/builder.hpp"

namespace test::plans {

using namespace hta::detail;
using hta::index_t;
using Layouts = std::vector<std::shared_ptr<const Layout>>;
using Views = std::vector<Selection>;

template <int N>
std::shared_ptr<const Layout> tiled(const hta::Index<N>& shape, const hta::Index<N>& tile,
                                    int ranks, const hta::Options<N>& options = {}) {
  return make_layout(TilingAccess::axes(hta::Tiling<N>::by_size(shape, tile)), ranks, options);
}

/// Every rank's plan, for arrays of doubles with these layouts.
inline std::vector<Plan> plan_all(int ranks, const Layouts& layouts,
                                  const std::function<void(PlanBuilder&, Views&)>& planner) {
  std::vector<Plan> plans(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    Views views;
    std::vector<Geometry*> arrays;
    for (const auto& layout : layouts) {
      views.push_back(whole_of(std::make_shared<Geometry>(layout, rank, sizeof(double))));
      arrays.push_back(views.back().array().get());
    }
    PlanBuilder builder(plans[rank], rank, ranks, arrays);
    planner(builder, views);
    builder.finish();
  }
  return plans;
}

inline std::vector<int> kernels_of(const Plan& plan) {
  std::vector<int> kernels;
  for (const Job& job : plan.jobs) kernels.push_back(job.kernel);
  return kernels;
}

inline index_t count_jobs(const std::vector<Plan>& plans, int kernel) {
  index_t count = 0;
  for (const Plan& plan : plans) count += std::ranges::count(kernels_of(plan), kernel);
  return count;
}

inline index_t elements_received(const Plan& plan) {
  index_t count = 0;
  for (const Transfer& transfer : plan.transfers)
    count += transfer.outgoing ? 0 : transfer.box.volume();
  return count;
}

inline index_t elements_of(const Plan& plan, const Job& job, int k) {
  const Operand& operand = plan.operands[job.operands.first + k];
  index_t count = 1;
  for (int d = 0; d < operand.dims; ++d) count *= plan.extents[operand.first_extent + d].size;
  return count;
}

/// What one rank sends to another is what that one expects: the same boxes, and buffers of the same
/// sizes, in the same order.
inline void check_both_ends(const std::vector<Plan>& plans) {
  const auto traffic = [&](int rank, int peer, bool outgoing) {
    std::vector<index_t> words;
    for (const Transfer& each : plans[rank].transfers) {
      if (each.peer != peer || each.outgoing != outgoing) continue;
      words.insert(words.end(), {each.slot, each.tile});
      for (int d = 0; d < each.box.dims; ++d)
        words.insert(words.end(), {each.box.begin[d], each.box.end[d]});
    }
    for (const Job& job : plans[rank].jobs) {
      if (job.kernel != (outgoing ? Job::send : Job::receive) || job.peer != peer) continue;
      words.push_back(static_cast<index_t>(plans[rank].buffers[job.buffers.first].bytes));
    }
    return words;
  };
  for (int from = 0; from < std::ssize(plans); ++from) {
    CHECK(traffic(from, from, true).empty());
    for (int to = 0; to < std::ssize(plans); ++to)
      CHECK(traffic(from, to, true) == traffic(to, from, false));
  }
}

}  // namespace test::plans
