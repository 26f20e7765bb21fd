#pragma once

#include <bit>
#include <charconv>
#include <complex>
#include <concepts>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "hta/core/error.hpp"
#include "hta/core/index.hpp"

namespace hta::detail {

/// An element type as NumPy codes it: a kind and a size in bytes, as in "f8".
struct NpyType {
  char kind = 'V';
  index_t size = 0;

  friend bool operator==(const NpyType&, const NpyType&) = default;
};

/// Whether `T` is IEEE's half, single or double precision, or is `long double` in all but name.
/// Its size does not tell: `__float128` is as large as x86's `long double`.
template <class T, int Digits = std::numeric_limits<T>::digits>
inline constexpr bool is_numpy_float = (sizeof(T) == 2 && Digits == 11) ||
                                       (sizeof(T) == 4 && Digits == 24) ||
                                       (sizeof(T) == 8 && Digits == 53) ||
                                       (sizeof(T) == sizeof(long double) &&
                                        Digits == std::numeric_limits<long double>::digits);

/// What NumPy has no type for is 'V', plain bytes.
template <class T>
inline constexpr char npy_kind = 'V';
template <std::integral T>
inline constexpr char npy_kind<T> = std::is_same_v<T, bool> ? 'b'
                                    : sizeof(T) > 8         ? 'V'
                                    : std::is_signed_v<T>   ? 'i'
                                                            : 'u';
template <std::floating_point T>
inline constexpr char npy_kind<T> = is_numpy_float<T> ? 'f' : 'V';
template <class T>
inline constexpr char npy_kind<std::complex<T>> = npy_kind<T> == 'f' && sizeof(T) > 2 ? 'c' : 'V';

template <class T>
inline constexpr NpyType npy_type{npy_kind<T>, sizeof(T)};

/// The name that NumPy's users know.
inline std::string npy_type_name(NpyType type) {
  const index_t bits = 8 * type.size;
  if (type.kind == 'b') return "bool";
  if (type.kind == 'i') return text("int", bits);
  if (type.kind == 'u') return text("uint", bits);
  if (type.kind == 'f') return text("float", bits);
  if (type.kind == 'c') return text("complex", bits);
  return text("void", bits);
}

/// A Python tuple.
inline std::string npy_shape_text(const std::vector<index_t>& shape) {
  std::string out;
  for (const index_t extent : shape) out += text(out.empty() ? "" : ", ", extent);
  return text('(', out, shape.size() == 1 ? ",)" : ")");
}

struct NpyHeader {
  NpyType type;           // of size 0 if no C++ type matches
  std::string type_name;  // for messages
  bool swapped = false;   // the byte order is not this machine's
  bool column_major = false;
  std::vector<index_t> shape;
  index_t data_offset = 0;
};

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr index_t npy_header_limit = index_t{1} << 16;
inline constexpr char npy_native_order = std::endian::native == std::endian::little ? '<' : '>';

/// Version 1.0, row-major, padded so that the data starts at a multiple of 64 bytes.
inline std::string format_npy_header(NpyType type, const std::vector<index_t>& shape) {
  constexpr index_t preamble = 10;
  const char order = type.size == 1 || type.kind == 'V' ? '|' : npy_native_order;
  std::string fields = text("{'descr': '", order, type.kind, type.size,
                            "', 'fortran_order': False, 'shape': ", npy_shape_text(shape), ", }");
  const index_t length = round_up(preamble + std::ssize(fields) + 1, 64) - preamble;
  fields.resize(length - 1, ' ');
  return text(npy_magic, '\1', '\0', static_cast<char>(length % 256),
              static_cast<char>(length / 256), fields, '\n');
}

/// Reads the header at the start of `bytes`: a preamble, then a Python dictionary.
class NpyHeaderParser {
 public:
  NpyHeaderParser(std::string_view path, std::string_view bytes) : path_(path), rest_(bytes) {}

