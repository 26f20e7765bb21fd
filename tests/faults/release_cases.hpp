#pragma once

#include <complex>
#include <cstdint>
#include <hta/hdf5.hpp>
#include <hta/io.hpp>
#include <string>

#include "faults/h5py_cases.hpp"
#include "support/harness.hpp"

// The files in release/ were written by commit 304fa22, and are never written again.

namespace test::release {

TEST_CASE("files that the first release wrote still load", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    using h5py::numbers;
    const std::string folder = HTA_SOURCE_DIR "/tests/faults/release/";
    const auto reals = hta::gather(numbers(ctx, 0.1));
    const auto complexes = hta::gather(numbers(ctx, std::complex<double>(1, -0.5)));
    auto A = numbers(ctx, 0.0);
    auto F = hta::like<float>(A);
    auto Z = hta::like<std::complex<double>>(A);
    auto I = hta::like<std::int16_t>(A);
    auto B = hta::like<bool>(A);
    std::int64_t step = 0;
    double time = 0;
    hta::load(folder + "checkpoint.h5", "float64", A, "float32", F, "fields/complex128", Z, "int16",
              I, "bool", B, "step", step, "time", time);
    EXPECT(hta::gather(A) == reals && hta::gather(Z) == complexes && step == 7 && time == 0.1);
    EXPECT(hta::gather(F) == hta::gather(numbers(ctx, 0.25F)));
    EXPECT(hta::gather(I) == hta::gather(numbers(ctx, std::int16_t{-3})));
    EXPECT(hta::gather(B) == hta::gather(A > 0.55));

    EXPECT(hta::gather(hta::read_npy<double, 2>(ctx, folder + "float64.npy")) == reals);
    auto X = hta::like(A);
    auto W = hta::like(Z);
    hta::read_matrix_market(folder + "real.mtx", X);
    hta::read_matrix_market(folder + "complex.mtx", W);
    EXPECT(hta::gather(X) == reals && hta::gather(W) == complexes);
  });
}

}  // namespace test::release
