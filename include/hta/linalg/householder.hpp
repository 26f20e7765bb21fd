#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "hta/array/kernels.hpp"
#include "hta/linalg/block_reflector.hpp"
#include "hta/linalg/solve.hpp"
#include "hta/linalg/tsqr.hpp"

namespace hta::detail {

/// The leaves in which QR works, whatever its operand's are. They follow from the shape alone, and
/// so do the bits.
struct QrLeaves {
  index_t width = 0;   ///< Of a panel.
  index_t height = 0;  ///< A multiple of that.

  /// Leaves are tall, since each costs a node of the tree and a term of Y^H C.
  static QrLeaves of(index_t columns, index_t element) {
    const index_t width = columns <= 256    ? std::max<index_t>(columns, 1)
                          : columns <= 3072 ? 96
                                            : 144;
    return {width, width * std::max<index_t>(8, (index_t{512} << 10) / (width * width * element))};
  }
};

/// An uninitialised matrix in such leaves, with `extra` columns in leaves of their own. One panel
/// is dealt out in blocks, and several in a cycle on a grid that has the proportions of the tiles.
template <class T>
MatrixView qr_array(Runtime& runtime, const QrLeaves& leaves, index_t rows, index_t columns,
                    index_t extra = 0) {
  Axis across = axis_by_size(columns, leaves.width);
  across.append(extra / leaves.width, leaves.width);
  across.append(1, extra % leaves.width);
  const index_t down = ceil_div(rows, leaves.height);
  const index_t ranks = runtime.ranks();
  OwnerRule rule{.cyclic = columns > leaves.width, .grid_dims = 2, .grid = {}};
  double least = INFINITY;
  for (index_t p = 1; p <= ranks; ++p) {
    const auto longest = static_cast<double>(std::max(down * (ranks / p), across.tiles() * p));
    if (ranks % p != 0 || longest >= least) continue;
    least = longest;
    rule.grid[0] = p;
    rule.grid[1] = ranks / p;
  }
  if (across.tiles() <= 1) rule.grid = to_point(Index<2>{ranks, 1});
  return MatrixView(allocate<T>(runtime,
                                make_layout({axis_by_size(rows, leaves.height), std::move(across)},
                                            runtime.ranks(), {rule, row_major, {}, {}}),
                                false));
}

template <class T>
void assign_matrix(const MatrixView& to, const MatrixView& from) {
  copy_values(to.view(), from.view());
  if constexpr (BlasComplex<T>) {
    if (from.is_conjugated()) View<T, 2>(to.view()) = conj(View<T, 2>(to.view()));
  }
}

/// Householder QR in panels, on a copy of A and of further columns B: 2 m n^2 - 2 n^3 / 3
/// operations. Q stays a product of block reflectors.
template <BlasScalar T>
class Householder {
 public:
  /// `r` holds zeros, and gets R and beside it the top of Q^H B.
  Householder(const MatrixView& A, const MatrixView* B, const MatrixView& r, const QrLeaves& leaves,
              const char* column_word)
      : m_(A.extent(0)),
        n_(A.extent(1)),
        width_(leaves.width),
        work_(qr_array<T>(A.runtime(), leaves, m_, n_, r.extent(1) - n_)),
        triangles_(
            allocate<T>(A.runtime(),
                        plain_layout({axis_by_size(2 * width_, width_), axis_by_size(n_, width_)},
                                     A.runtime(), true),
                        false)) {
    const index_t end = r.extent(1);
    assign_matrix<T>(work_(A.all(0), A.all(1)), A);
    if (B != nullptr) assign_matrix<T>(work_(A.all(0), {n_, end}), *B);
    for (index_t first = 0; first < n_; first += width_) {
      const Interval k = step(first);
      factor_tall<T>(
          {.a = y(k), .q = y(k), .r = r(k, k), .first_column = first, .column_word = column_word});
      make_block_reflector<T>(y(k), triangles_({width_, width_ + length(k)}, k), t(k), r(k, k));
      apply_block_reflector<T>(y(k), t(k).adjoint(), work_({first, m_}, {k.end, end}));
    }
    for (index_t first = 0; first < n_; first += width_) {
      const Interval k = step(first);
      copy_values(r(k, {k.end, end}).view(), work_(k, {k.end, end}).view());
    }
  }

  /// C = Q C, for a C from `qr_array`. If it is `upper` triangular, its zeros make no work.
  void multiply(const MatrixView& C, bool upper) const {
    for (index_t first = (n_ - 1) / width_ * width_; first >= 0; first -= width_) {
      const Interval k = step(first);
      apply_block_reflector<T>(y(k), t(k), C({first, m_}, {upper ? first : 0, C.extent(1)}));
    }
  }

 private:
  Interval step(index_t first) const { return {first, std::min(first + width_, n_)}; }
  MatrixView y(const Interval& k) const { return work_({k.begin, m_}, k); }
  MatrixView t(const Interval& k) const { return triangles_({0, length(k)}, k); }

  index_t m_;
  index_t n_;
  index_t width_;
  MatrixView work_;
  MatrixView triangles_;  ///< Each panel's T, and below it the U from which its Y was found.
};

template <class T>
HTA<T, 2> zero_system(Runtime& runtime, index_t rows, index_t columns) {
  return system_array<T>(runtime, rows, columns, false, true);
}

}  // namespace hta::detail
