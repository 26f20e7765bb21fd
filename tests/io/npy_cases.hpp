#pragma once

#include <sys/resource.h>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <hta/io.hpp>
#include <string>
#include <vector>

#include "support/folder.hpp"
#include "support/harness.hpp"

namespace npy_cases {

namespace fs = std::filesystem;
using hta::all, hta::range;
using test::contents, test::Folder;
using Matrix = hta::HTA<double, 2>;

inline std::string npy(const std::string& fields, const std::string& data = "") {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(fields.size()) + '\0' + fields + data;
}

inline std::string fields(const std::string& type, const std::string& shape) {
  return "{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + ", }";
}

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline Matrix numbered(hta::Context& ctx, const hta::Tiling<2>& tiling,
                       const hta::Options<2>& options = {}) {
  Matrix A(ctx, tiling, options);
  hta::generate(A, [](hta::Index<2> i) { return 1000.0 * i[0] + i[1] + 1; });
  return A;
}

TEST_CASE("write_npy gives the same bytes from any layout", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const Folder folder(ctx);
    std::vector<double> values;
    for (int i = 0; i < 7; ++i) {
      for (int j = 0; j < 150; ++j) values.push_back(1000.0 * i + j + 1);
    }
    std::string header = fields("'<f8'", "(7, 150)");
    header.resize(117, ' ');

    for (const hta::Index<2> size : {hta::Index<2>{3, 64}, {2, 150}, {7, 150}, {4, 5}}) {
      for (const hta::Order order : {hta::row_major, hta::column_major}) {
        const auto tiling = hta::Tiling<2>::by_size({7, 150}, size);
        hta::write_npy(folder / "a", numbered(ctx, tiling, {hta::cyclic(), order}));
        EXPECT(contents(folder / "a") == npy(header + '\n', bytes_of(values)));
      }
    }
    EXPECT(hta::gather(hta::read_npy<double, 2>(ctx, folder / "a")) == values);
    EXPECT(folder.count() == 1);
  });
}

TEST_CASE("views, expressions and absent tiles come back from a file", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const Folder folder(ctx);
    const auto round_trip = [&](const auto& value) {
      hta::write_npy(folder / "a", value);
      const Matrix back = hta::read_npy<double, 2>(ctx, folder / "a");
      return back.shape() == value.shape() && hta::gather(back) == hta::gather(value);
    };
    const auto tiling = hta::Tiling<2>::by_size({9, 200}, {4, 100}).split({3, 50});
    const Matrix A = numbered(ctx, tiling, {.overlap = 1});
    EXPECT(round_trip(A.slice(range(2, 8), range(3, 190))));
    EXPECT(round_trip(A.slice(range(0, 9, 2), all)));
    EXPECT(round_trip(A(range(0, 3, 2), all)));
    EXPECT(round_trip(A.slice(range(4, 4), all)));
    EXPECT(round_trip(hta::transpose(A)));
    EXPECT(round_trip(hta::circshift(A, {1, 7})));
    EXPECT(round_trip(hta::repmat(A.slice(0, all), {3, 1})));
    EXPECT(round_trip(2.0 * A));
    EXPECT(
        round_trip(numbered(ctx, tiling, {.present = [](hta::Index<2> t) { return t[0] == 1; }})));
  });
}

TEST_CASE("a tile larger than the buffer is written in slabs") {
  hta::Context ctx;
  const Folder folder(ctx);
  const Matrix A = numbered(ctx, hta::Tiling<2>::by_count({700, 500}, {1, 1}));
  hta::write_npy(folder / "a", A);
  CHECK((hta::gather(hta::read_npy<double, 2>(ctx, folder / "a")) == hta::gather(A)));
}

TEST_CASE("read_npy takes either order, and headers as other programs write them") {
  test::everywhere([](hta::Context& ctx) {
    const Folder folder(ctx);
    const auto read = [&](const std::string& header, const std::string& data) {
      return hta::gather(hta::read_npy<std::uint16_t, 2>(ctx, folder.put("a", npy(header, data))));
    };
    const std::vector<std::uint16_t> wanted{0x6162, 0x6364, 0x6566, 0x6768, 0x696a, 0x6b6c};
    EXPECT(read(fields("'>u2'", "(2, 3)"), "abcdefghijkl") == wanted);
    EXPECT(read(fields("'<u2'", "(2L, 3L,)"), "badcfehgjilk and more") == wanted);
    EXPECT(read(" {\"shape\":(2,3),\r\n\"fortran_order\" : True,\t\"descr\":\">u2\"}",
                "abghcdijefkl") == wanted);
  });
}

