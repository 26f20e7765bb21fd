#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "hta/core/function_ref.hpp"
#include "hta/plan/leaf_loop.hpp"
#include "hta/plan/skew.hpp"

namespace hta::detail {

/// A statement that can be tiled in time: it writes a box of an array, and reads boxes of others.
struct TimedLoop {
  const Selection* target;
  const List<Source>* sources;
};

/// Tiles a band of statements in time, on one rank.
///
/// The outer tiles are trapezoids, one for each thread: a region of the rank's elements that
/// shrinks with every statement, on each side where it has a neighbour. They depend on nothing but
/// what came before the band. The inner tiles are parallelograms that fit a core's cache: strips
/// along the outermost axis, in which a few layers at a time go through all the statements.
class TimeTiles {
 public:
  /// The band is as many of `loops`, from the first, as it pays to take; perhaps none.
  TimeTiles(std::span<const TimedLoop> loops, int threads, index_t cache, index_t block)
      : layout_(loops[0].target->layout()),
        dims_(layout_.dims),
        inner_(layout_.inner()),
        cache_(cache),
        block_(block),
        skew_(inner_, block) {
    loops = loops.first(of_one_grid(loops));
    base_ = largest(loops[0]);
    base_box_ = base_->local_box();
    if (loops.size() < 2 || base_box_.empty()) return;
    cuts_rows_ = dims_ == 1 || base_box_.extent(inner_) * base_->element() > cache / 64;
    while (statements_ < std::ssize(loops) && add(loops[statements_])) ++statements_;
    if (statements_ < 2 || !divide(threads)) {
      statements_ = 0;
      return;
    }
    const int most = std::min(fitting_statements(), shrink_regions());
    // Equal bands, since a short one at the end would cost a whole trip through memory.
    statements_ =
        most < 2 ? 0 : static_cast<int>(ceil_div(statements_, ceil_div(statements_, most)));
    if (statements_ < 2 || point_bytes(statements_) * base_box_.volume() < 2 * cache * regions()) {
      statements_ = 0;
      return;
    }
    while (skew_.steps.back().statement >= statements_ ||
           skew_.steps.back().statement == SkewedStep::wrap) {
      skew_.steps.pop_back();
    }
    choose_piece();
  }

  int statements() const { return statements_; }
  int regions() const { return static_cast<int>(volume(grid_, dims_)); }
  const List<SkewedStep>& steps() const { return skew_.steps; }
  const Geometry& array(int number) const { return *skew_.arrays[number]; }

  /// What a region computes of a step, in its target's positions.
  const AnyBox& done(int region, std::size_t step) const {
    return done_[step * regions() + region];
  }

  /// The elements of an array that only this region uses.
  AnyBox region_box(int region, int number) const {
    AnyBox box = boxes_[number];
    for (int d = dims_ - 1; d >= 0; region /= static_cast<int>(grid_[d--])) {
      box.begin[d] = border(number, d, region % grid_[d]);
      box.end[d] = border(number, d, region % grid_[d] + 1);
    }
    return box;
  }

  /// The positions along axis `d` at which a step's boxes must be cut: where an operand goes on in
  /// another tile, and where a leaf ends within a block.
  List<index_t> breaks(const SkewedStep& step, int d) const {
    List<index_t> result;
    const auto add = [&](index_t x) {
      const index_t* at = std::lower_bound(result.begin(), result.end(), x);
      if (at == result.end() || *at != x) result.insert(at - result.begin(), x);
    };
    for (const SkewedOperand& operand : step.operands) for_each_tile_end(step, operand, d, add);
    if (d != inner_ || step.statement == SkewedStep::wrap) return result;
    const AnyBox box = own_part(step);
    for (index_t x = box.begin[d]; x < box.end[d];) {
      const Part leaf = step.leaves.at(x);
      x = leaf.end;
      if ((leaf.end - leaf.begin) % block_ != 0) add(x);
    }
    return result;
  }

