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

  const Occupation& filled() const { return filled_; }
  /// Those of them that stay uncorrelated.
  const Occupation& frozen() const { return frozen_; }
  /// Of one spin: counted from 1, in increasing order.
  std::vector<std::int64_t> numbers(int spin) const;
  std::string listed() const;
  bool is_hartree_fock() const { return hartree_fock_; }
  /// Why the correlated orbitals are not canonical, or nothing.
  const std::string& not_canonical() const { return not_canonical_; }
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  void find_hartree_fock(const Orbitals& orbitals, const std::string& path);
  void freeze(const Orbitals& orbitals, int count);
  void check_canonical(const Orbitals& orbitals);

  Filling filling_;
  Occupation filled_;
  Occupation frozen_;
  std::string not_canonical_;
  bool hartree_fock_ = true;
  std::vector<std::string> notes_;
};

}  // namespace tce
