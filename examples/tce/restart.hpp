#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <hta/hdf5.hpp>
#include <hta/tensor.hpp>
#include <stdexcept>
#include <string>

#include "common/report.hpp"
#include "tce/solver.hpp"

namespace tce {

/// A checkpoint of the amplitudes, with no symmetry packed so that any tiles can load it. The
/// method, the reference's energy and its occupation tell whose they are.
class Restart {
 public:
  Restart(std::string path, const std::string& method, const Hamiltonian& hamiltonian,
          const Occupation& filled)
      : path_(std::move(path)),
        basis_(hamiltonian.basis),
        method_(method == "mp2"   ? 0
                : method == "cc2" ? 1
                                  : 2),
        scf_energy_(hamiltonian.scf_energy),
        occupation_(fingerprint(filled)) {}

  void save(Solver& solver, std::int64_t iteration) const {
    const bool spatial = basis_.spins() == Spins::summed;
    hta::save(path_, spatial ? "singles" : "t1", hta::to_array(solver.singles()),
              spatial ? "doubles" : "t2", hta::to_array(solver.doubles()), "iteration", iteration,
              "method", method_, "scf_energy", scf_energy_, "occupation", occupation_);
  }

  /// Returns the iterations that the amplitudes have had.
  std::int64_t load(Solver& solver) const {
    hta::Context& ctx = solver.singles().context();
    // With all its tiles, so that it takes any determinant's singles before they are refused.
    hta::HTA<double, 2> t1(ctx, solver.singles().shape());
    const bool wants_spatial = basis_.spins() == Spins::summed;
    std::int64_t iteration = 0;
    int method = 0;
    double scf_energy = 0;
    const auto load_singles = [&](const char* name, hta::HTA<double, 2>& singles) {
      return load_unless("no dataset", name, singles, "iteration", iteration, "method", method,
                         "scf_energy", scf_energy);
    };
    const bool spatial = wants_spatial && load_singles("singles", t1);
    const Basis stored = spatial ? basis_ : basis_.spin_orbitals();
    hta::HTA<double, 2> all_t1(ctx, {stored.space('i').size(), stored.space('a').size()});
    if (spatial) {
      all_t1 = t1;
    } else if (!load_singles("t1", all_t1)) {
      throw std::invalid_argument(path_ +
                                  " has no amplitudes over spin orbitals: it is not hta-tce's, or "
                                  "of a closed shell without --spin-orbitals");
    }
    if (method != method_) throw std::invalid_argument(path_ + " is of another --method");
    if (!(std::abs(scf_energy - scf_energy_) < 1e-8)) {
      throw std::invalid_argument(
          path_ + example::format(" is of other integrals or other occupied orbitals: its "
                                  "reference energy is %.9f, not %.9f",
                                  scf_energy, scf_energy_));
    }
    // Degenerate determinants have one energy. The first files do not name theirs, but another
    // one's symmetry forbids some of their amplitudes.
    std::uint64_t occupation = occupation_;
    auto t2 = hta::to_array(Symbol(ctx, stored).tensor<4>("ijab"));
    const char* const names[2] = {spatial ? "singles" : "t1", spatial ? "doubles" : "t2"};
    load_unless("no dataset", names[0], all_t1, "occupation", occupation);
    if (occupation != occupation_ || !load_unless("absent tile", names[1], t2)) {
      throw std::invalid_argument(path_ + " is of other occupied orbitals");
    }
    // Spatial amplitudes are those with i and a of spin alpha, and j and b of spin beta.
    const hta::Range i = hta::range(0, t1.shape()[0]), a = hta::range(0, t1.shape()[1]);
    const hta::Range j = hta::from(t2.shape()[1] - t1.shape()[0]),
                     b = hta::from(t2.shape()[3] - t1.shape()[1]);
    const auto copy = [](auto /*index*/, double amplitude) { return amplitude; };
    hta::generate(solver.singles(), copy, all_t1.slice(i, a));
    hta::generate(solver.doubles(), copy, t2.slice(i, j, a, b));
    return iteration;
  }

 private:
  /// The orbitals' numbers, from 1 and in increasing order, as digits to the base 2001, modulo
  /// 2^64.
  static std::uint64_t fingerprint(Occupation filled) {
    std::sort(filled.begin(), filled.end());
    std::uint64_t result = 0;
    for (const int p : filled) result = result * 2001 + static_cast<std::uint64_t>(p + 1);
    return result;
  }

  /// False if the load fails for that cause.
  template <class... NamesAndValues>
  bool load_unless(const char* cause, NamesAndValues&... names_and_values) const {
    try {
      hta::load(path_, names_and_values...);
      return true;
    } catch (const hta::Error& error) {
      if (std::string(error.what()).find(cause) == std::string::npos) throw;
      return false;
    }
  }

  std::string path_;
  const Basis& basis_;
  int method_;
  double scf_energy_;
  std::uint64_t occupation_;
};

}  // namespace tce
