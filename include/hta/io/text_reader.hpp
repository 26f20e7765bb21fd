#pragma once

#include <string>
#include <utility>

#include "hta/io/text_lines.hpp"

namespace hta {

/// The words and numbers of a text file, a line at a time, for formats that the library does not
/// know. Every fault is an `Error` that names the file and the line. It involves no other rank.
class TextReader : private detail::TextLines {
 public:
  explicit TextReader(std::string file) : TextLines(std::move(file)) {}

  using TextLines::path;

  using TextLines::next_data_line;
  using TextLines::next_line;

  using TextLines::expect_line_end;
  using TextLines::integer;
  using TextLines::real;
  using TextLines::word;

  using TextLines::quoted;
  using TextLines::reject;
};

}  // namespace hta
