#pragma once

#include <catch2/catch.hpp>
#include <hta/stencil/convolve_row.hpp>
#include <hta/stencil/transfer_row.hpp>
#include <limits>
#include <vector>

#include "reference.hpp"

namespace rows {

using hta::Index;
using hta::index_t;

/// The 3^(N-1) rows around one row of `length` points, with one more column at each end and
/// nothing else, so that AddressSanitizer sees a stray read. One value is infinite: multiplying it
/// by a zero weight would give a NaN, which equals nothing.
template <class T, int N>
struct Bundle {
  reference::Grid<T, N> grid{reference::filled<N>(3)};
  hta::detail::SourceRow<T, N> middle{};

  explicit Bundle(index_t length) {
    grid.shape[N - 1] = length + 2;
    grid.values = reference::tabulate(grid.shape, [](const Index<N>& point) {
      return static_cast<T>(reference::noise(point, 1));
    });
    grid.values[length * 37 % grid.values.size()] = std::numeric_limits<T>::infinity();
    middle.data = grid.values.data() + 1;
    index_t stride = length + 2;
    for (int d = N - 2; d >= 0; --d, stride *= 3) {
      middle.strides[d] = stride;
      middle.data += stride;
    }
  }
};

/// Runs `kernel(out, base)` without a base and then in place, and compares with `expected(i)`.
template <class T, class Kernel, class Expected>
bool agrees(index_t count, Kernel kernel, Expected expected) {
  std::vector<T> alone(count);
  std::vector<T> added(count, 100);
  kernel(alone.data(), nullptr);
  kernel(added.data(), added.data());
  for (index_t i = 0; i < count; ++i) {
    const T value = expected(i);
    if (alone[i] != value || added[i] != 100 + value) return false;
  }
  return true;
}

template <class T, int N, int Lanes>
void check_row(const std::array<T, N + 1>& weights, index_t length) {
  const Bundle<T, N> bundle(length);
  const auto stencil_at = [&](index_t i) {
    Index<N> point = reference::filled<N>(1);
    point[N - 1] = i + 1;
    return reference::convolve<T, N>(weights, bundle.grid, point);
  };
  const hta::detail::RowConvolver<T, N, Lanes> convolver(weights);
  CHECK(agrees<T>(
      length, [&](T* out, const T* base) { convolver(out, base, bundle.middle, length); },
      stencil_at));

  const hta::detail::RowCoarsener<T, N, Lanes> coarsener(weights);
  CHECK(agrees<T>(
      length / 2, [&](T* out, const T* base) { coarsener(out, base, bundle.middle, length / 2); },
      [&](index_t j) { return stencil_at(2 * j + 1); }));

  const hta::detail::RowRefiner<T, N, Lanes> refiner(weights);
  const int between = static_cast<int>(length % N);
  const index_t parity = length / N % 2;
  const index_t count = 2 * length - 1;
  CHECK(agrees<T>(
      count,
      [&](T* out, const T* base) { refiner(out, base, bundle.middle, between, parity, count); },
      [&](index_t i) {
        Index<N> point;
        for (int d = 0; d < N - 1; ++d) point[d] = d < between ? 2 : 3;
        point[N - 1] = 2 + parity + i;
        return reference::refine<T, N>(weights, bundle.grid, point);
      }));
}

/// Every pattern of zero weights, on rows around each multiple of the vector width.
template <class T, int N, int Lanes>
void check_width() {
  for (unsigned used = 0; used < 2U << N; ++used) {
    std::array<T, N + 1> weights{};
    for (int k = 0; k <= N; ++k)
      weights[k] = (used >> k & 1U) != 0 ? static_cast<T>(k * k + 2) : T{};
    for (const index_t length : {1, 2, 3, Lanes, Lanes + 1, 2 * Lanes, 3 * Lanes - 1, 4 * Lanes}) {
      INFO(N << " dimensions, " << Lanes << " lanes, weights " << used << ", length " << length);
      check_row<T, N, Lanes>(weights, length);
    }
    if (used + 1 == 2U << N) check_row<T, N, Lanes>(weights, 1031);
  }
}

TEST_CASE("row kernels match plain loops at every vector width") {
  check_width<double, 3, 1>();
  check_width<double, 3, 4>();
  check_width<double, 2, 2>();
  check_width<double, 2, 8>();
  check_width<float, 1, 4>();
  check_width<float, 1, 8>();
  check_width<float, 1, 16>();
  check_width<double, 4, 1>();
}

}  // namespace rows
