#pragma once

#include <zfp.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <vector>

#include "hta/compress/zstd.hpp"

namespace hta {
namespace detail {

/// One leaf of floats or doubles, real or complex, as libzfp sees it.
template <class Real>
class ZfpLeaf {
 public:
  ZfpLeaf(const LeafFormat& format, double tolerance)
      : parts_(format.element_bytes() / index_t{sizeof(Real)}),
        stream_(allocated(zfp_stream_open(nullptr)), &zfp_stream_close),
        field_(allocated(zfp_field_alloc()), &zfp_field_free) {
    zfp_stream_set_accuracy(stream_.get(), parts_ > 1 ? tolerance / 2 : tolerance);
    zfp_field_set_type(field_.get(), sizeof(Real) == 4 ? zfp_type_float : zfp_type_double);
    // It pads each axis to a multiple of 4, so shorter ones join their neighbours.
    std::size_t size[3]{1, 1, 1};
    int axes = 0;
    for (auto extent = format.shape().rbegin(); extent != format.shape().rend(); ++extent) {
      if (axes == 0 || (axes < 3 && size[axes - 1] >= 4 && *extent >= 4)) ++axes;
      size[axes - 1] *= *extent;
    }
    zfp_field_set_size_3d(field_.get(), size[0], axes > 1 ? size[1] : 0, axes > 2 ? size[2] : 0);
    const auto row = static_cast<index_t>(parts_ * size[0]);
    zfp_field_set_stride_3d(field_.get(), parts_, row, row * static_cast<index_t>(size[1]));
    words_.resize(parts_ * zfp_stream_maximum_size(stream_.get(), field_.get()) / 8 + 1);
    bits_.reset(allocated(stream_open(words_.data(), 8 * words_.size())));
    zfp_stream_set_bit_stream(stream_.get(), bits_.get());
  }

  /// Lives as long as this does.
  std::span<const std::byte> encode(const Real* values) {
    // It only reads them.
    const std::size_t bytes = for_each_part(const_cast<Real*>(values), zfp_compress);
    return std::as_bytes(std::span(words_)).first(bytes);
  }

  /// No bits make it read more than the room that it has here.
  void decode(std::span<const std::byte> payload, Real* values) {
    if (payload.size() > 8 * words_.size()) fail("zfp: a payload is too long for its leaf");
    std::memmove(words_.data(), payload.data(), payload.size());
    if (for_each_part(values, zfp_decompress) != payload.size())
      fail("zfp: a payload does not decode to its leaf");
  }

 private:
  template <class T>
  static T* allocated(T* object) {
    return object != nullptr ? object : throw std::bad_alloc();
  }

  template <class Step>
  std::size_t for_each_part(Real* values, Step step) {
    zfp_stream_rewind(stream_.get());
    std::size_t bytes = 0;
    for (index_t part = 0; part < parts_; ++part) {
      zfp_field_set_pointer(field_.get(), values + part);
      bytes = step(stream_.get(), field_.get());
    }
    return bytes;
  }

  index_t parts_;
  std::unique_ptr<zfp_stream, void (*)(zfp_stream*)> stream_;
  std::unique_ptr<zfp_field, void (*)(zfp_field*)> field_;
  std::vector<std::uint64_t> words_;
  std::unique_ptr<bitstream, void (*)(bitstream*)> bits_{nullptr, &stream_close};
};

/// A payload's first byte says whether zfp or zstd made the rest.
class Zfp final : public Codec {
 public:
  explicit Zfp(double tolerance) : tolerance_(tolerance) {}

  std::size_t encode(const LeafFormat& format, std::span<const std::byte> leaf,
                     std::span<std::byte> payload) const override {
    if (payload.empty()) return 0;
    const std::span<std::byte> rest = payload.subspan(1);
    std::size_t bytes = has<double>(format)  ? round<double>(format, leaf, rest)
                        : has<float>(format) ? round<float>(format, leaf, rest)
                                             : 0;
    payload[0] = bytes > 0 ? rounded : exact;
    if (bytes == 0) bytes = lossless_.encode(format, leaf, rest);
    return bytes > 0 ? bytes + 1 : 0;
  }

  void decode(const LeafFormat& format, std::span<const std::byte> payload,
              std::span<std::byte> leaf) const override {
    const std::byte kind = payload.empty() ? std::byte{} : payload[0];
    if (kind == exact) return lossless_.decode(format, payload.subspan(1), leaf);
    if (kind == rounded && has<double>(format)) return restore<double>(format, payload, leaf);
    if (kind == rounded && has<float>(format)) return restore<float>(format, payload, leaf);
    fail("zfp: a payload is of no known kind");
  }

 private:
  static constexpr std::byte rounded{1};
  static constexpr std::byte exact{2};

  template <class Real>
  static bool has(const LeafFormat& format) {
    return format.holds<Real>() || format.holds<std::complex<Real>>();
  }

  /// 0 unless it fits, and every element comes back within the tolerance.
  template <class Real>
  std::size_t round(const LeafFormat& format, std::span<const std::byte> leaf,
                    std::span<std::byte> payload) const {
    const std::span values(reinterpret_cast<const Real*>(leaf.data()), leaf.size() / sizeof(Real));
    if (!std::ranges::all_of(values, [](Real x) { return std::isfinite(x); })) return 0;
    ZfpLeaf<Real> coder(format, tolerance_);
    const std::span<const std::byte> bytes = coder.encode(values.data());
    if (bytes.size() > payload.size()) return 0;
    std::ranges::copy(bytes, payload.begin());
    std::vector<Real> back(values.size());
    coder.decode(bytes, back.data());
    const double bound = format.holds<Real>() ? tolerance_ : tolerance_ / 2;
    const auto is_near = [bound](double a, double b) { return std::abs(a - b) <= bound; };
    return std::ranges::equal(values, back, is_near) ? bytes.size() : 0;
  }

  template <class Real>
  void restore(const LeafFormat& format, std::span<const std::byte> payload,
               std::span<std::byte> leaf) const {
    ZfpLeaf<Real>(format, tolerance_)
        .decode(payload.subspan(1), reinterpret_cast<Real*>(leaf.data()));
  }

  double tolerance_;
  Zstd lossless_;
};

}  // namespace detail

/// Keeps each write of a leaf of floats or doubles to within this absolute error. A leaf for which
/// it cannot, and any other element type, is compressed by `zstd`. It includes `constant_leaves`.
inline std::shared_ptr<const Codec> zfp(double tolerance) {
  if (!(tolerance > 0 && std::isfinite(tolerance))) {
    detail::fail("zfp() needs a positive, finite tolerance, not ", std::to_string(tolerance),
                 "; zstd() is lossless");
  }
  return std::make_shared<detail::Zfp>(tolerance);
}

}  // namespace hta
