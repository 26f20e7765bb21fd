#pragma once

#include <bit>

namespace hta::detail {

/// One node's links in a binomial tree of `size` nodes, whose root is node 0. Broadcasts, votes and
/// alarms all travel along this tree.
class TreeNode {
 public:
  TreeNode(int node, int size) : node_(node), size_(size) {}

  bool is_root() const { return node_ == 0; }
  int parent() const { return node_ & (node_ - 1); }

  /// Child k is the root of up to 2^k nodes, which follow those of the children before it.
  int child(int k) const { return node_ + (1 << k); }
  int children() const {
    const int fitting = static_cast<int>(std::bit_width(static_cast<unsigned>(size_ - 1 - node_)));
    const int below = std::countr_zero(static_cast<unsigned>(node_));
    return fitting < below ? fitting : below;
  }

 private:
  int node_;
  int size_;
};

}  // namespace hta::detail
