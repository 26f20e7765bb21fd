#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/runtime/curve_cut.hpp"
#include "hta/runtime/placement.hpp"
#include "hta/runtime/speeds.hpp"

namespace hta::detail {

/// One call of `rebalance`. Every decision follows from numbers that all ranks have gathered.
class Balancer {
 public:
  Balancer(Group arrays, const TileCost* cost)
      : arrays_(arrays), cost_(cost), runtime_(runtime_of(arrays[0])) {}

  [[gnu::cold]] RebalanceOutcome run() {
    if (cost_ != nullptr) {
      ask_costs();
    } else if (runtime_.ranks() > 1) {
      take_times();
    }
    if (!gather_loads()) return {};
    const double before = slowest().time / mean_;
    const RebalanceOutcome unchanged{0, before, before};
    if (before < 1 + tolerance || !is_lasting()) return unchanged;

    const CurveCut cut(arrays_, tiles_, shares());
    RebalanceOutcome outcome{0, before, 0};
    double longest = 0;
    double sum = 0;
    index_t most_arriving = 0;
    for (const CurveCut::Run& run : cut.runs()) {
      const double time = run.work / loads_[run.rank].speed();
      longest = std::max(longest, time);
      sum += time;
      outcome.tiles_moved += run.tiles_arriving;
      most_arriving = std::max(most_arriving, run.bytes_arriving);
    }
    outcome.imbalance_after = longest * runtime_.ranks() / sum;
    if (outcome.tiles_moved == 0 || !pays(slowest().time - longest, most_arriving))
      return unchanged;
    move(cut);
    return outcome;
  }

 private:
  /// Imbalance below this is left alone, and so is a gain below this.
  static constexpr double tolerance = 0.03;
  /// What a rank must have lost before that is taken for more than noise: this part of the mean
  /// time between two calls, and about one of the system's time slices.
  static constexpr double noise = 0.15;
  static constexpr double noise_seconds = 0.003;
  /// A move copies all of a rank's tiles to new pages, and waits for all ranks.
  static constexpr double move_seconds = 0.0003;
  static constexpr double move_seconds_per_byte = 1e-9;

  /// What one rank tells all others.
  struct Load {
    double time = 0;
    double threads = 1;
    SpeedEvidence evidence;
    double lost = 0;    ///< The seconds that the others have waited for it in recent calls.
    double excess = 0;  ///< By what part of the mean it was over that in the last call.
    double jitter = 0;  ///< The most excess that has lately gone away by itself.
    index_t bytes = 0;
    index_t doubt = 0;      ///< How often in a row a move has undone the one before it.
    index_t was_given = 0;  ///< 1 if it had time to spare before the last move.
    index_t is_wrong = 0;   ///< 1 if it could not get the user's costs.

    double speed() const { return evidence.speed * threads; }
  };

  struct History {
    Load load;
    /// This rank's tiles after the last move, with their work before it.
    List<TileWork> kept;
    List<TileWork> arrived;
  };

  const Load& slowest() const { return *std::ranges::max_element(loads_, {}, &Load::time); }

  Shared<TileTimes> times_of(const Selection& array) const {
    List<Geometry*> all;
    for (const Selection& each : arrays_) all.push_back(each.array().get());
    return share_times(all, state_of(array));
  }

  /// Each tile is asked for once, on its owner in the first array that has it.
  [[gnu::cold]] void ask_costs() {
    for (std::size_t a = 0; a < arrays_.size() && wrong_.empty(); ++a) {
      const Geometry& array = *arrays_[a].array();
      for (std::size_t k = 0; k < array.tile_count() && wrong_.empty(); ++k) {
        const Point tile = array.tile(k).index;
        const auto has = [&](const Selection& other) { return other.layout().present(tile); };
        if (std::ranges::none_of(arrays_.first(a), has)) ask_cost(tile, array.layout().dims);
      }
    }
    own_.is_wrong = wrong_.empty() ? 0 : 1;
  }

