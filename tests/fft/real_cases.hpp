#pragma once

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "helpers.hpp"

// rfft, dct, dst and their inverses.

namespace fft_test {

inline std::vector<Exact> real_noise(index_t count) {
  std::vector<Exact> values = reference::noise(count);
  for (Exact& value : values) value = value.real();
  return values;
}

/// Term k of a series of type 2, for the pencil whose `n` elements are `stride` apart.
inline long double series_term(const Exact* x, index_t stride, index_t n, index_t k, bool sine) {
  long double sum = 0;
  for (index_t j = 0; j < n; ++j) {
    const index_t quarters = (k + (sine ? 1 : 0)) * (2 * j + 1) % (4 * n);
    const long double angle = std::numbers::pi_v<long double> * quarters / (2 * n);
    sum += 2 * x[j * stride].real() * (sine ? std::sin(angle) : std::cos(angle));
  }
  return sum;
}

template <int N>
index_t stride_of(const hta::Index<N>& shape, index_t axis) {
  index_t stride = 1;
  for (index_t d = axis + 1; d < N; ++d) stride *= shape[d];
  return stride;
}

template <int N>
std::vector<Exact> series(std::vector<Exact> values, const hta::Index<N>& shape,
                          const std::vector<index_t>& axes, bool sine) {
  for (const index_t axis : axes) {
    const index_t stride = stride_of(shape, axis);
    const std::vector<Exact> old = values;
    for (index_t i = 0; i < std::ssize(old); ++i) {
      const index_t k = i / stride % shape[axis];
      values[i] = series_term(&old[i - k * stride], stride, shape[axis], k, sine);
    }
  }
  return values;
}

template <class T, int N>
std::vector<std::complex<hta::detail::Real<T>>> as_complex(const hta::HTA<T, N>& A) {
  const std::vector<T> values = hta::gather(A);
  return {values.begin(), values.end()};
}

/// All six transforms. Returns what they gave.
template <class R, int N>
std::vector<std::complex<R>> check_real(hta::Context& ctx, const hta::Tiling<N>& tiling,
                                        const std::vector<index_t>& axes,
                                        const hta::Options<N>& options = {}) {
  const hta::Index<N> shape = tiling.shape();
  const index_t points = hta::detail::volume(shape);
  const std::vector<Exact> x = real_noise(points);
  hta::HTA<R, N> X(ctx, tiling, options);
  hta::generate(X, [&](hta::Index<N> i) {
    return x[hta::detail::linear(hta::detail::to_point(i), hta::detail::to_point(shape), N)].real();
  });
  std::vector<std::complex<R>> all;
  // A transform and its inverse may err as one of points² does; a series as one of 4 × points.
  const auto expect = [&](const auto& A, const std::vector<Exact>& wanted, index_t as_points) {
    const auto found = as_complex(A);
    EXPECT(reference::agrees(found, wanted, std::max<index_t>(as_points, 1)));
    all.insert(all.end(), found.begin(), found.end());
  };

  const index_t n = shape[axes.back()];
  std::vector<Exact> half;
  const std::vector<Exact> full = reference::transform(x, shape, axes, -1);
  for (index_t i = 0; i < points; ++i) {
    if (i / stride_of(shape, axes.back()) % n <= n / 2) half.push_back(full[i]);
  }
  hta::HTA<std::complex<R>, N> K = hta::rfft(X, axes);
  expect(K, half, points);
  hta::Index<N> counts;
  for (int d = 0; d < N; ++d) counts[d] = 2 + d;
  hta::HTA<std::complex<R>, N> L(ctx, hta::Tiling<N>::by_count(K.shape(), counts), options);
  L = hta::rfft(X, axes);
  auto Y = hta::like(X);
  Y = hta::irfft(L, n, axes);
  expect(L, half, points);
  expect(Y, x, points * points);

  Y = hta::dct(X, axes);
  expect(Y, series(x, shape, axes, false), 4 * points);
  Y = hta::idct(Y, axes);
  expect(Y, x, 16 * points * points);
  Y = hta::dst(X, axes);
  expect(Y, series(x, shape, axes, true), 4 * points);
  Y = hta::idst(Y, axes);
  expect(Y, x, 16 * points * points);
  return all;
}

TEST_CASE("real transforms of every kind of length") {
  hta::Context ctx(hta::serial_executor());
  for (const index_t n : {1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 18, 30, 45, 64, 67, 134, 256}) {
    check_real<double>(ctx, hta::Tiling<2>::by_size({11, n}, {11, n}), {1});
    check_real<double>(ctx, hta::Tiling<2>::by_size({n, 11}, {n, 11}), {0});
    check_real<float>(ctx, hta::Tiling<2>::by_size({19, n}, {19, n}), {1});
  }
  test::check_expectations();
}

TEST_CASE("real transforms in any layout", "[distributed]") {
  using hta::Tiling;
  const auto check = [](const auto& tiling, const std::vector<index_t>& axes, hta::Order order) {
    test::same_bits_everywhere([&](hta::Context& ctx) {
      return check_real<double>(ctx, tiling, axes, {.order = order, .overlap = 1});
    });
  };
  check(Tiling<3>::by_size({5, 9, 20}, {2, 9, 20}), {0, 1, 2}, hta::row_major);
  check(Tiling<3>::by_size({6, 5, 7}, {4, 2, 3}), {2, 1, 0}, hta::column_major);
  check(Tiling<3>::by_size({4, 10, 3}, {3, 3, 3}), {0, 1}, hta::row_major);
  check(Tiling<2>::by_size({12, 9}, {5, 4}), {0, 1}, hta::row_major);
  check(Tiling<2>::by_size({0, 9}, {5, 4}), {0, 1}, hta::row_major);
}

TEST_CASE("real transforms along a long axis", "[distributed]") {
  test::on_ranks(3, [](hta::Context& ctx) {
    for (const index_t n : {33000, 33075}) {
      const std::vector<Exact> x = real_noise(n);
      hta::HTA<double, 1> X(ctx, {n});
      hta::generate(X, [&](hta::Index<1> i) { return x[i[0]].real(); });
      const hta::HTA<Complex, 1> K = hta::rfft(X);
      const hta::HTA<double, 1> C = hta::dct(X), S = hta::dst(X);
      // A term is about √n, and errs by some 1e-16 of that.
      for (const index_t k : {index_t{0}, index_t{12345}, n / 2}) {
        EXPECT(std::abs(Exact(K.get({k})) - reference::Definition(n, -1)(x.data(), 1, k)) < 1e-12);
        EXPECT(std::abs(C.get({k}) - series_term(x.data(), 1, n, k, false)) < 1e-12);
        EXPECT(std::abs(S.get({k}) - series_term(x.data(), 1, n, k, true)) < 1e-12);
      }
      EXPECT(reference::agrees(as_complex(hta::eval(hta::irfft(K, n))), x, n * n));
      EXPECT(reference::agrees(as_complex(hta::eval(hta::idct(C))), x, n * n));
      EXPECT(reference::agrees(as_complex(hta::eval(hta::idst(S))), x, n * n));
    }
  });
}

TEST_CASE("real transforms have SciPy's and NumPy's conventions") {
  hta::Context ctx(hta::serial_executor());
  using Line = hta::HTA<double, 1>;
  const auto is = [](const Line& found, const std::vector<double>& wanted) {
    CHECK_THAT(hta::gather(found), Catch::Approx(wanted).epsilon(1e-12));
  };
  hta::HTA<int, 1> I(ctx, {4});
  hta::scatter(I, {4, 3, 5, 10});
  is(hta::dct(I), {44, -12.617288119596, 8.4852813742386, -0.89668305833593});
  is(hta::dst(I), {25.497208626403, -11.313708498985, 19.745691992475, -8});
  hta::HTA<Complex, 1> K(ctx, {3});
  hta::scatter(K, {{1, 2}, {3, 4}, {5, 6}});
  is(hta::irfft(K, 4), {3, -3, 0, 1});
  is(hta::irfft(K, 5), {3.4, -3.9795886270741, 1.1892928309404, -1.4948656399405, 1.8851614360742});

  Line X(ctx, {6});
  X.slice(hta::range(1, 5)) = hta::idct(hta::dct(I));
  is(X, {0, 4, 3, 5, 10, 0});
  CHECK(hta::gather(hta::rfft(Line(ctx, {0}))) == std::vector<Complex>{0});
  CHECK_THROWS_WITH(hta::irfft(K, 6), Catch::Contains("3 frequencies, but a length of 6 has 4"));
  CHECK_THROWS_WITH(hta::rfft(X, {}), Catch::Contains("needs an axis"));
  CHECK_THROWS_WITH(hta::dst(X, {1}), Catch::Contains("dst(): axis 1 is out of range"));
}

}  // namespace fft_test