  /// Visits the region's inner tiles in a valid order. A tile has a box, perhaps empty, of each
  /// step's target. The visitor sees the next tile too, which after the last is all empty.
  void for_each_tile(
      int region,
      FunctionRef<void(const List<AnyBox>& tile, const List<AnyBox>& next)> visit) const {
    const std::size_t count = steps().size();
    List<index_t> cuts[max_dims];  // By tile, then by step.
    Point tiles;
    for (int k = 0; k < dims_; ++k) {
      cuts[k] = cut_region(region, axis(k));
      tiles[k] = static_cast<index_t>(cuts[k].size() / count) - 1;
    }
    // The outermost axis in memory advances fastest, along a strip.
    Point order;
    for (int k = 0; k < dims_; ++k) order[k] = tiles[dims_ - 1 - k];
    List<AnyBox> tile(count, AnyBox{dims_});
    List<AnyBox> next = tile;
    for_each_point(order, dims_, [&](const Point& at) {
      for (std::size_t step = 0; step < count; ++step) {
        for (int k = 0; k < dims_; ++k) {
          const index_t* cut = &cuts[k][at[dims_ - 1 - k] * count + step];
          next[step].begin[axis(k)] = cut[0];
          next[step].end[axis(k)] = cut[count];
        }
      }
      visit(tile, next);
      tile.swap(next);
    });
    visit(tile, List<AnyBox>(count, AnyBox{dims_}));
  }

 private:
  /// The k-th axis from the outermost in memory.
  int axis(int k) const { return layout_.column_major ? dims_ - 1 - k : k; }

  static index_t elements(const Geometry& array) { return array.layout().whole().volume(); }

  static const Geometry* largest(const TimedLoop& loop) {
    const Geometry* best = loop.target->array().get();
    for (const Source& source : *loop.sources) {
      if (elements(*source.view.array()) > elements(*best)) best = source.view.array().get();
    }
    return best;
  }

  /// A level of multigrid is one band, with the transfers to and from the next coarser.
  std::size_t of_one_grid(std::span<const TimedLoop> loops) const {
    const index_t grid = elements(*largest(loops[0]));
    std::size_t count = 1;
    for (; count < loops.size(); ++count) {
      const index_t next = elements(*largest(loops[count]));
      const Layout& layout = loops[count].target->layout();
      if (layout.dims != dims_ || layout.inner() != inner_) break;
      if (3 * next < 2 * grid || 3 * grid < 2 * next) break;
    }
    return count;
  }

  SkewedOperand operand(const Selection& view, const Footprint& footprint) {
    const Geometry* array = view.array().get();
    List<const Geometry*>& arrays = skew_.arrays;
    const auto number = std::find(arrays.begin(), arrays.end(), array) - arrays.begin();
    if (number == std::ssize(arrays)) {
      arrays.push_back(array);
      boxes_.push_back(array->local_box());
      first_use_.push_back(statements_);
      wrapped_.push_back(0);
    }
    return {static_cast<int>(number), view.mapping().locate({}), footprint};
  }

  /// Whether the band refreshes the shadows at the ends of the array's rows itself, so that its
  /// regions need not shrink there.
  bool wraps(int number) const {
    const Layout& layout = array(number).layout();
    return !cuts_rows_ && layout.edges[inner_] != Edge::fixed &&
           boxes_[number].extent(inner_) == layout.shape[inner_] &&
           layout.shadow[inner_] <= layout.shape[inner_];
  }

  bool reads_around(const SkewedOperand& each) const {
    return each.footprint[inner_].leaves_core() && wraps(each.array);
  }

  bool add(const TimedLoop& loop) {
    const Selection& target = *loop.target;
    SkewedStep step{statements_,
                    target.mapping().shape,
                    {},
                    view_leaves(target.layout(), target.mapping(), inner_)};
    step.operands.push_back(operand(target, Footprint{}));
    for (const Source& source : *loop.sources)
      step.operands.push_back(operand(source.view, source.footprint));
    bool fits = true;
    for (const SkewedOperand& each : step.operands) {
      if (boxes_[each.array].empty()) return false;
      for_each_tile_end(step, each, inner_,
                        [&](index_t x) { fits = fits && skew_.whole_blocks(step, 1, x) == x; });
    }
    if (!fits) return false;
    for (const SkewedOperand& each : step.operands) {
      if (!reads_around(each) || std::exchange(wrapped_[each.array], 1) != 0) continue;
      skew_.steps.push_back(
          {SkewedStep::wrap, array(each.array).layout().shape, {SkewedOperand{each.array, {}}}});
    }
    wrapped_[step.operands[0].array] = 0;
    skew_.steps.push_back(std::move(step));
    return true;
  }

  /// Visits the positions within a step at which an operand goes on in another of this rank's
  /// tiles.
  void for_each_tile_end(const SkewedStep& step, const SkewedOperand& each, int d,
                         FunctionRef<void(index_t)> visit) const {
    const Layout& layout = array(each.array).layout();
    const Share share = layout.share(d, array(each.array).rank());
    for (index_t k = 1; k < share.count && !array(each.array).joined(); ++k) {
      const index_t x = layout.axes[d].tile(share.first + k).begin - each.first[d];
      if (x > 0 && x < step.shape[d]) visit(x);
    }
  }

