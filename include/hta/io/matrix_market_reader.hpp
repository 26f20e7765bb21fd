#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "hta/array/element.hpp"
#include "hta/core/error.hpp"
#include "hta/core/index.hpp"
#include "hta/io/text_lines.hpp"

namespace hta::detail {

/// Streams the entries of a Matrix Market file, in constant memory unless it has a symmetry and
/// lists entries of both triangles. The constructor reads the header; every fault is an `Error`
/// that names the file and the line.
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

  /// Whether `for_each` has begun to read entries.
  bool started() const { return started_; }

  /// Calls `visit(row, column, value)` with zero-based indices, in the file's order, for every
  /// entry and for its mirror image. Positions may repeat, and then add. Call it once.
  template <class T, class Visit>
  void for_each(Visit&& visit) {
    for_each_from<T>(0, visit);
    require_all(read_);
    if (!strays_.empty()) check_pairs();
  }

  /// The same for the piece to which `lines` is kept, which follows so many entries.
  template <class T, class Visit>
  void for_each_from(index_t before, Visit&& visit) {
    using Plain = Real<T>;
    static_assert(StandardFloat<Plain> || (std::is_integral_v<Plain> && sizeof(Plain) <= 8),
                  "hta: a Matrix Market file is read as integers of up to 64 bits, float, double, "
                  "long double or std::complex");
    if (!detail::is_complex<T> && is_complex()) {
      fail(path(), " holds complex numbers, and real ones are wanted");
    }
    started_ = true;
    skip_to(std::min(before, listed_));
    // Rounding twice could miss the nearest float. A long double holds any of the integers.
    Entry<std::conditional_t<std::is_integral_v<Plain>, long double, Plain>> entry;
    while (next(entry)) {
      visit(entry.row, entry.column, convert<T>(entry.value));
      if (symmetry_ != Symmetry::general && entry.row != entry.column) {
        visit(entry.column, entry.row, convert<T>(mirrored(entry.value)));
      }
    }
  }

  /// At the end of the file, which had so many entries.
  void require_all(index_t count) const {
    if (count < listed_)
      lines_.reject("the file ends after ", count, " of its ", listed_, " entries");
  }

  TextLines& lines() { return lines_; }

  /// Of the diagonal, where the entries that were read lie, if there is a symmetry: 1 for above, 2
  /// for below, 3 for both.
  int sides() const { return !strays_.empty() ? 3 : first_side_ > 0 ? 2 : -first_side_; }

  /// For a regular file. `for_each` may then be called again.
  void start_again() {
    lines_.rewind();
    read_banner();
    read_sizes();
    read_ = first_side_ = 0;
    strays_.clear();
  }

  /// Adds the entry being visited to those at its position so far. The first is kept as it is,
  /// since adding it to zero would lose the sign of -0.
  template <class T>
  void add(T& total, const T& value) const {
    if constexpr (std::is_integral_v<T>) {
      total = narrow<T>(static_cast<long double>(total) + value);
    } else {
      total = total == T{} ? value : total + value;
    }
  }

  /// Throws an error about the entry being visited.
  [[noreturn]] void reject(std::string_view cause) const { lines_.reject(cause); }

 private:
  enum class Field : char { real, complex, pattern };
  enum class Symmetry : char { general, symmetric, skew, hermitian };

  template <class Plain>
  struct Entry {
    index_t row = 0;
    index_t column = 0;
    std::complex<Plain> value;
  };

  struct Listing {
    index_t position;  ///< In row-major order.
    index_t line;

    auto operator<=>(const Listing&) const = default;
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
                                      {"unsigned-integer", Field::real},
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

  void skip_to(index_t entry) {
    while (!coordinate_ && read_ < entry) {
      const index_t count = std::min(entry - read_, shape_[0] - array_position_[0]);
      read_ += count;
      array_position_[0] += count - 1;
      read_position();
    }
    read_ = entry;
  }

  Index<2> read_position() {
    if (coordinate_) {
      const index_t row = read_within("the row index", 1, shape_[0]) - 1;
      return {row, read_within("the column index", 1, shape_[1]) - 1};
    }
    const Index<2> at = array_position_;
    if (++array_position_[0] == shape_[0])
      array_position_ = {first_array_row(at[1] + 1), at[1] + 1};
    return at;
  }

