#pragma once

#include <cinttypes>
#include <cstdint>
#include <hta/io.hpp>
#include <hta/linalg.hpp>
#include <stdexcept>
#include <string>

#include "common/report.hpp"

// Where the system comes from: files, or a formula.

namespace lu {

/// On a few ranks, rows that change places cost more than a square grid saves, so each has whole
/// columns.
inline hta::Distribution for_pivoting(const hta::Context& ctx) {
  return ctx.ranks() < 8 ? hta::cyclic({1, ctx.ranks()}) : hta::cyclic();
}

/// Zeros in square tiles of that size, or for 0 in the library's own, dealt out in turn.
template <class T>
hta::HTA<T, 2> cyclic_matrix(hta::Context& ctx, const hta::Index<2>& shape, hta::index_t tile,
                             const hta::Distribution& owners = hta::cyclic(), bool sparse = false) {
  const hta::Options<2> options{.distribution = owners,
                                .codec = sparse ? hta::constant_leaves() : nullptr};
  if (tile == 0) return {ctx, shape, options};
  return {ctx, hta::Tiling<2>::by_size(shape, {tile, tile}), options};
}

using hta::index_t;

/// A tile's own records, and those of its task in one step.
inline constexpr double bytes_per_tile = 2048;

struct Settings {
  std::string matrix_file{};
  std::string rhs_file{};
  std::string output_file{};
  std::int64_t size = 0;
  bool no_pivot = false;
  bool cholesky = false;
  bool mixed = false;
  bool sparse = false;
  bool tournament = false;
  bool qr = false;

  bool pivots() const { return !no_pivot && !cholesky && !qr; }
};

struct Dimensions {
  index_t size = 0;
  index_t right_sides = 1;
  bool complex = false;
  /// Whether the one right side is a row in its file.
  bool row_side = false;
  /// `size` counts the rows. Only --qr takes another number of columns.
  index_t columns = size;
};

/// Reads only the files' headers, and refuses what cannot be solved or saved before any work.
inline Dimensions inspect(hta::Context& ctx, const Settings& settings) {
  Dimensions found{settings.size};
  if (!settings.matrix_file.empty()) {
    const auto [shape, is_complex] = hta::matrix_market_info(ctx, settings.matrix_file);
    found = {.size = shape[0], .complex = is_complex, .columns = shape[1]};
    if (shape[1] != shape[0] && !settings.qr) {
      throw std::invalid_argument(
          example::format("%s is not square: %" PRId64 " x %" PRId64 "; --qr takes any shape",
                          settings.matrix_file.c_str(), shape[0], shape[1]));
    }
  } else if (settings.size == 0) {
    throw std::invalid_argument("give a Matrix Market file or --size");
  }
  if (!settings.rhs_file.empty()) {
    const auto [shape, is_complex] = hta::matrix_market_info(ctx, settings.rhs_file);
    found.row_side = found.size != 1 && shape == hta::Index<2>{1, found.size};
    if (shape[0] != found.size && !found.row_side) {
      throw std::invalid_argument(example::format("%s has %" PRId64
                                                  " rows, and the matrix has %" PRId64,
                                                  settings.rhs_file.c_str(), shape[0], found.size));
    }
    found.right_sides = found.row_side ? 1 : shape[1];
    found.complex = found.complex || is_complex;
  }
  if (!settings.output_file.empty()) hta::require_writable(ctx, settings.output_file);
  return found;
}

/// Uniform in [-1/2, 1/2), and a function of the position alone.
inline double random_entry(index_t row, index_t column) {
  std::uint64_t bits = (static_cast<std::uint64_t>(row) << 32 | column) + 1;
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
  return static_cast<double>(static_cast<std::int64_t>(bits) >> 11) * 0x1p-53;
}

/// Called again after the solve, so that no copy of the matrix need be kept for the check.
template <class T>
void load_matrix(const Settings& settings, hta::HTA<T, 2>& A) {
  if (!settings.matrix_file.empty()) {
    // Reading by the path would hold a second copy, in order to leave A whole after an error.
    hta::MatrixMarketFile file(A.context(), settings.matrix_file);
    return hta::read_matrix_market(file, A);
  }
  const bool symmetric = settings.cholesky;
  const double diagonal = symmetric || settings.no_pivot ? static_cast<double>(settings.size) : 0;
  hta::generate(A, [=](hta::Index<2> i) {
    if (i[0] == i[1]) return T(diagonal + random_entry(i[0], i[1]));
    return T(symmetric && i[0] < i[1] ? random_entry(i[1], i[0]) : random_entry(i[0], i[1]));
  });
}

/// Without a file, those of a solution of ones.
template <class T>
void load_right_sides(const Settings& settings, const Dimensions& dimensions,
                      const hta::HTA<T, 2>& A, hta::HTA<T, 2>& B) {
  if (settings.rhs_file.empty()) {
    hta::HTA<T, 2> ones(B.context(), {A.shape()[1], B.shape()[1]});
    ones = 1;
    B = hta::matmul(A, ones);
  } else if (dimensions.row_side) {
    hta::HTA<T, 2> row(B.context(), {1, dimensions.size});
    hta::read_matrix_market(settings.rhs_file, row);
    B = hta::transpose(row);
  } else {
    hta::read_matrix_market(settings.rhs_file, B);
  }
}

}  // namespace lu
