#pragma once

#include <algorithm>

#include "hta/plan/band.hpp"

namespace hta::detail {

/// The outer tiles of a band: trapezoids, one for each thread. Each is a region of the rank's
/// elements that shrinks with every step, on each side where it has a neighbour. They depend on
/// nothing but what came before the band.
class Regions {
 public:
  Regions(const Band& band, int threads) : band_(band) {
    if (band.statements() > 1 && divide(threads)) statements_ = shrink_all();
  }

  int count() const { return static_cast<int>(volume(grid_, band_.dims())); }
  /// How many of the band's statements lie mostly within them.
  int statements() const { return statements_; }

  /// What a region computes of a step, in its target's positions.
  const AnyBox& done(int region, std::size_t step) const { return done_[step * count() + region]; }

  /// The elements of an array that only this region uses.
  AnyBox part(int region, int number) const {
    AnyBox box = band_.box(number);
    for (int d = band_.dims() - 1; d >= 0; region /= static_cast<int>(grid_[d--])) {
      box.begin[d] = border(number, d, region % grid_[d]);
      box.end[d] = border(number, d, region % grid_[d] + 1);
    }
    return box;
  }

 private:
  /// Regions meet between leaves, since a leaf has one writer at a time.
  index_t border(int number, int d, index_t k) const {
    const AnyBox& box = band_.box(number);
    if (k == grid_[d] || box.empty()) return box.end[d];
    const index_t x = box.begin[d] + box.extent(d) * k / grid_[d];
    const Part leaf = band_.array(number).layout().axes[d].leaf_at(x);
    return x - leaf.begin <= leaf.end - x ? leaf.begin : leaf.end;
  }

  /// Gives each prime factor of `threads` to the axis whose regions are thickest. False if the
  /// leaves do not divide about evenly.
  bool divide(int threads) {
    for (int d = 0; d < band_.dims(); ++d) grid_[d] = 1;
    const auto thickness = [&](int d) {
      const index_t cells = band_.box(band_.base()).extent(d) / grid_[d];
      return d != band_.inner() ? cells : band_.cuts_rows() ? cells / band_.block() : -1;
    };
    for (index_t rest = threads; rest > 1;) {
      const index_t factor = largest_prime_factor(rest);
      int best = band_.axis(0);
      for (int k = 1; k < band_.dims(); ++k)
        best = thickness(band_.axis(k)) > thickness(best) ? band_.axis(k) : best;
      grid_[best] *= factor;
      rest /= factor;
    }
    const int target = band_.steps().back().operands[0].array;
    for (int region = 0; region < count(); ++region) {
      if (3 * part(region, target).volume() * count() > 4 * band_.box(target).volume())
        return false;
    }
    return true;
  }

  /// Finds what each region does of each step. Returns how many statements are mostly done so.
  int shrink_all() {
    done_ = List<AnyBox>(band_.steps().size() * count(), AnyBox{band_.dims()});
    for (int region = 0; region < count(); ++region) {
      for (int side = 0; side < 2 * band_.dims(); ++side)
        shrink(region, side / 2, side % 2 == 0 ? -1 : 1);
    }
    int most = 0;
    for (std::size_t k = 0; k < band_.steps().size(); ++k) {
      const SkewedStep& step = band_.steps()[k];
      index_t left = band_.own_part(step).volume();
      for (int region = 0; region < count(); ++region) {
        const AnyBox& box = done(region, k);
        if (box.extent(band_.inner()) < step.shape[band_.inner()] && band_.needs_whole_rows(step))
          return most;
        left -= box.volume();
      }
      if (5 * left > 2 * band_.box(step.operands[0].array).volume()) return most;
      most = std::max(most, step.statement + 1);
    }
    return most;
  }

  void shrink(int region, int d, int sign) {
    List<index_t> lines;
    for (int number = 0; number < band_.arrays(); ++number) {
      const Layout& layout = band_.array(number).layout();
      const AnyBox box = part(region, number);
      const index_t line = sign > 0 ? box.end[d] : box.begin[d];
      const bool open =
          line == (sign > 0 ? layout.shape[d] : 0) && box.extent(d) > 0 &&
          (layout.edges[d] == Edge::fixed || (d == band_.inner() && band_.wraps(number)));
      lines.push_back(open ? sign * Skew::far : line);
    }
    const List<index_t> positions = band_.skew().reach(d, sign, lines, true);
    for (std::size_t k = 0; k < positions.size(); ++k) {
      AnyBox& box = done_[k * count() + region];
      (sign > 0 ? box.end[d] : box.begin[d]) = positions[k];
    }
  }

  const Band& band_;
  Point grid_;
  List<AnyBox> done_;  ///< By step, then by region.
  int statements_ = 0;
};

}  // namespace hta::detail
