#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "hta/core/index.hpp"

namespace hta::detail {

/// An entry whose indices count from the corner of its tile.
template <class T>
struct TileEntry {
  std::int32_t row = 0;
  std::int32_t column = 0;
  T value{};

  TileEntry() = default;
  TileEntry(index_t i, index_t j, const T& number)
      : row(static_cast<std::int32_t>(i)), column(static_cast<std::int32_t>(j)), value(number) {}
};

/// The entries of one leaf of a sparse matrix, laid out for vector units.
///
/// The tile is cut into panels, small enough for 16-bit indices and for the part of the vector
/// they multiply to stay in cache. A panel's non-empty rows form groups of equal length. A group
/// is stored as slices of `slice_rows` rows, interleaved entry by entry, and then its remaining
/// rows one after another. Nothing is padded, so an infinite element of the vector meets only
/// stored entries. The layout is a function of the entries alone.
template <class T>
class SparseTile {
 public:
  static constexpr int slice_rows = 8;
  static constexpr index_t max_extent = INT32_MAX;
  using Offset = std::uint16_t;

  struct Group {
    Index<2> corner;  ///< of its panel, within `bounds()`
    std::int32_t length;
    std::int32_t rows;
  };

  /// Entries at one position add up in the order given. There must be at least one.
  explicit SparseTile(std::vector<TileEntry<T>> entries) {
    sort_and_merge(entries);
    shift_to_bounds(entries);
    const Index<2> panel = choose_panel(entries);
    one_panel_wide_ = panel[1] >= bounds_.end[1] - bounds_.begin[1];
    pack(entries, sorted_runs(entries, panel), panel);
  }

  /// The smallest box of the tile that holds every entry.
  const Box<2>& bounds() const { return bounds_; }
  /// Whether each row is stored in one piece.
  bool one_panel_wide() const { return one_panel_wide_; }
  index_t entries() const { return std::ssize(values_); }

  const std::vector<Group>& groups() const { return groups_; }
  const T* values() const { return values_.data(); }
  const Offset* columns() const { return columns_.data(); }
  const Offset* rows() const { return rows_.data(); }

  /// Calls `visit(row, column, value)` for every entry, with indices from the tile's corner.
  template <class Visit>
  void for_each(Visit&& visit) const {
    const Offset* row = rows();
    std::size_t entry = 0;
    for (const Group& group : groups_) {
      const index_t top = bounds_.begin[0] + group.corner[0];
      const index_t left = bounds_.begin[1] + group.corner[1];
      for (index_t remaining = group.rows; remaining > 0;) {
        const index_t height = remaining >= slice_rows ? slice_rows : 1;
        for (index_t k = 0; k < height * group.length; ++k, ++entry) {
          visit(top + row[k % height], left + columns_[entry], values_[entry]);
        }
        row += height;
        remaining -= height;
      }
    }
  }

 private:
  using Entries = std::vector<TileEntry<T>>;

  /// The entries of one row within one panel.
  struct Run {
    std::int32_t panel_row;
    std::int32_t panel_column;
    std::int32_t length;
    const TileEntry<T>* first;

    bool same_group(const Run& other) const {
      return panel_row == other.panel_row && panel_column == other.panel_column &&
             length == other.length;
    }
  };

  static void sort_and_merge(Entries& entries) {
    const auto before = [](const TileEntry<T>& a, const TileEntry<T>& b) {
      return (index_t{a.row} << 32 | a.column) < (index_t{b.row} << 32 | b.column);
    };
    if (!std::is_sorted(entries.begin(), entries.end(), before)) {
      std::stable_sort(entries.begin(), entries.end(), before);
    }
    std::size_t last = 0;
    for (std::size_t k = 1; k < entries.size(); ++k) {
      if (before(entries[last], entries[k])) {
        entries[++last] = entries[k];
      } else {
        entries[last].value += entries[k].value;
      }
    }
    entries.resize(last + 1);
  }

