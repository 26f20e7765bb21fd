#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tce/orbitals.hpp"

namespace tce {

/// The determinant from which the correlation starts, and what its user should know of it.
class Reference {
 public:
  /// `list` is the text of --occupied. If it is empty, this is the determinant for which the
  /// orbitals are Hartree-Fock. Throws std::invalid_argument if there is none, or the list is
  /// wrong.
  Reference(const Orbitals& orbitals, const std::string& path, const std::string& list, int frozen);

  /// In order of orbital energy.
  const Occupation& filled() const { return filled_; }
  /// Counted from 1, in increasing order.
  std::vector<std::int64_t> numbers() const;
  std::string listed() const;
  bool is_hartree_fock() const { return hartree_fock_; }
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  void find_hartree_fock(const Orbitals& orbitals, const std::string& path);
  void note_frozen(const Orbitals& orbitals, int frozen);

  Occupation filled_;
  bool hartree_fock_ = true;
  std::vector<std::string> notes_;
};

}  // namespace tce
