#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "hta/core/any_box.hpp"
#include "hta/core/function_ref.hpp"
#include "hta/core/strided.hpp"
#include "hta/io/file.hpp"

namespace hta::detail {

/// A row-major array in a file, whose boxes any thread reads or writes. The first failure is kept
/// for `check` instead of thrown, so that the task that met it poisons nothing.
class FileArray {
 public:
  using Repair = FunctionRef<void(std::vector<char>&)>;

  FileArray(const File& file, index_t offset, const AnyBox& whole, index_t element)
      : file_(file), offset_(offset), whole_(whole), element_(element) {}

  /// `repair` may change the bytes on their way to the tile.
  void read(const AnyBox& box, const Strided& tile, Repair repair) const {
    for_each_slab(box, tile,
                  [&](const AnyBox& slab, const Strided& part, std::vector<char>& bytes) {
                    for_each_run(slab, [&](index_t from, index_t to, index_t count) {
                      file_.read(from, bytes.data() + to, count);
                    });
                    repair(bytes);
                    copy_strided(part, packed(bytes, slab), slab.shape(), slab.dims, element_);
                  });
  }

  void write(const AnyBox& box, const Strided& tile) const {
    for_each_slab(box, tile,
                  [&](const AnyBox& slab, const Strided& part, std::vector<char>& bytes) {
                    copy_strided(packed(bytes, slab), part, slab.shape(), slab.dims, element_);
                    for_each_run(slab, [&](index_t to, index_t from, index_t count) {
                      file_.write(to, bytes.data() + from, count);
                    });
                  });
  }

  void check() const {
    const std::lock_guard lock(mutex_);
    if (failure_) throw Error(*failure_);
  }

 private:
  static Strided packed(std::vector<char>& bytes, const AnyBox& box) {
    return {reinterpret_cast<std::byte*>(bytes.data()),
            dense_strides(box.shape(), box.dims, box.dims - 1)};
  }

  /// Cuts `box` across its first axis, so that a huge tile needs no huge buffer.
  void for_each_slab(
      const AnyBox& box, const Strided& tile,
      FunctionRef<void(const AnyBox&, const Strided&, std::vector<char>&)> visit) const {
    constexpr index_t slab_bytes = index_t{1} << 20;
    const index_t thickness = ceil_div(slab_bytes, box.volume() / box.extent(0) * element_);
    std::vector<char> bytes;
    try {
      for (index_t first = 0; first < box.extent(0); first += thickness) {
        AnyBox slab = box;
        slab.begin[0] += first;
        slab.end[0] = std::min(slab.begin[0] + thickness, box.end[0]);
        bytes.resize(slab.volume() * element_);
        visit(slab, {tile.data + first * tile.stride[0] * element_, tile.stride}, bytes);
      }
    } catch (const Error& error) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = error.what();
    }
  }

  /// Visits the stretches of `box` that are contiguous in the file: the offset there, the offset in
  /// the packed box, and the length, all in bytes.
  void for_each_run(const AnyBox& box, FunctionRef<void(index_t, index_t, index_t)> visit) const {
    int outer = box.dims - 1;
    while (outer > 0 && box.extent(outer) == whole_.extent(outer)) --outer;
    index_t length = element_;
    for (int d = outer; d < box.dims; ++d) length *= box.extent(d);
    index_t done = 0;
    for_each_point(box.shape(), outer, [&](Point first) {
      for (int d = 0; d < box.dims; ++d) first[d] += box.begin[d] - whole_.begin[d];
      visit(offset_ + linear(first, whole_.shape(), box.dims) * element_, done, length);
      done += length;
    });
  }

  const File& file_;
  index_t offset_;
  AnyBox whole_;  ///< The indices by which boxes name the file's elements.
  index_t element_;
  mutable std::mutex mutex_;
  mutable std::optional<std::string> failure_;
};

}  // namespace hta::detail
