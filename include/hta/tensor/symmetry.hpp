#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "hta/tensor/space.hpp"

namespace hta::detail {

inline constexpr int max_tensor_dims = 6;

/// One number per axis of a tensor; those past its rank are 0.
using AxisValues = std::array<int, max_tensor_dims>;
using AxisSets = std::vector<std::vector<int>>;

/// The identity x[i0, i1, ...] = sign x[i(axes[0]), i(axes[1]), ...], with every spin on the right
/// flipped if `flips`.
struct Symmetry {
  AxisValues axes{0, 1, 2, 3, 4, 5};
  int sign = 1;
  bool flips = false;
};

/// Every permutation within disjoint sets of axes, signed by its parity in the antisymmetric ones.
/// The identity is first.
inline std::vector<Symmetry> signed_permutations(const AxisSets& antisymmetric,
                                                 const AxisSets& symmetric = {}) {
  std::vector<Symmetry> group(1);
  for (const AxisSets* sets : {&antisymmetric, &symmetric}) {
    for (const std::vector<int>& set : *sets) {
      for (std::size_t last = 1; last < set.size(); ++last) {
        const std::size_t known = group.size();
        for (std::size_t k = 0; k < last * known; ++k) {
          Symmetry next = group[k % known];
          std::swap(next.axes[set[k / known]], next.axes[set[last]]);
          if (sets == &antisymmetric) next.sign = -next.sign;
          group.push_back(next);
        }
      }
    }
  }
  return group;
}

/// Every permutation of the first half of the axes, with the second half following it.
inline std::vector<Symmetry> pair_permutations(int dims) {
  const int half = dims / 2;
  std::vector<int> first(half);
  std::iota(first.begin(), first.end(), 0);
  std::vector<Symmetry> group = signed_permutations({}, {first});
  for (Symmetry& symmetry : group) {
    for (int d = 0; d < half; ++d) symmetry.axes[half + d] = half + symmetry.axes[d];
  }
  return group;
}

inline std::vector<Symmetry> declared_permutations(const TensorOptions& options, int dims) {
  return options.pair_symmetric ? pair_permutations(dims)
                                : signed_permutations(options.antisymmetric, options.symmetric);
}

/// Calls `visit` with every choice of one block from each space, in row-major order.
template <class Visit>
void for_each_block(const std::vector<Space>& spaces, const Visit& visit) {
  for (const Space& space : spaces) {
    if (space.blocks().empty()) return;
  }
  AxisValues block{};
  for (int d = 0; d >= 0;) {
    visit(block);
    d = static_cast<int>(spaces.size()) - 1;
    while (d >= 0 && ++block[d] == block_count(spaces[d])) block[d--] = 0;
  }
}

/// The spins of the two halves of the indices have equal sums, and the irreps XOR to 0.
inline bool conserves_spin_and_irrep(const std::vector<Space>& spaces, const AxisValues& block) {
  int spin = 0;
  int irrep = 0;
  for (std::size_t d = 0; d < spaces.size(); ++d) {
    const Space::Block& part = spaces[d].blocks()[block[d]];
    spin += d < spaces.size() / 2 ? part.spin : -part.spin;
    irrep ^= part.irrep;
  }
  return spin == 0 && irrep == 0;
}

/// `option` is "symmetric" or "antisymmetric".
inline void check_set(const char* option, const std::vector<Space>& spaces,
                      const std::vector<int>& set, AxisValues& uses) {
  const int dims = static_cast<int>(spaces.size());
  for (const int axis : set) {
    if (axis < 0 || axis >= dims) {
      fail('.', option, " names axis ", axis, " of a tensor with ", dims, " axes");
    }
    if (++uses[axis] > 1) fail('.', option, " names axis ", axis, " twice");
    if (spaces[axis] != spaces[set[0]]) {
      fail("axes ", set[0], " and ", axis, " cannot be ", option, ": their spaces differ");
    }
    if (has_spin(spaces[axis]) && (axis < dims / 2) != (set[0] < dims / 2)) {
      fail("axes ", set[0], " and ", axis, " cannot be ", option, ": they have spin and lie in ",
           "different halves of the indices");
    }
  }
}

inline void check_pairs(const std::vector<Space>& spaces, const TensorOptions& options) {
  const std::size_t half = spaces.size() / 2;
  if (spaces.size() % 2 != 0) fail(".pair_symmetric needs an even number of axes");
  if (!options.antisymmetric.empty() || !options.symmetric.empty()) {
    fail(".pair_symmetric cannot be combined with .symmetric or .antisymmetric");
  }
  for (std::size_t d = 0; d < spaces.size(); ++d) {
    if (spaces[d] == spaces[d / half * half]) continue;
    fail("axes ", d / half * half, " and ", d, " cannot be pair-symmetric: their spaces differ");
  }
}

inline void check_options(const std::vector<Space>& spaces, const TensorOptions& options) {
  AxisValues uses{};
  for (const auto& set : options.antisymmetric) check_set("antisymmetric", spaces, set, uses);
  for (const auto& set : options.symmetric) check_set("symmetric", spaces, set, uses);
  if (options.pair_symmetric) check_pairs(spaces, options);
  for (std::size_t d = 0; options.closed_shell && d < spaces.size(); ++d) {
    if (spin_twins(spaces[d]).size() != spaces[d].blocks().size()) {
      fail("a closed-shell tensor needs like blocks for both spins, which axis ", d, " lacks");
    }
  }
}

}  // namespace hta::detail
