#pragma once

#include <algorithm>
#include <vector>

#include "hta/tensor/loads.hpp"
#include "hta/tensor/product_shape.hpp"

namespace hta::detail {

/// How large the matrices of one multiplication grow. Together with the blocks this fixes every
/// BLAS call and the order of every sum, so it may not depend on the ranks or on memory.
struct JobSize {
  index_t side = 512;    ///< Rows, columns and summed indices; a thin matrix gets side^2 elements.
  index_t depth = 4096;  ///< Summed indices beyond these go to another job, and so in parallel.
};

/// Rows x columns of a product, summed over `chunks` one after another.
struct ProductJob {
  const BlockTuple* batch = nullptr;
  Tuples rows;
  Tuples columns;
  std::vector<Tuples> chunks;
  bool shares_left = false;  ///< It reads the same part of the left operand as the job before.
  double cost = 0;
  int rank = 0;
};

/// Cuts tuples into the fewest groups of about `limit` indices, as evenly as whole tuples allow.
inline std::vector<Tuples> cut_tuples(const Tuples& tuples, index_t limit) {
  const index_t total = total_size(tuples);
  const index_t count = ceil_div(total, limit);
  std::vector<Tuples> groups(count);
  index_t before = 0;
  for (const BlockTuple* tuple : tuples) {
    if (tuple->size > 0) groups[(before + tuple->size / 2) * count / total].push_back(tuple);
    before += tuple->size;
  }
  std::erase_if(groups, [](const Tuples& group) { return group.empty(); });
  return groups;
}

/// In multiply-adds, to which an element that is packed or added to the result counts as 16.
inline double job_cost(const ProductJob& job) {
  constexpr double per_element = 16;
  const auto m = static_cast<double>(total_size(job.rows));
  const auto n = static_cast<double>(total_size(job.columns));
  double k = 0;
  for (const Tuples& chunk : job.chunks) k += static_cast<double>(total_size(chunk));
  return static_cast<double>(job.batch->size) * (m * n * k + per_element * (m * n + (m + n) * k));
}

/// The indices of a typical group of tuples: a side's worth, unless one tuple has more.
inline index_t group_size(const Tuples& tuples, index_t side) {
  index_t size = std::min(total_size(tuples), side);
  for (const BlockTuple* tuple : tuples) size = std::max(size, tuple->size);
  return size;
}

inline void add_jobs(const Sector& sector, const JobSize& size, std::vector<ProductJob>& jobs) {
  const index_t m = group_size(sector.rows, size.side);
  const index_t n = group_size(sector.columns, size.side);
  const index_t k = group_size(sector.summed, size.side);
  if (m == 0 || n == 0 || k == 0) return;
  const auto beside = [&](index_t other) {
    return std::max(size.side * size.side / other, ceil_div(size.side, 8));
  };
  const index_t chunk_size = beside(std::max(m, n));
  const std::vector<Tuples> chunks = cut_tuples(sector.summed, chunk_size);
  const index_t count = std::ssize(chunks);
  const index_t chains = ceil_div(count, std::max<index_t>(size.depth / chunk_size, 1));
  const std::vector<Tuples> column_groups = cut_tuples(sector.columns, beside(std::max(m, k)));
  for (const Tuples& rows : cut_tuples(sector.rows, beside(std::max(n, k)))) {
    for (index_t chain = 0; chain < chains; ++chain) {
      const std::vector<Tuples> part(chunks.begin() + chain * count / chains,
                                     chunks.begin() + (chain + 1) * count / chains);
      for (const Tuples& columns : column_groups) {
        jobs.push_back({sector.batch, rows, columns, part, &columns != column_groups.data()});
        jobs.back().cost = job_cost(jobs.back());
      }
    }
  }
}

/// Gives each job to the rank with the fewest flops so far. A job follows the one before it if
/// they share an operand and the rank has room, so that the operand is packed once.
inline void place_jobs(std::vector<ProductJob>& jobs, int ranks, int first_rank) {
  double fair_share = 0;
  for (const ProductJob& job : jobs) fair_share += job.cost / ranks;
  Loads<double> loads(ranks);
  for (ProductJob& job : jobs) {
    if (!job.shares_left || loads.load() + job.cost / 2 > fair_share) loads.turn_to_least();
    loads.add(job.cost);
    job.rank = (loads.rank() + first_rank) % ranks;
  }
}

}  // namespace hta::detail
