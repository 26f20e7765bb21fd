#pragma once

#include <algorithm>
#include <cstddef>
#include <hta/hta.hpp>
#include <span>

namespace random_test {

/// A user's codec: a bit for each byte of the leaf, and then those that are not zero.
class WithoutZeros final : public hta::Codec {
 public:
  std::size_t encode(const hta::LeafFormat& /*format*/, std::span<const std::byte> leaf,
                     std::span<std::byte> payload) const override {
    std::size_t next = (leaf.size() + 7) / 8;
    if (next + leaf.size() - std::ranges::count(leaf, std::byte{}) > payload.size()) return 0;
    std::fill_n(payload.begin(), next, std::byte{});
    for (std::size_t k = 0; k < leaf.size(); ++k) {
      if (leaf[k] == std::byte{}) continue;
      payload[k / 8] |= std::byte{1} << k % 8;
      payload[next++] = leaf[k];
    }
    return next;
  }

  void decode(const hta::LeafFormat& /*format*/, std::span<const std::byte> payload,
              std::span<std::byte> leaf) const override {
    std::size_t next = (leaf.size() + 7) / 8;
    for (std::size_t k = 0; k < leaf.size(); ++k)
      leaf[k] =
          (payload[k / 8] >> k % 8 & std::byte{1}) != std::byte{} ? payload[next++] : std::byte{};
  }
};

}  // namespace random_test
