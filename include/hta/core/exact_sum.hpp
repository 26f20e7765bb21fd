#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "hta/core/linkage.hpp"

namespace hta::detail {

/// The exact sum of any doubles, as a fixed-point number in base 2^32 whose unit is 2^-1074. The
/// order of the additions cannot matter.
class ExactSum {
 public:
  /// Adds `value` times `count`, which is positive.
  HTA_ONCE void add(double value, std::int64_t count = 1) {
    if (!std::isfinite(value)) {
      special_ += value;
      return;
    }
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const auto exponent = static_cast<int>((bits >> 52U) & 0x7ffU);
    const std::uint64_t significand = (bits & (hidden - 1)) | (exponent > 0 ? hidden : 0);
    for (int place = exponent > 0 ? exponent - 1 : 0; count != 0; ++place, count /= 2) {
      if (count % 2 == 1) add_at(significand, place, value < 0 ? -1 : 1);
    }
    if (++unsettled_ == max_unsettled) carry();
  }

  HTA_ONCE void add(const ExactSum& other) {
    for (int k = 0; k < size; ++k) digits_[k] += other.digits_[k];
    special_ += other.special_;
    carry();
  }

  /// Rounded to nearest.
  HTA_ONCE double value() const {
    if (std::isnan(special_)) return std::numeric_limits<double>::quiet_NaN();
    if (special_ != 0) return special_;
    ExactSum sum = *this;
    sum.carry();
    const bool negative = sum.digits_[size - 1] < 0;
    if (negative) {
      for (std::int64_t& digit : sum.digits_) digit = -digit;
      sum.carry();
    }
    int top = size - 1;
    while (top > 0 && sum.digits_[top] == 0) --top;
    // The leading 64 bits, with a sticky bit for the rest, round as the whole would.
    const int length = 32 * top + static_cast<int>(std::bit_width(sum.digit(top)));
    const int low = length > 64 ? length - 64 : 0;
    const int k = low / 32;
    const auto shift = static_cast<unsigned>(low % 32);
    std::uint64_t leading = (sum.digit(k) | sum.digit(k + 1) << 32U) >> shift;
    if (shift > 0) leading |= sum.digit(k + 2) << (64 - shift);
    if ((sum.digit(k) & ((std::uint64_t{1} << shift) - 1)) != 0) leading |= 1U;
    for (int j = 0; j < k; ++j) leading |= sum.digit(j) != 0 ? 1U : 0U;
    const double magnitude = std::ldexp(static_cast<double>(leading), low - 1074);
    return negative ? -magnitude : magnitude;
  }

 private:
  /// 2098 bits of doubles, 63 of counts, and room to read three digits at the top.
  static constexpr int size = 72;
  static constexpr std::uint64_t hidden = std::uint64_t{1} << 52U;
  static constexpr int max_unsettled = 1 << 22;

  std::uint64_t digit(int k) const { return static_cast<std::uint64_t>(digits_[k]); }

  void add_at(std::uint64_t significand, int place, int sign) {
    const auto shift = static_cast<unsigned>(place % 32);
    const std::uint64_t low = (significand & 0xffffffffU) << shift;
    const std::uint64_t high = (significand >> 32U) << shift;
    std::int64_t* digits = &digits_[place / 32];
    digits[0] += sign * static_cast<std::int64_t>(low & 0xffffffffU);
    digits[1] += sign * static_cast<std::int64_t>((low >> 32U) + (high & 0xffffffffU));
    digits[2] += sign * static_cast<std::int64_t>(high >> 32U);
  }

  /// Leaves every digit but the last in [0, 2^32).
  HTA_ONCE void carry() {
    for (int k = 0; k + 1 < size; ++k) {
      digits_[k + 1] += digits_[k] >> 32;
      digits_[k] &= 0xffffffff;
    }
    unsettled_ = 0;
  }

  std::int64_t digits_[size]{};
  double special_ = 0;  ///< The sum of the infinities and NaNs.
  std::int64_t unsettled_ = 0;
};

}  // namespace hta::detail
