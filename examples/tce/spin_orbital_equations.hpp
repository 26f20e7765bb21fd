#pragma once

#include <hta/tensor.hpp>

#include "tce/hamiltonian.hpp"

namespace tce {

/// The residuals R of MP2, CC2 and CCSD in spin orbitals; each method solves R = 0 for the
/// amplitudes t. i j m n are occupied, a b e f virtual, and labels not on the left are summed.
/// CCSD is factorised after Stanton, Gauss, Watts and Bartlett, J. Chem. Phys. 94, 4334 (1991), so
/// that no intermediate has more than two virtual indices.
struct SpinOrbitalEquations {
  Symbol &f, &v;
  Symbol t, R = t;
  Symbol s = t, u = t, tau = t, F = t, G = t, W = t, X = t, Z = t;

  // clang-format off
  /// P("ij", x) is x minus x with i and j exchanged.
  static constexpr auto P = [](const char* pair, auto x) { return hta::antisymmetrize(pair, x); };

  hta::Future<double> energy() {
    return hta::sum(f("ia") * t("ia") + 0.25 * v("ijab") * t("ijab")
                    + 0.5 * v("ijab") * t("ia") * t("jb"));
  }

  void mp2() {
    R("ijab") = v("ijab") + P("ab", t("ijae") * f("be")) - P("ij", t("imab") * f("mj"));
  }

  void singles() {
    s("ijab") = P("ab", t("ia") * t("jb"));
    u("ijab") = t("ijab") + 0.5 * s("ijab");
    F("me")   = f("me") + t("nf") * v("mnef");
    F("ae")   = f("ae") - 0.5 * f("me") * t("ma") + t("mf") * v("mafe")
                - 0.5 * u("mnaf") * v("mnef");
    F("mi")   = f("mi") + 0.5 * f("me") * t("ie") + t("ne") * v("mnie")
                + 0.5 * u("inef") * v("mnef");
    R("ia")   = f("ia") + t("ie") * F("ae") - t("ma") * F("mi") + t("imae") * F("me")
                - t("nf") * v("naif") - 0.5 * t("imef") * v("maef") - 0.5 * t("mnae") * v("nmei");
  }

  /// Each 1/2 s is spelled as its two factors, which are contracted in turn: N^5, not N^6.
  void cc2() {
    singles();
    W("mnij") = v("mnij") + P("ij", t("je") * v("mnie")) + t("ie") * t("jf") * v("mnef");
    Z("mbij") = v("mbij") + P("ij", t("ie") * v("mbej")) + t("ie") * t("jf") * v("mbef");
    R("ijab") = v("ijab") + P("ab", t("ijae") * f("be")) - P("ij", t("imab") * f("mj"))
                + t("ma") * t("nb") * W("mnij") + t("ie") * t("jf") * v("abef")
                + P("ij", t("ie") * v("abej")) - P("ab", t("ma") * Z("mbij"));
  }

  void ccsd() {
    singles();
    tau("ijab") = t("ijab") + s("ijab");
    G("be")     = F("be") - 0.5 * t("mb") * F("me");
    G("mj")     = F("mj") + 0.5 * t("je") * F("me");
    W("mnij")   = v("mnij") + P("ij", t("je") * v("mnie")) + 0.5 * tau("ijef") * v("mnef");
    X("mnej")   = v("mnej") + t("jf") * v("mnef");
    W("mbej")   = v("mbej") + t("jf") * v("mbef") - t("nb") * X("mnej")
                  - 0.5 * t("jnfb") * v("mnef");
    Z("mbij")   = v("mbij") + P("ij", t("ie") * v("mbej")) + 0.5 * tau("ijef") * v("mbef");
    R("ijab")   = v("ijab") + P("ab", t("ijae") * G("be")) - P("ij", t("imab") * G("mj"))
                  + 0.5 * tau("mnab") * W("mnij") + 0.5 * tau("ijef") * v("abef")
                  + P("ij", P("ab", t("imae") * W("mbej")))
                  + P("ij", t("ie") * v("abej")) - P("ab", t("ma") * Z("mbij"));
  }
  // clang-format on
};

}  // namespace tce
