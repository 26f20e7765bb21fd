#pragma once

#include <algorithm>
#include <map>
#include <utility>

#include "hta/plan/builder.hpp"
#include "hta/plan/leaf_loop.hpp"
#include "hta/plan/offers.hpp"

namespace hta::detail {

/// What a leaf of the target reads of one leaf of an affine source. A job is passed a list of
/// these.
struct AffinePiece {
  AnyBox cell;  ///< In the array; it holds all that is read there.
  int source = 0;
  int operand = -1;  ///< The job's operand that has the cell. Otherwise, the elements that are read
  int buffer = -1;   ///< lie stretch after stretch in this buffer of the job,
  index_t offset = 0;  ///< from this byte on.
};

/// What a job of `gather_kernel` is passed before its pieces.
struct Gathering {
  AffineMap map;
  AnyBox box;
  int along;
};

/// The compact axis along which stretches run: the target's inner one, unless that is very short.
inline int stretch_axis(const CompactMap& compact, const AnyBox& leaf, int inner) {
  const AnyBox box = compact.compact(leaf);
  int along = compact.axis[inner];
  if (compact.sign[inner] != 0 && box.extent(along) >= 8) return along;
  for (int k = 0; k < box.dims; ++k) along = box.extent(k) > box.extent(along) ? k : along;
  return along;
}

/// The image of a leaf is a parallelepiped, which may fill little of the box around it. Where it
/// fills most of its box in another rank's leaf, that box travels as any other does. Elsewhere the
/// owner gathers just the elements that are read.
class AffinePlanner final : public IndirectReads {
 public:
  AffinePlanner(const LeafLoop& loop, const ViewTiles* leaves, index_t rounds)
      : loop_(loop), leaves_(leaves), rounds_(rounds) {
    for (int d = 0; d < dims_; ++d) grid_[d] = leaves[d].count();
    for (int k = 0; k < std::ssize(loop.sources); ++k) {
      arrays_.push_back(whole_of(loop.sources[k].view.array()));
      if (loop.sources[k].affine && loop.target.layout().ranks > 1) find_readers(k);
    }
    std::sort(readers_.begin(), readers_.end());
    readers_.shrink(std::unique(readers_.begin(), readers_.end()) - readers_.begin());
  }

  static IndirectReads* make(const LeafLoop& loop, const ViewTiles* leaves, index_t rounds) {
    return new AffinePlanner(loop, leaves, rounds);
  }

  /// Both ends list their messages by leaf and then by source.
  void start_round(PlanBuilder& plan, index_t round, List<index_t> numbers) override {
    for (const auto& [number, source] : readers_) {
      if (round_of(number, rounds_) == round) offer(plan, number, source);
    }
    std::sort(numbers.begin(), numbers.end());
    for (const index_t number : numbers) prepare(plan, number);
  }

  void add_buffers(PlanBuilder& plan, index_t number) override {
    if (!prepared_.contains(number)) prepare(plan, number);
    Prepared& leaf = prepared_[number];
    const int first = plan.local_job().buffers();
    for (const BufferId buffer : leaf.buffers) plan.read(buffer);
    for (AffinePiece& piece : leaf.pieces) piece.buffer += piece.buffer < 0 ? 0 : first;
  }

  void add_operands(PlanBuilder& plan, index_t number) override {
    List<AffinePiece> pieces = std::move(prepared_.extract(number).mapped().pieces);
    for (AffinePiece& piece : pieces) {
      if (piece.buffer < 0) use(plan, piece);
    }
    plan.pass_list(pieces);
  }

 private:
  struct Found {
    AffinePiece piece;
    Point tile;
    int owner;
    index_t gathered = 0;  ///< The bytes that its owner gathers, if it does.
  };

  struct Prepared {
    List<AffinePiece> pieces;
    List<BufferId> buffers;
  };

  const CompactMap& map_of(int source) const { return loop_.sources[source].affine->compact; }

  AnyBox box_of(const AnyBox& ordinals) const {
    AnyBox box{dims_};
    for (int d = 0; d < dims_; ++d) {
      box.begin[d] = leaves_[d][ordinals.begin[d]].begin;
      box.end[d] = leaves_[d][ordinals.end[d] - 1].end;
    }
    return box;
  }

  AnyBox box_of(index_t number) const {
    AnyBox ordinals{dims_};
    for (int d = dims_ - 1; d >= 0; number /= grid_[d--]) {
      ordinals.begin[d] = number % grid_[d];
      ordinals.end[d] = ordinals.begin[d] + 1;
    }
    return box_of(ordinals);
  }

