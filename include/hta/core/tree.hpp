#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace hta::detail {

/// One node's links in a binomial tree of `size` nodes, whose root is node 0. Buffers, votes and
/// alarms travel along this tree.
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

/// The same in a tree with four children a node. It is for what a few ranks should get at first
/// hand.
class WideTreeNode {
 public:
  static constexpr int arity = 4;

  /// Whether data lies on so few ranks that, without a tree, those would do most of the sending.
  static bool pays(std::int64_t holders, std::int64_t readers) {
    return readers > arity && 2 * holders <= readers;
  }

  WideTreeNode(int node, int size) : node_(node), size_(size) {}

  bool is_root() const { return node_ == 0; }
  int parent() const { return (node_ - 1) / arity; }
  int child(int k) const { return arity * node_ + 1 + k; }
  int children() const {
    return node_ > size_ / arity ? 0 : std::clamp(size_ - child(0), 0, arity);
  }

  int depth() const {
    int above = 0;
    for (int node = node_; node > 0; node = (node - 1) / arity) ++above;
    return above;
  }

 private:
  int node_;
  int size_;
};

}  // namespace hta::detail
