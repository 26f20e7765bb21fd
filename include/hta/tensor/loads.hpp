#pragma once

#include <functional>
#include <queue>
#include <utility>
#include <vector>

namespace hta::detail {

/// Deals out work to the rank that has least so far, the lowest of equals. Ranks cost nothing
/// until they have some.
template <class Amount>
class Loads {
 public:
  explicit Loads(int ranks) : ranks_(ranks) {}

  /// The rank that gets the work now, and what it has.
  int rank() const { return current_.second; }
  Amount load() const { return current_.first; }

  void add(Amount work) { current_.first += work; }

  void turn_to_least() {
    others_.push(current_);
    if (seen_ < ranks_ && others_.top().first > 0) others_.push({0, seen_++});
    current_ = others_.top();
    others_.pop();
  }

 private:
  using Load = std::pair<Amount, int>;

  int ranks_;
  int seen_ = 1;
  Load current_{0, 0};
  std::priority_queue<Load, std::vector<Load>, std::greater<>> others_;
};

}  // namespace hta::detail
