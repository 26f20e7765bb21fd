#pragma once

#include <algorithm>
#include <hta/sparse.hpp>
#include <vector>

// The leaves of the matrix and of the solver's vectors fix the bits, so they follow from the size
// alone. The number of ranks decides only who owns them, and by which way a product's data travel.

namespace cg {

using Vector = hta::HTA<double, 1>;

/// Up to this many ranks own rows of tiles, and each receives the whole vector.
inline constexpr int few_ranks = 12;
/// A shorter leaf of a vector is not worth sending in pieces.
inline constexpr hta::index_t long_leaf = 1024;

/// The library's own, which an empty matrix of that shape shows, unless a `tile` is given.
inline hta::Tiling<2> matrix_tiling(hta::Context& ctx, hta::index_t n, hta::index_t tile) {
  if (tile > 0) return hta::Tiling<2>::by_size({n, n}, {tile, tile});
  const auto nothing = [](hta::Box<2>) { return std::vector<hta::Triplet<double>>(); };
  return hta::assemble<double>(ctx, {n, n}, nothing).tiling();
}

/// Equal runs of tiles down the columns, so that a rank needs little of the vector.
inline hta::Distribution down_columns(const hta::Index<2>& tiles, int ranks) {
  return hta::mapped([=](hta::Index<2> tile) {
    return (tile[1] * tiles[0] + tile[0]) * ranks / (tiles[0] * tiles[1]);
  });
}

/// For a vector: each tile lies beside its pieces.
inline hta::Distribution evenly_apart(hta::index_t tiles, int ranks) {
  return hta::mapped([=](hta::Index<1> tile) { return tile[0] * ranks / tiles; });
}

/// The matrix as a function for many ranks. Its operand and its result pass through small pieces on
/// all of them, which so share the traffic of the few that own a leaf of the solver's vectors.
inline auto through_pieces(const hta::SparseHTA<double>& A, const Vector& model) {
  const hta::index_t n = model.size();
  const hta::index_t height = model(0).size();
  const hta::index_t pieces = std::max<hta::index_t>(A.context().ranks() / A.tiles()[0], 1);
  std::vector<hta::index_t> cuts;
  for (hta::index_t i = 1; i < n; ++i) {
    if (i % height % ((height - 1) / pieces + 1) == 0) cuts.push_back(i);
  }
  Vector operand(A.context(), hta::Tiling<1>::by_cuts({n}, {cuts}));
  Vector result = hta::like(operand);
  return [A, operand = operand(hta::all), result = result(hta::all)](const Vector& x) {
    operand = x;
    result = hta::matmul(A, operand);
    return result;
  };
}

}  // namespace cg
