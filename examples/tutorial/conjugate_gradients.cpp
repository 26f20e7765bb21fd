// Futures: conjugate gradients for -u'' = 1 on (0, 1), with u = 0 at both ends.
// The step lengths are futures, so the loop never stops for a dot product.

#include <hta/hta.hpp>
#include <hta/mpi.hpp>
#include <iostream>

using hta::from, hta::range;

int main() {
  hta::Context ctx(hta::default_executor());
  constexpr hta::index_t n = 200;
  constexpr double h = 1.0 / (n + 1);

  hta::HTA<double, 1> u(ctx, hta::Tiling<1>::by_count({n}, {4}));
  auto r = hta::like(u);
  auto q = hta::like(u);
  r = h * h;
  auto p = r;

  // The problem is symmetric about its middle, so n / 2 steps solve it.
  auto rho = hta::dot(r, r);
  for (hta::index_t step = 0; step < n / 2; ++step) {
    q = 2.0 * p;
    q.slice(from(1)) -= p.slice(range(0, n - 1));
    q.slice(range(0, n - 1)) -= p.slice(from(1));

    const auto alpha = rho / hta::dot(p, q);
    u += alpha * p;
    r -= alpha * q;
    const auto next = hta::dot(r, r);
    p = r + (next / rho) * p;
    rho = next;
  }

  auto exact = hta::like(u);
  hta::generate(exact, [](hta::Index<1> i) { return h * (i[0] + 1) * (1 - h * (i[0] + 1)) / 2; });
  const double error = hta::max(hta::abs(u - exact)).get();
  if (ctx.rank() == 0) std::cout << "largest error: " << error << '\n';
  return error < 1e-12 ? 0 : 1;
}
