#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "hta/linalg/step.hpp"

namespace hta::detail {

/// The geometry of C += A B: which blocks meet, and on which ranks. Side 0 is A with C's rows,
/// side 1 the transpose of B with C's columns. A strip of C names C's tile first and its factor's
/// second; a strip of the summed axis names the tile of each side.
class Summa {
 public:
  [[gnu::noinline]] Summa(const MatrixView& c, const MatrixView& a, const MatrixView& b, Mask mask,
                          index_t deepest = max_depth)
      : target_(c),
        factors_{a, b.transposed()},
        mask_(mask),
        depths_(common_strips({a.leaves(1), b.leaves(0)}, deepest)) {}

  const MatrixView& target() const { return target_; }
  const MatrixView& factor(int side) const { return factors_[side]; }

  [[gnu::noinline]] const Strips& strips(int side) const {
    if (strips_[side].empty())
      strips_[side] = common_strips({target_.leaves(side), factors_[side].leaves(0)});
    return strips_[side];
  }

  /// Those in which this rank may own a block of C or of the factor, and perhaps others.
  [[gnu::noinline]] Strips own_strips(int side) const {
    if (!target_.is_contiguous(side) || !factors_[side].is_contiguous(0)) return strips(side);
    Strips found;
    for (const List<Part>& leaves : {target_.own_leaves(side), factors_[side].own_leaves(0)}) {
      for (const Part& leaf : leaves) {
        for (index_t at = leaf.begin; at < leaf.end; at = found.back().end) {
          const Part c = target_.leaf_at(side, at);
          const Part factor = factors_[side].leaf_at(0, at);
          found.push_back({{at, std::min(c.end, factor.end)}, {c.tile, factor.tile}});
        }
      }
    }
    std::ranges::sort(found, {}, &Strip::begin);
    found.erase(std::unique(found.begin(), found.end(),
                            [](const Strip& a, const Strip& b) { return a.begin == b.begin; }),
                found.end());
    return found;
  }

  const Strips& depths() const { return depths_; }
  /// Whether the first step writes every leaf of C in one piece.
  bool first_step_covers_target() const {
    return !depths_.empty() && !sparse() && strips(0).size() == target_.leaves(0).size() &&
           strips(1).size() == target_.leaves(1).size();
  }

  /// Whether few tasks read each block of this side. Packing all of them ahead would then save
  /// little work, and could copy the whole of a tall factor.
  bool read_by_few(int side) const {
    const std::size_t others = strips(1 - side).size();
    return others == 1 || strips(side).size() >= 16 * others;
  }

  Mask mask(const Strip& row, const Strip& column) const {
    return mask_.from(row.begin, column.begin);
  }

  int owner(const Strip& row, const Strip& column) const {
    return target_.owner(row.tiles[0], column.tiles[0]);
  }

  int factor_owner(int side, const Strip& strip, const Strip& depth) const {
    return factors_[side].owner(strip.tiles[1], depth.tiles[side]);
  }

  bool factor_present(int side, const Strip& strip, const Strip& depth) const {
    return factors_[side].present(strip.tiles[1], depth.tiles[side]);
  }

  bool contributes(const Strip& row, const Strip& column, const Strip& depth) const {
    return mask(row, column).touches(length(row), length(column)) &&
           factor_present(0, row, depth) && factor_present(1, column, depth);
  }

  /// The ranks whose blocks of C need this block of a factor. Empty also if this rank can be
  /// neither one of them nor the block's owner.
  [[gnu::noinline]] RankGroup readers(int side, const Strip& strip, const Strip& depth) const {
    RankGroup group;
    if (!target_.may_own(side, strip.tiles[0]) &&
        factor_owner(side, strip, depth) != target_.rank()) {
      return group;
    }
    if (mask_.keep == Mask::Keep::all && !sparse())
      group = target_.whole_line(side, strip.tiles[0]);
    if (!group.empty()) return group;
    if (witnesses_[1 - side].empty()) choose_witnesses(1 - side);
    for (const Strip& other : witnesses_[1 - side]) {
      const Strip& row = side == 0 ? strip : other;
      const Strip& column = side == 0 ? other : strip;
      if (contributes(row, column, depth)) group.add(owner(row, column));
    }
    return group;
  }

 private:
  bool sparse() const { return factors_[0].has_absent_tiles() || factors_[1].has_absent_tiles(); }

  /// On a grid, a rank's first and last strips tell whether it has work in a strip of the other
  /// side, under any mask.
  void choose_witnesses(int side) const {
    if (sparse() || !target_.on_grid()) {
      witnesses_[side] = strips(side);
      return;
    }
    std::map<index_t, std::pair<Strip, Strip>> ends;
    for (const Strip& strip : strips(side)) {
      const index_t place = target_.grid_place(side, strip.tiles[0]);
      ends.try_emplace(place, strip, strip).first->second.second = strip;
    }
    for (const auto& [place, pair] : ends) {
      witnesses_[side].push_back(pair.first);
      witnesses_[side].push_back(pair.second);
    }
  }

  MatrixView target_;
  MatrixView factors_[2];
  Mask mask_;
  Strips depths_;
  // These grow with the whole matrix, so they are made only when they are needed.
  mutable Strips strips_[2];
  mutable Strips witnesses_[2];
};

}  // namespace hta::detail
