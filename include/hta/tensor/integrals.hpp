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

struct IntegralOptions {
  /// Each spin has orbitals of its own, and the spaces need not have like blocks for both.
  bool unrestricted = false;
};

namespace detail {

/// (pq|rs) = (qp|rs) = (pq|sr) = (rs|pq).
inline std::vector<Symmetry> eightfold_symmetry() {
  std::vector<Symmetry> group = signed_permutations({}, {{0, 1}, {2, 3}});
  for (Symmetry symmetry : std::vector(group)) {
    std::rotate(symmetry.axes.begin(), symmetry.axes.begin() + 2, symmetry.axes.begin() + 4);
    group.push_back(symmetry);
  }
  return group;
}

/// The orbitals over which integrals are stored: the blocks of several spaces in turn. Unless the
/// spins are `unrestricted`, a block of spin -1 is stored as its twin.
struct StoredOrbitals {
  std::vector<Space::Block> blocks;
  std::vector<std::vector<int>> block_of;  ///< For each block of each space.
  bool spins;
  bool unrestricted;

  StoredOrbitals(const std::vector<Space>& spaces, const IntegralOptions& options)
      : spins(std::any_of(spaces.begin(), spaces.end(), has_spin)),
        unrestricted(options.unrestricted) {
    for (const Space& space : spaces) {
      const std::vector<int> twins = spin_twins(space);
      const auto spinless = [](const Space::Block& block) { return block.spin == 0; };
      if ((spins || unrestricted) &&
          std::any_of(space.blocks().begin(), space.blocks().end(), spinless)) {
        fail("space ", block_of.size(), " of Integrals needs a spin of +1 or -1 in every block");
      }
      if (!unrestricted && twins.size() != space.blocks().size()) {
        fail("space ", block_of.size(), " of Integrals needs like blocks of spin +1 and -1, ",
             "unless they are .unrestricted");
      }
      std::vector<int>& numbers = block_of.emplace_back(space.blocks().size());
      for (int b = 0; b < block_count(space); ++b) {
        const Space::Block& block = space.blocks()[b];
        if (!unrestricted && block.spin < 0) continue;
        numbers[b] = numbers[unrestricted ? b : twins[b]] = static_cast<int>(blocks.size());
        blocks.push_back({block.size, unrestricted ? block.spin : 0, block.irrep});
      }
    }
  }

  LayoutPointer layout() const {
    const auto allows = [&](const AxisValues& x) {
      const Space::Block &p = blocks[x[0]], &q = blocks[x[1]], &r = blocks[x[2]], &s = blocks[x[3]];
      return p.spin == q.spin && r.spin == s.spin && (p.irrep ^ q.irrep ^ r.irrep ^ s.irrep) == 0;
    };
    return std::make_shared<BlockLayout>(std::vector(4, Space(blocks)), TensorOptions(), allows,
                                         eightfold_symmetry());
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
      fail("the integral ", orbitals, " is outside the ", block_of_.size(), " orbitals");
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

/// Real two-electron integrals (pq|rs), stored once for their eightfold symmetry and, if
/// restricted, for all spins. Contractions reorder and expand them as they read them.
template <class T>
class Integrals {
 public:
  static_assert(detail::BlasReal<T>, "hta: integrals are float or double");

  /// Zeros. The orbitals are the indices of `spaces` in turn; if restricted, not those of spin -1.
  Integrals(Context& context, std::vector<Space> spaces, const IntegralOptions& options = {})
      : spaces_(std::move(spaces)),
        orbitals_(spaces_, options),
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
  /// are not given, or that spins or irreps forbid, are zero.
  template <class Source>
  void fill(const Source& source) {
    write(detail::Access::overwrite, source);
  }

  /// The same, but the integrals that are not given keep their values.
  template <class Source>
  void update(const Source& source) {
    write(detail::Access::update, source);
  }

  /// <pq||rs> = <pq|rs> - <pq|sr> over the spaces with these numbers: a read-only tensor that takes
  /// no memory. It is antisymmetric in p, q if they have one number, and likewise in r, s.
  Tensor<T, 4> antisymmetrized(const std::array<int, 4>& numbers) const {
    return view(numbers, -1);
  }

  /// <pq|rs> + <pq|sr>, symmetric in the same way. For spaces without spin.
  Tensor<T, 4> symmetrized(const std::array<int, 4>& numbers) const { return view(numbers, 1); }

  /// <pq|rs> = (pr|qs), pair-symmetric if each half has one number. For spaces without spin.
  Tensor<T, 4> coulomb(const std::array<int, 4>& numbers) const { return view(numbers, 0); }

  /// What such integrals would take on the rank that holds most of them. Allocates no elements.
  static index_t bytes_per_rank(const Context& context, const std::vector<Space>& spaces,
                                const IntegralOptions& options = {}) {
    const detail::LayoutPointer layout = detail::StoredOrbitals(spaces, options).layout();
    return detail::TileOwners(*layout, context.ranks()).largest_share * index_t{sizeof(T)};
  }

 private:
  template <class Source>
  void write(detail::Access access, const Source& source) {
    const bool fills = access == detail::Access::overwrite;
    const char* statement = fills ? "fill" : "update";
    detail::as_call(storage_->runtime(), fills ? "fill()" : "update()", [&] {
      detail::tensor_context(storage_->runtime()).panels.array_changed(storage_->store().id());
      detail::fill_own_tiles(statement, storage_->array(), access, false, [&](std::byte* memory) {
        for (std::size_t k = 0; fills && k < storage_->store().tile_count(); ++k) {
          const detail::LocalTile tile = storage_->store().tile(k);
          std::fill_n(reinterpret_cast<T*>(memory + tile.offset), tile.box.volume(), T());
        }
        const detail::IntegralWriter<T> set(*storage_, memory);
        source(set);
      });
    });
  }

  Tensor<T, 4> view(const std::array<int, 4>& numbers, int exchange) const {
    if (exchange >= 0 && orbitals_.spins) {
      detail::fail(exchange == 0 ? "coulomb()" : "symmetrized()", " needs spaces without spin");
    }
    std::vector<Space> spaces;
    std::vector<std::vector<int>> orbitals;
    std::string name = detail::text(exchange);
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
      TensorOptions options{.closed_shell = !orbitals_.unrestricted};
      detail::AxisSets sets;
      for (const int d : {0, 2}) {
        if (numbers[d] == numbers[d + 1]) sets.push_back({d, d + 1});
      }
      options.pair_symmetric = exchange == 0 && sets.size() == 2;
      if (exchange != 0) (exchange > 0 ? options.symmetric : options.antisymmetric) = sets;
      const auto made = detail::declared_layout(spaces, options);
      made->expand_from(storage_->layout(), std::move(orbitals), exchange, name);
      layout = made;
    }
    return Tensor<T, 4>({storage_, layout, detail::default_labels(4)});
  }

  std::vector<Space> spaces_;
  detail::StoredOrbitals orbitals_;
  std::shared_ptr<detail::TensorStorage> storage_;
  mutable std::map<std::string, detail::LayoutPointer> layouts_;
};

}  // namespace hta
