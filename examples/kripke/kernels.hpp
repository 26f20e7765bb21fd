#pragma once

#include <algorithm>
#include <array>
#include <hta/hta.hpp>
#include <vector>

#include "kripke/problem.hpp"

// What is done to one subdomain. Every tile has the axes (direction or moment, group, z, y, x),
// which lie in memory in the order of the nesting.

namespace kripke {

using Real = hta::Pack<double>;
using Out = hta::Tile<double, 5>;
using In = hta::Tile<const double, 5>;
using Nesting = std::array<int, 5>;  ///< The axes, from the outermost.

struct Zone {
  Three fractions;
  double sigma;
};
using Zones = hta::Tile<const Zone, 5>;

/// By columns.
struct Matrix {
  index_t rows, columns;
  std::vector<double> values;

  Matrix(index_t height, index_t width, const auto& entry) : rows(height), columns(width) {
    values.reserve(rows * columns);
    for (index_t k = 0; k < rows * columns; ++k) values.push_back(entry(k % rows, k / rows));
  }

  hta::Tile<const double, 2> tile() const {
    return {values.data(), {rows, columns}, {1, rows}, {}};
  }
};

/// Directions of one octant.
struct DirectionSet {
  hta::Index<5> wind;  ///< 1 or -1 along the axes of space.
  Matrix ell, ell_plus;
  Matrix streaming;  ///< 2 |o| / h, by direction and by axis of space.
};

/// The box of zones `zones`, with all of the tile's first two axes.
template <class T>
hta::Tile<T, 5> within(const hta::Tile<T, 5>& tile, hta::Box<5> zones) {
  for (int d = 0; d < 2; ++d) zones.end[d] = tile.extent(d);
  return tile.part(zones);
}

/// Adds what `phi`'s groups scatter into `out`'s. `tables` are by degree, then by material.
inline void scatter(const std::vector<Matrix>& tables, Out out, In phi, Zones zones,
                    bool is_first) {
  const hta::Box<2> groups{{out.origin()[1], phi.origin()[1]},
                           {out.origin()[1] + out.extent(1), phi.origin()[1] + phi.extent(1)}};
  for (index_t row = 0; row < out.extent(2) * out.extent(3); ++row) {
    const index_t z = row / out.extent(3), y = row % out.extent(3);
    for (index_t x = 0, end = 0; x < out.extent(4); x = end) {
      const Three& f = zones(0, 0, z, y, x).fractions;
      while (end < out.extent(4) && zones(0, 0, z, y, end).fractions == f) ++end;
      for (index_t l = 0; l * l < out.extent(0); ++l) {
        const auto degree = [&](const auto& tile) {
          return tile.part(
              {{l * l, 0, z, y, x}, {(l + 1) * (l + 1), tile.extent(1), z + 1, y + 1, end}});
        };
        auto* product =
            is_first ? hta::multiply_along<double, 5> : hta::multiply_add_along<double, 5>;
        for (int t = 0; t < 3; ++t) {
          if (f[t] == 0) continue;
          product(1, degree(out), tables[3 * l + t].tile().part(groups), degree(phi), f[t]);
          product = hta::multiply_add_along<double, 5>;
        }
      }
      for (index_t k = 0; is_first && f[0] > 0 && k < out.extent(1) * (end - x); ++k)
        out(0, k % out.extent(1), z, y, x + k / out.extent(1)) += f[0];
    }
  }
}

/// Diamond differences on a block of zones, in the loops of the nesting. The innermost runs on
/// packs, unless it is x, along which each zone waits for the last.
class Differences {
 public:
  /// `psi` holds the right side at first. The faces hold what comes in, and then what goes out.
  Differences(const Nesting& nesting, const DirectionSet& set, Out psi,
              const std::array<Out, 3>& faces, Zones zones)
      : on_packs_(nesting[4] < 2),
        first_{psi.data(),
               {faces[0].data(), faces[1].data(), faces[2].data()},
               set.streaming.values.data(),
               zones.data()},
        directions_(psi.extent(0)) {
    for (int level = 0; level < 5; ++level) {
      const int d = nesting[level];
      Loop& loop = loops_[level];
      loop = {psi.extent(d), psi.stride(d), {}, d == 0 ? 1 : 0, d < 2 ? 0 : zones.stride(d)};
      for (int a = 0; a < 3; ++a) loop.faces[a] = d == a + 2 ? 0 : faces[a].stride(d);
      loop.backwards = set.wind[d] < 0;
    }
  }

  void run() const { walk<0>(first_); }

 private:
  struct Loop {
    index_t count, psi, faces[3], streaming, zone;
    bool backwards = false;
  };

  struct Cursor {
    double *psi, *faces[3];
    const double* streaming;
    const Zone* zone;

    Cursor after(const Loop& loop, index_t k) const {
      return {psi + k * loop.psi,
              {faces[0] + k * loop.faces[0], faces[1] + k * loop.faces[1],
               faces[2] + k * loop.faces[2]},
              streaming + k * loop.streaming,
              zone + k * loop.zone};
    }
  };

