#pragma once

#include <functional>
#include <vector>

#include "support/harness.hpp"

namespace test {

using hta::all, hta::from, hta::index_t, hta::range;
using Matrix = hta::HTA<double, 2>;
using Index2 = hta::Index<2>;
using In = hta::Tile<const double, 2>;
using Out = hta::Tile<double, 2>;
using Formula = std::function<double(index_t, index_t)>;

inline double label(index_t i, index_t j) { return static_cast<double>(100 * i + j); }

/// `label` in tiles of 3 x 2, or in a layout that differs from that in every way.
inline Matrix labelled(hta::Context& ctx, Index2 shape, bool other = false) {
  Matrix A = other ? Matrix(ctx, hta::Tiling<2>::by_count(shape, {2, 3}).split({2, 2}),
                            {.distribution = hta::cyclic(), .order = hta::column_major})
                   : Matrix(ctx, hta::Tiling<2>::by_size(shape, {3, 2}));
  hta::generate(A, [](Index2 i) { return label(i[0], i[1]); });
  return A;
}

inline bool holds(const hta::View<const double, 2>& A, const Formula& formula) {
  std::vector<double> expected;
  for (index_t i = 0; i < A.shape()[0]; ++i) {
    for (index_t j = 0; j < A.shape()[1]; ++j) expected.push_back(formula(i, j));
  }
  return hta::gather(A) == expected;
}

}  // namespace test
