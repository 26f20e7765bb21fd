#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hta/core/any_box.hpp"
#include "hta/core/linkage.hpp"

namespace hta::detail {

/// In bytes. Tiles, buffers and messages start at multiples of it.
inline constexpr std::size_t cache_line = 64;

/// Starts taking back, all at once, cache lines that another core has read. Any address will do.
inline void prefetch_for_writing(const void* first, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  for (std::uintptr_t line = address & -cache_line; line < address + bytes; line += cache_line) {
    __builtin_prefetch(reinterpret_cast<const void*>(line),
                       1);  // NOLINT(performance-no-int-to-ptr)
  }
}

/// Elements of unknown type in memory. Strides count elements and may be zero or negative.
struct Strided {
  std::byte* data = nullptr;
  Point stride{};

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }

  std::byte* at(const Point& point, int dims, index_t element) const {
    index_t offset = 0;
    for (int d = 0; d < dims; ++d) offset += point[d] * stride[d];
    return data + offset * element;
  }
};

/// Strides without gaps and with `inner` fastest: column-major if it is 0, otherwise row-major
/// among the other axes.
inline Point dense_strides(const Point& shape, int dims, int inner) {
  Point stride;
  stride[inner] = 1;
  index_t size = shape[inner];
  for (int k = 0; k < dims; ++k) {
    const int d = inner == 0 ? k : dims - 1 - k;
    if (d == inner) continue;
    stride[d] = size;
    size *= shape[d];
  }
  return stride;
}

/// One axis of a copy, with strides in bytes.
struct CopyAxis {
  index_t count = 1;
  index_t to = 0;
  index_t from = 0;
};

/// Copies a plane in strips of `width` along `fast`, so that a transposing copy uses each cache
/// line whole while it holds it. `Size` is 0 for an element size that is not specialised.
template <std::size_t Size>
[[gnu::noinline]] void copy_plane(std::byte* to, const std::byte* from, CopyAxis slow,
                                  CopyAxis fast, std::size_t element) {
  constexpr index_t width = 8;
  const std::size_t size = Size == 0 ? element : Size;
  for (index_t first = 0; first < fast.count; first += width) {
    const index_t count = std::min(width, fast.count - first);
    for (index_t i = 0; i < slow.count; ++i) {
      std::byte* target = to + i * slow.to + first * fast.to;
      const std::byte* source = from + i * slow.from + first * fast.from;
      for (index_t j = 0; j < count; ++j) {
        std::memcpy(target + j * fast.to, source + j * fast.from, size);
      }
    }
  }
}

inline void copy_plane(std::byte* to, const std::byte* from, CopyAxis slow, CopyAxis fast,
                       index_t element) {
  if (fast.to == element && fast.from == element) {
    for (index_t i = 0; i < slow.count; ++i) {
      std::memcpy(to + i * slow.to, from + i * slow.from, fast.count * element);
    }
  } else if (element == 8) {
    copy_plane<8>(to, from, slow, fast, 8);
  } else if (element == 4) {
    copy_plane<4>(to, from, slow, fast, 4);
  } else if (element == 16) {
    copy_plane<16>(to, from, slow, fast, 16);
  } else {
    copy_plane<0>(to, from, slow, fast, element);
  }
}

/// Copies a box between two places that do not overlap.
HTA_ONCE void copy_strided(const Strided& to, const Strided& from, const Point& shape, int dims,
                           index_t element) {
  if (volume(shape, dims) == 0) return;
  Point outer = shape;
  // Takes out of `outer` the axis along which `side` moves least.
  const auto take_fastest = [&](const Strided& side) {
    int best = -1;
    for (int d = 0; d < dims; ++d) {
      if (outer[d] > 1 && (best < 0 || side.stride[d] < side.stride[best])) best = d;
    }
    if (best < 0) return CopyAxis{};
    outer[best] = 1;
    return CopyAxis{shape[best], to.stride[best] * element, from.stride[best] * element};
  };
  CopyAxis fast = take_fastest(to);
  CopyAxis slow = take_fastest(from);
  if (slow.to == fast.count * fast.to && slow.from == fast.count * fast.from) {
    fast.count *= slow.count;
    slow = take_fastest(from);
  }
  Point point;
  do {
    copy_plane(to.at(point, dims, element), from.at(point, dims, element), slow, fast, element);
  } while (advance(point, outer, dims));
}

}  // namespace hta::detail