  int owner_of(const AnyBox& leaf) const {
    const Layout& layout = loop_.target.layout();
    return layout.owner(layout.tile_at(loop_.target.mapping().locate(leaf.begin)));
  }

  /// Visits `box`, and while `visit` asks for more, its two halves along the axis that spreads its
  /// image furthest; `unit` is the length of a step of the box.
  static void bisect(AnyBox box, const AffineMap& map, const Point& unit,
                     FunctionRef<bool(const AnyBox&)> visit) {
    if (!visit(box)) return;
    int best = -1;
    index_t furthest = -1;
    for (int d = 0; d < box.dims; ++d) {
      index_t spread = 0;
      for (int s = 0; s < map.rows; ++s)
        spread = std::max(spread, std::abs(map.matrix[s][d]) * (box.extent(d) - 1) * unit[d]);
      if (box.extent(d) > 1 && std::exchange(furthest, std::max(furthest, spread)) < spread)
        best = d;
    }
    if (best < 0) return;
    AnyBox upper = box;
    upper.begin[best] = box.end[best] = box.begin[best] + box.extent(best) / 2;
    bisect(box, map, unit, visit);
    bisect(upper, map, unit, visit);
  }

  /// The leaves of other ranks that may read each of this rank's tiles.
  [[gnu::cold]] void find_readers(int source) {
    const Geometry& array = *arrays_[source].array();
    const AffineMap& map = loop_.sources[source].affine->whole;
    Point unit;
    for (int d = 0; d < dims_; ++d) unit[d] = loop_.target.mapping().shape[d] / grid_[d];
    for (std::size_t k = 0; k < array.tile_count(); ++k) {
      const AnyBox tile = array.tile(k).box;
      bisect({dims_, {}, grid_}, map, unit, [&](const AnyBox& ordinals) {
        const AnyBox box = box_of(ordinals);
        if (!map.bounds(box).overlaps(tile)) return false;
        if (ordinals.volume() == 1 && owner_of(box) != rank_)
          readers_.push_back({linear(ordinals.begin, grid_, dims_), source});
        return true;
      });
    }
  }

  /// The source's leaves that may meet the image of `box`, by their first elements.
  List<Point> cells_near(const Layout& layout, const AffineMap& map, const AnyBox& box) const {
    List<Point> cells;
    bisect(box, map, {1, 1, 1, 1, 1, 1}, [&](const AnyBox& part) {
      const AnyBox image = map.bounds(part);
      Point first;
      Point counts;
      for (int s = 0; s < map.rows; ++s) {
        first[s] = layout.axes[s].leaf_at(image.begin[s]).ordinal;
        counts[s] = layout.axes[s].leaf_at(image.end[s] - 1).ordinal + 1 - first[s];
      }
      if (volume(counts, map.rows) > 16) return true;
      for_each_point(counts, map.rows, [&](Point k) {
        for (int s = 0; s < map.rows; ++s)
          k[s] = layout.axes[s].nth(layout.leaf_level(), first[s] + k[s]).begin;
        cells.push_back(k);
      });
      return false;
    });
    std::ranges::sort(cells, {},
                      [&](const Point& at) { return linear(at, layout.shape, layout.dims); });
    cells.shrink(std::unique(cells.begin(), cells.end()) - cells.begin());
    return cells;
  }

  /// What `leaf` reads of a source: all of it if it is this rank's leaf, and otherwise this rank's
  /// part.
  [[gnu::noinline]] List<Found> find_pieces(const AnyBox& leaf, int source, int reader) const {
    const Geometry& array = *arrays_[source].array();
    const Layout& layout = array.layout();
    const AffineMap& map = map_of(source).map;
    const AnyBox box = map_of(source).compact(leaf);
    const int along = stretch_axis(map_of(source), leaf, inner_);
    List<Found> found;
    for (const Point& corner : cells_near(layout, map, box)) {
      const Point tile = layout.tile_at(corner);
      const int owner = layout.present(tile) ? layout.owner(tile) : reader;
      if (owner != rank_ && reader != rank_) continue;
      const AnyBox cell = common_box(leaf_box(layout, corner), map.bounds(box));
      AnyBox used{cell.dims, cell.end, cell.begin};
      index_t count = 0;
      map.for_each_stretch(box, along, cell, [&](Point at, index_t length) {
        count += length;
        for (const index_t step : {index_t{0}, length - 1}) {
          at[along] += step;
          include(used, map(at));
        }
        return owner != reader;
      });
      if (count == 0) continue;
      const bool gathers = owner != reader && used.volume() > count + count / 8;
      found.push_back({{owner == reader ? cell : used, source},
                       tile,
                       owner,
                       gathers ? count * array.element() : 0});
    }
    if (reader == rank_ && !layout.composite) join_neighbours(found);
    return found;
  }

