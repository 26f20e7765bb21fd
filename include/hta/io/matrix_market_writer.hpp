#pragma once

#include <array>
#include <charconv>
#include <string>
#include <type_traits>
#include <utility>

#include "hta/array/element.hpp"
#include "hta/core/error.hpp"
#include "hta/core/index.hpp"
#include "hta/io/draft.hpp"

namespace hta::detail {

/// Writes a dense matrix in Matrix Market's array format: `put` every element, column by column,
/// then `commit`. Until then the text goes to a neighbouring file, so an older one stays whole.
/// Numbers take the shortest form that reads back to the same bits.
template <class T>
class MatrixMarketWriter {
 public:
  MatrixMarketWriter(std::string path, Index<2> shape)
      : output_(std::move(path)), missing_(volume(shape)) {
    output_.write(
        text("%%MatrixMarket matrix array ", field(), " general\n", shape[0], ' ', shape[1], '\n'));
  }

  void put(const T& value) {
    --missing_;
    if constexpr (is_complex<T>) {
      write_number(value.real(), ' ');
      write_number(value.imag(), '\n');
    } else {
      write_number(value, '\n');
    }
    output_.check();
  }

  void commit() {
    if (missing_ != 0) fail("cannot write ", output_.path(), ": the values do not fill the matrix");
    output_.commit();
  }

 private:
  static_assert(std::is_integral_v<Real<T>> || StandardFloat<Real<T>>,
                "hta: a Matrix Market file holds integers, float, double, long double or "
                "std::complex; convert the array, or use write_npy");

  /// Other readers take "integer" to be signed, in at most 64 bits.
  static const char* field() {
    if (is_complex<T>) return "complex";
    if (!std::is_integral_v<T> || sizeof(T) > 8) return "real";
    return std::is_unsigned_v<T> && sizeof(T) == 8 ? "unsigned-integer" : "integer";
  }

  void write_number(Real<T> value, char separator) {
    std::array<char, 64> digits{};
    char* end = std::to_chars(digits.data(), &digits.back(), +value).ptr;
    *end++ = separator;
    output_.write({digits.data(), end});
  }

  TextOutput output_;
  index_t missing_;
};

}  // namespace hta::detail
