#pragma once

#include <algorithm>
#include <exception>
#include <iterator>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "hta/array/kernels.hpp"
#include "hta/array/reductions.hpp"
#include "hta/io/on_every_rank.hpp"
#include "hta/runtime/statement.hpp"
#include "hta/sparse/sparse_hta.hpp"

namespace hta {

/// An entry of a sparse matrix, at global indices.
template <class T>
struct Triplet {
  index_t row = 0;
  index_t column = 0;
  T value{};

  Triplet() = default;
  Triplet(index_t i, index_t j, const T& number) : row(i), column(j), value(number) {}
};

namespace detail {

/// Tiles of 256 to 65536 along each axis. Their count is a multiple of twelve where that allows,
/// which small numbers of ranks and threads share evenly. A large matrix has more rows of tiles,
/// for many ranks; more columns would mean more partial sums to send.
[[gnu::cold]] inline Tiling<2> default_sparse_tiling(const Index<2>& shape) {
  Index<2> size;
  for (int d = 0; d < 2; ++d) {
    const index_t extent = std::max<index_t>(shape[d], 1);
    const index_t least = d == 0 && extent >= index_t{60} * 2048 ? 60 : 12;
    const index_t count = std::max(round_up(ceil_div(extent, 65536), 12), least);
    size[d] = std::max<index_t>(ceil_div(extent, count), 256);
  }
  return Tiling<2>::by_size(shape, size);
}

/// Unless a grid of ranks is given, ranks get whole rows of tiles while there are enough. They
/// then own the result's leaves too, and no partial sum travels. More ranks share each row, which
/// unlike a square grid keeps as many of them busy if the matrix is banded.
[[gnu::cold]] inline std::shared_ptr<const Layout> sparse_layout(const Context& context,
                                                                 const Tiling<2>& tiling,
                                                                 Options<2> options) {
  constexpr index_t most = SparseTile<char>::max_extent;
  if (tiling.shape()[0] > most || tiling.shape()[1] > most) {
    fail("a sparse matrix has at most ", most, " rows and columns, not ", tiling.shape());
  }
  OwnerRule rule = owner_rule(options.distribution);
  if (rule.grid_dims == 0) {
    const index_t rows = std::clamp<index_t>(tiling.tiles()[0], 1, context.ranks());
    const index_t columns = std::max<index_t>(tiling.tiles()[1], 1);
    rule.grid_dims = 2;
    rule.grid =
        to_point(Index<2>{rows, ceil_div(columns, ceil_div(columns, context.ranks() / rows))});
    options.distribution = Distribution(std::move(rule));
  }
  return make_layout(TilingAccess::axes(tiling), context.ranks(), options);
}

/// Collective and blocking. Runs `job(k)` for each k below `count` on this rank's threads. If any
/// throws, on any rank, all throw a `TaskError`.
[[gnu::cold]] inline void run_assembly(Runtime& runtime, const Layout& layout, std::size_t count,
                                       FunctionRef<void(std::size_t)> job) {
  runtime.require_unfused("assembling a sparse matrix");
  std::vector<std::exception_ptr> failures(count);
  Bindings bindings{runtime, "assemble", layout.hash, kernel_table([&](Frame& frame) {
                      const auto k = frame.take<std::size_t>();
                      try {
                        job(k);
                      } catch (...) {
                        failures[k] = std::current_exception();
                      }
                    })};
  bindings.wait = Bindings::Wait::all;
  submit(bindings, [&](PlanBuilder& plan) {
    for (std::size_t k = 0; k < count; ++k) plan.job(plan.rank(), 0).pass(k);
  });
  try {
    run_on_every_rank(runtime.context(), [&] {
      for (const std::exception_ptr& failure : failures) {
        if (failure) std::rethrow_exception(failure);
      }
    });
  } catch (const Error& error) {
    throw TaskError(error.what());
  }
}

/// Collective and blocking.
template <class Count>
Count sum_over_ranks(Context& context, Count count) {
  HTA<Count, 1> counts(context, Tiling<1>::by_size({context.ranks()}, {1}));
  generate(counts, [count](Index<1>) { return count; });
  return sum(counts).get();
}

/// The matrix whose rows of leaves on this rank are `job(0)`, `job(1)` and so on.
template <class T, class Job>
SparseHTA<T> make_sparse(Runtime& runtime, std::shared_ptr<const Layout> layout, std::size_t count,
                         const Job& job) {
  std::vector<SparseStrip<T>> strips(count);
  run_assembly(runtime, *layout, count, [&](std::size_t k) {
    strips[k].leaves = job(k);
    strips[k].consolidate(runtime.pool());
  });
  const auto store =
      std::make_shared<SparseStore<T>>(runtime, std::move(layout), std::move(strips));
  index_t entries = 0;
  for (const SparseLeaf<T>& leaf : store->leaves()) entries += leaf.tile.entries();
  return {store, sum_over_ranks(runtime.context(), entries)};
}

/// A rank's entries as they come, for any of its leaves.
template <class T>
class LooseEntries {
 public:
  explicit LooseEntries(std::shared_ptr<const Layout> layout) : layout_(std::move(layout)) {}