  void shift_to_bounds(Entries& entries) {
    const std::int32_t top = entries.front().row;
    std::int32_t left = entries.front().column;
    std::int32_t right = left;
    for (const TileEntry<T>& entry : entries) {
      left = std::min(left, entry.column);
      right = std::max(right, entry.column);
    }
    bounds_ = {{top, left}, {entries.back().row + 1, right + 1}};
    for (TileEntry<T>& entry : entries) {
      entry.row -= top;
      entry.column -= left;
    }
  }

  /// The size of the fewest equal parts, none above `most`, that cover the bounds along `axis`.
  index_t even_part(int axis, index_t most) const {
    const index_t extent = bounds_.end[axis] - bounds_.begin[axis];
    return ceil_div(extent, ceil_div(extent, most));
  }

  template <class Visit>
  static void for_each_run(const Entries& entries, index_t width, Visit&& visit) {
    for (std::size_t begin = 0, end = 0; begin < entries.size(); begin = end) {
      const TileEntry<T>& first = entries[begin];
      const index_t limit = (first.column / width + 1) * width;
      while (end < entries.size() && entries[end].row == first.row && entries[end].column < limit) {
        ++end;
      }
      visit(first, static_cast<std::int32_t>(end - begin));
    }
  }

  /// Narrow panels gather from the first-level cache, but every run costs an update of the result,
  /// so they pay only where runs stay long.
  Index<2> choose_panel(const Entries& entries) const {
    constexpr index_t cache_bytes = 32768;
    constexpr index_t worthwhile_run = 4;
    constexpr index_t cached = std::max<index_t>(cache_bytes / sizeof(T), 1);
    const index_t narrow = even_part(1, cached);
    index_t runs = 0;
    for_each_run(entries, narrow, [&](const TileEntry<T>&, std::int32_t) { ++runs; });
    if (std::ssize(entries) >= worthwhile_run * runs) return {even_part(0, 8192), narrow};
    return {even_part(0, 16384), even_part(1, 65536)};
  }

  static std::vector<Run> sorted_runs(const Entries& entries, Index<2> panel) {
    std::vector<Run> runs;
    for_each_run(entries, panel[1], [&](const TileEntry<T>& first, std::int32_t length) {
      runs.push_back({static_cast<std::int32_t>(first.row / panel[0]),
                      static_cast<std::int32_t>(first.column / panel[1]), length, &first});
    });
    std::stable_sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) {
      if (a.panel_row != b.panel_row) return a.panel_row < b.panel_row;
      if (a.panel_column != b.panel_column) return a.panel_column < b.panel_column;
      return a.length < b.length;
    });
    return runs;
  }

  void pack(const Entries& entries, const std::vector<Run>& runs, Index<2> panel) {
    values_.reserve(entries.size());
    columns_.reserve(entries.size());
    rows_.reserve(runs.size());
    for (auto begin = runs.begin(); begin != runs.end();) {
      const Run& first = *begin;
      const auto end =
          std::find_if(begin, runs.end(), [&](const Run& run) { return !run.same_group(first); });
      const Index<2> corner{first.panel_row * panel[0], first.panel_column * panel[1]};
      groups_.push_back({corner, first.length, static_cast<std::int32_t>(end - begin)});
      while (begin != end) {
        const auto next = begin + (end - begin >= slice_rows ? slice_rows : 1);
        interleave({begin, next}, corner);
        begin = next;
      }
    }
  }

  void interleave(std::span<const Run> runs, Index<2> corner) {
    for (const Run& run : runs) rows_.push_back(static_cast<Offset>(run.first->row - corner[0]));
    for (std::int32_t k = 0; k < runs.front().length; ++k) {
      for (const Run& run : runs) {
        values_.push_back(run.first[k].value);
        columns_.push_back(static_cast<Offset>(run.first[k].column - corner[1]));
      }
    }
  }

  Box<2> bounds_;
  bool one_panel_wide_ = true;
  std::vector<Group> groups_;
  std::vector<T> values_;
  std::vector<Offset> columns_;
  std::vector<Offset> rows_;
};

}  // namespace hta::detail
