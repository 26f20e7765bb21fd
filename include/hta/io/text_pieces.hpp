#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "hta/core/bytes.hpp"
#include "hta/io/on_every_rank.hpp"
#include "hta/io/text_lines.hpp"

namespace hta::detail {

/// Deals out the rest of a text file to the ranks, in rounds of one piece each, in the ranks'
/// order. All its calls are collective.
class TextPieces {
 public:
  /// Every rank has the file open, and has read the same lines. Nothing is dealt if `most_bytes` is
  /// 0.
  [[gnu::cold]] TextPieces(Context& context, TextLines& lines, index_t most_bytes)
      : context_(context), lines_(lines), rest_(lines.unread()), lines_read_(lines.line_number()) {
    const std::string own = text(rest_.begin, ' ', rest_.end);
    const std::vector<std::string> all = all_gather(runtime_of(context), own);
    dealt_ = most_bytes > 0 && context.ranks() > 1 && !context.is_dry_run() && rest_.end >= 0 &&
             std::ranges::count(all, own) == context.ranks();
    piece_ = std::clamp<index_t>(ceil_div(rest_.end - rest_.begin, context.ranks()), 1,
                                 std::max<index_t>(most_bytes, 256));
  }

  /// Otherwise each rank must read all of it: it is a pipe, or its copies differ.
  bool dealt() const { return dealt_; }

  /// Keeps the lines to this rank's next piece. After the last, it leaves them at the file's end.
  [[gnu::cold]] bool next_round() {
    if (rest_.begin >= rest_.end) {
      lines_.keep_to({rest_.end, rest_.end}, lines_read_);
      data_before_ = data_read_;
      return false;
    }
    const index_t begin = std::min(rest_.begin + context_.rank() * piece_, rest_.end);
    const Interval own{begin, std::min(begin + piece_, rest_.end)};
    rest_.begin += context_.ranks() * piece_;
    const std::vector<std::string> counts = all_gather(runtime_of(context_), count_lines(own));
    for (int rank = 0; rank < context_.ranks(); ++rank) {
      if (rank == context_.rank()) {
        lines_.keep_to(own, lines_read_);
        data_before_ = data_read_;
      }
      ByteReader count(counts[rank]);
      lines_read_ += static_cast<index_t>(count.number());
      data_read_ += static_cast<index_t>(count.number());
    }
    return true;
  }

  /// How many lines that are neither blank nor comments all pieces before this rank's have.
  index_t data_lines_before() const { return data_before_; }

 private:
  /// All of a piece's lines, and those with data. A fault will come again when they are parsed.
  std::string count_lines(const Interval& piece) const {
    const index_t start = piece.begin > 0 ? 1 : 0;
    index_t data = 0;
    try {
      for (lines_.keep_to(piece, start); lines_.next_data_line();) ++data;
    } catch (const Error&) {
    }
    return ByteWriter().number(lines_.line_number() - start).number(data).bytes();
  }

  Context& context_;
  TextLines& lines_;
  Interval rest_;
  index_t lines_read_;
  index_t data_read_ = 0;
  index_t data_before_ = 0;
  index_t piece_;
  bool dealt_;
};

}  // namespace hta::detail
