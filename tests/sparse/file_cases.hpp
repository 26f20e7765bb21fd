#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <hta/sparse.hpp>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "matrix_cases.hpp"
#include "matrix_market_cases.hpp"
#include "support/folder.hpp"
#include "support/harness.hpp"

namespace sparse_test {

TEST_CASE("a file reads into sparse and dense arrays on any ranks", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const test::Folder folder(ctx);
    const std::string file = folder.put(
        "file", banner("coordinate real symmetric") + "3 3 4\n3 1 1\n2 2 0\n3 1 4\n3 3 6");
    const std::string array = folder.put("array", banner("array real general") + "1 3\n7\n0\n9");
    const std::vector<double> expected{0, 0, 5, 0, 0, 0, 5, 0, 6};
    const auto M = hta::read_matrix_market<double>(ctx, file, {2, 1}, {hta::cyclic()});
    EXPECT(M.entries() == 4 && hta::gather(M) == expected);
    EXPECT(hta::read_matrix_market<double>(ctx, array).entries() == 2);
    const hta::MatrixMarketInfo info = hta::matrix_market_info(ctx, array);
    EXPECT(info.shape == hta::Index<2>{1, 3} && !info.is_complex);

    hta::HTA<double, 2> D(ctx, M.tiling(), {.order = hta::column_major});
    D = 1.0;
    hta::read_matrix_market(file, D);
    EXPECT(hta::gather(D) == expected);
    Vector x = counting(ctx, hta::Tiling<1>::by_size({4}, {2}));
    hta::read_matrix_market(array, x.slice(hta::from(1)));
    EXPECT(hta::gather(x) == std::vector<double>{1, 7, 0, 9});
  });
}

TEST_CASE("an open file tells of its header, and gives its entries once", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const test::Folder folder(ctx);
    const std::string path =
        folder.put("file", banner("coordinate real symmetric") + "2 2 2\n2 1 5\n2 2 6");
    const std::vector<double> expected{0, 5, 5, 6};
    hta::MatrixMarketFile file(ctx, path);
    EXPECT(file.shape() == hta::Index<2>{2, 2} && !file.is_complex());
    EXPECT(file.coordinate_entries() == 2);
    const auto M = hta::read_matrix_market<double>(file, {1, 2}, {hta::cyclic()});
    EXPECT(M.tiles() == hta::Index<2>{2, 1} && hta::gather(M) == expected);
    EXPECT_ERROR("has been read already", hta::read_matrix_market<double>(file));

    file = hta::MatrixMarketFile(ctx, path);
    hta::HTA<double, 1> x(ctx, {2});
    x = 1.0;
    EXPECT_ERROR("is 2 x 2, and 2 x 1 is wanted", hta::read_matrix_market(file, x));
    EXPECT(hta::sum(x).get() == 2);
    hta::HTA<double, 2> D(ctx, M.tiling());
    D = 1.0;
    hta::read_matrix_market(file, D);
    EXPECT_ERROR("has been read already", hta::read_matrix_market(file, D));
    EXPECT(hta::gather(D) == expected);
    EXPECT_ERROR("cannot open lost.mtx", hta::MatrixMarketFile(ctx, "lost.mtx"));
  });
}

TEST_CASE("a bad file throws on every rank and changes nothing", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const test::Folder folder(ctx);
    const std::string good = folder.put("good", banner("array real general") + "2 1\n7\n8");
    const std::string cut = folder.put("cut", banner("array real general") + "2 1\n7\n");
    Vector x = counting(ctx, hta::Tiling<1>::by_size({2}, {1}));
    EXPECT_ERROR("line 3", hta::read_matrix_market<double>(ctx, cut));
    EXPECT_ERROR("line 3", hta::read_matrix_market(cut, x));
    EXPECT_ERROR("is 2 x 1, and 1 x 1 is wanted", hta::read_matrix_market(good, x(0)));
    EXPECT_ERROR("cannot open lost.mtx", hta::matrix_market_info(ctx, "lost.mtx"));
    const hta::Options<2> top{.present = [](hta::Index<2> tile) { return tile[0] == 0; }};
    EXPECT_ERROR("line 4: the entry lies in an absent tile",
                 hta::read_matrix_market<double>(ctx, good, {1, 1}, top));
    const std::string lost_on_last = ctx.rank() == ctx.ranks() - 1 ? "lost.mtx" : good;
    EXPECT_ERROR("cannot open lost.mtx", hta::read_matrix_market<double>(ctx, lost_on_last));
    EXPECT_ERROR("cannot write", hta::write_matrix_market(good + "/x.mtx", x));
    EXPECT(hta::gather(x) == std::vector<double>{1, 2});
  });
}

TEST_CASE("a dense array is written column by column", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const test::Folder folder(ctx);
    const std::string file = folder.put("file", "");
    hta::HTA<double, 2> D(ctx, hta::Tiling<2>::by_size({5, 3}, {2, 2}));
    hta::generate(D, [](hta::Index<2> i) { return i[0] + 1 / (i[1] + 3.0); });
    const std::vector<double> values = hta::gather(D);
    hta::write_matrix_market(file, D);
    if (ctx.rank() == 0) EXPECT(parse_file(file) == values);
  });
}

