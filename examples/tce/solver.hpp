#pragma once

#include <cmath>
#include <hta/tensor.hpp>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tce/diis.hpp"
#include "tce/equations.hpp"
#include "tce/spin_orbital_equations.hpp"

namespace tce {

struct Iteration {
  double residual = 0;  ///< The 2-norm of R before the step.
  double energy = 0;    ///< The correlation energy after it.
};

/// Solves R = 0 from t = 0, by steps of R over differences of orbital energies.
class Solver {
 public:
  Solver(hta::Context& ctx, Hamiltonian& hamiltonian, std::string method)
      : equations_(choose_equations(ctx, hamiltonian)),
        method_(std::move(method)),
        occupied_(hamiltonian.orbital_energies("ij")),
        virtual_(hamiltonian.orbital_energies("ab")),
        diis_(hamiltonian.basis) {
    if (Equations* spatial = std::get_if<Equations>(&equations_)) spatial->start();
  }

  Iteration iterate() {
    const auto residuals = [&](auto& x) -> Symbol& {
      method_ == "mp2" ? x.mp2() : method_ == "cc2" ? x.cc2() : x.ccsd();
      return x.R;
    };
    Symbol& R = std::visit(residuals, equations_);
    Tensor<2>& r1 = R.tensor<2>("ia");
    Tensor<4>& r2 = R.tensor<4>("ijab");
    const auto norm1 = hta::norm2(r1);
    const auto norm2 = hta::norm2(r2);

    const double* o = occupied_.data();
    const double* v = virtual_.data();
    const auto step1 = [=](hta::Index<2> x, double r) { return r / (o[x[0]] - v[x[1]]); };
    const auto step2 = [=](hta::Index<4> x, double r) {
      return r / (o[x[0]] + o[x[1]] - v[x[2]] - v[x[3]]);
    };
    hta::generate(r1, step1, r1);
    hta::generate(r2, step2, r2);
    diis_.advance(singles(), doubles(), r1, r2, measure(r2));

    const double energy = std::visit([](auto& x) { return x.energy(); }, equations_).get();
    return {std::hypot(norm1.get(), norm2.get()), energy};
  }

  Tensor<2>& singles() { return t().tensor<2>("ia"); }
  Tensor<4>& doubles() { return t().tensor<4>("ijab"); }

 private:
  using AnyEquations = std::variant<Equations, SpinOrbitalEquations>;

  static AnyEquations choose_equations(hta::Context& ctx, Hamiltonian& h) {
    if (h.basis.spins() == Spins::summed) return Equations{h.f, h.v, Symbol(ctx, h.basis)};
    return SpinOrbitalEquations{h.f, h.v, Symbol(ctx, h.basis)};
  }

  /// A tensor whose 2-norm is that of the step over spin orbitals. With the spatial step's own
  /// norm, DIIS fails on stretched N2.
  const Tensor<4>& measure(const Tensor<4>& step) {
    Equations* spatial = std::get_if<Equations>(&equations_);
    if (spatial == nullptr) return step;
    Tensor<4>& unused = spatial->u.tensor<4>("ijab");
    unused("ijab") = (1 + std::sqrt(3.0)) * step("ijab") + (1 - std::sqrt(3.0)) * step("ijba");
    return unused;
  }

  Symbol& t() {
    return std::visit([](auto& x) -> Symbol& { return x.t; }, equations_);
  }

  AnyEquations equations_;
  std::string method_;
  std::vector<double> occupied_;
  std::vector<double> virtual_;
  Diis diis_;
};

}  // namespace tce