  /// The positions of a step that this rank computes.
  AnyBox own_part(const SkewedStep& step) const {
    const SkewedOperand& target = step.operands[0];
    AnyBox box = boxes_[target.array];
    for (int d = 0; d < dims_; ++d) {
      box.begin[d] = std::max<index_t>(box.begin[d] - target.first[d], 0);
      box.end[d] = std::min(box.end[d] - target.first[d], step.shape[d]);
    }
    return box;
  }

  /// Regions meet between leaves, since a leaf has one writer at a time.
  index_t border(int number, int d, index_t part) const {
    const AnyBox& box = boxes_[number];
    if (part == grid_[d] || box.empty()) return box.end[d];
    const index_t x = box.begin[d] + box.extent(d) * part / grid_[d];
    const Part leaf = array(number).layout().axes[d].leaf_at(x);
    return x - leaf.begin <= leaf.end - x ? leaf.begin : leaf.end;
  }

  /// Gives each prime factor of `threads` to the axis whose regions are thickest. False if the
  /// leaves do not divide about evenly.
  bool divide(int threads) {
    for (int d = 0; d < dims_; ++d) grid_[d] = 1;
    const auto thickness = [&](int d) {
      const index_t cells = base_box_.extent(d) / grid_[d];
      return d != inner_ ? cells : cuts_rows_ ? cells / block_ : -1;
    };
    for (index_t rest = threads; rest > 1;) {
      const index_t factor = largest_prime_factor(rest);
      int best = axis(0);
      for (int k = 1; k < dims_; ++k) best = thickness(axis(k)) > thickness(best) ? axis(k) : best;
      grid_[best] *= factor;
      rest /= factor;
    }
    const int target = steps().back().operands[0].array;
    for (int region = 0; region < regions(); ++region) {
      if (3 * region_box(region, target).volume() * regions() > 4 * boxes_[target].volume())
        return false;
    }
    return true;
  }

  /// One end of a row that wraps is as good as adjacent to the other.
  bool needs_whole_rows(const SkewedStep& step) const {
    const auto reads_around = [&](const SkewedOperand& each) { return this->reads_around(each); };
    return step.statement == SkewedStep::wrap || std::ranges::any_of(step.operands, reads_around);
  }

  /// Finds what each region does of each step. Returns how many statements are mostly done so.
  int shrink_regions() {
    done_ = List<AnyBox>(steps().size() * regions(), AnyBox{dims_});
    for (int region = 0; region < regions(); ++region) {
      for (int side = 0; side < 2 * dims_; ++side) shrink(region, side / 2, side % 2 == 0 ? -1 : 1);
    }
    int count = 0;
    for (std::size_t k = 0; k < steps().size(); ++k) {
      const SkewedStep& step = steps()[k];
      index_t left = own_part(step).volume();
      for (int region = 0; region < regions(); ++region) {
        const AnyBox& box = done(region, k);
        if (box.extent(inner_) < step.shape[inner_] && needs_whole_rows(step)) return count;
        left -= box.volume();
      }
      if (5 * left > 2 * boxes_[step.operands[0].array].volume()) return count;
      count = std::max(count, step.statement + 1);
    }
    return count;
  }

  void shrink(int region, int d, int sign) {
    List<index_t> lines;
    for (int number = 0; number < std::ssize(boxes_); ++number) {
      const Layout& layout = array(number).layout();
      const AnyBox box = region_box(region, number);
      const index_t line = sign > 0 ? box.end[d] : box.begin[d];
      const bool open = line == (sign > 0 ? layout.shape[d] : 0) && box.extent(d) > 0 &&
                        (layout.edges[d] == Edge::fixed || (d == inner_ && wraps(number)));
      lines.push_back(open ? sign * Skew::far : line);
    }
    const List<index_t> positions = skew_.reach(d, sign, lines, true);
    for (std::size_t k = 0; k < positions.size(); ++k) {
      AnyBox& box = done_[k * regions() + region];
      (sign > 0 ? box.end[d] : box.begin[d]) = positions[k];
    }
  }

  /// An array's indices for each of the base's.
  double scale(int number, int d) const {
    return static_cast<double>(array(number).layout().shape[d]) /
           static_cast<double>(base_->layout().shape[d]);
  }

  /// How far each step gets when all arrays are cut at the base's index `x`.
  List<index_t> reach(int d, index_t x) const {
    List<index_t> lines;
    for (int number = 0; number < std::ssize(boxes_); ++number)
      lines.push_back(std::llround(static_cast<double>(x) * scale(number, d)));
    return skew_.reach(d, 1, lines, false);
  }

