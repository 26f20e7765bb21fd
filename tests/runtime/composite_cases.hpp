#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "hta/compress.hpp"
#include "hta/testing.hpp"
#include "runtime/vectors.hpp"

// Constant and compressed leaves.

namespace test::composite {

using Matrix = hta::HTA<double, 2>;
using hta::all, hta::index_t, hta::range;

inline double distance(const std::vector<double>& a, const std::vector<double>& b) {
  double most = 0;
  for (std::size_t k = 0; k < a.size(); ++k) most = std::max(most, std::abs(a[k] - b[k]));
  return most;
}

/// A smooth field in ragged leaves.
inline Vector smooth(hta::Context& ctx, const hta::Options<1>& options) {
  Vector x(ctx, hta::Tiling<1>::by_size({1500}, {400}).split({130}), options);
  hta::generate(x, [](hta::Index<1> i) { return std::sin(0.01 * static_cast<double>(i[0])); });
  return x;
}

TEST_CASE("a trillion constant elements take no memory and little work", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Matrix A(ctx, hta::Tiling<2>::by_size({1'000'000, 1'000'003}, {200'000, 300'000}),
             {.overlap = 1, .boundary = hta::periodic, .codec = hta::constant_leaves()});
    Matrix B = hta::like(A);
    EXPECT(hta::stored_bytes(A).get() == 20 * 8);
    A = 1.5;
    B = 2 * A + 1;
    EXPECT(hta::sum(B).get() == 4 * 1'000'003e6 && hta::max(A).get() == 1.5);
    EXPECT(B.get({999'999, 7}) == 4 && hta::stored_bytes(B).get() == 20 * 8);
    B = convolve(hta::box_stencil<2>(1.0, 0.25), A);
    EXPECT(hta::min(B).get() == 3 && hta::max(B).get() == 3);
    ctx.wait();
    EXPECT(ctx.stats().peak_bytes < 100'000);
  });
}

TEST_CASE("a wave from a point has the dense bits, and its leaves change form", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const auto run = [&](const std::shared_ptr<const hta::Codec>& codec) {
      Matrix U(ctx, hta::Tiling<2>::by_size({70, 101}, {40, 60}).split({9, 20}),
               {.overlap = 1, .boundary = {hta::wall(0.1), hta::periodic}, .codec = codec});
      U = 0.1;
      Matrix old = U;
      U.set({30, 1}, 1.0);
      for (int step = 0; step < 6; ++step) {
        old = 0.25 * (neighbor(U, {-1, 0}) + neighbor(U, {1, 0}) + neighbor(U, {0, 1})) +
              0.25 * neighbor(U, {0, -1}) + (U - old);
        swap(U, old);
      }
      std::vector<double> results = hta::gather(U);
      results.insert(results.end(), {hta::sum(U).get(), hta::norm2(U).get()});
      EXPECT(!codec || hta::stored_bytes(U).get() < 70 * 101 * 8 / 5);
      U = U * 0;
      U = hta::abs(U);
      EXPECT(hta::stored_bytes(U).get() == (codec ? 9 * 6 * 8 : 70 * 101 * 8));
      return results;
    };
    const std::vector<double> dense = run(nullptr);
    EXPECT(run(hta::constant_leaves()) == dense && run(hta::zstd()) == dense);
  });
}

TEST_CASE("zfp keeps its bound, and reading, sending and moving add no error", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    const std::vector<double> exact = hta::gather(smooth(ctx, {}));
    Vector x = smooth(ctx, {.codec = hta::zfp(1e-5)});
    const std::vector<double> kept = hta::gather(x);
    const index_t bytes = hta::stored_bytes(x).get();
    EXPECT(distance(kept, exact) > 0 && distance(kept, exact) <= 1e-5 && bytes < 1500 * 8 / 3);
    const Vector copy = x;
    hta::redistribute(hta::cyclic(), x);
    hta::hmap([](Out) {}, hta::inout(x));
    const auto spoil = [&] { x(1) += 1.0, x = x * x; };
    EXPECT_TASK_ERROR("gave up", hta::contain(
                                     ctx, {}, spoil, [] { return false; }, hta::inout(x)));
    EXPECT(hta::gather(x) == kept && hta::gather(copy) == kept &&
           hta::stored_bytes(x).get() == bytes);
    // An expression's values are not rounded again.
    const std::vector<double> tripled = hta::gather(x * 3);
    EXPECT(std::ranges::equal(tripled, kept, {}, {}, [](double value) { return value * 3; }));
  });
}

