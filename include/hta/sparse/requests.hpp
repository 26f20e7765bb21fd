#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "hta/runtime/blocking.hpp"
#include "hta/runtime/runtime.hpp"
#include "hta/sparse/pattern.hpp"
#include "hta/tasks/task.hpp"

// Only a leaf's owner knows where its entries lie, so it tells the owners of x and y.

namespace hta::detail {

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
  std::vector<Addressed> items;
  for (const auto& [owner, list] : by_owner) {
    std::string& text = items.emplace_back(Addressed{owner, {}}).bytes;
    for (const Item* item : list) text.append(reinterpret_cast<const char*>(item), sizeof(Item));
  }
  std::vector<Item> told;
  for (const std::string& text : all_to_all(runtime, std::move(items))) {
    const std::size_t known = told.size();
    told.resize(known + text.size() / sizeof(Item));
    text.copy(reinterpret_cast<char*>(&told[known]), text.size());
  }
  return told;
}

/// What `gather_requests` would hear if every present leaf were full.
[[gnu::cold]] inline SparseRequests assumed_requests(const Layout& matrix, const Layout& x,
                                                     const Layout& y, int rank) {
  List<Part> all[2];
  for (int d = 0; d < 2; ++d) {
    for_each_leaf_in(matrix.axes[d], {0, matrix.shape[d]},
                     [&](const Part& leaf) { all[d].push_back(leaf); });
  }
  return {
      needs_of(full_leaves(matrix, all[0], leaves_beside(matrix.axes[1], x, rank)), matrix),
      partial_sums(full_leaves(matrix, leaves_beside(matrix.axes[0], y, rank), all[1]), matrix)};
}

/// Collective and blocking. `leaves` are this rank's.
[[gnu::cold]] inline SparseRequests gather_requests(Runtime& runtime,
                                                    const std::vector<LeafBounds>& leaves,
                                                    const Layout& matrix, const Layout& x,
                                                    const Layout& y) {
  SparseRequests requests{tell_owners(runtime, needs_of(leaves, matrix), &SparseNeed::columns, x),
                          tell_owners(runtime, partial_sums(leaves, matrix), &PartialSum::rows, y)};
  return runtime.dry() ? assumed_requests(matrix, x, y, runtime.rank()) : requests;
}

}  // namespace hta::detail
