#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "hta/array/kernels.hpp"
#include "hta/linalg/arguments.hpp"
#include "hta/linalg/product.hpp"

namespace hta {
namespace detail {

/// The two factors of a product, once their expressions have been evaluated. A vector is a row
/// on the left and a column on the right; the product then is a vector too.
class ProductFactors {
 public:
  [[gnu::noinline]] ProductFactors(const MatrixView& left, MatrixView right)
      : row_(left.view().mapping().dims == 1),
        left_(row_ ? left.transposed() : left),
        right_(std::move(right)) {
    require_same_context(left_.view(), right_.view());
  }

  /// Whether the product can be accumulated in `target` itself.
  [[gnu::noinline]] bool can_write(const Selection& target) const {
    require_same_context(target, left_.view());
    const MatrixView c(target);
    return !c.has_absent_tiles() && !c.overlaps(left_) && !c.overlaps(right_);
  }

  template <class T>
  void accumulate(const Selection& target, T alpha, bool overwrite) const {
    const MatrixView c(target);
    accumulate_product<T>(row_ ? c.transposed() : c, alpha, left_, right_, {overwrite});
  }

  /// The product in a new array. If `sparse`, the tiles to which nothing contributes are absent.
  template <class T>
  Selection evaluate(T alpha, bool sparse) const {
    Selection result = allocate<T>(left_.runtime(), layout(sparse), false);
    accumulate(result, alpha, true);
    return result;
  }

 private:
  /// The leaves of the left factor's rows and of the right factor's columns.
  [[gnu::cold]] std::shared_ptr<const Layout> layout(bool sparse) const {
    const List<Part> rows = left_.leaves(0);
    const List<Part> columns = right_.leaves(1);
    Axes axes;
    if (!row_) axes.push_back(axis_of(rows));
    if (right_.view().mapping().dims == 2) axes.push_back(axis_of(columns));
    const auto result = plain_layout(
        std::move(axes), left_.runtime(), (row_ ? right_ : left_).view().layout().cyclic,
        left_.view().layout().composite && right_.view().layout().composite);
    if (!sparse) return result;
    const Strips depths = common_strips({left_.leaves(1), right_.leaves(0)});
    result->keep_only([&](const Point& tile) {
      const index_t row = rows[row_ ? 0 : tile[0]].tile;
      const index_t column = columns[row_ ? tile[0] : tile[1]].tile;
      return std::any_of(depths.begin(), depths.end(), [&](const Strip& depth) {
        return left_.present(row, depth.tiles[0]) && right_.present(depth.tiles[1], column);
      });
    });
    result->seal();
    return result;
  }

  bool row_;
  MatrixView left_;
  MatrixView right_;
};

/// The node for `alpha * matmul(left, right)`.
template <class Left, class Right>
struct MatrixProduct : Expression {
  using value_type = typename Left::value_type;
  static constexpr int rank = Left::rank + Right::rank - 2;

  Left left;
  Right right;
  value_type alpha = 1;

  Index<rank> shape() const {
    Index<rank> result;
    if constexpr (Left::rank == 2) result[0] = left.shape()[0];
    if constexpr (Right::rank == 2) result[rank - 1] = right.shape()[1];
    return result;
  }

  HTA<value_type, rank> evaluate() const {
    return HTA<value_type, rank>(factors().evaluate(alpha, false));
  }

  void assign_to(const View<value_type, rank>& target) const {
    const ProductFactors both = factors();
    if (both.can_write(selection_of(target))) {
      return both.accumulate(selection_of(target), alpha, true);
    }
    copy_values(selection_of(target), both.evaluate(alpha, true));
  }

  void add_to(const View<value_type, rank>& target, int sign) const {
    const ProductFactors both = factors();
    const value_type factor = sign < 0 ? -alpha : alpha;
    if (both.can_write(selection_of(target))) {
      return both.accumulate(selection_of(target), factor, false);
    }
    target += View<value_type, rank>(both.evaluate(factor, true));
  }

 private:
  friend Runtime& runtime_of(const MatrixProduct& self) { return runtime_in(self.left); }

  ProductFactors factors() const { return {matrix_of(left), matrix_of(right)}; }
};

}  // namespace detail

/// The product of two matrices, or of a matrix and a vector on either side.
template <detail::Shaped A, detail::Shaped B>
auto matmul(const A& a, const B& b) {
  static_assert(A::rank <= 2 && B::rank <= 2 && A::rank + B::rank > 2,
                "hta: matmul takes two matrices, or a matrix and a vector; dot takes two vectors");
  detail::require_blas_elements<detail::Value<A>, detail::Value<B>>();
  if (a.shape()[A::rank - 1] != b.shape()[0]) {
    detail::fail("matmul() cannot multiply the shapes ", a.shape(), " and ", b.shape());
  }
  return detail::MatrixProduct<detail::Held<A>, detail::Held<B>>{
      {}, detail::held(a), detail::held(b)};
}

/// A multiple of a product is still computed in place.
template <detail::Number S, class Left, class Right>
requires std::is_convertible_v<S, typename Left::value_type>
auto operator*(const S& factor, const detail::MatrixProduct<Left, Right>& product) {
  using T = typename Left::value_type;
  auto scaled = product;
  scaled.alpha *= static_cast<detail::Adopted<S, T>>(factor);
  return scaled;
}

}  // namespace hta
