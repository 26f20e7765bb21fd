#pragma once

#include <array>
#include <charconv>
#include <cstdio>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "hta/core/error.hpp"
#include "hta/core/index.hpp"
#include "hta/io/file.hpp"

namespace hta::detail {

/// Writes a dense matrix in Matrix Market's array format: `put` every element, column by column,
/// then `commit`. Until then the text goes to a neighbouring file, so an older one stays whole.
/// Numbers take the shortest form that reads back to the same bits.
template <class T>
class MatrixMarketWriter {
 public:
  MatrixMarketWriter(std::string path, Index<2> shape)
      : path_(std::move(path)), missing_(volume(shape)) {
    open();
    write(text("%%MatrixMarket matrix array ", std::is_arithmetic_v<T> ? "real" : "complex",
               " general\n", shape[0], ' ', shape[1], '\n'));
  }

  void put(const T& value) {
    --missing_;
    if constexpr (std::is_arithmetic_v<T>) {
      write_number(value, '\n');
    } else {
      write_number(value.real(), ' ');
      write_number(value.imag(), '\n');
    }
  }

  void commit() {
    if (missing_ != 0) fail("cannot write ", path_, ": the values do not fill the matrix");
    check(std::fclose(file_.release()) == 0);
    if (draft_) draft_->commit();
  }

 private:
  void open() {
    if (!is_stream(path_)) draft_.emplace(path_);
    file_.reset(std::fopen((draft_ ? draft_->path() : path_).c_str(), "wb"));
    check(file_ != nullptr);
  }

  void check(bool succeeded) const {
    if (!succeeded) fail_on_file("write", path_);
  }

  void write(std::string_view part) {
    check(std::fwrite(part.data(), 1, part.size(), file_.get()) == part.size());
  }

  template <class Number>
  void write_number(Number value, char separator) {
    std::array<char, 64> digits{};
    char* end = std::to_chars(digits.data(), &digits.back(), value).ptr;
    *end++ = separator;
    write({digits.data(), end});
  }

  std::string path_;
  std::optional<Draft> draft_;
  FileHandle file_;
  index_t missing_;
};

}  // namespace hta::detail
