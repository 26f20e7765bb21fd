#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "hta/core/hash.hpp"
#include "hta/tuning/model.hpp"

namespace hta::detail {

/// Which policies to try: an even sample, and for the last third of the trials the most promising.
class PolicySearch {
 public:
  PolicySearch(std::vector<Levels> policies, const std::vector<int>& counts, index_t trials)
      : untried_(std::move(policies)),
        sampled_(trials - trials / 3),
        unfitted_(counts),
        cost_(counts),
        failure_(counts) {}

  /// Its position among the untried policies.
  std::size_t propose() {
    return std::ssize(tried_) < sampled_ || costs_.empty() ? spread() : promising();
  }

  const Levels& untried(std::size_t position) const { return untried_[position]; }

  /// Without a cost, it has failed.
  void record(std::size_t position, std::optional<double> cost) {
    std::swap(untried_[position], untried_.back());
    tried_.push_back({untried_.back(), cost ? 0.0 : 1.0});
    if (cost) costs_.push_back({untried_.back(), std::log(*cost)});
    untried_.pop_back();
  }

  /// Of another run of one of `costs()`. The least counts, and one that has failed is dropped.
  void repeat(std::size_t position, std::optional<double> cost) {
    if (cost) {
      costs_[position].value = std::min(costs_[position].value, std::log(*cost));
    } else {
      costs_.erase(costs_.begin() + static_cast<std::ptrdiff_t>(position));
    }
  }

  /// The logarithms of the costs of the trials that did not fail.
  const std::vector<Sample>& costs() const { return costs_; }

  PolicyModel model() const {
    PolicyModel model = unfitted_;
    model.fit(costs_);
    return model;
  }

  /// The mean relative error on each quarter of the trials, of a model of the other three.
  double held_out_error() const {
    if (costs_.size() < 2) return std::numeric_limits<double>::quiet_NaN();
    double sum = 0;
    for (std::size_t fold = 0; fold < 4; ++fold) {
      std::vector<Sample> others;
      for (std::size_t k = 0; k < costs_.size(); ++k) {
        if (k % 4 != fold) others.push_back(costs_[k]);
      }
      PolicyModel model = unfitted_;
      model.fit(others);
      for (std::size_t k = fold; k < costs_.size(); k += 4)
        sum += std::abs(std::expm1(model(costs_[k].levels) - costs_[k].value));
    }
    return sum / static_cast<double>(costs_.size());
  }

 private:
  /// Of some drawn at random, the one that shares the fewest values and pairs of values with the
  /// trials so far.
  std::size_t spread() {
    std::pair<index_t, std::size_t> best{INT64_MAX, 0};
    for (int draw = 0; draw < 256; ++draw) {
      const std::size_t position = mix(mix(1, ++draws_), 0) % untried_.size();
      index_t shared = 0;
      for (const Sample& other : tried_) {
        index_t same = 0;
        for (std::size_t k = 0; k < other.levels.size(); ++k)
          same += other.levels[k] == untried_[position][k] ? 1 : 0;
        shared += same * (same + 1);
      }
      if (shared < best.first) best = {shared, position};
    }
    return best.second;
  }

  /// One that will probably fail comes after all others.
  std::size_t promising() {
    const bool failures = costs_.size() < tried_.size();
    if (!std::exchange(fitted_, true)) {
      cost_.fit(costs_);
      if (failures) failure_.fit(tried_);
    }
    cost_.condition(costs_);
    if (failures) failure_.condition(tried_);
    std::pair<bool, double> best{true, std::numeric_limits<double>::infinity()};
    std::size_t chosen = 0;
    for (std::size_t k = 0; k < untried_.size(); ++k) {
      const std::pair merit(failures && failure_(untried_[k]) > 0.5, cost_(untried_[k]));
      if (merit >= best) continue;
      best = merit;
      chosen = k;
    }
    return chosen;
  }

  std::vector<Levels> untried_;
  index_t sampled_;
  std::vector<Sample> tried_;  ///< 1 for a failure, and otherwise 0.
  std::vector<Sample> costs_;
  PolicyModel unfitted_;
  PolicyModel cost_;
  PolicyModel failure_;
  bool fitted_ = false;
  std::uint64_t draws_ = 0;
};

}  // namespace hta::detail
