// The part of Orbitals that looks for the determinant of Hartree-Fock.

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "tce/orbitals.hpp"

namespace tce {

std::optional<Occupation> Orbitals::aufbau() const {
  std::vector<double> energies(count_);
  for (int p = 0; p < count_; ++p) energies[p] = listed_energy(p).value_or(INFINITY);
  Occupation filled = filling_.lowest(energies);
  const auto is_listed = [&](int p) { return listed_energy(p).has_value(); };
  // Equal energies throughout, like missing ones, say nothing.
  if (!std::all_of(filled.begin(), filled.end(), is_listed) ||
      std::count(energies.begin(), energies.end(), energies[0]) == count_) {
    return std::nullopt;
  }
  std::sort(filled.begin(), filled.end());
  return filled;
}

Quadratic Orbitals::energy_form() const {
  Quadratic form(filling_);
  for (int p = 0; p < count_; ++p) {
    form.linear(p) = one_electron(p, p);
    for (int q = 0; q <= p; ++q) form.product(p, q) = field(p, p, q);
  }
  return form;
}

/// The sum of squares of the `wanted` Fock elements, less the listed energies on the diagonal, for
/// a fixed number of electrons. Each element is linear in the occupation.
Quadratic Orbitals::misfit_form(const std::function<bool(int, int)>& wanted) const {
  Quadratic form(filling_);
  std::vector<double> slopes(count_);
  for (int spin = 0; spin < filling_.spins(); ++spin) {
    for (int k = 0; k < count_; ++k) slopes[k] = filling_.spin(k) == spin ? 1 : 0;
    form.add_square(-filling_.counts[spin], slopes);
  }
  for (int p = 0; p < count_; ++p) {
    for (int q = 0; q <= p; ++q) {
      if (fields_[pair(p, q)].empty() || !wanted(p, q)) continue;
      for (int k = 0; k < count_; ++k) slopes[k] = field(p, q, k);
      form.add_square(one_electron(p, q) - (p == q ? listed_energies_[p] : 0), slopes);
    }
  }
  return form;
}

bool Orbitals::is_nested(const Occupation& filled) const {
  return std::all_of(filled.begin(), filled.end(), [&](int p) {
    return filling_.spin(p) == 0 || contains(filled, filling_.twin(p));
  });
}

/// Restricted open shells that are stationary, and that differ from `start` only in its open shell
/// and the orbitals next to that in energy.
std::vector<Occupation> Orbitals::nearby_solutions(const Occupation& start) const {
  constexpr double loosely_zero = 1e-3;
  constexpr std::size_t most = 16;
  const int n = filling_.per_spin;
  std::vector<std::tuple<int, double, int>> levels;  // Holes, energy and number.
  for (int p = 0; p < n; ++p) {
    levels.emplace_back(int{!contains(start, p)} + int{!contains(start, p + n)},
                        effective_fock(p, p, start), p);
  }
  std::sort(levels.begin(), levels.end());
  std::vector<int> holes;
  for (const auto& level : levels) holes.push_back(std::get<0>(level));
  const auto is_stationary = [&](const Occupation& filled) {
    for (int k = 0; k < n; ++k) {
      for (int l = 0; l < k; ++l) {
        if (holes[k] == holes[l]) continue;
        const double f = effective_fock(std::get<2>(levels[k]), std::get<2>(levels[l]), filled);
        if (!(std::abs(f) < loosely_zero)) return false;
      }
    }
    return true;
  };
  // The margin keeps the arrangements to some ten thousand.
  const int open = filling_.counts[0] - filling_.counts[1];
  const int margin = open <= 3 ? 4 : open <= 6 ? 2 : open <= 100 ? 1 : 0;
  const auto first = holes.begin() + std::max(filling_.counts[1] - margin, 0);
  const auto last = holes.begin() + std::min(filling_.counts[0] + margin, n);
  std::vector<Occupation> solutions;
  do {
    Occupation filled;
    for (int k = 0; k < n; ++k) {
      for (int spin = 0; spin + holes[k] < 2; ++spin)
        filled.push_back(std::get<2>(levels[k]) + spin * n);
    }
    if (is_stationary(filled)) solutions.push_back(filled);
  } while (solutions.size() < most && std::next_permutation(first, last));
  return solutions;
}

std::vector<Occupation> Orbitals::likely_occupations() const {
  std::vector<Occupation> likely;
  const auto consider = [&](Occupation filled) {
    std::sort(filled.begin(), filled.end());
    if (shells_ == Shells::restricted_open && !is_nested(filled)) return;
    if (std::count(likely.begin(), likely.end(), filled) == 0) likely.push_back(std::move(filled));
  };
  if (const auto filled = aufbau()) consider(*filled);
  const Occupation leading = filling_.lowest(std::vector<int>(count_));
  const Quadratic energies = energy_form();
  consider(energies.descend(leading, 1e-8));
  consider(energies.descend(energies.filled_one_by_one(), 1e-8));
  // Hartree-Fock can also settle above the lowest determinant of its own orbitals.
  consider(leading);
  const std::vector<Occupation> starts = likely;
  if (shells_ == Shells::restricted_open) {
    for (const Occupation& start : starts) {
      for (const Occupation& filled : nearby_solutions(start)) consider(filled);
    }
    return likely;
  }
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