TEST_CASE("lossy leaves have the same bits on any ranks", "[distributed]") {
  same_bits_everywhere(
      [](hta::Context& ctx) {
        Vector x = smooth(ctx, {.overlap = 1, .codec = hta::zfp(1e-3)});
        const Vector fine(ctx, hta::Tiling<1>::by_size({1500}, {17}),
                          {.distribution = hta::cyclic()});
        // Several jobs write each leaf, which is rounded once.
        const auto raise = [](In, Out to) {
          for (index_t i = 0; i < to.extent(0); ++i) to(i) += std::cos(to(i));
        };
        std::vector<double> wanted = hta::gather(x);
        for (double& value : wanted) value += std::cos(value);
        hta::hmap(raise, hta::in(fine), hta::inout(x));
        EXPECT(distance(hta::gather(x), wanted) <= 1e-3);
        x.slice(range(5, 1400)) = x.slice(range(100, 1495));
        hta::checkerboard(x, 0) = neighbor(x, {1}) - neighbor(x, {-1});
        const auto carry = [](Out u) {
          for (index_t i = 0; i < u.extent(0); ++i) u(i) += 0.5 * u(i - 1);
        };
        hta::sweep({1}, carry, hta::inout(x, hta::shadows));
        return hta::gather(x);
      },
      2);
}

TEST_CASE("what zfp cannot round is kept exactly, and what does not shrink stays dense") {
  hta::Context ctx(hta::serial_executor());
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (const double odd : {std::nan(""), infinity, 1e300, 1e15}) {
    Vector x = smooth(ctx, {.codec = hta::zfp(1e-6)});
    Vector dense = smooth(ctx, {});
    dense.set({3}, odd);
    x = dense;
    const std::vector<double> found = hta::gather(x(0)(0)), wanted = hta::gather(dense(0)(0));
    CHECK(std::memcmp(found.data(), wanted.data(), 130 * sizeof(double)) == 0);
  }
  hta::HTA<std::uint64_t, 1> noise(ctx, {1000}, {.codec = hta::zfp(1.0)});
  const auto word = [](hta::Index<1> i) { return hta::detail::mix(hta::detail::mix(7, i[0]), 1); };
  hta::generate(noise, word);
  CHECK((hta::stored_bytes(noise).get() == 8000 && noise.get({77}) == word({77})));
  EXPECT_ERROR("positive, finite", hta::zfp(0));
  EXPECT_ERROR("positive, finite", hta::zfp(std::nan("")));
  std::vector<double> memory(4);
  EXPECT_ERROR("cannot take a .codec", hta::wrap(ctx, hta::Tiling<1>::by_size({4}, {2}),
                                                 memory.data(), {1}, {.codec = hta::zstd()}));
  check_expectations();
}

TEST_CASE("zfp takes real and complex leaves of any shape") {
  const auto codec = hta::zfp(1e-3);
  const auto check = [&]<class T>(T, const std::vector<index_t>& shape) {
    index_t count = 1;
    for (const index_t extent : shape) count *= extent;
    std::vector<T> values(count), back(count);
    for (index_t k = 0; k < count; ++k) values[k] = std::sqrt(T(1 - k / 400.0F));
    if constexpr (std::is_arithmetic_v<T>)
      std::ranges::replace_if(
          values, [](T x) { return std::isnan(x); }, 0);
    const hta::LeafFormat format(shape, sizeof(T), hta::detail::type_hash<T>);
    std::vector<std::byte> payload(count * sizeof(T) - 1);
    payload.resize(codec->encode(format, std::as_bytes(std::span(values)), payload));
    REQUIRE((!payload.empty() && payload[0] == std::byte{1}));
    const auto out = std::as_writable_bytes(std::span(back));
    codec->decode(format, payload, out);
    for (index_t k = 0; k < count; ++k) REQUIRE(std::abs(back[k] - values[k]) <= 1e-3);
    payload.resize(payload.size() / 2);
    CHECK_THROWS_AS(codec->decode(format, payload, out), hta::Error);
  };
  for (const std::vector<index_t>& shape :
       {std::vector<index_t>{501}, {1, 30, 1, 21}, {9, 10, 11}, {200, 3}, {2, 4, 4, 4, 3, 5}}) {
    check(float{}, shape);
    check(std::complex<double>{}, shape);
  }
}

