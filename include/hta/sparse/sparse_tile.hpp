#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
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

/// A place in a tile's arrays. Slices take their values from two arrays in turn, since a core draws
/// more from memory through several streams than through one.
template <class T, class Offset>
struct TileCursor {
  T* values;        ///< For the next step of a slice,
  T* other_values;  ///< and for the one after.
  T* row_values;    ///< For the rows outside slices.
  Offset* columns;
  Offset* rows;

  void step(int height) {
    columns += height;
    values += height;
    std::swap(values, other_values);
  }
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
  using Cursor = TileCursor<const T, const Offset>;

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
    const std::vector<Run> runs = sorted_runs(entries, panel);
    form_groups(runs, panel);
    pack(runs.data());
  }

  /// The smallest box of the tile that holds every entry.
  const Box<2>& bounds() const { return bounds_; }
  /// Whether each row is stored in one piece.
  bool one_panel_wide() const { return one_panel_wide_; }
  index_t entries() const { return entries_; }

  const std::vector<Group>& groups() const { return groups_; }
  Cursor start() const { return start_at<const T, const Offset>(); }

  /// Of its arrays; a multiple of the cache line.
  index_t bytes() const {
    return round_up(entries_ * sizeof(T) + (entries_ + runs_) * sizeof(Offset), 64);
  }

  /// Moves the arrays to memory that outlives the tile.
  void relocate(std::byte* memory) {
    std::memcpy(memory, data_, bytes());
    data_ = memory;
    own_memory_.reset();
  }

  /// Calls `visit(row, column, value)` for every entry, with indices from the tile's corner.
  template <class Visit>
  void for_each(Visit&& visit) const {
    Cursor at = start();
    for (const Group& group : groups_) {
      const index_t top = bounds_.begin[0] + group.corner[0];
      const index_t left = bounds_.begin[1] + group.corner[1];
      for (int slice = 0; slice < group.rows / slice_rows; ++slice, at.rows += slice_rows) {
        for (int k = 0; k < group.length; ++k, at.step(slice_rows)) {
          for (int i = 0; i < slice_rows; ++i) {
            visit(top + at.rows[i], left + at.columns[i], at.values[i]);
          }
        }
      }
      for (int row = 0; row < group.rows % slice_rows; ++row, ++at.rows) {
        for (int k = 0; k < group.length; ++k) {
          visit(top + *at.rows, left + *at.columns++, *at.row_values++);
        }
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

  void form_groups(const std::vector<Run>& runs, Index<2> panel) {
    for (std::size_t k = 0; k < runs.size(); ++k) {
      const Run& run = runs[k];
      if (k == 0 || !run.same_group(runs[k - 1])) {
        groups_.push_back({{run.panel_row * panel[0], run.panel_column * panel[1]}, run.length, 0});
      }
      if (++groups_.back().rows % slice_rows == 0) steps_ += run.length;
      entries_ += run.length;
    }
    runs_ = std::ssize(runs);
  }

  void pack(const Run* run) {
    own_memory_ = std::make_unique<std::byte[]>(bytes());
    data_ = own_memory_.get();
    auto at = start_at<T, Offset>();
    for (const Group& group : groups_) {
      const auto column = [&](const Run& of, int k) {
        return static_cast<Offset>(of.first[k].column - group.corner[1]);
      };
      for (int i = 0; i < group.rows; ++i) {
        *at.rows++ = static_cast<Offset>(run[i].first->row - group.corner[0]);
      }
      for (int slice = 0; slice < group.rows / slice_rows; ++slice, run += slice_rows) {
        for (int k = 0; k < group.length; ++k, at.step(slice_rows)) {
          for (int i = 0; i < slice_rows; ++i) {
            at.values[i] = run[i].first[k].value;
            at.columns[i] = column(run[i], k);
          }
        }
      }
      for (int row = 0; row < group.rows % slice_rows; ++row, ++run) {
        for (int k = 0; k < group.length; ++k) {
          *at.row_values++ = run->first[k].value;
          *at.columns++ = column(*run, k);
        }
      }
    }
  }

  template <class Value, class Position>
  TileCursor<Value, Position> start_at() const {
    auto* const values = reinterpret_cast<Value*>(data_);
    auto* const columns = reinterpret_cast<Position*>(values + entries_);
    return {values, values + ceil_div(steps_, 2) * slice_rows, values + steps_ * slice_rows,
            columns, columns + entries_};
  }

  Box<2> bounds_;
  bool one_panel_wide_ = true;
  index_t entries_ = 0;
  index_t runs_ = 0;
  index_t steps_ = 0;  ///< Of all slices; each takes one entry from every row of its slice.
  std::vector<Group> groups_;
  std::unique_ptr<std::byte[]> own_memory_;
  std::byte* data_ = nullptr;
};

}  // namespace hta::detail
