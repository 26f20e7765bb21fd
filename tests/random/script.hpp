#pragma once

#include <cstdint>
#include <cstdio>
#include <random>
#include <string>

#include "model.hpp"

namespace random_test {

using model::index_t;
using model::Point;

/// The choices that make up one random program, its listing, and its first wrong result. Every rank
/// draws the same choices from the seed.
class Script {
 public:
  Script(std::uint64_t seed, bool echo) : engine_(seed), echo_(echo) {}

  /// Both ends included.
  index_t between(index_t low, index_t high) {
    return low + static_cast<index_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }

  bool one_in(index_t count) { return between(1, count) == 1; }

  Point point(int rank, index_t low, index_t high, Point rest = {}) {
    for (int d = 0; d < rank; ++d) rest[d] = between(low, high);
    return rest;
  }

  /// Some of `size` indices; seldom none.
  model::Steps steps(index_t size) {
    if (size == 0 || one_in(3)) return {0, size, 1};
    const index_t begin = between(0, size / 2);
    const index_t end = one_in(40) ? begin : between((begin + size + 1) / 2, size);
    return {begin, end, one_in(4) ? between(2, 3) : 1};
  }

  /// Exactly `count` of `size` indices.
  model::Steps steps(index_t size, index_t count) {
    const index_t step = count > 1 && one_in(3) ? between(1, (size - 1) / (count - 1)) : 1;
    const index_t span = count == 0 ? 0 : (count - 1) * step + 1;
    const index_t begin = between(0, size - span);
    return {begin, begin + span, step};
  }

  /// After `rewind(mark())`, the choices since the mark are drawn again.
  std::mt19937_64 mark() const { return engine_; }
  void rewind(const std::mt19937_64& to) { engine_ = to; }

  void note(const std::string& line) {
    listing_ += "  " + line + '\n';
    if (echo_) std::fprintf(stderr, "  %s\n", line.c_str());
  }

  /// A rank that finds a wrong result goes on, because the others need it.
  void check(bool right, const std::string& what) {
    if (!right && failure_.empty()) failure_ = what;
  }

  void check(double found, double wanted, const std::string& what) {
    if (found == wanted) return;
    check(false, what + " is " + std::to_string(found) + ", not " + std::to_string(wanted));
  }

  void check(const std::vector<double>& found, const std::vector<double>& wanted,
             const std::string& what) {
    if (found == wanted) return;
    if (found.size() != wanted.size()) return check(false, what + " has the wrong size");
    const auto at = std::mismatch(found.begin(), found.end(), wanted.begin()).first - found.begin();
    check(found[at], wanted[at], "element " + std::to_string(at) + " of " + what);
  }

  const std::string& listing() const { return listing_; }
  const std::string& failure() const { return failure_; }

  /// Added to the choices of a new array's values and owners, so that a replay can differ in them.
  index_t value_shift = 0;
  index_t owner_shift = 0;

 private:
  std::mt19937_64 engine_;
  bool echo_;
  std::string listing_;
  std::string failure_;
};

}  // namespace random_test
