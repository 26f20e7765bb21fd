#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "hta/runtime/curve_cut.hpp"

// How fast each rank is, from what happens to the times of tiles that change their owner.

namespace hta::detail {

/// What one rank has seen since the last move. A change is a tile's time over its work before. It
/// is 0 if there are no such tiles, and negative if they disagree, because the work has shifted.
struct SpeedEvidence {
  double speed = 1;  ///< Of one of its threads, as believed so far.
  double kept_change = 0;
  double arrived_change = 0;  ///< Of the tiles from `sender`.
  index_t sender = 0;
};

inline bool in_row_major_order(const TileWork& a, const TileWork& b) {
  return std::lexicographical_compare(&a.tile[0], &a.tile[0] + max_dims, &b.tile[0],
                                      &b.tile[0] + max_dims);
}

/// The median change of the `former` tiles. `times` are in row-major order.
[[gnu::cold]] inline double common_change(const List<TileWork>& former,
                                          const List<TileWork>& times) {
  List<std::pair<double, double>> tiles;  // The change, and the work.
  for (const TileWork& each : former) {
    const TileWork* now = std::lower_bound(times.begin(), times.end(), each, in_row_major_order);
    if (now != times.end() && now->tile == each.tile && each.work > 0 && now->work > 0)
      tiles.push_back({now->work / each.work, each.work});
  }
  if (tiles.empty()) return 0;
  std::ranges::sort(tiles);
  const double median = tiles[tiles.size() / 2].first;
  double all = 0;
  double astray = 0;
  for (const auto& [change, work] : tiles) {
    all += median * work;
    if (change > 2 * median || 2 * change < median) astray += std::abs(change - median) * work;
  }
  return astray > 0.1 * all ? -1 : median;
}

/// If the tiles that came to a rank have become cheaper than those that stayed, it is that much
/// faster than was believed, compared with their sender, whose own speed may be corrected too.
/// Speeds that are not confirmed fade towards 1, since a change of the work can mislead.
[[gnu::cold]] inline List<double> corrected_speeds(const List<SpeedEvidence>& ranks) {
  List<double> drifts;
  for (const SpeedEvidence& each : ranks) {
    if (each.kept_change > 0) drifts.push_back(each.kept_change * each.speed);
  }
  const auto has_shifted = [](const SpeedEvidence& each) {
    return each.kept_change < 0 || each.arrived_change < 0;
  };
  if (std::ranges::any_of(ranks, has_shifted)) drifts.clear();
  std::ranges::sort(drifts);
  const auto correction = [&](const SpeedEvidence& each) {
    if (each.arrived_change == 0 || drifts.empty()) return 0.0;
    const double usual = drifts[drifts.size() / 2] / each.speed;
    return (each.kept_change > 0 ? each.kept_change : usual) / each.arrived_change;
  };
  List<double> factors(ranks.size());  // 0 until it is known.
  List<index_t> chain;
  for (index_t rank = 0; rank < std::ssize(ranks); ++rank) {
    for (index_t at = rank; factors[at] == 0; at = ranks[at].sender) {
      factors[at] = 1;
      if (correction(ranks[at]) == 0) break;
      chain.push_back(at);
    }
    for (; !chain.empty(); chain.pop_back()) {
      const SpeedEvidence& each = ranks[chain.back()];
      factors[chain.back()] = std::clamp(correction(each) * factors[each.sender], 0.01, 100.0);
    }
  }
  List<double> speeds;
  double middle = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank)
    middle += speeds.push_back(std::log(ranks[rank].speed * factors[rank]));
  middle /= static_cast<double>(ranks.size());
  for (double& speed : speeds)
    speed = std::exp(std::clamp((speed - middle) * (drifts.empty() ? 0.85 : 1), -3.0, 3.0));
  return speeds;
}

}  // namespace hta::detail