  /// The leaves of one of this rank's tiles become one piece, if they fill much of the box around
  /// them.
  void join_neighbours(List<Found>& found) const {
    List<Found> joined;
    for (const Found& each : found) {
      const auto in_tile = [&](const Found& other) { return other.tile == each.tile; };
      AnyBox around = each.piece.cell;
      index_t filled = 0;
      for (const Found& other : found) {
        if (found.size() > 64 || each.owner != rank_ || !in_tile(other)) continue;
        for (int s = 0; s < around.dims; ++s) {
          around.begin[s] = std::min(around.begin[s], other.piece.cell.begin[s]);
          around.end[s] = std::max(around.end[s], other.piece.cell.end[s]);
        }
        filled += other.piece.cell.volume();
      }
      const bool joins = around.volume() <= 4 * filled;
      if (joins && std::ranges::any_of(joined, in_tile)) continue;
      joined.push_back(each);
      if (joins) joined.back().piece.cell = around;
    }
    found = std::move(joined);
  }

  static void include(AnyBox& box, const Point& point) {
    for (int s = 0; s < box.dims; ++s) {
      box.begin[s] = std::min(box.begin[s], point[s]);
      box.end[s] = std::max(box.end[s], point[s] + 1);
    }
  }

  void use(PlanBuilder& plan, AffinePiece& piece) const {
    piece.operand =
        plan.use(arrays_[piece.source], piece.cell, Access::read).local_job().operands() - 1;
  }

  /// Returns the bytes of what `owner` gathers, and gives those pieces their places there.
  static index_t lay_out(List<Found>& found, int owner, int buffer) {
    index_t bytes = 0;
    for (Found& each : found) {
      if (each.owner != owner || each.gathered == 0) continue;
      each.piece.buffer = buffer;
      each.piece.offset = std::exchange(bytes, bytes + each.gathered);
    }
    return bytes;
  }

  void offer(PlanBuilder& plan, index_t number, int source) const {
    const AnyBox leaf = box_of(number);
    const RankGroup reader{owner_of(leaf)};
    List<Found> found = find_pieces(leaf, source, reader[0]);
    for (const Found& each : found) {
      if (each.gathered == 0)
        plan.fetch(*arrays_[source].array(), each.tile, each.piece.cell, reader[0]);
    }
    const index_t bytes = lay_out(found, rank_, 0);
    if (bytes == 0) return;
    const BufferId buffer = plan.buffer(bytes, rank_);
    plan.charge(bytes);
    plan.job(rank_, gather_kernel, copy_priority).write(buffer);
    List<AffinePiece> pieces;
    for (const Found& each : found) {
      if (each.gathered > 0) use(plan, pieces.push_back(each.piece));
    }
    const CompactMap& compact = map_of(source);
    plan.pass(Gathering{compact.map, compact.compact(leaf), stretch_axis(compact, leaf, inner_)})
        .pass_list(pieces);
    plan.share(buffer, reader);
  }

  void prepare(PlanBuilder& plan, index_t number) {
    Prepared& leaf = prepared_[number];
    const RankGroup reader{rank_};
    for (int source = 0; source < std::ssize(loop_.sources); ++source) {
      if (!loop_.sources[source].affine) continue;
      List<Found> found = find_pieces(box_of(number), source, rank_);
      for (const Found& each : found) {
        if (each.gathered > 0 && each.piece.buffer < 0) {
          const index_t bytes = lay_out(found, each.owner, static_cast<int>(leaf.buffers.size()));
          plan.charge(bytes);
          plan.share(leaf.buffers.push_back(plan.buffer(bytes, each.owner)), reader);
        }
        leaf.pieces.push_back(each.piece);
      }
    }
  }

  const LeafLoop& loop_;
  const ViewTiles* leaves_;
  index_t rounds_;
  int dims_ = loop_.target.mapping().dims;
  int rank_ = loop_.target.array()->rank();
  int inner_ = loop_.target.mapping().view_axis(loop_.target.layout().inner());
  Point grid_;
  List<Selection> arrays_;  ///< By source, all of its array.
  List<std::pair<index_t, int>>
      readers_;  ///< Other ranks' leaves, and a source that they may read here.
  std::map<index_t, Prepared> prepared_;  ///< By leaf.
};

}  // namespace hta::detail
