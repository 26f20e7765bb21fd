#pragma once

#include <zstd.h>
#include <zstd_errors.h>

#include <cstddef>
#include <memory>
#include <new>
#include <span>

#include "hta/core/error.hpp"
#include "hta/layout/codec.hpp"

namespace hta {
namespace detail {

/// Transposes a matrix of bytes.
template <std::size_t Known = 0>
void shuffle_bytes(const std::byte* from, std::byte* to, std::size_t count, std::size_t element,
                   bool back) {
  const std::size_t size = Known > 0 ? Known : element;
  for (std::size_t i = 0; i < count && !back; ++i) {
    for (std::size_t b = 0; b < size; ++b) to[b * count + i] = from[i * size + b];
  }
  for (std::size_t i = 0; i < count && back; ++i) {
    for (std::size_t b = 0; b < size; ++b) to[i * size + b] = from[b * count + i];
  }
}

/// The first bytes of all elements go together, then the second: the high bytes of numbers repeat.
class Zstd final : public Codec {
 public:
  std::size_t encode(const LeafFormat& format, std::span<const std::byte> leaf,
                     std::span<std::byte> payload) const override {
    const auto planes = std::make_unique_for_overwrite<std::byte[]>(leaf.size());
    shuffle(format, leaf.data(), planes.get(), leaf.size(), false);
    const std::size_t bytes =
        ZSTD_compress(payload.data(), payload.size(), planes.get(), leaf.size(), level);
    return ZSTD_getErrorCode(bytes) == ZSTD_error_dstSize_tooSmall ? 0 : checked(bytes);
  }

  void decode(const LeafFormat& format, std::span<const std::byte> payload,
              std::span<std::byte> leaf) const override {
    const auto planes = std::make_unique_for_overwrite<std::byte[]>(leaf.size());
    const std::size_t bytes =
        checked(ZSTD_decompress(planes.get(), leaf.size(), payload.data(), payload.size()));
    if (bytes != leaf.size()) fail("zstd: a leaf of ", leaf.size(), " bytes decodes to ", bytes);
    shuffle(format, planes.get(), leaf.data(), leaf.size(), true);
  }

 private:
  static constexpr int level = 1;

  static std::size_t checked(std::size_t result) {
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_isError(result) != 0) fail("zstd: ", ZSTD_getErrorName(result));
    return result;
  }

  static void shuffle(const LeafFormat& format, const std::byte* from, std::byte* to,
                      std::size_t bytes, bool back) {
    const auto element = static_cast<std::size_t>(format.element_bytes());
    const auto run = element == 8   ? &shuffle_bytes<8>
                     : element == 4 ? &shuffle_bytes<4>
                                    : &shuffle_bytes<>;
    run(from, to, bytes / element, element, back);
  }
};

}  // namespace detail

/// Compresses each leaf without loss. It includes `constant_leaves`.
inline std::shared_ptr<const Codec> zstd() { return std::make_shared<detail::Zstd>(); }

}  // namespace hta
