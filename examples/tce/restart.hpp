#pragma once

#include <cmath>
#include <cstdint>
#include <hta/hdf5.hpp>
#include <hta/tensor.hpp>
#include <stdexcept>
#include <string>

#include "tce/solver.hpp"

namespace tce {

/// A checkpoint of the amplitudes, over all spin orbitals so that any tiles can load it. The method
/// and the Hartree-Fock energy tell whose they are.
class Restart {
 public:
  Restart(std::string path, const std::string& method, double scf_energy)
      : path_(std::move(path)),
        method_(method == "mp2"   ? 0
                : method == "cc2" ? 1
                                  : 2),
        scf_energy_(scf_energy) {}

  void save(Solver& solver, std::int64_t iteration) const {
    hta::save(path_, "t1", hta::to_array(solver.singles()), "t2", hta::to_array(solver.doubles()),
              "iteration", iteration, "method", method_, "scf_energy", scf_energy_);
  }

  /// Returns the iterations that the amplitudes have had.
  std::int64_t load(Solver& solver) const {
    auto t1 = hta::to_array(solver.singles());
    auto t2 = hta::to_array(solver.doubles());
    std::int64_t iteration = 0;
    int method = 0;
    double scf_energy = 0;
    hta::load(path_, "t1", t1, "t2", t2, "iteration", iteration, "method", method, "scf_energy",
              scf_energy);
    if (method != method_) throw std::invalid_argument(path_ + " is of another --method");
    if (!(std::abs(scf_energy - scf_energy_) < 1e-8)) {
      throw std::invalid_argument(path_ + " is of other integrals");
    }
    const auto copy = [](auto /*index*/, double amplitude) { return amplitude; };
    hta::generate(solver.singles(), copy, t1);
    hta::generate(solver.doubles(), copy, t2);
    return iteration;
  }

 private:
  std::string path_;
  int method_;
  double scf_energy_;
};

}  // namespace tce
