#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hta/core/hash.hpp"
#include "hta/storage/store.hpp"
#include "hta/tensor/loads.hpp"
#include "hta/tensor/symmetry.hpp"

namespace hta::detail {

/// Where a block's values come from: `sign` times a stored tile, stepped through by `strides`.
struct BlockSource {
  int tile = 0;
  int sign = 1;
  AxisValues strides{};
};

/// A block is one stored tile, or for integrals with exchange the sum of two.
struct BlockSources {
  std::array<BlockSource, 2> parts{};
  int count = 0;
};

struct TileOwners;

/// Which blocks of a tensor may be non-zero, and which of those are stored. Of the blocks that the
/// symmetries relate, the first in row-major order is stored, whole and row-major. These are the
/// tensor's tiles, numbered in the same order.
class BlockLayout {
 public:
  using Predicate = std::function<bool(const AxisValues&)>;

  /// `options` are valid and `allows` is invariant under them. `symmetries`, if given, is the whole
  /// group of permutations, the identity first.
  BlockLayout(std::vector<Space> spaces, TensorOptions options, const Predicate& allows,
              std::vector<Symmetry> symmetries = {})
      : spaces_(std::move(spaces)), options_(std::move(options)), group_(std::move(symmetries)) {
    check_size(spaces_);
    if (group_.empty()) group_ = declared_permutations(options_, dims());
    add_spin_flip();
    for_each_block(spaces_, [&](const AxisValues& block) {
      allowed_.push_back(allows(block));
      if (allowed_.back() && image(to_stored(block), block) == block) tiles_.push_back(block);
    });
  }

  /// Makes this the layout of <pq|rs> + exchange <pq|sr>, read from the (pq|rs) of `spatial`. Block
  /// b of axis d is made of the orbitals of its block `orbitals[d][b]`.
  void expand_from(std::shared_ptr<const BlockLayout> spatial,
                   std::vector<std::vector<int>> orbitals, int exchange, std::string name) {
    exchange_ = exchange;
    name_ = std::move(name);
    spatial_ = std::move(spatial);
    orbitals_ = std::move(orbitals);
  }

  /// Refuses what the tables here, and BLAS, cannot index.
  static void check_size(const std::vector<Space>& spaces) {
    double blocks = 1;
    double elements = 1;
    for (const Space& space : spaces) {
      index_t largest = 0;
      for (const Space::Block& block : space.blocks()) largest = std::max(largest, block.size);
      blocks *= block_count(space);
      elements *= static_cast<double>(largest);
    }
    if (blocks > 0x1p26) fail("a tensor has at most 2^26 blocks, absent ones included");
    if (elements >= 0x1p31) fail("a block of a tensor has fewer than 2^31 elements");
  }

  int dims() const { return static_cast<int>(spaces_.size()); }
  const std::vector<Space>& spaces() const { return spaces_; }
  const TensorOptions& options() const { return options_; }
  /// True also for a tensor without spin.
  bool closed_shell() const { return options_.closed_shell; }
  const std::vector<Symmetry>& group() const { return group_; }
  const std::vector<AxisValues>& tiles() const { return tiles_; }
  /// Tells apart the layouts that read one storage.
  const std::string& name() const { return name_; }
  bool is_expanded() const { return spatial_ != nullptr; }
  /// The layout whose tiles `sources` names.
  const BlockLayout& storage() const { return spatial_ ? *spatial_ : *this; }

  /// They are kept until the next call with another number of ranks.
  const TileOwners& owners(int ranks) const;

  bool allows(const AxisValues& block) const {
    index_t position = 0;
    for (int d = 0; d < dims(); ++d) position = position * block_count(spaces_[d]) + block[d];
    return allowed_[position];
  }

  /// The number of the tile that is this very block, or -1.
  int tile_of(const AxisValues& block) const {
    const auto found = std::lower_bound(tiles_.begin(), tiles_.end(), block);
    return found != tiles_.end() && *found == block ? static_cast<int>(found - tiles_.begin()) : -1;
  }

  AxisValues extents(const AxisValues& block) const {
    AxisValues result{};
    for (int d = 0; d < dims(); ++d)
      result[d] = static_cast<int>(spaces_[d].blocks()[block[d]].size);
    return result;
  }

  AxisValues strides(const AxisValues& block) const {
    AxisValues result = extents(block);
    int step = 1;
    for (int d = dims() - 1; d >= 0; --d) step *= std::exchange(result[d], step);
    return result;
  }

  index_t volume(const AxisValues& block) const {
    return dims() == 0 ? 1 : index_t{extents(block)[0]} * strides(block)[0];
  }

  AxisValues image(const Symmetry& symmetry, const AxisValues& block) const {
    AxisValues result{};
    for (int d = 0; d < dims(); ++d) {
      const int moved = block[symmetry.axes[d]];
      result[d] = symmetry.flips ? twins_[d][moved] : moved;
    }
    return result;
  }

  /// The symmetries, the identity among them, that map a block onto itself.
  std::vector<Symmetry> stabilizer(const AxisValues& block) const {
    std::vector<Symmetry> result;
    for (const Symmetry& symmetry : group_) {
      if (image(symmetry, block) == block) result.push_back(symmetry);
    }
    return result;
  }

