#pragma once

#include <functional>
#include <string>
#include <vector>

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

/// A restricted, real FCIDUMP file. Any other throws hta::Error, which names the cause.
class Fcidump {
 public:
  static constexpr int max_orbitals = 2000;
  static constexpr const char* fourfold =
      "integrals of only fourfold symmetry, as over complex orbitals, are not supported";

  /// Reads the header.
  explicit Fcidump(std::string path);

  const std::string& path() const { return path_; }
  int orbitals() const { return orbitals_; }
  int electrons() const { return electrons_; }
  bool closed_shell() const { return electrons_ % 2 == 0 && spin_ == 0 && state_symmetry_ <= 1; }
  /// ORBSYM as written, or all 1.
  const std::vector<int>& symmetry_labels() const { return symmetry_labels_; }

  /// Passes every entry to `visit`, keeping none. Each call reads the file anew.
  void read(const std::function<void(const Entry&)>& visit) const;

 private:
  std::string path_;
  int orbitals_ = 0;
  int electrons_ = 0;
  int spin_ = 0;
  int state_symmetry_ = 1;
  std::vector<int> symmetry_labels_;
};

}  // namespace tce
