#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "hta/plan/builder.hpp"
#include "hta/plan/offers.hpp"

// A loop over leaves in which a leaf reads what those upwind of it have written. Jobs are listed in
// an order that a serial loop could take. So a job finds new values in the leaves before it and old
// ones in those after it. What lies on another rank, or in a leaf that may run at the same time,
// comes in a parcel: a buffer that is packed before any leaf runs, or after those upwind.

namespace hta::detail {

/// A box of an array that the leaves write, and read around themselves.
struct SweptOperand {
  int source;
  Footprint halo;
  /// Of the box, a leaf reads only what is upwind.
  bool upwind_only;
};

/// A part of the halo of a swept operand, as the leaf's kernel is told of it.
struct HaloPiece {
  enum class From { operand, buffer, boundary };

  int swept = 0;
  From from = From::operand;
  int index = 0;  ///< Of the job's operand or buffer, or the boundary's axis.
  unsigned flipped_axes = 0;
  index_t offset = 0;  ///< In the buffer.
  Point at{};          ///< From the halo's first element.
  Point shape{};
};

class SweepPlanner {
 public:
  enum Kernel { leaf_kernel, pack_kernel };

  /// A parcel has its pieces end to end, each of them dense.
  static index_t packed_bytes(const Point& shape, int dims, index_t element) {
    return round_up(volume(shape, dims) * element, cache_line);
  }

  [[gnu::cold]] SweepPlanner(PlanBuilder& plan, const LeafLoop& loop, const Point& directions,
                             const List<SweptOperand>& swept)
      : plan_(plan),
        loop_(loop),
        layout_(loop.target.layout()),
        mapping_(loop.target.mapping()),
        dims_(mapping_.dims),
        directions_(directions),
        swept_(swept) {
    for (int d = 0; d < dims_; ++d) {
      leaves_[d] = view_leaves(layout_, mapping_, d);
      grid_[d] = leaves_[d].count();
    }
    // The axes that cross ranks advance fastest, so that the next rank soon has work.
    for (const bool shared : {false, true}) {
      for (int d = 0; d < dims_; ++d) {
        if ((layout_.grid[mapping_.axis(d)] > 1) == shared) axes_.push_back(d);
      }
    }
    for (const Source& source : loop.sources) {
      for (int d = 0; d < dims_; ++d)
        source_axes_.push_back(
            SourceAxis{source.view.layout(), source.view.mapping(), d, source.footprint[d]});
    }
  }

  [[gnu::cold]] void run() {
    List<index_t> positions = own_positions();
    plan_.plan().turns = static_cast<int>(positions.size());
    add_readers(positions);
    std::sort(positions.begin(), positions.end());
    positions.resize(std::unique(positions.begin(), positions.end()) - positions.begin());
    for (const Source& source : loop_.sources) {
      if (is_write(source.access)) plan_.writes(source.view);
    }
    for (int k = 0; k < loop_.values; ++k) values_.push_back(plan_.bound(k));

    List<List<Parcel>> parcels(positions.size());
    for (std::size_t k = 0; k < positions.size(); ++k) {
      turn_to(positions[k]);
      pack(Way::old_parcel, parcels[k]);
    }
    for (std::size_t k = 0; k < positions.size(); ++k) {
      turn_to(positions[k]);
      pack(Way::new_parcel, parcels[k]);
      add_leaf(parcels[k]);
    }
  }

 private:
  enum class Way { in_place, old_parcel, new_parcel };

  struct Parcel {
    Way way;
    int packer;
    BufferId buffer;
    index_t unpacked = 0;
  };

  /// A span that lies in one leaf, or outside the box.
  struct Stretch : Span {
    enum Lies { behind = 1, ahead = 2, aside = 4 };

    unsigned lies = 0;
  };

  struct Found {
    HaloPiece piece;
    AnyBox box;
    int owner;
    Way way;
  };

  index_t along_wind(int d, index_t ordinal) const {
    return directions_[d] < 0 ? grid_[d] - 1 - ordinal : ordinal;
  }

  index_t position_of(const Point& ordinal) const {
    index_t position = 0;
    for (const int d : axes_) position = position * grid_[d] + along_wind(d, ordinal[d]);
    return position;
  }

  [[gnu::cold]] List<index_t> own_positions() const {
    List<Part> parts[max_dims];
    Point counts;
    for (int d = 0; d < dims_; ++d) {
      leaves_[d].owned(layout_, plan_.rank(), parts[d]);
      counts[d] = std::ssize(parts[d]);
    }
    List<index_t> positions;
    for_each_point(counts, dims_, [&](const Point& k) {
      Point tile;
      Point ordinal;
      for (int d = 0; d < dims_; ++d) {
        tile[mapping_.axis(d)] = parts[d][k[d]].tile;
        ordinal[d] = parts[d][k[d]].ordinal;
      }
      if (layout_.owner(tile) == plan_.rank() && layout_.present(tile))
        positions.push_back(position_of(ordinal));
    });
    return positions;
  }

