#pragma once

#include "hta/linalg/arguments.hpp"
#include "hta/linalg/substitution.hpp"

namespace hta {

/// Whether a triangle uses the matrix's diagonal, or ones.
enum class Diagonal { stored, unit };

namespace detail {

template <class Node>
struct TriangleOf {
  Node matrix;
  Triangle shape;
};

template <class Node>
TriangleOf<Node> as_triangle(const TriangleOf<Node>& triangle) {
  return triangle;
}

template <class T>
TriangleOf<ArrayNode<T, 2>> as_triangle(const Triangular<T>& triangle) {
  return {as_node(triangle.view), {triangle.lower, triangle.unit}};
}

template <class X>
concept IsTriangle = requires(const X& x) {
  as_triangle(x);
};

/// The node for inverse(triangle) sides, or for sides inverse(triangle).
template <class Node, class Sides>
struct TriangularSolve : Expression {
  using value_type = typename Sides::value_type;
  static constexpr int rank = Sides::rank;

  TriangleOf<Node> triangle;
  Sides sides;
  bool from_left;

  Index<rank> shape() const { return sides.shape(); }

  HTA<value_type, rank> evaluate() const {
    return HTA<value_type, rank>(solve_copy(matrix_of(triangle.matrix), readable(sides)));
  }

  void assign_to(const View<value_type, rank>& view) const {
    const Selection& target = selection_of(view);
    const MatrixView matrix = matrix_of(triangle.matrix);
    const Selection source = readable(sides);
    require_same_context(target, matrix.view());
    if (const MatrixView x(target); x.has_absent_tiles() || x.overlaps(matrix)) {
      return copy_values(target, solve_copy(matrix, source));
    }
    if (!source.same_as(target)) copy_values(target, source);
    solve_in_place(matrix, MatrixView(target));
  }

 private:
  friend Runtime& runtime_of(const TriangularSolve& self) { return runtime_in(self.sides); }

  Selection solve_copy(const MatrixView& matrix, const Selection& source) const {
    require_same_context(source, matrix.view());
    Selection result = dense_copy<value_type>(source);
    solve_in_place(matrix, MatrixView(result));
    return result;
  }

  /// X A = B is A^T X^T = B^T, and a vector is a column already.
  void solve_in_place(const MatrixView& matrix, const MatrixView& x) const {
    if (from_left) return solve_triangular<value_type>(matrix, triangle.shape, x);
    solve_triangular<value_type>(matrix.transposed(), triangle.shape.transposed(),
                                 rank == 2 ? x.transposed() : x);
  }
};

template <class Node, class B>
auto divide(const char* name, const TriangleOf<Node>& triangle, const B& sides, bool from_left) {
  require_blas_elements<Value<Node>, Value<B>>();
  require_right_sides(name, triangle.matrix.shape(), sides.shape(), from_left ? 0 : B::rank - 1);
  return TriangularSolve<Node, Held<B>>{{}, triangle, held(sides), from_left};
}

}  // namespace detail

/// The lower triangle of a matrix, or of its transpose or conjugate, to divide by.
template <detail::Shaped E>
requires(E::rank == 2) detail::TriangleOf<detail::Held<E>> lower_triangle(
    const E& matrix, Diagonal diagonal = Diagonal::stored) {
  return {detail::held(matrix), {.lower = true, .unit = diagonal == Diagonal::unit}};
}

template <detail::Shaped E>
requires(E::rank == 2) detail::TriangleOf<detail::Held<E>> upper_triangle(
    const E& matrix, Diagonal diagonal = Diagonal::stored) {
  return {detail::held(matrix), {.lower = false, .unit = diagonal == Diagonal::unit}};
}

/// The X for which `triangle` X = B.
template <detail::IsTriangle A, detail::Shaped Sides>
auto mldivide(const A& triangle, const Sides& B) {
  return detail::divide("mldivide", detail::as_triangle(triangle), B, true);
}

/// The X for which X `triangle` = B.
template <detail::Shaped Sides, detail::IsTriangle A>
auto mrdivide(const Sides& B, const A& triangle) {
  return detail::divide("mrdivide", detail::as_triangle(triangle), B, false);
}

}  // namespace hta