  /// The bytes of the first statements' arrays, for each element of the base.
  index_t point_bytes(int statements) const {
    index_t bytes = 0;
    for (int number = 0; number < std::ssize(boxes_) && first_use_[number] < statements; ++number)
      bytes += array(number).bytes();
    return std::max<index_t>(bytes / base_box_.volume(), 1);
  }

  index_t strip_width(index_t bytes) const {
    return round_up(ceil_div(cache_, 64 * bytes), block_);
  }

  /// The elements of one layer of a strip, leaving out its width along the second axis.
  index_t row_length(index_t bytes) const {
    index_t length = base_box_.extent(inner_);
    if (cuts_rows_) length = std::min(length, strip_width(bytes));
    for (int k = 2; k < dims_ - 1; ++k) length *= base_box_.extent(axis(k));
    return length;
  }

  /// How many such rows the cache holds.
  index_t cached_rows(int statements) const {
    const index_t bytes = point_bytes(statements);
    return cache_ / (bytes * row_length(bytes));
  }

  /// Fills in `lags_`, and returns how many statements' layers fit the cache together.
  int fitting_statements() {
    const int d = axis(0);
    const index_t middle = (base_box_.begin[d] + base_box_.end[d]) / 2;
    const List<index_t> positions = reach(d, middle);
    index_t lag = 0;
    for (std::size_t k = 0; k < positions.size(); ++k) {
      const SkewedStep& step = steps()[k];
      if (step.statement == SkewedStep::wrap) continue;
      const SkewedOperand& target = step.operands[0];
      if (positions[k] > 0 && positions[k] < step.shape[d]) {
        const double at =
            static_cast<double>(positions[k] + target.first[d]) / scale(target.array, d);
        lag = std::max<index_t>(lag, middle - std::llround(at));
      }
      // In three dimensions a strip should be four times as wide as its skew.
      const index_t rows = dims_ == 1 ? 0 : dims_ == 2 ? 2 * lag : (lag + 2) * lag * 4;
      if (rows > cached_rows(step.statement + 1)) break;
      lags_.push_back(lag);
    }
    return static_cast<int>(lags_.size());
  }

  void choose_piece() {
    const index_t bytes = point_bytes(statements_);
    const index_t least = std::max<index_t>(cache_ / 8 / bytes, 1);
    piece_ = base_box_.shape();
    if (dims_ == 1) return void(piece_[0] = round_up(least, block_));
    index_t layer = row_length(bytes);
    if (cuts_rows_) piece_[inner_] = strip_width(bytes);
    if (dims_ > 2) {
      piece_[axis(1)] = std::clamp<index_t>(cached_rows(statements_) / (lags_[statements_ - 1] + 2),
                                            1, piece_[axis(1)]);
      layer *= piece_[axis(1)];
    }
    piece_[axis(0)] = std::max<index_t>(least / layer, 1);
  }

  /// For each tile along axis `d` and each step, where it starts; then where the last ends.
  List<index_t> cut_region(int region, int d) const {
    const std::size_t count = steps().size();
    List<index_t> cuts;
    for (std::size_t k = 0; k < count; ++k) cuts.push_back(done(region, k).begin[d]);
    const auto base = std::find(skew_.arrays.begin(), skew_.arrays.end(), base_);
    const AnyBox box = region_box(region, static_cast<int>(base - skew_.arrays.begin()));
    for (index_t x = box.begin[d] + piece_[d]; x < box.end[d]; x += piece_[d]) {
      const List<index_t> positions = reach(d, x);
      for (std::size_t k = 0; k < count; ++k) {
        const AnyBox& all = done(region, k);
        cuts.push_back(std::max(std::min(positions[k], all.end[d]), all.begin[d]));
      }
    }
    for (std::size_t k = 0; k < count; ++k) cuts.push_back(done(region, k).end[d]);
    return cuts;
  }

  const Layout& layout_;
  int dims_;
  int inner_;
  index_t cache_;
  index_t block_;
  Skew skew_;
  /// The largest array, in whose indices the tiles are laid out.
  const Geometry* base_ = nullptr;
  AnyBox base_box_;
  bool cuts_rows_ = false;
  int statements_ = 0;
  // By array.
  List<AnyBox> boxes_;
  List<int> first_use_;
  List<char> wrapped_;  ///< Since it was last written.
  Point grid_;          ///< Of regions.
  List<AnyBox> done_;   ///< By step, then by region.
  List<index_t> lags_;  ///< By statement: how many layers behind the first one it may be.
  Point piece_;
};

}  // namespace hta::detail
