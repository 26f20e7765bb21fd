#pragma once

#include <algorithm>
#include <hta/tensor.hpp>
#include <set>
#include <string>

#include "tce/diis.hpp"
#include "tce/symbol.hpp"
#include "tce/triples.hpp"

namespace tce {

inline constexpr hta::index_t mebibyte = 1 << 20;

/// A rank's memory, estimated before any of it is allocated.
class MemoryNeed {
 public:
  MemoryNeed(const hta::Context& ctx, const Basis& basis, const std::string& method)
      : alone_(ctx.ranks() == 1) {
    const auto bytes = [&](const char* labels) {
      return Tensor<4>::bytes_per_rank(ctx, spaces_of<4>(basis, labels),
                                       options_of(basis, labels, usual_exchange(basis)));
    };
    const bool spatial = basis.spins() == Spins::summed;
    const hta::index_t doubles = bytes("ijab");
    hta::index_t solver = (spatial ? 4 : 2) * doubles + 3 * Diis::depth * doubles / 2;
    if (method != "mp2") solver += (spatial ? 1 : 2) * doubles + bytes("mnij") + bytes("mbij");
    if (method.starts_with("ccsd"))
      solver += (spatial ? 2 : 1) * (doubles + bytes("mbej")) + bytes("mnej");
    // The first halves of CC2's products of three tensors.
    if (method == "cc2") solver += bytes("abej") + bytes("mbej") + bytes("mbij");
    // The triples start when the solver's tensors are gone.
    if (method == "ccsd-t") solver = std::max(solver, doubles + triples_bytes(ctx, basis));
    tensors_ = solver + hta::Integrals<double>::bytes_per_rank(ctx, basis.spaces(),
                                                               basis.integral_options());
    fixed_ = 32 * mebibyte + bookkeeping(basis) + ctx.threads() * scratch(basis);
  }

  hta::index_t least() const { return fixed_ + tensors_ + least_transit; }

  /// Without --max-memory. A block that is made again costs little, unless it must also travel
  /// again.
  hta::index_t usual() const {
    return least() + (alone_ ? 2 * mebibyte : std::max(tensors_, 192 * mebibyte));
  }

  /// Shares out what `budget` leaves beyond the least.
  hta::TensorLimits limits(hta::index_t budget) const {
    const hta::index_t spare = budget - least();
    const hta::index_t transit = alone_ ? 0 : std::min(spare / 3, 56 * mebibyte);
    return {.reuse_bytes = spare - transit, .transit_bytes = least_transit + transit};
  }

 private:
  static constexpr hta::index_t least_transit = 8 * mebibyte;

  /// Plans and tables of tiles grow with the blocks of a tensor over all orbitals. `Orbitals` keeps
  /// the integrals that have a repeated index.
  static hta::index_t bookkeeping(const Basis& basis) {
    hta::index_t tiles = 0;
    hta::index_t n = 0;
    std::set<int> irreps;
    const int copies = basis.spins() == Spins::summed ? 1 : 2;
    for (const hta::Space& space : basis.spaces()) {
      tiles += (std::ssize(space.blocks()) + copies - 1) / copies;
      n += space.size() / copies;
      for (const hta::Space::Block& block : space.blocks()) irreps.insert(block.irrep);
    }
    const int spins = basis.spins() == Spins::different ? 4 : 1;
    return spins * (4096 * tiles * tiles * tiles * tiles + 8 * n * n * n) / std::ssize(irreps);
  }

  /// The three matrices of a product: about 512 indices a side, or whole tiles where those are
  /// more.
  static hta::index_t scratch(const Basis& basis) {
    hta::index_t tile = 0;
    for (const hta::Space& space : basis.spaces()) {
      for (const hta::Space::Block& block : space.blocks()) tile = std::max(tile, block.size);
    }
    const hta::index_t side = 512 + tile * tile;
    return 3 * std::max(side * side, (64 + tile) * tile * tile * tile) *
           hta::index_t{sizeof(double)};
  }

  bool alone_;
  hta::index_t tensors_ = 0;
  hta::index_t fixed_ = 0;  ///< The program, MPI, the plans, and each thread's packed matrices.
};

}  // namespace tce
