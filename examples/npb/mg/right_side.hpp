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
    const hta::Index<3> first = leaf.origin();
    for (hta::index_t k = first[0]; k < first[0] + leaf.extent(0); ++k) {
      for (hta::index_t j = first[1]; j < first[1] + leaf.extent(1); ++j) {
        npb::Random random(first[2] + n * (j + n * k));
        for (hta::index_t i = first[2]; i < first[2] + leaf.extent(2); ++i) {
          best.offer({largest ? random.next() : 1 - random.next(), {k, j, i}});
        }
      }
    }
    return best;
  };
  return hta::map_reduce(TopTen{}, TopTen::merge, scan_rows, hta::in(grid)).get();
}

/// +1 at the ten largest draws and -1 at the ten smallest. Its tiles are the leaves of `grid`, and
/// only those that hold such a point are stored.
inline Grid right_side(const Grid& grid) {
  const TopTen positive = extreme_draws(grid, true);
  const TopTen negative = extreme_draws(grid, false);
  const hta::Index<3> leaf = grid(0, 0, 0)(0, 0, 0).shape();
  const auto charged = [&](hta::Index<3> tile) {
    const auto here = [&](const TopTen::Entry& entry) {
      const hta::Index<3>& at = entry.point;
      return tile == hta::Index<3>{at[0] / leaf[0], at[1] / leaf[1], at[2] / leaf[2]};
    };
    return std::ranges::any_of(positive.entries, here) ||
           std::ranges::any_of(negative.entries, here);
  };

  Grid v(grid.context(), hta::Tiling<3>::by_size(grid.shape(), leaf),
         {.distribution = hta::block(grid.tiles()), .present = charged});
  for (const auto& entry : positive.entries) v.set(entry.point, 1.0);
  for (const auto& entry : negative.entries) v.set(entry.point, -1.0);
  return v;
}

}  // namespace mg
