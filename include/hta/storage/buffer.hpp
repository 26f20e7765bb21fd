#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include "hta/core/linkage.hpp"
#include "hta/storage/pool.hpp"
#include "hta/tasks/task.hpp"

namespace hta::detail {

/// Bytes with a dependence record: a message, a future's value, a packed operand.
struct Buffer : Record {
  Allocation memory;
  std::size_t offset = 0;
  std::size_t size = 0;
  /// What the plan says that `size` will be. For a length that depends on data, it is a guess.
  std::size_t expected = 0;
  /// Its one send takes its memory, which therefore has room for a header in front.
  bool leaves = false;
  /// For a message of several boxes: one record for each, so that they fail separately.
  List<Record> parts;
  /// For a value computed from others: the first statement that delivered one of them.
  std::uint64_t first_delivery = UINT64_MAX;

  std::uint64_t delivered_from() const { return std::min(first_delivery, written_at); }

  std::byte* data() const { return memory.data() + offset; }

  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }
};

using BufferRef = std::shared_ptr<Buffer>;

HTA_ONCE BufferRef make_buffer(std::size_t expected = 0) {
  BufferRef buffer = std::make_shared<Buffer>();
  buffer->expected = expected;
  return buffer;
}

/// One that holds a copy of these bytes now.
HTA_ONCE BufferRef make_buffer(Pool& pool, const void* data, std::size_t size) {
  BufferRef buffer = make_buffer(size);
  buffer->memory = pool.allocate_vital(size);
  buffer->size = size;
  if (size > 0) std::memcpy(buffer->data(), data, size);
  return buffer;
}

}  // namespace hta::detail
