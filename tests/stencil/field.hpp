#pragma once

#include <array>
#include <hta/hta.hpp>

#include "reference.hpp"

namespace stencil_test {

using hta::Index;
using hta::index_t;
using hta::Tiling;
using reference::Edge;

/// An array of noise and its plain twin. Fixed boundaries hold 5.
template <int N, class T = double>
struct Field {
  reference::Grid<T, N> plain;
  hta::HTA<T, N> array;

  Field(hta::Context& ctx, const Tiling<N>& tiling, const std::array<Edge, N>& edges,
        const hta::Options<N>& options = {.overlap = 1}, int seed = 1)
      : plain{tiling.shape(), edges, static_cast<T>(5)},
        array(ctx, tiling, with_edges(options, edges)) {
    const auto value = [seed](Index<N> at) { return static_cast<T>(reference::noise(at, seed)); };
    plain.values = reference::tabulate(plain.shape, value);
    hta::generate(array, value);
  }

  static hta::Options<N> with_edges(hta::Options<N> options, const std::array<Edge, N>& edges) {
    for (int d = 0; d < N; ++d) {
      options.boundary[d] = edges[d] == Edge::fixed      ? hta::fixed(5)
                            : edges[d] == Edge::periodic ? hta::periodic
                                                         : hta::mirror;
    }
    return options;
  }
};

/// Whether each element of an array or expression is `expected(index)`.
template <class E, class Expected>
bool holds(const E& value, Expected expected) {
  return hta::gather(value) == reference::tabulate(value.shape(), expected);
}

template <int N>
Index<N> plus(Index<N> a, const Index<N>& b) {
  for (int d = 0; d < N; ++d) a[d] += b[d];
  return a;
}

}  // namespace stencil_test
