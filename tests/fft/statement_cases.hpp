#pragma once

#include <stdexcept>

#include "helpers.hpp"

namespace fft_test {

TEST_CASE("an expression is evaluated within the transform", "[distributed]") {
  const hta::Index<2> shape{12, 37};
  const std::vector<Exact> v = reference::noise(12 * 37);
  std::vector<Exact> product = v;
  for (index_t i = 0; i < 12 * 37; ++i) {
    const index_t row = i / 37;
    product[i] = v[i] * (v[i] + (row + 0.5L));
  }
  for (const std::vector<index_t>& axes : {std::vector<index_t>{0, 1}, {0}, {}}) {
    const std::vector<Exact> expected = reference::transform(product, shape, axes, 1);
    test::same_bits_everywhere([&](hta::Context& ctx) {
      hta::HTA<Complex, 2> V(ctx, hta::Tiling<2>::by_size(shape, {5, 19}));
      hta::HTA<double, 2> E(ctx, hta::Tiling<2>::by_size({12, 1}, {7, 1}));
      fill(V, v);
      hta::generate(E, [](hta::Index<2> i) { return static_cast<double>(i[0]) + 0.5; });
      V = hta::ifft(V * (V + hta::repmat(E, {1, 37})), axes);
      std::vector<Complex> found = hta::gather(V);
      EXPECT(reference::agrees(found, expected, 12 * 37));
      return found;
    });
  }
}

TEST_CASE("a weight multiplies each element, and is done with on return", "[distributed]") {
  const hta::Index<3> shape{5, 6, 19};
  const std::vector<Exact> v = reference::noise(570);
  std::vector<Exact> product = v;
  for (index_t i = 0; i < 570; ++i) product[i] *= i + 0.5L;
  for (const auto order : {hta::row_major, hta::column_major}) {
    for (const std::vector<index_t>& axes : {std::vector<index_t>{0, 1, 2}, {1}, {}}) {
      const std::vector<Exact> expected = reference::transform(product, shape, axes, -1);
      test::same_bits_everywhere([&](hta::Context& ctx) {
        hta::HTA<Complex, 3> V(ctx, hta::Tiling<3>::by_size(shape, {2, 4, 10}), {.order = order});
        fill(V, v);
        double offset = 0.5;
        V = hta::fft(V, axes,
                     [&](hta::Index<3> i) { return (i[0] * 6 + i[1]) * 19 + i[2] + offset; });
        offset = 0;
        std::vector<Complex> found = hta::gather(V);
        EXPECT(reference::agrees(found, expected, 570));
        return found;
      });
    }
  }
}

TEST_CASE("real input gives a complex result of its precision") {
  hta::Context ctx(hta::serial_executor());
  hta::HTA<float, 1> X(ctx, {4});
  X = 1.0F;
  CHECK(hta::gather(hta::fft(X)) == std::vector<std::complex<float>>{4, 0, 0, 0});
}

TEST_CASE("a transform needs no array beside its target") {
  hta::Context ctx(hta::serial_executor());
  const auto tiling = hta::Tiling<3>::by_count({32, 32, 32}, {1, 1, 1}).split({4, 32, 32});
  hta::HTA<Complex, 3> V(ctx, tiling);
  hta::HTA<Complex, 3> X(ctx, tiling);
  V = 1.0;
  const std::size_t before = ctx.stats().peak_bytes;
  X = hta::ifft(2.0 * V);
  CHECK(ctx.stats().peak_bytes == before);
  CHECK(X.get({0, 0, 0}) == 2.0);
}

TEST_CASE("views, aliases and absent tiles mean what copies would", "[distributed]") {
  const std::vector<Exact> x = reference::noise(36);
  test::everywhere([&](hta::Context& ctx) {
    const auto tiling = hta::Tiling<2>::by_size({6, 6}, {4, 2});
    hta::HTA<Complex, 2> X(ctx, tiling);
    fill(X, x);
    hta::HTA<Complex, 2> Y = X;

    const hta::HTA<Complex, 2> turned = hta::transpose(X);
    X = hta::fft(hta::transpose(X), {1});
    Y = hta::fft(turned, {1});
    EXPECT(hta::gather(X) == hta::gather(Y));

    const hta::HTA<Complex, 2> part = hta::fft(Y.slice(hta::range(0, 5), hta::range(0, 6, 2)), {0});
    X.slice(hta::from(1), hta::range(1, 4)) =
        hta::fft(X.slice(hta::range(0, 5), hta::range(0, 6, 2)), {0});
    Y.slice(hta::from(1), hta::range(1, 4)) = part;
    EXPECT(hta::gather(X) == hta::gather(Y));

    hta::HTA<Complex, 2> S(ctx, tiling, {.present = [](hta::Index<2> t) { return t[1] == 1; }});
    fill(S, x);
    Y = S;
    Y = hta::fft(Y, {0});
    S = hta::fft(S, {0});
    EXPECT(hta::gather(S) == hta::gather(Y));
    S = hta::fft(S, {1});
    EXPECT_TASK_ERROR("absent", ctx.wait());
  });
}

TEST_CASE("a stencil, a future and another transform may be the input", "[distributed]") {
  const std::vector<Exact> x = reference::noise(10);
  test::everywhere([&](hta::Context& ctx) {
    hta::HTA<Complex, 1> X(ctx, hta::Tiling<1>::by_size({10}, {3}),
                           {.overlap = 1, .boundary = hta::periodic});
    fill(X, x);
    const hta::HTA<Complex, 1> shifted = hta::circshift(X, {-1});
    const auto expected = hta::gather(hta::fft(shifted));
    EXPECT(hta::gather(hta::fft(hta::neighbor(X, {1}))) == expected);
    X = hta::ifft(hta::fft(X));
    EXPECT(reference::agrees(hta::gather(X), x, 100));
    // The shadows are those of the new values.
    X = hta::fft(hta::sum(shifted) * shifted);
    EXPECT(hta::gather(hta::neighbor(X, {1})) == hta::gather(hta::circshift(X, {-1})));
  });
}

TEST_CASE("bad axes and shapes throw and change nothing; empty arrays pass", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    hta::HTA<Complex, 2> X(ctx, {3, 4});
    hta::HTA<Complex, 2> Y(ctx, {4, 3});
    X = 1.0;
    EXPECT_ERROR("fft(): axis 2 is out of range for the shape {3, 4}", X = hta::fft(X, {2}));
    EXPECT_ERROR("ifft(): axis -1 is out of range", X = hta::ifft(X, {-1}));
    EXPECT_ERROR("axis 1 is given twice", X = hta::fft(X, {1, 0, 1}));
    EXPECT_ERROR("{4, 3}", X = hta::fft(Y));
    EXPECT(hta::gather(X) == std::vector<Complex>(12, 1.0));

    hta::HTA<Complex, 2> empty(ctx, {0, 4});
    empty = hta::fft(empty);
    EXPECT(hta::gather(hta::ifft(empty)).empty());
  });
}

TEST_CASE("a failed input reaches the result, and a new transform clears it", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    hta::HTA<Complex, 2> X(ctx, hta::Tiling<2>::by_size({6, 6}, {2, 6}));
    hta::HTA<Complex, 2> Y(ctx, hta::Tiling<2>::by_size({6, 6}, {6, 2}));
    hta::generate(X, [](hta::Index<2> i) {
      if (i[0] == 5) throw std::runtime_error("no sample");
      return Complex(1);
    });
    Y = hta::fft(X);
    EXPECT_TASK_ERROR("no sample", Y.get({0, 0}));
    EXPECT_TASK_ERROR("no sample", ctx.wait());
    X = 1.0;
    Y = hta::fft(X);
    EXPECT(Y.get({0, 0}) == 36.0);
  });
}

}  // namespace fft_test
