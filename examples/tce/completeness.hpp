#pragma once

#include <array>
#include <string>

#include "tce/fcidump.hpp"

namespace tce {

/// Tells a whole file from one that was cut at the end of a line. Most writers end with the core
/// energy. Where they do not, the two-electron integrals, h and the orbital energies each run from
/// the first orbital's diagonal entry to the last one's, or back, so a cut loses one of those.
class Completeness {
 public:
  explicit Completeness(int orbitals) : last_orbital_(orbitals - 1) {}

  void add(const Entry& x) {
    ends_with_core_ = x.p < 0;
    has_core_ = has_core_ || ends_with_core_;
    const bool diagonal = (x.q < 0 || x.q == x.p) && (x.r < 0 || (x.r == x.p && x.s == x.p));
    ends_with_list_ = diagonal && (x.p == 0 || x.p == last_orbital_);
    if (x.p < 0) return;
    List& list = lists_[x.q < 0 ? energies : x.r < 0 ? one_electron : two_electron];
    list.begun = true;
    list.has_first = list.has_first || (diagonal && x.p == 0);
    list.has_last = list.has_last || (diagonal && x.p == last_orbital_);
  }

  bool has_core_energy() const { return has_core_; }

  /// What shows that the file is truncated, or nothing.
  std::string lack() const {
    if (ends_with_core_) return "";
    const std::string start = has_core_ ? "it does not end with the core energy (0 0 0 0), and "
                                        : "it has no core energy (0 0 0 0), and ";
    for (const Kind kind : {two_electron, one_electron, energies}) {
      const List& list = lists_[kind];
      if (list.has_first && list.has_last) continue;
      if (kind == energies && (has_core_ || !list.begun)) continue;
      const std::string p = std::to_string(list.has_first ? last_orbital_ + 1 : 1) + ' ';
      return start + "lacks the entry " + p + (kind == energies ? "0 " : p) +
             (kind == two_electron ? p + p.substr(0, p.size() - 1) : "0 0");
    }
    return has_core_ || ends_with_list_ ? "" : start + "stops within a list of integrals";
  }

 private:
  enum Kind { two_electron, one_electron, energies };

  struct List {
    bool begun = false;
    bool has_first = false;
    bool has_last = false;
  };

  int last_orbital_;
  std::array<List, 3> lists_;
  bool has_core_ = false;
  bool ends_with_core_ = false;
  bool ends_with_list_ = false;
};

}  // namespace tce
