#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "hta/core/function_ref.hpp"
#include "hta/plan/regions.hpp"

namespace hta::detail {

/// Chooses a band for a core's cache, and cuts its regions into inner tiles: parallelograms in
/// strips along the outermost axis, in which a few layers at a time go through all the statements.
class TimeTiles {
 public:
  /// The band is as many of `loops`, from the first, as it pays to take; perhaps none.
  TimeTiles(std::span<const TimedLoop> loops, int threads, index_t cache, index_t block)
      : cache_(cache), band_(loops, cache / 64, block), regions_(band_, threads) {
    const int most =
        regions_.statements() < 2 ? 0 : std::min(regions_.statements(), fitting_statements());
    // Equal bands, since a short one at the end would cost a whole trip through memory.
    const index_t all = band_.statements();
    const int count = most < 2 ? 0 : static_cast<int>(ceil_div(all, ceil_div(all, most)));
    const bool pays = count > 1 && band_.bytes(count) >= 2 * cache * threads;
    band_.keep(pays ? count : 0);
    if (pays) choose_piece();
  }

  TimeTiles(const TimeTiles&) = delete;
  TimeTiles& operator=(const TimeTiles&) = delete;

  const Band& band() const { return band_; }
  const Regions& regions() const { return regions_; }

  /// Visits the region's inner tiles in a valid order. A tile has a box, perhaps empty, of each
  /// step's target. The visitor sees the next tile too, which after the last is all empty.
  void for_each_tile(
      int region,
      FunctionRef<void(const List<AnyBox>& tile, const List<AnyBox>& next)> visit) const {
    const std::size_t count = band_.steps().size();
    List<index_t> cuts[max_dims];  // By tile, then by step.
    Point tiles;
    for (int k = 0; k < band_.dims(); ++k) {
      cuts[k] = cut_region(region, band_.axis(k));
      tiles[k] = static_cast<index_t>(cuts[k].size() / count) - 1;
    }
    // The outermost axis in memory advances fastest, along a strip.
    Point order;
    for (int k = 0; k < band_.dims(); ++k) order[k] = tiles[band_.dims() - 1 - k];
    List<AnyBox> tile(count, AnyBox{band_.dims()});
    List<AnyBox> next = tile;
    for_each_point(order, band_.dims(), [&](const Point& at) {
      for (std::size_t step = 0; step < count; ++step) {
        for (int k = 0; k < band_.dims(); ++k) {
          const index_t* cut = &cuts[k][at[band_.dims() - 1 - k] * count + step];
          next[step].begin[band_.axis(k)] = cut[0];
          next[step].end[band_.axis(k)] = cut[count];
        }
      }
      visit(tile, next);
      tile.swap(next);
    });
    visit(tile, List<AnyBox>(count, AnyBox{band_.dims()}));
  }

 private:
  const AnyBox& base_box() const { return band_.box(band_.base()); }

  /// An array's indices for each of the base's.
  double scale(int number, int d) const {
    return static_cast<double>(band_.array(number).layout().shape[d]) /
           static_cast<double>(band_.array(band_.base()).layout().shape[d]);
  }

  /// How far each step gets when all arrays are cut at the base's index `x`.
  List<index_t> reach(int d, index_t x) const {
    List<index_t> lines;
    for (int number = 0; number < band_.arrays(); ++number)
      lines.push_back(std::llround(static_cast<double>(x) * scale(number, d)));
    return band_.skew().reach(d, 1, lines, false);
  }

  /// The bytes of the first statements' arrays, for each element of the base.
  index_t point_bytes(int statements) const {
    return std::max<index_t>(band_.bytes(statements) / base_box().volume(), 1);
  }

  index_t strip_width(index_t bytes) const {
    return round_up(ceil_div(cache_, 64 * bytes), band_.block());
  }

  /// The elements of one layer of a strip, leaving out its width along the second axis.
  index_t row_length(index_t bytes) const {
    index_t length = base_box().extent(band_.inner());
    if (band_.cuts_rows()) length = std::min(length, strip_width(bytes));
    for (int k = 2; k < band_.dims() - 1; ++k) length *= base_box().extent(band_.axis(k));
    return length;
  }

  /// How many such rows the cache holds.
  index_t cached_rows(int statements) const {
    const index_t bytes = point_bytes(statements);
    return cache_ / (bytes * row_length(bytes));
  }

  /// Fills in `lags_`, and returns how many statements' layers fit the cache together.
  int fitting_statements() {
    const int d = band_.axis(0);
    const index_t middle = (base_box().begin[d] + base_box().end[d]) / 2;
    const List<index_t> positions = reach(d, middle);
    index_t lag = 0;
    for (std::size_t k = 0; k < positions.size(); ++k) {
      const SkewedStep& step = band_.steps()[k];
      if (step.statement == SkewedStep::wrap) continue;
      const SkewedOperand& target = step.operands[0];
      if (positions[k] > 0 && positions[k] < step.shape[d]) {
        const double at =
            static_cast<double>(positions[k] + target.first[d]) / scale(target.array, d);
        lag = std::max<index_t>(lag, middle - std::llround(at));
      }
      // In three dimensions a strip should be four times as wide as its skew.
      const index_t rows = band_.dims() == 1   ? 0
                           : band_.dims() == 2 ? 2 * lag
                                               : (lag + 2) * lag * 4;
      if (rows > cached_rows(step.statement + 1)) break;
      lags_.push_back(lag);
    }
    return static_cast<int>(lags_.size());
  }

  void choose_piece() {
    const index_t bytes = point_bytes(band_.statements());
    const index_t least = std::max<index_t>(cache_ / 8 / bytes, 1);
    piece_ = base_box().shape();
    if (band_.dims() == 1) return void(piece_[0] = round_up(least, band_.block()));
    index_t layer = row_length(bytes);
    if (band_.cuts_rows()) piece_[band_.inner()] = strip_width(bytes);
    if (band_.dims() > 2) {
      piece_[band_.axis(1)] =
          std::clamp<index_t>(cached_rows(band_.statements()) / (lags_[band_.statements() - 1] + 2),
                              1, piece_[band_.axis(1)]);
      layer *= piece_[band_.axis(1)];
    }
    piece_[band_.axis(0)] = std::max<index_t>(least / layer, 1);
  }

  /// For each tile along axis `d` and each step, where it starts; then where the last ends.
  List<index_t> cut_region(int region, int d) const {
    const std::size_t count = band_.steps().size();
    List<index_t> cuts;
    for (std::size_t k = 0; k < count; ++k) cuts.push_back(regions_.done(region, k).begin[d]);
    const AnyBox box = regions_.part(region, band_.base());
    for (index_t x = box.begin[d] + piece_[d]; x < box.end[d]; x += piece_[d]) {
      const List<index_t> positions = reach(d, x);
      for (std::size_t k = 0; k < count; ++k) {
        const AnyBox& all = regions_.done(region, k);
        cuts.push_back(std::max(std::min(positions[k], all.end[d]), all.begin[d]));
      }
    }
    for (std::size_t k = 0; k < count; ++k) cuts.push_back(regions_.done(region, k).end[d]);
    return cuts;
  }

  index_t cache_;
  Band band_;
  Regions regions_;
  List<index_t> lags_;  ///< By statement: how many layers behind the first one it may be.
  Point piece_;         ///< In the indices of the band's base.
};

}  // namespace hta::detail
