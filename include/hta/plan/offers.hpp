#pragma once

#include <algorithm>
#include <utility>

#include "hta/layout/footprint.hpp"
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

}  // namespace hta::detail
