#pragma once

#include <cmath>
#include <hta/hta.hpp>
#include <utility>
#include <vector>

#include "arrays.hpp"

// The less obvious rows of docs/migrating.md, and the snippets that stand for NumPy's everyday
// calls.

namespace manual {

inline void numpy_idioms(hta::Context& ctx) {
  Matrix A(ctx, hta::Tiling<2>::by_size({2, 3}, {1, 2}));
  hta::generate(A, [](hta::Index<2> i) { return 3.0 * i[0] + i[1] - 1; });
  const hta::HTA<float, 2> B = A;
  auto alias = A(all, all);
  CHECK(hta::gather(hta::squeeze(B.slice(1, all), 0)) == std::vector<float>{2, 3, 4});
  CHECK((hta::sum(1.0 * A) / A.size()).get() == 1.5);
  const hta::HTA<int, 2> I = A;
  CHECK((hta::sum(1.0 * I) / I.size()).get() == 1.5 && (hta::sum(I) / I.size()).get() == 1);
  CHECK((hta::sum(1.0 * (I > 1)) / I.size()).get() == 0.5);
  A = hta::where(A < 0, 0, A);
  CHECK(hta::gather(alias + hta::broadcast(A.slice(0, all), A.shape())) ==
        std::vector<double>{0, 0, 2, 2, 3, 5});

  Matrix X = A, P = A, Q = A;
  const auto mean = hta::sum(X, 0) / X.shape()[0];
  X -= hta::broadcast(mean, X.shape());
  CHECK(hta::gather(X) == std::vector<double>{-1, -1.5, -1.5, 1, 1.5, 1.5});

  const auto polar = [](double x, double y) {
    return std::pair(std::hypot(x, y), std::atan2(y, x));
  };
  hta::tie(P, Q) = hta::map(polar, A, X);
  CHECK(P.get({0, 0}) == 1 && Q.get({0, 0}) == std::atan2(-1, 0));

  const auto D = hta::eval(0 * X + 2), E = hta::eval(X);
  auto C = hta::like(P);
  using Real = hta::Pack<double>;
  const auto gas = hta::vectorised([](Real density, Real energy, double gamma) {
    const Real pressure = where(energy > 0, (gamma - 1) * density * energy, 0);
    return std::array{pressure, sqrt(gamma * pressure / density)};
  });
  hta::tie(P, C) = hta::map(gas, D, E, 1.4);
  CHECK(C.get({0, 0}) == 0 && std::abs(C.get({1, 0}) - std::sqrt(0.56)) < 1e-15);
}

}  // namespace manual
