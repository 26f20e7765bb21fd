#pragma once

#include <algorithm>
#include <hta/compress.hpp>
#include <memory>
#include <span>

#include "arrays.hpp"

// The snippets of docs/composite.md.

namespace manual {

/// Keeps doubles in single precision.
class AsFloats final : public hta::Codec {
  std::size_t encode(const hta::LeafFormat& format, std::span<const std::byte> leaf,
                     std::span<std::byte> payload) const override {
    if (!format.holds<double>()) return 0;
    std::copy_n(reinterpret_cast<const double*>(leaf.data()), leaf.size() / 8,
                reinterpret_cast<float*>(payload.data()));
    return leaf.size() / 2;
  }

  void decode(const hta::LeafFormat& /*format*/, std::span<const std::byte> payload,
              std::span<std::byte> leaf) const override {
    std::copy_n(reinterpret_cast<const float*>(payload.data()), leaf.size() / 8,
                reinterpret_cast<double*>(leaf.data()));
  }
};

inline void codecs(hta::Context& ctx) {
  const hta::index_t n = 40;
  hta::HTA<double, 2> A(ctx, {n, n}, {.codec = hta::constant_leaves()});
  hta::HTA<double, 2> S(ctx, {n, n}, {.codec = hta::zstd()});
  hta::HTA<double, 2> Z(ctx, {n, n}, {.codec = hta::zfp(1e-6)});
  hta::HTA<double, 2> F(ctx, {n, n}, {.codec = std::make_shared<AsFloats>()});
  hta::random_uniform(S, 1);
  Z = S;
  F = S;
  const hta::index_t bytes = hta::stored_bytes(A).get();
  CHECK(bytes == 8 && hta::stored_bytes(F).get() == 4 * n * n);
  CHECK(hta::max(hta::abs(Z - S)).get() <= 1e-6 && hta::max(hta::abs(F - S)).get() < 1e-7);
}

}  // namespace manual
