#pragma once

#include <type_traits>
#include <utility>

#include "hta/array/assign.hpp"
#include "hta/sparse/product.hpp"
#include "hta/sparse/sparse_hta.hpp"

namespace hta {
namespace detail {

/// The product of a sparse matrix and the vector `Node`, not yet computed.
template <class T, class Node>
class SparseMatmul : public Expression {
 public:
  using value_type = T;
  static constexpr int rank = 1;

  SparseMatmul(const SparseHTA<T>& matrix, Node x) : matrix_(matrix), x_(std::move(x)) {
    if (x_.shape()[0] != matrix.shape()[1]) {
      fail("matmul() cannot multiply the shape ", matrix.shape(), " by the shape ", x_.shape());
    }
  }

  Index<1> shape() const { return {matrix_.shape()[0]}; }

  HTA<T, 1> evaluate() const { return multiply(operand()); }

  void assign_to(const View<T, 1>& target) const {
    const Selection x = operand();
    const Selection& y = selection_of(target);
    require_same_context(x, y);
    const bool direct = y.array() != x.array() && y.is_whole();
    if (!direct || !SparseProduct<T>::submit(store_of(matrix_), x, y)) target = multiply(x);
  }

 private:
  friend Runtime& runtime_of(const SparseMatmul& self) { return runtime_of(self.matrix_); }

  /// A whole array with the vector's values.
  Selection operand() const {
    require_context(runtime_in(x_));
    if constexpr (std::is_same_v<Node, ArrayNode<T, 1>>) {
      if (x_.view.is_whole()) return x_.view;
    }
    return evaluate_as<T>(x_);
  }

  void require_context(const Runtime& runtime) const {
    if (&runtime != &store_of(matrix_)->runtime()) {
      fail("the matrix and the vector of matmul() belong to different contexts");
    }
  }

  HTA<T, 1> multiply(const Selection& x) const {
    HTA<T, 1> y(matrix_.context(), matrix_.tiling().axis(0));
    SparseProduct<T>::submit(store_of(matrix_), x, selection_of(y));
    return y;
  }

  SparseHTA<T> matrix_;
  Node x_;
};

}  // namespace detail

/// The product with a vector of any tiling and distribution, as an expression. Its bits depend on
/// the matrix's leaves alone.
template <class T, detail::Shaped X>
auto matmul(const SparseHTA<T>& matrix, const X& x) {
  static_assert(X::rank == 1, "hta: a sparse matrix multiplies vectors, of one dimension");
  static_assert(std::is_convertible_v<typename X::value_type, T>,
                "hta: the vector's elements do not convert to the sparse matrix's");
  return detail::SparseMatmul<T, detail::NodeOf<X>>(matrix, detail::as_node(x));
}

}  // namespace hta
