#pragma once

#include <concepts>
#include <cstdio>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

#include "hta/core/index.hpp"
#include "hta/core/linkage.hpp"

namespace hta {

/// A wrong shape, index, option or file. The statement that throws it has changed nothing.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A failure that only a running task could find, thrown to whoever needs the task's result.
class TaskError : public Error {
 public:
  using Error::Error;
};

namespace detail {

/// One part of a message: some text, a character, an integer or a list of them. It borrows.
class TextPart {
 public:
  TextPart(const char* text) : data_(text), kind_(Kind::literal) {}
  TextPart(std::string_view text) : data_(text.data()), value_(static_cast<index_t>(text.size())) {}
  TextPart(const std::string& text) : TextPart(std::string_view(text)) {}
  TextPart(char letter) : value_(letter), kind_(Kind::letter) {}
  TextPart(const index_t* values, int count) : data_(values), value_(count), kind_(Kind::list) {}

  template <std::integral Integer>
  TextPart(Integer value) : value_(static_cast<index_t>(value)), kind_(Kind::integer) {}

  template <int N>
  TextPart(const Index<N>& index) : TextPart(&index[0], N) {}

  [[gnu::cold]] HTA_ONCE void append_to(std::string& out) const {
    const auto* letters = static_cast<const char*>(data_);
    if (kind_ == Kind::literal) out.append(letters);
    if (kind_ == Kind::text) out.append(letters, value_);
    if (kind_ == Kind::letter) out.append(1, static_cast<char>(value_));
    if (kind_ == Kind::integer) {
      char digits[24];
      out.append(digits,
                 std::snprintf(digits, sizeof(digits), "%lld", static_cast<long long>(value_)));
    }
    if (kind_ != Kind::list) return;
    out.append("{");
    for (index_t d = 0; d < value_; ++d) {
      if (d > 0) out.append(", ");
      TextPart(static_cast<const index_t*>(data_)[d]).append_to(out);
    }
    out.append("}");
  }

 private:
  enum class Kind { text, literal, letter, integer, list };

  const void* data_ = nullptr;
  index_t value_ = 0;
  Kind kind_ = Kind::text;
};

[[gnu::cold]] HTA_ONCE std::string join(std::initializer_list<TextPart> parts) {
  std::string out;
  for (const TextPart& part : parts) part.append_to(out);
  return out;
}

[[noreturn, gnu::cold]] HTA_ONCE void throw_error(std::initializer_list<TextPart> parts) {
  throw Error(join(parts));
}

template <class... Parts>
std::string text(const Parts&... parts) {
  return join({TextPart(parts)...});
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw_error({TextPart(parts)...});
}

}  // namespace detail
}  // namespace hta
