#pragma once

#include <algorithm>
#include <complex>
#include <memory>
#include <utility>

#include "hta/array/expression.hpp"
#include "hta/fft/factors.hpp"
#include "hta/fft/roots.hpp"
#include "hta/fft/short_axes.hpp"

// Transforms along an axis whose pencils are too long, or too few, to be the unit of work.

namespace hta::detail::fourier {

/// Follows from the shape alone, as the bits must. Folding an axis takes one more dimension.
inline bool is_long(const Point& shape, int dims, int axis) {
  const index_t length = shape[axis];
  const bool few_pencils = volume(shape, dims) < 64 * length;
  return dims < max_dims && length > (few_pencils ? 1 << 15 : 1 << 17);
}

/// Dense tiles of about 32,768 elements, cut across `axis` in multiples of `unit`.
inline std::shared_ptr<const Layout> strips(const Point& shape, int dims, int axis, index_t unit,
                                            int ranks) {
  Axes axes(dims);
  OwnerRule rule{false, dims};
  const index_t units = ceil_div(32768, volume(shape, dims) / shape[axis] * unit);
  for (int d = 0; d < dims; ++d) {
    axes[d] = axis_by_size(shape[d], d == axis ? units * unit : shape[d]);
    rule.grid[d] = d == axis ? ranks : 1;
  }
  const auto layout = std::make_shared<Layout>(std::move(axes), rule, ranks);
  layout->tiles_apart = true;
  layout->seal();
  return layout;
}

inline Selection make_strips(const Selection& model, const Point& shape, int dims, int axis,
                             index_t unit, bool zeros = false) {
  return make_array(runtime_of(model), strips(shape, dims, axis, unit, runtime_of(model).ranks()),
                    state_of(model).type(), {.zeros = zeros});
}

/// `shape` with `axis` as two axes, of which the second has `inner` elements.
inline Point folded(Point shape, int axis, index_t inner) {
  for (int d = max_dims - 1; d > axis; --d) shape[d] = shape[d - 1];
  shape[axis] /= inner;
  shape[axis + 1] = inner;
  return shape;
}

/// Gives the memory of `array` a shape with the same strips, and leaves `array` undefined.
inline Selection reshape(const Selection& array, const Point& shape, int dims, int axis,
                         index_t unit) {
  Selection result = make_strips(array, shape, dims, axis, unit);
  state_of(result).swap_contents(state_of(array));
  return result;
}

/// Sets each element y of `target` to `value(index, x, y)`, where x is the element of `source`.
template <class Out, class In = Out, class Value>
void map_elements(const Selection& target, const Selection& source, Value value) {
  LeafStatement statement{
      .name = "fft", .target = target, .access = Access::update, .in_place = true};
  statement.sources.push_back({source});
  for_each_leaf(std::move(statement), [value](const Leaf& leaf) {
    const int last = leaf.dims() - 1;
    const Strided from = leaf.source(0, Fit::any);
    const Strided to = leaf.target(Fit::any);
    Point rows = leaf.shape();
    const index_t length = std::exchange(rows[last], 1);
    for_each_point(rows, last + 1, [&](Point at) {
      const auto* in = reinterpret_cast<const In*>(from.at(at, last + 1, sizeof(In)));
      auto* out = reinterpret_cast<Out*>(to.at(at, last + 1, sizeof(Out)));
      for (int d = 0; d <= last; ++d) at[d] += leaf.begin[d];
      for (index_t i = 0; i < length; ++i, ++at[last]) {
        Out& element = out[i * to.stride[last]];
        element = static_cast<Out>(value(at, in[i * from.stride[last]], element));
      }
    });
  });
}

template <class P>
class LongAxis {
 public:
  LongAxis(int axis, Direction direction) : axis_(axis), direction_(direction) {}

