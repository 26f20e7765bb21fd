#pragma once

#include <cstdint>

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

template <class T>
constexpr std::uint64_t hash_type_name() {
  return hash_text(static_cast<const char*>(__PRETTY_FUNCTION__));
}

/// The same in every process that runs one binary.
template <class T>
inline constexpr std::uint64_t type_hash = hash_type_name<T>();

}  // namespace hta::detail
