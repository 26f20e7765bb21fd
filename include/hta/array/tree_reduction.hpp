#pragma once

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "hta/array/future.hpp"
#include "hta/runtime/leaf_statement.hpp"

namespace hta::detail {

/// Combines the leaves' values with any associative operation, in one binary tree over the leaves'
/// numbers. A rank combines the subtrees that it has whole, and passes on the rest.
template <class R, class Combine, class PerLeaf>
class TreeReduction final : public Reduction {
 public:
  TreeReduction(const R& init, Combine combine, PerLeaf per_leaf)
      : init_(init), combine_(std::move(combine)), per_leaf_(std::move(per_leaf)) {}

  void prepare(index_t tasks) override { leaves_.assign(tasks, {0, 0, init_}); }

  void run_leaf(const Leaf& leaf) const override {
    leaves_[leaf.index] = {leaf.number, 1, static_cast<R>(per_leaf_(leaf))};
  }

  /// Assumes that the rank's leaves form one subtree.
  std::size_t collected_bytes() const override { return sizeof(Subtree); }

  void collect(Frame& frame, Buffer& out) const override {
    std::vector<Subtree> stack;
    for (const Subtree& leaf : leaves_) push(stack, leaf);
    write(frame, stack, out);
  }

  void merge(Frame& frame, const Buffer& low, const Buffer& high, Buffer& out) const override {
    const Subtree* a = low.as<const Subtree>();
    const Subtree* b = high.as<const Subtree>();
    const Subtree* a_end = a + low.size / sizeof(Subtree);
    const Subtree* b_end = b + high.size / sizeof(Subtree);
    std::vector<Subtree> stack;
    while (a != a_end || b != b_end) {
      push(stack, b == b_end || (a != a_end && a->first < b->first) ? *a++ : *b++);
    }
    write(frame, stack, out);
  }

  void conclude(Frame& frame, const Buffer& all, Buffer& out) const override {
    R value = init_;
    for (std::size_t k = 0; k < all.size / sizeof(Subtree); ++k) {
      value = static_cast<R>(combine_(value, all.as<const Subtree>()[k].value));
    }
    store_value(frame, out, value);
  }

 private:
  /// `count` leaves, a power of two, from a multiple of it.
  struct Subtree {
    index_t first;
    index_t count;
    R value;
  };

  /// Subtrees come in the order of their leaves.
  void push(std::vector<Subtree>& stack, Subtree right) const {
    for (; !stack.empty(); stack.pop_back()) {
      const Subtree& left = stack.back();
      if (left.count != right.count || (left.first ^ right.first) != left.count) break;
      right = {left.first, 2 * left.count, static_cast<R>(combine_(left.value, right.value))};
    }
    stack.push_back(right);
  }

  static void write(Frame& frame, const std::vector<Subtree>& stack, Buffer& out) {
    std::byte* data = frame.allocate(out, stack.size() * sizeof(Subtree));
    if (!stack.empty()) std::memcpy(data, stack.data(), out.size);
  }

  R init_;
  Combine combine_;
  PerLeaf per_leaf_;
  mutable std::vector<Subtree> leaves_;
};

template <class R>
Future<R> start_reduction(LeafStatement&& statement, Reduction* reduction) {
  std::shared_ptr<Runtime> runtime = runtime_of(statement.target).shared_from_this();
  BufferRef buffer = run_reduction(std::move(statement), reduction);
  return Future<R>(Promise{std::move(runtime), std::move(buffer)});
}

template <class R, class Combine, class PerLeaf>
Future<R> reduce_by_tree(LeafStatement statement, const R& init, Combine combine,
                         PerLeaf per_leaf) {
  statement.uniform = false;
  statement.signature = type_hash<PerLeaf>;
  return start_reduction<R>(
      std::move(statement),
      new TreeReduction<R, Combine, PerLeaf>(init, std::move(combine), std::move(per_leaf)));
}

}  // namespace hta::detail
