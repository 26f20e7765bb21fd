#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "hta/core/any_box.hpp"
#include "hta/core/error.hpp"
#include "hta/core/function_ref.hpp"
#include "hta/core/hash.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/share.hpp"
#include "hta/layout/axis.hpp"
#include "hta/layout/distribution.hpp"
#include "hta/layout/options.hpp"
#include "hta/layout/tiling.hpp"

namespace hta::detail {

/// The tiles `first + k * step` for k below `count`: one rank's share of an axis.
struct Share {
  index_t first = 0;
  index_t count = 0;
  index_t step = 1;
};

/// All the geometry of an array on a given number of ranks; the same on each of them.
struct Layout {
  /// The most tiles for which `mapped` and `.present` are tabulated.
  static constexpr index_t max_table = index_t{1} << 28;

  int dims = 0;
  int ranks = 1;
  Axes axes;
  Point shape;
  Point tiles;
  bool cyclic = false;
  Point grid;        ///< Of ranks; all ones when `owners` is used.
  List<int> owners;  ///< Per tile, if the distribution is a map.
  /// The numbers of the tiles at which absent and present ones take turns; empty if all are
  /// present.
  List<int> exists;
  Order order = row_major;
  Point overlap;  ///< How far a statement may read past a tile.
  Point shadow;   ///< How much of that is stored around each tile; on an axis, all or none.
  List<Boundary> boundaries;  ///< Per axis; `seal` derives `edges` and `ruled`.
  Edge edges[max_dims]{};
  /// Every edge that is not periodic is read as a mirror, and `BoundaryRules` corrects the values.
  bool ruled = false;
  bool tiles_apart = false;  ///< A rank's tiles lie one after another, and are never joined.
  /// Each leaf is stored apart, and may be constant. There are no shadows, but see `padding`.
  bool composite = false;
  std::shared_ptr<const Codec> compressor;  ///< Null if the other leaves are all dense.
  /// Equal for layouts that put the same leaves on the same ranks.
  std::uint64_t placement = 0;
  /// The placement and all the rest.
  std::uint64_t hash = 0;

  /// Finish with `seal` after setting any other member.
  [[gnu::cold]] HTA_ONCE Layout(Axes cuts, const OwnerRule& rule, int rank_count)
      : dims(static_cast<int>(cuts.size())),
        ranks(rank_count),
        axes(std::move(cuts)),
        cyclic(rule.cyclic) {
    for (int d = 0; d < dims; ++d) {
      tiles[d] = axes[d].tiles();
      grid[d] = 1;
    }
    if (rule.map) {
      tabulate_owners(rule);
    } else if (rule.grid_dims > 0) {
      adopt_grid(rule);
    } else {
      choose_grid();
    }
    seal();
  }

  [[gnu::cold]] HTA_ONCE void keep_only(FunctionRef<bool(const Point&)> is_present) {
    check_table_size(".present");
    List<int> turns;
    int at = 0;
    for_each_point(tiles, dims, [&](const Point& tile) {
      if (is_present(tile) != (turns.size() % 2 == 0)) turns.push_back(at);
      ++at;
    });
    exists = std::move(turns);
  }

  [[gnu::cold]] HTA_ONCE void seal() {
    // Each list is hashed with its length, or different layouts could give one sequence of words.
    placement =
        mix(mix(mix(hash_text("layout"), dims), owners.size()), cyclic && ranks > 1 ? 1 : 0);
    ruled = false;
    for (const Boundary& each : boundaries) ruled = ruled || is_ruled(each);
    for (int d = 0; d < dims; ++d) {
      shape[d] = axes[d].extent();
      const auto rule = boundaries.empty() ? Side::Rule::fixed : side_of(boundaries[d], 0).rule;
      edges[d] = rule == Side::Rule::periodic          ? Edge::periodic
                 : rule == Side::Rule::mirror || ruled ? Edge::mirror
                                                       : Edge::fixed;
      placement = mix(mix(placement, axes[d].hash()), grid[d]);
    }
    for (const int each : owners) placement = mix(placement, each);
    hash = mix(mix(placement, exists.size()),
               4 * static_cast<int>(order) + (tiles_apart ? 1 : 0) + (ruled ? 2 : 0));
    if (composite) hash = mix(hash, compressor ? 2 : 1);
    for (int d = 0; d < dims; ++d) hash = mix(mix(hash, overlap[d]), static_cast<int>(edges[d]));
    for (const int each : exists) hash = mix(hash, each);
  }

  /// The shadows that it would have without a codec, if it is not wrapped. Those beside rows of a
  /// few elements would take much of the memory, and keep the rows apart; what is read there is
  /// assembled instead.
  Point usual_shadow() const {
    Point usual = overlap;
    if (dims > 1 && shape[inner()] < 8) usual[inner()] = 0;
    return usual;
  }

  /// What lies around a tile's elements, or would without a codec.
  Point padding() const { return composite ? usual_shadow() : shadow; }

  /// Also sets `shadow`.
  [[gnu::cold]] HTA_ONCE void set_storage(bool by_leaves, std::shared_ptr<const Codec> codec = {}) {
    composite = by_leaves;
    compressor = std::move(codec);
    shadow = composite ? Point{} : usual_shadow();
    seal();
  }

  /// The k-th axis from the outermost in memory.
  int axis_in_memory(int k) const { return nth_axis(order, dims, k); }
  /// The axis whose elements are adjacent in memory.
  int inner() const { return axis_in_memory(dims - 1); }
  int leaf_level() const { return axes[0].leaf_level(); }
  index_t number(const Point& tile) const { return linear(tile, tiles, dims); }
  bool present(const Point& tile) const {
    return exists.empty() ||
           (std::upper_bound(exists.begin(), exists.end(), number(tile)) - exists.begin()) % 2 == 0;
  }

