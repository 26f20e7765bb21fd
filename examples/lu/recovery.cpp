// LU that survives a flipped bit. The matrix gets one more column, its row sums. Row operations
// keep that so, which lets each step check the rows that remain, and run again if they are wrong.

#include <bit>
#include <cmath>
#include <cstdint>
#include <hta/linalg.hpp>

#include "common/digest.hpp"
#include "common/program.hpp"
#include "lu/problem.hpp"

namespace {

using hta::all, hta::index_t;
using Matrix = hta::HTA<double, 2>;

constexpr index_t tiles = 6;

Matrix with_checksums(hta::Context& ctx, index_t tile) {
  const index_t n = tiles * tile;
  Matrix A(ctx, hta::Tiling<2>::by_size({n, n + 1}, {tile, tile}), {.distribution = hta::cyclic()});
  const auto square = A.slice(all, hta::range(0, n));
  hta::generate(square, [=](hta::Index<2> i) {
    return lu::random_entry(i[0], i[1]) + static_cast<double>(i[0] == i[1] ? n : 0);
  });
  Matrix ones(ctx, {n, 1});
  ones = 1;
  A.slice(all, n) = hta::matmul(square, ones);
  return A;
}

void flip_bit(hta::Tile<double, 2> tile) {
  constexpr std::uint64_t leading_fraction_bit = std::uint64_t{1} << 51;
  tile(0, 0) =
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(tile(0, 0)) ^ leading_fraction_bit);
}

/// Returns how many steps ran. The first attempt at step `faulty` suffers a flipped bit.
index_t factor(Matrix& A, index_t faulty) {
  const index_t n = A.shape()[0];
  hta::HTA<double, 1> weights(A.context(), A.tiling().axis(1));
  hta::generate(weights, [=](hta::Index<1> j) { return j[0] < n ? 1.0 : -1.0; });
  const double rounding = 1e-13 * static_cast<double>(n);
  index_t attempts = 0;
  for (index_t k = 0; k < tiles; ++k) {
    const auto rest = hta::from(k + 1);
    const auto step = [&] {
      hta::lu_nopivot(A(k, k));
      A(k, rest) = hta::mldivide(A(k, k).lt(), A(k, rest));
      A(rest, k) = hta::mrdivide(A(rest, k), A(k, k).ut());
      if (attempts++ == faulty) hta::execute(flip_bit, hta::inout(A(k + 2, k + 1)));
      A(rest, rest) -= hta::matmul(A(rest, k), A(k, rest));
    };
    const auto sums_hold = [&] {
      return hta::norm2(hta::matmul(A(rest, rest), weights(rest))).get() < rounding;
    };
    hta::contain(A.context(), {.retries = 2}, step, sums_hold, hta::inout(A));
  }
  return attempts;
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("hta-lu-recovery", "Flips a bit during LU, notices, and recovers.");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    const index_t tile = program.tile(64);
    program.require_memory(3 * 8 * std::pow(tiles * static_cast<double>(tile), 2),
                           "this tile size");
    Matrix clean = with_checksums(ctx, tile);
    Matrix struck = clean;
    const index_t steps = factor(clean, -1);
    index_t attempts = 0;
    program.timed([&] { attempts = factor(struck, 2); });
    program.report("retries", attempts - steps);
    program.report("digest", example::digest(struck));
    return attempts == steps + 1 && example::digest(struck) == example::digest(clean);
  });
}