  const Layout& layout() const { return *layout_; }

  void add(const Triplet<T>& entry) {
    const index_t top = layout_->axes[0].leaf_at(entry.row).begin;
    const index_t left = layout_->axes[1].leaf_at(entry.column).begin;
    strips_[top][left].emplace_back(entry.row - top, entry.column - left, entry.value);
  }

  /// Collective and blocking. It uses up the entries.
  SparseHTA<T> make_matrix(Runtime& runtime) {
    std::vector<std::pair<index_t, Leaves>> jobs;
    for (auto& [top, strip] : strips_) jobs.emplace_back(top, std::move(strip));
    return make_sparse<T>(runtime, layout_, jobs.size(), [&](std::size_t k) {
      std::vector<SparseLeaf<T>> leaves;
      std::size_t freed = 0;
      for (auto& [left, entries] : jobs[k].second) {
        freed += entries.size() * sizeof(TileEntry<T>);
        leaves.push_back({{jobs[k].first, left}, SparseTile<T>(std::move(entries))});
      }
      // The matrix goes to the pool, which cannot use what the entries leave free in the heap.
      if (freed >= std::size_t{1} << 20) trim_heap();
      return leaves;
    });
  }

 private:
  using Leaves = std::map<index_t, std::vector<TileEntry<T>>>;  ///< By their first column.

  std::shared_ptr<const Layout> layout_;
  std::map<index_t, Leaves> strips_;  ///< By their first row.
};

template <class T, class Triplets>
std::vector<TileEntry<T>> local_entries(const Triplets& triplets, const Box<2>& leaf) {
  std::vector<TileEntry<T>> entries;
  entries.reserve(std::size(triplets));
  for (const auto& entry : triplets) {
    if (entry.row < leaf.begin[0] || entry.row >= leaf.end[0] || entry.column < leaf.begin[1] ||
        entry.column >= leaf.end[1]) {
      fail("assemble(): the entry at ", Index<2>{entry.row, entry.column},
           " is outside its tile, from ", leaf.begin, " up to ", leaf.end);
    }
    entries.emplace_back(entry.row - leaf.begin[0], entry.column - leaf.begin[1], entry.value);
  }
  return entries;
}

/// The non-empty leaves of `rank` in one row of leaves.
template <class T, class Entries>
std::vector<SparseLeaf<T>> assemble_row(const Layout& layout, int rank, const Part& rows,
                                        const Entries& entries_of) {
  std::vector<SparseLeaf<T>> leaves;
  const AnyBox strip = any_box(Box<2>{{rows.begin, 0}, {rows.end, layout.shape[1]}});
  layout.for_each_owned(rank, strip, [&](const Point& tile) {
    if (!layout.present(tile)) return;
    const Part span = layout.axes[1].tile(tile[1]);
    for_each_leaf_in(layout.axes[1], {span.begin, span.end}, [&](const Part& columns) {
      const Box<2> leaf{{rows.begin, columns.begin}, {rows.end, columns.end}};
      auto entries = local_entries<T>(entries_of(leaf), leaf);
      if (!entries.empty()) leaves.push_back({leaf.begin, SparseTile<T>(std::move(entries))});
    });
  });
  return leaves;
}

}  // namespace detail

/// The matrix whose entries in each leaf are `entries_of(Box<2> leaf)`, a container of `Triplet`s
/// in any order; entries at one position add. The function is called on the leaf's owner, from
/// several threads, and not for tiles that `options.present` rules out. Collective and blocking.
template <class T, class Entries>
SparseHTA<T> assemble(Context& context, const Tiling<2>& tiling, const Entries& entries_of,
                      const Options<2>& options = {}) {
  static_assert(std::is_invocable_v<const Entries&, Box<2>>,
                "hta: assemble takes a function from a Box<2> to a std::vector of Triplet");
  return detail::as_call(runtime_of(context), "assemble()", [&] {
    const auto layout = detail::sparse_layout(context, tiling, options);
    const int rank = context.rank();
    const detail::List<detail::Part> rows = detail::leaves_of_share(*layout, 0, rank);
    return detail::make_sparse<T>(runtime_of(context), layout, rows.size(), [&](std::size_t k) {
      return detail::assemble_row<T>(*layout, rank, rows[k], entries_of);
    });
  });
}

/// The same in tiles that depend on the shape alone.
template <class T, class Entries>
SparseHTA<T> assemble(Context& context, const Index<2>& shape, const Entries& entries_of,
                      const Options<2>& options = {}) {
  return assemble<T>(context, detail::default_sparse_tiling(shape), entries_of, options);
}

}  // namespace hta
