#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "hta/core/hash.hpp"
#include "hta/core/index.hpp"

namespace hta {

/// What a codec is told of a leaf, whose elements lie without gaps.
class LeafFormat {
 public:
  LeafFormat(std::span<const index_t> extents, index_t element, std::uint64_t type_hash)
      : shape_(extents), element_(element), type_(type_hash) {}

  /// From the slowest axis in memory to the fastest.
  std::span<const index_t> shape() const { return shape_; }
  index_t element_bytes() const { return element_; }

  /// Whether the elements are of that type.
  template <class T>
  bool holds() const {
    return type_ == detail::type_hash<T>;
  }

 private:
  std::span<const index_t> shape_;
  index_t element_;
  std::uint64_t type_;
};

/// Stores leaves in fewer bytes. It never sees a leaf of one value, which is stored as that value.
/// Several threads call it at once, and it must give the same bytes on every rank. An exception is
/// a failure of the task that needed the leaf.
class Codec {
 public:
  virtual ~Codec() = default;

  /// Writes a payload, and returns its length; or 0 if it needs more room, and the leaf stays
  /// dense.
  virtual std::size_t encode(const LeafFormat& format, std::span<const std::byte> leaf,
                             std::span<std::byte> payload) const = 0;

  /// Writes all of `leaf`. The payload is one that `encode` made, and has passed a checksum.
  virtual void decode(const LeafFormat& format, std::span<const std::byte> payload,
                      std::span<std::byte> leaf) const = 0;

 protected:
  Codec() = default;
  Codec(const Codec&) = default;
  Codec& operator=(const Codec&) = default;
};

namespace detail {

class NoCompression final : public Codec {
  std::size_t encode(const LeafFormat& /*format*/, std::span<const std::byte> /*leaf*/,
                     std::span<std::byte> /*payload*/) const override {
    return 0;
  }

  void decode(const LeafFormat& /*format*/, std::span<const std::byte> /*payload*/,
              std::span<std::byte> /*leaf*/) const override {}
};

}  // namespace detail

/// A leaf whose elements all have the same bits is stored as one element, and the others are dense.
inline std::shared_ptr<const Codec> constant_leaves() {
  return std::make_shared<detail::NoCompression>();
}

}  // namespace hta
