#pragma once

#include <cstdint>

namespace npb {

/// NPB's stream: x[0] = 314159265, x[k + 1] = 5^13 x[k] mod 2^46, R[k] = x[k] / 2^46.
class Random {
 public:
  /// The first call of `next` returns R[drawn + 1].
  constexpr explicit Random(std::uint64_t drawn = 0) { skip(drawn); }

  constexpr double next() {
    state_ = state_ * multiplier & mask;
    return static_cast<double>(static_cast<std::int64_t>(state_)) * 0x1p-46;
  }

  /// As `count` calls of `next`, in one step for each bit of `count`.
  constexpr void skip(std::uint64_t count) {
    for (std::uint64_t power = multiplier; count != 0; count /= 2, power *= power) {
      if (count % 2 != 0) state_ = state_ * power & mask;
    }
  }

 private:
  static constexpr std::uint64_t multiplier = 1220703125;
  static constexpr std::uint64_t mask = (std::uint64_t{1} << 46) - 1;

  std::uint64_t state_ = 314159265;
};

}  // namespace npb
