#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace tce {

/// The filled orbitals of a determinant, counted from 0.
using Occupation = std::vector<int>;

/// The orbitals of a closed shell, or those of spin alpha and then those of spin beta, and how many
/// of each are filled.
struct Filling {
  int per_spin = 0;
  std::vector<int> counts;

  int spins() const { return static_cast<int>(counts.size()); }
  int orbitals() const { return per_spin * spins(); }
  int total() const { return std::accumulate(counts.begin(), counts.end(), 0); }
  int spin(int p) const { return p / per_spin; }
  /// The orbital with the same number and the other spin.
  int twin(int p) const { return (p + per_spin) % orbitals(); }

  /// Of each spin in turn, the orbitals with the lowest values; of equal ones, the first.
  template <class Value>
  Occupation lowest(const std::vector<Value>& values) const {
    Occupation filled;
    for (int s = 0; s < spins(); ++s) {
      Occupation order(per_spin);
      std::iota(order.begin(), order.end(), s * per_spin);
      std::stable_sort(order.begin(), order.end(),
                       [&](int p, int q) { return values[p] < values[q]; });
      filled.insert(filled.end(), order.begin(), order.begin() + counts[s]);
    }
    return filled;
  }
};

inline bool contains(const Occupation& filled, int p) {
  return std::find(filled.begin(), filled.end(), p) != filled.end();
}

}  // namespace tce
