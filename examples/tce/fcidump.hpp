#pragma once

#include <functional>
#include <string>
#include <vector>

namespace hta {
class Context;
}  // namespace hta

namespace tce {

/// One line of an FCIDUMP file. Orbitals count from 0, and -1 stands for none: (pq|rs) has four,
/// h(p,q) two, an orbital energy one and the core energy none.
struct Entry {
  double value = 0;
  int p = -1;
  int q = -1;
  int r = -1;
  int s = -1;
};

enum class Shells { closed, restricted_open, unrestricted };

/// A real FCIDUMP file: restricted, or unrestricted in Molpro's layout. Any other throws
/// hta::Error, which names the cause.
class Fcidump {
 public:
  static constexpr int max_orbitals = 2000;  ///< Of both spins, unless the shells are closed.
  static constexpr const char* fourfold =
      "integrals of only fourfold symmetry, as over complex orbitals, are not supported";

  /// Reads the header.
  Fcidump(hta::Context& ctx, std::string path);

  const std::string& path() const { return path_; }
  /// NORB.
  int orbitals() const { return orbitals_; }
  Shells shells() const { return shells_; }
  /// The filled orbitals: of a closed shell, or of spin alpha and of spin beta.
  std::vector<int> filled_counts() const;
  /// Why no single determinant has the header's state, or nothing.
  const std::string& impossible_state() const { return impossible_state_; }
  /// ORBSYM as written, or all 1.
  const std::vector<int>& symmetry_labels() const { return symmetry_labels_; }

  /// Collective. Passes every entry to `visit`, keeping none. Each call reads the file anew, a part
  /// on each rank. Unless the shells are closed the entries are over spin orbitals, with those of
  /// spin beta from NORB on.
  void read(const std::function<void(const Entry&)>& visit) const;

 private:
  hta::Context* context_;
  std::string path_;
  int orbitals_ = 0;
  int electrons_ = 0;
  int spin_ = 0;
  Shells shells_ = Shells::closed;
  std::string impossible_state_;
  std::vector<int> symmetry_labels_;
};

}  // namespace tce
