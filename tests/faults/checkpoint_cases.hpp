#pragma once

#include <sys/resource.h>

#include <complex>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <hta/compress.hpp>
#include <hta/hdf5.hpp>
#include <hta/io.hpp>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/folder.hpp"
#include "support/harness.hpp"

namespace test::checkpoint {

using hta::all, hta::range;
using Matrix = hta::HTA<double, 2>;

/// Element (i, j) is first + 100 i + j.
inline Matrix numbered(hta::Context& ctx, hta::Index<2> shape, hta::Index<2> tile, double first = 1,
                       const hta::Options<2>& options = {}) {
  Matrix A(ctx, hta::Tiling<2>::by_size(shape, tile), options);
  hta::generate(A, [=](hta::Index<2> i) { return first + static_cast<double>(100 * i[0] + i[1]); });
  return A;
}

inline bool same(const hta::View<const double, 2>& A, const hta::View<const double, 2>& B) {
  return hta::gather(A) == hta::gather(B);
}

TEST_CASE("any layout loads what any other saved, and the files are identical", "[distributed]") {
  same_bits_everywhere([](hta::Context& ctx) {
    const Folder folder(ctx);
    const hta::Index<2> shape{7, 90};
    std::vector<Matrix> arrays;
    arrays.push_back(numbered(ctx, shape, {3, 40}));
    arrays.push_back(numbered(ctx, shape, {4, 7}, 1, {.distribution = hta::cyclic()}));
    arrays.push_back(numbered(ctx, shape, {5, 50}, 1, {.order = hta::column_major, .overlap = 1}));
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      const std::string path = folder / std::to_string(k);
      hta::save(path, "a", arrays[k]);
      EXPECT(contents(path) == contents(folder / "0"));
      Matrix B = hta::like(arrays[(k + 1) % arrays.size()]);
      hta::load(path, "a", B);
      EXPECT(same(B, arrays[0]));
    }
    return contents(folder / "0");
  });
}

TEST_CASE("files do not depend on the codec", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const Folder folder(ctx);
    const auto written = [&](const std::string& name, const Matrix& A) {
      hta::save(folder / (name + ".h5"), "A", A);
      hta::write_npy(folder / (name + ".npy"), A);
      hta::write_matrix_market(folder / (name + ".mtx"), A);
      return contents(folder / (name + ".h5")) + contents(folder / (name + ".npy")) +
             contents(folder / (name + ".mtx"));
    };
    Matrix A = numbered(ctx, {9, 90}, {4, 40});
    A = hta::sqrt(A);
    A(1, all) = 0.0;
    const std::string dense = written("dense", A);
    for (const auto& codec : {hta::constant_leaves(), hta::zstd(), hta::zfp(1e-3)}) {
      for (const hta::Index<2> tile : {hta::Index<2>{4, 40}, {9, 8}}) {
        Matrix B = numbered(ctx, {9, 90}, tile, 1, {.codec = codec});
        hta::load(folder / "dense.h5", "A", B);
        const Matrix loaded = hta::eval(1.0 * B);
        const double error = hta::max(hta::abs(B - A)).get();
        EXPECT(error <= 1e-3 && (error > 0 || written("coded", B) == dense));
        hta::read_matrix_market(folder / "dense.mtx", B);
        EXPECT(same(B, loaded));
      }
    }
  });
}

TEST_CASE("three tiles saved from four ranks load on three") {
  hta::Context alone(hta::serial_executor());
  const Folder folder(alone);
  on_ranks(4, [&](hta::Context& ctx) {
    hta::save(folder / "a", "a", numbered(ctx, {9, 40}, {3, 40}));
  });
  on_ranks(3, [&](hta::Context& ctx) {
    Matrix B(ctx, hta::Tiling<2>::by_size({9, 40}, {2, 33}));
    hta::load(folder / "a", "a", B);
    EXPECT(same(B, numbered(ctx, {9, 40}, {9, 40})));
  });
}

