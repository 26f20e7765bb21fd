#pragma once

#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "hta/io/matrix_market_dense.hpp"
#include "hta/io/matrix_market_reader.hpp"
#include "hta/io/on_every_rank.hpp"
#include "hta/sparse/assemble.hpp"

namespace hta {
namespace detail {

/// Collective. Every rank streams the whole file, and keeps the entries of its own tiles.
template <class T>
SparseHTA<T> read_sparse(Context& context, MatrixMarketReader& reader, const Tiling<2>& tiling,
                         const Options<2>& options) {
  static_assert(!std::is_integral_v<T>,
                "hta: a sparse matrix has floating-point or complex entries");
  using Leaves = std::map<index_t, std::vector<TileEntry<T>>>;  // leaves by their first column
  const auto layout = sparse_layout(context, tiling, options);
  std::map<index_t, Leaves> strips;
  run_on_every_rank(context, [&] {
    reader.for_each<T>([&](index_t row, index_t column, const T& value) {
      if (reader.is_array() && value == T{}) return;
      const Part rows = layout->axes[0].leaf_at(row);
      const Part columns = layout->axes[1].leaf_at(column);
      const Point tile = to_point(Index<2>{rows.tile, columns.tile});
      if (!layout->present(tile)) {
        if (value != T{}) reader.reject("the entry lies in an absent tile");
      } else if (layout->owner(tile) == context.rank()) {
        strips[rows.begin][columns.begin].emplace_back(row - rows.begin, column - columns.begin,
                                                       value);
      }
    });
  });

  std::vector<std::pair<index_t, Leaves>> jobs;
  for (auto& [top, strip] : strips) jobs.emplace_back(top, std::move(strip));
  return make_sparse<T>(runtime_of(context), layout, jobs.size(), [&](std::size_t k) {
    std::vector<SparseLeaf<T>> leaves;
    for (auto& [left, entries] : jobs[k].second) {
      leaves.push_back({{jobs[k].first, left}, SparseTile<T>(std::move(entries))});
    }
    return leaves;
  });
}

}  // namespace detail

/// The matrix in a Matrix Market file, in tiles that depend on its shape alone. Entries at one
/// position add. Collective and blocking.
template <class T>
SparseHTA<T> read_matrix_market(Context& context, const std::string& path,
                                const Options<2>& options = {}) {
  return detail::as_call(runtime_of(context), "read_matrix_market()", [&] {
    auto reader = detail::open_matrix_market(context, path);
    const auto tiling = detail::default_sparse_tiling(reader.shape());
    return detail::read_sparse<T>(context, reader, tiling, options);
  });
}

/// The same in tiles of `size`.
template <class T>
SparseHTA<T> read_matrix_market(Context& context, const std::string& path, const Index<2>& size,
                                const Options<2>& options = {}) {
  return detail::as_call(runtime_of(context), "read_matrix_market()", [&] {
    auto reader = detail::open_matrix_market(context, path);
    return detail::read_sparse<T>(context, reader, Tiling<2>::by_size(reader.shape(), size),
                                  options);
  });
}

/// These two do the same with a file that is open already.
template <class T>
SparseHTA<T> read_matrix_market(MatrixMarketFile& file, const Options<2>& options = {}) {
  return detail::as_call(runtime_of(file), "read_matrix_market()", [&] {
    detail::MatrixMarketReader& reader = reader_of(file);
    return detail::read_sparse<T>(runtime_of(file).context(), reader,
                                  detail::default_sparse_tiling(file.shape()), options);
  });
}

template <class T>
SparseHTA<T> read_matrix_market(MatrixMarketFile& file, const Index<2>& size,
                                const Options<2>& options = {}) {
  return detail::as_call(runtime_of(file), "read_matrix_market()", [&] {
    detail::MatrixMarketReader& reader = reader_of(file);
    return detail::read_sparse<T>(runtime_of(file).context(), reader,
                                  Tiling<2>::by_size(file.shape(), size), options);
  });
}

}  // namespace hta
