#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <hta/sparse.hpp>
#include <utility>
#include <vector>

#include "npb/cg/classes.hpp"
#include "npb/common/random.hpp"

namespace cg {

using hta::index_t;

/// NPB's matrix: the sum over i of s_i w_i w_i^T, plus (rcond - shift) I, for random sparse vectors
/// w_i and s_i = rcond^(i / n). A part has the vectors that start in one stretch of the random
/// stream.
class MatrixParts {
 public:
  /// How many draws a vector takes depends on their values, so each part guesses where its first
  /// one starts, and is corrected by the part before. Wrong starts soon fall in with right ones.
  MatrixParts(hta::Context& ctx, const Class& problem)
      : problem_(problem), starts_(5 * problem.nonzeros * range_ / (2 * stretch) + 2) {
    for (index_t k = 0; k <= count(); ++k) starts_[k].draw = k * stretch;
    hta::HTA<Place, 1> ends(ctx, hta::Tiling<1>::by_size({count()}, {1}));
    for (bool settled = false; !std::exchange(settled, true);) {
      hta::generate(ends, [&](hta::Index<1> k) { return walk(k[0], [](index_t, Vector&) {}); });
      const std::vector<Place> found = hta::gather(ends);
      for (index_t k = 1; k <= count(); ++k) {
        settled = std::exchange(starts_[k].draw, found[k - 1].draw) == found[k - 1].draw && settled;
        starts_[k].vector = starts_[k - 1].vector + found[k - 1].vector;
      }
    }
  }

  index_t count() const { return std::ssize(starts_) - 1; }

  std::vector<hta::Triplet<double>> operator()(index_t part) const {
    std::vector<hta::Triplet<double>> entries;
    walk(part, [&](index_t number, Vector& w) {
      const index_t i = starts_[part].vector + number;
      if (i >= problem_.n) return;
      std::erase_if(w, [i](const Element& element) { return element.index == i; });
      w.push_back({i, 0.5});
      const double scale =
          std::pow(rcond, static_cast<double>(i) / static_cast<double>(problem_.n));
      for (const auto& [row, x] : w) {
        for (const auto& [column, y] : w) entries.emplace_back(row, column, scale * x * y);
      }
      entries.emplace_back(i, i, rcond - problem_.shift);
    });
    return entries;
  }

 private:
  static constexpr double rcond = 0.1;
  static constexpr index_t stretch = 16384;

  struct Element {
    index_t index;
    double value;
  };
  using Vector = std::vector<Element>;

  struct Place {
    index_t draw = 0;
    index_t vector = 0;
  };

  /// Visits a part's vectors. Returns the draw after them, and their number.
  template <class Visit>
  Place walk(index_t part, Visit visit) const {
    Place at{starts_[part].draw};
    npb::Random random(1 + at.draw);
    for (Vector w; at.draw < (part + 1) * stretch; visit(at.vector++, w)) {
      for (w.clear(); std::ssize(w) < problem_.nonzeros; at.draw += 2) {
        const double value = random.next();
        const auto index = static_cast<index_t>(static_cast<double>(range_) * random.next());
        const bool taken = std::ranges::find(w, index, &Element::index) != w.end();
        if (index < problem_.n && !taken) w.push_back({index, value});
      }
    }
    return at;
  }

  Class problem_;
  index_t range_ = static_cast<index_t>(std::bit_ceil(static_cast<std::uint64_t>(problem_.n)));
  std::vector<Place>
      starts_;  // The parts have a quarter more draws than the vectors are expected to take.
};

/// In the library's own tiles, unless a `tile` is given.
inline hta::SparseHTA<double> matrix(hta::Context& ctx, const Class& problem, index_t tile) {
  const MatrixParts parts(ctx, problem);
  const hta::Index<2> shape{problem.n, problem.n};
  if (tile == 0) return hta::assemble_parts<double>(ctx, shape, parts.count(), parts);
  return hta::assemble_parts<double>(ctx, hta::Tiling<2>::by_size(shape, {tile, tile}),
                                     parts.count(), parts);
}

}  // namespace cg
