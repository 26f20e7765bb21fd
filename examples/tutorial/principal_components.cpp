// The principal components of a tall matrix in a .npy file, whose rows are observations.
// Without a file it writes one: points of three coordinates that lie close to a line.

#include <cmath>
#include <hta/io.hpp>
#include <hta/linalg.hpp>
#include <hta/mpi.hpp>
#include <iostream>

void write_points(hta::Context& ctx, const char* path) {
  hta::HTA<double, 2> points(ctx, {20000, 3});
  hta::random_normal(points, 1);
  const auto near_line = [](hta::Index<2> i, double noise) {
    const double along = 9 * std::sin(static_cast<double>(i[0]));
    return 100 + along * (i[1] == 0 ? 1 : 2) / 3 + 0.01 * noise;
  };
  hta::generate(points, near_line, points);
  hta::write_npy(path, points);
}

int main(int argc, char** argv) {
  hta::Context ctx(hta::default_executor());
  std::ostream out(ctx.rank() == 0 ? std::cout.rdbuf() : nullptr);
  const char* path = argc > 1 ? argv[1] : "points.npy";
  if (argc == 1) write_points(ctx, path);

  auto X = hta::read_npy<double, 2>(ctx, path);
  const auto rows = static_cast<double>(X.shape()[0]);
  X -= hta::broadcast(hta::sum(X, 0) / rows, X.shape());
  const auto [U, s, Vh] = hta::svd(X);
  const hta::HTA<double, 1> variances = s * s / (rows - 1);

  out << "components, in rows:\n" << Vh << "\nvariances along them:\n" << variances << '\n';
  if (argc > 1) return 0;
  // The line's direction is (1, 2, 2) / 3, and the variance of 9 sin(i) is 81 / 2.
  return std::abs(Vh.get({0, 0}) - 1.0 / 3) < 1e-3 && std::abs(variances.get({0}) - 40.5) < 0.1 ? 0
                                                                                                : 1;
}
