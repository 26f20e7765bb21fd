#pragma once

#include <complex>
#include <cstdint>
#include <cstdlib>
#include <hta/hdf5.hpp>
#include <string>

#include "support/harness.hpp"

namespace test::h5py {

/// Element (i, j) is (4 i + j) * unit.
template <class T>
hta::HTA<T, 2> numbers(hta::Context& ctx, T unit) {
  hta::HTA<T, 2> A(ctx, hta::Tiling<2>::by_size({3, 4}, {2, 3}));
  hta::generate(A, [unit](hta::Index<2> i) { return static_cast<T>(T(4 * i[0] + i[1]) * unit); });
  return A;
}

// The script h5py_round_trip runs this case.
TEST_CASE("checkpoints pass to and from h5py", "[.h5py]") {
  const char* folder = std::getenv("HTA_TEST_FOLDER");
  REQUIRE(folder != nullptr);
  const auto file = [&](const char* name) { return std::string(folder) + '/' + name + ".h5"; };
  on_ranks(3, [&](hta::Context& ctx) {
    auto A = numbers(ctx, 0.0);
    auto Z = numbers(ctx, std::complex<double>());
    std::int64_t step = 0;
    EXPECT_ERROR("format version 2", hta::load(file("newer"), "real", A));
    EXPECT_ERROR("format version 2", hta::save(file("newer"), "real", A));
    EXPECT_ERROR("other byte order", hta::load(file("theirs"), "swapped", A));
    EXPECT_ERROR("h5repack", hta::load(file("theirs"), "packed", A));
    EXPECT_ERROR("unwritten", hta::load(file("theirs"), "unwritten", A));
    EXPECT_ERROR("external link", hta::load(file("theirs"), "elsewhere/real", A));
    EXPECT_ERROR("external link", hta::save(file("theirs"), "elsewhere/real", A));
    EXPECT(hta::norm2(A).get() == 0);

    hta::load(file("theirs"), "real", A, "complex", Z, "step", step);
    hta::save(file("theirs"), "real", -A);
    hta::save(file("ours"), "float32", numbers(ctx, 1.0F), "complex128", Z, "complex64",
              numbers(ctx, std::complex<float>(1, -1)), "int16", numbers(ctx, std::int16_t{1}),
              "bool", A > 5.0, "größe/step", step);
  });
}

}  // namespace test::h5py
