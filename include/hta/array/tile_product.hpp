#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "hta/array/tile.hpp"
#include "hta/core/any_box.hpp"
#include "hta/core/error.hpp"
#include "hta/core/pack.hpp"

// Products of a small matrix with one axis of a tile, for users' kernels. Nothing is packed: the
// tile is read once, where it lies.

namespace hta {
namespace detail {

/// out(i, j) = scale * the sum over k of left(i, k) right(k, j), where j is contiguous.
template <class T>
struct SmallProduct {
  T* out;
  const T* left;
  const T* right;
  index_t rows = 1;
  index_t columns = 1;
  index_t depth;
  index_t out_row = 0;
  index_t left_row = 0;
  index_t left_step;
  index_t right_step;
  T scale;
  bool adds;
  // From each to that of the next product, which is fetched meanwhile.
  index_t next_out = 0;
  index_t next_right = 0;

  void run() const {
    constexpr int lanes = Pack<T>::lanes;
    if (rows == 0) return;
    // Bands of rows whose heights differ by at most one.
    const index_t bands = ceil_div(rows, most_rows), least = rows / bands, taller = rows % bands;
    for (index_t j = 0; j < columns; j += most_packs * lanes) {
      const index_t width = std::min<index_t>(columns - j, most_packs * lanes);
      for (index_t band = 0, i = 0; band < bands; ++band) {
        const index_t height = band < taller ? least + 1 : least;
        dispatch(height, ceil_div(width, lanes), i, j, static_cast<int>((width - 1) % lanes + 1),
                 std::make_integer_sequence<int, most_rows * most_packs>{});
        i += height;
      }
    }
  }

 private:
  static constexpr int most_rows = 6;
  static constexpr int most_packs = simd_bytes == 64 ? 4 : 2;

  template <int... K>
  void dispatch(index_t height, index_t packs, index_t i, index_t j, int last,
                std::integer_sequence<int, K...>) const {
    static constexpr decltype(&SmallProduct::block<1, 1>) blocks[]{
        &SmallProduct::block<K / most_packs + 1, K % most_packs + 1>...};
    const auto chosen = blocks[(height - 1) * most_packs + packs - 1];
    (this->*chosen)(i, j, last);
  }

  /// The last pack of a row has `last` lanes.
  template <int Rows, int Packs>
  [[gnu::flatten]] void block(index_t i, index_t j, int last) const {
    constexpr int lanes = Pack<T>::lanes;
    Pack<T> sums[Rows * Packs];
    const T* from = right + j;
    const T* weights = left + i * left_row;
    T* const to = out + i * out_row + j;
    const index_t ahead = next_right;
#pragma GCC unroll 24
    for (int k = 0; k < Rows * Packs; ++k) {
      sums[k] = 0;
      prefetch(to + k / Packs * out_row + k % Packs * lanes, next_out);
    }
    for (index_t k = 0; k < depth; ++k, from += right_step, weights += left_step) {
      Pack<T> values[Packs];
#pragma GCC unroll 4
      for (int p = 0; p < Packs; ++p) {
        values[p] = load_pack(from + p * lanes, p == Packs - 1 ? last : lanes);
        prefetch(from + p * lanes, ahead);
      }
#pragma GCC unroll 24
      for (int m = 0; m < Rows * Packs; ++m)
        sums[m] += weights[m / Packs * left_row] * values[m % Packs];
    }
    const Pack<T> factor = scale;
    const bool keeps = adds;
    const index_t apart = out_row;
#pragma GCC unroll 24
    for (int k = 0; k < Rows * Packs; ++k) {
      T* const at = to + k / Packs * apart + k % Packs * lanes;
      const int count = k % Packs == Packs - 1 ? last : lanes;
      store_pack(at, keeps ? factor * sums[k] + load_pack(at, count) : factor * sums[k], count);
    }
  }
};

/// Axes along which two tiles advance together.
struct JointAxes {
  struct Each {
    index_t extent = 1;
    index_t out = 0;
    index_t in = 0;
  };

  Each axes[max_dims];
  int count = 0;

