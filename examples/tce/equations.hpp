#pragma once

#include <hta/tensor.hpp>

#include "tce/hamiltonian.hpp"

namespace tce {

/// The residuals R of MP2, CC2 and CCSD for a closed shell, in spatial orbitals; each method solves
/// R = 0 for the amplitudes t. i j m n are occupied, a b e f virtual, and labels not on the left
/// are summed. v is <pq|rs>, and t(ijab) = t(jiba) excites i to a and j to b.
struct Equations {
  Symbol &f, &v;
  Symbol t, R = t;
  Symbol tau = t, u = t, L = t, F = t, W = t, X = t, Z = t, B = t, Q = t;
  /// The parts that keep or change their sign when two virtual indices are exchanged. Between them
  /// a ladder takes a quarter of the work of v(abef) tau(ijef).
  Symbol v_even = v.with(Exchange::symmetric), v_odd = v.with(Exchange::antisymmetric);
  Symbol even = t.with(Exchange::symmetric), odd = t.with(Exchange::antisymmetric);

  // clang-format off
  /// P(x) is x plus x with i, a and j, b exchanged.
  static constexpr auto P = [](auto x) { return hta::symmetrize("ia", "jb", x); };

  auto ladder(const char* pqef) { return v_even(pqef) * even("ijef") + v_odd(pqef) * odd("ijef"); }

  void start() { L("ijab") = 2.0 * v("ijab") - v("ijba"); }

  hta::Future<double> energy() {
    return hta::sum(2.0 * f("ia") * t("ia") + L("ijab") * t("ijab") + L("ijab") * t("ia") * t("jb"));
  }

  void mp2() { R("ijab") = v("ijab") + P(f("ae") * t("ijeb") - f("mi") * t("mjab")); }

  /// All but the term with three virtual indices, which each method has at hand.
  void singles() {
    tau("ijab") = t("ijab") + t("ia") * t("jb");
    u("ijab")   = 2.0 * t("ijab") - t("ijba");
    F("me")     = f("me") + L("mnef") * t("nf");
    F("ae")     = f("ae") - f("me") * t("ma") - L("mnef") * tau("mnaf");
    F("mi")     = f("mi") + f("me") * t("ie") + L("mnef") * tau("inef")
                  + (2.0 * v("mnie") - v("nmie")) * t("ne");
    R("ia")     = f("ia") + F("ae") * t("ie") - F("mi") * t("ma")
                  + F("me") * (u("imae") + t("ie") * t("ma"))
                  + (2.0 * v("amie") - v("amei")) * t("me") - v("mnie") * u("mnae");
  }

  /// The factors of t t are contracted in turn: N^5, not N^6.
  void cc2() {
    singles();
    R("ia")  += v("amef") * (2.0 * tau("imef") - tau("imfe"));
    W("mnij") = v("mnij") + hta::symmetrize("mi", "nj", v("mnie") * t("je"))
                + v("mnef") * t("ie") * t("jf");
    Q("amie") = v("amfe") * t("if");
    Z("amij") = v("amij") + (v("amie") + Q("amie")) * t("je") + v("amej") * t("ie");
    R("ijab") = v("ijab") + W("mnij") * t("ma") * t("nb") + v("abef") * t("ie") * t("jf")
                + P(Q("bija") + f("ae") * t("ijeb") - f("mi") * t("mjab") - t("mb") * Z("amij"));
  }

  void ccsd() {
    singles();
    even("ijab") = 0.25 * (tau("ijab") + tau("ijba"));
    odd("ijab")  = 0.25 * (tau("ijab") - tau("ijba"));
    Z("amij")    = ladder("amef");
    R("ia")     += 2.0 * Z("amim") - Z("ammi");
    Z("amij")   += v("amij") + v("amie") * t("je") + v("amej") * t("ie");
    W("mnij")    = v("mnij") + hta::symmetrize("mi", "nj", v("mnie") * t("je")) + ladder("mnef");
    B("amei")    = v("amef") * t("if");
    Q("amie")    = v("amfe") * t("if");
    F("ae")     += 2.0 * B("amem") - Q("amme");
    R("ijab")    = v("ijab") + ladder("abef") + W("mnij") * tau("mnab")
                   + P(Q("bija") + F("ae") * t("ijeb") - F("mi") * t("mjab") - t("mb") * Z("amij"));
    // The rings.
    X("nmei")    = v("nmei") + v("nmef") * t("if");
    B("amei")   += v("amei") - t("na") * X("nmei");
    Q("amie")   += v("amie") - t("na") * X("mnei") - 0.5 * B("amei") + 0.25 * L("nmfe") * u("inaf");
    B("amei")   -= 0.5 * v("nmef") * t("infa");
    R("ijab")   += P(Q("amie") * u("mjeb") - 0.5 * B("amei") * t("mjbe") - B("bmei") * t("mjae"));
  }
  // clang-format on
};

}  // namespace tce
