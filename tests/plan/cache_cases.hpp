#pragma once

#include <memory>
#include <set>
#include <vector>

#include "hta/runtime/plan_cache.hpp"
#include "plan/plans.hpp"

namespace test::plans {

TEST_CASE("views that differ have different keys, and arrays that are alike have one") {
  const auto key_of = [](const Selection& view) { return view.form().hash(); };
  const auto array = [](const hta::Options<2>& options, index_t element = 8) {
    return whole_of(std::make_shared<Geometry>(tiled<2>({8, 8}, {4, 4}, 2, options), 0, element));
  };
  CHECK(key_of(array({})) == key_of(array({})));
  Views views{array({}),
              array({}, 4),
              array({.distribution = hta::cyclic()}),
              array({.order = hta::column_major}),
              array({.overlap = 1}),
              array({.overlap = 1, .boundary = hta::mirror}),
              array({.present = [](hta::Index<2> tile) { return tile[0] == 0; }})};
  for (index_t k = 1; k < 4; ++k) {
    views.emplace_back(array({})).edit().narrow(0, k, 2);
    views.emplace_back(array({})).edit().narrow(1, 0, 2, k);
    views.emplace_back(array({})).edit().pick(0, {{0, 2, k}, {0, 2, 0}, {0, 2, 6}});
  }
  views.emplace_back(array({})).edit().permute({1, 0, 2, 3, 4, 5});
  std::set<std::uint64_t> keys;
  for (const Selection& view : views) keys.insert(key_of(view));
  CHECK(keys.size() == views.size());
}

TEST_CASE("small layouts that differ have different hashes") {
  std::set<std::uint64_t> hashes;
  std::size_t layouts = 0;
  for (index_t tiles = 1; tiles <= 4; ++tiles) {
    for (int options = 0; options < 8 << tiles; ++options) {
      const auto present = [&](hta::Index<1> tile) { return (options >> (3 + tile[0]) & 1) != 0; };
      const hta::Options<1> chosen{
          .distribution =
              (options & 1) != 0 ? hta::mapped([](hta::Index<1>) { return 0; }) : hta::block(),
          .order = (options & 2) != 0 ? hta::column_major : hta::row_major,
          .overlap = options >> 2 & 1,
          .present = present};
      hashes.insert(tiled<1>({tiles}, {1}, 1, chosen)->hash);
      ++layouts;
    }
  }
  CHECK(hashes.size() == layouts);
}

TEST_CASE("the cache is bounded, and keeps what is in use and what the ranks agreed on") {
  PlanCache cache;
  const auto kept = [&](int number) { return cache.find<int>(PlanKey("test").add(number)); };
  cache.keep_agreed(PlanKey("test").add(-1), std::make_shared<int>(-1));
  for (const std::size_t bytes : {std::size_t{10}, std::size_t{1} << 20}) {
    const int first = static_cast<int>(bytes) * 1000;
    for (int number = first; number < first + 5000; ++number) {
      CHECK(cache.keep(PlanKey("test").add(number), std::make_shared<int>(number), bytes, 0));
      REQUIRE(kept(first));
      REQUIRE(cache.bytes() <= std::size_t{32} << 20);
    }

    CHECK(!kept(first + 100));
    CHECK(*kept(first + 4999) == first + 4999);
  }
  CHECK(!cache.keep(PlanKey("large"), std::make_shared<int>(0), std::size_t{20} << 20, 0));
  CHECK(*kept(-1) == -1);
  cache.drop_agreed();
  CHECK(!kept(-1));
}

TEST_CASE("a loop is planned only in its first steps, across swaps and temporaries") {
  hta::Context ctx(hta::serial_executor());
  hta::HTA<double, 2> U(ctx, hta::Tiling<2>::by_size({12, 12}, {4, 4}), {.overlap = 1});
  auto V = like(U);
  const auto step = [&] {
    V = hta::neighbor(U, {1, 0}) + hta::eval(transpose(U)) + 1.0;
    swap(U, V);
    return hta::sum(U).get();
  };
  const PlanCache& cache = runtime_of(ctx).plans();
  CHECK(step() == 144);
  CHECK(cache.bytes() == 0);
  step();
  const std::size_t settled = cache.bytes();
  CHECK(settled > 0);
  for (int k = 0; k < 5; ++k) step();
  for (index_t k = 0; k < 12; ++k) V.slice(k, hta::all) = 0.0;
  CHECK(cache.bytes() == settled);
}

}  // namespace test::plans
