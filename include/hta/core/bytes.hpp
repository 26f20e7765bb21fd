#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "hta/core/error.hpp"
#include "hta/core/linkage.hpp"

namespace hta::detail {

/// Builds the small messages that ranks exchange. All ranks run one binary, so there is no format.
class ByteWriter {
 public:
  [[gnu::cold]] HTA_ONCE ByteWriter& number(std::uint64_t value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    return *this;
  }

  [[gnu::cold]] HTA_ONCE ByteWriter& text(std::string_view value) {
    number(value.size());
    bytes_ += value;
    return *this;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}
  ByteReader(const std::byte* data, std::size_t size)
      : rest_(reinterpret_cast<const char*>(data), size) {}

  bool done() const { return rest_.empty(); }

  std::uint64_t number() {
    std::uint64_t value = 0;
    std::memcpy(&value, rest_.data(), sizeof(value));
    rest_.remove_prefix(sizeof(value));
    return value;
  }

  std::string_view view() {
    const std::size_t size = number();
    const std::string_view value = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return value;
  }

  [[gnu::cold]] HTA_ONCE std::string text() { return std::string(view()); }

 private:
  std::string_view rest_;
};

/// For messages that are lists of one trivially copyable type.
template <class Record>
void append_record(std::string& bytes, const Record& record) {
  bytes.append(reinterpret_cast<const char*>(&record), sizeof(Record));
}

template <class Record, class Visit>
void for_each_record(std::string_view bytes, Visit&& visit) {
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Record)) {
    Record record{};
    std::memcpy(static_cast<void*>(&record), bytes.data() + at, sizeof(Record));
    visit(record);
  }
}

}  // namespace hta::detail
