#pragma once

#include <algorithm>
#include <array>
#include <hta/hta.hpp>
#include <hta/tensor.hpp>
#include <map>
#include <vector>

#include "tce/basis.hpp"

namespace tce {

using hta::index_t;

/// What every integral and amplitude conserves.
struct Charge {
  int spin = 0;
  int irrep = 0;

  friend Charge operator+(Charge a, Charge b) { return {a.spin + b.spin, a.irrep ^ b.irrep}; }
  friend Charge operator-(Charge a, Charge b) { return {a.spin - b.spin, a.irrep ^ b.irrep}; }
  friend auto operator<=>(const Charge&, const Charge&) = default;
};

/// Consecutive orbitals of one kind and charge.
struct Run {
  index_t first = 0;
  index_t size = 0;
  Charge charge;
};

/// All that the triples need of an occupied orbital i is in its slab, without the zeros of
/// symmetry. An index x runs over the virtual e and then the occupied m of one charge:
///
///     G(i; x, b, c) = v(iecb), t(imcb)      for each two runs of b and c
///     T(i, k; a, x) = t(ikae), -v(ikam)     for each k
///     v(ikbc) for each k, and t(ia)
///
/// The run of b is not before that of c. For spatial orbitals, G follows with b and c exchanged.
class SlabLayout {
 public:
  /// G is cut into strips of this many pairs b, c, each of which is contiguous.
  static constexpr index_t strip = 32;

  /// The orbitals of one charge.
  struct Sector {
    Run e;
    Run m;

    index_t size() const { return e.size + m.size; }
  };

  /// An orbital's part of the tensors: the first index is its own.
  struct Sources {
    hta::Tile<const double, 4> ovvv, oovo, oovv, t2;
    hta::Tile<const double, 2> t1;
  };

  explicit SlabLayout(const Basis& basis)
      : spatial(basis.spins() == Spins::summed), virtuals_(basis.space('a').size()) {
    find_sectors(basis.space('a'), &Sector::e);
    find_sectors(basis.space('i'), &Sector::m);
    for (const hta::Space::Block& block : basis.space('i').blocks())
      charges.insert(charges.end(), block.size, {block.spin, block.irrep});
    for (const auto& [charge, all] : sectors_) {
      width_ = std::max(width_, all.size());
      const index_t count = (all.e.size + longest_run - 1) / longest_run;
      for (index_t k = 0; k < count; ++k) {
        const index_t first = k * all.e.size / count;
        runs.push_back({all.e.first + first, (k + 1) * all.e.size / count - first, charge});
      }
    }
    for (const auto& each : sectors_) {
      const Charge charge = each.first;
      std::vector<index_t>& starts = starts_[charge] = {round_up(t1() + virtuals_)};
      for_each_pair([&](int b, int c) {
        const index_t size = pairs(b, c) * sector(runs[b].charge + runs[c].charge - charge).size();
        starts.push_back(starts.back() + (spatial ? 2 : 1) * size);
      });
    }
  }

  index_t size(index_t i) const { return starts_.at(charges[i]).back(); }

  Sector sector(Charge charge) const {
    const auto found = sectors_.find(charge);
    return found == sectors_.end() ? Sector() : found->second;
  }

  /// The pairs of two runs, in whole strips.
  index_t pairs(int b, int c) const { return round_up(runs[b].size * runs[c].size); }

  /// Indexed by x, the strip, and the pair within it.
  template <class Value>
  hta::Tile<Value, 3> G(Value* slab, index_t i, int b, int c, bool exchanged) const {
    const index_t depth = sector(runs[b].charge + runs[c].charge - charges[i]).size();
    slab += starts_.at(charges[i])[b * (b + 1) / 2 + c] + (exchanged ? depth * pairs(b, c) : 0);
    return {slab, {depth, pairs(b, c) / strip, strip}, {strip, depth * strip, 1}, {}};
  }

  template <class Value>
  hta::Tile<Value, 2> T(Value* slab, index_t i, index_t k, int a) const {
    const index_t depth = sector(charges[i] + charges[k] - runs[a].charge).size();
    return {
        slab + (k * virtuals_ + runs[a].first) * width_, {runs[a].size, depth}, {width_, 1}, {}};
  }