  void update(const Cursor& at, auto coefficient, auto load, auto store) const {
    const auto cz = coefficient(at.streaming), cy = coefficient(at.streaming + directions_),
               cx = coefficient(at.streaming + 2 * directions_);
    const auto in_z = load(at.faces[0]), in_y = load(at.faces[1]), in_x = load(at.faces[2]);
    const auto psi =
        (load(at.psi) + cz * in_z + cy * in_y + cx * in_x) * (1 / (cx + cy + cz + at.zone->sigma));
    store(at.psi, psi);
    store(at.faces[0], 2 * psi - in_z);
    store(at.faces[1], 2 * psi - in_y);
    store(at.faces[2], 2 * psi - in_x);
  }

  /// The innermost loop, over directions or groups, which are contiguous.
  [[gnu::flatten]] void run_on_packs(const Cursor start, index_t length, auto coefficient) const {
    const auto pack = [&](index_t k, int count) {
      const auto load = [&](const double* from) { return Real::load(from + k, count); };
      update(
          start, [&](const double* c) { return coefficient(c, load); }, load,
          [&](double* to, const Real& value) { value.store(to + k, count); });
    };
    index_t k = 0;
    for (; k + Real::lanes <= length; k += Real::lanes) pack(k, Real::lanes);
    if (k < length) pack(k, static_cast<int>(length - k));
  }

  template <int Level>
  void walk(const Cursor start) const {
    const Loop loop = loops_[Level];
    if (Level == 4 && on_packs_) {
      if (loop.streaming == 0)
        return run_on_packs(start, loop.count, [](const double* c, auto) { return Real(*c); });
      return run_on_packs(start, loop.count, [](const double* c, auto load) { return load(c); });
    }
    for (index_t k = 0; k < loop.count; ++k) {
      const Cursor at = start.after(loop, loop.backwards ? loop.count - 1 - k : k);
      if constexpr (Level < 4) {
        walk<Level + 1>(at);
      } else {
        const auto load = [](const double* from) { return *from; };
        update(at, load, load, [](double* to, double value) { *to = value; });
      }
    }
  }

  bool on_packs_;
  Cursor first_;
  index_t directions_;
  Loop loops_[5];
};

/// Visits the first index of each of a tile's contiguous rows.
template <int Level = 0>
void for_each_row(const Nesting& nesting, const Out& tile, const auto& visit,
                  hta::Index<5> at = {}) {
  const int d = nesting[Level];
  if constexpr (Level == 4) {
    visit(at);
  } else {
    for (; at[d] < tile.extent(d); ++at[d]) for_each_row<Level + 1>(nesting, tile, visit, at);
  }
}

/// LPlusTimes, the sweep and LTimes, for `block` zones at a time, so that psi stays in cache. Each
/// of the faces has one layer, and gets what comes in from its upwind shadow.
inline void transport(const Nesting& nesting, index_t block, const DirectionSet& set, Out phi,
                      In out, Zones zones, const std::array<Out, 3>& faces, bool is_first) {
  for (int a = 0; a < 3; ++a) {
    const Out& face = faces[a];
    const index_t upwind = -set.wind[a + 2] * face.stride(a + 2), length = face.extent(nesting[4]);
    for_each_row(nesting, face, [&](const hta::Index<5>& at) {
      std::copy_n(&face(at) + upwind, length, &face(at));
    });
  }
  hta::Index<5> size{set.streaming.rows, phi.extent(1), 0, 0, 0}, counts, strides;
  for (int d = 4; d >= 2; block = std::max<index_t>(block / size[d--], 1)) {
    size[d] = std::min(block, phi.extent(d));
    counts[d] = (phi.extent(d) - 1) / size[d] + 1;
  }
  index_t elements = 1;
  for (int level = 4; level >= 0; elements *= size[nesting[level--]])
    strides[nesting[level]] = elements;
  std::vector<Real> memory(elements / Real::lanes + 1);
  const Out whole_block(reinterpret_cast<double*>(memory.data()), size, strides, {});

  for (index_t number = 0; number < counts[2] * counts[3] * counts[4]; ++number) {
    hta::Box<5> box, local;
    for (index_t d = 4, rest = number; d >= 2; rest /= counts[d--]) {
      box.begin[d] =
          (set.wind[d] > 0 ? rest % counts[d] : counts[d] - 1 - rest % counts[d]) * size[d];
      local.end[d] = std::min(size[d], phi.extent(static_cast<int>(d)) - box.begin[d]);
      box.end[d] = box.begin[d] + local.end[d];
    }
    const auto face = [&](int a) {
      hta::Box<5> layer = box;
      layer.begin[a + 2] = 0;
      return within(faces[a], layer);
    };
    const Out psi = within(whole_block, local);
    hta::multiply_along(0, psi, set.ell_plus.tile(), within(out, box));
    Differences(nesting, set, psi, {face(0), face(1), face(2)}, within(zones, box)).run();
    (is_first ? hta::multiply_along<double, 5>
              : hta::multiply_add_along<double, 5>)(0, within(phi, box), set.ell.tile(), psi, 1);
  }
}

}  // namespace kripke