  template <class Plain>
  bool next(Entry<Plain>& entry) {
    if (!lines_.next_data_line()) return false;
    if (read_ == listed_) lines_.reject("more entries than the ", listed_, " announced");
    ++read_;
    const Index<2> at = read_position();
    entry = {at[0], at[1], field_ == Field::pattern ? 1 : lines_.real<Plain>("the value")};
    if (is_complex()) entry.value.imag(lines_.real<Plain>("the imaginary part"));
    lines_.expect_line_end("the entry");
    if (symmetry_ == Symmetry::general) return true;
    if (at[0] == at[1]) {
      check_diagonal(entry.value);
    } else {
      note_side(at);
    }
    return true;
  }

  void check_diagonal(std::complex<long double> value) const {
    if (symmetry_ == Symmetry::skew && value != 0.0L) {
      lines_.reject("the diagonal of a skew-symmetric matrix must be zero");
    }
    constexpr double rounding = 64 * std::numeric_limits<double>::epsilon();
    if (symmetry_ == Symmetry::hermitian &&
        std::abs(value.imag()) > rounding * std::abs(value.real())) {
      lines_.reject("the diagonal of a Hermitian matrix must be real");
    }
  }

  void note_side(const Index<2>& at) {
    const int side = at[0] > at[1] ? 1 : -1;
    if (first_side_ == 0) first_side_ = side;
    if (side != first_side_) strays_.push_back({at[0] * shape_[1] + at[1], lines_.line_number()});
  }

  /// An entry may be in either triangle, but one that is in both might mean their sum or either of
  /// them. Reading the positions again spares an ordinary file from remembering them.
  [[gnu::cold]] void check_pairs() {
    if (!lines_.rewind()) {
      lines_.reject_line(strays_[0].line, "entries on both sides of the diagonal need a second ",
                         "reading, which a pipe does not allow; give a regular file");
    }
    std::sort(strays_.begin(), strays_.end());
    read_banner();
    read_sizes();
    while (lines_.next_data_line()) {
      const Index<2> at = read_position();
      const Listing mirror{at[1] * shape_[1] + at[0], 0};
      const auto found = std::lower_bound(strays_.begin(), strays_.end(), mirror);
      if (found == strays_.end() || found->position != mirror.position) continue;
      lines_.reject_line(std::max(found->line, lines_.line_number()),
                         "entries on both sides of the diagonal give the pair ", at[0] + 1, ' ',
                         at[1] + 1, " twice, here and on line ",
                         std::min(found->line, lines_.line_number()),
                         "; list it once, or call the matrix 'general' in the banner");
    }
  }

  /// Subtracts, since negating would turn a zero into -0.
  template <class Plain>
  std::complex<Plain> mirrored(std::complex<Plain> value) const {
    if (symmetry_ == Symmetry::symmetric) return value;
    return {symmetry_ == Symmetry::skew ? 0 - value.real() : value.real(), 0 - value.imag()};
  }

  template <class Plain, class Read>
  Plain narrow(Read value) const {
    if constexpr (std::is_integral_v<Plain>) {
      using Bounds = std::numeric_limits<Plain>;
      if (value != std::trunc(value)) lines_.reject("the value is not an integer");
      if (value < Bounds::min() || value > Bounds::max()) {
        lines_.reject("the value is outside the range ", std::to_string(Bounds::min()), " to ",
                      std::to_string(Bounds::max()), " of the array's elements");
      }
    }
    return static_cast<Plain>(value);
  }

  template <class T, class Read>
  T convert(std::complex<Read> value) const {
    if constexpr (detail::is_complex<T>) {
      return {narrow<Real<T>>(value.real()), narrow<Real<T>>(value.imag())};
    } else {
      return narrow<T>(value.real());
    }
  }

  TextLines lines_;
  bool started_ = false;
  bool coordinate_ = true;
  Field field_ = Field::real;
  Symmetry symmetry_ = Symmetry::general;
  Index<2> shape_;
  Index<2> array_position_;
  index_t listed_ = 0;
  index_t read_ = 0;
  /// Of the first entry off the diagonal: 1 below it, -1 above, and 0 until there is one.
  int first_side_ = 0;
  /// The entries on the other side.
  std::vector<Listing> strays_;
};

}  // namespace hta::detail
