#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "hta/core/bytes.hpp"
#include "hta/core/tree.hpp"
#include "hta/runtime/blocking.hpp"
#include "hta/runtime/runtime.hpp"
#include "hta/sparse/pattern.hpp"
#include "hta/tasks/task.hpp"

// Only a leaf's owner knows where its entries lie, so it tells the owners of x and y.

namespace hta::detail {

/// Collective and blocking. The items that all ranks address to this one.
template <class Item>
std::vector<Item> exchange_items(Runtime& runtime,
                                 const std::map<int, std::vector<const Item*>>& by_rank) {
  std::map<int, std::string> items;
  for (const auto& [rank, list] : by_rank) {
    for (const Item* item : list) append_record(items[rank], *item);
  }
  std::vector<Item> told;
  for (const std::string& text : all_to_all(runtime, std::move(items)))
    for_each_record<Item>(text, [&](const Item& item) { told.push_back(item); });
  return told;
}

/// Collective and blocking. The items of all ranks whose `part` meets this rank's tiles of
/// `vector`.
template <class Item>
std::vector<Item> tell_owners(Runtime& runtime, const std::vector<Item>& own, Interval Item::*part,
                              const Layout& vector) {
  std::map<int, std::vector<const Item*>> by_owner;
  for (const Item& item : own) {
    const index_t last = vector.axes[0].tile_at((item.*part).end - 1);
    for (index_t tile = vector.axes[0].tile_at((item.*part).begin); tile <= last; ++tile) {
      std::vector<const Item*>& list = by_owner[vector.owner(to_point(Index<1>{tile}))];
      if (list.empty() || list.back() != &item) list.push_back(&item);
    }
  }
  return exchange_items(runtime, by_owner);
}

/// Collective and blocking. The owner of the first element of a piece tells its readers of each
/// other, if they are too many to be sent it directly.
[[gnu::cold]] inline std::vector<SparseNeed> introduce_readers(Runtime& runtime,
                                                               const std::vector<SparseNeed>& needs,
                                                               const Layout& x) {
  PieceReaders readers;
  add_readers(needs, readers);
  std::map<int, std::vector<const SparseNeed*>> by_reader;
  for (const SparseNeed& need : needs) {
    const RankGroup& group = readers[{need.columns.begin, need.columns.end}];
    const bool first = x.owner(x.tile_at(to_point(Index<1>{need.columns.begin}))) == runtime.rank();
    for (int k = 0; first && group.size() > WideTreeNode::arity && k < group.size(); ++k)
      by_reader[group[k]].push_back(&need);
  }
  return exchange_items(runtime, by_reader);
}

/// What `gather_requests` would hear if every present leaf were full.
[[gnu::cold]] inline SparseRequests assumed_requests(const Layout& matrix, const Layout& x,
                                                     const Layout& y, int rank) {
  List<Part> all[2];
  for (int d = 0; d < 2; ++d) {
    for_each_leaf_in(matrix.axes[d], {0, matrix.shape[d]},
                     [&](const Part& leaf) { all[d].push_back(leaf); });
  }
  return {needs_of(full_leaves(matrix, all[0], leaves_beside(matrix.axes[1], x, rank)), matrix),
          partial_sums(full_leaves(matrix, leaves_beside(matrix.axes[0], y, rank), all[1]), matrix),
          needs_of(full_leaves(matrix, all[0], leaves_of_share(matrix, 1, rank)), matrix)};
}

/// Collective and blocking. `leaves` are this rank's.
[[gnu::cold]] inline SparseRequests gather_requests(Runtime& runtime,
                                                    const std::vector<LeafBounds>& leaves,
                                                    const Layout& matrix, const Layout& x,
                                                    const Layout& y) {
  SparseRequests requests{tell_owners(runtime, needs_of(leaves, matrix), &SparseNeed::columns, x),
                          tell_owners(runtime, partial_sums(leaves, matrix), &PartialSum::rows, y)};
  if (runtime.ranks() > WideTreeNode::arity)
    requests.alike = introduce_readers(runtime, requests.needs, x);
  return runtime.dry() ? assumed_requests(matrix, x, y, runtime.rank()) : requests;
}

}  // namespace hta::detail
