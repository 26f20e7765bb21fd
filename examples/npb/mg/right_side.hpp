#pragma once

#include <algorithm>
#include <array>
#include <hta/hta.hpp>

#include "npb/common/random.hpp"
#include "npb/mg/multigrid.hpp"

namespace mg {

/// The ten points with the highest scores so far, the best first. Scores are positive.
struct TopTen {
  struct Entry {
    double score = 0;
    hta::Index<3> point;
  };
  std::array<Entry, 10> entries;

  void offer(Entry entry) {
    if (entry.score <= entries.back().score) return;
    for (Entry& held : entries) {
      if (entry.score > held.score) std::swap(entry, held);
    }
  }

  static TopTen merge(TopTen a, const TopTen& b) {
    for (const Entry& entry : b.entries) a.offer(entry);
    return a;
  }
};

/// Point (k, j, i) draws R[1 + i + n (j + n k)]. Finds the largest draws, or the smallest.
inline TopTen extreme_draws(const Grid& grid, bool largest) {
  const hta::index_t n = grid.shape()[0];
  const auto scan_rows = [=](hta::Tile<const double, 3> leaf) {
    TopTen best;
    for (hta::index_t k = leaf.origin()[0]; k < leaf.origin()[0] + leaf.extent(0); ++k) {
      npb::Random random(n * (leaf.origin()[1] + n * k));
      for (hta::index_t j = leaf.origin()[1]; j < leaf.origin()[1] + leaf.extent(1); ++j) {
        for (hta::index_t i = 0; i < n; ++i) {
          best.offer({largest ? random.next() : 1 - random.next(), {k, j, i}});
        }
      }
    }
    return best;
  };
  return hta::map_reduce(TopTen{}, TopTen::merge, scan_rows, hta::in(grid)).get();
}

/// +1 at the ten largest draws and -1 at the ten smallest. Only the planes that hold one of them
/// are stored, each on the rank that has that plane of `grid`.
inline Grid right_side(const Grid& grid) {
  const TopTen positive = extreme_draws(grid, true);
  const TopTen negative = extreme_draws(grid, false);
  const hta::index_t n = grid.shape()[0];
  const hta::index_t planes_per_tile = grid(0, 0, 0).shape()[0];
  const auto owner = [&](hta::Index<3> at) { return grid.owner({at[0] / planes_per_tile, 0, 0}); };
  const auto charged = [&](hta::Index<3> at) {
    const auto here = [&](const TopTen::Entry& entry) { return entry.point[0] == at[0]; };
    return std::any_of(positive.entries.begin(), positive.entries.end(), here) ||
           std::any_of(negative.entries.begin(), negative.entries.end(), here);
  };

  Grid v(grid.context(), hta::Tiling<3>::by_size(grid.shape(), {1, n, n}),
         {.distribution = hta::mapped(owner), .present = charged});
  for (const auto& entry : positive.entries) v.set(entry.point, 1.0);
  for (const auto& entry : negative.entries) v.set(entry.point, -1.0);
  return v;
}

}  // namespace mg
