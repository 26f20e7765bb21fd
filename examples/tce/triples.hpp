#pragma once

#include <functional>

#include "tce/hamiltonian.hpp"

namespace tce {

/// The (T) correction to the energy, from converged CCSD amplitudes over canonical orbitals.
/// `progress` is told the fraction that is done.
double triples_energy(Hamiltonian& hamiltonian, const Amplitudes& t,
                      const std::function<void(double)>& progress);

/// What that needs on a rank, beside the integrals and the amplitudes.
hta::index_t triples_bytes(const hta::Context& ctx, const Basis& basis);

}  // namespace tce
