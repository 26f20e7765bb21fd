#pragma once

#include <initializer_list>
#include <vector>

#include "hta/core/error.hpp"

namespace hta {

/// The blocks along one kind of tensor index, in index order.
class Space {
 public:
  struct Block {
    index_t size = 0;
    int spin = 0;   ///< +1, -1, or 0 for an index without spin.
    int irrep = 0;  ///< Irreps multiply by XOR; 0 is the totally symmetric one.

    friend bool operator==(const Block&, const Block&) = default;
  };

  Space(std::initializer_list<Block> blocks) : Space(std::vector<Block>(blocks)) {}

  /// Blocks of size 0 are left out.
  explicit Space(const std::vector<Block>& blocks) {
    for (const Block& block : blocks) {
      if (block.size < 0 || block.size > largest_block || block.spin < -1 || block.spin > 1 ||
          block.irrep < 0) {
        detail::fail("a block of a space needs a size from 0 to 2^31 - 1, a spin of +1, -1 or 0 ",
                     "and an irrep of 0 or more, not size ", block.size, ", spin ", block.spin,
                     ", irrep ", block.irrep);
      }
      if (block.size == 0) continue;
      blocks_.push_back(block);
      size_ += block.size;
    }
  }

  index_t size() const { return size_; }
  const std::vector<Block>& blocks() const { return blocks_; }

  friend bool operator==(const Space&, const Space&) = default;

 private:
  static constexpr index_t largest_block = (index_t{1} << 31) - 1;

  std::vector<Block> blocks_;
  index_t size_ = 0;
};

/// The symmetries of a tensor beyond those that its spaces imply.
struct TensorOptions {
  /// Disjoint sets of axes: exchanging two indices of a set changes the sign.
  std::vector<std::vector<int>> antisymmetric{};
  /// Flipping every spin leaves the tensor unchanged.
  bool closed_shell = false;
  /// Further sets: exchanging two indices of one changes nothing.
  std::vector<std::vector<int>> symmetric{};
  /// Reordering both halves of the indices alike changes nothing: t(ij,ab) = t(ji,ba).
  bool pair_symmetric = false;
};

namespace detail {

inline int block_count(const Space& space) { return static_cast<int>(space.blocks().size()); }

inline bool has_spin(const Space& space) {
  bool found = false;
  for (const Space::Block& block : space.blocks()) found = found || block.spin != 0;
  return found;
}

/// What each block becomes when spins flip: the k-th of spin +1 pairs with the k-th of spin -1.
/// Empty if the two spins do not have like blocks.
inline std::vector<int> spin_twins(const Space& space) {
  std::vector<int> twins;
  std::vector<int> up;
  std::vector<int> down;
  for (int b = 0; b < block_count(space); ++b) {
    twins.push_back(b);
    if (space.blocks()[b].spin != 0) (space.blocks()[b].spin > 0 ? up : down).push_back(b);
  }
  if (up.size() != down.size()) return {};
  for (std::size_t k = 0; k < up.size(); ++k) {
    const Space::Block& first = space.blocks()[up[k]];
    const Space::Block& second = space.blocks()[down[k]];
    if (first.size != second.size || first.irrep != second.irrep) return {};
    twins[up[k]] = down[k];
    twins[down[k]] = up[k];
  }
  return twins;
}

}  // namespace detail
}  // namespace hta
