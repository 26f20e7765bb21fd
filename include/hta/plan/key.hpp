#pragma once

#include <bit>
#include <cstdint>

#include "hta/core/hash.hpp"

namespace hta::detail {

/// Everything that a plan depends on, as a hash of 128 bits. Equal keys mean equal plans.
class PlanKey {
 public:
  PlanKey() = default;
  /// `planner` is a literal that names the kind of plan.
  explicit constexpr PlanKey(const char* planner) { add(hash_text(planner)); }

  constexpr PlanKey& add(std::uint64_t word) { return add(word, word); }
  PlanKey& add(const PlanKey& part) { return add(part.first_, part.second_); }

  std::uint64_t hash() const { return first_; }

  friend bool operator==(const PlanKey&, const PlanKey&) = default;

 private:
  constexpr PlanKey& add(std::uint64_t to_first, std::uint64_t to_second) {
    first_ = mix(first_, to_first);
    second_ = std::rotl((second_ ^ to_second) * 0x94d049bb133111ebU, 27);
    return *this;
  }

  std::uint64_t first_ = 0;
  std::uint64_t second_ = 1;
};

}  // namespace hta::detail
