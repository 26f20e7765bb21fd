#pragma once

#include <hta/distributed.hpp>
#include <random>
#include <utility>

#include "helpers.hpp"

namespace fft_test {

using Tiling3 = hta::Tiling<3>;

TEST_CASE("thin shapes and a single tile transform on any number of ranks", "[distributed]") {
  for (const hta::Index<3>& shape : {hta::Index<3>{8, 1, 1}, {1, 8, 1}, {5, 3, 1}, {1, 1, 1}}) {
    const auto tiling = Tiling3::by_size(shape, {2, 2, 2});
    check_layouts(tiling, tiling, {0, 1, 2});
    const std::vector<Exact> x = reference::noise(hta::detail::volume(shape));
    test::on_ranks(4, [&](hta::Context& ctx) {
      hta::HTA<Complex, 3> X(ctx, tiling);
      fill(X, x);
      EXPECT(reference::agrees(hta::gather(hta::fft(X)),
                               reference::transform(x, shape, {0, 1, 2}, -1), 15));
    });
  }
  const auto one_tile = hta::Tiling<2>::by_size({4, 4}, {4, 4});
  check_layouts(one_tile, one_tile, {0, 1});
}

TEST_CASE("slabs and pencils transform, also on more ranks than planes", "[distributed]") {
  const hta::Index<3> shape{26, 6, 20};
  const auto z_slabs = Tiling3::by_count(shape, {6, 1, 1}).split({2, 6, 20});
  const auto y_slabs = Tiling3::by_count(shape, {1, 6, 1});
  check_layouts(z_slabs, z_slabs, {0, 1, 2});
  check_layouts(z_slabs, y_slabs, {0, 1, 2});
  check_layouts(y_slabs, z_slabs, {0, 1, 2});
  const hta::Index<3> flat{2, 9, 35};
  check_layouts(Tiling3::by_count(flat, {2, 3, 1}), Tiling3::by_count(flat, {1, 2, 3}), {0, 1, 2});
  check_layouts(Tiling3::by_count(flat, {1, 2, 3}), Tiling3::by_count(flat, {2, 3, 1}), {0, 1, 2});
}

TEST_CASE("strides that crowd the cache go through a buffer", "[distributed]") {
  const auto dense = Tiling3::by_count({40, 1, 128}, {1, 1, 1});
  check_layouts(dense, dense, {0});
}

TEST_CASE("one and six dimensions transform", "[distributed]") {
  const auto line = hta::Tiling<1>::by_cuts({67}, {{3, 40}});
  check_layouts(line, line, {0}, {.distribution = hta::cyclic()});
  const auto six = hta::Tiling<6>::by_size({2, 3, 2, 5, 1, 4}, {1, 2, 2, 3, 1, 4});
  check_layouts(six, six, {5, 0, 3, 1});
}

TEST_CASE("random tilings, orders, owners and axes match the definition", "[distributed]") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const auto up_to = [&](index_t most) { return 1 + static_cast<index_t>(random() % most); };
    const hta::Index<3> shape{up_to(9), up_to(9), up_to(24)};
    const auto tiling = [&] {
      const auto top = Tiling3::by_count(shape, {up_to(3), up_to(3), up_to(3)});
      return up_to(2) == 1 ? top : top.split({up_to(5), up_to(5), up_to(16)});
    };
    const auto options = [&] {
      hta::Options<3> chosen{.order = up_to(3) == 1 ? hta::column_major : hta::row_major,
                             .overlap = up_to(4) / 4};
      const index_t kind = up_to(3);
      if (kind == 1) chosen.distribution = hta::cyclic();
      if (kind == 2) chosen.distribution = hta::mapped([](hta::Index<3>) { return 0; });
      return chosen;
    };
    std::vector<index_t> axes;
    for (index_t d = 0; d < 3; ++d) {
      if (up_to(4) > 1) axes.push_back(d);
    }
    const Tiling3 from = tiling();
    const Tiling3 to = tiling();
    const hta::Options<3> from_options = options();
    check_layouts(from, to, axes, from_options, options());
  }
}

TEST_CASE("slabs cut across different axes exchange their data once", "[distributed]") {
  test::on_ranks(2, [](hta::Context& ctx) {
    const hta::Index<3> shape{16, 16, 24};
    hta::HTA<Complex, 3> X(ctx, Tiling3::by_count(shape, {2, 1, 1}).split({1, 16, 24}));
    hta::HTA<Complex, 3> Y(ctx, Tiling3::by_count(shape, {1, 2, 1}).split({16, 1, 24}));
    const auto before = ctx.stats();
    Y = hta::fft(X);
    EXPECT(ctx.stats().messages_sent - before.messages_sent == 1);
    ctx.wait();
    const std::size_t quarter = 16 * 16 * 24 * sizeof(Complex) / 4;
    EXPECT(ctx.stats().bytes_sent - before.bytes_sent >= quarter);
    EXPECT(ctx.stats().bytes_sent - before.bytes_sent < quarter + 2048);
  });
}

TEST_CASE("pencils move twice, within the rows and the columns of a grid of ranks") {
  const hta::Index<3> shape{256, 256, 256};
  constexpr std::size_t share = std::size_t{256} * 256 * 256 * sizeof(Complex) / 1024;
  for (const int rank : {0, 700}) {
    hta::Context ctx(hta::dry_run_executor(rank, 1024));
    const hta::HTA<Complex, 3> V(ctx, Tiling3::by_count(shape, {32, 32, 1}));
    hta::HTA<Complex, 3> X(ctx, Tiling3::by_count(shape, {1, 32, 32}));
    X = hta::ifft(V, {0, 1, 2}, [](hta::Index<3> k) { return k[0]; });
    CHECK(ctx.stats().messages_sent == 2 * 31);
    CHECK(ctx.stats().bytes_sent >= 2 * share * 31 / 32);
    CHECK(ctx.stats().bytes_sent <= 2 * share);
  }
}

TEST_CASE("a dry run counts what a real one does", "[distributed]") {
  const auto costs = [](hta::Context& ctx) {
    const hta::Index<3> shape{12, 10, 32};
    hta::HTA<Complex, 3> X(ctx, Tiling3::by_count(shape, {3, 2, 1}));
    hta::HTA<Complex, 3> Y(ctx, Tiling3::by_count(shape, {1, 3, 2}));
    Y = hta::fft(X);
    X = hta::ifft(X);
    return std::pair{ctx.stats().tasks, ctx.stats().messages_sent};
  };
  for (const int ranks : {2, 3, 6}) {
    test::on_ranks(ranks, [&](hta::Context& ctx) {
      hta::Context dry(hta::dry_run_executor(ctx.rank(), ranks));
      EXPECT(costs(dry) == costs(ctx));
    });
  }
}

}  // namespace fft_test
