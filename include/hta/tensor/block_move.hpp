#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "hta/core/pack.hpp"
#include "hta/tensor/symmetry.hpp"

namespace hta::detail {

/// A stack of row-major matrices somewhere in a buffer.
struct DensePatch {
  index_t offset = 0;
  index_t row_stride = 0;
  index_t layer_stride = 0;
};

/// Relates the elements of one tile to a patch. The tile is walked by up to six indices: those
/// before `rows` number the patch's layers, those before `columns` its rows, and the rest its
/// columns. This one description covers permuting, tracing, and packing indices that have a
/// symmetry.
struct BlockMove {
  DensePatch patch;
  AxisValues extents{};
  AxisValues strides{};
  int tile = 0;      ///< A position in the task's list of tiles.
  int term = 0;      ///< Whose coefficient scales the values.
  float weight = 1;  ///< A further factor: a signed power of two.
  bool adds = false;
  std::uint8_t rows = 0;
  std::uint8_t columns = 0;
  std::uint8_t end = 0;
  std::uint8_t increasing = 0;  ///< Bit d: index d takes only values above index d - 1.
  std::uint8_t diagonal = 0;    ///< Bit d: index d has extent 1, and equals index d - 1.

  void set_strides(const AxisValues& steps) {
    strides = steps;
    for (int d = 1; d < end; ++d) {
      if ((diagonal >> d & 1) != 0) strides[d - 1] += strides[d];
    }
  }
};

/// A move's offsets into its tile. One object serves many moves, so that its tables are reused.
class MoveOffsets {
 public:
  void tabulate(const BlockMove& move) {
    // Trailing indices that are contiguous in the tile become one run, copied by vectors.
    constexpr int worthwhile_run = 4;
    int end = move.end;
    run_ = 1;
    while (end > move.columns && (move.increasing >> (end - 1) & 1) == 0 &&
           (move.strides[end - 1] == run_ || move.extents[end - 1] == 1)) {
      run_ *= move.extents[--end];
    }
    if (run_ < worthwhile_run) {
      run_ = 1;
      end = move.end;
    }
    fill(layers_, move, 0, move.rows);
    fill(rows_, move, move.rows, move.columns);
    fill(columns_, move, move.columns, end);
    span_ = 1;
    for (int d = 0; d < move.end; ++d) span_ += index_t{move.extents[d] - 1} * move.strides[d];
  }

  /// Calls `pair(patch element, tile element)` for every element of the move last tabulated.
  template <class Dense, class Stored, class Pair>
  void visit(Dense* buffer, const DensePatch& patch, Stored* tile, Pair pair) const {
    // The processor cannot foresee a permuted walk, so a tile that fits the second-level cache is
    // asked for whole.
    constexpr index_t line = 64 / sizeof(Stored);
    constexpr index_t cached_lines = 8192;
    if (span_ <=
        std::min(cached_lines * line, 4 * std::ssize(rows_) * std::ssize(columns_) * run_)) {
      for (index_t k = 0; k < span_; k += line) __builtin_prefetch(tile + k, 0, 2);
    }
    Dense* layer = buffer + patch.offset;
    for (std::size_t l = 0; l < layers_.size(); ++l) {
      Dense* row = layer + static_cast<index_t>(l) * patch.layer_stride;
      for (std::size_t r = 0; r < rows_.size(); ++r) {
        visit_row(row + static_cast<index_t>(r) * patch.row_stride, tile + layers_[l] + rows_[r],
                  pair);
      }
    }
  }

  static void fill(std::vector<int>& table, const BlockMove& move, int begin, int end) {
    table.clear();
    if (begin == end) {
      table.push_back(0);
    } else {
      append(table, move, begin, end, 0, 0);
    }
  }

 private:
  static void append(std::vector<int>& table, const BlockMove& move, int d, int end, int first,
                     int offset) {
    const int extent = move.extents[d];
    const int stride = move.strides[d];
    if (d + 1 == end) {
      for (int i = first; i < extent; ++i) table.push_back(offset + i * stride);
      return;
    }
    const bool increasing = (move.increasing >> (d + 1) & 1) != 0;
    for (int i = first; i < extent; ++i) {
      append(table, move, d + 1, end, increasing ? i + 1 : 0, offset + i * stride);
    }
  }

  template <class Dense, class Stored, class Pair>
  [[gnu::always_inline]] void visit_row(Dense* __restrict row, Stored* __restrict tile,
                                        Pair pair) const {
    const int run = run_;
    if (run == 1) {
#pragma GCC unroll 4
      for (const int column : columns_) pair(*row++, tile[column]);
      return;
    }
    using T = std::remove_const_t<Dense>;
    if constexpr (has_lane_masks && std::floating_point<T>) {
      for (const int column : columns_) {
        for (int k = 0; k < run; k += Pack<T>::lanes) {
          const int lanes = std::min(run - k, Pack<T>::lanes);
          Pack<T> dense = load_pack(row + k, lanes);
          Pack<T> stored = load_pack(tile + column + k, lanes);
          pair(dense, stored);
          if constexpr (!std::is_const_v<Dense>) store_pack(row + k, dense, lanes);
          if constexpr (!std::is_const_v<Stored>) store_pack(tile + column + k, stored, lanes);
        }
        row += run;
      }
      return;
    }
    for (const int column : columns_) {
      for (int k = 0; k < run; ++k) pair(row[k], tile[column + k]);
      row += run;
    }
  }

  std::vector<int> layers_;
  std::vector<int> rows_;
  std::vector<int> columns_;
  int run_ = 1;
  index_t span_ = 0;  ///< From the first element of the tile to the last that is walked.
};

/// patch = weight tile, or += if the move adds. Layers with a stride of 0 are summed.
template <class T>
void gather_block(const BlockMove& move, T weight, const T* tile, T* buffer, MoveOffsets& offsets) {
  offsets.tabulate(move);
  if (move.adds) {
    offsets.visit(buffer, move.patch, tile, [weight](auto& to, auto from) { to += weight * from; });
  } else {
    offsets.visit(buffer, move.patch, tile, [weight](auto& to, auto from) { to = weight * from; });
  }
}

/// tile += weight patch.
template <class T>
void scatter_block(const BlockMove& move, T weight, const T* buffer, T* tile,
                   MoveOffsets& offsets) {
  offsets.tabulate(move);
  offsets.visit(buffer, move.patch, tile, [weight](auto from, auto& to) { to += weight * from; });
}

}  // namespace hta::detail
