#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hta/core/linkage.hpp"
#include "hta/runtime/frame.hpp"

// What a kernel can learn of its operands, and do with them, without making their leaves dense.

namespace hta::detail {

/// The value of an operand that lies in one constant leaf; otherwise null. That follows from the
/// array's values and leaves alone, so a result may depend on it.
HTA_ONCE const std::byte* constant_leaf(const Frame& frame, int k) {
  if (frame.leaves() == nullptr || frame.planned(k).pieces.count != 1) return nullptr;
  const Place& place = frame.place(k, 0);
  if (!frame.leaves()->has(place) || place.reflected) return nullptr;
  const Stored leaf = frame.leaves()->stored(frame.planned(k), place);
  return leaf.form == Form::constant ? leaf.data : nullptr;
}

/// The value that all of an operand is found to have at little cost, or null. Pieces that are thin,
/// such as a halo's, are searched.
HTA_ONCE std::byte* common_value(const Frame& frame, int k) {
  const Operand& planned = frame.planned(k);
  const index_t elements = volume(frame.operand(k).shape(), planned.dims);
  for (std::uint32_t p = 0; p < planned.pieces.count; ++p) {
    const Place& place = frame.place(k, p);
    if (place.in == Place::In::constant || 8 * frame.piece_box(k, p).volume() <= elements) continue;
    if (!frame.leaves()->has(place) ||
        frame.leaves()->stored(planned, place).form != Form::constant)
      return nullptr;
  }
  std::byte* value = nullptr;
  for (std::uint32_t p = 0; p < planned.pieces.count; ++p) {
    const Strided piece = frame.piece_memory(k, p);
    if (value == nullptr) value = piece.data;
    if (!all_equal(piece, frame.piece_box(k, p).shape(), planned.dims, planned.element, value))
      return nullptr;
  }
  return value;
}

/// Whether an operand is one whole composite leaf, each element once.
HTA_ONCE bool is_whole_leaf(const Frame& frame, int k) {
  const Operand& planned = frame.planned(k);
  if (planned.pieces.count != 1 || !frame.leaves()->has(frame.place(k, 0))) return false;
  const Point extents = frame.leaves()->leaf_extents(planned, frame.place(k, 0));
  for (int d = 0; d < planned.dims; ++d) {
    if (planned.array_axis[d] != d || frame.operand(k).axes[d].size != extents[d] ||
        frame.piece_strides(k, 0)[d] <= 0) {
      return false;
    }
  }
  return true;
}

/// Overwrites operand `to`. A compressed leaf that stays in its codec is not decoded, so its error
/// does not grow.
HTA_ONCE void copy_operand(Frame& frame, int to, int from) {
  if (OpenLeaves* leaves = frame.leaves()) {
    if (std::byte* value = common_value(frame, from)) return frame.fill(to, value);
    if (is_whole_leaf(frame, to) && is_whole_leaf(frame, from)) {
      LeafStore& target = leaves->leaves(frame.planned(to));
      const Layout& source = leaves->leaves(frame.planned(from)).layout();
      const Stored leaf = leaves->stored(frame.planned(from), frame.place(from, 0));
      if (leaf.form == Form::compressed && source.compressor == target.layout().compressor &&
          source.order == target.layout().order) {
        return target.set_compressed(frame.place(to, 0).index, leaf);
      }
    }
  }
  frame.copy(from, frame.output(to, Fit::any, -1, false));
}

/// A few elements of each operand of a leaf whose sources each have one value.
class ConstantSample {
 public:
  /// `accesses` are by operand. With `one_element` the sample is just that. Otherwise it has the
  /// leaf's kinds of loop, vector and scalar, whose roundings may differ.
  HTA_ONCE ConstantSample(Frame& frame, const List<Access>& accesses, bool one_element)
      : frame_(frame), accesses_(accesses) {
    List<std::byte*> values;
    for (int k = 0; k < std::ssize(accesses); ++k) {
      std::byte* value = accesses[k] == Access::read ? common_value(frame, k) : nullptr;
      if (accesses[k] == Access::read && value == nullptr) return;
      values.push_back(value);
    }
    const OperandView leaf = frame.operand(0);
    const Point sample = sample_shape(leaf, one_element);
    extents_.resize(accesses.size() * leaf.dims);
    for (int k = 0; k < std::ssize(accesses); ++k) add(frame.operand(k), leaf, sample, values[k]);
  }

  /// False if some source has several values.
  explicit operator bool() const { return !views_.empty(); }

  Frame frame() const { return {frame_, views_.data(), nullptr}; }

  /// Of the sources' values and the leaf's shape.
  std::uint64_t hash() const { return hash_; }

  /// Fills the leaf's outputs with what the sample's have become, if each is one value.
  HTA_ONCE bool spread() const {
    for (const bool fills : {false, true}) {
      for (int k = 0; k < std::ssize(views_); ++k) {
        const OperandView& view = views_[k];
        if (!is_write(accesses_[k])) continue;
        const Strided all{view.data, dense_strides(view.shape(), view.dims, view.inner)};
        if (!fills && !all_equal(all, view.shape(), view.dims, view.element, view.data))
          return false;
        if (fills) frame_.fill(k, view.data);
      }
    }
    return true;
  }

 private:
  static Point sample_shape(const OperandView& leaf, bool one_element) {
    constexpr index_t block = 16;
    Point shape;
    index_t elements = one_element ? block : 1;
    for (int k = -1; k < leaf.dims; ++k) {
      const int d = k < 0 ? leaf.inner : leaf.inner == 0 ? k : leaf.dims - 1 - k;
      if (k >= 0 && d == leaf.inner) continue;
      const index_t size = leaf.axes[d].size;
      shape[d] = elements >= block ? 1 : std::min(size, block + (size % block != 0 ? 1 : 0));
      elements *= shape[d];
    }
    return shape;
  }

  void add(const OperandView& whole, const OperandView& leaf, Point shape, std::byte* value) {
    Extent* axes = &extents_[views_.size() * leaf.dims];
    for (int d = 0; d < leaf.dims; ++d) shape[d] += whole.axes[d].size - leaf.axes[d].size;
    const Strided memory{frame_.scratch(volume(shape, leaf.dims) * whole.element),
                         dense_strides(shape, leaf.dims, whole.inner)};
    for (int d = 0; d < leaf.dims; ++d) {
      axes[d] = {shape[d], memory.stride[d], whole.axes[d].origin};
      hash_ = mix(hash_, whole.axes[d].size);
    }
    views_.push_back({memory.data, axes, 0, whole.element, leaf.dims, whole.inner});
    if (value == nullptr) return;
    copy_strided(memory, {value}, shape, leaf.dims, whole.element);
    hash_ = mix(hash_, hash_bytes(value, whole.element));
  }

  Frame& frame_;
  const List<Access>& accesses_;
  List<OperandView> views_;
  List<Extent> extents_;
  std::uint64_t hash_ = 0;
};

}  // namespace hta::detail
