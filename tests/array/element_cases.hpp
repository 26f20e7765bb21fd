#pragma once

#include <cmath>
#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include "array/matrices.hpp"

namespace test::elements {

template <class T>
hta::HTA<T, 1> vector_of(hta::Context& ctx, const std::vector<T>& values) {
  hta::HTA<T, 1> x(ctx, hta::Tiling<1>::by_size({std::ssize(values)}, {2}));
  hta::generate(x, [&](hta::Index<1> i) { return values[i[0]]; });
  return x;
}

/// Each line starts with `large`, beside which adding `small` in `T` changes nothing. Every true
/// total is a `Wide`, and must be rounded once.
template <class T, class Wide>
void expect_rounded_once(hta::Context& ctx, Wide large, Wide small) {
  for (const Index2 tile : {Index2{600, 11}, {7, 4}, {530, 9}}) {
    hta::HTA<T, 2> A(ctx, hta::Tiling<2>::by_size({tile[0] == 7 ? 20 : 600, 11}, tile),
                     {.order = tile[0] == 530 ? hta::column_major : hta::row_major});
    const Index2 shape = A.shape();
    for (const int axis : {0, 1}) {
      const auto total = [&](index_t line, index_t last) {
        return static_cast<T>(large + small * Wide(line % 3 * last));
      };
      hta::generate(A, [=](Index2 i) {
        return static_cast<T>(i[axis] == 0 ? large : small * Wide(i[1 - axis] % 3));
      });
      std::vector<T> sums;
      std::vector<T> scans;
      for (index_t k = 0; k < shape[1 - axis]; ++k) sums.push_back(total(k, shape[axis] - 1));
      for (index_t k = 0; k < A.size(); ++k) {
        const Index2 i{k / shape[1], k % shape[1]};
        scans.push_back(total(i[1 - axis], i[axis]));
      }
      EXPECT(hta::gather(hta::sum(A, axis)) == sums);
      EXPECT(hta::gather(hta::scan(A, axis)) == scans);
    }
  }
}

TEST_CASE("sums and scans along an axis are rounded once", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    expect_rounded_once<float>(ctx, 0x1p25, 1.0);
    expect_rounded_once<double>(ctx, 0x1p54L, 1.0L);
    expect_rounded_once<std::complex<float>, std::complex<double>>(ctx, {0x1p25, -0x1p26}, {1, -2});
  });
}

TEST_CASE("sums and scans along an axis keep cancelled terms, infinities and signs of zero") {
  hta::Context ctx(hta::serial_executor());
  using Floats = std::vector<float>;
  const Floats values{-0.0F, 1e30F, 1, -1e30F, 2, INFINITY, 3};
  hta::HTA<float, 2> A(ctx, hta::Tiling<2>::by_size({1, 7}, {1, 1}));
  hta::generate(A, [&](Index2 i) { return values[i[1]]; });
  const Floats scanned = hta::gather(hta::scan(A, 1, std::plus<>{}));
  CHECK(scanned == Floats{0, 1e30F, 1e30F, 1, 3, INFINITY, INFINITY});
  CHECK(std::signbit(scanned[0]));
  CHECK(hta::gather(hta::sum(A, 1)) == Floats{INFINITY});
  CHECK(hta::gather(hta::reduce(A.slice(all, range(0, 5)), 1, 4.0F, std::plus<>{})) == Floats{7});
  CHECK(hta::gather(hta::reduce(A.slice(all, range(2, 5, 2)), 1, 4.0F, std::multiplies<>{})) ==
        Floats{8});
}

TEST_CASE("dot and pow of integers are exact in 64 bits", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const auto I = vector_of<int>(ctx, {50000, -50000, 2000001});
    const auto U = vector_of<unsigned>(ctx, {1, 4000000000, 3});
    EXPECT(hta::dot(I, I).get() == 4005004000001);
    EXPECT(hta::dot(I, U).get() == -199999993949997);
    EXPECT(hta::dot(U, U).get() == 16000000000000000010U);

    using Longs = std::vector<index_t>;
    auto L = vector_of<index_t>(ctx, {100000001, -2097151, 3});
    // The first two products overflow, and cancel.
    const auto M = vector_of<index_t>(ctx, {index_t{2097151} << 30, index_t{100000001} << 30, 5});
    EXPECT(hta::dot(L, M).get() == 15);
    EXPECT(hta::sum(hta::pow(L, 2)).get() == 10004398242316811);
    EXPECT(hta::pow(hta::min(L), 3).get() == -9223358842721533951);
    EXPECT(hta::pow(hta::Future<std::uint64_t>(3), 40).get() == 12157665459056928801U);
    L = hta::pow(L, vector_of<int>(ctx, {2, 3, 39}));
    EXPECT(hta::gather(L) == Longs{10000000200000001, -9223358842721533951, 4052555153018976267});

    // A power is no integer: it may be a fraction, or huge.
    const auto N = vector_of<int>(ctx, {2, -4, 0});
    EXPECT(hta::gather(hta::pow(N, -1)) == std::vector<double>{0.5, -0.25, INFINITY});
    EXPECT(hta::gather(hta::pow(N, 0) / 2) == std::vector{0.5, 0.5, 0.5});
    EXPECT(hta::gather(hta::pow(N, 101)) == std::vector{0x1p101, -0x1p202, 0.0});
  });
}

template <class Signed, class Unsigned>
void expect_compared_by_value(hta::Context& ctx) {
  std::vector<Signed> s;
  std::vector<Unsigned> u;
  for (const Signed a : {std::numeric_limits<Signed>::min(), Signed{-1}, Signed{0}, Signed{5}}) {
    for (const Unsigned b : {Unsigned{0}, Unsigned{5}, std::numeric_limits<Unsigned>::max()}) {
      s.push_back(a);
      u.push_back(b);
    }
  }
  const auto S = vector_of(ctx, s);
  const auto U = vector_of(ctx, u);
  const auto order = hta::gather((S < U) + 2 * (S <= U) + 4 * (S == U) + 8 * (U != S) +
                                 16 * (U > S) + 32 * (U >= S));
  const auto least = hta::gather(hta::minimum(U, S));
  const auto most = hta::gather(hta::maximum(S, U));
  for (std::size_t k = 0; k < s.size(); ++k) {
    const bool less = std::cmp_less(s[k], u[k]);
    CHECK(order[k] == (less ? 1 + 2 + 8 + 16 + 32 : std::cmp_equal(s[k], u[k]) ? 2 + 4 + 32 : 8));
    CHECK((less ? std::cmp_equal(least[k], s[k]) : std::cmp_equal(least[k], u[k])));
    CHECK((less ? std::cmp_equal(most[k], u[k]) : std::cmp_equal(most[k], s[k])));
  }
}

TEST_CASE("signed and unsigned integers compare by value") {
  hta::Context ctx(hta::serial_executor());
  expect_compared_by_value<int, unsigned>(ctx);
  expect_compared_by_value<index_t, std::uint64_t>(ctx);
  const auto U = vector_of<unsigned>(ctx, {0, 5, 4294967295});
  CHECK(hta::sum(U > -1).get() == 3);
  CHECK((hta::max(U) != -1).get());
  CHECK(hta::minimum(hta::max(U), -1).get() == -1);
  CHECK(hta::gather(hta::where(U > 0, U, -1)) == std::vector<index_t>{-1, 5, 4294967295});
}

}  // namespace test::elements
