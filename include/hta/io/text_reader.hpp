#pragma once

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "hta/io/text_lines.hpp"
#include "hta/io/text_pieces.hpp"
#include "hta/runtime/call.hpp"

namespace hta {

/// The words and numbers of a text file, a line at a time, for formats that the library does not
/// know. Every fault is an `Error` that names the file and the line.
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

  /// Collective, when all ranks have read the same lines of one file. They share the parsing of the
  /// remaining data lines: `parse()` reads the current one, and returns a trivially copyable value.
  /// Then every rank calls `visit(value)` for each line in turn.
  template <class Parse, class Visit>
  void parse_together(Context& context, Parse parse, Visit visit) {
    using Value = decltype(parse());
    static_assert(std::is_trivially_copyable_v<Value>,
                  "hta: a parsed line must be trivially copyable");
    struct Line {
      index_t number;
      Value value;
    };
    const auto collectively = [&](const auto& step) {
      return detail::as_call(runtime_of(context), "parse_together()", step);
    };
    const auto round = static_cast<index_t>(runtime_of(context).limits().round_bytes);
    auto pieces = collectively([&] {
      return detail::TextPieces(context, *this, detail::ceil_div(round, context.ranks()));
    });
    while (!pieces.dealt() && next_data_line()) visit(parse());
    const auto parse_round = [&] {
      if (!pieces.next_round()) return std::vector<std::string>();
      std::string own;
      detail::run_on_every_rank(context, [&] {
        while (next_data_line()) detail::append_record(own, Line{line_number(), parse()});
      });
      return detail::all_gather(runtime_of(context), own);
    };
    for (std::vector<std::string> parsed;
         pieces.dealt() && !(parsed = collectively(parse_round)).empty();) {
      for (const std::string& bytes : parsed) {
        detail::for_each_record<Line>(bytes, [&](const Line& line) {
          set_line_number(line.number);
          visit(line.value);
        });
      }
    }
  }
};

}  // namespace hta
