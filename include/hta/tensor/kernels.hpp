#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "hta/linalg/lean_gemm.hpp"
#include "hta/tensor/product_plan.hpp"

namespace hta::detail {

template <class T>
T move_weight(const BlockMove& move, const std::vector<T>& coefficients) {
  return static_cast<RealPart<T>>(move.weight) * coefficients[move.term];
}

/// `sources` are the tiles of `task.reads`, and `targets` those of its run.
template <class T>
void run_copy(const CopyTask& task, const BlockLayout& layout, bool from_zero,
              const std::vector<T>& coefficients, std::span<const T* const> sources,
              std::span<T* const> targets) {
  MoveOffsets offsets;
  for (std::size_t k = 0; k < targets.size(); ++k) {
    if (from_zero) std::fill_n(targets[k], layout.volume(layout.tiles()[task.run.begin + k]), T());
    for (const BlockMove& move : task.moves[k]) {
      gather_block(move, move_weight(move, coefficients), sources[move.tile], targets[k], offsets);
    }
  }
}

template <class T>
void pack_panel(const OperandPanel& panel, std::span<const T* const> tiles, T* packed) {
  MoveOffsets offsets;
  for (const BlockMove& move : panel.moves) {
    gather_block(move, static_cast<T>(move.weight), tiles[move.tile], packed, offsets);
  }
}

template <class T>
MatrixRef<T> stack_layer(const MatrixStack& stack, T* data, index_t layer) {
  T* first = data + layer * stack.rows * stack.columns;
  return stack.by_rows ? MatrixRef<T>::by_rows(first, stack.rows, stack.columns)
                       : MatrixRef<T>::by_columns(first, stack.rows, stack.columns);
}

/// c = alpha a transpose(b) + c, for matrices too small to repay a call of gemm.
template <class T>
void multiply_by_loops(T alpha, MatrixRef<const T> a, MatrixRef<const T> b, MatrixRef<T> c) {
  for (index_t i = 0; i < c.rows; ++i) {
    for (index_t j = 0; j < c.columns; ++j) {
      T total = 0;
      for (index_t k = 0; k < a.columns; ++k) total += a(i, k) * b(j, k);
      c(i, j) += alpha * total;
    }
  }
}

/// Layer by layer, result = alpha left transpose(right), plus the old result if `adds`.
template <class T>
void multiply_panels(T alpha, const MatrixStack& left_shape, const T* left,
                     const MatrixStack& right_shape, const T* right, const MatrixStack& shape,
                     T* result, bool adds) {
  const bool tiny = shape.rows * shape.columns * left_shape.columns <= 128;
  if (tiny && !adds) std::fill_n(result, shape.size(), T());
  for (index_t layer = 0; layer < shape.layers; ++layer) {
    const MatrixRef<const T> a = stack_layer(left_shape, left, layer);
    const MatrixRef<const T> b = stack_layer(right_shape, right, layer);
    if (tiny) {
      multiply_by_loops(alpha, a, b, stack_layer(shape, result, layer));
    } else {
      multiply_matrices<T>(alpha, a, b.transposed(), adds, stack_layer(shape, result, layer));
    }
  }
}

/// Copies out the pieces of a result that another rank needs.
template <class T>
void copy_out_pieces(const Contribution& contribution, const T* result, T* part) {
  for (const ResultBlock& piece : contribution.pieces) {
    T* to = part + piece.to;
    for (index_t layer = 0; layer < piece.shape.layers; ++layer) {
      const T* from = result + piece.from.offset + layer * piece.from.layer_stride;
      for (index_t row = 0; row < piece.shape.rows; ++row) {
        to = std::copy_n(from + row * piece.from.row_stride, piece.shape.columns, to);
      }
    }
  }
}

template <class T>
void add_contribution(const Contribution& contribution, const std::vector<T>& coefficients,
                      const T* values, std::span<T* const> tiles) {
  MoveOffsets offsets;
  for (const BlockMove& move : contribution.moves) {
    scatter_block(move, move_weight(move, coefficients), values, tiles[move.tile], offsets);
  }
}

/// Gives a tile exactly the symmetries that map it onto itself: each element follows the first of
/// those related to it, and one that must equal its own negative is zero.
template <class T>
void symmetrize_tile(const BlockLayout& layout, const AxisValues& block, T* tile) {
  const std::vector<Symmetry> symmetries = layout.stabilizer(block);
  const AxisValues strides = layout.strides(block);
  std::vector<int> rows;
  std::vector<int> columns;
  // In any order of the passes the first element of a set stays, but the others may be copied from
  // one that is yet to change. So each element remembers how early its source was.
  std::vector<int> sources(symmetries.size() > 1 ? layout.volume(block) : 0);
  std::iota(sources.begin(), sources.end(), 0);
  for (const Symmetry& symmetry : std::span(symmetries).subspan(1)) {
    BlockMove move{.patch = {}, .extents = layout.extents(block)};
    for (int d = 0; d < layout.dims(); ++d) move.strides[symmetry.axes[d]] = strides[d];
    MoveOffsets::fill(rows, move, 0, layout.dims() / 2);
    MoveOffsets::fill(columns, move, layout.dims() / 2, layout.dims());
    const auto sign = static_cast<T>(symmetry.sign);
    int element = 0;
    for (const int row : rows) {
      for (const int column : columns) {
        const int image = row + column;
        if (image == element && symmetry.sign < 0) {
          tile[element] = 0;
          sources[element] = -1;
        } else if (image < sources[element]) {
          tile[element] = sign * tile[image];
          sources[element] = image;
        }
        ++element;
      }
    }
  }
}

}  // namespace hta::detail
