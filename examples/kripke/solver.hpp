#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <hta/hta.hpp>
#include <memory>
#include <string>
#include <vector>

#include "kripke/kernels.hpp"

namespace kripke {

using hta::all;
using Field = hta::HTA<double, 5>;

/// How the problem is stored and gone through. It changes no result, beyond rounding.
struct Policy {
  std::string layout = "ZDG";
  index_t group_sets = 1;
  index_t direction_sets = 8;
  hta::Index<3> zone_sets;  ///< Of the whole mesh.
  index_t block = 8;        ///< 0 is a whole subdomain.
  hta::Distribution distribution = hta::block();

  Nesting nesting() const {
    Nesting axes{};
    int level = 0;
    for (const char letter : layout) {
      if (letter != 'Z') axes[level++] = letter == 'D' ? 0 : 1;
      for (int d = 2; letter == 'Z' && d < 5; ++d) axes[level++] = d;
    }
    return axes;
  }
};

/// Adds the time for which it lives to a total.
struct Stopwatch {
  std::atomic<double>& seconds;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  ~Stopwatch() {
    seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
};

/// What the kernels share.
struct Tables {
  Nesting nesting;
  index_t block;
  std::vector<Matrix> scattering{};
  std::vector<DirectionSet> sets{};
  std::atomic<double> scattering_seconds = 0, sweep_seconds = 0;

  Tables(const Problem& problem, const Policy& policy)
      : nesting(policy.nesting()), block(policy.block > 0 ? policy.block : INT64_MAX) {
    for (index_t k = 0; k < 3 * (problem.legendre + 1); ++k) {
      scattering.emplace_back(problem.groups, problem.groups, [&](index_t g, index_t from) {
        return problem.table(static_cast<int>(k % 3), k / 3, g, from);
      });
    }
    const std::vector<Direction> positive = first_octant(problem);
    const index_t count = problem.directions / policy.direction_sets,
                  per_octant = policy.direction_sets / 8;
    for (index_t number = 0; number < policy.direction_sets; ++number) {
      hta::Index<5> wind;
      // In a Gray code, so that a sweep starts at a corner which the one before it leaves early.
      const index_t octant = number / per_octant ^ number / per_octant / 2;
      for (int a = 0; a < 3; ++a) wind[a + 2] = octant >> (2 - a) & 1 ? -1 : 1;
      const Direction* own = &positive[number % per_octant * count];
      const auto R = [&](index_t d, index_t n) {
        Three unit = own[d].unit;
        for (int a = 0; a < 3; ++a) unit[a] *= static_cast<double>(wind[a + 2]);
        return harmonic(n, unit);
      };
      const auto ell = [&](index_t n, index_t d) { return own[d].weight * R(d, n) / (4 * pi); };
      const auto streaming = [&](index_t d, index_t a) {
        return 2 * own[d].unit[a] / problem.width(static_cast<int>(a));
      };
      sets.push_back({wind,
                      {problem.moments(), count, ell},
                      {count, problem.moments(), R},
                      {count, 3, streaming}});
    }
  }
};

/// Source iteration. It keeps the moments of the flux, and psi only for a block of zones.
class Solver {
 public:
  Solver(hta::Context& ctx, const Problem& problem, const Policy& policy)
      : problem_(problem),
        policy_(policy),
        tables_(std::make_shared<Tables>(problem, policy)),
        phi_(field<double>(ctx, problem.moments(), problem.groups)),
        out_(hta::like(phi_)),
        zones_(field<Zone>(ctx, 1, policy.group_sets)),
        faces_{face(ctx, 2), face(ctx, 3), face(ctx, 4)} {
    hta::generate(zones_, [&](hta::Index<5> at) {
      const Three f = problem.fractions({at[2], at[3], at[4]});
      return Zone{f, f[0] * problem.total[0] + f[1] * problem.total[1] + f[2] * problem.total[2]};
    });
    for (Field* each : {&phi_, &out_, &faces_[0], &faces_[1], &faces_[2]}) *each = 0.0;
  }

  /// Returns the particle count.
  hta::Future<double> iterate() {
    const auto group_set = [](auto& array, index_t k) { return array(all, k, all, all, all); };
    for (index_t to = 0; to < policy_.group_sets; ++to) {
      for (index_t from = 0; from < policy_.group_sets; ++from) {
        const auto kernel = [tables = tables_, from](Out out, In phi, Zones zones) {
          const Stopwatch watch{tables->scattering_seconds};
          scatter(tables->scattering, out, phi, zones, from == 0);
        };
        hta::hmap(hta::async(kernel), hta::inout(group_set(out_, to)),
                  hta::in(group_set(phi_, from)), hta::in(group_set(zones_, to)));
      }
    }
    for (index_t k = 0; k < policy_.direction_sets; ++k) {
      const auto kernel = [tables = tables_, k](Out phi, In out, Zones zones, Out z, Out y, Out x) {
        const Stopwatch watch{tables->sweep_seconds};
        transport(tables->nesting, tables->block, tables->sets[k], phi, out, zones, {z, y, x},
                  k == 0);
      };
      hta::sweep(tables_->sets[k].wind, hta::async(kernel), hta::inout(phi_), hta::in(out_),
                 hta::in(zones_), hta::out(faces_[0], hta::shadows),
                 hta::out(faces_[1], hta::shadows), hta::out(faces_[2], hta::shadows));
    }
    const double volume = problem_.width(0) * problem_.width(1) * problem_.width(2);
    return 4 * pi * volume * hta::sum(phi_.slice(0, all, all, all, all));
  }

  /// LTimes of the last psi.
  const Field& phi() const { return phi_; }
  const Tables& tables() const { return *tables_; }

 private:
  /// A tile for each subdomain. Along the axis `across`, if any, each has one element and shadows.
  template <class T>
  hta::HTA<T, 5> field(hta::Context& ctx, index_t first, index_t second, int across = 0) const {
    hta::Index<5> shape{first, second, 0, 0, 0}, counts{1, policy_.group_sets, 0, 0, 0}, overlap;
    for (int d = 2; d < 5; ++d) {
      counts[d] = policy_.zone_sets[d - 2];
      shape[d] = d == across ? counts[d] : problem_.zones[d - 2];
      overlap[d] = d == across ? 1 : 0;
    }
    const Nesting axes = policy_.nesting();
    return {ctx,
            hta::Tiling<5>::by_count(shape, counts),
            {.distribution = policy_.distribution,
             .order = hta::nested({axes.begin(), axes.end()}),
             .overlap = overlap}};
  }

  Field face(hta::Context& ctx, int across) const {
    return field<double>(ctx, problem_.directions / policy_.direction_sets, problem_.groups,
                         across);
  }

  Problem problem_;
  Policy policy_;
  std::shared_ptr<Tables> tables_;
  Field phi_, out_;
  hta::HTA<Zone, 5> zones_;
  std::array<Field, 3> faces_;
};

}  // namespace kripke
