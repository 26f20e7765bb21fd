#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

#include "hta/core/index.hpp"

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

[[gnu::cold, gnu::noinline]] inline void append(std::string& out, std::string_view part) {
  out += part;
}

[[gnu::cold, gnu::noinline]] inline void append_integer(std::string& out, index_t value) {
  out += std::to_string(value);
}

template <std::integral Integer>
void append(std::string& out, Integer value) {
  if constexpr (std::same_as<Integer, char>) {
    out += value;
  } else {
    append_integer(out, static_cast<index_t>(value));
  }
}

[[gnu::cold, gnu::noinline]] inline void append_list(std::string& out, const index_t* values,
                                                     int count) {
  append(out, "{");
  for (int d = 0; d < count; ++d) {
    if (d > 0) append(out, ", ");
    append_integer(out, values[d]);
  }
  append(out, "}");
}

template <int N>
void append(std::string& out, const Index<N>& index) {
  append_list(out, &index[0], N);
}

/// Joins strings, integers and anything else with an `append` overload.
template <class... Parts>
[[gnu::cold]] std::string text(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Error(text(parts...));
}

}  // namespace detail
}  // namespace hta
