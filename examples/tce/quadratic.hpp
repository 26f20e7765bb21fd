#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "tce/filling.hpp"

namespace tce {

/// 2 b.n + n.M n for a symmetric M, where n is 1 for a filled orbital and 0 for an empty one. A
/// determinant's energy has this form, and so has a sum of squares of Fock elements.
class Quadratic {
 public:
  explicit Quadratic(const Filling& filling)
      : filling_(filling),
        count_(filling.orbitals()),
        b_(count_),
        m_(static_cast<std::size_t>(count_) * count_) {}

  double& linear(int p) { return b_[p]; }
  /// For q <= p.
  double& product(int p, int q) { return m_[p * count_ + q]; }

  /// Adds (constant + slopes.n)^2, without its constant term.
  void add_square(double constant, const std::vector<double>& slopes) {
    for (int p = 0; p < count_; ++p) {
      const double slope = slopes[p];
      if (slope == 0) continue;
      b_[p] += constant * slope;
      double* row = &m_[p * count_];
      for (int q = 0; q <= p; ++q) row[q] += slope * slopes[q];
    }
  }

  /// Adds the cheapest orbital for which there is an electron, again and again.
  Occupation filled_one_by_one() const {
    Occupation filled;
    std::vector<double> g = b_;
    std::vector<bool> taken(count_);
    for (std::vector<int> left = filling_.counts; std::ssize(filled) < filling_.total();) {
      int best = -1;
      for (int p = 0; p < count_; ++p) {
        if (taken[p] || left[filling_.spin(p)] == 0) continue;
        if (best < 0 || 2 * g[p] + m(p, p) < 2 * g[best] + m(best, best)) best = p;
      }
      --left[filling_.spin(best)];
      filled.push_back(best);
      taken[best] = true;
      for (int p = 0; p < count_; ++p) g[p] += m(p, best);
    }
    return filled;
  }

  /// Empties one orbital and fills another of its spin, the best move first, while that gains
  /// `least_gain`.
  Occupation descend(Occupation filled, double least_gain) const {
    for (int moves = 0; moves < count_; ++moves) {
      const std::vector<double> g = half_gradient(filled);
      double best = -least_gain;
      std::pair<int*, int> move{nullptr, 0};
      for (int a = 0; a < count_; ++a) {
        if (std::count(filled.begin(), filled.end(), a) > 0) continue;
        for (int& i : filled) {
          const double change = 2 * (g[a] - g[i] - m(i, a)) + m(i, i) + m(a, a);
          if (!(change < best) || filling_.spin(i) != filling_.spin(a)) continue;
          best = change;
          move = {&i, a};
        }
      }
      if (move.first == nullptr) break;
      *move.first = move.second;
    }
    return filled;
  }

  /// For a sum of squares: the orbitals that are fullest at its minimum over fractional n. What the
  /// squares leave open stays as in `start`.
  Occupation rounded_minimum(const Occupation& start) const {
    const std::vector<double> factor = damped_cholesky();
    const auto l = [&](int p, int q) { return factor[p * count_ + q]; };
    std::vector<double> x = half_gradient(start);
    for (int p = 0; p < count_; ++p) {
      for (int q = 0; q < p; ++q) x[p] -= l(p, q) * x[q];
      x[p] /= l(p, p);
    }
    for (int p = count_ - 1; p >= 0; --p) {
      for (int q = p + 1; q < count_; ++q) x[p] -= l(q, p) * x[q];
      x[p] /= l(p, p);
    }
    for (const int p : start) x[p] -= 1;  // Now x is -n.
    return filling_.lowest(x);
  }

 private:
  double m(int p, int q) const { return m_[std::max(p, q) * count_ + std::min(p, q)]; }

  std::vector<double> half_gradient(const Occupation& filled) const {
    std::vector<double> g = b_;
    for (int p = 0; p < count_; ++p) {
      for (const int k : filled) g[p] += m(p, k);
    }
    return g;
  }

  /// Of M plus a small multiple of the identity.
  std::vector<double> damped_cholesky() const {
    double damping = 1e-12;
    for (int p = 0; p < count_; ++p) damping = std::max(damping, 1e-12 * m(p, p));
    std::vector<double> factor(m_.size());
    for (int p = 0; p < count_; ++p) {
      double* row = &factor[p * count_];
      for (int q = 0; q <= p; ++q) {
        const double* above = &factor[q * count_];
        const double rest = m(p, q) - std::inner_product(row, row + q, above, 0.0);
        row[q] = q < p ? rest / above[q] : std::sqrt(std::max(rest, 0.0) + damping);
      }
    }
    return factor;
  }

  Filling filling_;
  int count_;
  std::vector<double> b_;
  std::vector<double> m_;  ///< The lower triangle, by rows.
};

}  // namespace tce
