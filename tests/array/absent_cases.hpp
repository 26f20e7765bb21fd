#pragma once

#include "array/matrices.hpp"

namespace test::absent {

TEST_CASE("absent tiles read as zero and refuse non-zeros", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix D(ctx, hta::Tiling<2>::by_size({6, 6}, {2, 2}),
             {.present = [](Index2 t) { return t[0] == t[1]; }});
    const auto diagonal = [](index_t i, index_t j) { return i / 2 == j / 2 ? label(i, j) : 0; };
    hta::generate(D, [](Index2 i) { return label(i[0], i[1]); });
    Matrix A = labelled(ctx, {6, 6}, true);
    A = D;
    EXPECT(holds(A, diagonal));
    D = -A;
    EXPECT(hta::max(D.slice(from(2), all)).get() == 0 && hta::sum(D == 0.0).get() == 25);
    EXPECT(hta::argmax(D.slice(from(2), all)).get() == Index2{0, 0});
    hta::hmap([](Out tile) { tile(0, 0) = 1; }, hta::inout(D));
    EXPECT(hta::sum(D > 0.0).get() == 3);
    ctx.wait();

    D += 1.0;
    EXPECT_TASK_ERROR("absent tile", hta::gather(D));
    EXPECT_TASK_ERROR("absent tile", hta::sum(D).get());
    EXPECT_TASK_ERROR("absent tile", ctx.wait());
    D = A;
    EXPECT(holds(D, diagonal));
    hta::execute([](Out all_of_it) { all_of_it(0, 5) = 1; }, hta::inout(D));
    EXPECT_TASK_ERROR("absent tile", ctx.wait());
  });
}

TEST_CASE("absent tiles take no memory and make no work", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    Matrix A(
        ctx,
        hta::Tiling<2>::by_cuts({70'000, 70'000}, {{30'000, 60'000, 69'990}, {30'000, 69'990}}),
        {.present = [](Index2 t) {
          return t == Index2{3, 2};
        }});
    EXPECT(A.size() == 4'900'000'000);
    A.set({69'999, 69'999}, 3.0);
    A += A;
    EXPECT(A.get({69'999, 69'999}) == 6 && A.get({0, 0}) == 0);
    EXPECT(hta::sum(A).get() == 6 && hta::sum(A == 0.0).get() == 4'899'999'999);
    EXPECT(ctx.stats().peak_bytes < 10'000 && ctx.stats().tasks < 20);
  });
}

}  // namespace test::absent