TEST_CASE("views, expressions, absent tiles and empty arrays make checkpoints", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const Folder folder(ctx);
    const std::string path = folder / "a";
    const hta::Options<2> diagonal{.present = [](hta::Index<2> t) { return t[0] == t[1]; }};
    const Matrix A = numbered(ctx, {6, 8}, {3, 4});
    const Matrix D = numbered(ctx, {6, 8}, {3, 4}, 1, diagonal);
    Matrix none(ctx, {0, 5});
    hta::save(path, "whole", A, "odd", A.slice(all, range(1, 8, 2)), "turned", hta::transpose(A),
              "diagonal", D, "none", none);

    Matrix B = hta::like(A);
    Matrix E = hta::like(D);
    Matrix T(ctx, {8, 6});
    hta::load(path, "odd", B.slice(all, range(0, 8, 2)), "turned", T, "diagonal", E, "none", none);
    EXPECT(B.get({5, 6}) == 508 && B.get({5, 7}) == 0 && T.get({7, 2}) == 208 && same(E, D));
    hta::load(path, "diagonal", B);
    EXPECT(same(B, D));
    EXPECT_ERROR("is not zero in the absent tile", hta::load(path, "whole", E));
    EXPECT(same(E, D));
    ctx.wait();
  });
}

TEST_CASE("a checkpoint loads as one unit or changes nothing", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const Folder folder(ctx);
    const std::string path = folder / "a";
    const Matrix A = numbered(ctx, {4, 40}, {2, 40});
    hta::HTA<std::complex<float>, 1> z(ctx, {3});
    z = std::complex<float>(1, -2);
    hta::save(path, "a", A, "z", z, "step", 7);

    Matrix B = hta::like(A);
    auto w = hta::like(z);
    int step = 0;
    double time = 0;
    const auto load_all = [&](const std::string& from) {
      hta::load(from, "a", B, "step", step, "z", w);
    };
    EXPECT_ERROR("no dataset \"time\"", hta::load(path, "a", B, "time", time));
    EXPECT_ERROR("holds int32 of shape (), wanted float64", hta::load(path, "a", B, "step", time));
    EXPECT_ERROR("holds complex64 of shape (3,), wanted float64 of shape (4, 40)",
                 hta::load(path, "z", B));
    EXPECT_ERROR("wanted float64 of shape (2, 40)", hta::load(path, "a", B(0, 0)));
    EXPECT_ERROR("No such file", load_all(folder / "missing"));
    EXPECT_ERROR("not a regular file", load_all(folder / "."));
    EXPECT_ERROR("signature", load_all(folder.put("text", "not a checkpoint")));
    std::string bytes = contents(path);
    EXPECT_ERROR("truncated", load_all(folder.put("short", bytes.substr(0, bytes.size() - 1))));
    bytes[bytes.rfind(std::string("\0\0\0\xc0", 4))] ^= 1;  // the last element of z
    EXPECT_ERROR("\"z\" is damaged", load_all(folder.put("damaged", bytes)));
    EXPECT(hta::norm2(B).get() == 0 && hta::norm2(w).get() == 0 && step == 0 && time == 0);

    load_all(path);
    EXPECT(same(A, B) && hta::gather(w) == hta::gather(z) && step == 7);
  });
}

TEST_CASE("a flipped bit anywhere in a checkpoint is an error or is harmless") {
  hta::Context ctx(hta::serial_executor());
  const Folder folder(ctx);
  const Matrix A = numbered(ctx, {2, 3}, {2, 3});
  hta::save(folder / "a", "a", A, "step", 7);
  const std::string sound = contents(folder / "a");
  int refused = 0;
  for (std::size_t at = 0; at < sound.size(); ++at) {
    if (sound[at] == 0 && at % 16 != 0) continue;  // mostly padding
    std::string bytes = sound;
    bytes[at] = static_cast<char>(bytes[at] ^ 1 << at % 8);
    Matrix B = hta::like(A);
    int step = 0;
    try {
      hta::load(folder.put("b", bytes), "a", B, "step", step);
      CHECK((same(A, B) && step == 7));
    } catch (const hta::Error&) {
      CHECK((hta::norm2(B).get() == 0 && step == 0));
      ++refused;
    }
  }
  CHECK(refused > 100);
  CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 0);
}

