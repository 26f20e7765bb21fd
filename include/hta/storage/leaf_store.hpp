#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "hta/core/hash.hpp"
#include "hta/core/linkage.hpp"
#include "hta/layout/leaf_shape.hpp"
#include "hta/plan/geometry.hpp"
#include "hta/storage/decoded_leaves.hpp"
#include "hta/storage/element_type.hpp"

namespace hta::detail {

enum class Form : std::uint8_t { constant, dense, compressed };

/// A composite leaf, or a box of one in a message, as it is stored.
struct Stored {
  Form form = Form::dense;
  std::byte* data = nullptr;  ///< The value, the first element, or the payload.
  index_t bytes = 0;          ///< Without any room around the elements.
  std::uint64_t checksum = 0;
  Payload* payload = nullptr;  ///< If `data` is one that may be shared.
};

/// Whether all elements of a box have the bits of `value`.
HTA_ONCE bool all_equal(const Strided& box, Point shape, int dims, index_t element,
                        const std::byte* value) {
  index_t run = 1;
  for (int d = 0; d < dims; ++d) {
    if (box.stride[d] == 0) shape[d] = 1;
    if (box.stride[d] == 1 && run == 1) run = std::exchange(shape[d], 1);
  }
  Point at;
  do {
    const std::byte* row = box.at(at, dims, element);
    if (std::memcmp(row, value, element) != 0) return false;
    if (std::memcmp(row, row + element, (run - 1) * element) != 0) return false;
  } while (advance(at, shape, dims));
  return true;
}

/// One rank's leaves of a composite array, by their records. The task graph gives a writer a leaf
/// to itself. It is dense from `open` to `close`, which chooses its form.
class LeafStore {
 public:
  /// Zeros.
  [[gnu::cold]] HTA_ONCE LeafStore(const Geometry& array, const ElementType& type, Pool& pool,
                                   DecodedLeaves& decoded)
      : layout_(array.shared_layout()),
        type_(type),
        pool_(pool),
        decoded_(decoded),
        leaves_(array.absent_record()),
        values_(pool.allocate_array(leaves_.size() * type.size, true)) {
    for (std::size_t record = 0; record < leaves_.size(); ++record) {
      const Point extents = array.leaf_of(static_cast<index_t>(record)).shape();
      // Neighbours mostly have one of a few shapes.
      std::size_t k = shapes_.size() - std::min<std::size_t>(shapes_.size(), 16);
      while (k < shapes_.size() && shapes_[k].extents != extents) ++k;
      if (k == shapes_.size()) shapes_.push_back({*layout_, extents, type.size});
      leaves_[record].shape = static_cast<std::uint32_t>(k);
    }
  }

  static std::size_t entry_bytes() { return sizeof(Leaf); }

  const Layout& layout() const { return *layout_; }
  std::size_t size() const { return leaves_.size(); }
  const LeafShape& shape(std::size_t record) const { return shapes_[leaves_[record].shape]; }

  HTA_ONCE Stored stored(std::size_t record) const {
    const Leaf& leaf = leaves_[record];
    if (leaf.form == Form::constant) return {leaf.form, value(record), type_.size};
    if (leaf.form == Form::dense) return {leaf.form, first(record), elements_bytes(record)};
    const Allocation& bytes = leaf.payload->bytes;
    return {leaf.form, bytes.data(), static_cast<index_t>(bytes.size()), leaf.payload->checksum,
            leaf.payload.get()};
  }

  /// A compressed leaf of this array, on any rank. With `recurs`, others will soon want it too.
  HTA_ONCE Shared<Payload> decoded(const Stored& leaf, const Point& extents, bool recurs) const {
    const std::uint64_t key = key_of(leaf.checksum, extents);
    if (Shared<Payload> known = decoded_.find(layout_->compressor.get(), key)) return known;
    Shared<Payload> result(new Payload);
    result->bytes = pool_.allocate_leaf(volume(extents, layout_->dims) * type_.size);
    decode(leaf, extents, result->bytes);
    if (recurs) decoded_.keep(layout_->compressor, key, result);
    return result;
  }

  /// Returns its first element. Without `keep_values`, the leaf reads as before until `close`.
  HTA_ONCE std::byte* open(std::size_t record, bool keep_values) {
    Leaf& leaf = leaves_[record];
    if (leaf.form != Form::dense) {
      if (leaf.memory.size() == 0) leaf.memory = pool_.allocate_leaf(shape(record).bytes);
      if (keep_values && !leaf.blank) expand(record);
      leaf.blank = leaf.form != Form::dense;
    }
    leaf.changed = true;
    return first(record);
  }

  /// After a job that may have opened it. With `stays_open`, another will close it.
  HTA_ONCE void close(std::size_t record, bool stays_open) {
    Leaf& leaf = leaves_[record];
    if (std::exchange(leaf.blank, false)) {
      leaf.form = Form::dense;
      leaf.payload = nullptr;
    }
    if (stays_open || !std::exchange(leaf.changed, false)) return;
    if (is_uniform(record)) return set_constant(record, first(record));
    if (layout_->compressor) compress(record);
  }

  /// A job that has opened it has thrown.
  void abandon(std::size_t record) {
    Leaf& leaf = leaves_[record];
    if (std::exchange(leaf.blank, false)) settle(leaf, leaf.form, leaf.payload);
  }

  /// Null is zero.
  HTA_ONCE void set_constant(std::size_t record, const std::byte* element) {
    element != nullptr ? std::memmove(value(record), element, type_.size)
                       : std::memset(value(record), 0, type_.size);
    settle(leaves_[record], Form::constant, nullptr);
  }

