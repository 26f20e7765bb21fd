#pragma once

#include <cmath>
#include <hta/tensor.hpp>
#include <string>
#include <utility>
#include <vector>

#include "tce/diis.hpp"
#include "tce/equations.hpp"

namespace tce {

struct Iteration {
  double residual = 0;  ///< The 2-norm of R before the step.
  double energy = 0;    ///< The correlation energy after it.
};

/// Solves R = 0 from t = 0, by steps of R over differences of orbital energies.
class Solver {
 public:
  Solver(hta::Context& ctx, Hamiltonian& hamiltonian, std::string method)
      : equations_{hamiltonian.f, hamiltonian.v, Symbol(ctx, hamiltonian.basis)},
        method_(std::move(method)),
        occupied_(hamiltonian.orbital_energies("ij")),
        virtual_(hamiltonian.orbital_energies("ab")) {}

  Iteration iterate() {
    if (method_ == "mp2") equations_.mp2();
    if (method_ == "cc2") equations_.cc2();
    if (method_ == "ccsd") equations_.ccsd();
    const Tensor<2>& r1 = equations_.R.tensor<2>("ia");
    const Tensor<4>& r2 = equations_.R.tensor<4>("ijab");
    const auto norm1 = hta::norm2(r1);
    const auto norm2 = hta::norm2(r2);

    const double* o = occupied_.data();
    const double* v = virtual_.data();
    const auto step1 = [=](hta::Index<2> x, double r) { return r / (o[x[0]] - v[x[1]]); };
    const auto step2 = [=](hta::Index<4> x, double r) {
      return r / (o[x[0]] + o[x[1]] - v[x[2]] - v[x[3]]);
    };
    Amplitudes& step = diis_.next_step(singles(), doubles());
    hta::generate(step.singles, step1, r1);
    hta::generate(step.doubles, step2, r2);
    diis_.advance(singles(), doubles());

    const double energy = equations_.energy().get();
    return {std::hypot(norm1.get(), norm2.get()), energy};
  }

  Tensor<2>& singles() { return equations_.t.tensor<2>("ia"); }
  Tensor<4>& doubles() { return equations_.t.tensor<4>("ijab"); }

 private:
  Equations equations_;
  std::string method_;
  std::vector<double> occupied_;
  std::vector<double> virtual_;
  Diis diis_;
};

}  // namespace tce