TEST_CASE("saving one name keeps the others, and the file does not grow", "[distributed]") {
  on_ranks(3, [](hta::Context& ctx) {
    const Folder folder(ctx);
    const std::string path = folder.put("a", "");
    const Matrix A = numbered(ctx, {40, 40}, {10, 40});
    hta::save(path, "grid/fixed", A);
    for (int step = 0; step < 6; ++step) hta::save(path, "u", A + 1.0 * step, "step", step);
    EXPECT(contents(path).size() < 3 * 40 * 40 * sizeof(double) && folder.count() == 1);
    Matrix B = hta::like(A);
    Matrix U = hta::like(A);
    hta::load(path, "grid/fixed", B, "u", U);
    EXPECT(same(A, B) && U.get({39, 39}) == 3945);
  });
}

TEST_CASE("a failed save leaves the older checkpoint whole", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const Folder folder(ctx);
    const std::string path = folder / "a";
    Matrix A = numbered(ctx, {4, 4}, {2, 2});
    hta::save(path, "group/a", A);
    const std::string before = contents(path);
    EXPECT_ERROR("\"b\" is given twice", hta::save(path, "b", A, "b", A));
    EXPECT_ERROR("\"group\" is not a dataset", hta::save(path, "group", A));
    EXPECT_ERROR("is empty", hta::save(path, "", A));
    EXPECT_ERROR("No such file", hta::save(folder / "no/a", "a", A));
    EXPECT_ERROR("cannot add to", hta::save(folder.put("notes", "text"), "a", A));
    if (ctx.ranks() > 1) {
      EXPECT_ERROR("different datasets", hta::save(path, ctx.rank() == 1 ? "b" : "c", A));
    }
    const auto broken = [](hta::Tile<double, 2>) { throw std::runtime_error("broken"); };
    hta::execute(broken, hta::inout(A(1, 1)));
    EXPECT_TASK_ERROR("broken", hta::save(path, "group/a", A));
    EXPECT_TASK_ERROR("broken", ctx.wait());
    EXPECT(contents(path) == before && contents(folder / "notes") == "text" && folder.count() == 2);

    hta::load(path, "group/a", A);
    EXPECT(A.get({3, 3}) == 304);
  });
}

TEST_CASE("a save that runs out of room leaves the older checkpoint whole") {
  hta::Context ctx(hta::serial_executor());
  const Folder folder(ctx);
  const std::string path = folder / "a";
  hta::save(path, "a", numbered(ctx, {2, 2}, {2, 2}));
  const std::string older = contents(path);
  const Matrix A(ctx, {200, 200});

  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const rlim_t room : {0, 100, 4096, 300'000}) {
    const rlimit small{room, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    EXPECT_ERROR("File too large", hta::save(path, "a", A));
    EXPECT_ERROR("File too large", hta::save(path, "b", A));
    setrlimit(RLIMIT_FSIZE, &before);
  }
  std::signal(SIGXFSZ, handler);
  check_expectations();
  CHECK(contents(path) == older);
  CHECK(folder.count() == 1);
}

TEST_CASE("a save removes the drafts of killed saves, and not those of running ones") {
  hta::Context ctx(hta::serial_executor());
  const Folder folder(ctx);
  std::vector<hta::detail::Dataset> datasets{{"a", hta::detail::npy_type<double>, {4}, 0, 0}};
  const hta::detail::CheckpointDraft running(folder / "a", datasets);
  folder.put("a.1.partial", "left by a killed save");
  hta::save(folder / "a", "a", numbered(ctx, {2, 2}, {2, 2}));
  CHECK(std::filesystem::exists(running.path()));
  CHECK(folder.count() == 2);
}

TEST_CASE("a checkpoint neither moves tiles nor holds a whole array", "[distributed]") {
  on_ranks(3, [](hta::Context& ctx) {
    const Folder folder(ctx);
    Matrix A = numbered(ctx, {300, 400}, {100, 400});
    const std::uint64_t share = sizeof(double) * 100 * 400;
    hta::save(folder / "a", "a", A);
    EXPECT(ctx.stats().peak_bytes < share * 11 / 10);
    hta::load(folder / "a", "a", A);
    ctx.wait();
    EXPECT(ctx.stats().peak_bytes < share * 21 / 10 && ctx.stats().bytes_sent < share / 10);
  });
}

}  // namespace test::checkpoint
