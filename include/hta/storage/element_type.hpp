#pragma once

#include <cstddef>
#include <cstdint>

#include "hta/core/index.hpp"
#include "hta/layout/boundary.hpp"

namespace hta::detail {

/// What the runtime knows of an element type.
struct ElementType {
  index_t size = 0;
  std::uint64_t hash = 0;
  /// Whether `count` adjacent elements all equal zero.
  bool (*all_zero)(const std::byte*, index_t count) = nullptr;
  /// Replaces each of `count` elements x, `stride` apart, by `sign` * x + `times` * `value`.
  void (*reflect)(std::byte*, index_t count, index_t stride, int sign, index_t times,
                  const EdgeValue& value) = nullptr;
};

}  // namespace hta::detail
