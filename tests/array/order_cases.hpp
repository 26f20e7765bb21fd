#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "support/harness.hpp"

namespace order_test {

using hta::Index, hta::index_t;

TEST_CASE("axes lie in memory in any order") {
  hta::Context ctx(hta::serial_executor());
  CHECK((hta::nested({0, 1, 2}) == hta::row_major && hta::nested({1, 0}) == hta::column_major));
  std::vector<index_t> axes{0, 1, 2, 3};
  do {
    const hta::HTA<double, 4> A(ctx, {2, 3, 4, 5}, {.order = hta::nested(axes)});
    const auto check = [&](hta::Tile<const double, 4> tile) {
      for (index_t k = 3, size = 1; k >= 0; --k) {
        const auto d = static_cast<int>(axes[k]);
        EXPECT(tile.stride(d) == size);
        size *= tile.extent(d);
      }
    };
    hta::hmap(check, hta::in(A));
    hta::hmap(check, hta::in(hta::eval(A.slice(hta::all, hta::from(1), hta::all, hta::all))));
  } while (std::next_permutation(axes.begin(), axes.end()));
  EXPECT_ERROR("each axis once", hta::nested({0, 2, 2}));
  EXPECT_ERROR("4 axes", hta::HTA<double, 4>(ctx, {1, 1, 1, 1}, {.order = hta::nested({1, 0, 2})}));
  test::check_expectations();
}

/// Small integers, with a gap after each row.
struct Filled {
  std::vector<double> memory;
  hta::Tile<double, 3> tile{nullptr, {}, {}, {}};

  Filled(const Index<3>& shape, const std::vector<int>& order, index_t gap) {
    Index<3> strides;
    index_t size = 1;
    for (int k = 2; k >= 0; --k) {
      strides[order[k]] = size;
      size = size * shape[order[k]] + (k == 2 ? gap : 0);
    }
    for (index_t k = 0; k < size; ++k) memory.push_back(static_cast<double>(k * k % 11 - 5));
    tile = {memory.data(), shape, strides, {}};
  }
};

TEST_CASE("a product along an axis of a tile matches plain loops") {
  std::vector<int> order{0, 1, 2};
  do {
    for (int trial = 0; trial < 36; ++trial) {
      const int axis = trial % 3;
      Index<3> shape = std::vector<Index<3>>{{7, 37, 13}, {1, 8, 2}, {3, 0, 5}}[trial / 3 % 3];
      Filled out(shape, order, trial % 2), expected(shape, order, trial % 2);
      const index_t rows = std::exchange(shape[axis], trial % 5);
      const Filled in(shape, trial < 27 ? order : std::vector{2, 0, 1}, 0);
      const Filled weights({1, rows, shape[axis]},
                           trial % 4 < 3 ? std::vector{0, 2, 1} : std::vector{0, 1, 2}, 1);
      const hta::Tile<const double, 2> matrix(weights.memory.data(), {rows, shape[axis]},
                                              {weights.tile.stride(1), weights.tile.stride(2)}, {});
      hta::multiply_along(axis, out.tile, matrix, in.tile);
      hta::multiply_add_along(axis, out.tile, matrix, in.tile, 2);
      const Index<3> extents{out.tile.extent(0), out.tile.extent(1), out.tile.extent(2)};
      for (index_t k = 0; k < extents[0] * extents[1] * extents[2]; ++k) {
        const Index<3> at{k / extents[2] / extents[1], k / extents[2] % extents[1], k % extents[2]};
        expected.tile(at) = 0;
        Index<3> from = at;
        for (from[axis] = 0; from[axis] < shape[axis]; ++from[axis])
          expected.tile(at) += 3 * matrix(at[axis], from[axis]) * in.tile(from);
      }
      CHECK(out.memory == expected.memory);
      CHECK_THROWS_AS(hta::multiply_along(3, out.tile, matrix, in.tile), hta::Error);
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

}  // namespace order_test
