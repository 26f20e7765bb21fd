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
  explicit MatrixEntries(const Class& problem) : problem_(problem), terms_(problem.n) {
    npb::Random random(/*drawn=*/1);
    const double ratio = std::pow(rcond, 1.0 / static_cast<double>(problem.n));
    double scale = 1;
    for (hta::index_t i = 0; i < problem.n; ++i, scale *= ratio) {
      w_.push_back(draw_vector(i, random));
      for (const auto& [row, value] : w_[i]) terms_[row].push_back({i, scale * value});
    }
  }

  std::vector<hta::Triplet<double>> operator()(hta::Box<2> tile) const {
    std::vector<hta::Triplet<double>> entries;
    for (hta::index_t row = tile.begin[0]; row < tile.end[0]; ++row) {
      const auto add = [&](hta::index_t column, double value) {
        if (column >= tile.begin[1] && column < tile.end[1])
          entries.push_back({row, column, value});
      };
      for (const auto& [i, factor] : terms_[row]) {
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
  std::vector<SparseVector> w_;
  std::vector<SparseVector> terms_;  // of each row: i and s_i w_i(row)
};

}  // namespace cg
