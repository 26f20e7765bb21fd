#pragma once

#include <concepts>
#include <limits>

#include "hta/core/index.hpp"

namespace hta {
namespace detail {

/// The `end` of a range that runs to the end of whatever it selects from.
inline constexpr index_t open_end = std::numeric_limits<index_t>::max();

}  // namespace detail

/// Every `step`-th index from `begin` up to but excluding `end`.
struct Range {
  index_t begin = 0;
  index_t end = detail::open_end;
  index_t step = 1;
};

inline constexpr Range all{};

template <std::integral Begin, std::integral End, std::integral Step = int>
constexpr Range range(Begin begin, End end, Step step = 1) {
  return {static_cast<index_t>(begin), static_cast<index_t>(end), static_cast<index_t>(step)};
}

template <std::integral Begin>
constexpr Range from(Begin begin) {
  return {static_cast<index_t>(begin), detail::open_end, 1};
}

}  // namespace hta
