#pragma once

#include <cstdint>
#include <hta/hta.hpp>
#include <iomanip>
#include <sstream>
#include <string>

#include "support/harness.hpp"

namespace print_cases {

template <class... Parts>
std::string printed(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

TEST_CASE("an array prints in aligned brackets, in the stream's format", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({2, 3}, {1, 2}));
    hta::generate(A, [](hta::Index<2> i) { return 10.0 * i[0] - 0.5 * i[1]; });
    EXPECT(printed(A) == "[[   0 -0.5   -1]\n [  10  9.5    9]]");
    EXPECT(printed(std::fixed, std::setprecision(2), A(1, 0)) == "[[10.00  9.50]]");
    EXPECT(printed(hta::transpose(A(1, hta::all))) == "[[ 10]\n [9.5]\n [  9]]");
    EXPECT(printed(A.slice(hta::range(1, 1), hta::all)) == "[]");
    EXPECT(printed(hta::sum(A), ' ', hta::argmin(A)) == "27 {0, 2}");
  });
}

TEST_CASE("a large array prints its corners, and only they travel", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    hta::HTA<std::uint8_t, 3> A(ctx, hta::Tiling<3>::by_size({50, 2, 2000}, {10, 2, 500}));
    hta::generate(A, [](hta::Index<3> i) { return static_cast<std::uint8_t>(i[0] + i[2] % 10); });
    EXPECT(printed(A) ==
           "[[[ 0  1  2 ...  7  8  9]\n"
           "  [ 0  1  2 ...  7  8  9]]\n\n"
           " ...\n\n"
           " [[49 50 51 ... 56 57 58]\n"
           "  [49 50 51 ... 56 57 58]]]");
    ctx.wait();
    EXPECT(ctx.stats().bytes_sent < 10000);
  });
}

TEST_CASE("a tiling prints on one line") {
  CHECK(printed(hta::Tiling<2>::by_size({1000, 512}, {256, 256}).split({64, 32})) ==
        "{1000, 512} in {4, 2} tiles of {3 x 256, 232; 2 x 256}, split by {64, 32}");
  CHECK(printed(hta::Tiling<1>::by_cuts({99}, {{1, 3, 6, 10, 15, 21, 28, 36, 45}})) ==
        "{99} in {10} tiles of {1, 2, 3, 4, 5, 6, 7, 8, ...}");
}

TEST_CASE("a map of owners shows ranks and absent tiles") {
  test::on_ranks(6, [](hta::Context& ctx) {
    const hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({3, 40}, {1, 1}),
                                {.distribution = hta::cyclic({2, 3}),
                                 .present = [](hta::Index<2> tile) { return tile[0] != tile[1]; }});
    if (ctx.rank() != 4) return;
    EXPECT(hta::owner_map(A) == "[[. 1 2 ... 1 2 0]\n [3 . 5 ... 4 5 3]\n [0 1 . ... 1 2 0]]");
    EXPECT(hta::owner_map(A(1, hta::range(0, 6, 2))) == "[[3 5 4]]");
  });
}

}  // namespace print_cases
