#pragma once

#include <hta/hta.hpp>
#include <vector>

#include "arrays.hpp"

// The less obvious rows of docs/migrating.md.

namespace manual {

inline void numpy_idioms(hta::Context& ctx) {
  Matrix A(ctx, hta::Tiling<2>::by_size({2, 3}, {1, 2}));
  hta::generate(A, [](hta::Index<2> i) { return 3.0 * i[0] + i[1] - 1; });
  const hta::HTA<float, 2> B = A;
  auto alias = A(all, all);
  CHECK(hta::gather(hta::sum(B.slice(1, all), 0)) == std::vector<float>{2, 3, 4});
  CHECK((hta::sum(1.0 * A) / A.size()).get() == 1.5);
  const hta::HTA<int, 2> I = A;
  CHECK((hta::sum(1.0 * I) / I.size()).get() == 1.5 && (hta::sum(I) / I.size()).get() == 1);
  CHECK((hta::sum(1.0 * (I > 1)) / I.size()).get() == 0.5);
  CHECK(hta::max(A < 0).get() && !hta::min(A < 0).get());
  A = hta::where(A < 0, 0, A);
  CHECK(hta::gather(alias + hta::repmat(A.slice(0, all), {2, 1})) ==
        std::vector<double>{0, 0, 2, 2, 3, 5});
}

}  // namespace manual
