#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "hta/layout/curve.hpp"
#include "hta/runtime/blocking.hpp"
#include "hta/runtime/placement.hpp"

namespace hta::detail {

/// The lists that these bytes hold, one after another.
template <class T>
[[gnu::cold]] List<T> joined_lists(const std::vector<std::string>& parts) {
  static_assert(std::is_trivially_copyable_v<T>);
  List<T> all;
  for (const std::string& part : parts) {
    const std::size_t at = all.size();
    all.resize(at + part.size() / sizeof(T));
    if (!part.empty()) std::memcpy(static_cast<void*>(&all[at]), part.data(), part.size());
  }
  return all;
}

/// Collective: every rank's list, in the order of the ranks.
template <class T>
[[gnu::cold]] List<T> gather_lists(Runtime& runtime, const List<T>& mine) {
  return joined_lists<T>(
      all_gather(runtime, {reinterpret_cast<const char*>(mine.data()), mine.size() * sizeof(T)}));
}

/// A top-level tile, and the time that a thread of speed 1 takes for it.
struct TileWork {
  Point tile;
  double work = 0;
  index_t position = 0;  ///< On the curve.
};

/// Collective: sends each of `tiles` to rank `to(tile)`, unless that is negative.
[[gnu::cold]] inline List<TileWork> deal(Runtime& runtime, const List<TileWork>& tiles,
                                         FunctionRef<int(const TileWork&)> to) {
  std::vector<Addressed> items;
  for (const TileWork& each : tiles) {
    const int rank = to(each);
    if (rank < 0) continue;
    if (items.empty() || items.back().to != rank) items.push_back({rank, {}});
    items.back().bytes.append(reinterpret_cast<const char*>(&each), sizeof(each));
  }
  return joined_lists<TileWork>(all_to_all(runtime, std::move(items)));
}

/// Cuts the curve through the tiles into one run for each rank, with work in the given proportions.
///
/// A rank sees only the tiles of one stretch of the curve. All ranks then share a few numbers for
/// each stretch and each run.
class CurveCut {
 public:
  /// What one rank gets.
  struct Run {
    index_t first = 0;  ///< On the curve.
    index_t rank = 0;
    double work = 0;
    index_t tiles_arriving = 0;
    index_t bytes_arriving = 0;
  };

  /// Collective. `mine` has each of this rank's tiles at least once, and gets their positions.
  [[gnu::cold]] CurveCut(Group arrays, List<TileWork>& mine, const List<double>& shares)
      : arrays_(arrays),
        runtime_(runtime_of(arrays[0])),
        grid_(arrays[0].layout().tiles),
        dims_(arrays[0].layout().dims) {
    take_stretch(mine);
    measure_runs(least_moving(runs_of(present_order(mine), shares)), shares);
  }

  /// Those that are not empty, along the curve.
  const List<Run>& runs() const { return runs_; }

  int owner_at(index_t position) const {
    const auto is_before = [&](const Run& run) { return run.first <= position; };
    const Run* after = std::partition_point(runs_.begin() + 1, runs_.end(), is_before);
    return static_cast<int>(after[-1].rank);
  }

  int owner(const Point& tile) const { return owner_at(curve_position(tile, grid_, dims_)); }

 private:
  /// How much of a run one rank has already.
  struct Overlap {
    index_t run;
    index_t rank;
    index_t bytes;
  };

  /// Of the ranks that have some of a run, a stretch names only so many.
  static constexpr int most_candidates = 4;

  static index_t bytes_of(const Selection& array, const Point& tile) {
    const Layout& layout = array.layout();
    return layout.present(tile) ? layout.box(tile).volume() * array.array()->element() : 0;
  }

  [[gnu::cold]] void take_stretch(List<TileWork>& mine) {
    for (TileWork& each : mine) each.position = curve_position(each.tile, grid_, dims_);
    std::ranges::sort(mine, {}, &TileWork::position);
    const index_t length = ceil_div(volume(grid_, dims_), runtime_.ranks());
    List<TileWork> arrived = deal(runtime_, mine, [&](const TileWork& each) {
      return static_cast<int>(each.position / length);
    });
    std::ranges::sort(arrived, {}, &TileWork::position);
    List<double> sum(1);
    for (const TileWork& each : arrived) {
      if (stretch_.empty() || stretch_.back().position != each.position)
        stretch_.push_back({each.tile, 0, each.position});
      stretch_.back().work += each.work;
      sum[0] += each.work;
    }
    const List<double> sums = gather_lists(runtime_, sum);
    for (int rank = 0; rank < std::ssize(sums); ++rank) {
      if (rank == runtime_.rank()) before_ = total_;
      total_ += sums[rank];
    }
  }

