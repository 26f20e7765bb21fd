#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <hta/sparse.hpp>
#include <random>
#include <utility>
#include <vector>

#include "npb/cg/classes.hpp"
#include "npb/cg/matrix.hpp"

namespace bench {

using hta::index_t;
using Triplets = std::vector<hta::Triplet<double>>;

/// Compressed sparse rows with 32-bit indices and sorted columns.
struct Csr {
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<double> values;

  int size() const { return static_cast<int>(starts.size()) - 1; }

  void add_row(Triplets row) {
    std::sort(row.begin(), row.end(), [](auto& a, auto& b) { return a.column < b.column; });
    for (std::size_t k = 0; k < row.size(); ++k) {
      if (k == 0 || row[k].column != row[k - 1].column) {
        columns.push_back(static_cast<int>(row[k].column));
        values.push_back(0);
      }
      values.back() += row[k].value;
    }
    starts.push_back(static_cast<int>(columns.size()));
  }

  Triplets operator()(hta::Box<2> tile) const {
    Triplets entries;
    for (index_t i = tile.begin[0]; i < tile.end[0]; ++i) {
      const auto end = columns.begin() + starts[i + 1];
      auto at = std::lower_bound(columns.begin() + starts[i], end, tile.begin[1]);
      for (; at != end && *at < tile.end[1]; ++at) {
        entries.push_back({i, *at, values[at - columns.begin()]});
      }
    }
    return entries;
  }
};

/// NAS CG's class B: 75,000 rows of about 180 scattered entries.
inline Csr npb_matrix() {
  const cg::Class& problem = cg::classes.at("B");
  hta::Context alone(hta::serial_executor());
  const cg::MatrixParts parts(alone, problem);
  std::vector<Triplets> rows(problem.n);
  for (index_t k = 0; k < parts.count(); ++k) {
    for (const auto& entry : parts(k)) rows[entry.row].push_back(entry);
  }
  Csr matrix;
  for (Triplets& row : rows) matrix.add_row(std::move(row));
  return matrix;
}

/// The seven-point Laplacian on 128^3 points.
inline Csr laplacian_matrix() {
  constexpr index_t side = 128;
  Csr matrix;
  for (index_t i = 0; i < side * side * side; ++i) {
    Triplets row{{i, i, 6}};
    for (const index_t stride : {index_t{1}, side, side * side}) {
      if (i / stride % side > 0) row.push_back({i, i - stride, -1});
      if (i / stride % side < side - 1) row.push_back({i, i + stride, -1});
    }
    matrix.add_row(row);
  }
  return matrix;
}

/// 2^20 rows of 2 to 100,000 entries, with Pareto lengths. Column popularity follows a power law
/// too, and the popular columns are scattered.
inline Csr power_law_matrix() {
  constexpr index_t n = index_t{1} << 20;
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform;
  Csr matrix;
  for (index_t i = 0; i < n; ++i) {
    const double length = std::min(2 / std::pow(1 - uniform(random), 1 / 1.2), 1e5);
    Triplets row(static_cast<std::size_t>(length));
    for (auto& entry : row) {
      const auto popularity = static_cast<index_t>(n * std::pow(uniform(random), 3));
      entry = {i, popularity * 2654435761 % n, uniform(random)};
    }
    matrix.add_row(row);
  }
  return matrix;
}

}  // namespace bench
