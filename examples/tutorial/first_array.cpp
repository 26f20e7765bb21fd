// A first array: make it, fill it, compute with it and look at it.
// Run it as it is or under mpirun. Every rank runs the whole program.

#include <hta/hta.hpp>
#include <hta/mpi.hpp>
#include <iostream>

int main() {
  hta::Context ctx(hta::default_executor());
  // Printing an array takes every rank, so all of them print and only rank 0 is heard.
  std::ostream out(ctx.rank() == 0 ? std::cout.rdbuf() : nullptr);

  // 6 x 8 zeros in tiles of 3 x 4. Each tile lives on one rank.
  const auto tiling = hta::Tiling<2>::by_size({6, 8}, {3, 4});
  hta::HTA<double, 2> A(ctx, tiling);
  out << tiling << "\nowners:\n" << hta::owner_map(A) << '\n';

  hta::generate(A, [](hta::Index<2> i) { return 10.0 * i[0] + i[1]; });
  out << "A:\n" << A << '\n';

  // One pass over the elements, with no temporary arrays.
  auto B = hta::like(A);
  B = hta::where(A > 25.0, 2.0 * A + 1.0, 0.0);
  out << "B:\n" << B << '\n';

  // Statements return at once. A reduction gives a future, and get() waits for that value alone.
  const double total = hta::sum(B).get();
  out << "sum(B) = " << total << '\n';
  return total == 2220 ? 0 : 1;
}
