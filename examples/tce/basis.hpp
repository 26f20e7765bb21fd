#pragma once

#include <algorithm>
#include <hta/tensor.hpp>
#include <map>
#include <string_view>
#include <vector>

#include "tce/orbitals.hpp"

namespace tce {

enum Kind { frozen, occupied, unoccupied };

/// The labels i j m n are occupied, a b e f virtual, and k l frozen.
inline Kind kind_of(char label) {
  if (label == 'k' || label == 'l') return frozen;
  return label <= 'f' ? unoccupied : occupied;
}

/// Spin orbitals in tiles: for each kind a space, sorted by spin and then by irrep.
class Basis {
 public:
  /// The first `frozen_count` of `filled` are frozen. No tile has more than `tile` orbitals.
  Basis(const Orbitals& orbitals, const std::vector<int>& filled, int frozen_count,
        hta::index_t tile) {
    std::map<int, std::vector<int>> by_irrep[3];
    for (int p = 0; p < orbitals.count(); ++p) {
      const auto place = std::find(filled.begin(), filled.end(), p);
      const Kind filled_kind = place - filled.begin() < frozen_count ? frozen : occupied;
      by_irrep[place == filled.end() ? unoccupied : filled_kind][orbitals.irrep(p)].push_back(p);
    }
    for (const auto& runs : by_irrep) add_space(runs, tile);
  }

  const std::vector<hta::Space>& spaces() const { return spaces_; }
  const hta::Space& space(char label) const { return spaces_[kind_of(label)]; }

  /// The file's number for a spin orbital.
  int orbital(Kind kind, hta::index_t index) const {
    return numbers_[kind][index % std::ssize(numbers_[kind])];
  }

  /// For each of the file's orbitals, its place among those of one spin, kind after kind.
  std::vector<hta::index_t> places() const {
    std::vector<hta::index_t> result(numbers_[0].size() + numbers_[1].size() + numbers_[2].size());
    hta::index_t next = 0;
    for (const std::vector<int>& numbers : numbers_) {
      for (const int p : numbers) result[p] = next++;
    }
    return result;
  }

 private:
  void add_space(const std::map<int, std::vector<int>>& by_irrep, hta::index_t tile) {
    std::vector<hta::Space::Block> blocks;
    std::vector<int>& numbers = numbers_.emplace_back();
    for (const int spin : {1, -1}) {
      for (const auto& [irrep, run] : by_irrep) {
        const hta::index_t n = std::ssize(run);
        const hta::index_t tiles = (n - 1) / tile + 1;
        for (hta::index_t k = 0; k < tiles; ++k) {
          blocks.push_back({(k + 1) * n / tiles - k * n / tiles, spin, irrep});
        }
        if (spin > 0) numbers.insert(numbers.end(), run.begin(), run.end());
      }
    }
    spaces_.emplace_back(blocks);
  }

  std::vector<hta::Space> spaces_;
  std::vector<std::vector<int>> numbers_;
};

}  // namespace tce
