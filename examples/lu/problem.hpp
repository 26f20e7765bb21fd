#pragma once

#include <cstdint>
#include <hta/io/matrix_market_dense.hpp>
#include <hta/linalg.hpp>
#include <string>

// Where the system comes from: files, or a formula.

namespace lu {

using hta::index_t;

struct Settings {
  std::string matrix_file{};
  std::string rhs_file{};
  std::string output_file{};
  std::int64_t size = 0;
  bool no_pivot = false;
  bool cholesky = false;
  bool mixed = false;
};

struct Dimensions {
  index_t size = 0;
  index_t right_sides = 1;
  bool complex = false;
};

/// Reads only the files' headers, and refuses what cannot be solved or saved before any work.
inline Dimensions inspect(hta::Context& ctx, const Settings& settings) {
  using hta::detail::fail;
  Dimensions found{settings.size};
  if (!settings.matrix_file.empty()) {
    const auto file = hta::detail::open_matrix_market(ctx, settings.matrix_file);
    found = {.size = file.shape()[0], .complex = file.is_complex()};
    if (file.shape()[1] != found.size) {
      fail(settings.matrix_file, " is not square: ", found.size, " x ", file.shape()[1]);
    }
  } else if (settings.size == 0) {
    fail("give a Matrix Market file or --size");
  }
  if (!settings.rhs_file.empty()) {
    const auto file = hta::detail::open_matrix_market(ctx, settings.rhs_file);
    if (file.shape()[0] != found.size) {
      fail(settings.rhs_file, " has ", file.shape()[0], " rows, and the matrix has ", found.size);
    }
    found.right_sides = file.shape()[1];
    found.complex = found.complex || file.is_complex();
  }
  hta::detail::run_on_every_rank(ctx, [&] {
    if (settings.output_file.empty() || ctx.rank() != 0) return;
    const hta::detail::MatrixMarketWriter<double> abandoned(settings.output_file, {0, 0});
  });
  return found;
}

/// Uniform in [-1/2, 1/2), and a function of the position alone.
inline double random_entry(index_t row, index_t column) {
  std::uint64_t bits = (static_cast<std::uint64_t>(row) << 32 | column) + 1;
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
  return static_cast<double>(static_cast<std::int64_t>(bits) >> 11) * 0x1p-53;
}

/// `array` holds zeros.
template <class T>
void read(const std::string& path, hta::HTA<T, 2>& array) {
  auto file = hta::detail::open_matrix_market(array.context(), path);
  hta::detail::read_entries(file, array);
}

/// Called again after the solve, so that no copy of the matrix need be kept for the check.
template <class T>
void load_matrix(const Settings& settings, hta::HTA<T, 2>& A) {
  if (!settings.matrix_file.empty()) {
    A = 0;
    return read(settings.matrix_file, A);
  }
  const bool symmetric = settings.cholesky;
  const double diagonal = symmetric || settings.no_pivot ? static_cast<double>(settings.size) : 0;
  hta::generate(A, [=](hta::Index<2> i) {
    if (i[0] == i[1]) return T(diagonal + random_entry(i[0], i[1]));
    return T(symmetric && i[0] < i[1] ? random_entry(i[1], i[0]) : random_entry(i[0], i[1]));
  });
}

}  // namespace lu
