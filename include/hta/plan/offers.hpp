#pragma once

#include <algorithm>
#include <utility>

#include "hta/layout/footprint.hpp"
#include "hta/plan/builder.hpp"
#include "hta/plan/cut.hpp"
#include "hta/plan/job_writer.hpp"
#include "hta/plan/leaf_loop.hpp"

namespace hta::detail {

/// The round of a statement in which a leaf runs. A hash, so that every rank has work in each.
inline index_t round_of(index_t leaf_number, index_t rounds) {
  return rounds == 1 ? 0 : static_cast<index_t>(mix(mix(0, leaf_number), 0) % rounds);
}

/// The owner's side of one source of a loop over leaves: which boxes of this rank's tiles the
/// leaves of other ranks use. It starts from this rank's tiles, never from all leaves.
class Offers {
 public:
  [[gnu::noinline]] Offers(const LeafLoop& loop, const Source& source, const ViewTiles* leaves,
                           index_t rounds)
      : loop_(loop), source_(source), rounds_(rounds) {
    const Mapping& target = loop.target.mapping();
    bool followed[max_dims]{};
    for (int d = 0; d < source.view.mapping().dims; ++d) {
      const int along =
          source.footprint[d].kind == Reach::Kind::whole ? -1 : source.footprint.followed(d);
      if (along >= 0) followed[along] = true;
      list_reads(d, along >= 0 ? &leaves[along] : nullptr);
    }
    for (int d = 0; d < target.dims; ++d) {
      leaf_grid_[d] = leaves[d].count();
      list_readers(d, followed[d] ? nullptr : &leaves[d]);
    }
  }

  /// Visits each such piece with the rank and the number of a leaf of this round that uses it.
  /// With `shadows`, it leaves out what that rank has in its own.
  [[gnu::noinline]] void for_each(index_t round,
                                  FunctionRef<void(const Piece&, int, index_t)> visit,
                                  bool shadows = true) const {
    const Mapping& mapping = source_.view.mapping();
    const Layout& layout = source_.view.layout();
    for_each_point(read_counts_, mapping.dims, [&](const Point& k) {
      Piece piece;
      piece.box.dims = mapping.dims;
      Point home;
      bool has_home = shadows;
      Part leaf[max_dims];
      for (int d = 0; d < mapping.dims; ++d) {
        const Read& read = reads_[d][k[d]];
        piece.set(d, mapping.axis(d), read.span);
        home[mapping.axis(d)] = read.home;
        has_home = has_home && read.home != Span::outside;
        if (source_.footprint[d].kind != Reach::Kind::whole) {
          leaf[source_.footprint.followed(d)] = read.leaf;
        }
      }
      if (layout.owner(piece.tile) != source_.view.array()->rank()) return;
      for_each_reader(leaf, round, [&](int reader, index_t number) {
        if (!has_home || !holds(layout, home, reader)) visit(piece, reader, number);
      });
    });
  }

 private:
  /// Along one axis, a leaf of the target reads `span` of one of this rank's tiles.
  struct Read {
    Part leaf;
    Span span;
    index_t home;
  };

  [[gnu::noinline]] void list_reads(int d, const ViewTiles* leaves) {
    const Layout& layout = source_.view.layout();
    const Mapping& mapping = source_.view.mapping();
    const int axis = mapping.axis(d);
    const SourceAxis source(layout, mapping, d, source_.footprint[d]);
    const AnyBox bounds = source_.footprint[d].leaves_core() ? layout.whole() : mapping.bounds();
    if (bounds.extent(axis) == 0) return;
    const Share share = layout.share_between(axis, source_.view.array()->rank(), bounds.begin[axis],
                                             bounds.end[axis]);
    List<Span> spans;
    const auto add = [&](const Part& leaf, const Share& tiles) {
      const Interval core = source.core(leaf);
      spans.clear();
      source.spans(core, spans);
      for (const Span& span : spans) {
        const index_t k = span.tile - tiles.first;
        if (k < 0 || k % tiles.step != 0 || k / tiles.step >= tiles.count) continue;
        reads_[d].push_back({leaf, span, source.home(core).tile});
      }
    };
    if (leaves == nullptr) add({}, share);
    for (index_t k = 0; leaves != nullptr && k < share.count; ++k) {
      const index_t tile = share.first + k * share.step;
      const index_t extent = (*leaves)[leaves->count() - 1].end;
      source.for_each_reader(tile, *leaves, [&](const Interval& readers) {
        for (index_t x = readers.begin; x < std::min(readers.end, extent);) {
          const Part leaf = leaves->at(x);
          add(leaf, {tile, 1, 1});
          x = leaf.end;
        }
      });
    }
    read_counts_[d] = static_cast<index_t>(reads_[d].size());
  }

