#pragma once

#include <array>
#include <cstdlib>
#include <hta/core/index.hpp>
#include <vector>

// The stencil operators as plain loops over a flat vector, straight from their definitions.

namespace reference {

using hta::Index;
using hta::index_t;

enum class Edge { fixed, periodic, mirror };

/// Visits the points of `shape` in row-major order.
template <int N, class Visit>
void for_each_index(const Index<N>& shape, Visit visit) {
  for (index_t flat = 0; flat < hta::detail::volume(shape); ++flat) {
    Index<N> point;
    index_t rest = flat;
    for (int d = N - 1; d >= 0; rest /= shape[d--]) point[d] = rest % shape[d];
    visit(point);
  }
}

template <int N>
Index<N> filled(index_t value) {
  Index<N> index;
  for (int d = 0; d < N; ++d) index[d] = value;
  return index;
}

/// Small integers without a pattern, so that sums are exact in any order.
template <int N>
int noise(const Index<N>& point, int seed) {
  index_t hash = seed;
  for (int d = 0; d < N; ++d) hash = (hash * 7919 + (point[d] + 3) * (point[d] + 101)) % 10007;
  return static_cast<int>(hash % 19) - 9;
}

template <class T, int N>
struct Grid {
  Index<N> shape;
  std::array<Edge, N> edges{};
  T outside{};
  std::vector<T> values{};

  T operator[](const Index<N>& point) const {
    index_t flat = 0;
    for (int d = 0; d < N; ++d) {
      index_t i = point[d];
      while (i < 0 || i >= shape[d]) {
        if (edges[d] == Edge::fixed) return outside;
        if (edges[d] == Edge::periodic) i += i < 0 ? shape[d] : -shape[d];
        if (edges[d] == Edge::mirror) i = i < 0 ? -1 - i : 2 * shape[d] - 1 - i;
      }
      flat = flat * shape[d] + i;
    }
    return values[flat];
  }
};

template <int N, class Function>
auto tabulate(const Index<N>& shape, Function function) {
  std::vector<decltype(function(shape))> values;
  for_each_index(shape, [&](const Index<N>& point) { values.push_back(function(point)); });
  return values;
}

/// The sum of weight * term(point + offset) over the 3^N offsets whose weight is not zero.
template <class T, int N, class Term>
T box_sum(const std::array<T, N + 1>& weights, const Index<N>& point, Term term) {
  T sum{};
  for_each_index(filled<N>(3), [&](Index<N> at) {
    int off_centre = 0;
    for (int d = 0; d < N; ++d) {
      off_centre += at[d] == 1 ? 0 : 1;
      at[d] += point[d] - 1;
    }
    if (weights[off_centre] != T{}) sum += weights[off_centre] * term(at);
  });
  return sum;
}

template <class T, int N>
T convolve(const std::array<T, N + 1>& weights, const Grid<T, N>& grid, const Index<N>& point) {
  return box_sum<T, N>(weights, point, [&](const Index<N>& at) { return grid[at]; });
}

template <class T, int N>
T coarsen(const std::array<T, N + 1>& weights, const Grid<T, N>& fine, Index<N> point) {
  for (int d = 0; d < N; ++d) point[d] = 2 * point[d] + 1;
  return convolve<T, N>(weights, fine, point);
}

/// The stencil over a fine grid that is zero wherever no coarse point lies.
template <class T, int N>
T refine(const std::array<T, N + 1>& weights, const Grid<T, N>& coarse, const Index<N>& point) {
  return box_sum<T, N>(weights, point, [&](Index<N> at) {
    for (int d = 0; d < N; ++d) {
      if (at[d] % 2 == 0) return T{};
      at[d] = (at[d] - 1) / 2;
    }
    return coarse[at];
  });
}

}  // namespace reference
