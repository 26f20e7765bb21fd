#pragma once

#include <hta/tensor.hpp>
#include <string>
#include <utility>
#include <vector>

#include "tce/symbol.hpp"

namespace tce {

/// The Fock matrix f and the integrals v for one choice of filled orbitals. v is <pq|rs> over
/// spatial orbitals, and <pq||rs> over spin orbitals.
class Hamiltonian {
 public:
  /// Every rank sees all integrals, and keeps those that it owns.
  Hamiltonian(hta::Context& ctx, const Fcidump& file, const Orbitals& orbitals, Basis tiles)
      : basis(std::move(tiles)),
        integrals(ctx, basis.spaces(), basis.integral_options()),
        f(ctx, basis),
        v(ctx, basis, &integrals) {
    if (!ctx.is_dry_run()) read_integrals(file);
    const bool spatial = basis.spins() == Spins::summed;
    Symbol h(ctx, basis);
    for (const std::string pq : {"kl", "ij", "ia", "ab"}) {
      hta::generate(h.tensor<2>(pq), [&](hta::Index<2> x) {
        return orbitals.one_electron(basis.orbital(kind_of(pq[0]), x[0]),
                                     basis.orbital(kind_of(pq[1]), x[1]));
      });
      const auto field = [&](char filled) {
        const auto direct = 1.0 * v.tensor<4>(std::string{pq[0], filled, pq[1], filled})("pxqx");
        if (!spatial) return direct;
        return 2.0 * direct - v.tensor<4>(std::string{pq[0], filled, filled, pq[1]})("pxxq");
      };
      f.tensor<2>(pq)("pq") = h.tensor<2>(pq)("pq") + field('k') + field('m');
    }
    const auto trace = hta::sum(h("kk") + f("kk") + h("ii") + f("ii"));
    scf_energy = orbitals.core_energy() + trace.get() / (spatial ? 1 : 2);
  }

  /// The diagonal of f("ij") or of f("ab").
  std::vector<double> orbital_energies(const char* labels) {
    const std::vector<double> matrix = hta::gather(f.tensor<2>(labels));
    std::vector<double> diagonal(basis.space(labels[0]).size());
    for (std::size_t p = 0; p < diagonal.size(); ++p)
      diagonal[p] = matrix[p * (diagonal.size() + 1)];
    return diagonal;
  }

  Basis basis;
  hta::Integrals<double> integrals;
  Symbol f;
  Symbol v;
  double scf_energy = 0;

 private:
  void read_integrals(const Fcidump& file) {
    const std::vector<hta::index_t> place = basis.places();
    std::vector<Entry> batch;
    const auto store = [&] {
      integrals.update([&](const auto& set) {
        for (const Entry& x : batch) set({place[x.p], place[x.q], place[x.r], place[x.s]}, x.value);
      });
      batch.clear();
    };
    file.read([&](const Entry& x) {
      if (x.s >= 0) batch.push_back(x);
      if (batch.size() == 65536) store();
    });
    store();
  }
};

}  // namespace tce
