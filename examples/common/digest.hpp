#pragma once

#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstring>
#include <functional>
#include <hta/hta.hpp>
#include <string>

#include "common/report.hpp"

namespace example {
namespace hashing {

/// One to one, and every bit of the result depends on every bit of the word.
constexpr std::uint64_t scramble(std::uint64_t word) {
  for (int round = 0; round < 2; ++round) word = (word ^ word >> 31) * 0x9e3779b97f4a7c15;
  return word ^ word >> 31;
}

template <class T>
std::uint64_t hash_bits(std::uint64_t hash, const T& value) {
  for (std::size_t offset = 0; offset < sizeof(T); offset += sizeof(hash)) {
    std::uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&value) + offset,
                std::min(sizeof(word), sizeof(T) - offset));
    hash = scramble(hash + 1) ^ word;
  }
  return scramble(hash);
}

/// The sum over the elements of a hash of position and bits, so the order does not matter.
template <int Axis, class T, int N>
std::uint64_t hash_tile(const hta::Tile<const T, N>& tile, const T* first, std::uint64_t position) {
  if constexpr (Axis == N) {
    return hash_bits(position, *first);
  } else {
    std::uint64_t sum = 0;
    for (hta::index_t i = 0; i < tile.extent(Axis); ++i) {
      sum += hash_tile<Axis + 1>(tile, first + i * tile.stride(Axis),
                                 scramble(position + 1) + tile.origin()[Axis] + i);
    }
    return sum;
  }
}

}  // namespace hashing

/// Collective. A hash of the bits of an array, the same for any tiling and distribution.
template <class Array>
std::string digest(const Array& array) {
  const auto per_leaf = [](auto tile) { return hashing::hash_tile<0>(tile, tile.data(), 0); };
  const auto sum = hta::map_reduce(std::uint64_t{0}, std::plus<>(), per_leaf, hta::in(array));
  return format("%016" PRIx64, sum.get());
}

/// A hash of the bits of a number, or of a container of numbers, that every rank has.
template <class Values>
std::string digest_values(const Values& values) {
  std::uint64_t hash = 0;
  if constexpr (requires { values.begin(); }) {
    for (const auto& value : values) hash = hashing::hash_bits(hash, value);
  } else {
    hash = hashing::hash_bits(hash, values);
  }
  return format("%016" PRIx64, hash);
}

}  // namespace example
