#pragma once

#include <hta/tensor.hpp>
#include <random>
#include <vector>

#include "dense.hpp"
#include "support/harness.hpp"

using hta::Index;
using hta::index_t;
using hta::Space;
template <int N>
using Tensor = hta::Tensor<double, N>;

inline const Space occ{{2, 1, 0}, {1, 1, 1}, {2, -1, 0}, {1, -1, 1}};
inline const Space virt{{2, 1, 0}, {1, 1, 0}, {1, 1, 1}, {2, -1, 0}, {1, -1, 0}, {1, -1, 1}};
inline const hta::TensorOptions closed_pairs{.antisymmetric = {{0, 1}, {2, 3}},
                                             .closed_shell = true};

inline dense::Tensor random_tensor(unsigned seed, const std::vector<Space>& spaces,
                                   const hta::TensorOptions& options = {}) {
  std::mt19937 random(seed);
  return dense::Tensor(spaces, options).randomize(random);
}

inline Space even_space(int blocks, index_t size) {
  return Space(std::vector<Space::Block>(blocks, {size}));
}
