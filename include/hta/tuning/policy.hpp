#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "hta/core/error.hpp"
#include "hta/core/index.hpp"

namespace hta {

/// A parameter and the values that it may take.
struct Choice {
  std::string name;
  std::vector<index_t> values;
};

using Choices = std::vector<Choice>;

/// A value for each choice.
class Policy {
 public:
  using Values = std::map<std::string, index_t>;

  Policy() = default;
  Policy(std::initializer_list<Values::value_type> values) : values_(values) {}

  index_t operator[](const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) detail::fail("the policy has no choice named \"", name, '"');
    return found->second;
  }

  void set(const std::string& name, index_t value) { values_[name] = value; }

  /// Over pairs of a name and a value.
  Values::const_iterator begin() const { return values_.begin(); }
  Values::const_iterator end() const { return values_.end(); }

  friend bool operator==(const Policy&, const Policy&) = default;

 private:
  Values values_;
};

namespace detail {

/// A policy as the positions of its values among their choices' sorted ones.
using Levels = std::vector<int>;

class PolicySpace {
 public:
  static constexpr index_t most_policies = 100000;

  explicit PolicySpace(Choices choices) : choices_(std::move(choices)) {
    for (std::size_t k = 0; k < choices_.size(); ++k) {
      auto& [name, values] = choices_[k];
      std::sort(values.begin(), values.end());
      values.erase(std::unique(values.begin(), values.end()), values.end());
      if (values.empty()) fail("the choice \"", name, "\" has no values");
      for (std::size_t earlier = 0; earlier < k; ++earlier) {
        if (choices_[earlier].name == name) fail("two choices are named \"", name, '"');
      }
      size_ *= std::ssize(values);
      if (size_ > most_policies) fail("tune() takes at most ", most_policies, " policies");
    }
  }

  index_t size() const { return size_; }

  /// Of each choice's values.
  std::vector<int> counts() const {
    std::vector<int> result;
    result.reserve(choices_.size());
    for (const Choice& choice : choices_) result.push_back(static_cast<int>(choice.values.size()));
    return result;
  }

  Levels levels(index_t number) const {
    Levels result;
    for (const Choice& choice : choices_) {
      result.push_back(static_cast<int>(number % std::ssize(choice.values)));
      number /= std::ssize(choice.values);
    }
    return result;
  }

  Levels levels(const Policy& policy) const {
    Levels result;
    for (const auto& [name, values] : choices_) {
      const auto found = std::find(values.begin(), values.end(), policy[name]);
      if (found == values.end()) fail(policy[name], " is no value of the choice \"", name, '"');
      result.push_back(static_cast<int>(found - values.begin()));
    }
    return result;
  }

  Policy policy(const Levels& levels) const {
    Policy result;
    for (std::size_t k = 0; k < levels.size(); ++k)
      result.set(choices_[k].name, choices_[k].values[levels[k]]);
    return result;
  }

 private:
  Choices choices_;
  index_t size_ = 1;
};

}  // namespace detail
}  // namespace hta