  NpyHeader parse() {
    read_preamble();
    bool has_order = false;
    bool has_shape = false;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (key == "descr") {
        read_type();
      } else if (key == "fortran_order") {
        has_order = true;
        header_.column_major = accept("True");
        if (!header_.column_major) expect("False");
      } else if (key == "shape") {
        has_shape = true;
        read_shape();
      } else {
        malformed("only the keys descr, fortran_order and shape");
      }
      accept(",");
    }
    if (header_.type_name.empty() || !has_order || !has_shape) {
      malformed("the keys descr, fortran_order and shape");
    }
    return header_;
  }

 private:
  /// The magic string, two bytes of version, and the dictionary's length, low byte first.
  void read_preamble() {
    if (rest_.starts_with("PK")) {
      fail(path_, ": found a zip archive such as .npz, wanted one .npy file: unzip it first");
    }
    if (rest_.empty()) fail(path_, ": found an empty file, wanted a .npy file");
    if (!npy_magic.starts_with(rest_.substr(0, npy_magic.size()))) {
      fail(path_, ": not a .npy file: it does not begin with \\x93NUMPY");
    }
    const auto byte = [&](index_t at) -> index_t { return static_cast<unsigned char>(rest_[at]); };
    require_bytes(10);
    if (byte(6) < 1 || byte(6) > 3) {
      fail(path_, ": found .npy version ", byte(6), '.', byte(7), ", wanted 1.0, 2.0 or 3.0");
    }
    const index_t start = byte(6) == 1 ? 10 : 12;
    require_bytes(start);
    index_t length = 0;
    for (index_t at = start - 1; at >= 8; --at) length = 256 * length + byte(at);
    header_.data_offset = start + length;
    if (header_.data_offset > npy_header_limit) {
      fail(path_, ": found a header of ", header_.data_offset, " bytes, wanted at most ",
           npy_header_limit);
    }
    require_bytes(header_.data_offset);
    rest_ = rest_.substr(start, length);
  }

  void require_bytes(index_t count) const {
    if (std::ssize(rest_) >= count) return;
    fail(path_, ": truncated in the header: found ", rest_.size(), " bytes, wanted ", count);
  }

  void read_type() {
    if (accept("[")) return skip_fields();
    std::string_view code = quoted();
    header_.type_name = text('\'', code, '\'');
    if (code.find_first_of("<>|=") == 0) {
      header_.swapped = (code[0] == '<' || code[0] == '>') && code[0] != npy_native_order;
      code.remove_prefix(1);
    }
    int size = 0;
    if (code.find_first_of("biufcV") != 0) return;
    if (std::from_chars(code.data() + 1, code.data() + code.size(), size).ec != std::errc()) return;
    header_.type = {code[0], size};
    // Older versions of this library gave 128-bit integers a code that NumPy does not have.
    if ((code[0] == 'i' || code[0] == 'u') && size == 16 && !header_.swapped)
      header_.type.kind = 'V';
    header_.type_name = npy_type_name(header_.type);
  }

  void skip_fields() {
    header_.type_name = "records with named fields";
    for (int depth = 1; depth > 0; rest_.remove_prefix(1)) {
      if (rest_.empty()) malformed("]");
      depth += (rest_[0] == '[' ? 1 : 0) - (rest_[0] == ']' ? 1 : 0);
    }
  }

  void read_shape() {
    header_.shape.clear();
    expect("(");
    while (!accept(")")) {
      index_t extent = -1;
      const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent).ptr;
      if (extent < 0) malformed("an extent from 0 to 2^63 - 1");
      rest_.remove_prefix(end - rest_.data());
      header_.shape.push_back(extent);
      accept("L");  // as Python 2 wrote long integers
      if (accept(",")) continue;
      return expect(")");
    }
  }

  std::string_view quoted() {
    const bool single = accept("'");
    if (!single) expect("\"");
    const std::size_t length = rest_.find(single ? '\'' : '"');
    if (length == std::string_view::npos) malformed("a closing quote");
    const std::string_view inside = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return inside;
  }

  bool accept(std::string_view token) {
    while (rest_.find_first_of(" \t\r\n") == 0) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(token);
  }

  [[noreturn]] void malformed(std::string_view wanted) const {
    fail(path_, ": malformed .npy header: wanted ", wanted, " at byte ",
         header_.data_offset - std::ssize(rest_));
  }

  std::string_view path_;
  std::string_view rest_;
  NpyHeader header_;
};

}  // namespace hta::detail
