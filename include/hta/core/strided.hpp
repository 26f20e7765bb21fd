#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "hta/core/any_box.hpp"
#include "hta/core/linkage.hpp"
#include "hta/core/simd.hpp"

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

/// Transposes a square of one vector a side. The strides are in bytes.
template <class Word>
[[gnu::always_inline]] inline void transpose_square(std::byte* to, index_t to_stride,
                                                    const std::byte* from, index_t from_stride) {
  constexpr int lanes = simd_lanes<Word>;
  Simd<Word> rows[2][lanes];
#pragma GCC unroll 16
  for (int k = 0; k < lanes; ++k)
    rows[0][k] = Simd<Word>::load(reinterpret_cast<const Word*>(from + k * from_stride));
  constexpr int rounds = std::countr_zero(static_cast<unsigned>(lanes));
#pragma GCC unroll 4
  for (int round = 0; round < rounds; ++round) {
    const Simd<Word>* in = rows[round % 2];
#pragma GCC unroll 8
    for (int k = 0; k < lanes / 2; ++k) {
      rows[1 - round % 2][2 * k] = interleave<0>(in[k], in[k + lanes / 2]);
      rows[1 - round % 2][2 * k + 1] = interleave<1>(in[k], in[k + lanes / 2]);
    }
  }
#pragma GCC unroll 16
  for (int k = 0; k < lanes; ++k)
    rows[rounds % 2][k].store(reinterpret_cast<Word*>(to + k * to_stride));
}

/// Element by element. `Size` is 0 for an element size that is not specialised.
template <std::size_t Size>
void copy_elements(std::byte* to, const std::byte* from, CopyAxis slow, CopyAxis fast,
                   std::size_t element) {
  for (index_t i = 0; i < slow.count; ++i, to += slow.to, from += slow.from) {
    for (index_t j = 0; j < fast.count; ++j)
      std::memcpy(to + j * fast.to, from + j * fast.from, Size == 0 ? element : Size);
  }
}

/// A copy that transposes goes square by square, so that it uses each cache line whole.
template <std::size_t Size>
[[gnu::noinline]] void copy_plane(std::byte* to, const std::byte* from, CopyAxis slow,
                                  CopyAxis fast, std::size_t element) {
  const auto size = static_cast<index_t>(Size == 0 ? element : Size);
  if (slow.from != size || fast.to != size)
    return copy_elements<Size>(to, from, slow, fast, element);
  using Word = std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>;
  constexpr bool vectors = Size == sizeof(Word);
  constexpr index_t side = vectors ? simd_lanes<Word> : 8;
  for (index_t i = 0; i < slow.count; i += side) {
    for (index_t j = 0; j < fast.count; j += side) {
      std::byte* target = to + i * slow.to + j * size;
      const std::byte* source = from + i * size + j * fast.from;
      const CopyAxis down{std::min(side, slow.count - i), slow.to, size};
      const CopyAxis across{std::min(side, fast.count - j), size, fast.from};
      if (vectors && down.count == side && across.count == side) {
        transpose_square<Word>(target, slow.to, source, fast.from);
      } else {
        copy_elements<Size>(target, source, down, across, element);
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