  /// How to read an allowed block.
  BlockSources sources(const AxisValues& block) const {
    if (!spatial_) return {.parts = {stored_source(block)}, .count = 1};
    // (pr|qs) + exchange (ps|qr), each where both its pairs have one spin.
    BlockSources result;
    for (int partner = 2; partner <= (exchange_ == 0 ? 2 : 3); ++partner) {
      if (spaces_[0].blocks()[block[0]].spin != spaces_[partner].blocks()[block[partner]].spin) {
        continue;
      }
      const std::array<int, 4> axes{0, partner, 1, 5 - partner};
      AxisValues chemists{};
      for (int d = 0; d < 4; ++d) chemists[d] = orbitals_[axes[d]][block[axes[d]]];
      const BlockSource found = spatial_->stored_source(chemists);
      BlockSource& part = result.parts[result.count++];
      part = {.tile = found.tile, .sign = partner == 2 ? 1 : exchange_};
      for (int d = 0; d < 4; ++d) part.strides[axes[d]] = found.strides[d];
    }
    return result;
  }

 private:
  void add_spin_flip() {
    if (std::none_of(spaces_.begin(), spaces_.end(), has_spin)) {
      options_.closed_shell = true;
    } else if (options_.closed_shell) {
      for (const Space& space : spaces_) twins_.push_back(spin_twins(space));
      for (Symmetry symmetry : std::vector(group_)) {
        symmetry.flips = true;
        group_.push_back(symmetry);
      }
    }
  }

  const Symmetry& to_stored(const AxisValues& block) const {
    const Symmetry* best = group_.data();
    AxisValues first = block;
    for (const Symmetry& symmetry : group_) {
      const AxisValues candidate = image(symmetry, block);
      if (candidate >= first) continue;
      first = candidate;
      best = &symmetry;
    }
    return *best;
  }

  BlockSource stored_source(const AxisValues& block) const {
    const Symmetry& symmetry = to_stored(block);
    const AxisValues stored = image(symmetry, block);
    const AxisValues steps = strides(stored);
    BlockSource source{.tile = tile_of(stored), .sign = symmetry.sign};
    for (int d = 0; d < dims(); ++d) source.strides[symmetry.axes[d]] = steps[d];
    return source;
  }

  std::vector<Space> spaces_;
  TensorOptions options_;
  std::vector<Symmetry> group_;
  std::vector<std::vector<int>> twins_;
  std::vector<bool> allowed_;
  std::vector<AxisValues> tiles_;
  std::shared_ptr<const BlockLayout> spatial_;
  std::vector<std::vector<int>> orbitals_;
  int exchange_ = 0;
  std::string name_;
  mutable std::shared_ptr<const TileOwners> owners_;
};

using LayoutPointer = std::shared_ptr<const BlockLayout>;

/// The layout of a tensor as a user declares it.
inline std::shared_ptr<BlockLayout> declared_layout(const std::vector<Space>& spaces,
                                                    const TensorOptions& options) {
  check_options(spaces, options);
  const auto allows = [&](const AxisValues& block) {
    return conserves_spin_and_irrep(spaces, block);
  };
  return std::make_shared<BlockLayout>(spaces, options, allows);
}

/// Consecutive tiles with one owner: the unit of tasks that work tile by tile.
struct TileRun {
  int begin = 0;
  int end = 0;
  int rank = 0;
  index_t size = 0;  ///< In elements.
};

/// Deals out a layout's tiles in runs, each to the rank that holds least so far. The runs do not
/// depend on the number of ranks. A few runs are spread out from a rank that follows from the
/// layout, so that small tensors do not all lie on the first ranks.
struct TileOwners {
  int rank_count;
  std::vector<TileRun> runs;
  std::vector<int> rank_of;
  index_t largest_share = 0;  ///< In elements.

  TileOwners(const BlockLayout& layout, int ranks) : rank_count(ranks) {
    constexpr index_t worthwhile_task = 1 << 15;
    index_t total = 0;
    for (const AxisValues& tile : layout.tiles()) total += layout.volume(tile);
    const index_t wanted = std::clamp<index_t>(total / 48, 1, worthwhile_task);
    const int count = static_cast<int>(layout.tiles().size());
    Loads<index_t> shares(ranks);
    for (int begin = 0, end = 0; begin < count; begin = end) {
      shares.turn_to_least();
      index_t size = 0;
      while (end < count && size < wanted) size += layout.volume(layout.tiles()[end++]);
      shares.add(size);
      runs.push_back({begin, end, shares.rank(), size});
      rank_of.resize(end, runs.back().rank);
      largest_share = std::max(largest_share, shares.load());
    }
    const auto few = static_cast<int>(runs.size());
    if (few < 2 || 2 * few > ranks) return;
    const auto first = static_cast<int>(mix(mix(0, total), count) % ranks);
    for (TileRun& run : runs) {
      run.rank = (first + run.rank * (ranks / few)) % ranks;
      std::fill(rank_of.begin() + run.begin, rank_of.begin() + run.end, run.rank);
    }
  }
};

inline const TileOwners& BlockLayout::owners(int ranks) const {
  if (!owners_ || owners_->rank_count != ranks)
    owners_ = std::make_shared<TileOwners>(*this, ranks);
  return *owners_;
}

}  // namespace hta::detail
