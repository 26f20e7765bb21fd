#pragma once

#include <algorithm>
#include <array>
#include <hta/hta.hpp>
#include <vector>

#include "tce/slabs.hpp"

namespace tce {

/// An occupied orbital.
struct Hole {
  index_t number;
  const double* slab;
  double energy;
};

using Holes = std::array<Hole, 3>;
/// The runs of a, b and c, of which none is before the next.
using Box = std::array<int, 3>;

/// The (T) correction, for one i, j, k and a box of a, b, c at a time. With
///
///     w = t(jkae) v(eibc) - t(mibc) v(makj) = T(j, k; a, x) G(i; x, b, c)
///     D = f(ii) + f(jj) + f(kk) - f(aa) - f(bb) - f(cc),
///
/// spin orbitals have W = P(i/jk) P(a/bc) w, V = W + P(i/jk) P(a/bc) t(ia) v(jkbc), and the energy
/// is the sum of W V / D over i > j > k and a > b > c. For spatial orbitals, W is the sum of w over
/// the six orders of its pairs ja, kb and ic, and V = W + t(ia) v(jkbc) + t(jb) v(ikac) + t(kc)
/// v(ijab). Their energy is that of Rendell, Lee and Komornicki, Chem. Phys. Lett. 178, 462 (1991).
class TriplesBox {
 public:
  static constexpr index_t longest = SlabLayout::longest_run;
  static constexpr index_t room = longest * (longest * longest + SlabLayout::strip);
  static constexpr index_t bytes = 16 * room * sizeof(double);

  TriplesBox(const SlabLayout& layout, const std::vector<double>& virtual_energies)
      : layout_(layout), energies_(virtual_energies), memory_(16 * room / Pack::lanes) {}

  /// The share of all orders of these holes and runs.
  double energy(const Holes& holes, const Box& box) {
    box_ = box;
    for (int d = 0; d < 3; ++d) n_[d] = layout_.runs[box[d]].size;
    fill_denominators(holes[0].energy + holes[1].energy + holes[2].energy);
    const double repeats = (box[0] == box[1] ? 2 : 1) * (box[1] != box[2]   ? 1
                                                         : box[0] == box[1] ? 3
                                                                            : 2);
    if (!layout_.spatial) {
      fill(0, holes);
      return sum_over_box([&](auto at) { return at(W(0)) * at(V(0)); }) / repeats;
    }
    for (int k = 0; k < 6; ++k) {
      if (!copy_earlier(k, holes))
        fill(k, {holes[orders[k][0]], holes[orders[k][1]], holes[orders[k][2]]});
    }
    const double total = sum_over_box([&](auto at) {
      Pack same = 0, w[2] = {0, 0}, v[2] = {0, 0};  // Over the even and the odd orders.
#pragma GCC unroll 6
      for (int k = 0; k < 6; ++k) {
        same += at(W(k)) * at(V(k));
        w[k / 3] += at(W(k));
        v[k / 3] += at(V(k));
      }
      return 3 * same + w[0] * (v[0] - 2 * v[1]) + w[1] * (v[1] - 2 * v[0]);
    });
    const bool equal = holes[0].number == holes[1].number || holes[1].number == holes[2].number;
    return (equal ? 1 : 2) * total / repeats;
  }

 private:
  using Pack = hta::Pack<double>;
  using Order = std::array<int, 3>;

  /// The even ones first.
  static constexpr Order orders[6] = {{0, 1, 2}, {1, 2, 0}, {2, 0, 1},
                                      {1, 0, 2}, {0, 2, 1}, {2, 1, 0}};
  static constexpr int others[3][2] = {{1, 2}, {0, 2}, {0, 1}};

  double* array(int k) { return reinterpret_cast<double*>(memory_.data()) + k * room; }
  double* W(int k) { return array(k); }
  double* V(int k) { return array(6 + k); }
  double* D() { return array(12); }
  /// The terms of W in which T has the virtual index of this axis, which comes first.
  double* part(int axis) { return array(13 + axis); }

  index_t pairs(int axis) const {
    return layout_.pairs(box_[others[axis][0]], box_[others[axis][1]]);
  }

  void multiply(int axis, const Holes& o) {
    const int p = others[axis][0], q = others[axis][1];
    constexpr index_t strip = SlabLayout::strip;
    const hta::Tile<double, 3> out(part(axis), {n_[axis], pairs(axis) / strip, strip},
                                   {pairs(axis), strip, 1}, {});
    bool adds = false;
    const auto add = [&](double sign, const Hole& j, const Hole& k, const Hole& i, bool exchanged) {
      const auto T = layout_.T(j.slab, j.number, k.number, box_[axis]);
      const auto G = layout_.G(i.slab, i.number, box_[p], box_[q], exchanged);
      std::exchange(adds, true) ? hta::multiply_add_along(0, out, T, G, sign)
                                : hta::multiply_along(0, out, T, G, sign);
    };
    if (layout_.spatial) {
      add(1, o[axis], o[p], o[q], false);
      add(1, o[axis], o[q], o[p], true);
    } else {
      for (int i = 0; i < 3; ++i) add(sign(axis, i), o[others[i][0]], o[others[i][1]], o[i], false);
    }
  }

  static double sign(int axis, int hole) { return (axis + hole) % 2 == 0 ? 1 : -1; }