TEST_CASE("leaves travel as they are stored", "[distributed]") {
  on_ranks(2, [](hta::Context& ctx) {
    const auto on = [](int rank) { return hta::mapped([rank](hta::Index<1>) { return rank; }); };
    Vector x = smooth(ctx, {.distribution = on(0), .codec = hta::zfp(1e-3)});
    Vector y = smooth(ctx, {.distribution = on(1)});
    x(2) = 5.0;
    const auto stored = static_cast<std::uint64_t>(hta::stored_bytes(x).get());
    ctx.wait();
    const std::uint64_t before = ctx.stats().bytes_sent;
    y = x;
    ctx.wait();
    EXPECT(ctx.stats().bytes_sent - before <= stored + 15 * 128 && stored < 2000);
    EXPECT(hta::gather(y) == hta::gather(x));
  });
}

/// Flips one bit of the first long message.
class Damaging final : public hta::Transport {
 public:
  Damaging(std::vector<hta::detail::ShuffledTransport::Queue>& queues, int rank, std::size_t at)
      : inner_(queues, rank, 1), at_(at) {}

  int rank() const override { return inner_.rank(); }
  int ranks() const override { return inner_.ranks(); }
  bool idle() const override { return true; }
  void poll(Inbox& inbox) override { inner_.poll(inbox); }

  void send(int to, Message message) override {
    if (message.size() > 400 && !std::exchange(done_, true))
      message.data()[head_bytes + at_] ^= std::byte{0x40};
    inner_.send(to, std::move(message));
  }

 private:
  hta::detail::ShuffledTransport inner_;
  std::size_t at_;
  bool done_ = false;
};

TEST_CASE("a leaf that is damaged on its way is an error") {
  for (const std::size_t at : {0, 9, 15, 16, 23, 24, 64, 65, 200}) {
    std::vector<hta::detail::ShuffledTransport::Queue> queues(2);
    const auto run = [&](int rank) {
      hta::Context ctx(
          hta::distributed_executor(nullptr, std::make_shared<Damaging>(queues, rank, at)));
      Vector x(ctx, {1000}, {.codec = hta::zfp(1e-6)});
      Vector y = vector_on(ctx, 1, 1000, 1);
      count_up(x);
      y = x;
      EXPECT_TASK_ERROR("corrupt", hta::sum(y).get());
    };
    std::thread other(run, 1);
    run(0);
    other.join();
  }
  check_expectations();
}

class Faulty final : public hta::Codec {
 public:
  std::size_t encode(const hta::LeafFormat& format, std::span<const std::byte> /*leaf*/,
                     std::span<std::byte> payload) const override {
    payload[0] = {};
    return format.shape()[0] == 5 ? payload.size() + 1 : 1;
  }

  void decode(const hta::LeafFormat& /*format*/, std::span<const std::byte> /*payload*/,
              std::span<std::byte> /*leaf*/) const override {
    throw std::runtime_error("cannot decode");
  }
};

TEST_CASE("a codec's failure poisons the leaves that need it", "[distributed]") {
  everywhere([](hta::Context& ctx) {
    Vector x(ctx, hta::Tiling<1>::by_size({15}, {10}), {.codec = std::make_shared<Faulty>()});
    count_up(x);
    EXPECT_TASK_ERROR("cannot decode", x.get({1}));
    EXPECT_TASK_ERROR("had room for 39", x.get({11}));
    EXPECT_TASK_ERROR("had room", ctx.wait());
    x = 2.0;
    EXPECT(hta::sum(x).get() == 30);
  });
}

}  // namespace test::composite
