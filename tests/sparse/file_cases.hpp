#pragma once

#include <filesystem>
#include <hta/sparse.hpp>
#include <string>
#include <vector>

#include "matrix_cases.hpp"
#include "matrix_market_cases.hpp"
#include "support/harness.hpp"

namespace sparse_test {

TEST_CASE("a file reads into sparse and dense arrays on any ranks", "[distributed]") {
  const ScratchFile file(banner("coordinate real symmetric") + "3 3 4\n3 1 1\n2 2 0\n3 1 4\n3 3 6");
  const ScratchFile array(banner("array real general") + "1 3\n7\n0\n9");
  test::everywhere([&](hta::Context& ctx) {
    const std::vector<double> expected{0, 0, 5, 0, 0, 0, 5, 0, 6};
    const auto M = hta::read_matrix_market<double>(ctx, file.path(), {2, 1}, {hta::cyclic()});
    EXPECT(M.entries() == 4 && hta::gather(M) == expected);
    EXPECT(hta::read_matrix_market<double>(ctx, array.path()).entries() == 2);
    const hta::MatrixMarketInfo info = hta::matrix_market_info(ctx, array.path());
    EXPECT(info.shape == hta::Index<2>{1, 3} && !info.is_complex);

    hta::HTA<double, 2> D(ctx, M.tiling(), {.order = hta::column_major});
    D = 1.0;
    hta::read_matrix_market(file.path(), D);
    EXPECT(hta::gather(D) == expected);
    Vector x = counting(ctx, hta::Tiling<1>::by_size({4}, {2}));
    hta::read_matrix_market(array.path(), x.slice(hta::from(1)));
    EXPECT(hta::gather(x) == std::vector<double>{1, 7, 0, 9});
  });
}

TEST_CASE("a bad file throws on every rank and changes nothing", "[distributed]") {
  const ScratchFile good(banner("array real general") + "2 1\n7\n8");
  const ScratchFile cut(banner("array real general") + "2 1\n7\n");
  test::everywhere([&](hta::Context& ctx) {
    Vector x = counting(ctx, hta::Tiling<1>::by_size({2}, {1}));
    EXPECT_ERROR("line 3", hta::read_matrix_market<double>(ctx, cut.path()));
    EXPECT_ERROR("line 3", hta::read_matrix_market(cut.path(), x));
    EXPECT_ERROR("is 2 x 1, and 1 x 1 is wanted", hta::read_matrix_market(good.path(), x(0)));
    EXPECT_ERROR("cannot open lost.mtx", hta::matrix_market_info(ctx, "lost.mtx"));
    const hta::Options<2> top{.present = [](hta::Index<2> tile) { return tile[0] == 0; }};
    EXPECT_ERROR("line 4: the entry lies in an absent tile",
                 hta::read_matrix_market<double>(ctx, good.path(), {1, 1}, top));
    const std::string lost_on_last = ctx.rank() == ctx.ranks() - 1 ? "lost.mtx" : good.path();
    EXPECT_ERROR("cannot open lost.mtx", hta::read_matrix_market<double>(ctx, lost_on_last));
    EXPECT_ERROR("cannot write", hta::write_matrix_market(good.path() + "/x.mtx", x));
    EXPECT(hta::gather(x) == std::vector<double>{1, 2});
  });
}

TEST_CASE("a dense array is written column by column", "[distributed]") {
  const ScratchFile file("");
  test::everywhere([&](hta::Context& ctx) {
    hta::HTA<double, 2> D(ctx, hta::Tiling<2>::by_size({5, 3}, {2, 2}));
    hta::generate(D, [](hta::Index<2> i) { return i[0] + 1 / (i[1] + 3.0); });
    const std::vector<double> values = hta::gather(D);
    hta::write_matrix_market(file.path(), D);
    if (ctx.rank() == 0) EXPECT(parse_file(file.path()) == values);
  });
}

TEST_CASE("an array of more than one batch is written whole") {
  const ScratchFile file("");
  hta::Context ctx;
  const Vector x = counting(ctx, hta::Tiling<1>::by_count({(1 << 18) + 5}, {3}));
  hta::write_matrix_market(file.path(), x);
  CHECK((parse_file(file.path()) == hta::gather(x)));
}

TEST_CASE("the sample matrices have their published entry counts and norms") {
  const auto [name, entries, norm] = GENERATE(table<std::string, index_t, double>({
      {"west0479", 1910, 7.104591518434e5},
      {"jpwh_991", 6027, 1.936259280159e2},
      {"bcsstk03", 640, 3.468662555332e11},
      {"1138_bus", 4054, 1.259461593719e5},
      {"gr_30_30", 7744, 2.538582281511e2},
      {"young1c", 4089, 6.484533199159e3},
      {"can___62", 218, 1.476482306023e1},
      {"plsk1919", 9662, 2.411857613813e1},
      {"lp_e226", 2768, 3.499966156239e3},
  }));
  const std::string path = HTA_SAMPLES_DIR "/mtx/" + name + ".mtx";
  if (!std::filesystem::exists(path)) return;
  hta::Context ctx;
  const auto M = hta::read_matrix_market<Complex>(ctx, path);
  CAPTURE(name);
  CHECK(M.entries() == entries);
  CHECK(hta::norm2(M).get() == Approx(norm).epsilon(1e-12));
}

}  // namespace sparse_test
