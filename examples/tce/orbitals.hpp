#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tce/fcidump.hpp"
#include "tce/quadratic.hpp"

namespace tce {

/// What one pass over a file tells of its orbitals: enough for the Fock matrix of any determinant,
/// in memory of order NORB^3. Unless the shells are closed, these are spin orbitals.
class Orbitals {
 public:
  /// Throws hta::Error if the file is incomplete, or not of one determinant in real orbitals.
  explicit Orbitals(const Fcidump& file);

  int count() const { return count_; }
  Shells shells() const { return shells_; }
  const Filling& filling() const { return filling_; }
  bool has_core_energy() const { return has_core_energy_; }
  double core_energy() const { return core_energy_; }
  double one_electron(int p, int q) const { return one_electron_[pair(p, q)]; }
  /// Irreps that multiply by XOR, and that no integral contradicts.
  int irrep(int p) const { return irreps_[p]; }
  /// The file's orbital energy. Writers put 0 where they have none.
  std::optional<double> listed_energy(int p) const;

  /// What a filled k adds to f(p,q): (pq|kk) for each of its electrons, less (pk|kq).
  double field(int p, int q, int k) const;
  double fock(int p, int q, const Occupation& filled) const;
  /// The matrix that Hartree-Fock makes diagonal. For restricted open shells it is Roothaan's: f of
  /// the spin in which only one of p and q is filled, or else the mean of both spins.
  double effective_fock(int p, int q, const Occupation& filled) const;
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
  std::vector<Occupation> nearby_solutions(const Occupation& start) const;
  bool is_nested(const Occupation& filled) const;

  Shells shells_;
  Filling filling_;
  int count_;
  bool has_core_energy_ = false;
  double core_energy_ = 0;
  std::vector<double> listed_energies_;
  std::vector<double> one_electron_;        ///< By pair.
  std::vector<std::vector<Field>> fields_;  ///< By pair, then k; empty where all are zero.
  std::vector<int> irreps_;
};

}  // namespace tce
