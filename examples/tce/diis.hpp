#pragma once

#include <algorithm>
#include <cmath>
#include <deque>
#include <hta/tensor.hpp>
#include <utility>
#include <vector>

#include "tce/symbol.hpp"

namespace tce {

/// Pulay's extrapolation: of the last amplitudes x(k), each reached by a step d(k), the mix with
/// weights that sum to 1 and make the mixed step shortest.
class Diis {
 public:
  static constexpr int depth = 8;

  explicit Diis(const Basis& basis) : basis_(basis) {}

  /// Takes the step from t, and extrapolates. The step's length is that over spin orbitals, of
  /// which `measure` has the doubles' part.
  void advance(Tensor<2>& t1, Tensor<4>& t2, const Tensor<2>& step1, const Tensor<4>& step2,
               const Tensor<4>& measure) {
    if (std::ssize(pairs_) == depth) {
      pairs_.push_back(std::move(pairs_.front()));
      pairs_.pop_front();
    } else {
      pairs_.push_back(
          {{hta::like(t1), hta::like(t2)}, {rounded(t1, "ia"), rounded(t2, "ijab")}, {}});
    }
    Pair& last = pairs_.back();
    last.reached.singles = t1 + step1;
    last.reached.doubles = t2 + step2;
    const double spins = std::sqrt(basis_.spins() == Spins::summed ? 2.0 : 1.0);
    hta::generate(
        last.step.singles, [spins](hta::Index<2>, double x) { return spins * x; }, step1);
    hta::generate(
        last.step.doubles, [](hta::Index<4>, double x) { return x; }, measure);
    last.overlaps.clear();
    for (auto other = pairs_.rbegin(); other != pairs_.rend(); ++other) {
      last.overlaps.push_back(hta::dot(last.step.singles, other->step.singles) +
                              hta::dot(last.step.doubles, other->step.doubles));
    }
    std::vector<double> c;
    for (int used = static_cast<int>(pairs_.size()); c.empty(); --used) c = weights(used);
    t1 = mix(c, &Amplitudes::singles);
    t2 = mix(c, &Amplitudes::doubles);
  }

 private:
  /// It only decides the weights, for which single precision is enough.
  struct Step {
    hta::Tensor<float, 2> singles;
    hta::Tensor<float, 4> doubles;
  };

  template <int N>
  hta::Tensor<float, N> rounded(const Tensor<N>& t, const char* labels) const {
    return {t.context(), spaces_of<N>(basis_, labels),
            options_of(basis_, labels, usual_exchange(basis_))};
  }

  struct Pair {
    Amplitudes reached;
    Step step;
    std::vector<hta::Future<float>> overlaps;  ///< With itself, the step before it, and so on.
  };

  const Pair& aged(int age) const { return pairs_[pairs_.size() - 1 - age]; }

  /// For the `n` newest pairs, newest first: B c + lambda = 0 with sum c = 1. Empty if singular.
  std::vector<double> weights(int n) const {
    if (n == 1) return {1.0};
    const int order = n + 1;
    std::vector<double> B(static_cast<std::size_t>(order) * order, 1.0);
    double largest = 0;
    for (int k = 0; k < n; ++k) largest = std::max<double>(largest, aged(k).overlaps[0].get());
    for (int k = 0; k < n; ++k) {
      for (int l = k; l < n; ++l) {
        B[k * order + l] = B[l * order + k] = aged(k).overlaps[l - k].get() / largest;
      }
    }
    B.back() = 0;
    std::vector<double> c(order);
    c.back() = 1;
    eliminate(B, c);
    c.pop_back();
    const auto finite = [](double x) { return std::isfinite(x); };
    return std::all_of(c.begin(), c.end(), finite) ? c : std::vector<double>();
  }

  /// Overwrites the right side x with the solution, which is not finite if A is singular. LAPACK
  /// would start OpenBLAS's threads for these few unknowns, and hang if it had no room for a work
  /// buffer.
  static void eliminate(std::vector<double>& A, std::vector<double>& x) {
    const int n = static_cast<int>(x.size());
    for (int k = 0; k < n; ++k) {
      int pivot = k;
      for (int i = k; i < n; ++i) {
        if (std::abs(A[i * n + k]) > std::abs(A[pivot * n + k])) pivot = i;
      }
      for (int j = k; j < n; ++j) std::swap(A[k * n + j], A[pivot * n + j]);
      std::swap(x[k], x[pivot]);
      for (int i = k + 1; i < n; ++i) {
        const double factor = A[i * n + k] / A[k * n + k];
        for (int j = k + 1; j < n; ++j) A[i * n + j] -= factor * A[k * n + j];
        x[i] -= factor * x[k];
      }
    }
    for (int k = n - 1; k >= 0; --k) {
      for (int j = k + 1; j < n; ++j) x[k] -= A[k * n + j] * x[j];
      x[k] /= A[k * n + k];
    }
  }

  template <int N>
  auto mix(const std::vector<double>& c, Tensor<N> Amplitudes::*part) const
      -> decltype(1.0 * std::declval<Tensor<N>>()) {
    auto total = c[0] * aged(0).reached.*part;
    for (int k = 1; k < std::ssize(c); ++k) total = total + c[k] * aged(k).reached.*part;
    return total;
  }

  const Basis& basis_;
  std::deque<Pair> pairs_;
};

}  // namespace tce
