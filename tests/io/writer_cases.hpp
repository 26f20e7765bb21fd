#pragma once

#include <bit>
#include <complex>
#include <hta/io.hpp>
#include <hta/trace.hpp>
#include <string>

#include "io/replacing.hpp"
#include "support/folder.hpp"
#include "support/harness.hpp"

namespace writer_cases {

using test::contents, test::Folder;

TEST_CASE("every writer follows links, and keeps a file's permissions and group") {
  hta::Context ctx(hta::serial_executor());
  const hta::HTA<double, 2> A(ctx, {2, 2});
  test::check_replacing(ctx, [&](const std::string& path) { hta::write_npy(path, A); });
  test::check_replacing(ctx, [&](const std::string& path) { hta::write_matrix_market(path, A); });
  test::check_replacing(ctx, [&](const std::string& path) {
    hta::start_trace(ctx);
    hta::write_trace(ctx, path);
  });
}

TEST_CASE("ranks that name different files all throw, and write nothing", "[distributed]") {
  test::on_ranks(3, [](hta::Context& ctx) {
    const Folder folder(ctx);
    const hta::HTA<double, 2> A(ctx, {2, 2});
    const std::string mine = folder / (ctx.rank() == 2 ? "b" : "a");
    const std::string message = "the ranks name different files: \"" + folder / "a" +
                                "\" on rank 0, and \"" + folder / "b" + "\" on rank 2";
    EXPECT_ERROR(message, hta::write_npy(mine, A));
    EXPECT_ERROR(message, hta::write_matrix_market(mine, A));
    hta::start_trace(ctx);
    EXPECT_ERROR(message, hta::write_trace(ctx, mine));
    EXPECT(folder.count() == 0);

    hta::write_npy(folder / "a", A);
    hta::write_npy(folder / "b", A);
    EXPECT_ERROR(message, hta::read_npy<double, 2>(ctx, mine));
  });
}

TEST_CASE("require_writable throws on every rank, and changes no file", "[distributed]") {
  test::on_ranks(2, [](hta::Context& ctx) {
    const Folder folder(ctx);
    const std::string older = folder.put("older", "kept");
    hta::require_writable(ctx, older);
    hta::require_writable(ctx, folder / "new");
    EXPECT_ERROR("cannot write", hta::require_writable(ctx, folder / "absent/new"));
    EXPECT(folder.count() == 1 && contents(older) == "kept");
  });
}

TEST_CASE("what NumPy has no type for is written as bytes") {
  using hta::detail::npy_kind;
  STATIC_REQUIRE(npy_kind<long double> == 'f');
  STATIC_REQUIRE(npy_kind<std::complex<long double>> == 'c');
  STATIC_REQUIRE(npy_kind<std::complex<int>> == 'V');
#if defined(__x86_64__)
  __extension__ using Quad = __float128;
  __extension__ using Huge = __int128;
  STATIC_REQUIRE(npy_kind<std::complex<Quad>> == 'V');
  STATIC_REQUIRE(npy_kind<Huge> == 'V');

  hta::Context ctx(hta::serial_executor());
  const Folder folder(ctx);
  hta::HTA<Quad, 1> x(ctx, {1});
  x.set({0}, Quad{1} / 3);
  hta::write_npy(folder / "a", x);
  std::string bytes = contents(folder / "a");
  REQUIRE_THAT(bytes, Catch::Contains("'|V16'"));
  CHECK((hta::read_npy<Quad, 1>(ctx, folder / "a").get({0}) == Quad{1} / 3));
  CHECK_THROWS_WITH((hta::read_npy<long double, 1>(ctx, folder / "a")), Catch::Contains("void128"));

  // As release 0.1.0 wrote 128-bit integers.
  bytes.replace(bytes.find("|V16"), 4, "<i16");
  CHECK((hta::read_npy<Huge, 1>(ctx, folder.put("b", bytes)).get({0}) ==
         std::bit_cast<Huge>(Quad{1} / 3)));
#endif
}

}  // namespace writer_cases
