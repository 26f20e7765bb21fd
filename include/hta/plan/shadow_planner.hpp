#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "hta/layout/footprint.hpp"
#include "hta/plan/access.hpp"
#include "hta/plan/builder.hpp"
#include "hta/plan/geometry.hpp"
#include "hta/plan/job_writer.hpp"
#include "hta/plan/plan.hpp"
#include "hta/plan/shadow_sides.hpp"

namespace hta::detail {

/// Plans the copies that refresh some sides of an array's tiles, in one job for each leaf that they
/// read.
class ShadowPlanner {
 public:
  [[gnu::cold]] ShadowPlanner(PlanBuilder& plan, const Geometry& array)
      : plan_(plan), array_(array), layout_(array.layout()), me_(plan.rank()) {}

  [[gnu::cold]] void run(const List<ShadowSide>& sides) {
    plan_.plan().keeps_replicas = false;
    for (const ShadowSide& side : sides) {
      Point counts;
      List<index_t> near[max_dims];
      for (int d = 0; d < layout_.dims; ++d) {
        near[d] = tiles_near_mine(side, d);
        counts[d] = static_cast<index_t>(near[d].size());
      }
      for_each_point(counts, layout_.dims, [&](const Point& k) {
        Point tile;
        for (int d = 0; d < layout_.dims; ++d) tile[d] = near[d][k[d]];
        if (layout_.present(tile)) add_side(tile, side.depth);
      });
    }
    std::make_heap(order_.begin(), order_.end(), std::greater<>());
    written_.resize(array_.records());
    while (!order_.empty()) add_job();
  }

 private:
  /// What one leaf gives to the shadows of one of this rank's tiles.
  struct Copy {
    Point tile;
    Span spans[max_dims];
  };

  /// A span within one leaf, and where its shadows start.
  struct LeafSpan : Span {
    index_t leaf = 0;
  };

  /// The side's indices along `d` of this rank's tiles and of those whose shadows mirror them.
  [[gnu::cold]] List<index_t> tiles_near_mine(const ShadowSide& side, int d) const {
    const Share share = layout_.share(d, me_);
    const index_t reach = side.depth[d] < 0 ? -side.depth[d] : side.depth[d];
    List<Span> spans;
    for (index_t k = 0; k < share.count; ++k) {
      const Part tile = layout_.axes[d].tile(share.first + k * share.step);
      cut_into_spans(layout_, d, {0, tile.end - tile.begin + 2 * reach, tile.begin - reach}, spans);
    }
    List<index_t> tiles;
    for (const Span& span : spans) {
      if (span.tile < side.tiles.begin[d] || span.tile >= side.tiles.end[d]) continue;
      const auto at = std::lower_bound(tiles.begin(), tiles.end(), span.tile);
      if (at == tiles.end() || *at != span.tile) tiles.insert(at - tiles.begin(), span.tile);
    }
    return tiles;
  }

  [[gnu::cold]] List<LeafSpan> mirrored(int d, index_t t, index_t depth) const {
    const Part tile = layout_.axes[d].tile(t);
    const index_t begin = depth > 0 ? tile.end : tile.begin + depth;
    const index_t end = depth < 0 ? tile.begin : tile.end + depth;
    List<Span> spans;
    cut_into_spans(layout_, d, {begin, end - begin, begin}, spans);
    List<LeafSpan> result;
    for (Span span : spans) {
      while (span.tile != Span::outside && span.count > 0) {
        const Part leaf = layout_.axes[d].leaf_at(span.first);
        const index_t count = std::min(
            span.count, span.step > 0 ? leaf.end - span.first : span.first - leaf.begin + 1);
        result.push_back({span, leaf.ordinal}).count = count;
        span.at += count;
        span.first += count * span.step;
        span.count -= count;
      }
    }
    return result;
  }

  [[gnu::cold]] void add_side(const Point& tile, const Point& depth) {
    List<LeafSpan> spans[max_dims];
    Point counts;
    for (int d = 0; d < layout_.dims; ++d) {
      spans[d] = mirrored(d, tile[d], depth[d]);
      counts[d] = static_cast<index_t>(spans[d].size());
    }
    const int reader = layout_.owner(tile);
    for_each_point(counts, layout_.dims, [&](const Point& k) {
      Piece source;
      source.box.dims = layout_.dims;
      index_t leaf = 0;
      for (int d = 0; d < layout_.dims; ++d) {
        source.set(d, d, spans[d][k[d]]);
        leaf = leaf * layout_.shape[d] + spans[d][k[d]].leaf;
      }
      if (reader == me_) {
        Copy& copy = copies_.push_back(Copy{tile, {}});
        for (int d = 0; d < layout_.dims; ++d) copy.spans[d] = *source.spans[d];
        order_.push_back({leaf, std::ssize(order_)});
      } else {
        plan_.fetch(array_, source.tile, source.box, reader);
      }
    });
  }

  /// Takes the copies from one leaf off the heap.
  [[gnu::cold]] void add_job() {
    List<index_t> taken;
    for (const index_t leaf = order_[0].first; !order_.empty() && order_[0].first == leaf;) {
      taken.push_back(order_[0].second);
      std::pop_heap(order_.begin(), order_.end(), std::greater<>());
      order_.pop_back();
    }
    JobWriter& job = plan_.job(me_, Job::copy, copy_priority).local_job();
    List<RecordUse> uses;
    for (const Access access : {Access::update, Access::read}) {
      job.add_operand(array_, layout_.dims);
      for (const index_t k : taken) add_piece(copies_[k], access, uses);
    }
    for (std::size_t k = 0; k < uses.size(); ++k) {
      std::size_t earlier = 0;
      while (uses[earlier].record != uses[k].record) ++earlier;
      if (earlier < k) continue;
      // The first job to write a box of shadow clears its old poison; later ones add to it.
      const bool first =
          uses[k].access == Access::update && std::exchange(written_[uses[k].record], 1) == 0;
      job.use_record(array_, uses[k].record, first ? Access::overwrite : uses[k].access);
    }
  }

  /// The shadows that a copy writes, or the elements that it reads.
  [[gnu::cold]] void add_piece(const Copy& copy, Access access, List<RecordUse>& uses) const {
    Span spans[max_dims];
    Piece piece;
    piece.box.dims = layout_.dims;
    for (int d = 0; d < layout_.dims; ++d) {
      const Span& from = copy.spans[d];
      spans[d] = access == Access::read ? from : Span{{from.at, from.count, from.at}, copy.tile[d]};
      piece.set(d, d, spans[d]);
    }
    plan_.local_job().add_piece(piece, Access::none);
    if (const std::optional<LocalTile> tile = array_.find(piece.tile))
      array_.collect(*tile, piece.box, {0, 0, access}, uses);
  }

  PlanBuilder& plan_;
  const Geometry& array_;
  const Layout& layout_;
  int me_;
  List<Copy> copies_;
  List<std::pair<index_t, index_t>> order_;  ///< A leaf's number and that of a copy from it.
  List<char> written_;                       ///< By record.
};

}  // namespace hta::detail
