#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "hta/core/linkage.hpp"
#include "hta/runtime/statement.hpp"
#include "hta/storage/leaf_store.hpp"

// A box of a composite leaf in a message. Its length is known only when it is sent, so it has a
// head at a fixed place, and its bytes follow those of all other boxes.

namespace hta::detail {

struct BoxHead {
  index_t form = 0;
  index_t offset = 0;  ///< In the message.
  index_t bytes = 0;
  std::uint64_t checksum = 0;
};

/// It travels as its leaf is stored, unless the box itself is shorter than the leaf's payload.
class OutgoingBox {
 public:
  OutgoingBox(const LeafStore& leaves, std::uint32_t record, const Transfer& transfer,
              const Origin& origin)
      : leaves_(&leaves), record_(record), box_(&transfer.box), origin_(&origin) {
    const bool is_cut = leaf_.form != Form::constant && leaf_.bytes >= origin.bytes;
    head_ = {static_cast<index_t>(is_cut ? Form::dense : leaf_.form), 0,
             is_cut ? origin.bytes : leaf_.bytes, leaf_.checksum};
  }

  /// Gives it its place after the first `bytes` of the message, and adds its own.
  void place(std::size_t& bytes) {
    head_.offset = static_cast<index_t>(bytes);
    bytes += round_up(head_.bytes, cache_line);
  }

  HTA_ONCE void write(std::byte* message, index_t head, index_t element) const {
    std::memcpy(message + head, &head_, sizeof(head_));
    std::byte* to = message + head_.offset;
    if (head_.form != static_cast<index_t>(Form::dense))
      return void(std::memcpy(to, leaf_.data, leaf_.bytes));
    Shared<Payload> decoded;
    if (leaf_.form == Form::compressed)
      decoded = leaves_->decoded(leaf_, leaves_->shape(record_).extents, true);
    std::byte* first = decoded ? decoded->bytes.data() : leaf_.data;
    copy_strided({to, origin_->packed_stride}, {first + origin_->offset, origin_->stride},
                 box_->shape(), box_->dims, element);
  }

 private:
  const LeafStore* leaves_;
  std::uint32_t record_;
  const AnyBox* box_;
  const Origin* origin_;
  Stored leaf_ = leaves_->stored(record_);
  BoxHead head_;
};

/// Throws unless the head describes bytes of the message that suit the array.
HTA_ONCE Stored incoming_box(const Statement::Carried& box, const Layout& layout, index_t element) {
  const auto size = static_cast<index_t>(box.buffer->size);
  BoxHead head{-1};
  if (box.head + index_t{sizeof(head)} <= size)
    std::memcpy(&head, box.buffer->data() + box.head, sizeof(head));
  const auto is = [&](Form form) { return head.form == static_cast<index_t>(form); };
  const bool suits = is(Form::constant) ? head.bytes == element
                     : is(Form::dense)
                         ? head.bytes == box.bytes
                         : is(Form::compressed) && layout.compressor && head.bytes > 0;
  if (!suits || head.offset < 0 || head.offset % index_t{cache_line} != 0 ||
      head.bytes > size - head.offset) {
    fail("a leaf in a message is corrupt");
  }
  return {static_cast<Form>(head.form), box.buffer->data() + head.offset, head.bytes,
          head.checksum};
}

}  // namespace hta::detail
