#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "hta/tuning/policy.hpp"

namespace hta::detail {

struct Sample {
  Levels levels;
  double value;
};

/// A Gaussian process over policies. The covariance of two is the product over the choices of
/// 1 - w + w s, where s says how alike their values are. Small weights w make it a sum of effects,
/// and larger ones let those interact. The weights, whether and how smoothly each choice is
/// ordered, and the noise are those under which the samples are most likely.
class PolicyModel {
 public:
  /// `counts` are of each choice's values.
  explicit PolicyModel(std::vector<int> counts)
      : counts_(std::move(counts)), weights_(counts_.size(), 0.1), lengths_(counts_.size(), 0) {}

  void fit(std::span<const Sample> samples) {
    const auto some = samples.first(std::min<std::size_t>(samples.size(), 200));
    double best = condition(some);
    const auto improve = [&](double& parameter, std::initializer_list<double> candidates) {
      for (const double candidate : candidates) {
        const double kept = std::exchange(parameter, candidate);
        const double found = kept == candidate ? best : condition(some);
        found < best ? void(best = found) : void(parameter = kept);
      }
    };
    for (int pass = 0; pass < 3; ++pass) {
      improve(noise_, {1e-7, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3});
      for (std::size_t k = 0; k < counts_.size(); ++k) {
        if (counts_[k] > 2) improve(lengths_[k], {0, 0.25, 0.5, 1, 2});
        if (counts_[k] > 1)
          improve(weights_[k], {1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9});
      }
    }
    condition(samples);
  }

  /// Takes new samples under the present parameters. Returns how unlikely they are.
  double condition(std::span<const Sample> samples) {
    tabulate();
    samples_.assign(samples.begin(), samples.end());
    const std::size_t n = samples.size();
    mean_ = 0;
    for (const Sample& sample : samples) mean_ += sample.value / static_cast<double>(n);
    // Cholesky's factor by rows, with the forward substitution.
    std::vector<double> factor(n * n);
    solution_.resize(n);
    double squares = std::numeric_limits<double>::min();
    double log_determinant = 0;
    for (std::size_t i = 0; i < n; ++i) {
      double* const row = &factor[i * n];
      for (std::size_t j = 0; j <= i; ++j) {
        const double rest =
            covariance(samples[i].levels, samples[j].levels) - dot(row, &factor[j * n], j);
        row[j] = j < i ? rest / factor[j * n + j] : std::sqrt(rest + noise_);
      }
      solution_[i] = (samples[i].value - mean_ - dot(row, solution_.data(), i)) / row[i];
      squares += solution_[i] * solution_[i];
      log_determinant += 2 * std::log(row[i]);
    }
    for (std::size_t i = n; i-- > 0;) {
      solution_[i] /= factor[i * n + i];
      for (std::size_t j = 0; j < i; ++j) solution_[j] -= factor[i * n + j] * solution_[i];
    }
    return static_cast<double>(n) * std::log(squares) + log_determinant;
  }

  double operator()(const Levels& levels) const {
    double value = mean_;
    for (std::size_t i = 0; i < samples_.size(); ++i)
      value += solution_[i] * covariance(levels, samples_[i].levels);
    return value;
  }

 private:
  static double dot(const double* a, const double* b, std::size_t count) {
    double sum = 0;
    for (std::size_t k = 0; k < count; ++k) sum += a[k] * b[k];
    return sum;
  }

  /// An ordered choice has Matern's function of order 5/2.
  void tabulate() {
    factors_.assign(counts_.size(), {1.0});
    for (std::size_t k = 0; k < counts_.size(); ++k) {
      for (int apart = 1; apart < counts_[k]; ++apart) {
        const double r =
            lengths_[k] > 0 ? std::sqrt(5.0) * apart / (lengths_[k] * (counts_[k] - 1)) : 0;
        const double alike = lengths_[k] > 0 ? (1 + r + r * r / 3) * std::exp(-r) : 0;
        factors_[k].push_back(1 - weights_[k] + weights_[k] * alike);
      }
    }
  }

  double covariance(const Levels& a, const Levels& b) const {
    double product = 1;
    for (std::size_t k = 0; k < a.size(); ++k) product *= factors_[k][std::abs(a[k] - b[k])];
    return product;
  }

  std::vector<int> counts_;
  std::vector<double> weights_;
  std::vector<double> lengths_;  ///< As parts of a choice's range; 0 if it has no order.
  double noise_ = 1e-3;

  std::vector<std::vector<double>> factors_;  ///< By choice, then by the distance of two levels.
  std::vector<Sample> samples_;
  std::vector<double> solution_;
  double mean_ = 0;
};

}  // namespace hta::detail