TEST_CASE("a symmetric file may mix triangles, but not list a pair twice", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const test::Folder folder(ctx);
    const std::string head = banner("coordinate real symmetric");
    const std::string entries = "1 1 4\n1 2 1\n2 2 4\n3 2 1\n3 3 4\n";
    const std::string mixed = folder.put("mixed", head + "3 3 5\n" + entries);
    const std::string twice = folder.put("twice", head + "3 3 6\n" + entries + "2 3 1\n");
    const std::vector<double> expected{4, 1, 0, 1, 4, 1, 0, 1, 4};
    const auto M = hta::read_matrix_market<double>(ctx, mixed, {1, 1}, {hta::cyclic()});
    hta::HTA<double, 2> D(ctx, M.tiling(), {hta::cyclic()});
    hta::read_matrix_market(mixed, D);
    const std::string message =
        "line 8: entries on both sides of the diagonal give the pair 2 3 twice, here and on line 6";
    EXPECT_ERROR(message, hta::read_matrix_market<double>(ctx, twice, {1, 1}, {hta::cyclic()}));
    EXPECT_ERROR(message, hta::read_matrix_market(twice, D));
    EXPECT(hta::gather(M) == expected && hta::gather(D) == expected);
  });
}

TEST_CASE("ranks that read different Matrix Market files all throw", "[distributed]") {
  test::on_ranks(3, [](hta::Context& ctx) {
    const test::Folder folder(ctx);
    folder.put("a", banner("array real general") + "1 1\n7");
    folder.put("b", banner("array real general") + "2 1\n7\n8");
    const std::string mine = folder / (ctx.rank() == 1 ? "b" : "a");
    Vector x(ctx, {1});
    EXPECT_ERROR("different files", hta::matrix_market_info(ctx, mine));
    EXPECT_ERROR("different files", hta::read_matrix_market(mine, x));
    EXPECT_ERROR("different files", hta::read_matrix_market<double>(ctx, mine));
    ctx.wait();
  });
}

/// A long double has padding, so its bytes cannot be compared.
template <class T>
bool identical(const T& a, const T& b) {
  if constexpr (hta::detail::is_complex<T>) {
    return identical(a.real(), b.real()) && identical(a.imag(), b.imag());
  } else {
    return std::signbit(a) == std::signbit(b) && (a == b || (std::isnan(a) && std::isnan(b)));
  }
}

/// The ends of the type's range, and numbers with all their digits from all over it.
template <class T>
std::vector<T> hard_numbers() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{0, Limits::max(), Limits::lowest(), Limits::min()};
  std::mt19937_64 random(1);
  if constexpr (std::is_integral_v<T>) {
    for (int k = 0; k < 100; ++k) values.push_back(static_cast<T>(random()));
  } else {
    // Read as a double, the first of these rounds to another float.
    values.insert(values.end(), {T{7.038531e-26F}, -T{0}, Limits::denorm_min(), -Limits::min() / 3,
                                 -Limits::infinity(), Limits::quiet_NaN(), -Limits::quiet_NaN()});
    std::uniform_int_distribution exponent(Limits::min_exponent - 128, Limits::max_exponent - 65);
    for (int k = 0; k < 300; ++k)
      values.push_back(std::ldexp(static_cast<T>(random()), exponent(random)));
  }
  return values;
}

/// Returns the file's banner.
template <class T>
std::string check_round_trip(hta::Context& ctx, const std::vector<T>& values) {
  const ScratchFile file("");
  hta::HTA<T, 1> x(ctx, {std::ssize(values)});
  hta::generate(x, [&](hta::Index<1> i) { return values[i[0]]; });
  hta::write_matrix_market(file.path(), x);
  auto y = hta::like(x);
  hta::read_matrix_market(file.path(), y);
  CHECK(std::ranges::equal(hta::gather(y), values, identical<T>));
  if constexpr (std::is_same_v<T, float>) {
    const auto is_kept = [](T read, T value) { return identical(read, value == 0 ? 0 : value); };
    CHECK(std::ranges::equal(hta::gather(hta::read_matrix_market<T>(ctx, file.path())), values,
                             is_kept));
  }
  const std::string text = test::contents(file.path());
  return text.substr(0, text.find('\n') + 1);
}

TEST_CASE("Matrix Market output reads back to the same bits") {
  hta::Context ctx(hta::serial_executor());
  CHECK(check_round_trip(ctx, hard_numbers<float>()) == banner("array real general"));
  check_round_trip(ctx, hard_numbers<double>());
  check_round_trip(ctx, hard_numbers<long double>());
  CHECK(check_round_trip(ctx, hard_numbers<index_t>()) == banner("array integer general"));
  CHECK(check_round_trip(ctx, hard_numbers<std::uint64_t>()) ==
        banner("array unsigned-integer general"));
  std::vector<std::complex<float>> pairs;
  for (const float part : hard_numbers<float>())
    pairs.insert(pairs.end(), {{part, -0.0F}, {1, part}});
  CHECK(check_round_trip(ctx, pairs) == banner("array complex general"));
}

TEST_CASE("an array of more than one batch is written whole") {
  const ScratchFile file("");
  hta::Context ctx;
  const Vector x = counting(ctx, hta::Tiling<1>::by_count({(1 << 18) + 5}, {3}));
  hta::write_matrix_market(file.path(), x);
  CHECK((parse_file(file.path()) == hta::gather(x)));
}

TEST_CASE("the sample matrices have their published entry counts and norms", "[.samples]") {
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
  hta::Context ctx;
  const auto M = hta::read_matrix_market<Complex>(ctx, path);
  CAPTURE(name);
  CHECK(M.entries() == entries);
  CHECK(hta::norm2(M).get() == Approx(norm).epsilon(1e-12));
}

}  // namespace sparse_test
