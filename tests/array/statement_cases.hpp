#pragma once

#include <cmath>
#include <complex>
#include <type_traits>

#include "array/matrices.hpp"

namespace test::statements {

TEST_CASE("operands may differ in tiling, order and owner, or be empty", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    for (const Index2 shape : {Index2{7, 5}, {1, 1}, {0, 4}, {5, 53}}) {
      Matrix A(ctx, shape);
      const Matrix B = labelled(ctx, shape);
      const Matrix C = labelled(ctx, shape, true);
      A = hta::where(B > 200.0 && !(C == 301), 2.0 * B + hta::sqrt(hta::abs(-C * C)), 1);
      EXPECT(holds(A, [](auto i, auto j) {
        return label(i, j) > 200 && label(i, j) != 301 ? 3 * label(i, j) : 1;
      }));
    }
  });
}

TEST_CASE("minimum and maximum compare elements, scalars and futures, and keep a NaN",
          "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A = labelled(ctx, {7, 5}, true);
    A = hta::minimum(hta::maximum(A, 203), labelled(ctx, {7, 5}) / 2 + 150);
    EXPECT(holds(A, [](auto i, auto j) {
      return std::min(std::max(label(i, j), 203.0), label(i, j) / 2 + 150);
    }));
    EXPECT(hta::maximum(hta::min(A), 150.5).get() == 150.5);
    A.set({2, 2}, NAN);
    EXPECT(std::isnan(hta::sum(hta::maximum(A, 0.0)).get()));
    EXPECT(std::isnan(hta::sum(hta::minimum(0.0, A)).get()));
  });
}

TEST_CASE("aliased statements mean what they would with a copy", "[distributed]") {
  const auto program = [](hta::Context& ctx) {
    Matrix A(ctx, hta::Tiling<2>::by_size({6, 6}, {2, 2}));
    const auto alias = A(all, all);
    A = 1.0;
    A += hta::transpose(A);
    EXPECT(holds(alias, [](auto, auto) { return 2; }));
    Matrix x = labelled(ctx, {1, 8});
    x.slice(0, from(1)) = x.slice(0, range(0, 7));
    EXPECT(hta::gather(x) == std::vector<double>{0, 0, 1, 2, 3, 4, 5, 6});
    x.slice(0, range(0, 8, 2)) += x.slice(0, range(1, 8, 2));
    EXPECT(hta::gather(x) == std::vector<double>{0, 0, 3, 2, 7, 4, 11, 6});
  };
  everywhere(program, 4);
}

TEST_CASE("movements agree with NumPy's definitions, and compose", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const Matrix B = labelled(ctx, {7, 5}, true);
    Matrix A = labelled(ctx, {7, 5});
    A = hta::circshift(B, {9, -1});
    EXPECT(holds(A, [](auto i, auto j) { return label((i + 5) % 7, (j + 1) % 5); }));
    EXPECT(holds(hta::eval(hta::transpose(hta::circshift(hta::repmat(B, {2, 3}), {1, 0}))),
                 [](auto j, auto i) { return label((i + 6) % 7, j % 5); }));
    A = hta::repmat(B.slice(all, 2), {1, 5}) + hta::repmat(B.slice(1, all), {7, 1});
    EXPECT(holds(A, [](auto i, auto j) { return label(i, 2) + label(1, j); }));
    EXPECT(hta::eval(hta::repmat(B.slice(all, 2), {1, 5}) + A).tiling() == A.tiling());
    EXPECT(hta::sum(hta::repmat(B.slice(1, 1), {1000, 3})).get() == 303'000);
    EXPECT(holds(hta::eval(hta::transpose(B + B)), [](auto j, auto i) { return 2 * label(i, j); }));
  });
}

TEST_CASE("six dimensions permute, with elements that are no numbers", "[distributed]") {
  struct Pair {
    Pair(index_t first, char second) : code(static_cast<short>(first)), mark(second) {}
    short code;
    char mark;
  };
  everywhere([](hta::Context& ctx) {
    const hta::Index<6> shape{2, 3, 1, 4, 2, 3};
    hta::HTA<Pair, 6> X(ctx, hta::Tiling<6>::by_size(shape, {1, 2, 1, 3, 2, 2}));
    hta::generate(X, [=](hta::Index<6> i) { return Pair(hta::detail::linear(i, shape, 6), 'x'); });
    X.set({0, 0, 0, 0, 0, 1}, Pair(1, 'y'));
    hta::HTA<Pair, 6> Y(ctx, hta::Tiling<6>::by_count({3, 2, 4, 1, 3, 2}, {2, 1, 2, 1, 1, 2}));
    Y = hta::permute(X, {5, 0, 3, 2, 1, 4});
    const std::vector<Pair> flat = hta::gather(Y);
    std::size_t k = 0;
    hta::detail::for_each_point(Y.shape(), 6, [&](const hta::Index<6>& i) {
      const index_t code = hta::detail::linear({i[1], i[4], i[3], i[2], i[5], i[0]}, shape, 6);
      EXPECT(flat[k].code == code && flat[k].mark == (code == 1 ? 'y' : 'x'));
      ++k;
    });
  });
}

TEST_CASE("scalars and futures adopt the array's precision") {
  using Complex = std::complex<float>;
  hta::Context ctx(hta::serial_executor());
  hta::HTA<float, 1> x(ctx, {3});
  hta::HTA<Complex, 1> z(ctx, {3});
  hta::HTA<int, 1> n(ctx, {3});
  const hta::Future<double> half = 0.5;
  STATIC_REQUIRE(std::is_same_v<decltype(2.0 * x + half)::value_type, float>);
  STATIC_REQUIRE(std::is_same_v<decltype(x * std::complex<double>())::value_type, Complex>);
  STATIC_REQUIRE(std::is_same_v<decltype(n * 0.5)::value_type, double>);
  STATIC_REQUIRE(std::is_same_v<decltype(x < 1)::value_type, bool>);
  x = 4;
  z = hta::pow(x, half) * std::complex<double>(1, 2);
  z *= hta::conj(z) + 1;
  CHECK(z.get({1}) == Complex(22, 4));
  CHECK(hta::dot(z, z).get() == Complex(1500, 0));
  x = hta::log(hta::exp(hta::real(z) / 11)) + hta::sin(hta::imag(z)) * hta::cos(x);
  CHECK(x.get({2}) == Approx(2 + std::sin(4.0) * std::cos(4.0)).epsilon(1e-6));
  n.set({1}, 4);
  n = hta::where(n != 0, 13 / n + 13 % n, -1);
  CHECK(hta::gather(n) == std::vector{-1, 4, -1});
  CHECK(hta::gather(n > 0) == std::vector{false, true, false});
}

TEST_CASE("results have the same bits on every executor and distribution", "[distributed]") {
  same_bits_everywhere([](hta::Context& ctx) {
    const auto tiling = hta::Tiling<2>::by_size({23, 61}, {5, 37});
    Matrix A(ctx, tiling);
    Matrix B(ctx, tiling, {.distribution = hta::cyclic()});
    hta::generate(B, [](Index2 i) { return std::sin(label(i[0], i[1])) * std::exp(i[0]); });
    for (int step = 0; step < 3; ++step)
      A += (hta::sum(B) / hta::norm2(B)) * B + A * hta::circshift(B, {1, 3}) / 1e9;
    return hta::gather(hta::scan(A, 0));
  });
}

}  // namespace test::statements
