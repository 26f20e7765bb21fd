#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hta/runtime/blocking.hpp"
#include "hta/tensor/tensor.hpp"

namespace hta {
namespace detail {

/// (pq|rs) = (qp|rs) = (pq|sr) = (rs|pq).
inline std::vector<Symmetry> eightfold_symmetry() {
  std::vector<Symmetry> group = signed_permutations({{0, 1}, {2, 3}});
  for (Symmetry& symmetry : group) symmetry.sign = 1;
  for (Symmetry symmetry : std::vector(group)) {
    std::rotate(symmetry.axes.begin(), symmetry.axes.begin() + 2, symmetry.axes.begin() + 4);
    group.push_back(symmetry);
  }
  return group;
}

/// The spatial orbitals of several spaces of spin orbitals: their blocks of spin +1, in turn.
struct SpatialOrbitals {
  std::vector<Space::Block> blocks;
  std::vector<std::vector<int>> block_of;  ///< For each block of each space.

  explicit SpatialOrbitals(const std::vector<Space>& spaces) {
    for (const Space& space : spaces) {
      const std::vector<int> twins = spin_twins(space);
      const auto spinless = [](const Space::Block& block) { return block.spin == 0; };
      if (twins.size() != space.blocks().size() ||
          std::any_of(space.blocks().begin(), space.blocks().end(), spinless)) {
        fail("space ", block_of.size(), " of Integrals needs like blocks of spin +1 and -1");
      }
      std::vector<int>& numbers = block_of.emplace_back(twins.size());
      for (int b = 0; b < block_count(space); ++b) {
        if (space.blocks()[b].spin < 0) continue;
        numbers[b] = numbers[twins[b]] = static_cast<int>(blocks.size());
        blocks.push_back({space.blocks()[b].size, 0, space.blocks()[b].irrep});
      }
    }
  }

  LayoutPointer layout() const {
    return declared_layout(std::vector(4, Space(blocks)), {}, eightfold_symmetry());
  }
};

/// Writes single integrals into those of a rank's tiles that hold them.
template <class T>
class IntegralWriter {
 public:
  IntegralWriter(const TensorStorage& storage, std::byte* memory)
      : storage_(storage), memory_(memory) {
    const Space& orbitals = storage.layout()->spaces()[0];
    for (int b = 0; b < block_count(orbitals); ++b) {
      block_of_.insert(block_of_.end(), orbitals.blocks()[b].size, b);
    }
  }

  void operator()(const Index<4>& orbitals, T value) const {
    for (int d = 0; d < 4; ++d) {
      if (orbitals[d] >= 0 && orbitals[d] < std::ssize(block_of_)) continue;
      fail("the integral ", orbitals, " is outside the ", block_of_.size(), " spatial orbitals");
    }
    for (const Symmetry& symmetry : storage_.layout()->group()) {
      Point element;
      Point block;
      for (int d = 0; d < 4; ++d) {
        element[d] = orbitals[symmetry.axes[d]];
        block[d] = block_of_[element[d]];
      }
      if (block[0] > block[1] || block[2] > block[3] || block[0] > block[2]) continue;
      const std::optional<LocalTile> tile = storage_.store().find(block);
      if (tile) *reinterpret_cast<T*>(memory_ + storage_.store().offset(*tile, element)) = value;
    }
  }

 private:
  const TensorStorage& storage_;
  std::byte* memory_;
  std::vector<int> block_of_;
};

}  // namespace detail

/// Real two-electron integrals (pq|rs) over spatial orbitals, stored once for all spins and for
/// their eightfold symmetry. Contractions expand them to spin orbitals as they read them.
template <class T>
class Integrals {
 public:
  static_assert(detail::BlasReal<T>, "hta: integrals are float or double");

  /// Zeros. The spatial orbitals are those of spin +1 in `spaces`, numbered in that order.
  Integrals(Context& context, std::vector<Space> spaces)
      : spaces_(std::move(spaces)),
        orbitals_(spaces_),
        storage_(detail::as_call(runtime_of(context), "construction", [&] {
          return std::make_shared<detail::TensorStorage>(
              runtime_of(context),
              std::make_shared<detail::TensorGeometry>(orbitals_.layout(), context.ranks()),
              detail::element_type<T>);
        })) {}

  Integrals(const Integrals&) = delete;
  Integrals& operator=(const Integrals&) = delete;

  /// Replaces all values. Every rank that holds some calls `source(set)` once, and keeps its own of
  /// what `set({p, q, r, s}, value)` is given. One call stands for all eight orders; integrals that
  /// are not given, or that the irreps forbid, are zero.
  template <class Source>
  void fill(const Source& source) {
    detail::as_call(storage_->runtime(), "fill()", [&] {
      detail::tensor_context(storage_->runtime()).panels.array_changed(storage_->store().id());
      detail::fill_own_tiles(
          "fill", storage_->array(), detail::Access::overwrite, false, [&](std::byte* memory) {
            for (std::size_t k = 0; k < storage_->store().tile_count(); ++k) {
              const detail::LocalTile tile = storage_->store().tile(k);
              std::fill_n(reinterpret_cast<T*>(memory + tile.offset), tile.box.volume(), T());
            }
            const detail::IntegralWriter<T> set(*storage_, memory);
            source(set);
          });
    });
  }

  /// <pq||rs> over the spaces with these numbers: a read-only, closed-shell tensor that takes no
  /// memory. It is antisymmetric in p, q if they have one number, and likewise in r, s.
  Tensor<T, 4> antisymmetrized(const std::array<int, 4>& numbers) const {
    std::vector<Space> spaces;
    std::vector<std::vector<int>> orbitals;
    std::string name;
    for (const int number : numbers) {
      if (number < 0 || number >= std::ssize(spaces_)) {
        detail::fail("there is no space ", number, " among the ", spaces_.size(), " of Integrals");
      }
      spaces.push_back(spaces_[number]);
      orbitals.push_back(orbitals_.block_of[number]);
      name += detail::text('/', number);
    }
    detail::LayoutPointer& layout = layouts_[name];
    if (!layout) {
      TensorOptions options{.closed_shell = true};
      for (const int d : {0, 2}) {
        if (numbers[d] == numbers[d + 1]) options.antisymmetric.push_back({d, d + 1});
      }
      const auto made = detail::declared_layout(spaces, options);
      made->expand_from(storage_->layout(), std::move(orbitals), name);
      layout = made;
    }
    return Tensor<T, 4>({storage_, layout, detail::default_labels(4)});
  }

  /// What such integrals would take on the rank that holds most of them. Allocates no elements.
  static index_t bytes_per_rank(const Context& context, const std::vector<Space>& spaces) {
    const detail::LayoutPointer layout = detail::SpatialOrbitals(spaces).layout();
    return detail::TileOwners(*layout, context.ranks()).largest_share * index_t{sizeof(T)};
  }

 private:
  std::vector<Space> spaces_;
  detail::SpatialOrbitals orbitals_;
  std::shared_ptr<detail::TensorStorage> storage_;
  mutable std::map<std::string, detail::LayoutPointer> layouts_;
};

}  // namespace hta