  /// The axis may be short too. `source` may be `target`, which is a whole array.
  void transform(const Selection& source, const Selection& target) const {
    const Point shape = target.mapping().shape;
    if (!is_long(shape, target.mapping().dims, axis_)) {
      return transform_short<P>(Input{{Source{source}}}, target, {axis_}, direction_);
    }
    const index_t outer = middle_divisor(shape[axis_]);
    if (outer < 16) return by_convolution(source, target);
    by_folding(source, target, outer, shape[axis_] / outer);
  }

 private:
  using Complex = typename P::Complex;
  using Wide = std::complex<double>;

  /// With j = j1 * inner + j2 and k = k2 * outer + k1: transform over j1, multiply by the root to
  /// the power k1 * j2, and transform over j2.
  void by_folding(const Selection& source, const Selection& target, index_t outer,
                  index_t inner) const {
    const Point shape = target.mapping().shape;
    const int dims = target.mapping().dims;
    Selection matrix = make_strips(target, shape, dims, axis_, inner);
    copy_values(matrix, source);
    matrix = reshape(matrix, folded(shape, axis_, inner), dims + 1, axis_, 1);
    transform(matrix, matrix);
    map_elements<Complex>(
        matrix, matrix,
        [root = roots(shape[axis_]), d = axis_](const Point& at, const Wide& x, const Wide&) {
          return times(x, root(at[d] * at[d + 1]));
        });

    Point order{0, 1, 2, 3, 4, 5};
    std::swap(order[axis_], order[axis_ + 1]);
    matrix.edit().permute(order);
    const Selection result = make_strips(target, matrix.mapping().shape, dims + 1, axis_, 1);
    transform(matrix, result);
    copy_values(target, reshape(result, shape, dims, axis_, outer));
  }

  /// Bluestein's method, as in `Convolution`, on arrays.
  void by_convolution(const Selection& source, const Selection& target) const {
    const int dims = target.mapping().dims;
    const index_t n = target.mapping().shape[axis_];
    const index_t m = smooth_length(2 * n - 1);
    const auto chirp = [root = roots(2 * n), n](index_t j) { return root(chirp_power(j, n)); };
    Point shape = target.mapping().shape;
    shape[axis_] = m;
    const Selection padded = make_strips(target, shape, dims, axis_, 1, /*zeros=*/true);
    Selection front = padded;
    front.edit().narrow(axis_, 0, n);
    const auto modulate = [chirp, d = axis_](const Point& at, const Wide& x, const Wide&) {
      return times(x, chirp(at[d]));
    };
    map_elements<Complex>(front, source, modulate);

    Point line;
    for (int d = 0; d < dims; ++d) line[d] = d == axis_ ? m : 1;
    Selection filter = make_strips(target, line, dims, axis_, 1, /*zeros=*/true);
    const double scale = direction_ == Direction::inverse ? 1.0 / static_cast<double>(n) : 1.0;
    map_elements<Complex>(
        filter, filter, [chirp, scale, n, m, d = axis_](const Point& at, const Wide&, const Wide&) {
          const index_t j = std::min(at[d], m - at[d]);
          return j < n ? scale * std::conj(chirp(j)) : Wide();
        });

    LongAxis(axis_, Direction::forward).transform(filter, filter);
    LongAxis(axis_, Direction::forward).transform(padded, padded);
    for (int d = 0; d < dims; ++d) {
      if (d != axis_) filter.edit().pick(d, {{0, shape[d], 0, 0}});
    }
    map_elements<Complex>(padded, filter,
                          [](const Point&, const Wide& x, const Wide& y) { return times(x, y); });
    LongAxis(axis_, Direction::inverse).transform(padded, padded);
    map_elements<Complex>(front, front, modulate);
    copy_values(target, front);
  }

  /// The n-th roots of unity, turning the way of this transform.
  auto roots(index_t n) const {
    return [table = std::make_shared<const RootTable>(n),
            inverse = direction_ == Direction::inverse](index_t k) {
      return inverse ? std::conj((*table)(k)) : (*table)(k);
    };
  }

  int axis_;
  Direction direction_;
};

}  // namespace hta::detail::fourier
