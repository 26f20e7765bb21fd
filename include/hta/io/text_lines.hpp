#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdio>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "hta/core/error.hpp"
#include "hta/core/index.hpp"
#include "hta/core/range.hpp"
#include "hta/io/file.hpp"
#include "hta/layout/footprint.hpp"

namespace hta::detail {

/// The words and numbers of a text file, a line at a time. Lines end in LF, CRLF or CR, and `%`
/// starts a comment.
class TextLines {
 public:
  static constexpr std::size_t max_line_bytes = std::size_t{1} << 20;

  explicit TextLines(std::string path)
      : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rb")) {
    if (!file_) fail_on_file("open", path_);
  }

  const std::string& path() const { return path_; }

  /// Counts from 1.
  index_t line_number() const { return number_; }

  void set_line_number(index_t number) { number_ = number; }

  /// The bytes that have not been read. For a pipe their end is negative.
  Interval unread() const {
    struct stat status {};
    const bool regular = ::fstat(fileno(file_.get()), &status) == 0 && S_ISREG(status.st_mode);
    return {offset_, regular ? status.st_size : -1};
  }

  /// Goes back to before the first line; false for a pipe, which cannot.
  bool rewind() { return keep_to({0, open_end}, 0); }

  /// From now on, the file has only the lines that start within `bytes`, and they follow line
  /// `number`.
  bool keep_to(const Interval& bytes, index_t number) {
    offset_ = std::max<index_t>(bytes.begin - 1, 0);
    if (::fseeko(file_.get(), offset_, SEEK_SET) != 0) return false;
    end_ = bytes.end;
    number_ = number;
    int letter = bytes.begin > 0 ? next_byte() : EOF;
    while (!ends_line(letter) && offset_ < end_) letter = next_byte();
    after_return_ = letter == '\r';
    return true;
  }

  /// Moves to the next line that is not blank; false at the end of the file.
  bool next_line() {
    while (read_line()) {
      if (number_ == 1 && line_.starts_with("\xEF\xBB\xBF")) position_ = 3;
      skip_spaces();
      if (position_ < line_.size()) return true;
    }
    return false;
  }

  /// Moves to the next line that is neither blank nor a comment.
  bool next_data_line() {
    while (next_line()) {
      if (!at_line_end()) return true;
    }
    return false;
  }

  /// The next word of the line, or an empty one.
  std::string_view word() {
    const std::size_t begin = position_;
    while (position_ < line_.size() && !is_space(line_[position_])) ++position_;
    const std::string_view result = std::string_view(line_).substr(begin, position_ - begin);
    skip_spaces();
    return result;
  }

  index_t integer(std::string_view what) {
    const std::string_view found = required_word(what);
    index_t value = 0;
    const std::errc status = parse(found, value);
    if (status == std::errc::result_out_of_range) reject(what, ' ', quoted(found), " is too large");
    if (status != std::errc{}) reject(what, ' ', quoted(found), " is not an integer");
    return value;
  }

  /// The nearest `Real`, which is zero for a value too small. Takes Fortran's exponents.
  template <std::floating_point Real = double>
  Real real(std::string_view what) {
    const std::string_view found = required_word(what);
    Real value = 0;
    if (parse(found, value) == std::errc{}) return value;

    const std::string spelled = with_plain_exponent(found);
    const std::errc status = parse(spelled, value);
    if (status == std::errc{}) return value;
    if (status != std::errc::result_out_of_range) {
      reject(what, ' ', quoted(found), " is not a number");
    }
    // Unlike `from_chars`, a stream tells an underflow from an overflow, and gives its value.
    std::istringstream in(spelled);
    in.imbue(std::locale::classic());
    if (in >> value) return value;
    if (std::same_as<Real, float>) reject(what, " is outside the range of single precision");
    reject(what, ' ', quoted(found), " is outside the range of a ",
           std::same_as<Real, double> ? "double" : "long double");
  }

  void expect_line_end(std::string_view after) {
    if (!at_line_end()) reject("unexpected ", quoted(word()), " after ", after);
  }

  /// Throws an error that names the file and the current line.
  template <class... Parts>
  [[noreturn]] void reject(const Parts&... parts) const {
    reject_line(number_ == 0 ? 1 : number_, parts...);
  }

  template <class... Parts>
  [[noreturn]] void reject_line(index_t number, const Parts&... parts) const {
    fail(path_, ", line ", number, ": ", parts...);
  }

  /// A short, printable form of a word that may come from a binary file.
  static std::string quoted(std::string_view found) {
    constexpr std::size_t shown = 48;
    std::string result = "'";
    for (const char letter : found.substr(0, shown)) {
      result += letter >= ' ' && letter <= '~' ? letter : '?';
    }
    return result + (found.size() > shown ? "...'" : "'");
  }

 private:
  static bool is_space(char letter) { return letter == ' ' || letter == '\t'; }

  /// Fortran writes D for E, and drops the letter before three digits, as in 0.35-101. It always
  /// writes the point, without which 1-2 is more likely a mistake.
  static std::string with_plain_exponent(std::string_view found) {
    std::string spelled(found);
    const std::size_t at = spelled.find_first_not_of("0123456789.", 1);
    if (at == std::string::npos) return spelled;
    if (spelled[at] == 'D' || spelled[at] == 'd') spelled[at] = 'e';
    if ((spelled[at] == '+' || spelled[at] == '-') && spelled.find('.') < at)
      spelled.insert(at, 1, 'e');
    return spelled;
  }

  template <class Number>
  static std::errc parse(std::string_view found, Number& value) {
    if (found.starts_with('+') && !found.starts_with("+-")) found.remove_prefix(1);
    const char* const end = found.data() + found.size();
    const auto result = std::from_chars(found.data(), end, value);
    return result.ptr == end ? result.ec : std::errc::invalid_argument;
  }

  bool at_line_end() const { return position_ == line_.size() || line_[position_] == '%'; }

  void skip_spaces() {
    while (position_ < line_.size() && is_space(line_[position_])) ++position_;
  }

  std::string_view required_word(std::string_view what) {
    if (at_line_end()) reject(what, " is missing");
    return word();
  }

  static bool ends_line(int letter) { return letter == EOF || letter == '\n' || letter == '\r'; }

  int next_byte() {
    const int letter = getc_unlocked(file_.get());
    offset_ += letter != EOF ? 1 : 0;
    return letter;
  }

  bool read_line() {
    line_.clear();
    position_ = 0;
    int letter = next_byte();
    if (letter == '\n' && after_return_) letter = next_byte();
    if (offset_ > end_) return false;
    const bool found = letter != EOF;
    if (found) ++number_;
    for (; !ends_line(letter); letter = next_byte()) {
      if (line_.size() == max_line_bytes) reject("longer than ", max_line_bytes, " bytes");
      line_ += static_cast<char>(letter);
    }
    after_return_ = letter == '\r';
    if (letter == EOF && std::ferror(file_.get()) != 0) {
      fail_on_file("read", path_);
    }
    return found;
  }

  std::string path_;
  FileHandle file_;
  std::string line_;
  std::size_t position_ = 0;
  index_t number_ = 0;
  index_t offset_ = 0;
  index_t end_ = open_end;
  bool after_return_ = false;
};

}  // namespace hta::detail
