#pragma once

#include <cmath>
#include <complex>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "hta/core/error.hpp"
#include "hta/core/index.hpp"
#include "hta/io/text_lines.hpp"

namespace hta::detail {

/// Streams the entries of a Matrix Market file in constant memory. The constructor reads the
/// header; every fault is an `Error` that names the file and the line.
class MatrixMarketReader {
 public:
  /// Keeps rows * columns within an index_t.
  static constexpr index_t max_extent = (index_t{1} << 31) - 1;

  explicit MatrixMarketReader(std::string path) : lines_(std::move(path)) {
    read_banner();
    read_sizes();
  }

  const std::string& path() const { return lines_.path(); }
  Index<2> shape() const { return shape_; }
  bool is_complex() const { return field_ == Field::complex; }
  /// Whether the file lists zeros too.
  bool is_array() const { return !coordinate_; }

  /// The entries that the file announces, before mirroring.
  index_t listed_entries() const { return listed_; }

  /// Calls `visit(row, column, value)` with zero-based indices, in the file's order, for every
  /// entry and for its mirror image. Positions may repeat, and then add. Call it once.
  template <class T, class Visit>
  void for_each(Visit&& visit) {
    if (std::is_arithmetic_v<T> && is_complex()) {
      fail(path(), " holds complex numbers, and real ones are wanted");
    }
    Entry entry;
    while (next(entry)) {
      visit(entry.row, entry.column, convert<T>(entry.value));
      if (symmetry_ != Symmetry::general && entry.row != entry.column) {
        visit(entry.column, entry.row, convert<T>(mirrored(entry.value)));
      }
    }
  }

  /// Throws an error about the entry being visited.
  [[noreturn]] void reject(std::string_view cause) const { lines_.reject(cause); }

 private:
  enum class Field : char { real, complex, pattern };
  enum class Symmetry : char { general, symmetric, skew, hermitian };

  struct Entry {
    index_t row = 0;
    index_t column = 0;
    std::complex<double> value;
  };

  std::string lower_case_word() {
    std::string result(lines_.word());
    for (char& letter : result) {
      if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
    }
    return result;
  }

  template <class Meaning>
  Meaning keyword(std::string_view what,
                  std::initializer_list<std::pair<std::string_view, Meaning>> choices) {
    const std::string found = lower_case_word();
    std::string known;
    for (const auto& choice : choices) {
      if (found == choice.first) return choice.second;
      known += text(known.empty() ? "" : ", ", choice.first);
    }
    lines_.reject("the banner's ", what, " is ",
                  found.empty() ? "missing" : TextLines::quoted(found), "; known: ", known);
  }

  void read_banner() {
    if (!lines_.next_line()) lines_.reject("the file is empty");
    const std::string first = lower_case_word();
    if (first != "%%matrixmarket" && first != "%matrixmarket") {
      lines_.reject("found ", TextLines::quoted(first),
                    " in place of the %%MatrixMarket banner; the file must be plain, "
                    "uncompressed ASCII or UTF-8 text");
    }
    keyword<bool>("object", {{"matrix", true}});
    coordinate_ = keyword<bool>("format", {{"coordinate", true}, {"array", false}});
    field_ = keyword<Field>("field", {{"real", Field::real},
                                      {"double", Field::real},
                                      {"integer", Field::real},
                                      {"complex", Field::complex},
                                      {"pattern", Field::pattern}});
    symmetry_ = keyword<Symmetry>("symmetry", {{"general", Symmetry::general},
                                               {"symmetric", Symmetry::symmetric},
                                               {"skew-symmetric", Symmetry::skew},
                                               {"hermitian", Symmetry::hermitian}});
    lines_.expect_line_end("the banner");
    if (!coordinate_ && field_ == Field::pattern) lines_.reject("an array cannot be a pattern");
  }

  index_t read_within(std::string_view what, index_t least, index_t most) {
    const index_t value = lines_.integer(what);
    if (value < least || value > most) {
      lines_.reject(what, ' ', value, " is outside the range ", least, " to ", most);
    }
    return value;
  }

