#pragma once

#include <algorithm>
#include <vector>

#include "hta/core/index.hpp"

namespace hta::detail::fourier {

/// The largest prime with a butterfly. A length with a larger factor becomes a convolution.
inline constexpr int largest_radix = 61;

/// Radices whose product is `length`, in the order of their stages. Empty if there are none.
inline std::vector<int> radices(index_t length) {
  std::vector<int> result;
  const auto take = [&](int radix) {
    result.push_back(radix);
    length /= radix;
  };
  while (length % 8 == 0 && length % 32 != 16) take(8);  // 4 * 4 is cheaper than 8 * 2
  while (length % 4 == 0) take(4);
  for (int radix = 2; radix <= largest_radix; ++radix) {
    while (length % radix == 0) take(radix);
  }
  if (length != 1) result.clear();
  return result;
}

/// The least number from `least` up that has no prime factor but 2, 3 and 5.
inline index_t smooth_length(index_t least) {
  index_t best = 2 * least;
  for (index_t fives = 1; fives < best; fives *= 5) {
    for (index_t odd = fives; odd < best; odd *= 3) {
      index_t length = odd;
      while (length < least) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

/// The largest divisor of `length` that is at most its square root.
inline index_t middle_divisor(index_t length) {
  index_t best = 1;
  for (index_t divisor = 2; divisor * divisor <= length; ++divisor) {
    if (length % divisor == 0) best = divisor;
  }
  return best;
}

}  // namespace hta::detail::fourier
