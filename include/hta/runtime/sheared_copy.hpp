#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>

#include "hta/core/strided.hpp"
#include "hta/layout/footprint.hpp"

namespace hta::detail {

/// Rows of elements with any two strides, in bytes. Only some of each row need exist.
struct SlantedRows {
  const std::byte* base;
  index_t first;  ///< From `base` to where row 0 has, or would have, its column 0.
  index_t down;
  index_t step;

  const std::byte* at(index_t row, index_t column) const {
    return base + (first + row * down + column * step);
  }

  /// If the rows are strided: how much further on in each row the next element in memory is.
  std::optional<index_t> shear(index_t element) const {
    for (const index_t shear : {0, -1, 1, -2, 2}) {
      if (std::abs(step) > element && std::abs(down + shear * step) == element) return shear;
    }
    return {};
  }
};

/// So many rows use each cache line whole when they are transposed.
inline constexpr index_t strip_height(index_t element) {
  return element <= 4 ? 16 : element <= 8 ? 8 : 4;
}

inline constexpr index_t rows_ahead = 4;

/// Any address will do. These copies ask for later rows as they go, which no processor foresees.
[[gnu::always_inline]] inline void prefetch_at(const std::byte* near, index_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(near) + bytes;
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(*-int-to-ptr)
}

/// Copies the `columns` of a row to the same columns at `to`.
inline void copy_columns(std::byte* to, const SlantedRows& from, index_t row,
                         const Interval& columns, index_t element) {
  if (columns.begin >= columns.end) return;
  const CopyAxis along{columns.end - columns.begin, element, from.step};
  const std::byte* const first = from.at(row, columns.begin);
  constexpr index_t line = cache_line;
  to += columns.begin * element;
  if (const index_t bytes = along.count * element; from.step == element && bytes >= line) {
    for (index_t k = 0; k < bytes - line; k += line) {
      prefetch_at(first + k, rows_ahead * from.down);
      std::memcpy(to + k, first + k, line);
    }
    std::memcpy(to + bytes - line, first + bytes - line, line);
  } else if (element == 8) {
    copy_elements<8>(to, first, {}, along, 8);
  } else {
    copy_plane(to, first, {}, along, element);
  }
}

/// A transposition of `count` pieces of a cache line each, which are `step` bytes apart, into rows
/// that are `down` apart. `count` is at least a vector's lanes.
template <class Word>
void transpose_lines(std::byte* to, index_t down, const std::byte* from, index_t step,
                     index_t count, index_t ahead) {
  constexpr index_t side = simd_lanes<Word>, size = sizeof(Word), height = strip_height(size);
  for (index_t next = 0; next < count; next += side) {
    const index_t k = std::min(next, count - side);
#pragma GCC unroll 16
    for (index_t line = 0; line < side; ++line) prefetch_at(from + (k + line) * step, ahead);
#pragma GCC unroll 4
    for (index_t row = 0; row < height; row += side)
      transpose_square<Word>(to + row * down + k * size, down, from + k * step + row * size, step);
  }
}

/// Copies the `columns` of each row to rows that are `down` bytes apart. Between two ragged ends,
/// a sheared strip is a transposition, which takes place in registers.
[[gnu::noinline]] inline void copy_strip(std::byte* to, index_t down, const SlantedRows& from,
                                         std::span<const Interval> columns, index_t element) {
  const std::optional<index_t> found = from.shear(element);
  const index_t shear = found.value_or(0);
  const index_t rows = std::ssize(columns);
  Interval common = columns[0];
  for (index_t r = 1; r < rows; ++r) {
    common = {std::max(common.begin, columns[r].begin - shear * r),
              std::min(common.end, columns[r].end - shear * r)};
  }
  const index_t side = std::max<index_t>(simd_bytes / element, 1);
  const index_t length = common.end - common.begin;
  if (!found || length < side) {
    for (index_t r = 0; r < rows; ++r) copy_columns(to + r * down, from, r, columns[r], element);
    return;
  }
  const index_t top = from.down + shear * from.step > 0 ? 0 : rows - 1;
  const CopyAxis slow{rows, (top == 0 ? 1 : -1) * (down + shear * element), element};
  const index_t column = common.begin + shear * top;
  std::byte* const corner = to + top * down + column * element;
  if (rows == strip_height(element) && (element == 4 || element == 8)) {
    // The far end of each piece of the next strip.
    const index_t ahead = top == 0 ? 2 * rows * element - 1 : -rows * element;
    (element == 4 ? transpose_lines<std::uint32_t>
                  : transpose_lines<std::uint64_t>)(corner, slow.to, from.at(top, column),
                                                    from.step, length, ahead);
  } else {
    copy_plane(corner, from.at(top, column), slow, {length, element, from.step}, element);
  }
  for (index_t r = 0; r < rows; ++r) {
    copy_columns(to + r * down, from, r, {columns[r].begin, common.begin + shear * r}, element);
    copy_columns(to + r * down, from, r, {common.end + shear * r, columns[r].end}, element);
  }
}

}  // namespace hta::detail
