#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "kripke/solver.hpp"

namespace kripke {

/// The counts after iterations 1, 2 and `last`, from Kripke 1.2.7 of Lawrence Livermore National
/// Laboratory, into which the coupled table was put.
struct Known {
  Problem problem;
  index_t last;
  Three counts;
};

inline Problem sized(index_t nx, index_t ny, index_t nz, index_t groups, index_t polar,
                     index_t directions, index_t legendre, bool coupled) {
  return {.zones = {nz, ny, nx},
          .groups = groups,
          .polar = polar,
          .directions = directions,
          .legendre = legendre,
          .coupled = coupled};
}

inline const Known* known_counts(const Problem& problem) {
  static const Known table[]{
      {sized(5, 4, 11, 2, 4, 16, 0, false),
       10,
       {4.94595952768e6, 7.15070529541e6, 9.25208111384e6}},
      {sized(5, 4, 11, 2, 4, 16, 0, true), 10, {4.94595952768e6, 6.36067139530e6, 7.05526295854e6}},
      {sized(8, 8, 8, 4, 0, 16, 2, false), 10, {7.92274038720e6, 1.16587221370e7, 1.52094286459e7}},
      {sized(8, 8, 8, 4, 0, 16, 2, true), 10, {7.92274038720e6, 1.11680506862e7, 1.40987573438e7}},
      {sized(7, 15, 9, 3, 8, 32, 1, false),
       10,
       {3.09702073227e6, 4.56084887272e6, 5.98132775739e6}},
      {sized(7, 15, 9, 3, 8, 32, 1, true), 10, {3.09702073227e6, 4.08875822186e6, 4.69865171712e6}},
      {sized(12, 10, 6, 6, 4, 32, 3, false),
       10,
       {7.28810340047e6, 1.08002151045e7, 1.41845204934e7}},
      {sized(12, 10, 6, 6, 4, 32, 3, true),
       10,
       {7.28810340047e6, 1.00425497757e7, 1.22036551053e7}},
      {sized(16, 16, 16, 32, 0, 96, 4, false),
       10,
       {3.74374405077e7, 5.62927613334e7, 7.48667248646e7}},
      {sized(32, 32, 32, 32, 8, 96, 4, false),
       4,
       {4.67558263143e7, 6.92120993656e7, 8.53740260470e7}},
      {sized(32, 32, 32, 32, 8, 96, 4, true),
       4,
       {4.67558263143e7, 6.63515002147e7, 8.26967403027e7}}};
  const Known* found = std::ranges::find(table, problem, &Known::problem);
  return found != std::end(table) ? found : nullptr;
}

inline bool has_counts(const Known& known, const std::vector<double>& counts) {
  const index_t after[]{1, 2, known.last};
  bool agrees = true;
  for (int k = 0; k < 3 && after[k] <= std::ssize(counts); ++k)
    agrees = agrees && std::abs(counts[after[k] - 1] / known.counts[k] - 1) <= 1e-10;
  return agrees;
}

inline bool has_known_moments(const Problem& problem, index_t iterations) {
  return problem == sized(12, 10, 6, 6, 4, 32, 3, true) && iterations == 10;
}

/// Of group 1 in the zone (7, 6, 4). No count would notice a sweep that runs the wrong way.
inline bool has_moments(const Field& phi) {
  const std::vector<double> known{
      0.120809331203,  -0.117274688628, 0.105561869545,  -0.077845377219,
      0.090595619701,  -0.115060401167, 0.008582562584,  -0.078928218422,
      -0.047051358745, 0.006147460328,  0.102828581279,  -0.036830929446,
      -0.039792181836, -0.031707519788, -0.048478578924, 0.074576145486};
  return std::ranges::equal(hta::gather(phi.slice(all, 1, 4, 6, 7)), known,
                            [](double a, double b) { return std::abs(a - b) <= 1e-11; });
}

/// The problem is its own mirror image, so the flux's centre is the box's.
inline bool is_centred(const Field& phi) {
  const auto flux = phi.slice(0, all, all, all, all);
  const double total = hta::sum(hta::abs(flux)).get();
  auto moment = hta::like(flux);
  bool centred = std::isfinite(total);
  for (int d = 2; d < 5; ++d) {
    const auto n = static_cast<double>(phi.shape()[d]);
    const auto weigh = [&](hta::Index<5> at, double value) {
      return (static_cast<double>(2 * at[d] + 1) / n - 1) * value;
    };
    hta::generate(moment, weigh, flux);
    centred = std::abs(hta::sum(moment).get()) <= 1e-10 * total && centred;
  }
  return centred;
}

}  // namespace kripke
