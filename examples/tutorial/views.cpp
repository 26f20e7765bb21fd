// Views: parentheses select tiles, slice() selects elements, and either can be assigned to.

#include <hta/hta.hpp>
#include <hta/mpi.hpp>
#include <iostream>

using hta::all, hta::from, hta::range;

int main() {
  hta::Context ctx(hta::default_executor());
  std::ostream out(ctx.rank() == 0 ? std::cout.rdbuf() : nullptr);

  // Two levels: 2 x 2 tiles, dealt out to the ranks, each split into leaves of 2 x 2 elements.
  const auto tiling = hta::Tiling<2>::by_count({8, 8}, {2, 2}).split({2, 2});
  hta::HTA<int, 2> A(ctx, tiling, {.distribution = hta::cyclic()});

  A(0, all) = 1;                // the top row of tiles
  A(1, 1)(0, 1) = 5;            // one leaf of one tile
  A(1, 0) = A(0, 1) + A(1, 1);  // tiles of three owners; the library moves the data
  out << "tiles assigned:\n" << A << '\n';

  A.slice(range(0, 8, 2), range(3, 5)) = 7;  // every other row, across a border between tiles
  out << "elements assigned:\n" << A << '\n';

  // A statement reads its whole right side before it writes, so the two sides may overlap.
  A.slice(from(1), all) = A.slice(range(0, 7), all);
  A += hta::transpose(A);
  out << "moved down a row, plus its transpose:\n" << A << '\n';

  return A.get({5, 3}) == 7 + 1 && A.get({7, 7}) == 0 ? 0 : 1;
}