  /// The ranks, by where the middle one of their tiles lies on the curve.
  [[gnu::cold]] List<int> present_order(const List<TileWork>& mine) const {
    const List<index_t> middles = gather_lists(
        runtime_, List<index_t>{mine.empty() ? open_end : mine[mine.size() / 2].position});
    List<int> ranks;
    for (int rank = 0; rank < runtime_.ranks(); ++rank) ranks.push_back(rank);
    std::ranges::sort(ranks, {}, [&](int rank) { return std::pair(middles[rank], rank); });
    return ranks;
  }

  /// The run of each tile of the stretch, if run k goes to `ranks[k]`. A tile is in the run that
  /// has the middle of its work.
  [[gnu::cold]] List<int> runs_of(const List<int>& ranks, const List<double>& shares) const {
    double all = 0;
    for (const double share : shares) all += share;
    List<int> runs;
    int run = 0;
    double end = shares[ranks[0]];
    double before = before_;
    for (const TileWork& each : stretch_) {
      while (run + 1 < std::ssize(ranks) && (before + each.work / 2) * all > end * total_)
        end += shares[ranks[++run]];
      runs.push_back(run);
      before += each.work;
    }
    return runs;
  }

  /// A rank for each run, taking the largest overlaps first.
  [[gnu::cold]] List<int> least_moving(const List<int>& runs) const {
    const auto larger = [](const Overlap& a, const Overlap& b) {
      return std::tie(b.bytes, a.run, a.rank) < std::tie(a.bytes, b.run, b.rank);
    };
    List<Overlap> mine;
    for (std::size_t k = 0; k < runs.size(); ++k) {
      for (const Selection& array : arrays_) {
        const Point& tile = stretch_[k].tile;
        mine.push_back({runs[k], array.layout().owner(tile), bytes_of(array, tile)});
      }
    }
    mine = summed(std::move(mine));
    std::ranges::sort(mine, larger);
    List<int> named(runtime_.ranks());
    mine.remove_if([&](const Overlap& each) { return ++named[each.run] > most_candidates; });
    List<Overlap> all = summed(gather_lists(runtime_, mine));
    std::ranges::sort(all, larger);

    List<int> ranks(runtime_.ranks(), -1);
    List<char> taken(runtime_.ranks());
    for (const Overlap& each : all) {
      if (ranks[each.run] < 0 && std::exchange(taken[each.rank], 1) == 0)
        ranks[each.run] = static_cast<int>(each.rank);
    }
    int free = 0;
    for (int& rank : ranks) {
      while (rank < 0 && taken[free] != 0) ++free;
      if (rank < 0) rank = free++;
    }
    return ranks;
  }

  [[gnu::cold]] static List<Overlap> summed(List<Overlap> parts) {
    const auto pair = [](const Overlap& each) { return std::pair(each.run, each.rank); };
    std::ranges::sort(parts, {}, pair);
    List<Overlap> sums;
    for (const Overlap& each : parts) {
      if (sums.empty() || pair(sums.back()) != pair(each)) sums.push_back({each.run, each.rank, 0});
      sums.back().bytes += each.bytes;
    }
    return sums;
  }

  [[gnu::cold]] void measure_runs(const List<int>& ranks, const List<double>& shares) {
    const List<int> runs = runs_of(ranks, shares);
    List<Run> mine;
    for (std::size_t k = 0; k < runs.size(); ++k) {
      Run tile{stretch_[k].position, ranks[runs[k]], stretch_[k].work};
      for (const Selection& array : arrays_) {
        if (array.layout().owner(stretch_[k].tile) != tile.rank)
          tile.bytes_arriving += bytes_of(array, stretch_[k].tile);
      }
      tile.tiles_arriving = tile.bytes_arriving > 0 ? 1 : 0;
      extend(mine, tile);
    }
    for (const Run& part : gather_lists(runtime_, mine)) extend(runs_, part);
  }

  static void extend(List<Run>& runs, const Run& part) {
    if (runs.empty() || runs.back().rank != part.rank) runs.push_back({part.first, part.rank});
    runs.back().work += part.work;
    runs.back().tiles_arriving += part.tiles_arriving;
    runs.back().bytes_arriving += part.bytes_arriving;
  }

  Group arrays_;
  Runtime& runtime_;
  Point grid_;
  int dims_;
  List<TileWork> stretch_;
  double before_ = 0;  ///< The work of the stretches before this rank's,
  double total_ = 0;   ///< and of all.
  List<Run> runs_;
};

}  // namespace hta::detail
