#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "hta/array/assign.hpp"
#include "hta/array/tile.hpp"
#include "hta/linalg/gemm.hpp"
#include "hta/linalg/matrix_view.hpp"

// From the arrays and expressions that users pass to the matrices that algorithms work on.

namespace hta::detail {

/// Told how many columns a factorisation has submitted, which runs a few steps ahead of the work.
using ColumnProgress = std::function<void(index_t)>;

template <class T, class... Others>
constexpr void require_blas_elements() {
  static_assert(BlasScalar<T>, "hta: linear algebra needs float, double or std::complex of them");
  static_assert((std::same_as<T, Others> && ...), "hta: the matrices' element types differ");
}

template <int N>
void require_square(const char* name, const Index<N>& shape) {
  static_assert(N == 2, "hta: a matrix has two dimensions");
  if (shape[0] != shape[1]) fail(name, "() needs a square matrix, not the shape ", shape);
}

template <int N>
void require_right_sides(const char* name, const Index<2>& matrix, const Index<N>& sides,
                         int axis = 0) {
  static_assert(N <= 2, "hta: right sides are a vector or a matrix");
  require_square(name, matrix);
  if (sides[axis] != matrix[0]) {
    fail(name, "() cannot solve a matrix of shape ", matrix, " for right sides of shape ", sides);
  }
}

/// What an expression node keeps of an operand.
template <Shaped E>
auto held(const E& value) {
  if constexpr (Array<E>) {
    return as_node(value);
  } else {
    return value;
  }
}

template <class E>
using Held = decltype(held(std::declval<const E&>()));

/// Arrays, and their transposes and conjugates, stay where they are; the rest is evaluated now.
template <Shaped E>
MatrixView matrix_of(const E& value) {
  return MatrixView(readable(value));
}

template <class Node>
MatrixView matrix_of(const Map<Conjugate, Node>& value) {
  return matrix_of(std::get<0>(value.nodes())).conjugated();
}

/// Throws if a tile of the `written` part is absent.
[[gnu::cold]] inline MatrixView overwritten_matrix(const char* name, const Selection& view,
                                                   Mask written = {}) {
  MatrixView matrix(view);
  const List<Part> columns = matrix.leaves(1);
  for (const Part& row : matrix.has_absent_tiles() ? matrix.leaves(0) : List<Part>()) {
    for (const Part& column : columns) {
      if (matrix.present(row.tile, column.tile)) continue;
      if (!written.contains(row.end - 1, column.begin)) continue;
      fail(name, "() would fill in the absent tile that holds row ", row.begin, " and column ",
           column.begin, "; assign the matrix to a dense array first");
    }
  }
  return matrix;
}

/// The square matrix that a factorisation overwrites.
template <class A>
MatrixView factored_matrix(const char* name, const std::remove_cvref_t<A>& array,
                           Mask written = {}) {
  require_blas_elements<Value<std::remove_cvref_t<A>>>();
  require_square(name, array.shape());
  return overwritten_matrix(name, written_selection<A>(array), written);
}

/// The right sides that a solve with `factors` overwrites.
[[gnu::cold]] inline MatrixView overwritten_sides(const char* name, const MatrixView& factors,
                                                  const Selection& sides) {
  require_same_context(factors.view(), sides);
  if (factors.overlaps(MatrixView(sides))) fail(name, "() would overwrite its own factors");
  return overwritten_matrix(name, sides);
}

/// A copy of `source` with all its tiles.
template <class T>
Selection dense_copy(const Selection& source) {
  Selection copy = allocate_like<T>(source, false);
  copy_values(copy, source);
  return copy;
}

template <class Tiles>
Axis axis_of(const Tiles& tiles) {
  Axis axis;
  for (const auto& tile : tiles) axis.append(1, tile.end - tile.begin);
  return axis;
}

/// A row-major layout on the library's choice of grid.
[[gnu::cold]] inline std::shared_ptr<Layout> plain_layout(Axes axes, const Runtime& runtime,
                                                          bool cyclic, bool composite = false) {
  return make_layout(std::move(axes), runtime.ranks(),
                     {{.cyclic = cyclic}, row_major, {}, {}, composite});
}

/// Zeros, cut like the rows of `matrix`.
template <class T>
HTA<T, 1> vector_beside(const MatrixView& matrix) {
  Runtime& runtime = matrix.runtime();
  return HTA<T, 1>(
      allocate<T>(runtime, plain_layout({axis_of(matrix.leaves(0))}, runtime, true), true));
}

}  // namespace hta::detail
