#pragma once

#include <cmath>
#include <functional>
#include <hta/io.hpp>
#include <hta/sparse.hpp>
#include <string>
#include <vector>

#include "matrix_market_cases.hpp"
#include "support/folder.hpp"
#include "support/harness.hpp"

// What ranks read or make in parts.

namespace sparse_test {

/// Lines of every ending, among blanks and comments. Entry k of `count` is on line 3 + k + k / 7
/// * 2.
inline std::string listing(int count, const std::function<std::string(int)>& entry) {
  const char* const endings[]{"\n", "\r\n", "\r"};
  std::string lines;
  for (int k = 0; k < count; ++k) {
    lines += entry(k) + endings[k % 3];
    if (k % 7 == 6) lines += " \r\n% a comment\n";
  }
  return lines;
}

TEST_CASE("ranks read a file in pieces as one would read it whole", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const test::Folder folder(ctx);
    constexpr int n = 30;
    constexpr int count = n * (n + 1) / 2;
    const auto number = [](int k) { return std::to_string(k); };
    std::vector<double> expected(std::size_t{n} * n);
    for (int j = 0, k = 0; j < n; ++j) {
      for (int i = j; i < n; ++i) expected[i * n + j] = expected[j * n + i] = k++;
    }
    const std::string head = banner("array real symmetric") + "30 30\n";
    hta::HTA<double, 2> D(ctx, hta::Tiling<2>::by_size({n, n}, {7, 4}), {hta::cyclic()});
    hta::read_matrix_market(folder.put("array", head + listing(count, number)), D);
    EXPECT(hta::gather(D) == expected);

    const auto refuses = [&](const std::string& cause, const std::string& content) {
      EXPECT_ERROR(cause, hta::read_matrix_market<double>(ctx, folder.put("bad", content)));
    };
    refuses("line 517: the value 'x'",
            head + listing(count, [&](int k) { return k < 400 ? number(k) : "x"; }));
    refuses("line 598: the file ends after 464 of", head + listing(count - 1, number));
    refuses("line 600: more entries than the 465", head + listing(2 * count, number));
    const auto twice = [&](int k) { return k < 99 ? number(k + 2) + " 1 1" : "1 5 1"; };
    refuses("twice, here and on line 6",
            banner("coordinate real symmetric") + "100 100 100\n" + listing(100, twice));

    // The sum depends on the order.
    const auto terms = [](int k) {
      return k < 198 ? "2 1 1e30" : k == 198 ? "2 1 -1.9800000000000048e32" : "2 1 1";
    };
    double sum = 0;
    for (int k = 0; k < 200; ++k) sum += std::stod(terms(k) + 4);
    const std::string path =
        folder.put("sum", banner("coordinate real general") + "2 1 200\n" + listing(200, terms));
    EXPECT(hta::gather(hta::read_matrix_market<double>(ctx, path, {1, 1})) ==
           std::vector{0.0, sum});
  });
}

TEST_CASE("ranks share the parsing of lines, and each sees them all", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const test::Folder folder(ctx);
    const std::string path =
        folder.put("lines", "a title\n\n" + listing(500, [](int k) { return std::to_string(k); }));
    const auto read = [&](index_t bad_value, index_t bad_line) {
      hta::TextReader lines(path);
      lines.next_line();
      index_t parsed = 0;
      index_t seen = 0;
      const auto parse = [&] {
        const index_t value = lines.integer("the value");
        if (value == bad_line) lines.reject("no good");
        ++parsed;
        return value;
      };
      lines.parse_together(ctx, parse, [&](index_t value) {
        if (value == bad_value) lines.reject("unwanted");
        EXPECT(value == seen++);
      });
      EXPECT(seen == 500 && parsed < 750 / ctx.ranks());
    };
    read(-1, -1);
    EXPECT_ERROR("line 517: unwanted", read(400, -1));
    EXPECT_ERROR("line 517: no good", read(-1, 400));
  });
}

TEST_CASE("parts are made once each, and add up in their order", "[distributed]") {
  const auto program = [](hta::Context& ctx) {
    using Entries = std::vector<hta::Triplet<double>>;
    const auto tiling = hta::Tiling<2>::by_size({5, 7}, {2, 3});
    const auto part = [](index_t k) {
      return k == 3 ? Entries() : Entries{{k % 5, k % 7, 1}, {4, 6, std::pow(-7.3, k)}};
    };
    std::vector<double> expected(35);
    for (index_t k = 0; k < 20; ++k) {
      for (const auto& entry : part(k)) expected[entry.row * 7 + entry.column] += entry.value;
    }
    int calls = 0;
    const auto counted = [&](index_t k) { return ++calls, part(k); };
    EXPECT(hta::gather(hta::assemble_parts<double>(ctx, tiling, 20, counted)) == expected);
    EXPECT(calls <= 19 / ctx.ranks() + 1);
    EXPECT(hta::assemble_parts<double>(ctx, {5, 7}, 0, part).entries() == 0);
    EXPECT_ERROR("-1 parts", hta::assemble_parts<double>(ctx, tiling, -1, part));
    EXPECT_TASK_ERROR("outside the shape", hta::assemble_parts<double>(ctx, {5, 6}, 2, part));
    const auto upper = [](hta::Index<2> tile) { return tile[0] < 2; };
    EXPECT_TASK_ERROR("absent tile",
                      hta::assemble_parts<double>(ctx, tiling, 1, part, {.present = upper}));
  };
  test::everywhere(program);
}

TEST_CASE("many ranks pass on the pieces of a vector that they multiply") {
  test::on_ranks(14, [](hta::Context& ctx) {
    // The last rows read less of the second piece, and so have a tree of their own.
    const auto row = [](index_t i) {
      return std::vector<hta::Triplet<double>>{
          {i, 0, 1}, {i, 2, 2}, {i, 3, 3}, {i, i < 8 ? 5 : 4, 4}};
    };
    const auto A =
        hta::assemble_parts<double>(ctx, hta::Tiling<2>::by_size({14, 6}, {1, 3}), 14, row);
    hta::HTA<double, 1> x(ctx, hta::Tiling<1>::by_size({6}, {4}));
    hta::HTA<double, 1> y(ctx, A.tiling().axis(0));
    hta::generate(x, [](hta::Index<1> j) { return 1.0 + static_cast<double>(j[0]); });
    y = hta::matmul(A, x);
    ctx.wait();
    const std::uint64_t before = ctx.stats().messages_sent;
    y = hta::matmul(A, x);
    ctx.wait();
    EXPECT(ctx.stats().messages_sent - before < 13);  // The first piece has 13 other readers.
    const std::vector<double> found = hta::gather(y);
    for (int i = 0; i < 14; ++i) EXPECT(found[i] == 1 + 6 + 12 + (i < 8 ? 24 : 20));
  });
}

}  // namespace sparse_test
