#include "tce/orbitals.hpp"

#include <algorithm>
#include <cmath>
#include <hta/core/error.hpp>
#include <numeric>
#include <string>

namespace tce {
namespace {

/// An integral this small that symmetry forbids is noise.
constexpr double negligible = 1e-10;

/// Writers count irreps from 1, from 0, or in tens for linear molecules. Each bit of each reading
/// is a candidate for a parity that all integrals conserve.
int candidate_parities(int label) {
  return label < 0 ? 0 : ((label - 1) & 15) | (label & 15) << 4 | (label % 10) << 8;
}

std::vector<int> others(const std::vector<int>& occupied, int count) {
  std::vector<int> result(count);
  std::iota(result.begin(), result.end(), 0);
  std::erase_if(result, [&](int p) { return std::count(occupied.begin(), occupied.end(), p); });
  return result;
}

}  // namespace

Orbitals::Orbitals(const Fcidump& file)
    : count_(file.orbitals()),
      pairs_(file.electrons() / 2),
      one_electron_(static_cast<std::size_t>(count_) * count_),
      coulomb_(one_electron_),
      exchange_(one_electron_) {
  for (const int label : file.symmetry_labels()) irreps_.push_back(candidate_parities(label));
  int contradicted = 0;
  file.read([&](const Entry& entry) {
    add(entry);
    if (entry.q < 0 || std::abs(entry.value) <= negligible) return;
    const int second_pair = entry.r < 0 ? 0 : irreps_[entry.r] ^ irreps_[entry.s];
    contradicted |= irreps_[entry.p] ^ irreps_[entry.q] ^ second_pair;
  });
  if (!file.closed_shell()) {
    throw hta::Error(file.path() + ": open-shell references are not supported: NELEC must be " +
                     "even, MS2 0 and ISYM 1");
  }
  const auto is_zero = [](double value) { return value == 0; };
  if (std::all_of(one_electron_.begin(), one_electron_.end(), is_zero)) {
    throw hta::Error(file.path() + ": the file is truncated: it has no one-electron integrals");
  }
  renumber_irreps(contradicted);
}

void Orbitals::add(const Entry& entry) {
  const auto set = [&](std::vector<double>& matrix, int p, int q) {
    matrix[p * count_ + q] = matrix[q * count_ + p] = entry.value;
  };
  if (entry.p < 0) core_energy_ = entry.value;
  if (entry.q < 0) return;
  if (entry.r < 0) return set(one_electron_, entry.p, entry.q);
  if (entry.p == entry.q && entry.r == entry.s) set(coulomb_, entry.p, entry.r);
  if (std::minmax(entry.p, entry.q) == std::minmax(entry.r, entry.s)) {
    set(exchange_, entry.p, entry.q);
  }
}

/// Drops the contradicted parities. Only products of an even number of orbitals matter, so the
/// first orbital may be called totally symmetric.
void Orbitals::renumber_irreps(int contradicted) {
  const int first = irreps_[0];
  for (int& irrep : irreps_) irrep = (irrep ^ first) & ~contradicted;
}

double Orbitals::repulsion(int p, int q) const {
  return 2 * coulomb_[p * count_ + q] - exchange_[p * count_ + q];
}

double Orbitals::orbital_energy(int p, const std::vector<int>& occupied) const {
  double total = one_electron(p, p);
  for (const int k : occupied) total += repulsion(p, k);
  return total;
}

double Orbitals::energy(const std::vector<int>& occupied) const {
  double total = 0;
  for (const int k : occupied) total += one_electron(k, k) + orbital_energy(k, occupied);
  return total;
}

std::vector<int> Orbitals::filled_one_by_one() const {
  std::vector<int> occupied;
  const auto gain = [&](int p) { return 2 * orbital_energy(p, occupied) + repulsion(p, p); };
  while (std::ssize(occupied) < pairs_) {
    const std::vector<int> empty = others(occupied, count_);
    const auto lower = [&](int p, int q) { return gain(p) < gain(q); };
    occupied.push_back(*std::min_element(empty.begin(), empty.end(), lower));
  }
  return occupied;
}

/// Moves pairs of electrons, the best move first, while that lowers the determinant's energy.
std::vector<int> Orbitals::relaxed(std::vector<int> occupied) const {
  for (int moves = 0; moves < count_; ++moves) {
    std::vector<double> f(count_);
    for (int p = 0; p < count_; ++p) f[p] = orbital_energy(p, occupied);
    double best = -1e-8;
    std::pair<int*, int> move{nullptr, 0};
    for (const int a : others(occupied, count_)) {
      for (int& i : occupied) {
        const double change =
            2 * (f[a] - f[i] - repulsion(i, a)) + repulsion(i, i) + repulsion(a, a);
        if (!(change < best)) continue;
        best = change;
        move = {&i, a};
      }
    }
    if (move.first == nullptr) break;
    *move.first = move.second;
  }
  return occupied;
}

std::vector<std::vector<int>> Orbitals::likely_occupations() const {
  std::vector<int> leading(pairs_);
  std::iota(leading.begin(), leading.end(), 0);
  std::vector<std::vector<int>> candidates{relaxed(leading), relaxed(filled_one_by_one())};
  if (energy(candidates[1]) < energy(candidates[0]) - 1e-8) std::swap(candidates[0], candidates[1]);
  // Hartree-Fock can also settle above the lowest determinant of its own orbitals.
  candidates.push_back(leading);
  std::vector<std::vector<int>> distinct;
  for (std::vector<int> occupied : candidates) {
    std::sort(occupied.begin(), occupied.end());
    const std::vector<int> filled = occupied;
    std::stable_sort(occupied.begin(), occupied.end(), [&](int p, int q) {
      return orbital_energy(p, filled) < orbital_energy(q, filled);
    });
    if (!std::count(distinct.begin(), distinct.end(), occupied)) distinct.push_back(occupied);
  }
  return distinct;
}

}  // namespace tce