  /// From a leaf of the same shape and codec.
  HTA_ONCE void set_compressed(std::size_t record, const Stored& other) {
    Shared<Payload> payload = other.payload != nullptr ? Shared<Payload>::another(other.payload)
                                                       : copy_of(other.data, other.bytes);
    if (other.payload == nullptr) require_sound(other);
    settle(leaves_[record], Form::compressed, std::move(payload));
  }

  /// One reader at a time may fill the room around a dense leaf.
  bool try_lease(std::size_t record) {
    return !leaves_[record].leased.exchange(true, std::memory_order_acquire);
  }
  void end_lease(std::size_t record) {
    leaves_[record].leased.store(false, std::memory_order_release);
  }

 private:
  struct Leaf {
    Form form = Form::constant;
    bool blank = false;    ///< It has memory, which a job is filling.
    bool changed = false;  ///< Since its form was chosen.
    std::atomic<bool> leased{false};
    std::uint32_t shape = 0;
    Allocation memory;
    /// While it is open, the payload that it had, and a hash of what that decodes to.
    Shared<Payload> payload;
    std::uint64_t digest = 0;
  };

  /// The extents in the order of memory, which a `LeafFormat` borrows.
  struct Format {
    Point extents;
    LeafFormat format;

    Format(const LeafStore& store, const Point& shape)
        : format({&extents[0], static_cast<std::size_t>(store.layout().dims)}, store.type_.size,
                 store.type_.hash) {
      for (int k = 0; k < store.layout().dims; ++k)
        extents[k] = shape[store.layout().axis_in_memory(k)];
    }
  };

  std::byte* value(std::size_t record) const { return values_.data() + record * type_.size; }
  std::byte* first(std::size_t record) const {
    return leaves_[record].memory.data() + shape(record).front;
  }
  index_t elements_bytes(std::size_t record) const {
    return volume(shape(record).extents, layout_->dims) * type_.size;
  }

  std::uint64_t key_of(std::uint64_t checksum, const Point& extents) const {
    std::uint64_t key = mix(checksum, type_.hash);
    for (int k = 0; k < layout_->dims; ++k) key = mix(key, extents[layout_->axis_in_memory(k)]);
    return key;
  }

  static void settle(Leaf& leaf, Form form, Shared<Payload> payload) {
    leaf.form = form;
    leaf.blank = leaf.changed = false;
    leaf.memory = {};
    leaf.payload = std::move(payload);
  }

  static void require_sound(const Stored& leaf) {
    if (hash_bytes(leaf.data, leaf.bytes) != leaf.checksum)
      fail("a compressed leaf is corrupt: its ", leaf.bytes, " bytes fail their checksum");
  }

  HTA_ONCE void decode(const Stored& leaf, const Point& extents, const Allocation& out) const {
    require_sound(leaf);
    layout_->compressor->decode(Format(*this, extents).format,
                                {leaf.data, static_cast<std::size_t>(leaf.bytes)},
                                {out.data(), out.size()});
  }

  HTA_ONCE Shared<Payload> copy_of(const std::byte* data, std::size_t bytes) const {
    Shared<Payload> payload(new Payload);
    payload->bytes = pool_.allocate(bytes);
    std::memcpy(payload->bytes.data(), data, bytes);
    payload->checksum = hash_bytes(data, bytes);
    return payload;
  }

  HTA_ONCE void expand(std::size_t record) {
    Leaf& leaf = leaves_[record];
    const LeafShape& held = shape(record);
    if (leaf.form == Form::constant) {
      copy_strided({first(record), held.stride}, {value(record)}, held.extents, layout_->dims,
                   type_.size);
    } else {
      const std::uint64_t key = key_of(leaf.payload->checksum, held.extents);
      const Shared<Payload> known = decoded_.find(layout_->compressor.get(), key);
      known ? void(std::memcpy(first(record), known->bytes.data(), held.bytes))
            : decode(stored(record), held.extents, leaf.memory);
      leaf.digest = hash_bytes(first(record), held.bytes);
    }
    leaf.form = Form::dense;
  }

  /// Most dense leaves differ in their first, middle and last elements.
  HTA_ONCE bool is_uniform(std::size_t record) const {
    const LeafShape& held = shape(record);
    const Strided all{first(record), held.stride};
    for (const index_t divisor : {1, 2}) {
      Point at;
      for (int d = 0; d < layout_->dims; ++d) at[d] = (held.extents[d] - 1) / divisor;
      if (std::memcmp(all.at(at, layout_->dims, type_.size), all.data, type_.size) != 0)
        return false;
    }
    return all_equal(all, held.extents, layout_->dims, type_.size, all.data);
  }

  /// Values that have not changed keep their payload, and so their error.
  HTA_ONCE void compress(std::size_t record) {
    Leaf& leaf = leaves_[record];
    const std::span<const std::byte> dense(leaf.memory.data(), leaf.memory.size());
    Shared<Payload> payload = std::exchange(leaf.payload, nullptr);
    if (!payload || hash_bytes(dense.data(), dense.size()) != leaf.digest) {
      const Allocation room = pool_.allocate(dense.size());
      const std::size_t most = dense.size() - 1;
      const std::size_t bytes = layout_->compressor->encode(
          Format(*this, shape(record).extents).format, dense, {room.data(), most});
      if (bytes > most) fail("a codec returned ", bytes, " bytes, but had room for ", most);
      if (bytes == 0) return;
      payload = copy_of(room.data(), bytes);
    }
    settle(leaf, Form::compressed, std::move(payload));
  }

  std::shared_ptr<const Layout> layout_;
  ElementType type_;
  Pool& pool_;
  DecodedLeaves& decoded_;
  List<Leaf> leaves_;
  Allocation values_;  ///< Of the constant leaves.
  List<LeafShape> shapes_;
};

}  // namespace hta::detail
