#pragma once

#include <algorithm>
#include <cmath>
#include <hta/hta.hpp>
#include <vector>

#include "common/program.hpp"
#include "lulesh/mesh.hpp"

namespace lulesh {

struct Outcome {
  index_t n, cycles;
  double time, origin_energy, internal_energy, kinetic_energy;
};

/// What LULESH 2.0 from Lawrence Livermore National Laboratory gives on one rank.
inline constexpr Outcome reference_outcomes[]{
    {3, 23, 0.01, 4.001337895665e3, 6.405021961046e3, 2.255675808903e2},
    {5, 72, 0.01, 7.853665102146e3, 2.903836341646e4, 2.052230340088e2},
    {10, 1, 6.042222310030e-5, 4.333328943759e5, 4.333328943759e5, 0},
    {10, 2, 1.329288908207e-4, 3.805068695167e5, 3.812165406201e5, 4.164693046875e1},
    {10, 10, 2.769362567403e-4, 2.596764195552e5, 2.752331415175e5, 1.855929488594e2},
    {10, 231, 0.01, 2.720531168470e4, 2.417462105226e5, 1.678860306084e2},
    {30, 100, 1.744258286061e-4, 1.322671930662e6, 6.367664928939e6, 1.934443756677e2},
    {30, 932, 0.01, 2.025074785072e5, 6.462869849186e6, 1.458068351186e2},
    {45, 1477, 0.01, 4.234875113401e5, 2.157499456882e7, 1.415354304950e2},
    {60, 250, 1.316179210620e-4, 5.431873731986e6, 5.221898808487e7, 1.661859010062e2}};

inline Outcome outcome_of(const Mesh& mesh) {
  const auto& u = mesh.u;
  const auto twice_kinetic = hta::sum(mesh.M * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]));
  return {mesh.n,
          mesh.cycles,
          mesh.clock.get().t,
          mesh.e.get({0, 0, 0}),
          hta::sum(mesh.e).get(),
          twice_kinetic.get() / 2};
}

/// The one that ends with the same cycle or at the same time, if any.
inline const Outcome* reference_for(const Outcome& ours) {
  for (const Outcome& known : reference_outcomes) {
    const bool both_ended = known.time >= end_time && ours.time >= end_time;
    if (known.n == ours.n && (known.cycles == ours.cycles || both_ended)) return &known;
  }
  return nullptr;
}

inline bool agrees(const Outcome& ours, const Outcome& known) {
  const auto near = [&](double Outcome::*value) {
    return std::abs(ours.*value - known.*value) <= 1e-11 * known.*value;
  };
  return ours.cycles == known.cycles && near(&Outcome::time) && near(&Outcome::origin_energy) &&
         near(&Outcome::internal_energy) && near(&Outcome::kinetic_energy);
}

/// Between e(i, j, 0) and e(j, i, 0), for i > j.
struct Asymmetry {
  double largest = 0, total = 0, relative = 0;

  explicit Asymmetry(const Mesh& mesh) {
    const std::vector<double> plane = hta::gather(mesh.e.slice(0, all, all));
    for (index_t j = 0; j < mesh.n; ++j) {
      for (index_t i = j + 1; i < mesh.n; ++i) {
        const double mirrored = plane[i * mesh.n + j];
        const double difference = std::abs(plane[j * mesh.n + i] - mirrored);
        largest = std::max(largest, difference);
        total += difference;
        if (mirrored != 0) relative = std::max(relative, difference / std::abs(mirrored));
      }
    }
  }
};

/// Collective. Throws if an element has failed.
inline void require_no_error(const Mesh& mesh) {
  if (mesh.Tc.get() >= 0) return;
  const auto code = static_cast<long>(mesh.Tc.get() - first_error);
  const hta::Index<3> at = hta::argmin(mesh.limit).get();
  constexpr const char* causes[]{"volume error", "viscosity error", "a NaN or an infinity"};
  throw example::Unverified(example::format("%s in element (%ld, %ld, %ld) in cycle %ld",
                                            causes[code % 4], at[2], at[1], at[0], code / 4));
}

}  // namespace lulesh