  /// Calls `row(a, b, c, offset, lanes)` for each pack of the box.
  template <class Row>
  void for_each_pack(Row row) const {
    const auto [na, nb, nc] = n_;
    for (index_t a = 0; a < na; ++a) {
      for (index_t b = 0; b < nb; ++b) {
        for (index_t c = 0; c < nc; c += Pack::lanes)
          row(a, b, c, (a * nb + b) * nc + c,
              static_cast<int>(std::min<index_t>(nc - c, Pack::lanes)));
      }
    }
  }

  void fill(int k, const Holes& o) {
    for (int axis = 0; axis < 3; ++axis) multiply(axis, o);
    const auto [na, nb, nc] = n_;
    const index_t bc = pairs(0), ac = pairs(1), ab = pairs(2);
    const double *first = part(0), *second = part(1), *third = part(2);
    double *w = W(k), *v = V(k);
    for (index_t pair = 0; pair < na * nb; ++pair) {
      for (index_t c = 0; c < nc; ++c) w[pair * nc + c] = third[c * ab + pair];
    }
    for_each_pack([=, width = nc](index_t a, index_t b, index_t c, index_t at, int lanes) {
      const Pack sum = Pack::load(w + at, lanes) + Pack::load(first + a * bc + b * width + c) +
                       Pack::load(second + b * ac + a * width + c);
      sum.store(w + at, lanes);
      sum.store(v + at, lanes);
    });
    for (int axis = 0; axis < 3; ++axis) {
      for (int i = 0; i < 3; ++i) {
        if (!layout_.spatial || i == axis) add_disconnected(v, axis, o, i);
      }
    }
  }

  /// t(ia) v(jkbc), where i is this hole and a is along `axis`.
  void add_disconnected(double* to, int axis, const Holes& o, int hole) {
    const Run& run = layout_.runs[box_[axis]];
    if (layout_.charges[o[hole].number] != run.charge) return;
    const double* t = o[hole].slab + layout_.t1() + run.first;
    const auto v = layout_.v(o[others[hole][0]].slab, o[others[hole][1]].number,
                             box_[others[axis][0]], box_[others[axis][1]]);
    const double factor = sign(axis, hole);
    for_each_pack([=](index_t a, index_t b, index_t c, index_t at, int lanes) {
      const Pack term =
          axis == 2 ? factor * v(a, b) * Pack::load(t + c, lanes)
                    : factor * t[axis == 0 ? a : b] * Pack::load(&v(axis == 0 ? b : a, c), lanes);
      (Pack::load(to + at, lanes) + term).store(to + at, lanes);
    });
  }

  /// W and V keep their values when the pairs ia, jb and kc are reordered. So where holes or runs
  /// repeat, an order of the holes is an earlier one with its axes permuted.
  bool copy_earlier(int k, const Holes& holes) {
    const index_t strides[3] = {n_[1] * n_[2], n_[2], 1};
    for (const Order& to : orders) {
      for (int earlier = 0; earlier < k; ++earlier) {
        const auto agrees = [&](int d) {
          return box_[to[d]] == box_[d] &&
                 holes[orders[k][d]].number == holes[orders[earlier][to[d]]].number;
        };
        if (!agrees(0) || !agrees(1) || !agrees(2)) continue;
        const hta::Index<3> steps{strides[to[0]], strides[to[1]], strides[to[2]]};
        copy_permuted(W(k), W(earlier), steps);
        copy_permuted(V(k), V(earlier), steps);
        return true;
      }
    }
    return false;
  }

  void copy_permuted(double* to, const double* from, hta::Index<3> steps) const {
    if (steps[2] == 1) {
      return for_each_pack([=](index_t a, index_t b, index_t c, index_t at, int lanes) {
        Pack::load(from + a * steps[0] + b * steps[1] + c).store(to + at, lanes);
      });
    }
    const auto [na, nb, nc] = n_;
    for (index_t a = 0; a < na; ++a) {
      for (index_t b = 0; b < nb; ++b) {
        for (index_t c = 0; c < nc; ++c) *to++ = from[a * steps[0] + b * steps[1] + c * steps[2]];
      }
    }
  }

  void fill_denominators(double occupied) {
    const auto f = [&](int d) { return energies_.data() + layout_.runs[box_[d]].first; };
    for_each_pack([=, fa = f(0), fb = f(1), fc = f(2), to = D()](index_t a, index_t b, index_t c,
                                                                 index_t at, int lanes) {
      (occupied - fa[a] - fb[b] - Pack::load(fc + c, lanes)).store(to + at, lanes);
    });
  }

  /// Of `numerator(at)` / D, where `at(array)` is a pack of that array.
  template <class Numerator>
  double sum_over_box(const Numerator& numerator) {
    const index_t volume = n_[0] * n_[1] * n_[2];
    std::fill_n(D() + volume, Pack::lanes, 1.0);
    Pack sums = 0;
    for (index_t k = 0; k < volume; k += Pack::lanes) {
      const int lanes = static_cast<int>(std::min<index_t>(volume - k, Pack::lanes));
      sums += numerator([&](const double* values) { return Pack::load(values + k, lanes); }) /
              Pack::load(D() + k);
    }
    double total = 0;
    for (int lane = 0; lane < Pack::lanes; ++lane) total += sums[lane];
    return total;
  }

  const SlabLayout& layout_;
  const std::vector<double>& energies_;
  std::vector<Pack> memory_;
  Box box_{};
  std::array<index_t, 3> n_{};
};

}  // namespace tce
