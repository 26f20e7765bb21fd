#pragma once

#include <catch2/catch.hpp>
#include <cstdint>
#include <hta/sparse/tile_product.hpp>
#include <limits>
#include <map>
#include <random>
#include <utility>
#include <vector>

#include "fixtures.hpp"

namespace sparse_test {

using hta::detail::SparseTile;
using hta::detail::TileEntry;

/// Unsorted, with repeats and one long row. Small integers, so that every order of sums is exact.
template <class T>
std::vector<TileEntry<T>> random_entries(int rows, int columns, int count) {
  std::mt19937 random(rows + columns);
  const auto below = [&](int bound) { return static_cast<std::int32_t>(random() % bound); };
  std::vector<TileEntry<T>> entries;
  for (int k = 0; k < count; ++k) {
    entries.push_back({k % 9 == 0 ? rows / 2 : below(rows), below(columns), small<T>(below(99))});
  }
  return entries;
}

template <class T, int Lanes>
void check_tile_product(int rows, int columns, int count) {
  const auto entries = random_entries<T>(rows, columns, count);
  std::vector<T> x(columns);
  for (int j = 0; j < columns; ++j) x[j] = small<T>(j);
  std::vector<T> expected(rows, T{1});
  std::vector<T> y = expected;
  for (const auto& entry : entries) expected[entry.row] += entry.value * x[entry.column];

  const SparseTile<T> tile(entries);
  const auto corner = tile.bounds().begin;
  hta::detail::add_tile_product<T, Lanes>(tile, &x[corner[1]], &y[corner[0]]);
  CAPTURE(rows, columns, count, Lanes);
  CHECK((y == expected));
}

TEST_CASE("a tile's product matches a plain loop at every vector width") {
  const auto [rows, columns, count] = GENERATE(table<int, int, int>(
      {{1, 1, 3}, {7, 5, 20}, {100, 90, 1500}, {60, 9000, 3000}, {70000, 140000, 2000}}));
  check_tile_product<double, 1>(rows, columns, count);
  check_tile_product<double, 2>(rows, columns, count);
  check_tile_product<double, 4>(rows, columns, count);
  check_tile_product<double, 8>(rows, columns, count);
  check_tile_product<float, 8>(rows, columns, count);
  check_tile_product<Complex, 1>(rows, columns, count);
}

TEST_CASE("a tile gives back each position once, with its repeats added") {
  const auto [rows, columns] = GENERATE(table<int, int>({{40, 30}, {60, 9000}, {70000, 140000}}));
  const auto entries = random_entries<double>(rows, columns, 3000);
  std::map<std::pair<index_t, index_t>, double> expected;
  for (const auto& entry : entries) expected[{entry.row, entry.column}] += entry.value;

  const SparseTile<double> tile(entries);
  decltype(expected) found;
  tile.for_each([&](index_t row, index_t column, double value) { found[{row, column}] = value; });
  CHECK(tile.entries() == std::ssize(expected));
  CHECK((found == expected));
}

TEST_CASE("an infinite element reaches only the rows that store its column") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<TileEntry<double>> entries{{0, 0, 1}};
  for (int row = 0; row < 20; ++row) entries.push_back({row, 1, 2});
  const std::vector<double> x{infinity, 3};
  std::vector<double> y(20);
  hta::detail::add_tile_product(SparseTile<double>(entries), x.data(), y.data());
  std::vector<double> expected(20, 6);
  expected[0] = infinity;
  CHECK(y == expected);
}

}  // namespace sparse_test