  void read_sizes() {
    if (!lines_.next_data_line()) lines_.reject("the file ends before the matrix's size");
    shape_[0] = read_within("the row count", 0, max_extent);
    shape_[1] = read_within("the column count", 0, max_extent);
    if (coordinate_) {
      listed_ = read_within("the entry count", 0, std::numeric_limits<index_t>::max());
    } else if (symmetry_ == Symmetry::general) {
      listed_ = volume(shape_);
    } else {
      listed_ = shape_[0] * (shape_[0] + (symmetry_ == Symmetry::skew ? -1 : 1)) / 2;
    }
    lines_.expect_line_end("the matrix's size");
    if (symmetry_ != Symmetry::general && shape_[0] != shape_[1]) {
      lines_.reject("a matrix with a symmetry must be square, and this is ", shape_[0], " x ",
                    shape_[1]);
    }
    array_position_ = {first_array_row(0), 0};
  }

  /// An array lists its columns in turn; with a symmetry, only their lower triangle.
  index_t first_array_row(index_t column) const {
    if (symmetry_ == Symmetry::general) return 0;
    return symmetry_ == Symmetry::skew ? column + 1 : column;
  }

  void read_position(Entry& entry) {
    if (coordinate_) {
      entry.row = read_within("the row index", 1, shape_[0]) - 1;
      entry.column = read_within("the column index", 1, shape_[1]) - 1;
      return;
    }
    entry.row = array_position_[0];
    entry.column = array_position_[1];
    if (++array_position_[0] == shape_[0]) {
      array_position_ = {first_array_row(entry.column + 1), entry.column + 1};
    }
  }

  bool next(Entry& entry) {
    if (!lines_.next_data_line()) {
      if (read_ == listed_) return false;
      lines_.reject("the file ends after ", read_, " of its ", listed_, " entries");
    }
    if (read_ == listed_) lines_.reject("more entries than the ", listed_, " announced");
    ++read_;
    read_position(entry);
    entry.value = field_ == Field::pattern ? 1.0 : lines_.real("the value");
    if (is_complex()) entry.value.imag(lines_.real("the imaginary part"));
    lines_.expect_line_end("the entry");
    if (symmetry_ != Symmetry::general) check_symmetry(entry);
    return true;
  }

  /// Either triangle will do, but a file that lists both would be counted twice.
  void check_symmetry(const Entry& entry) {
    lower_seen_ |= entry.row > entry.column;
    upper_seen_ |= entry.row < entry.column;
    if (lower_seen_ && upper_seen_) {
      lines_.reject("entries on both sides of the diagonal; list one triangle, or call the matrix ",
                    "'general' in the banner");
    }
    if (entry.row != entry.column) return;
    if (symmetry_ == Symmetry::skew && entry.value != 0.0) {
      lines_.reject("the diagonal of a skew-symmetric matrix must be zero");
    }
    constexpr double rounding = 64 * std::numeric_limits<double>::epsilon();
    if (symmetry_ == Symmetry::hermitian &&
        std::abs(entry.value.imag()) > rounding * std::abs(entry.value.real())) {
      lines_.reject("the diagonal of a Hermitian matrix must be real");
    }
  }

  std::complex<double> mirrored(std::complex<double> value) const {
    if (symmetry_ == Symmetry::skew) return -value;
    return symmetry_ == Symmetry::hermitian ? std::conj(value) : value;
  }

  template <class Real>
  Real narrow(double value) const {
    static_assert(std::is_floating_point_v<Real>,
                  "hta: a Matrix Market file is read as floating-point or complex numbers");
    if (std::isfinite(value) && std::abs(value) > std::numeric_limits<Real>::max()) {
      lines_.reject("the value is outside the range of single precision");
    }
    return static_cast<Real>(value);
  }

  template <class T>
  T convert(std::complex<double> value) const {
    if constexpr (std::is_arithmetic_v<T>) {
      return narrow<T>(value.real());
    } else {
      using Real = typename T::value_type;
      return {narrow<Real>(value.real()), narrow<Real>(value.imag())};
    }
  }

  TextLines lines_;
  bool coordinate_ = true;
  Field field_ = Field::real;
  Symmetry symmetry_ = Symmetry::general;
  Index<2> shape_;
  Index<2> array_position_;
  index_t listed_ = 0;
  index_t read_ = 0;
  bool lower_seen_ = false;
  bool upper_seen_ = false;
};

}  // namespace hta::detail
