#pragma once

#include <catch2/catch.hpp>
#include <cmath>
#include <complex>
#include <cstdint>
#include <filesystem>
#include <hta/io/matrix_market_reader.hpp>
#include <hta/io/matrix_market_writer.hpp>
#include <string>
#include <vector>

#include "fixtures.hpp"

namespace sparse_test {

template <class T = double>
std::vector<T> parse_file(const std::string& path) {
  hta::detail::MatrixMarketReader reader(path);
  std::vector<T> dense(hta::detail::volume(reader.shape()));
  reader.for_each<T>([&](index_t row, index_t column, T value) {
    reader.add(dense.at(row * reader.shape()[1] + column), value);
  });
  return dense;
}

template <class T = double>
std::vector<T> parse(const std::string& text) {
  return parse_file<T>(ScratchFile(text).path());
}

inline std::string banner(const std::string& kind) {
  return "%%MatrixMarket matrix " + kind + "\n";
}

TEST_CASE("Matrix Market: a file reads alike however it was saved") {
  const std::string head = banner("coordinate real general");
  const std::vector<double> expected{1.5, 0, 0, 0, 0.1, -200};
  const std::string text = GENERATE_COPY(values<std::string>({
      head + "2 3 3\n1 1 1.5\n2 2 0.1\n2 3 -200\n",
      "%%matrixMARKET Matrix COORDINATE Real General\n2 3 3\n1 1 1.5\n2 2 .1\n2 3 -200.",
      "\xEF\xBB\xBF" + head + "% caf\xE9\r\n\r\n2 3 3\r\n1 1 1.5\r\n2 2 0.1\r\n2 3 -200\r\n",
      "\n  " + head + "  2\t3  3 \r\r\t1 1 1.5 % note\r%\r2 2 0.1\r2 3 -200\r\r",
      head + "+2 +3 +3\n+1 +1 +1.5E0\n2 2 1d-1\n2 3 -2.0D+02\n",
      head + "2 3 3\n1 1 0.15+001\n2 2 1.-001\n2 3 -.2+003\n",
      head + "2 3 3\n1 1 1.5\n2 2 0.1000000000000000000000000000000000000001\n2 3 -200\n",
      head + "2 3 5\n2 3 -150\n1 1 1.5\n1 2 1e-999\n2 2 0.1\n2 3 -50\n",
      banner("array real general") + "2 3\n1.5\n0\n0\n0.1\n0\n-200\n",
  }));
  CAPTURE(text);
  CHECK(parse(text) == expected);
}

TEST_CASE("Matrix Market: symmetries mirror without doubling the diagonal") {
  using Reals = std::vector<double>;
  CHECK(parse(banner("coordinate integer symmetric") + "2 2 2\n1 1 4\n2 1 3") == Reals{4, 3, 3, 0});
  CHECK(parse(banner("coordinate real symmetric") + "2 2 2\n1 1 4\n1 2 3") == Reals{4, 3, 3, 0});
  CHECK(parse(banner("coordinate pattern symmetric") + "2 2 2\n2 2\n2 1") == Reals{0, 1, 1, 1});
  CHECK(parse(banner("coordinate real skew-symmetric") + "2 2 1\n2 1 3") == Reals{0, -3, 3, 0});
  CHECK(parse(banner("array real skew-symmetric") + "2 2\n-1") == Reals{0, 1, -1, 0});
  CHECK(parse(banner("array real skew-symmetric") + "3 3\n1\n2\n3") ==
        Reals{0, -1, -2, 1, 0, -3, 2, 3, 0});
  CHECK(parse(banner("array real symmetric") + "3 3\n1\n2\n3\n4\n5\n6") ==
        Reals{1, 2, 3, 2, 4, 5, 3, 5, 6});
  CHECK(parse(banner("array real general") + "0 3\n").empty());

  CHECK(parse(banner("coordinate real skew-symmetric") + "3 3 4\n2 1 1\n1 3 2\n2 1 4\n1 3 1") ==
        Reals{0, -5, 3, 5, 0, 0, -3, 0, 0});
  CHECK(!std::signbit(parse(banner("array real skew-symmetric") + "2 2\n0")[1]));

  using Complexes = std::vector<Complex>;
  CHECK(parse<Complex>(banner("array complex hermitian") + "2 2\n1 0\n2 3\n4 0") ==
        Complexes{1, {2, -3}, {2, 3}, 4});
  CHECK(parse<Complex>(banner("coordinate complex symmetric") + "2 2 1\n2 1 2 3") ==
        Complexes{0, {2, 3}, {2, 3}, 0});
}

TEST_CASE("Matrix Market: a fault is named with its line") {
  const std::string head = banner("coordinate real general");
  const auto [text, message] = GENERATE_COPY(table<std::string, std::string>({
      {"", "line 1: the file is empty"},
      {"2 2 1\n1 1 1\n", "line 1: found '2' in place of the %%MatrixMarket banner"},
      {"\x1f\x8b\x08", "uncompressed"},
      {banner("coordinate real"), "line 1: the banner's symmetry is missing"},
      {banner("coordinate text general"), "line 1: the banner's field is 'text'"},
      {banner("array pattern general"), "line 1: an array cannot be a pattern"},
      {head + "% nothing\n", "line 2: the file ends before the matrix's size"},
      {head + "2 2\n", "line 2: the entry count is missing"},
      {head + "-2 2 0\n", "line 2: the row count -2 is outside"},
      {head + "2 2147483648 0\n", "line 2: the column count 2147483648 is outside"},
      {head + "2 2 99999999999999999999\n",
       "line 2: the entry count '99999999999999999999' is too"},
      {head + "2 2 2\n1 1 1\n", "line 3: the file ends after 1 of its 2 entries"},
      {head + "2 2 1\r\n1 1 1\r\n\r\n2 2 1\r\n", "line 5: more entries than the 1 announced"},
      {head + "2 2 1\n0 1 1\n", "line 3: the row index 0 is outside the range 1 to 2"},
      {head + "2 2 1\n1 3 1\n", "line 3: the column index 3 is outside the range 1 to 2"},
      {head + "2 2 1\n1.5 1 1\n", "line 3: the row index '1.5' is not an integer"},
      {head + "2 2 1\n1 1\n", "line 3: the value is missing"},
      {head + "2 2 1\n1 1 1,5\n", "line 3: the value '1,5' is not a number"},
      {head + "2 2 1\n1 1 1-2\n", "line 3: the value '1-2' is not a number"},
      {head + "2 2 1\n1 1 1.5-2.5\n", "line 3: the value '1.5-2.5' is not a number"},
      {head + "2 2 1\n1 1 1.5-\n", "line 3: the value '1.5-' is not a number"},
      {head + "2 2 1\n1 1 0.1+999\n", "line 3: the value '0.1+999' is outside the range"},
      {head + "2 2 1\n1 1 +-1\n", "line 3: the value '+-1' is not a number"},
      {head + "2 2 1\n1 1 1e999\n", "line 3: the value '1e999' is outside the range"},
      {head + "2 2 1\n1 1 1 2\n", "line 3: unexpected '2' after the entry"},
      {head + std::string((1 << 20) + 1, '%'), "line 2: longer than 1048576 bytes"},
      {banner("array real symmetric") + "2 3\n", "line 2: a matrix with a symmetry must be square"},
      {banner("coordinate real symmetric") + "2 2 2\n2 1 1\n1 2 1\n", "line 4: entries on both"},
      {banner("coordinate real skew-symmetric") + "2 2 1\n1 1 1\n",
       "line 3: the diagonal of a skew"},
      {banner("coordinate complex hermitian") + "2 2 1\n1 1 1 1\n",
       "line 3: the diagonal of a Herm"},
      {banner("array complex general") + "1 1\n1\n", "line 3: the imaginary part is missing"},
  }));
  CHECK_THROWS_WITH(parse<Complex>(text), Catch::Contains(message));
}

TEST_CASE("Matrix Market: the element type must hold the values") {
  CHECK_THROWS_WITH(parse(banner("array complex general") + "1 1\n1 1"),
                    Catch::Contains("complex"));
  CHECK_THROWS_WITH(parse<float>(banner("array real general") + "1 1\n1e39"),
                    Catch::Contains("line 3: the value is outside the range of single"));
  const std::string one = banner("array real general") + "1 1\n";
  CHECK(parse(one + "0.3500000-101")[0] == 3.5e-102);
  CHECK(std::signbit(parse<float>(one + "-1e-60")[0]));
  CHECK(parse(one + "0." + std::string(400, '0') + "1")[0] == 0);
  CHECK_THROWS_WITH(parse(one + std::string(400, '9') + "e-1"), Catch::Contains("outside"));

  CHECK(parse(banner("coordinate unsigned-integer general") + "1 1 1\n1 1 4")[0] == 4);
  CHECK(parse<std::uint8_t>(one + "2.55e2")[0] == 255);
  CHECK_THROWS_WITH(parse<std::uint8_t>(one + "2.5"), Catch::Contains("not an integer"));
  for (const std::string& text :
       {one + "256", one + "-1", one + "inf", banner("array integer skew-symmetric") + "2 2\n1",
        banner("coordinate integer general") + "1 1 2\n1 1 200\n1 1 56"}) {
    CHECK_THROWS_WITH(parse<std::uint8_t>(text), Catch::Contains("outside the range 0 to 255"));
  }
  CHECK(std::isnan(parse(banner("array real general") + "1 1\nNaN")[0]));
  CHECK_THROWS_WITH(parse_file("no such file.mtx"),
                    Catch::Contains("cannot open no such file.mtx"));
}

TEST_CASE("Matrix Market: the writer keeps every bit, and an older file until it commits") {
  using Writer = hta::detail::MatrixMarketWriter<Complex>;
  const ScratchFile file(banner("array real general") + "1 1\n7\n");
  {
    Writer abandoned(file.path(), {2, 1});
    abandoned.put(1);
    CHECK_THROWS_AS(abandoned.commit(), hta::Error);
  }
  CHECK(parse_file(file.path()) == std::vector<double>{7});

  const std::vector<Complex> values{{0.1, 1.0 / 3}, {5e-324, -1.7976931348623157e308}};
  Writer writer(file.path(), {2, 1});
  for (const Complex& value : values) writer.put(value);
  writer.commit();
  CHECK(parse_file<Complex>(file.path()) == values);
  CHECK_THROWS_WITH(Writer(file.path() + "/x.mtx", {1, 1}), Catch::Contains("cannot write"));
}

}  // namespace sparse_test
