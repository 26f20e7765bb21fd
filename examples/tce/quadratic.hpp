#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

namespace tce {

/// The filled orbitals of a determinant, counted from 0.
using Occupation = std::vector<int>;

/// The `count` orbitals with the lowest values; of equal ones, the first.
inline Occupation lowest(const std::vector<double>& values, int count) {
  Occupation order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int p, int q) { return values[p] < values[q]; });
  order.resize(count);
  return order;
}

/// 2 b.n + n.M n for a symmetric M, where n is 1 for a filled orbital and 0 for an empty one. A
/// determinant's energy has this form, and so has a sum of squares of Fock elements.
class Quadratic {
 public:
  explicit Quadratic(int orbitals)
      : count_(orbitals), b_(orbitals), m_(static_cast<std::size_t>(orbitals) * orbitals) {}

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

  /// Adds the cheapest orbital, `count` times.
  Occupation filled_one_by_one(int count) const {
    Occupation filled;
    std::vector<double> g = b_;
    std::vector<bool> taken(count_);
    while (std::ssize(filled) < count) {
      int best = -1;
      for (int p = 0; p < count_; ++p) {
        if (!taken[p] && (best < 0 || 2 * g[p] + m(p, p) < 2 * g[best] + m(best, best))) best = p;
      }
      filled.push_back(best);
      taken[best] = true;
      for (int p = 0; p < count_; ++p) g[p] += m(p, best);
    }
    return filled;
  }

  /// Empties one orbital and fills another, the best move first, while that gains `least_gain`.
  Occupation descend(Occupation filled, double least_gain) const {
    for (int moves = 0; moves < count_; ++moves) {
      const std::vector<double> g = half_gradient(filled);
      double best = -least_gain;
      std::pair<int*, int> move{nullptr, 0};
      for (int a = 0; a < count_; ++a) {
        if (std::count(filled.begin(), filled.end(), a) > 0) continue;
        for (int& i : filled) {
          const double change = 2 * (g[a] - g[i] - m(i, a)) + m(i, i) + m(a, a);
          if (!(change < best)) continue;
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
    return lowest(x, static_cast<int>(start.size()));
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

  int count_;
  std::vector<double> b_;
  std::vector<double> m_;  ///< The lower triangle, by rows.
};

}  // namespace tce