  AnyBox box(const Point& tile) const {
    AnyBox box{dims};
    for (int d = 0; d < dims; ++d) {
      const Part part = axes[d].tile(tile[d]);
      box.begin[d] = part.begin;
      box.end[d] = part.end;
    }
    return box;
  }

  /// The top-level tile that holds an element.
  Point tile_at(const Point& element) const {
    Point tile;
    for (int d = 0; d < dims; ++d) tile[d] = axes[d].tile_at(element[d]);
    return tile;
  }

  /// Where on axis `d` of the grid of ranks the tiles with index `t` lie.
  index_t coordinate(int d, index_t t) const {
    if (grid[d] == 1) return 0;
    if (cyclic) return t % grid[d];
    const index_t small = tiles[d] / grid[d];
    const index_t large = tiles[d] % grid[d];
    return t < large * (small + 1) ? t / (small + 1) : (t - large) / small;
  }

  HTA_ONCE int owner(const Point& tile) const {
    if (!owners.empty()) return owners[number(tile)];
    index_t result = 0;
    for (int d = 0; d < dims; ++d) result = result * grid[d] + coordinate(d, tile[d]);
    return static_cast<int>(result);
  }

  /// The indices along axis `d` of the tiles that rank `who` can own. On a grid it owns every
  /// combination of them; under a map they are all indices, and `owner` decides.
  HTA_ONCE Share share(int d, int who) const {
    if (!owners.empty()) return {0, tiles[d], 1};
    if (who >= volume(grid, dims)) return {};
    index_t place = who;
    for (int k = dims - 1; k > d; --k) place /= grid[k];
    place %= grid[d];
    const index_t small = tiles[d] / grid[d];
    const index_t large = tiles[d] % grid[d];
    const index_t count = small + (place < large ? 1 : 0);
    if (cyclic) return {place, count, grid[d]};
    return {place * small + std::min(place, large), count, 1};
  }

  /// Visits the tiles of rank `who` that meet `box`, absent ones too, in row-major order.
  HTA_ONCE void for_each_owned(int who, const AnyBox& box,
                               FunctionRef<void(const Point&)> visit) const {
    if (box.empty()) return;
    Share shares[max_dims];
    Point counts;
    for (int d = 0; d < dims; ++d) {
      shares[d] = share_between(d, who, box.begin[d], box.end[d]);
      counts[d] = shares[d].count;
    }
    for_each_point(counts, dims, [&](const Point& k) {
      Point tile;
      for (int d = 0; d < dims; ++d) tile[d] = shares[d].first + k[d] * shares[d].step;
      if (owners.empty() || owner(tile) == who) visit(tile);
    });
  }

  /// The part of `share` that meets the elements from `begin` to `end`, which are not none.
  HTA_ONCE Share share_between(int d, int who, index_t begin, index_t end) const {
    const Share whole = share(d, who);
    const index_t low = axes[d].locate(0, begin).tile - whole.first;
    const index_t high = axes[d].locate(0, end - 1).tile + 1 - whole.first;
    const index_t from = std::max<index_t>(ceil_div(low, whole.step), 0);
    const index_t to = std::min(ceil_div(high, whole.step), whole.count);
    return {whole.first + from * whole.step, std::max<index_t>(to - from, 0), whole.step};
  }

  AnyBox whole() const { return {dims, {}, shape}; }

 private:
  [[gnu::cold]] HTA_ONCE void check_table_size(const char* what) const {
    if (volume(tiles, dims) > max_table) {
      fail(what, " is evaluated for every tile, and ", show(tiles, dims), " is more than 2^28");
    }
  }

  [[gnu::cold]] HTA_ONCE void tabulate_owners(const OwnerRule& rule) {
    check_table_size("mapped()");
    owners.reserve(volume(tiles, dims));
    for_each_point(tiles, dims, [&](const Point& tile) {
      const index_t who = rule.map(tile, dims);
      if (who < 0 || who >= ranks) {
        fail("mapped() puts tile ", show(tile, dims), " on rank ", who, ", but there are ", ranks,
             " ranks");
      }
      owners.push_back(static_cast<int>(who));
    });
  }

  [[gnu::cold]] HTA_ONCE void adopt_grid(const OwnerRule& rule) {
    const TextPart name = show(rule.grid, rule.grid_dims);
    if (rule.grid_dims != dims) {
      fail("the grid of ranks ", name, " does not fit an array of ", dims, " dimensions");
    }
    check_positive("the extents of a grid of ranks", rule.grid, dims);
    index_t room = ranks;
    for (int d = 0; d < dims; ++d) room /= rule.grid[d];
    if (room == 0) fail("the grid of ranks ", name, " needs more than the ", ranks, " there are");
    grid = rule.grid;
  }

  /// Gives each prime factor of the rank count, largest first, to the axis with most tiles per
  /// rank. Ties go to the first axis for blocks, whose halos are then contiguous, and to the last
  /// for cyclic layouts, since factorisations prefer flat grids.
  [[gnu::cold]] HTA_ONCE void choose_grid() {
    for (index_t rest = ranks; rest > 1;) {
      const index_t factor = largest_prime_factor(rest);
      int best = 0;
      for (int d = 1; d < dims; ++d) {
        const index_t lead = tiles[d] * grid[best] - tiles[best] * grid[d];
        if (lead > 0 || (lead == 0 && cyclic)) best = d;
      }
      grid[best] *= factor;
      rest /= factor;
    }
  }
};

}  // namespace hta::detail
