// LU without pivoting as one task for each tile, with priorities that let the next step's panel
// overtake this step's update. `lookahead_lu N` also times it against the library's LU.

#include <cblas.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <hta/linalg.hpp>
#include <hta/mpi.hpp>
#include <iostream>

namespace {

using hta::in, hta::index_t, hta::inout;
using Matrix = hta::HTA<double, 2>;
using In = hta::Tile<const double, 2>;
using Out = hta::Tile<double, 2>;

// The kernels capture nothing, so `execute` does not wait for them.

/// a = L^-1 a, for the unit lower triangle of lu.
constexpr auto solve_lower = [](Out a, In lu) {
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, a.extent(0),
              a.extent(1), 1, lu.data(), lu.stride(0), a.data(), a.stride(0));
};

/// a = a U^-1, for the upper triangle of lu.
constexpr auto solve_upper = [](Out a, In lu) {
  cblas_dtrsm(CblasRowMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, a.extent(0),
              a.extent(1), 1, lu.data(), lu.stride(0), a.data(), a.stride(0));
};

/// a -= l u
constexpr auto update = [](Out a, In l, In u) {
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, a.extent(0), a.extent(1), l.extent(1), -1,
              l.data(), l.stride(0), u.data(), u.stride(0), 1, a.data(), a.stride(0));
};

/// a = L U in place, by halves.
void factor_halves(Out a) {
  const index_t n = a.extent(0);
  if (n == 1) return;
  const index_t cut[] = {0, n / 2, n};
  const auto part = [&](int i, int j) {
    return Out(&a(cut[i], cut[j]), {cut[i + 1] - cut[i], cut[j + 1] - cut[j]}, {a.stride(0), 1},
               {});
  };
  factor_halves(part(0, 0));
  solve_lower(part(0, 1), part(0, 0));
  solve_upper(part(1, 0), part(0, 0));
  update(part(1, 1), part(1, 0), part(0, 1));
  factor_halves(part(1, 1));
}

constexpr auto factor = [](Out a) { factor_halves(a); };

void lookahead_lu(Matrix& A) {
  hta::Context& ctx = A.context();
  const index_t tiles = A.tiles()[0];
  for (index_t k = 0; k < tiles; ++k) {
    hta::with_priority(ctx, 1, [&] {
      hta::execute(factor, inout(A(k, k)));
      for (index_t i = k + 1; i < tiles; ++i) {
        hta::execute(solve_lower, inout(A(k, i)), in(A(k, k)));
        hta::execute(solve_upper, inout(A(i, k)), in(A(k, k)));
      }
    });
    for (index_t i = k + 1; i < tiles; ++i) {
      for (index_t j = k + 1; j < tiles; ++j) {
        const bool in_next_panel = i == k + 1 || j == k + 1;
        hta::with_priority(ctx, in_next_panel ? 1 : 0,
                           [&] { hta::execute(update, inout(A(i, j)), in(A(i, k)), in(A(k, j))); });
      }
    }
  }
}

/// Fills A with a diagonally dominant matrix, and times `lu` on it.
double seconds_of(void (*lu)(Matrix&), Matrix& A) {
  hta::generate(A, [n = A.shape()[0]](hta::Index<2> i) {
    return std::sin(static_cast<double>(i[0] * i[1] + i[0])) + (i[0] == i[1] ? n : 0);
  });
  A.context().wait();
  const auto start = std::chrono::steady_clock::now();
  lu(A);
  A.context().wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  const bool timed = argc > 1;
  const index_t n = timed ? std::atoll(argv[1]) : 200;
  if (n < 1) {
    std::cerr << "usage: lookahead_lu [N], with N above 0\n";
    return 2;
  }
  openblas_set_num_threads(1);  // the tasks are the parallelism
  hta::Context ctx(hta::default_executor());
  const index_t tile = timed ? 384 : 32;
  Matrix A(ctx, hta::Tiling<2>::by_size({n, n}, {tile, tile}), {.distribution = hta::cyclic()});
  auto B = hta::like(A);

  double ours = INFINITY;
  double theirs = INFINITY;
  for (int run = 0; run < (timed ? 3 : 1); ++run) {
    ours = std::min(ours, seconds_of(lookahead_lu, A));
    theirs = std::min(theirs, seconds_of(hta::lu_nopivot<Matrix&>, B));
  }
  const double difference = hta::max(hta::abs(A - B)).get();
  if (ctx.rank() == 0) std::cout << "largest difference from lu_nopivot: " << difference << '\n';
  if (ctx.rank() == 0 && timed) {
    std::cout << "tasks: " << ours << " s, lu_nopivot: " << theirs << " s, ratio: " << ours / theirs
              << '\n';
  }
  return difference < 1e-13 * n ? 0 : 1;
}
