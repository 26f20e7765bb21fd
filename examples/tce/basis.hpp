#pragma once

#include <algorithm>
#include <array>
#include <hta/tensor.hpp>
#include <map>
#include <utility>
#include <vector>

#include "tce/orbitals.hpp"

namespace tce {

enum Kind { frozen, occupied, unoccupied };

/// The labels i j m n are occupied, a b e f virtual, and k l frozen.
inline Kind kind_of(char label) {
  if (label == 'k' || label == 'l') return frozen;
  return label <= 'f' ? unoccupied : occupied;
}

/// What an index runs over: the spatial orbitals of a closed shell, those once for each spin, or
/// the spin orbitals of an open shell.
enum class Spins { summed, alike, different };

/// Orbitals in tiles: for each kind a space, sorted by spin and then by irrep.
class Basis {
 public:
  /// No tile has more than `tile` orbitals.
  Basis(const Orbitals& orbitals, const Occupation& filled, const Occupation& uncorrelated,
        hta::index_t tile)
      : spins_(orbitals.shells() == Shells::closed ? Spins::summed : Spins::different),
        tile_(tile) {
    for (int p = 0; p < orbitals.count(); ++p) {
      const Kind kind = !contains(filled, p)        ? unoccupied
                        : contains(uncorrelated, p) ? frozen
                                                    : occupied;
      runs_[kind][{orbitals.filling().spin(p), orbitals.irrep(p)}].push_back(p);
    }
    make_spaces();
  }

  /// The same orbitals with a spin each.
  Basis spin_orbitals() const {
    if (spins_ != Spins::summed) return *this;
    Basis result = *this;
    result.spins_ = Spins::alike;
    for (const Kind kind : {frozen, occupied, unoccupied}) {
      for (const auto& [label, run] : runs_[kind]) result.runs_[kind][{1, label.second}] = run;
    }
    result.make_spaces();
    return result;
  }

  Spins spins() const { return spins_; }
  const std::vector<hta::Space>& spaces() const { return spaces_; }
  const hta::Space& space(char label) const { return spaces_[kind_of(label)]; }
  hta::IntegralOptions integral_options() const {
    return {.unrestricted = spins_ == Spins::different};
  }

  /// The number in `Orbitals` of an index.
  int orbital(Kind kind, hta::index_t index) const { return numbers_[kind][index]; }

  /// For each of `Orbitals`, its place in hta::Integrals.
  std::vector<hta::index_t> places() const {
    std::vector<int> order;
    for (const std::vector<int>& numbers : numbers_) {
      order.insert(order.end(), numbers.begin(),
                   numbers.end() - (spins_ == Spins::alike ? std::ssize(numbers) / 2 : 0));
    }
    std::vector<hta::index_t> result(order.size());
    for (hta::index_t place = 0; place < std::ssize(order); ++place) result[order[place]] = place;
    return result;
  }

 private:
  void make_spaces() {
    spaces_.clear();
    numbers_ = {};
    for (const Kind kind : {frozen, occupied, unoccupied}) {
      std::vector<hta::Space::Block> blocks;
      for (const auto& [label, run] : runs_[kind]) {
        const int spin = spins_ == Spins::summed ? 0 : 1 - 2 * label.first;
        const hta::index_t n = std::ssize(run);
        const hta::index_t tiles = (n - 1) / tile_ + 1;
        for (hta::index_t k = 0; k < tiles; ++k) {
          blocks.push_back({(k + 1) * n / tiles - k * n / tiles, spin, label.second});
        }
        numbers_[kind].insert(numbers_[kind].end(), run.begin(), run.end());
      }
      spaces_.emplace_back(blocks);
    }
  }

  Spins spins_;
  hta::index_t tile_;
  /// By kind, and then by spin, counted from 0, and irrep.
  std::array<std::map<std::pair<int, int>, std::vector<int>>, 3> runs_;
  std::vector<hta::Space> spaces_;
  std::array<std::vector<int>, 3> numbers_;
};

}  // namespace tce
