// A short program that needs hta::hta alone. It is also the one whose compile time is quoted.

#include <cmath>
#include <cstdio>
#include <hta/hta.hpp>

int main() {
  hta::Context ctx;
  constexpr hta::index_t n = 100;
  hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({n, n}, {32, 32}));
  auto B = hta::like(A);

  hta::generate(A, [](hta::Index<2> i) { return static_cast<double>(i[0] - i[1]); });
  B = 2.0 * hta::abs(A) + 1.0;
  B += hta::transpose(A);
  B += A;
  B.slice(hta::range(0, n, 2), hta::all) *= -1.0;

  const auto negate_corner = [](hta::Tile<double, 2> tile) { tile(0, 0) = -tile(0, 0); };
  hta::hmap(negate_corner, hta::inout(A));

  const auto length = hta::norm2(B);
  A = B / length;
  const double one = hta::dot(A, A).get();
  const double zero = hta::sum(B).get();

  std::printf("%g %g\n", one, zero);
  return std::abs(one - 1) < 1e-12 && zero == 0 ? 0 : 1;
}