TEST_CASE("read_npy names what it found and what it wanted", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const Folder folder(ctx);
    const auto read = [&](const std::string& bytes) {
      return hta::read_npy<double, 2>(ctx, folder.put("a.npy", bytes));
    };
    EXPECT_ERROR("found a 2-D array of float32 with shape (2, 3), wanted a 2-D array of float64",
                 read(npy(fields("'<f4'", "(2, 3)"))));
    EXPECT_ERROR("found a 1-D array of float64 with shape (6,), wanted a 2-D",
                 read(npy(fields("'<f8'", "(6,)"))));
    EXPECT_ERROR("found a 0-D array", read(npy(fields("'<f8'", "()"))));
    EXPECT_ERROR("of '<U2' with", read(npy(fields("'<U2'", "(2, 3)"))));
    EXPECT_ERROR("named fields", read(npy(fields("[('x', [('y', '<f8')])]", "(2, 3)"))));
    EXPECT_ERROR("a.npy: truncated: found 47 bytes of data, wanted 48",
                 read(npy(fields("'<f8'", "(2, 3)"), std::string(47, 'x'))));
    EXPECT_ERROR("at most 2^56 bytes", read(npy(fields("'<f8'", "(4294967296, 4294967296)"))));
    EXPECT_ERROR("wanted an extent", read(npy(fields("'<f8'", "(2, -3)"))));
    EXPECT_ERROR("wanted an extent", read(npy(fields("'<f8'", "(99999999999999999999, 3)"))));
    EXPECT_ERROR("wanted the keys", read(npy("{'descr': '<f8', 'shape': (2, 3)}")));
    EXPECT_ERROR("version 4.0", read(std::string("\x93NUMPY\4\0\0\0\0\0", 12)));
    EXPECT_ERROR("at most 65536", read(std::string("\x93NUMPY\2\0\0\0\0\1", 12)));
    EXPECT_ERROR("unzip", read("PK\3\4"));
    EXPECT_ERROR("not a .npy file", read("1.0, 2.0\n"));
    EXPECT_ERROR("empty file", read(""));
    EXPECT_ERROR("No such file", hta::read_npy<double, 2>(ctx, folder / "missing"));
    EXPECT_ERROR("not a regular file", hta::read_npy<double, 2>(ctx, folder / "."));
  });
}

TEST_CASE("a header that is cut short or damaged anywhere is an error") {
  hta::Context ctx(hta::serial_executor());
  const Folder folder(ctx);
  const std::string header = fields("'<f8'", "(1, 1)");
  const std::string whole = npy(header, bytes_of<double>({2.5}));
  for (std::size_t length = 0; length < whole.size(); ++length) {
    const std::string path = folder.put("a", whole.substr(0, length));
    CHECK_THROWS_AS((hta::read_npy<double, 2>(ctx, path)), hta::Error);
  }
  for (std::size_t length = 0; length < header.size(); ++length) {
    const std::string path = folder.put("a", npy(header.substr(0, length), "12345678"));
    CHECK_THROWS_WITH((hta::read_npy<double, 2>(ctx, path)), Catch::Contains("malformed"));
  }
}

TEST_CASE("a file that memory cannot hold is refused before anything is allocated") {
  hta::Context ctx(hta::serial_executor());
  const Folder folder(ctx);
  const std::string path = folder.put("a", npy(fields("'<f8'", "(1048576, 1048576)")));
  fs::resize_file(path, (std::uintmax_t{8} << 40) + 128);  // a hole: it takes no room on the disk
  CHECK_THROWS_WITH((hta::read_npy<double, 2>(ctx, path)), Catch::Contains("a machine has"));
  CHECK(ctx.stats().peak_bytes < 1 << 20);
}

TEST_CASE("a failed write leaves the older file whole and nothing else", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const Folder folder(ctx);
    const std::string path = folder.put("a", "older");
    Matrix A = numbered(ctx, hta::Tiling<2>::by_size({9, 100}, {2, 100}));
    EXPECT_ERROR("No such file", hta::write_npy(folder / "missing/a", A));
    EXPECT_ERROR("not a regular file", hta::write_npy(folder / ".", A));

    hta::hmap([](hta::Tile<double, 2>) { throw std::runtime_error("spoilt"); }, hta::out(A(4, 0)));
    EXPECT_TASK_ERROR("spoilt", hta::write_npy(path, A));
    EXPECT_TASK_ERROR("spoilt", ctx.wait());
    EXPECT(contents(path) == "older" && folder.count() == 1);
  });
}

TEST_CASE("a write that runs out of room leaves the older file whole") {
  hta::Context ctx;
  const Folder folder(ctx);
  const std::string path = folder.put("a", "older");
  const Matrix A(ctx, {100, 100});

  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{4096, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_ERROR("File too large", hta::write_npy(path, A));
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  test::check_expectations();
  CHECK(contents(path) == "older");
  CHECK(folder.count() == 1);
}

TEST_CASE("replacing a file keeps its permissions and the links to it") {
  hta::Context ctx;
  const Folder folder(ctx);
  const std::string path = folder.put("a", "older");
  const auto private_to_owner = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, private_to_owner);
  fs::create_symlink("a", folder / "link");
  const std::string leftover = folder.put("a.0.partial", "someone else's");

  hta::write_npy(folder / "link", numbered(ctx, hta::Tiling<2>::by_size({1, 2}, {1, 2})));
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(path).permissions() == private_to_owner);
  CHECK(hta::gather(hta::read_npy<double, 2>(ctx, path)) == std::vector<double>{1, 2});
  CHECK(contents(leftover) == "someone else's");
}

}  // namespace npy_cases
