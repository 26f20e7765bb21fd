#pragma once

#include "helpers.hpp"

namespace fft_test {

inline std::vector<index_t> short_lengths() {
  std::vector<index_t> lengths{243, 360, 625, 1009};
  for (index_t n = 1; n <= 130; ++n) lengths.push_back(n);
  return lengths;
}

/// Compares a dozen frequencies of one pencil with the definition.
template <class T>
bool agrees_in_samples(const std::vector<T>& found, const std::vector<Exact>& x, index_t first,
                       index_t stride, index_t n, int sign) {
  const reference::Definition definition(n, sign);
  std::vector<T> samples;
  std::vector<Exact> expected;
  for (index_t sample = 0; sample < 12; ++sample) {
    const index_t k = (sample * sample * 7919 + n - 1) % n;
    samples.push_back(found[first + k * stride]);
    expected.push_back(definition(&x[first], stride, k));
  }
  return reference::agrees(samples, expected, n);
}

template <class T>
void check_short_lengths() {
  hta::Context ctx(hta::serial_executor());
  for (const index_t n : short_lengths()) {
    INFO("length " << n);
    const std::vector<Exact> x = reference::noise(2 * n);
    hta::HTA<T, 2> rows(ctx, {2, n});
    hta::HTA<T, 2> columns(ctx, {n, 2});
    fill(rows, x);
    fill(columns, x);
    rows = hta::fft(rows, {1});
    columns = hta::ifft(columns, {0});
    CHECK(reference::agrees(hta::gather(rows), reference::transform(x, rows.shape(), {1}, -1), n));
    CHECK(reference::agrees(hta::gather(columns), reference::transform(x, columns.shape(), {0}, 1),
                            n));
  }
}

TEST_CASE("every short length matches the definition, along rows and columns") {
  check_short_lengths<Complex>();
  check_short_lengths<std::complex<float>>();
}

TEST_CASE("the signs and the scaling are NumPy's") {
  hta::Context ctx(hta::serial_executor());
  hta::HTA<Complex, 1> X(ctx, {4});
  X.set({1}, 1.0);
  CHECK(hta::gather(hta::fft(X)) == std::vector<Complex>{{1, 0}, {0, -1}, {-1, 0}, {0, 1}});
  CHECK(hta::gather(hta::ifft(X)) ==
        std::vector<Complex>{{0.25, 0}, {0, 0.25}, {-0.25, 0}, {0, -0.25}});
}

TEST_CASE("the kernels are right at the portable vector width") {
  namespace fourier = hta::detail::fourier;
  using P = fourier::Pack<double, 2>;
  for (const index_t n : short_lengths()) {
    INFO("length " << n);
    const std::vector<Exact> x = reference::noise(2 * n);
    std::vector<Complex> data(x.begin(), x.end());
    const fourier::LineTransform<P> plan(n, fourier::Direction::forward);
    std::vector<P> work(plan.work_size());
    const fourier::Rows<P> rows{{&data[0], &data[n]}};
    fourier::Lookahead<Complex> none;
    plan.apply(rows, rows, work.data(), none);
    CHECK(reference::agrees(data, reference::transform<2>(x, {2, n}, {1}, -1), n));
  }
}

TEST_CASE("longer lengths match the definition and invert") {
  hta::Context ctx(hta::serial_executor());
  for (const index_t n : {4096, 30030, 32768, 32771, 2 * 16411, 17 * 2003, 65536}) {
    INFO("length " << n);
    const std::vector<Exact> x = reference::noise(n);
    hta::HTA<Complex, 1> X(ctx, {n});
    fill(X, x);
    X = hta::fft(X);
    CHECK(agrees_in_samples(hta::gather(X), x, 0, 1, n, -1));
    CHECK(reference::agrees(hta::gather(hta::ifft(X)), x, n * n));
  }
}

TEST_CASE("a long axis is shared among the ranks", "[distributed]") {
  const index_t n = 33000;
  const std::vector<Exact> x = reference::noise(2 * n);
  std::vector<Complex> serial;
  const auto program = [&](hta::Context& ctx) {
    hta::HTA<Complex, 2> X(ctx, hta::Tiling<2>::by_size({n, 2}, {7001, 1}));
    fill(X, x);
    X = hta::ifft(X, {0});
    return hta::gather(X);
  };
  hta::Context alone(hta::serial_executor());
  serial = program(alone);
  CHECK(agrees_in_samples(serial, x, 1, 2, n, 1));
  test::on_ranks(3, [&](hta::Context& ctx) { EXPECT(program(ctx) == serial); });
}

TEST_CASE("long rows, whose folded form has three dimensions") {
  const index_t n = 65536;
  const std::vector<Exact> x = reference::noise(4 * n);
  hta::Context ctx(hta::serial_executor());
  hta::HTA<Complex, 2> X(ctx, {4, n});
  fill(X, x);
  X = hta::fft(X, {1});
  CHECK(agrees_in_samples(hta::gather(X), x, 3 * n, 1, n, -1));
}

TEST_CASE("a long prime length has the same bits on several ranks", "[distributed]") {
  const index_t n = 32771;
  const std::vector<Exact> x = reference::noise(n);
  const auto program = [&](hta::Context& ctx) {
    hta::HTA<Complex, 1> X(ctx, hta::Tiling<1>::by_count({n}, {5}));
    fill(X, x);
    return hta::gather(hta::fft(X));
  };
  hta::Context alone(hta::serial_executor());
  const std::vector<Complex> serial = program(alone);
  test::on_ranks(2, [&](hta::Context& ctx) { EXPECT(program(ctx) == serial); });
}

}  // namespace fft_test
