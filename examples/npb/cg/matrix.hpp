#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <hta/sparse.hpp>
#include <vector>

#include "npb/cg/classes.hpp"
#include "npb/common/random.hpp"

namespace cg {

/// NPB's matrix, tile by tile: the sum over i of s_i w_i w_i^T, plus (rcond - shift) I, for random
/// sparse vectors w_i and s_i = rcond^(i / n).
class MatrixEntries {
 public:
  explicit MatrixEntries(const Class& problem)
      : MatrixEntries(problem, {{}, {problem.n, problem.n}}) {}

  /// Draws all the vectors, since their stream cannot skip, and keeps what `part` needs of them.
  MatrixEntries(const Class& problem, const hta::Box<2>& part)
      : problem_(problem), top_(part.begin[0]), terms_(part.end[0] - top_) {
    npb::Random random(/*drawn=*/1);
    const double ratio = std::pow(rcond, 1.0 / static_cast<double>(problem.n));
    double scale = 1;
    for (hta::index_t i = 0; i < problem.n; ++i, scale *= ratio) {
      const SparseVector w = draw_vector(i, random);
      if (std::ranges::none_of(w, [&](const Element& x) { return has(part, 1, x.index); }))
        continue;
      bool needed = false;
      for (const auto& [row, value] : w) {
        if (!has(part, 0, row)) continue;
        terms_[row - top_].push_back({std::ssize(w_), scale * value});
        needed = true;
      }
      if (needed) w_.push_back(w);
    }
  }

  std::vector<hta::Triplet<double>> operator()(hta::Box<2> tile) const {
    std::vector<hta::Triplet<double>> entries;
    for (hta::index_t row = tile.begin[0]; row < tile.end[0]; ++row) {
      const auto add = [&](hta::index_t column, double value) {
        if (has(tile, 1, column)) entries.push_back({row, column, value});
      };
      for (const auto& [i, factor] : terms_[row - top_]) {
        for (const auto& [column, value] : w_[i]) add(column, factor * value);
      }
      add(row, rcond - problem_.shift);
    }
    return entries;
  }

 private:
  static constexpr double rcond = 0.1;

  struct Element {
    hta::index_t index;
    double value;
  };
  using SparseVector = std::vector<Element>;

  static bool has(const hta::Box<2>& box, int axis, hta::index_t index) {
    return index >= box.begin[axis] && index < box.end[axis];
  }

  SparseVector draw_vector(hta::index_t i, npb::Random& random) const {
    const auto range = static_cast<double>(std::bit_ceil(static_cast<std::uint64_t>(problem_.n)));
    SparseVector w;
    while (std::ssize(w) < problem_.nonzeros) {
      const double value = random.next();
      const auto index = static_cast<hta::index_t>(range * random.next());
      const bool taken = std::ranges::find(w, index, &Element::index) != w.end();
      if (index < problem_.n && !taken) w.push_back({index, value});
    }
    std::erase_if(w, [i](const Element& element) { return element.index == i; });
    w.push_back({i, 0.5});
    return w;
  }

  Class problem_;
  hta::index_t top_;
  std::vector<SparseVector> w_;
  std::vector<SparseVector> terms_;  // of each row: where w_i is kept, and s_i w_i(row)
};

/// A rank with few tiles draws the vectors again for each, and so holds only its share of them.
inline hta::SparseHTA<double> matrix(hta::Context& ctx, const Class& problem,
                                     const hta::Tiling<2>& tiling, const hta::Options<2>& options) {
  if (tiling.tiles()[0] * tiling.tiles()[1] > hta::index_t{16} * ctx.ranks()) {
    return hta::assemble<double>(ctx, tiling, MatrixEntries(problem), options);
  }
  const auto entries = [&](hta::Box<2> leaf) { return MatrixEntries(problem, leaf)(leaf); };
  return hta::assemble<double>(ctx, tiling, entries, options);
}

}  // namespace cg
