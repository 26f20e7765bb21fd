#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/plan/shadow_sides.hpp"

namespace hta::detail {

/// The sides of an array's tiles whose shadows are up to date. It is the same on all ranks.
class FreshShadows {
 public:
  bool none() const { return fresh_.empty(); }

  /// The elements of `box` have changed.
  void forget(const AnyBox& box) {
    if (!fresh_.empty())
      fresh_.remove_if([&](const ShadowSide& side) { return side.reads.overlaps(box); });
  }

  /// Forgets everything if `era` has changed since the last call.
  void enter(std::uint64_t era) {
    if (std::exchange(era_, era) != era) fresh_.clear();
  }

  /// Adds to `stale` what must be refreshed before `side` can be read.
  HTA_ONCE void want(const ShadowSide& side, List<ShadowSide>& stale) {
    for (const List<ShadowSide>* list : {&stale, &fresh_}) {
      for (const ShadowSide& other : *list) {
        if (covers(other, side)) return;
      }
    }
    stale.remove_if([&](const ShadowSide& other) { return covers(side, other); });
    stale.push_back(side);
    // Fresh sides that share its dependence records are redone with it, to keep their poison.
    const auto shares_records = [&](const ShadowSide& other) {
      if (!same_direction(side, other) || !side.tiles.overlaps(other.tiles)) return false;
      if (!covers(side, other)) stale.push_back(other);
      return true;
    };
    fresh_.remove_if(shares_records);
  }

  HTA_ONCE void refreshed(const List<ShadowSide>& sides) {
    constexpr std::size_t most = 1024;
    if (fresh_.size() > most) fresh_.clear();
    for (const ShadowSide& side : sides) fresh_.push_back(side);
  }

 private:
  static bool same_direction(const ShadowSide& a, const ShadowSide& b) {
    for (int d = 0; d < a.tiles.dims; ++d) {
      if ((a.depth[d] < 0) != (b.depth[d] < 0) || (a.depth[d] > 0) != (b.depth[d] > 0))
        return false;
    }
    return true;
  }

  static bool covers(const ShadowSide& large, const ShadowSide& small) {
    for (int d = 0; d < large.tiles.dims; ++d) {
      const index_t have = large.depth[d];
      const index_t want = small.depth[d];
      if (want == 0 ? have != 0 : want < 0 ? have > want : have < want) return false;
    }
    return large.tiles.contains(small.tiles);
  }

  List<ShadowSide> fresh_;
  std::uint64_t era_ = 0;
};

}  // namespace hta::detail