  /// The leaves of other ranks that use this rank's tiles.
  [[gnu::cold]] void add_readers(List<index_t>& positions) const {
    for (int k = 0; k < std::ssize(loop_.sources) && plan_.ranks() > 1; ++k) {
      Source source = loop_.sources[k];
      for (const SweptOperand& each : swept_) {
        for (int d = 0; each.source == k && d < dims_; ++d) {
          source.footprint[d].before = each.halo[d].before;
          source.footprint[d].after = each.halo[d].after;
        }
      }
      const auto add = [&](const Piece&, int, index_t number) {
        Point ordinal;
        for (int d = dims_ - 1; d >= 0; number /= grid_[d--]) ordinal[d] = number % grid_[d];
        positions.push_back(position_of(ordinal));
      };
      Offers(loop_, source, leaves_, 1).for_each(0, add, false);
    }
  }

  [[gnu::cold]] void turn_to(index_t position) {
    Point tile;
    for (int k = dims_ - 1; k >= 0; position /= grid_[axes_[k--]]) {
      const int d = axes_[k];
      leaf_[d] = leaves_[d][along_wind(d, position % grid_[d])];
      tile[mapping_.axis(d)] = leaf_[d].tile;
    }
    runner_ = layout_.owner(tile);
    found_.clear();
    for (int k = 0; k < std::ssize(swept_); ++k) find_pieces(k);
  }

  AnyBox core_of(int source) const {
    AnyBox box{dims_};
    for (int d = 0; d < dims_; ++d) {
      const Interval core = source_axes_[source * dims_ + d].core(leaf_[d]);
      box.begin[d] = core.begin;
      box.end[d] = core.end;
    }
    return box;
  }

  /// Cuts the leaf's part of an operand and its halo along one axis.
  [[gnu::cold]] List<Stretch> stretches(const SweptOperand& swept, int d,
                                        const AnyBox& core) const {
    const Source& source = loop_.sources[swept.source];
    const Layout& layout = source.view.layout();
    const Mapping& mapping = source.view.mapping();
    const ViewTiles own = view_leaves(layout, mapping, d);
    const ViewTiles& leaves = source.footprint[d].kind == Reach::Kind::same ? leaves_[d] : own;
    const index_t first = mapping.first(d);
    const index_t before = swept.halo[d].before;
    List<Span> spans;
    cut_into_spans(
        layout, d,
        {0, before + core.extent(d) + swept.halo[d].after, first + core.begin[d] - before}, spans);
    List<Stretch> result;
    for (Span span : spans) {
      while (span.count > 0) {
        Stretch& part = result.push_back(Stretch{span, Stretch::aside});
        const index_t x = span.first - first;
        Interval same{-open_end, 0};
        if (x >= mapping.shape[d]) same = {mapping.shape[d], open_end};
        if (span.tile != Span::outside && x >= 0 && x < mapping.shape[d]) {
          const Part leaf = leaves.at(x);
          const index_t lead = (leaf.ordinal - leaf_[d].ordinal) * directions_[d];
          same = {leaf.begin, leaf.end};
          if (lead != 0) part.lies = lead < 0 ? Stretch::behind : Stretch::ahead;
          if (leaf.ordinal == leaf_[d].ordinal) part.lies = 0;
        }
        if (span.tile != Span::outside) {
          const index_t end = span.step > 0 ? std::min(same.end, x + span.count) : x + 1;
          part.count = end - (span.step > 0 ? x : std::max(same.begin, end - span.count));
        }
        span.at += part.count;
        span.first += part.count * span.step;
        span.count -= part.count;
      }
    }
    return result;
  }

  [[gnu::cold]] void find_pieces(int number) {
    const SweptOperand& swept = swept_[number];
    const Selection& view = loop_.sources[swept.source].view;
    const AnyBox core = core_of(swept.source);
    List<Stretch> along[max_dims];
    Point counts;
    for (int d = 0; d < dims_; ++d) {
      along[d] = stretches(swept, d, core);
      counts[d] = std::ssize(along[d]);
    }
    const AnyBox bounds = view.mapping().bounds();
    for_each_point(counts, dims_, [&](const Point& k) {
      Piece where;
      where.box.dims = dims_;
      HaloPiece piece{number};
      unsigned lies = 0;
      bool in_halo = false;
      for (int d = 0; d < dims_; ++d) {
        const Stretch& each = along[d][k[d]];
        where.set(d, d, each);
        piece.at[d] = each.at;
        piece.shape[d] = each.count;
        piece.flipped_axes |= (each.step < 0 ? 1U : 0U) << d;
        lies |= each.lies;
        in_halo = in_halo || each.at < swept.halo[d].before ||
                  each.at >= swept.halo[d].before + core.extent(d);
      }
      if (!in_halo) return;
      if (where.boundary >= 0) {
        piece.from = HaloPiece::From::boundary;
        piece.index = where.boundary;
        return void(found_.push_back({piece, where.box, runner_, Way::in_place}));
      }
      const bool upwind = lies == Stretch::behind;
      if (swept.upwind_only && !upwind && bounds.contains(where.box) && !is_ruled(view, where))
        return;
      const int owner = view.layout().owner(where.tile);
      const bool ordered = upwind || lies == 0 || lies == Stretch::ahead;
      found_.push_back({piece, where.box, owner,
                        owner == runner_ && ordered ? Way::in_place
                        : upwind                    ? Way::new_parcel
                                                    : Way::old_parcel});
    });
  }

