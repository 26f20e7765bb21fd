#include "tce/reference.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "common/report.hpp"
#include "tce/occupation_list.hpp"

namespace tce {
namespace {

using example::format;

/// Of a Fock element that should be zero. Loosely converged Hartree-Fock leaves about 1e-4; other
/// orbitals give 1e-2 or more.
constexpr double tolerance = 5e-4;
/// Determinants closer than this in energy are degenerate.
constexpr double same_energy = 1e-6;

/// What says that the orbitals were made for a determinant, the strongest first.
enum class Evidence {
  energies,      ///< Its Fock matrix has the file's orbital energies on the diagonal.
  diagonal,      ///< Its Fock matrix is diagonal.
  cancellation,  ///< Large terms cancel in an f(i,a).
  none,
};

/// One determinant's Fock matrix, in brief.
struct Candidate {
  Candidate(const Orbitals& orbitals, Occupation occupation)
      : filled(std::move(occupation)), energy(orbitals.energy(filled)) {
    std::vector<bool> is_filled(orbitals.count());
    for (const int k : filled) is_filled[k] = true;
    for (int p = 0; p < orbitals.count(); ++p) {
      if (const auto listed = orbitals.listed_energy(p)) {
        mismatch = std::fmax(mismatch, std::abs(orbitals.effective_fock(p, p, filled) - *listed));
      }
      for (int q = 0; q < p; ++q) {
        const double size = std::abs(orbitals.effective_fock(p, q, filled));
        const bool large = std::abs(orbitals.one_electron(p, q)) > 10 * tolerance;
        off_diagonal = std::max(off_diagonal, size);
        cancels_anywhere = cancels_anywhere || large;
        if (is_filled[p] == is_filled[q]) continue;
        coupling = std::max(coupling, size);
        cancels_across = cancels_across || large;
      }
    }
  }

  /// A determinant of whole irreps has f(i,a) = 0 by symmetry, whatever the orbitals are, and where
  /// each irrep has one orbital all of f is diagonal. Such zeros are no evidence.
  Evidence evidence() const {
    if (mismatch <= tolerance) return Evidence::energies;
    if (off_diagonal <= tolerance && cancels_anywhere) return Evidence::diagonal;
    return cancels_across ? Evidence::cancellation : Evidence::none;
  }

  /// How exactly that evidence holds.
  double misfit() const {
    if (evidence() == Evidence::energies) return std::max(mismatch, coupling);
    if (evidence() == Evidence::none) return 0;
    return evidence() == Evidence::diagonal ? off_diagonal : coupling;
  }

