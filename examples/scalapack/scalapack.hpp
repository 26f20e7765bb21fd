#pragma once

#include <array>
#include <cstddef>

// The part of BLACS and ScaLAPACK that we call; they ship no C header.

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void Cblacs_get(int context, int what, int* value);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridinfo(int context, int* rows, int* columns, int* row, int* column);
void Cblacs_gridexit(int context);
int numroc_(const int* n, const int* block, const int* place, const int* first, const int* places);
void pdgetrf_(const int* m, const int* n, double* a, const int* ia, const int* ja, const int* desca,
              int* pivots, int* info);
void pdgetrs_(const char* trans, const int* n, const int* nrhs, const double* a, const int* ia,
              const int* ja, const int* desca, const int* pivots, double* b, const int* ib,
              const int* jb, const int* descb, int* info, std::size_t trans_length);
void pdgeqrf_(const int* m, const int* n, double* a, const int* ia, const int* ja, const int* desca,
              double* tau, double* work, const int* lwork, int* info);
void pdpotrf_(const char* uplo, const int* n, double* a, const int* ia, const int* ja,
              const int* desca, int* info, std::size_t uplo_length);
void pdgemm_(const char* transa, const char* transb, const int* m, const int* n, const int* k,
             const double* alpha, const double* a, const int* ia, const int* ja, const int* desca,
             const double* b, const int* ib, const int* jb, const int* descb, const double* beta,
             double* c, const int* ic, const int* jc, const int* descc);
}
// NOLINTEND(readability-identifier-naming)

namespace scalapack {

/// The squarest flat grid of all ranks, numbered row-major, that deals out square blocks.
class Grid {
 public:
  Grid(int ranks, int block_size) : block(block_size) {
    for (int rows = 1; rows * rows <= ranks; ++rows) {
      if (ranks % rows == 0) shape = {rows, ranks / rows};
    }
    Cblacs_get(-1, 0, &context);
    Cblacs_gridinit(&context, "Row", shape[0], shape[1]);
    Cblacs_gridinfo(context, &shape[0], &shape[1], &place[0], &place[1]);
  }
  ~Grid() { Cblacs_gridexit(context); }

  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;

  /// How many of `extent` indices along axis `d` this rank holds.
  int local_extent(int d, int extent) const {
    const int first = 0;
    return numroc_(&extent, &block, &place[d], &first, &shape[d]);
  }

  int global_index(int d, int local) const {
    return (local / block * shape[d] + place[d]) * block + local % block;
  }

  std::array<int, 9> descriptor(int rows, int columns, int leading) const {
    return {1, context, rows, columns, block, block, 0, 0, leading};
  }

  int block;
  int context = 0;
  std::array<int, 2> shape{1, 1};
  std::array<int, 2> place{};
};

}  // namespace scalapack
