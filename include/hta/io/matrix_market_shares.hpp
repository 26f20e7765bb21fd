#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "hta/io/matrix_market_reader.hpp"
#include "hta/io/text_pieces.hpp"
#include "hta/layout/layout.hpp"

namespace hta::detail {

/// Brings each rank the entries of a Matrix Market file that lie in its tiles, in the file's order.
/// The ranks parse a piece each at a time.
template <class T>
class OwnEntries {
 public:
  /// Collective. A vector lies along either axis of the file.
  OwnEntries(Context& context, MatrixMarketReader& reader, const Layout& layout, bool keeps_zeros)
      : context_(context),
        reader_(reader),
        layout_(layout),
        keeps_zeros_(keeps_zeros),
        pieces_(context, reader.lines(), piece_bytes(context, layout)) {}

  /// Collective. False when there are no more.
  bool next_round() {
    const bool first = !std::exchange(started_, true);
    if (!pieces_.dealt()) return first;
    arrived_.clear();
    const bool more = pieces_.next_round();
    std::map<int, std::string> leaving;
    run_on_every_rank(context_, [&] {
      reader_.for_each_from<T>(
          pieces_.data_lines_before(),
          with_owner([&](int owner, index_t row, index_t column, const T& value) {
            append_record(leaving[owner], Entry{row, column, reader_.lines().line_number(), value});
          }));
    });
    if (more) {
      arrived_ = all_to_all(runtime_of(context_), std::move(leaving));
    } else {
      check_whole_file();
    }
    return more;
  }

  /// Calls `visit(element, value)` for this round's. It may throw on some ranks only.
  template <class Visit>
  void for_each(const Visit& visit) {
    if (!pieces_.dealt()) {
      return reader_.for_each<T>(
          with_owner([&](int owner, index_t row, index_t column, const T& value) {
            if (owner == context_.rank()) visit(element(row, column), value);
          }));
    }
    for (const std::string& bytes : arrived_) {
      for_each_record<Entry>(bytes, [&](const Entry& entry) {
        reader_.lines().set_line_number(entry.line);
        visit(element(entry.row, entry.column), entry.value);
      });
    }
  }

 private:
  struct Entry {
    index_t row;
    index_t column;
    index_t line;
    T value;
  };

  /// A compressed leaf would be rounded in every round, so such an array is read in one go.
  static index_t piece_bytes(Context& context, const Layout& layout) {
    if (layout.compressor != nullptr) return 0;
    return static_cast<index_t>(runtime_of(context).limits().round_bytes / 2 + 1);
  }

  Point element(index_t row, index_t column) const {
    return layout_.dims == 1 ? to_point(Index<1>{row + column}) : to_point(Index<2>{row, column});
  }

  template <class Visit>
  auto with_owner(Visit visit) const {
    return [this, visit](index_t row, index_t column, const T& value) {
      const Point tile = layout_.tile_at(element(row, column));
      if (!layout_.present(tile)) {
        if (value != T{}) reader_.reject("the entry lies in an absent tile");
      } else if (keeps_zeros_ || value != T{}) {
        visit(layout_.owner(tile), row, column, value);
      }
    };
  }

  /// One rank reads it all if it has a symmetry and entries of both triangles, to look for pairs.
  void check_whole_file() {
    reader_.require_all(pieces_.data_lines_before());
    int sides = 0;
    for (const std::string& each : all_gather(runtime_of(context_), text(reader_.sides())))
      sides |= each[0] - '0';
    if (sides != 3) return;
    run_on_every_rank(context_, [&] {
      if (context_.rank() > 0) return;
      reader_.start_again();
      reader_.for_each<T>([](index_t, index_t, const T&) {});
    });
  }

  Context& context_;
  MatrixMarketReader& reader_;
  const Layout& layout_;
  bool keeps_zeros_;
  TextPieces pieces_;
  bool started_ = false;
  std::vector<std::string> arrived_;
};

}  // namespace hta::detail
