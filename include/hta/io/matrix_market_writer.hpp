#pragma once

#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>

#include "hta/core/error.hpp"
#include "hta/core/index.hpp"
#include "hta/io/matrix_market_lines.hpp"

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

  MatrixMarketWriter(const MatrixMarketWriter&) = delete;
  MatrixMarketWriter& operator=(const MatrixMarketWriter&) = delete;

  ~MatrixMarketWriter() {
    if (!draft_.empty()) static_cast<void>(std::remove(draft_.c_str()));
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
    if (!draft_.empty()) check(std::rename(draft_.c_str(), target_.c_str()) == 0);
    draft_.clear();
  }

 private:
  /// A pipe or a device cannot be replaced, and a symbolic link should not be.
  void open() {
    std::error_code absent;
    const auto status = std::filesystem::status(path_, absent);
    const bool exists = std::filesystem::exists(status);
    if (exists && !std::filesystem::is_regular_file(status)) {
      file_.reset(std::fopen(path_.c_str(), "wb"));
    } else {
      target_ = exists ? std::filesystem::canonical(path_, absent).string() : path_;
      draft_ = text(target_, '.', getpid(), ".partial");
      file_.reset(std::fopen(draft_.c_str(), "wb"));
    }
    check(file_ != nullptr);
  }

  void check(bool succeeded) const {
    if (!succeeded) fail("cannot write ", path_, ": ", last_system_error());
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
  std::string target_;
  std::string draft_;
  FileHandle file_;
  index_t missing_;
};

}  // namespace hta::detail
