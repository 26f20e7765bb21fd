#include "tce/reference.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "common/report.hpp"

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
        mismatch = std::fmax(mismatch, std::abs(orbitals.fock(p, p, filled) - *listed));
      }
      for (int q = 0; q < p; ++q) {
        const double size = std::abs(orbitals.fock(p, q, filled));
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

std::string text_of(Occupation orbitals) {
  std::sort(orbitals.begin(), orbitals.end());
  std::string text;
  for (const int p : orbitals) text += format(text.empty() ? "%d" : " %d", p + 1);
  return text;
}

[[noreturn]] void reject_list(const std::string& cause) {
  throw std::invalid_argument("--occupied: " + cause);
}

int parse_orbital(std::string_view digits, const std::string& item, int count) {
  int number = 0;
  const char* const end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, number);
  if (result.ec != std::errc{} || result.ptr != end || number < 1 || number > count) {
    reject_list(format("expected orbitals from 1 to %d, such as 1-3,5, not ", count) + item);
  }
  return number - 1;
}

/// Numbers and ranges, between commas or spaces.
Occupation parse_list(std::string list, const Orbitals& orbitals) {
  std::replace(list.begin(), list.end(), ',', ' ');
  std::istringstream items(list);
  Occupation filled;
  for (std::string item; items >> item;) {
    const std::size_t dash = item.find('-');
    const int first = parse_orbital(item.substr(0, dash), item, orbitals.count());
    const int last = parse_orbital(item.substr(dash + 1), item, orbitals.count());
    if (last < first) reject_list("the range " + item + " runs backward");
    for (int p = first; p <= last; ++p) {
      if (std::count(filled.begin(), filled.end(), p) > 0) {
        reject_list(format("orbital %d is named twice", p + 1));
      }
      filled.push_back(p);
    }
  }
  if (std::ssize(filled) != orbitals.pairs()) {
    reject_list(format("NELEC=%d fills %d orbitals, not %zu", 2 * orbitals.pairs(),
                       orbitals.pairs(), filled.size()));
  }
  std::sort(filled.begin(), filled.end());
  return filled;
}

}  // namespace

Reference::Reference(const Orbitals& orbitals, const std::string& path, const std::string& list,
                     int frozen) {
  if (!orbitals.has_core_energy()) {
    notes_.emplace_back("the file has no core energy (0 0 0 0), so it is taken to be 0");
  }
  if (list.empty()) {
    find_hartree_fock(orbitals, path);
  } else {
    const Candidate given(orbitals, parse_list(list, orbitals));
    filled_ = given.filled;
    hartree_fock_ = given.coupling <= tolerance;
    if (!hartree_fock_) {
      notes_.push_back(
          format("the reference is not Hartree-Fock: the Fock matrix couples occupied "
                 "and virtual orbitals by %.1e",
                 given.coupling));
    }
  }
  std::vector<double> energies;
  for (const int p : filled_) energies.push_back(orbitals.fock(p, p, filled_));
  Occupation by_energy = lowest(energies, orbitals.pairs());
  for (int& place : by_energy) place = filled_[place];
  filled_ = by_energy;
  note_frozen(orbitals, frozen);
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
        format(": the orbitals are not restricted Hartree-Fock, or integrals are missing: the "
               "Fock matrix couples occupied and virtual orbitals by %.1e when %s are "
               "filled; for other orbitals, name the determinant with --occupied",
               least.coupling, text_of(least.filled).c_str()));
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
                       text_of(other.filled) + ", which --occupied can choose");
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

/// Mixing the frozen orbitals among themselves changes nothing; mixing them with the others does.
void Reference::note_frozen(const Orbitals& orbitals, int frozen) {
  Occupation mixed;
  double largest = 0;
  for (int k = 0; k < frozen; ++k) {
    double coupling = 0;
    for (int p = 0; p < orbitals.count(); ++p) {
      if (std::count(filled_.begin(), filled_.begin() + frozen, p) > 0) continue;
      coupling = std::max(coupling, std::abs(orbitals.fock(filled_[k], p, filled_)));
    }
    if (coupling > tolerance) mixed.push_back(filled_[k]);
    largest = std::max(largest, coupling);
  }
  if (mixed.empty()) return;
  notes_.push_back(
      format(mixed.size() == 1 ? "the frozen orbital %s is" : "the frozen orbitals %s are",
             text_of(mixed).c_str()) +
      format(" not canonical (Fock elements up to %.1e), so the energy differs from "
             "that of a canonical frozen core",
             largest));
}

std::vector<std::int64_t> Reference::numbers() const {
  std::vector<std::int64_t> result;
  for (const int p : filled_) result.push_back(p + 1);
  std::sort(result.begin(), result.end());
  return result;
}

std::string Reference::listed() const { return text_of(filled_); }

}  // namespace tce
