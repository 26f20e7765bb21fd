#pragma once

#include <bit>
#include <cstddef>

#include "hta/plan/builder.hpp"

namespace hta::detail {

/// Merges all ranks' values of `mine`, in rank order, and returns the result, which every rank has.
/// Kernel `merge` gets the lower ranks' buffer, the higher ranks' and its own. A dry run takes the
/// values to have `bytes`, and a merge to multiply that by `growth`.
///
/// It is recursive doubling, after pairing off the ranks beyond a power of two.
[[gnu::noinline]] inline BufferId plan_all_reduce(PlanBuilder& plan, BufferId mine, int merge,
                                                  std::size_t bytes, std::size_t growth = 1) {
  const int me = plan.rank();
  const auto doubling = static_cast<int>(std::bit_floor(static_cast<unsigned>(plan.ranks())));
  const int pairs = plan.ranks() - doubling;
  const auto give_to = [&](int peer) { plan.job(peer, merge).read(mine); };
  const auto merge_with = [&](int peer) {
    const BufferId theirs = plan.buffer(bytes, peer);
    const BufferId low = peer < me ? theirs : mine;
    const BufferId high = peer < me ? mine : theirs;
    mine = plan.buffer(bytes *= growth);
    plan.job(me, merge, copy_priority).read(low).read(high).write(mine);
  };
  const bool paired = me < 2 * pairs;
  if (paired && me % 2 == 1) {
    give_to(me - 1);
    return plan.buffer(bytes, me - 1);
  }
  if (paired) merge_with(me + 1);
  const int place = paired ? me / 2 : me - pairs;
  for (int bit = 1; bit < doubling; bit *= 2) {
    const int peer = (place ^ bit) < pairs ? 2 * (place ^ bit) : (place ^ bit) + pairs;
    give_to(peer);
    merge_with(peer);
  }
  if (paired) give_to(me + 1);
  return mine;
}

}  // namespace hta::detail