  [[gnu::cold]] void ask_cost(const Point& tile, int dims) {
    double cost = 0;
    try {
      cost = (*cost_)(tile);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (...) {
      wrong_ = text("the cost of tile ", show(tile, dims), " threw: ", current_cause());
      return;
    }
    if (!(cost >= 0 && cost <= 1e100)) {
      wrong_ = text("a cost lies between 0 and 1e100, but tile ", show(tile, dims), " has ",
                    std::to_string(cost));
    }
    tiles_.push_back({tile, cost});
    own_.time += cost;
  }

  [[gnu::cold]] void take_times() {
    runtime_.drain();
    for (const Selection& array : arrays_) {
      const Shared<TileTimes> times = times_of(array);
      if (!times->history) times->history = share(new History);
      if (!history_) history_ = std::static_pointer_cast<History>(times->history);
      add_times(*array.array(), *times);
    }
    std::ranges::sort(tiles_, in_row_major_order);
    List<TileWork> sums;
    for (const TileWork& each : tiles_) {
      if (sums.empty() || sums.back().tile != each.tile) sums.push_back({each.tile});
      sums.back().work += each.work;
    }
    tiles_ = std::move(sums);
    own_ = history_->load;
    own_.evidence.kept_change = common_change(std::exchange(history_->kept, {}), tiles_);
    own_.evidence.arrived_change = common_change(std::exchange(history_->arrived, {}), tiles_);
    // The ranks of `run_ranks` share their cores, whatever their threads.
    own_.threads = runtime_.limits().shuffle != 0 ? 1 : runtime_.threads();
    own_.time = 0;
    own_.bytes = 0;
    for (const TileWork& each : tiles_) own_.time += each.work / own_.threads;
  }

  [[gnu::cold]] void add_times(const Geometry& array, TileTimes& times) {
    const auto spread = static_cast<double>(times.take(times.all_tiles()));
    for (std::size_t k = 0; k < array.tile_count(); ++k) {
      const auto own = static_cast<double>(times.take(array.place_of_tile(k)));
      tiles_.push_back(
          {array.tile(k).index, 1e-9 * (own + spread / static_cast<double>(array.tile_count()))});
    }
  }

  /// False if there was no work.
  [[gnu::cold]] bool gather_loads() {
    for (const Selection& array : arrays_) {
      own_.bytes += array.array()->bytes();
      runtime_.position().hash = mix(runtime_.position().hash, signature_of(array));
    }
    loads_ = runtime_.ranks() > 1 ? gather_lists(runtime_, List<Load>{own_}) : List<Load>{own_};
    for (int rank = 0; rank < std::ssize(loads_); ++rank) {
      if (loads_[rank].is_wrong != 0) fail("in rebalance(), ", all_gather(runtime_, wrong_)[rank]);
      mean_ += loads_[rank].time / runtime_.ranks();
    }
    if (mean_ == 0) return false;
    for (Load& load : loads_) {
      const double excess = std::max(load.time / mean_ - 1, 0.0);
      load.jitter = std::max(0.9 * load.jitter, std::exchange(load.excess, excess) - excess);
      jitter_ = std::max(jitter_, load.jitter);
    }
    for (Load& load : loads_)
      load.lost = std::max(load.lost + load.time - (1 + tolerance + jitter_ / 4) * mean_, 0.0);
    if (history_) learn_speeds();
    return true;
  }

  [[gnu::cold]] void learn_speeds() {
    List<SpeedEvidence> evidence;
    for (const Load& load : loads_) evidence.push_back(load.evidence);
    const List<double> speeds = corrected_speeds(evidence);
    for (std::size_t rank = 0; rank < speeds.size(); ++rank)
      loads_[rank].evidence.speed = speeds[rank];
    for (TileWork& each : tiles_) each.work *= speeds[runtime_.rank()];
    history_->load = loads_[runtime_.rank()];
  }

  bool is_sure() const { return cost_ != nullptr || runtime_.limits().restless; }

  bool is_lasting() const {
    const auto doubt = static_cast<double>(1 << slowest().doubt);
    return is_sure() ||
           slowest().lost > (noise * mean_ + noise_seconds) * doubt + 2 * jitter_ * mean_;
  }

  index_t next_doubt() const {
    return std::clamp<index_t>(slowest().doubt + (slowest().was_given != 0 ? 1 : -1), 0, 3);
  }

  /// The work for each rank. A move that undoes the last goes only a part of the way.
  List<double> shares() const {
    double work = 0;
    double speed = 0;
    for (const Load& load : loads_) {
      work += load.time * load.speed();
      speed += load.speed();
    }
    const double part = 1 / static_cast<double>(1 + std::min(next_doubt(), slowest().doubt));
    List<double> result;
    for (const Load& load : loads_)
      result.push_back(load.speed() * (load.time + part * (work / speed - load.time)));
    return result;
  }

  /// The imbalance is expected to go on for twice as long as it has lasted.
  bool pays(double gain, index_t bytes_arriving) const {
    if (gain < tolerance * slowest().time) return false;
    const index_t bytes = std::ranges::max(loads_, {}, &Load::bytes).bytes + 2 * bytes_arriving;
    const double price = move_seconds * static_cast<double>(arrays_.size()) +
                         move_seconds_per_byte * static_cast<double>(bytes);
    return is_sure() || 2 * slowest().lost * gain > price * (slowest().time - mean_);
  }

  [[gnu::cold]] void move(const CurveCut& cut) {
    const auto next = share(new History);
    if (history_) remember(cut, *next);
    move_tiles("rebalance", arrays_,
               {.map = [&](const Point& tile, int /*dims*/) { return cut.owner(tile); }});
    times_of(arrays_[0])->history = next;
  }

  [[gnu::cold]] void remember(const CurveCut& cut, History& next) const {
    const int me = runtime_.rank();
    next.load.evidence.speed = history_->load.evidence.speed;
    next.load.jitter = history_->load.jitter;
    next.load.doubt = next_doubt();
    next.load.was_given = own_.time < mean_ ? 1 : 0;
    next.arrived = deal(runtime_, tiles_, [&](const TileWork& each) {
      const int owner = cut.owner_at(each.position);
      if (owner == me) next.kept.push_back(each);
      return owner == me ? -1 : owner;
    });
    const Layout& former = arrays_[0].layout();
    List<index_t> counts(runtime_.ranks());
    for (const TileWork& each : next.arrived) ++counts[former.owner(each.tile)];
    const index_t sender = std::ranges::max_element(counts) - counts.begin();
    next.arrived.remove_if([&](const TileWork& each) { return former.owner(each.tile) != sender; });
    next.load.evidence.sender = sender;
  }

  Group arrays_;
  const TileCost* cost_;
  Runtime& runtime_;
  std::shared_ptr<History> history_;  ///< Null with the user's costs.
  List<TileWork> tiles_;
  std::string wrong_;
  Load own_;
  List<Load> loads_;
  double mean_ = 0;
  double jitter_ = 0;
};

[[gnu::cold]] HTA_ENTRY RebalanceOutcome balance_tiles(Group arrays, const TileCost* cost) {
  return Balancer(arrays, cost).run();
}

}  // namespace hta::detail
