#include "tce/orbitals.hpp"

#include <algorithm>
#include <cmath>
#include <hta/hta.hpp>
#include <string>

#include "tce/completeness.hpp"
#include "tce/eightfold.hpp"

namespace tce {
namespace {

/// An integral this small that symmetry forbids is noise.
constexpr double negligible = 1e-10;

/// Writers count irreps from 1, from 0, or in tens for linear molecules. Each bit of each reading
/// is a candidate for a parity that all integrals conserve.
int candidate_parities(int label) {
  return label < 0 ? 0 : ((label - 1) & 15) | (label & 15) << 4 | (label % 10) << 8;
}

}  // namespace

Orbitals::Orbitals(const Fcidump& file)
    : shells_(file.shells()),
      filling_{file.orbitals(), std::vector(shells_ == Shells::closed ? 1 : 2, 0)},
      count_(filling_.orbitals()),
      listed_energies_(count_),
      one_electron_(pair(count_, 0)),
      fields_(one_electron_.size()) {
  const int n = file.orbitals();
  for (int p = 0; p < count_; ++p)
    irreps_.push_back(candidate_parities(file.symmetry_labels()[p % n]));
  int contradicted = 0;
  Completeness completeness(n);
  EightfoldCheck eightfold(n, filling_.spins());
  file.read([&](const Entry& entry) {
    add(entry);
    if (entry.p < n && entry.r < n) completeness.add(entry);
    eightfold.add(entry);
    if (entry.q < 0 || std::abs(entry.value) <= negligible) return;
    const int second_pair = entry.r < 0 ? 0 : irreps_[entry.r] ^ irreps_[entry.s];
    contradicted |= irreps_[entry.p] ^ irreps_[entry.q] ^ second_pair;
  });
  if (const std::string lack = completeness.lack(); !lack.empty()) {
    throw hta::Error(file.path() + ": the file is truncated: " + lack);
  }
  has_core_energy_ = completeness.has_core_energy();
  if (!file.impossible_state().empty())
    throw hta::Error(file.path() + ": " + file.impossible_state());
  filling_.counts = file.filled_counts();
  const auto is_zero = [](double value) { return value == 0; };
  if (std::all_of(one_electron_.begin(), one_electron_.end(), is_zero)) {
    throw hta::Error(file.path() + ": the file is truncated: it has no one-electron integrals");
  }
  eightfold.verify(file);
  renumber_irreps(contradicted);
}

void Orbitals::add(const Entry& entry) {
  const auto set = [&](double Field::*part, int p, int q, int k) {
    std::vector<Field>& row = fields_[pair(p, q)];
    if (row.empty() && std::abs(entry.value) <= negligible) return;
    row.resize(count_);
    row[k].*part = entry.value;
  };
  const auto [value, p, q, r, s] = entry;
  if (p < 0) {
    core_energy_ = value;
  } else if (q < 0) {
    listed_energies_[p] = value;
  } else if (r < 0) {
    one_electron_[pair(p, q)] = value;
  } else {
    if (r == s) set(&Field::coulomb, p, q, r);
    if (p == q) set(&Field::coulomb, r, s, p);
    if (q == r) set(&Field::exchange, p, s, q);
    if (q == s) set(&Field::exchange, p, r, q);
    if (p == r) set(&Field::exchange, q, s, p);
    if (p == s) set(&Field::exchange, q, r, p);
  }
}

/// Drops the contradicted parities. Only products of an even number of orbitals matter, so the
/// first orbital may be called totally symmetric.
void Orbitals::renumber_irreps(int contradicted) {
  const int first = irreps_[0];
  for (int& irrep : irreps_) irrep = (irrep ^ first) & ~contradicted;
}

std::optional<double> Orbitals::listed_energy(int p) const {
  if (listed_energies_[p] == 0) return std::nullopt;
  return listed_energies_[p];
}

double Orbitals::field(int p, int q, int k) const {
  const std::vector<Field>& row = fields_[pair(p, q)];
  return row.empty() ? 0 : (shells_ == Shells::closed ? 2 : 1) * row[k].coulomb - row[k].exchange;
}

double Orbitals::fock(int p, int q, const Occupation& filled) const {
  double total = one_electron(p, q);
  if (fields_[pair(p, q)].empty()) return total;
  for (const int k : filled) total += field(p, q, k);
  return total;
}

double Orbitals::effective_fock(int p, int q, const Occupation& filled) const {
  const double own = fock(p, q, filled);
  if (shells_ != Shells::restricted_open) return own;
  const int r = filling_.twin(p);
  const int s = filling_.twin(q);
  const double other = fock(r, s, filled);
  const bool across = contains(filled, p) != contains(filled, q);
  if (across == (contains(filled, r) != contains(filled, s))) return (own + other) / 2;
  return across ? own : other;
}

double Orbitals::energy(const Occupation& filled) const {
  double total = 0;
  for (const int k : filled) total += one_electron(k, k) + fock(k, k, filled);
  return total / filling_.spins();
}

}  // namespace tce
