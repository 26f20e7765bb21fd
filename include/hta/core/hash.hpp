#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace hta::detail {

/// Folds `value` into a running hash. Order matters.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash + value + 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U;
  return hash ^ (hash >> 29U);
}

constexpr std::uint64_t hash_text(const char* text) {
  std::uint64_t hash = 0;
  for (; *text != '\0'; ++text) hash = hash * 131 + static_cast<unsigned char>(*text);
  return hash;
}

/// Four words at a time. Any change of one word shows.
inline std::uint64_t hash_bytes(const std::byte* data, std::size_t size) {
  std::uint64_t lanes[4]{size, 1, 2, 3};
  const auto take = [&](const std::byte* block) {
    for (std::size_t k = 0; k < 4; ++k) {
      std::uint64_t word = 0;
      std::memcpy(&word, block + 8 * k, 8);
      lanes[k] = std::rotl((lanes[k] ^ word) * 0x9e3779b97f4a7c15U, 29);
    }
  };
  for (; size >= sizeof(lanes); size -= sizeof(lanes), data += sizeof(lanes)) take(data);
  std::byte rest[sizeof(lanes)]{};
  if (size > 0) std::memcpy(rest, data, size);
  take(rest);
  return mix(mix(mix(mix(0, lanes[0]), lanes[1]), lanes[2]), lanes[3]);
}

template <class T>
constexpr std::uint64_t hash_type_name() {
  return hash_text(static_cast<const char*>(__PRETTY_FUNCTION__));
}

/// The same in every process that runs one binary.
template <class T>
inline constexpr std::uint64_t type_hash = hash_type_name<T>();

}  // namespace hta::detail
