// Files and axes: write a table for NumPy, read it back, and summarise it along each axis.
// Afterwards, in Python: numpy.load("distances.npy").

#include <hta/hta.hpp>
#include <hta/io.hpp>
#include <hta/mpi.hpp>
#include <iostream>

int main() {
  hta::Context ctx(hta::default_executor());
  std::ostream out(ctx.rank() == 0 ? std::cout.rdbuf() : nullptr);

  // With a shape in place of a tiling, the library picks the tiles.
  hta::HTA<double, 2> distances(ctx, {300, 400});
  hta::generate(distances, [](hta::Index<2> i) {
    return static_cast<double>((i[0] - 120) * (i[0] - 120) + (i[1] - 250) * (i[1] - 250));
  });
  hta::write_npy("distances.npy", distances);  // each rank writes its own tiles

  const auto D = hta::read_npy<double, 2>(ctx, "distances.npy");
  out << "D:\n" << D << '\n';
  out << "least of each row:\n" << hta::min(D, 1) << '\n';
  out << "running sums down the columns:\n" << hta::scan(D, 0) << '\n';

  // NumPy's D[ring == 1].sum(). Four points each lie at the squared distances 4, 8 and 9, and
  // eight at 5.
  hta::HTA<hta::index_t, 2> ring(ctx, D.tiling());
  ring = D >= 4 && D <= 9;
  const double in_ring = hta::sum(hta::where(ring == 1, D, 0.0)).get();
  out << "the sum over a ring is " << in_ring << '\n';

  const hta::Index<2> nearest = hta::argmin(D).get();
  out << "the least is at " << nearest << '\n';
  return nearest == hta::Index<2>{120, 250} && in_ring == 4 * (4 + 8 + 9) + 8 * 5 ? 0 : 1;
}