  Occupation filled;
  double energy;
  double coupling = 0;  ///< The largest f(i,a).
  double off_diagonal = 0;
  double mismatch = NAN;  ///< The largest difference from a listed orbital energy, if there is one.
  bool cancels_across = false;
  bool cancels_anywhere = false;
};

}  // namespace

Reference::Reference(const Orbitals& orbitals, const std::string& path, const std::string& list,
                     int frozen)
    : filling_(orbitals.filling()) {
  if (!orbitals.has_core_energy()) {
    notes_.emplace_back("the file has no core energy (0 0 0 0), so it is taken to be 0");
  }
  if (list.empty()) {
    find_hartree_fock(orbitals, path);
  } else {
    const Candidate given(orbitals, parse_occupation(list, filling_));
    filled_ = given.filled;
    hartree_fock_ = given.coupling <= tolerance;
    if (!hartree_fock_) {
      notes_.push_back(
          format("the reference is not Hartree-Fock: the Fock matrix couples occupied "
                 "and virtual orbitals by %.1e",
                 given.coupling));
    }
  }
  freeze(orbitals, frozen);
  check_canonical(orbitals);
}

void Reference::find_hartree_fock(const Orbitals& orbitals, const std::string& path) {
  std::vector<Candidate> candidates;
  for (const Occupation& filled : orbitals.likely_occupations()) {
    candidates.emplace_back(orbitals, filled);
  }
  const auto lower = [](const Candidate& a, const Candidate& b) {
    return a.energy < b.energy - 1e-8;
  };
  const Candidate least = *std::min_element(candidates.begin(), candidates.end(), lower);
  const std::optional<Occupation> aufbau = orbitals.aufbau();
  // Without evidence, only a determinant that nothing undercuts is believed.
  std::erase_if(candidates, [&](const Candidate& each) {
    return !(each.coupling <= tolerance) ||
           (each.evidence() == Evidence::none && lower(least, each));
  });
  if (candidates.empty()) {
    throw std::invalid_argument(
        path +
        format(": the orbitals are not %srestricted Hartree-Fock, or integrals are missing: the "
               "Fock matrix couples occupied and virtual orbitals by %.1e when %s are "
               "filled; for other orbitals, name the determinant with --occupied",
               orbitals.shells() == Shells::unrestricted ? "un" : "", least.coupling,
               text_of(least.filled, filling_).c_str()));
  }

  const auto rank = [](const Candidate& each) { return std::pair(each.evidence(), each.misfit()); };
  const auto better = [&](const Candidate& a, const Candidate& b) { return rank(a) < rank(b); };
  const Candidate best = *std::min_element(candidates.begin(), candidates.end(), better);
  // The best one's misfit is the noise of the file, within which the others fit as well.
  std::erase_if(candidates, [&](const Candidate& each) {
    return each.evidence() != best.evidence() || each.misfit() > 3 * best.misfit() + 1e-9;
  });
  auto chosen = std::find_if(candidates.begin(), candidates.end(),
                             [&](const Candidate& each) { return each.filled == aufbau; });
  if (chosen == candidates.end()) {
    chosen = std::min_element(candidates.begin(), candidates.end(), lower);
    for (const Candidate& other : candidates) {
      if (other.energy < chosen->energy + same_energy) continue;
      notes_.push_back("the orbitals are Hartree-Fock also for the higher determinant " +
                       text_of(other.filled, filling_) + ", which --occupied can choose");
      break;
    }
  }
  filled_ = chosen->filled;
  if (chosen->evidence() == Evidence::none && chosen->off_diagonal > tolerance) {
    notes_.emplace_back(
        "the orbitals are not canonical and nothing in the file tells their "
        "determinant, so this is the lowest one found");
  }
}

/// The lowest of each spin; for restricted open shells, of the orbitals that both spins fill.
void Reference::freeze(const Orbitals& orbitals, int count) {
  const bool shared = orbitals.shells() == Shells::restricted_open;
  std::vector<std::pair<int, double>> levels(orbitals.count(), {2, 0.0});
  for (const int p : filled_) {
    const bool alone = shared && !contains(filled_, filling_.twin(p));
    levels[p] = {alone ? 1 : 0, orbitals.effective_fock(p, p, filled_)};
  }
  frozen_ = Filling{filling_.per_spin, std::vector(filling_.spins(), count)}.lowest(levels);
}

/// Mixing the frozen orbitals among themselves changes nothing; mixing them with the others does.
void Reference::check_canonical(const Orbitals& orbitals) {
  Occupation mixed;
  double with_frozen = 0;
  double correlated = 0;
  for (int q = 0; q < orbitals.count(); ++q) {
    if (contains(frozen_, q)) continue;
    for (int p = 0; p < orbitals.count(); ++p) {
      const bool is_frozen = contains(frozen_, p);
      if (!is_frozen && p >= q) continue;
      const double coupling = std::abs(orbitals.effective_fock(p, q, filled_));
      double& largest = is_frozen ? with_frozen : correlated;
      largest = std::max(largest, coupling);
      if (is_frozen && coupling > tolerance && !contains(mixed, p)) mixed.push_back(p);
    }
  }
  if (correlated > tolerance) {
    not_canonical_ =
        format("the Fock matrix has elements of up to %.1e off its diagonal", correlated);
  }
  if (mixed.empty()) return;
  notes_.push_back(
      format(mixed.size() == 1 ? "the frozen orbital %s is" : "the frozen orbitals %s are",
             text_of(mixed, filling_).c_str()) +
      format(" not canonical (Fock elements up to %.1e), so the energy differs from "
             "that of a canonical frozen core",
             with_frozen));
}

std::vector<std::int64_t> Reference::numbers(int spin) const {
  std::vector<std::int64_t> result;
  for (const int p : filled_) {
    if (filling_.spin(p) == spin) result.push_back(p % filling_.per_spin + 1);
  }
  return result;
}

std::string Reference::listed() const { return text_of(filled_, filling_); }

}  // namespace tce