  /// Whether a piece is past a side with a rule, which may need no value of the array at all.
  bool is_ruled(const Selection& view, const Piece& piece) const {
    const Layout& layout = view.layout();
    for (int d = 0; layout.ruled && d < dims_; ++d) {
      if (piece.spans[d]->image != 0 && layout.edges[d] != Edge::periodic) return true;
    }
    return false;
  }

  const Selection& view_of(const Found& found) const {
    return loop_.sources[swept_[found.piece.swept].source].view;
  }

  index_t packed_bytes(const Found& found) const {
    return packed_bytes(found.piece.shape, dims_, view_of(found).array()->element());
  }

  void read(const Found& found) const {
    plan_.use(whole_of(view_of(found).array()), found.box, Access::read);
  }

  /// One job on each rank that has such pieces for the leaf.
  [[gnu::cold]] void pack(Way way, List<Parcel>& parcels) const {
    for (const Found& first : found_) {
      const auto goes_along = [&](const Found& each) {
        return each.way == way && each.owner == first.owner;
      };
      if (std::find_if(found_.begin(), found_.end(), goes_along) != &first) continue;
      if (first.owner != plan_.rank() && runner_ != plan_.rank()) continue;
      index_t bytes = 0;
      for (const Found& each : found_) bytes += goes_along(each) ? packed_bytes(each) : 0;
      const BufferId buffer = plan_.buffer(bytes, first.owner);
      parcels.push_back({way, first.owner, buffer});
      plan_.charge(bytes);
      plan_.job(first.owner, pack_kernel, copy_priority).write(buffer);
      for (const Found& each : found_) {
        if (goes_along(each) && plan_.is_local()) read(each);
      }
    }
  }

  [[gnu::cold]] void add_leaf(List<Parcel>& parcels) {
    plan_.job(runner_, leaf_kernel, loop_.priority);
    for (const BufferId value : values_) plan_.read(value);
    for (const Parcel& parcel : parcels) plan_.read(parcel.buffer);
    AnyBox box{dims_};
    Point ordinal;
    for (int d = 0; d < dims_; ++d) {
      box.begin[d] = leaf_[d].begin;
      box.end[d] = leaf_[d].end;
      ordinal[d] = leaf_[d].ordinal;
    }
    plan_.use(BoxCut(loop_.target, box), Access::none);
    for (int k = 0; k < std::ssize(loop_.sources); ++k) {
      const Source& source = loop_.sources[k];
      plan_.use(BoxCut(source.view, core_of(k), &source.footprint), source.access);
    }
    if (!plan_.is_local()) return;

    List<HaloPiece> pieces;
    int operands = 1 + static_cast<int>(loop_.sources.size());
    for (const Found& found : found_) {
      HaloPiece& piece = pieces.push_back(found.piece);
      if (piece.from == HaloPiece::From::boundary) continue;
      if (found.way == Way::in_place) {
        piece.index = operands++;
        read(found);
        continue;
      }
      Parcel* parcel = std::find_if(parcels.begin(), parcels.end(), [&](const Parcel& each) {
        return each.way == found.way && each.packer == found.owner;
      });
      piece.from = HaloPiece::From::buffer;
      piece.index = loop_.values + static_cast<int>(parcel - parcels.begin());
      piece.offset = std::exchange(parcel->unpacked, parcel->unpacked + packed_bytes(found));
    }
    plan_.local_job().set_turn(turn_, plan_.plan().turns);
    plan_.pass(LeafPosition{box.begin, linear(ordinal, grid_, dims_), turn_++, 1})
        .pass_list(pieces);
  }

  PlanBuilder& plan_;
  const LeafLoop& loop_;
  const Layout& layout_;
  const Mapping& mapping_;
  int dims_;
  Point directions_;
  const List<SweptOperand>& swept_;
  ViewTiles leaves_[max_dims];
  Point grid_;
  List<int> axes_;                ///< From the one that advances slowest.
  List<SourceAxis> source_axes_;  ///< By source, then by axis.
  List<BufferId> values_;
  index_t turn_ = 0;

  // The leaf that is being planned.
  Part leaf_[max_dims];
  int runner_ = 0;
  List<Found> found_;
};

}  // namespace hta::detail
