#pragma once

#include <bit>
#include <cstddef>

#include "hta/plan/builder.hpp"

namespace hta::detail {

/// A kernel that merges two values, and writes what it makes of the outcome.
struct Ending {
  int kernel;
  BufferId result;
};

/// Merges all ranks' values of `mine`, in rank order, and returns the result, which every rank has.
/// Kernel `merge` gets the lower ranks' buffer, the higher ranks' and its own. A dry run takes the
/// values to have `bytes`, and a merge to multiply that by `growth`. With `ending`, a rank that has
/// nobody to give the result to does that in place of its last merge, and returns its `result`.
///
/// It is recursive doubling, after pairing off the ranks beyond a power of two.
[[gnu::noinline]] inline BufferId plan_all_reduce(PlanBuilder& plan, BufferId mine, int merge,
                                                  std::size_t bytes, std::size_t growth = 1,
                                                  const Ending* ending = nullptr) {
  const int me = plan.rank();
  const auto doubling = static_cast<int>(std::bit_floor(static_cast<unsigned>(plan.ranks())));
  const int pairs = plan.ranks() - doubling;
  const auto give_to = [&](int peer) { plan.job(peer, merge).read(mine); };
  const auto merge_with = [&](int peer, bool ends) {
    const BufferId theirs = plan.buffer(bytes, peer);
    const BufferId low = peer < me ? theirs : mine;
    const BufferId high = peer < me ? mine : theirs;
    mine = ends ? ending->result : plan.buffer(bytes *= growth);
    plan.job(me, ends ? ending->kernel : merge, copy_priority).read(low).read(high).write(mine);
  };
  const bool paired = me < 2 * pairs;
  if (paired && me % 2 == 1) {
    give_to(me - 1);
    return plan.buffer(bytes, me - 1);
  }
  if (paired) merge_with(me + 1, false);
  const int place = paired ? me / 2 : me - pairs;
  for (int bit = 1; bit < doubling; bit *= 2) {
    const int peer = (place ^ bit) < pairs ? 2 * (place ^ bit) : (place ^ bit) + pairs;
    give_to(peer);
    merge_with(peer, ending != nullptr && !paired && 2 * bit == doubling);
  }
  if (paired) give_to(me + 1);
  return mine;
}

}  // namespace hta::detail