  /// All leaves along an axis that no axis of the source follows read the same, so where it can
  /// this lists only one for each rank.
  [[gnu::noinline]] void list_readers(int d, const ViewTiles* leaves) {
    reader_counts_[d] = 1;
    if (leaves == nullptr) return;
    const Layout& layout = loop_.target.layout();
    const int axis = loop_.target.mapping().axis(d);
    const bool by_rank = rounds_ == 1 && layout.owners.empty() && layout.exists.empty();
    List<char> seen(layout.grid[axis]);
    for (index_t k = 0; k < leaves->count(); ++k) {
      if (by_rank && readers_[d].size() == seen.size()) break;
      const Part leaf = (*leaves)[k];
      if (by_rank && std::exchange(seen[layout.coordinate(axis, leaf.tile)], 1) != 0) continue;
      readers_[d].push_back(leaf);
    }
    reader_counts_[d] = static_cast<index_t>(readers_[d].size());
  }

  void for_each_reader(const Part* leaf, index_t round,
                       FunctionRef<void(int, index_t)> visit) const {
    const Layout& layout = loop_.target.layout();
    const Mapping& target = loop_.target.mapping();
    const int me = loop_.target.array()->rank();
    for_each_point(reader_counts_, target.dims, [&](const Point& k) {
      Point tile;
      Point ordinal;
      for (int d = 0; d < target.dims; ++d) {
        const Part& part = readers_[d].empty() ? leaf[d] : readers_[d][k[d]];
        tile[target.axis(d)] = part.tile;
        ordinal[d] = part.ordinal;
      }
      const index_t number = linear(ordinal, leaf_grid_, target.dims);
      if (round_of(number, rounds_) != round) return;
      if (loop_.absent == Absent::skip && !layout.present(tile)) return;
      if (const int reader = layout.owner(tile); reader != me) visit(reader, number);
    });
  }

  const LeafLoop& loop_;
  const Source& source_;
  index_t rounds_;
  Point leaf_grid_;
  List<Read> reads_[max_dims];
  Point read_counts_;
  List<Part> readers_[max_dims];
  Point reader_counts_;
};

/// Ranks that differ only along the axes of the target which a source does not follow read the same
/// boxes of it. This has them pass those on. `leaves` are the target's.
[[gnu::cold]] inline void relay_broadcast(PlanBuilder& plan, const LeafLoop& loop,
                                          const Source& source, const ViewTiles* leaves) {
  const Layout& layout = loop.target.layout();
  const Mapping& target = loop.target.mapping();
  const auto same_array = [&](const Source& other) {
    return other.view.array() == source.view.array();
  };
  if (source.access != Access::read || source.footprint.has_halo() || !layout.owners.empty() ||
      !layout.exists.empty() || source.view.array() == loop.target.array() ||
      std::ranges::count_if(loop.sources, same_array) > 1) {
    return;
  }
  bool followed[max_dims]{};  // By axis of the array.
  for (int d = 0; d < source.view.mapping().dims; ++d) {
    if (source.footprint[d].kind != Reach::Kind::whole)
      followed[target.axis(source.footprint.followed(d))] = true;
  }
  const index_t readers = count_holders(layout, target);
  if (!PlanBuilder::needs_trees(source.view, readers)) return;

  RankGroup places[max_dims];  // On the grid of ranks.
  Point counts;
  for (int d = 0; d < target.dims; ++d) {
    const int axis = target.axis(d);
    if (followed[axis]) places[axis].add(0);
    for (index_t k = 0;
         !followed[axis] && k < leaves[d].count() && places[axis].size() < layout.grid[axis]; ++k)
      places[axis].add(static_cast<int>(layout.coordinate(axis, leaves[d][k].tile)));
    counts[axis] = places[axis].size();
  }
  RankGroup line;
  for_each_point(counts, layout.dims, [&](Point at) {
    for (int d = 0; d < layout.dims; ++d) at[d] = places[d][static_cast<int>(at[d])];
    line.add(static_cast<int>(linear(at, layout.grid, layout.dims)));
  });
  int start = 0;
  plan.relay(source.view, readers, [&](const Transfer& /*box*/, int reader) {
    Point at;
    for (int d = layout.dims - 1; d >= 0; reader /= static_cast<int>(layout.grid[d--]))
      at[d] = followed[d] ? reader % layout.grid[d] : 0;
    const int former = std::exchange(start, static_cast<int>(linear(at, layout.grid, layout.dims)));
    line.shift(start - former);
    return &line;
  });
}

}  // namespace hta::detail
