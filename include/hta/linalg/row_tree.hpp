#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "hta/core/hash.hpp"
#include "hta/linalg/matrix_view.hpp"

namespace hta::detail {

/// The tree over which the leaves of a panel meet, in tournament pivoting and in QR. Its shape
/// follows from their number alone, so the ranks decide only where a node runs.
class RowTree {
 public:
  static constexpr int arity = 4;

  struct Node {
    Interval rows;
    int rank = 0;
    int first_child = 0;
    int children = 0;
  };

  /// There is at least one leaf. The root is a node above them, on the rank of the first.
  [[gnu::noinline]] explicit RowTree(std::vector<Node> leaves)
      : nodes_(std::move(leaves)), leaves_(size()) {
    for (int begin = 0, end = leaves_; begin == 0 || end - begin > 1;
         begin = std::exchange(end, size())) {
      for (int first = begin; first < end; first += arity) {
        const int count = std::min(arity, end - first);
        // With always the first child, owners in a cycle would leave all nodes to a few ranks.
        const auto host = static_cast<int>((mix(first, count) >> 16) % count);
        nodes_.push_back({{nodes_[first].rows.begin, nodes_[first + count - 1].rows.end},
                          nodes_[first + host].rank,
                          first,
                          count});
      }
    }
    nodes_.back().rank = nodes_[0].rank;
  }

  /// Nodes are numbered from the leaves to the root.
  int size() const { return static_cast<int>(nodes_.size()); }
  int leaves() const { return leaves_; }
  int root() const { return size() - 1; }
  const Node& operator[](int k) const { return nodes_[k]; }

  /// Calls `visit(k)` for each node after its children, and as soon after as that allows.
  template <class Visit>
  void for_each_upward(const Visit& visit, int top = -1) const {
    const int k = top < 0 ? root() : top;
    for (int c = 0; c < nodes_[k].children; ++c) for_each_upward(visit, nodes_[k].first_child + c);
    visit(k);
  }

 private:
  std::vector<Node> nodes_;
  int leaves_;
};

/// Of a panel within one column of leaves.
inline RowTree tree_of_leaves(const MatrixView& panel) {
  std::vector<RowTree::Node> leaves;
  const index_t column = panel.first_tile(1);
  for (const Part& leaf : panel.leaves(0))
    leaves.push_back({{leaf.begin, leaf.end}, panel.owner(leaf.tile, column)});
  return RowTree(std::move(leaves));
}

}  // namespace hta::detail
