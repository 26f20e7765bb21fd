#pragma once

#include <vector>

#include "tce/fcidump.hpp"

namespace tce {

/// What one pass over a file tells of its orbitals, in memory of order NORB^2.
class Orbitals {
 public:
  /// Throws hta::Error if the file is incomplete or not of a closed shell.
  explicit Orbitals(const Fcidump& file);

  int count() const { return count_; }
  double core_energy() const { return core_energy_; }
  double one_electron(int p, int q) const { return one_electron_[p * count_ + q]; }
  /// Irreps that multiply by XOR, and that no integral contradicts.
  int irrep(int p) const { return irreps_[p]; }

  /// The sets of orbitals that Hartree-Fock may have filled, the likeliest first. Each is in order
  /// of orbital energy.
  std::vector<std::vector<int>> likely_occupations() const;

 private:
  void add(const Entry& entry);
  void renumber_irreps(int contradicted);
  /// 2 (pp|qq) - (pq|qp): what a filled q adds to the energy of p.
  double repulsion(int p, int q) const;
  double orbital_energy(int p, const std::vector<int>& occupied) const;
  double energy(const std::vector<int>& occupied) const;
  std::vector<int> filled_one_by_one() const;
  std::vector<int> relaxed(std::vector<int> occupied) const;

  int count_;
  int pairs_;
  double core_energy_ = 0;
  std::vector<double> one_electron_;
  std::vector<double> coulomb_;
  std::vector<double> exchange_;
  std::vector<int> irreps_;
};

}  // namespace tce
