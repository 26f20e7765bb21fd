#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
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
    if (value == 0) return;
    const auto bits = std::bit_cast<std::uint64_t>(value);
    const auto exponent = static_cast<int>((bits >> 52U) & 0x7ffU);
    const std::uint64_t significand = (bits & (hidden - 1)) | (exponent > 0 ? hidden : 0);
    for (int place = exponent > 0 ? exponent - 1 : 0; count != 0; ++place, count /= 2) {
      if (count % 2 == 1) add_at(significand, place, value < 0 ? -1 : 1);
    }
    if (++unsettled_ == max_unsettled) carry();
  }

  /// Six digits, which hold sums of values up to about 2^64 apart.
  static constexpr std::size_t least_packed = 32;

  /// How much `pack` will write, which it must precede.
  HTA_ONCE std::size_t packed_bytes() {
    carry();
    return bytes_for(high_ - low_);
  }

  /// These return the end of the bytes.
  HTA_ONCE std::byte* pack(std::byte* out) const {
    const Head head{static_cast<float>(special_), static_cast<std::int16_t>(low_),
                    static_cast<std::int16_t>(high_ - low_)};
    std::memset(out, 0, least_packed);
    std::memcpy(out, &head, sizeof(head));
    for (std::size_t k = 0; k < static_cast<std::size_t>(head.count); ++k) {
      const auto word = static_cast<std::uint32_t>(digits_[low_ + k]);
      std::memcpy(out + sizeof(head) + k * sizeof(word), &word, sizeof(word));
    }
    return out + bytes_for(head.count);
  }

  HTA_ONCE const std::byte* add_packed(const std::byte* in) {
    Head head{};
    std::memcpy(&head, in, sizeof(head));
    special_ += head.special;
    for (int k = 0; k < head.count; ++k) {
      std::uint32_t word = 0;
      std::memcpy(&word, in + sizeof(head) + k * sizeof(word), sizeof(word));
      digits_[head.low + k] +=
          k + 1 < head.count ? std::int64_t{word} : std::int64_t{static_cast<std::int32_t>(word)};
    }
    if (head.count > 0) cover(head.low, head.low + head.count);
    if (++unsettled_ == max_unsettled) carry();
    return in + bytes_for(head.count);
  }

  /// Rounded to nearest.
  HTA_ONCE double value() const {
    if (std::isnan(special_)) return std::numeric_limits<double>::quiet_NaN();
    if (special_ != 0 || high_ == 0) return special_;
    ExactSum sum = *this;
    sum.carry();
    const bool negative = sum.digits_[sum.high_ - 1] < 0;
    if (negative) {
      for (int k = sum.low_; k < sum.high_; ++k) sum.digits_[k] = -sum.digits_[k];
      sum.carry();
    }
    int top = sum.high_ - 1;
    while (top > 0 && sum.digits_[top] == 0) --top;
    // The leading 64 bits, with a sticky bit for the rest, round as the whole would.
    const int length = 32 * top + static_cast<int>(std::bit_width(sum.digit(top)));
    const int low = length > 64 ? length - 64 : 0;
    const int k = low / 32;
    const auto shift = static_cast<unsigned>(low % 32);
    std::uint64_t leading = (sum.digit(k) | sum.digit(k + 1) << 32U) >> shift;
    if (shift > 0) leading |= sum.digit(k + 2) << (64 - shift);
    if ((sum.digit(k) & ((std::uint64_t{1} << shift) - 1)) != 0) leading |= 1U;
    for (int j = sum.low_; j < k; ++j) leading |= sum.digit(j) != 0 ? 1U : 0U;
    const double magnitude = std::ldexp(static_cast<double>(leading), low - 1074);
    return negative ? -magnitude : magnitude;
  }

 private:
  /// 2098 bits of doubles, 63 of counts, and room to read three digits at the top.
  static constexpr int size = 72;
  static constexpr std::uint64_t hidden = std::uint64_t{1} << 52U;
  static constexpr int max_unsettled = 1 << 22;

  /// Precedes the packed digits, of which only the last has a sign.
  struct Head {
    float special;
    std::int16_t low;
    std::int16_t count;
  };

  static std::size_t bytes_for(int digits) {
    return std::max(least_packed, sizeof(Head) + digits * sizeof(std::uint32_t));
  }

  void cover(int low, int high) {
    low_ = high_ == 0 ? low : std::min(low_, low);
    high_ = std::max(high_, high);
  }

  std::uint64_t digit(int k) const { return static_cast<std::uint64_t>(digits_[k]); }

  void add_at(std::uint64_t significand, int place, int sign) {
    const auto shift = static_cast<unsigned>(place % 32);
    const std::uint64_t low = (significand & 0xffffffffU) << shift;
    const std::uint64_t high = (significand >> 32U) << shift;
    cover(place / 32, place / 32 + 3);
    std::int64_t* digits = &digits_[place / 32];
    digits[0] += sign * static_cast<std::int64_t>(low & 0xffffffffU);
    digits[1] += sign * static_cast<std::int64_t>((low >> 32U) + (high & 0xffffffffU));
    digits[2] += sign * static_cast<std::int64_t>(high >> 32U);
  }

  /// Leaves the highest digit in [-2^31, 2^31), and the others in [0, 2^32).
  HTA_ONCE void carry() {
    for (int k = low_; k < high_; ++k) {
      if (k + 1 == high_) {
        if (digits_[k] == static_cast<std::int32_t>(digits_[k])) break;
        ++high_;
      }
      digits_[k + 1] += digits_[k] >> 32;
      digits_[k] &= 0xffffffff;
    }
    unsettled_ = 0;
  }

  std::int64_t digits_[size]{};
  int low_ = 0;  ///< The digits outside [low_, high_) are 0.
  int high_ = 0;
  double special_ = 0;  ///< The sum of the infinities and NaNs.
  std::int64_t unsettled_ = 0;
};

}  // namespace hta::detail