  /// For runs that the charges allow.
  template <class Value>
  hta::Tile<Value, 2> v(Value* slab, index_t k, int b, int c) const {
    slab += ((std::ssize(charges) + k) * virtuals_ + runs[b].first) * width_;
    return {slab + runs[c].first - sector(runs[c].charge).e.first,
            {runs[b].size, runs[c].size},
            {width_, 1},
            {}};
  }

  /// Where t(ia) starts.
  index_t t1() const { return 2 * std::ssize(charges) * virtuals_ * width_; }

  void pack(double* slab, index_t i, const Sources& from) const {
    std::fill_n(slab, size(i), 0.0);
    for (index_t a = 0; a < virtuals_; ++a) slab[t1() + a] = from.t1(0, a);
    for_each_pair([&](int b, int c) {
      pack_pairs(slab, i, b, c, false, from);
      if (spatial) pack_pairs(slab, i, b, c, true, from);
    });
    for (index_t k = 0; k < std::ssize(charges); ++k) {
      for (int a = 0; a < std::ssize(runs); ++a) {
        const auto [e, m] = sector(charges[i] + charges[k] - runs[a].charge);
        const hta::Tile<double, 2> to = T(slab, i, k, a);
        for (index_t row = 0; row < runs[a].size; ++row) {
          const index_t orbital = runs[a].first + row;
          double* integrals = &to(row, 0) + std::ssize(charges) * virtuals_ * width_;
          for (index_t x = 0; x < e.size; ++x) to(row, x) = from.t2(0, k, orbital, e.first + x);
          for (index_t x = 0; x < m.size; ++x)
            to(row, e.size + x) = -from.oovo(0, k, orbital, m.first + x);
          for (index_t x = 0; x < e.size; ++x) integrals[x] = from.oovv(0, k, orbital, e.first + x);
        }
      }
    }
  }

  static constexpr index_t longest_run = 20;

  bool spatial;
  std::vector<Charge> charges;  ///< Of the occupied orbitals.
  std::vector<Run> runs;        ///< Of the virtual ones.

 private:
  static index_t round_up(index_t count) { return (count + strip - 1) / strip * strip; }

  void find_sectors(const hta::Space& space, Run Sector::*kind) {
    index_t first = 0;
    for (const hta::Space::Block& block : space.blocks()) {
      Run& run = sectors_[{block.spin, block.irrep}].*kind;
      if (run.size == 0) run.first = first;
      run.size += block.size;
      first += block.size;
    }
  }

  template <class Visit>
  void for_each_pair(const Visit& visit) const {
    for (int b = 0; b < std::ssize(runs); ++b) {
      for (int c = 0; c <= b; ++c) visit(b, c);
    }
  }

  void pack_pairs(double* slab, index_t i, int b, int c, bool exchanged,
                  const Sources& from) const {
    const auto [e, m] = sector(runs[b].charge + runs[c].charge - charges[i]);
    const hta::Tile<double, 3> to = G(slab, i, b, c, exchanged);
    for (index_t x = 0; x < to.extent(0); ++x) {
      const hta::Tile<const double, 4>& source = x < e.size ? from.ovvv : from.t2;
      const index_t orbital = x < e.size ? e.first + x : m.first + x - e.size;
      index_t pair = 0;
      for (index_t p = runs[b].first; p < runs[b].first + runs[b].size; ++p) {
        for (index_t q = runs[c].first; q < runs[c].first + runs[c].size; ++q, ++pair)
          to(x, pair / strip, pair % strip) =
              exchanged ? source(0, orbital, p, q) : source(0, orbital, q, p);
      }
    }
  }

  index_t virtuals_;
  index_t width_ = 0;  ///< Of the largest sector.
  std::map<Charge, Sector> sectors_;
  std::map<Charge, std::vector<index_t>> starts_;  ///< Of G, for each two runs; and then the end.
};

}  // namespace tce
