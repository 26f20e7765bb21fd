#pragma once

#include <map>
#include <string>
#include <vector>

#include "hta/runtime/post.hpp"
#include "hta/sparse/pattern.hpp"

// Only a leaf's owner knows where its entries lie, so it tells the owners of x and y.

namespace hta::detail {

/// Collective and blocking. The records of all ranks whose `part` meets this rank's tiles of
/// `vector`.
template <class Record>
std::vector<Record> tell_owners(Runtime& runtime, const std::vector<Record>& records,
                                Interval Record::*part, const Layout& vector) {
  std::map<int, std::vector<const Record*>> by_owner;
  for (const Record& record : records) {
    const index_t last = vector.axes[0].tile_at((record.*part).end - 1);
    for (index_t tile = vector.axes[0].tile_at((record.*part).begin); tile <= last; ++tile) {
      std::vector<const Record*>& list = by_owner[vector.owner(to_point(Index<1>{tile}))];
      if (list.empty() || list.back() != &record) list.push_back(&record);
    }
  }
  std::vector<Letter> letters;
  for (const auto& [owner, list] : by_owner) {
    std::string& text = letters.emplace_back(Letter{owner, {}}).text;
    for (const Record* record : list)
      text.append(reinterpret_cast<const char*>(record), sizeof(Record));
  }
  std::vector<Record> told;
  for (const std::string& text : post(runtime, std::move(letters))) {
    const std::size_t known = told.size();
    told.resize(known + text.size() / sizeof(Record));
    text.copy(reinterpret_cast<char*>(&told[known]), text.size());
  }
  return told;
}

/// What `gather_requests` would hear if every present leaf were full.
[[gnu::cold]] inline SparseRequests assumed_requests(const Layout& matrix, const Layout& x,
                                                     const Layout& y, int rank) {
  std::vector<Part> all[2];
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
