#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/program.hpp"
#include "kripke/solver.hpp"

// From the reference's flags to a problem and a policy.

namespace kripke {

using example::format;

inline const std::vector<std::string>& layouts() {
  static const std::vector<std::string> names{"DGZ", "DZG", "GDZ", "GZD", "ZDG", "ZGD"};
  return names;
}

/// Sets of about `edge` zones along each axis.
inline hta::Index<3> zone_sets_of(const Problem& problem, index_t edge) {
  hta::Index<3> sets;
  for (int d = 0; d < 3; ++d) sets[d] = (problem.zones[d] - 1) / edge + 1;
  return sets;
}

/// Gives the axes of space to the ranks' prime factors, as evenly as the sets allow.
inline hta::Distribution over_zones(const hta::Index<3>& sets, index_t ranks) {
  hta::Index<5> grid{1, 1, 1, 1, 1};
  for (index_t factor = ranks; ranks > 1; --factor) {
    bool prime = ranks % factor == 0;
    for (index_t k = 2; prime && k * k <= factor; ++k) prime = factor % k != 0;
    for (; prime && ranks % factor == 0; ranks /= factor) {
      int best = 0;
      for (int d = 1; d < 3; ++d)
        best = sets[d] * grid[best + 2] > sets[best] * grid[d + 2] ? d : best;
      grid[best + 2] *= factor;
    }
  }
  return hta::block(grid);
}

inline void check_sets(const Problem& problem, const Policy& policy) {
  if (policy.group_sets < 1 || problem.groups % policy.group_sets != 0) {
    throw std::invalid_argument(
        format("--gset %ld does not divide the %ld groups", policy.group_sets, problem.groups));
  }
  const index_t sets = policy.direction_sets;
  if (sets < 8 || sets % 8 != 0 || problem.directions % sets != 0) {
    throw std::invalid_argument(
        format("--dset %ld cannot work: each set lies in one octant, so their number is a multiple "
               "of 8 that divides the %ld directions",
               sets, problem.directions));
  }
}

struct Settings {
  std::vector<index_t> zones{16, 16, 16}, quadrature{96}, zone_sets, ranks;
  std::vector<double> total{0.1, 0.0001, 0.1}, scattering{0.05, 0.00005, 0.05};
  Problem given;
  Policy chosen;
  index_t iterations = 10;
  std::string architecture, method = "sweep";

  explicit Settings(example::Program& program) {
    program.list("--zones", zones, ',', 3, 3, "Zones along x,y,z");
    program.option("--groups", given.groups, "Energy groups");
    program.list("--quad", quadrature, ':', 1, 2,
                 "Directions: a multiple of 8, or POLAR:AZIMUTHAL, both multiples of 4");
    program.option("--legendre", given.legendre, "The order of the scattering", 0);
    program.option("--niter", iterations, "Iterations");
    program.list("--sigt", total, 3, "The three materials' total cross-sections");
    program.list("--sigs", scattering, 3, "Their scattering cross-sections");
    program.flag("--coupled", given.coupled, "Scatter between all groups, in all moments");
    program.choice("--layout", chosen.layout, layouts(),
                   "The nesting of directions, groups and zones");
    program.option("--gset", chosen.group_sets, "Group sets");
    program.option("--dset", chosen.direction_sets, "Direction sets");
    program.list("--zset", zone_sets, ',', 3, 3,
                 "Zone sets along x,y,z, times --procs (default: of 8 or --tile zones)");
    program.list("--procs", ranks, ',', 3, 3, "Ranks along x,y,z");
    program.option("--block", chosen.block, "Zones whose psi is kept at a time; 0 for a whole set",
                   0);
    program.choice("--arch", architecture, {"Sequential", "OpenMP"},
                   "Accepted as in the reference; see --threads");
    program.choice("--pmethod", method, {"sweep"}, "The parallel method");
  }

  Problem problem() const {
    Problem result = given;
    const bool product = quadrature.size() == 2;
    if (product ? quadrature[0] % 4 != 0 || quadrature[1] % 4 != 0 : quadrature[0] % 8 != 0)
      throw std::invalid_argument("--quad is a multiple of 8, or two multiples of 4");
    if (std::ranges::max(quadrature) > (product ? 1024 : 1 << 20))
      throw std::invalid_argument("--quad is at most 1048576, or 1024:1024");
    if (given.legendre > 100) throw std::invalid_argument("--legendre is at most 100");
    if (std::ranges::max(zones) > 1'000'000)
      throw std::invalid_argument("--zones are at most 1000000 along an axis");
    result.polar = product ? quadrature[0] : 0;
    result.directions = product ? quadrature[0] * quadrature[1] : quadrature[0];
    for (int k = 0; k < 3; ++k) {
      result.zones[k] = zones[2 - k];
      result.total[k] = total[k];
      result.scattering[k] = scattering[k];
      if (!(total[k] >= 0 && scattering[k] >= 0 && std::isfinite(total[k] + scattering[k])))
        throw std::invalid_argument("--sigt and --sigs are finite and not negative");
    }
    return result;
  }

  /// With --procs, or else the zones dealt out evenly.
  void distribute(const Problem& problem, int count, Policy& policy) const {
    policy.distribution = over_zones(policy.zone_sets, count);
    if (ranks.empty()) return;
    if (std::ranges::max(ranks) > count ||
        static_cast<double>(ranks[0] * ranks[1]) * static_cast<double>(ranks[2]) != count)
      throw std::invalid_argument(format("--procs does not multiply to the %d ranks", count));
    policy.distribution = hta::block(hta::Index<5>{1, 1, ranks[2], ranks[1], ranks[0]});
    for (int d = 0; d < 3; ++d)
      policy.zone_sets[d] = std::min(std::max(policy.zone_sets[d], ranks[2 - d]), problem.zones[d]);
  }

  Policy policy(const Problem& problem, const example::Program& program) const {
    Policy result = chosen;
    result.zone_sets = zone_sets_of(problem, program.tile(8));
    for (int d = 0; d < 3 && !zone_sets.empty(); ++d) {
      const index_t n = problem.zones[d];
      result.zone_sets[d] = std::min(
          std::min(zone_sets[2 - d], n) * std::min(ranks.empty() ? 1 : ranks[2 - d], n), n);
    }
    distribute(problem, program.ranks(), result);
    return result;
  }

  std::string description(const example::Program& program) const {
    const Problem p = problem();
    return format(
        "hta-kripke with %ld,%ld,%ld zones, %ld groups, %ld directions and order %ld, on %d x %d "
        "threads",
        zones[0], zones[1], zones[2], p.groups, p.directions, p.legendre, program.ranks(),
        program.threads());
  }
};

}  // namespace kripke
