#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tce/fcidump.hpp"
#include "tce/quadratic.hpp"

namespace tce {

/// What one pass over a file tells of its orbitals: enough for the Fock matrix of any determinant,
/// in memory of order NORB^3.
class Orbitals {
 public:
  /// Throws hta::Error if the file is incomplete, or not of a closed shell in real orbitals.
  explicit Orbitals(const Fcidump& file);

  int count() const { return count_; }
  int pairs() const { return pairs_; }
  bool has_core_energy() const { return has_core_energy_; }
  double core_energy() const { return core_energy_; }
  double one_electron(int p, int q) const { return one_electron_[pair(p, q)]; }
  /// Irreps that multiply by XOR, and that no integral contradicts.
  int irrep(int p) const { return irreps_[p]; }
  /// The file's orbital energy. Writers put 0 where they have none.
  std::optional<double> listed_energy(int p) const;

  /// 2 (pq|kk) - (pk|kq): what a filled k adds to f(p,q).
  double field(int p, int q, int k) const;
  double fock(int p, int q, const Occupation& filled) const;
  /// Without the core energy.
  double energy(const Occupation& filled) const;

  /// The orbitals of the lowest listed energies, if the file has enough of them.
  std::optional<Occupation> aufbau() const;
  /// The determinants that Hartree-Fock may have ended in, each in increasing order.
  std::vector<Occupation> likely_occupations() const;

 private:
  /// For a pair p, q and one k.
  struct Field {
    double coulomb = 0;
    double exchange = 0;
  };

  static int pair(int p, int q) { return p < q ? pair(q, p) : p * (p + 1) / 2 + q; }

  void add(const Entry& entry);
  void renumber_irreps(int contradicted);
  Quadratic energy_form() const;
  Quadratic misfit_form(const std::function<bool(int, int)>& wanted) const;

  int count_;
  int pairs_;
  bool has_core_energy_ = false;
  double core_energy_ = 0;
  std::vector<double> listed_energies_;
  std::vector<double> one_electron_;        ///< By pair.
  std::vector<std::vector<Field>> fields_;  ///< By pair, then k; empty where all are zero.
  std::vector<int> irreps_;
};

}  // namespace tce
