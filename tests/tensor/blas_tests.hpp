#pragma once

#include <cblas.h>

#include "fixtures.hpp"

TEST_CASE("a tensor leaves the program its BLAS threads, except while a product is pending") {
  const int before = openblas_get_num_threads();
  openblas_set_num_threads(2);
  hta::Context ctx;
  const Space space = even_space(2, 10);
  Tensor<2> A(ctx, {space, space});
  Tensor<2> C = hta::like(A);
  hta::generate(A, [](Index<2>) { return 1.0; });
  CHECK(openblas_get_num_threads() == 2);
  C("ij") = A("ik") * A("kj");
  ctx.wait();
  CHECK(openblas_get_num_threads() == 2);
  CHECK(hta::gather(C) == std::vector(400, 20.0));
  openblas_set_num_threads(before);
}