  /// Leaves them from the fastest in `out` on, with those that continue each other as one.
  void merge() {
    for (int k = 1; k < count; ++k) {
      for (int m = k; m > 0 && axes[m].out < axes[m - 1].out; --m) std::swap(axes[m], axes[m - 1]);
    }
    for (int k = count - 1; k > 0; --k) {
      Each& faster = axes[k - 1];
      if (axes[k].out == faster.extent * faster.out && axes[k].in == faster.extent * faster.in)
        faster.extent *= take(k).extent;
    }
  }

  Each take(int k) {
    const Each taken = axes[k];
    for (--count; k < count; ++k) axes[k] = axes[k + 1];
    axes[count] = {};
    return taken;
  }
};

template <class T>
void run_products(SmallProduct<T> product, const JointAxes& rest, bool tile_is_right) {
  const T*& in = tile_is_right ? product.right : product.left;
  T* const first_out = product.out;
  const T* const first_in = in;
  product.next_out = rest.axes[0].out;
  product.next_right = tile_is_right ? rest.axes[0].in : 0;
  Point shape;
  for (int k = 0; k < rest.count; ++k) shape[rest.count - 1 - k] = rest.axes[k].extent;
  for_each_point(shape, rest.count, [&](const Point& at) {
    product.out = first_out;
    in = first_in;
    for (int k = 0; k < rest.count; ++k) {
      product.out += at[rest.count - 1 - k] * rest.axes[k].out;
      in += at[rest.count - 1 - k] * rest.axes[k].in;
    }
    product.run();
  });
}

template <class T, int N>
void multiply_along(int axis, const Tile<T, N>& out, const Tile<const T, 2>& matrix,
                    const Tile<const T, N>& in, T scale, bool adds) {
  if (axis < 0 || axis >= N) fail("a tile of ", N, " dimensions has no axis ", axis);
  JointAxes rest;
  bool fits = out.extent(axis) == matrix.extent(0) && in.extent(axis) == matrix.extent(1);
  for (int d = 0; d < N; ++d) {
    if (d == axis) continue;
    fits = fits && out.extent(d) == in.extent(d);
    if (out.extent(d) != 1) rest.axes[rest.count++] = {out.extent(d), out.stride(d), in.stride(d)};
  }
  if (!fits) fail("the tiles and the matrix of a product along axis ", axis, " do not fit");
  rest.merge();
  const bool has_rows = rest.axes[0].out == 1 && rest.axes[0].in == 1;
  if (!has_rows && out.stride(axis) == 1 && matrix.stride(0) == 1) {
    const auto longer = [](const auto& a, const auto& b) { return a.extent < b.extent; };
    const auto longest = std::max_element(rest.axes, rest.axes + rest.count, longer) - rest.axes;
    const JointAxes::Each rows =
        rest.count > 0 ? rest.take(static_cast<int>(longest)) : rest.axes[0];
    return run_products<T>(
        {out.data(), in.data(), matrix.data(), rows.extent, matrix.extent(0), matrix.extent(1),
         rows.out, rows.in, in.stride(axis), matrix.stride(1), scale, adds},
        rest, false);
  }
  const index_t columns = has_rows ? rest.take(0).extent : 1;
  run_products<T>(
      {out.data(), matrix.data(), in.data(), matrix.extent(0), columns, matrix.extent(1),
       out.stride(axis), matrix.stride(0), matrix.stride(1), in.stride(axis), scale, adds},
      rest, true);
}

}  // namespace detail

/// For kernels: `out(.., i, ..)` becomes `scale` times the sum over k of
/// `matrix(i, k) * in(.., k, ..)`, with i and k along `axis`. The tiles share no element.
template <std::floating_point T, int N>
void multiply_along(int axis, const Tile<T, N>& out,
                    const std::type_identity_t<Tile<const T, 2>>& matrix,
                    const std::type_identity_t<Tile<const T, N>>& in,
                    std::type_identity_t<T> scale = 1) {
  detail::multiply_along(axis, out, matrix, in, scale, false);
}

/// The same, added to `out`.
template <std::floating_point T, int N>
void multiply_add_along(int axis, const Tile<T, N>& out,
                        const std::type_identity_t<Tile<const T, 2>>& matrix,
                        const std::type_identity_t<Tile<const T, N>>& in,
                        std::type_identity_t<T> scale = 1) {
  detail::multiply_along(axis, out, matrix, in, scale, true);
}

}  // namespace hta
