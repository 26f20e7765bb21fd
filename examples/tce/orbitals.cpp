#include "tce/orbitals.hpp"

#include <algorithm>
#include <cmath>
#include <hta/hta.hpp>
#include <numeric>
#include <string>
#include <utility>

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
    : count_(file.orbitals()),
      pairs_(file.electrons() / 2),
      listed_energies_(count_),
      one_electron_(pair(count_, 0)),
      fields_(one_electron_.size()) {
  for (const int label : file.symmetry_labels()) irreps_.push_back(candidate_parities(label));
  int contradicted = 0;
  Completeness completeness(count_);
  EightfoldCheck eightfold(count_);
  file.read([&](const Entry& entry) {
    add(entry);
    completeness.add(entry);
    eightfold.add(entry);
    if (entry.q < 0 || std::abs(entry.value) <= negligible) return;
    const int second_pair = entry.r < 0 ? 0 : irreps_[entry.r] ^ irreps_[entry.s];
    contradicted |= irreps_[entry.p] ^ irreps_[entry.q] ^ second_pair;
  });
  if (const std::string lack = completeness.lack(); !lack.empty()) {
    throw hta::Error(file.path() + ": the file is truncated: " + lack);
  }
  has_core_energy_ = completeness.has_core_energy();
  if (!file.closed_shell()) {
    throw hta::Error(file.path() + ": open-shell references are not supported: NELEC must be " +
                     "even, MS2 0 and ISYM 1");
  }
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
  return row.empty() ? 0 : 2 * row[k].coulomb - row[k].exchange;
}

double Orbitals::fock(int p, int q, const Occupation& filled) const {
  double total = one_electron(p, q);
  if (fields_[pair(p, q)].empty()) return total;
  for (const int k : filled) total += field(p, q, k);
  return total;
}

double Orbitals::energy(const Occupation& filled) const {
  double total = 0;
  for (const int k : filled) total += one_electron(k, k) + fock(k, k, filled);
  return total;
}

std::optional<Occupation> Orbitals::aufbau() const {
  std::vector<double> energies(count_);
  for (int p = 0; p < count_; ++p) energies[p] = listed_energy(p).value_or(INFINITY);
  Occupation filled = lowest(energies, pairs_);
  // Equal energies throughout, like missing ones, say nothing.
  if (filled.empty() || !listed_energy(filled.back()) ||
      std::count(energies.begin(), energies.end(), energies[0]) == count_) {
    return std::nullopt;
  }
  std::sort(filled.begin(), filled.end());
  return filled;
}

Quadratic Orbitals::energy_form() const {
  Quadratic form(count_);
  for (int p = 0; p < count_; ++p) {
    form.linear(p) = one_electron(p, p);
    for (int q = 0; q <= p; ++q) form.product(p, q) = field(p, p, q);
  }
  return form;
}

/// The sum of squares of the `wanted` Fock elements, less the listed energies on the diagonal, for
/// a fixed number of electrons. Each element is linear in the occupation.
Quadratic Orbitals::misfit_form(const std::function<bool(int, int)>& wanted) const {
  Quadratic form(count_);
  std::vector<double> slopes(count_, 1.0);
  form.add_square(-pairs_, slopes);
  for (int p = 0; p < count_; ++p) {
    for (int q = 0; q <= p; ++q) {
      if (fields_[pair(p, q)].empty() || !wanted(p, q)) continue;
      for (int k = 0; k < count_; ++k) slopes[k] = field(p, q, k);
      form.add_square(one_electron(p, q) - (p == q ? listed_energies_[p] : 0), slopes);
    }
  }
  return form;
}

std::vector<Occupation> Orbitals::likely_occupations() const {
  std::vector<Occupation> likely;
  const auto consider = [&](Occupation filled) {
    std::sort(filled.begin(), filled.end());
    if (std::count(likely.begin(), likely.end(), filled) == 0) likely.push_back(std::move(filled));
  };
  if (const auto filled = aufbau()) consider(*filled);
  Occupation leading(pairs_);
  std::iota(leading.begin(), leading.end(), 0);
  const Quadratic energies = energy_form();
  consider(energies.descend(leading, 1e-8));
  consider(energies.descend(energies.filled_one_by_one(pairs_), 1e-8));
  // Hartree-Fock can also settle above the lowest determinant of its own orbitals.
  consider(leading);
  const std::vector<Occupation> starts = likely;
  const auto fit = [&](const Quadratic& misfit, const Occupation& start) {
    consider(misfit.descend(start, 1e-12));
    consider(misfit.descend(misfit.rounded_minimum(start), 1e-12));
  };
  const Quadratic diagonal = misfit_form([&](int p, int q) { return p == q && listed_energy(p); });
  const Quadratic off_diagonal = misfit_form([](int p, int q) { return p != q; });
  for (const Occupation& start : starts) {
    fit(diagonal, start);
    fit(off_diagonal, start);
    // For orbitals that are not canonical, only the elements between filled and empty ones vanish.
    const auto filled = [&](int p) { return std::binary_search(start.begin(), start.end(), p); };
    fit(misfit_form([&](int p, int q) { return filled(p) != filled(q); }), start);
  }
  return likely;
}

}  // namespace tce
