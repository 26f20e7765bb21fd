#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include "hta/core/tree.hpp"
#include "hta/plan/builder.hpp"

namespace hta::detail {

/// A kernel that merges two values, and writes what it makes of the outcome.
struct Ending {
  int kernel;
  BufferId result;
};

/// Numbers the ranks from 0, first those that own tiles of an array and then the others. If more
/// than half own some, it counts all as owners.
class Holders {
 public:
  explicit Holders(int ranks) : ranks_(ranks), count_(ranks) {}

  explicit Holders(const Layout& layout) : Holders(layout.ranks) {
    if (!layout.owners.empty()) return;
    for (int d = 0; d < layout.dims; ++d)
      used_[d] = std::clamp<index_t>(layout.tiles[d], 1, layout.grid[d]);
    if (2 * volume(used_, layout.dims) > ranks_) return;
    dims_ = layout.dims;
    grid_ = layout.grid;
    count_ = static_cast<int>(volume(used_, dims_));
  }

  int count() const { return count_; }

  void describe(PlanKey& key) const {
    for (int d = 0; d < dims_; ++d) key.add(used_[d]).add(grid_[d]);
    key.add(dims_);
  }

  HTA_ONCE int number_of(int rank) const {
    const int below = first_that(count_, [&](int k) { return holder(k) >= rank; });
    return below < count_ && holder(below) == rank ? below : count_ + rank - below;
  }

  HTA_ONCE int rank_of(int number) const {
    if (number < count_) return holder(number);
    const int other = number - count_;
    return other + first_that(count_, [&](int k) { return holder(k) - k > other; });
  }

 private:
  template <class Predicate>
  static int first_that(int end, Predicate holds) {
    int low = 0;
    while (low < end) {
      const int middle = (low + end) / 2;
      holds(middle) ? end = middle : low = middle + 1;
    }
    return low;
  }

  int holder(index_t k) const {
    Point at;
    for (int d = dims_ - 1; d >= 0; k /= used_[d--]) at[d] = k % used_[d];
    return static_cast<int>(dims_ == 0 ? k : linear(at, grid_, dims_));
  }

  int ranks_;
  int count_;
  int dims_ = 0;
  Point used_;  ///< Of the grid of ranks.
  Point grid_;
};

/// What `plan_all_reduce` does with the values.
struct Merging {
  int kernel;  ///< It gets the lower ranks' buffer, the higher ranks' and its own.
  /// A dry run takes the values to have so many, and a merge to multiply that by `growth`.
  std::size_t bytes;
  std::size_t growth = 1;
  /// A rank that has nobody to give the result to does this in place of its last merge.
  const Ending* ending = nullptr;
};

/// Recursive doubling among the holders, after pairing off those beyond a power of two.
[[gnu::noinline]] inline BufferId merge_among(PlanBuilder& plan, const Holders& holders,
                                              BufferId mine, Merging how) {
  const int me = holders.number_of(plan.rank());
  const auto doubling = static_cast<int>(std::bit_floor(static_cast<unsigned>(holders.count())));
  const int pairs = holders.count() - doubling;
  const auto give_to = [&](int peer) { plan.job(holders.rank_of(peer), how.kernel).read(mine); };
  const auto merge_with = [&](int peer, bool ends) {
    const BufferId theirs = plan.buffer(how.bytes, holders.rank_of(peer));
    const BufferId low = peer < me ? theirs : mine;
    const BufferId high = peer < me ? mine : theirs;
    mine = ends ? how.ending->result : plan.buffer(how.bytes *= how.growth);
    plan.job(plan.rank(), ends ? how.ending->kernel : how.kernel, copy_priority)
        .read(low)
        .read(high)
        .write(mine);
  };
  const bool paired = me < 2 * pairs;
  if (paired && me % 2 == 1) {
    give_to(me - 1);
    return plan.buffer(how.bytes, holders.rank_of(me - 1));
  }
  if (paired) merge_with(me + 1, false);
  const int place = paired ? me / 2 : me - pairs;
  for (int bit = 1; bit < doubling; bit *= 2) {
    const int peer = (place ^ bit) < pairs ? 2 * (place ^ bit) : (place ^ bit) + pairs;
    give_to(peer);
    merge_with(peer, how.ending != nullptr && !paired && 2 * bit == doubling);
  }
  if (paired) give_to(me + 1);
  return mine;
}

/// Merges the holders' values of `mine`, in rank order, and returns the result, which every rank
/// has, or what the ending makes of it. The other ranks hold nobody up: each holder has a tree of
/// them.
[[gnu::noinline]] inline BufferId plan_all_reduce(PlanBuilder& plan, BufferId mine, Merging how,
                                                  const Holders& holders) {
  const int count = holders.count();
  if (count == plan.ranks()) return merge_among(plan, holders, mine, how);
  const int me = holders.number_of(plan.rank());
  const WideTreeNode tree(me / count, (plan.ranks() - 1 - me % count) / count + 1);
  const auto rank_of = [&](int node) { return holders.rank_of(node * count + me % count); };
  how.ending = nullptr;
  const BufferId all = tree.is_root() ? merge_among(plan, holders, mine, how)
                                      : plan.buffer(how.bytes, rank_of(tree.parent()));
  RankGroup children;
  for (int k = 0; k < tree.children(); ++k) children.add(rank_of(tree.child(k)));
  plan.pass_on(all, children);
  return all;
}

inline BufferId plan_all_reduce(PlanBuilder& plan, BufferId mine, const Merging& how) {
  return plan_all_reduce(plan, mine, how, Holders(plan.ranks()));
}

}  // namespace hta::detail
