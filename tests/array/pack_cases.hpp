#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <tuple>
#include <vector>

#include "support/harness.hpp"

namespace pack_test {

template <class T>
hta::Pack<T> pack_of(const T* values) {
  return hta::detail::load_pack(values, hta::Pack<T>::lanes);
}

TEMPLATE_TEST_CASE("packs compute as their numbers do", "", float, double) {
  using T = TestType;
  using Limits = std::numeric_limits<T>;
  constexpr int lanes = hta::Pack<T>::lanes;
  std::vector<T> values{0, -T{}, 1, -8, 27, Limits::max(), Limits::min(), Limits::denorm_min()};
  values.insert(values.end(), {Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
  std::mt19937 random(1);
  std::uniform_real_distribution<T> fraction(-1, 1);
  std::uniform_int_distribution exponent(Limits::min_exponent - Limits::digits,
                                         Limits::max_exponent);
  while (values.size() < 4096) values.push_back(std::ldexp(fraction(random), exponent(random)));

  const auto same = [](T a, T b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  };
  for (std::size_t at = 0; at + lanes < values.size(); at += lanes) {
    const hta::Pack<T> x = pack_of(&values[at]), y = pack_of(&values[at + 1]);
    const hta::Pack<T> root = cbrt(x);
    for (int k = 0; k < lanes; ++k) {
      const T a = values[at + k], b = values[at + k + 1];
      const auto exact = static_cast<T>(std::cbrt(static_cast<long double>(a)));
      EXPECT(same(root[k], exact) || root[k] == std::nextafter(exact, root[k]));
      EXPECT(same(sqrt(x)[k], std::sqrt(a)) && same(abs(x)[k], std::abs(a)));
      EXPECT(same((x / y)[k], a / b) && same((1 - x)[k], 1 - a) && same(exp(x)[k], std::exp(a)));
      EXPECT(same(where(x < y && !(x == 0), x, 2)[k], a < b && a != 0 ? a : 2));
      EXPECT(isfinite(x)[k] == std::isfinite(a) && isnan(x)[k] == std::isnan(a));
      const bool numbers = !std::isnan(a) && !std::isnan(b);
      EXPECT(same(minimum(x, y)[k], numbers ? std::min(a, b) : Limits::quiet_NaN()));
      EXPECT(same(maximum(x, y)[k], numbers ? std::max(a, b) : Limits::quiet_NaN()));
    }
  }
  test::check_expectations();
}

TEMPLATE_TEST_CASE("the end of a row is moved with and without masks", "", float, double) {
  using T = TestType;
  constexpr int lanes = hta::Pack<T>::lanes;
  for (int count = 1; count <= lanes; ++count) {
    const std::vector<T> source(count, 3);
    for (const auto& pack : {hta::detail::load_pack(source.data(), count),
                             hta::detail::load_pack<T, false>(source.data(), count)}) {
      std::vector<T> best(lanes + 1, 7), portable = best;
      hta::detail::store_pack(best.data(), pack + 1, count);
      hta::detail::store_pack<T, false>(portable.data(), pack + 1, count);
      for (int k = 0; k < lanes; ++k) {
        EXPECT(pack[k] == (k < count ? 3 : 0) && best[k] == (k < count ? 4 : 7));
      }
      EXPECT(best == portable && best.back() == 7);
    }
  }
  test::check_expectations();
}

TEST_CASE("vectorised functions take any operands and targets", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    using Real = hta::Pack<float>;
    using hta::all, hta::index_t;
    for (const index_t n : {0, 3, 37}) {
      hta::HTA<float, 2> A(ctx, hta::Tiling<2>::by_size({5, n}, {2, 19}));
      hta::HTA<float, 2> T(ctx, hta::Tiling<2>::by_size({n, 5}, {7, 3}));
      hta::HTA<double, 2> W(ctx, {5, 2 * n}, {.order = hta::column_major});
      auto Up = hta::like<bool>(A);
      hta::generate(A, [](hta::Index<2> i) { return static_cast<float>(i[1] - 2 * i[0]); });
      hta::generate(T, [](hta::Index<2> i) { return static_cast<float>(i[0] + i[1]); });
      const auto three = hta::vectorised([](Real a, Real t, Real twice, index_t count, int one) {
        return std::tuple(a + static_cast<float>(count), sqrt(t * t) - twice, a >= 1.0F * one);
      });
      hta::tie(A, W.slice(all, hta::range(0, 2 * n, 2)), Up) =
          hta::map(three, A, hta::transpose(T), 2 * A, hta::sum(A == A), 1);

      const auto square = hta::vectorised([](Real a) { return a * a; });
      const auto a = hta::gather(A), squares = hta::gather(1 + hta::map(square, A));
      const auto wide = hta::gather(W);
      const auto positive = hta::gather(Up);
      for (index_t k = 0; k < 5 * n; ++k) {
        const index_t i = k / n, j = k % n, old = j - 2 * i;
        EXPECT(a[k] == old + 5 * n && squares[k] == 1 + a[k] * a[k] && positive[k] == (old >= 1));
        EXPECT(wide[2 * k] == i + j - 2 * old && wide[2 * k + 1] == 0);
      }
      EXPECT_ERROR("cannot assign", T.slice(all, 0) = hta::map(square, A));
    }
  });
}

TEST_CASE("map of futures is a future", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    hta::HTA<int, 1> A(ctx, hta::Tiling<1>::by_size({9}, {2}));
    A = 2;
    const auto both = [](hta::index_t sum, int most, double x) {
      return std::array{x * sum, x * most};
    };
    EXPECT(hta::map(both, hta::sum(A), hta::max(A), 0.5).get() == std::array{9.0, 1.0});
    int offset = 1;
    const auto shifted = hta::map([&](int most) { return most + offset; }, hta::max(A));
    offset = 100;
    EXPECT(shifted.get() + offset == 103);
  });
}

}  // namespace pack_test
