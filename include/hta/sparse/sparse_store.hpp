#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "hta/layout/layout.hpp"
#include "hta/sparse/requests.hpp"
#include "hta/sparse/sparse_plan.hpp"
#include "hta/sparse/sparse_tile.hpp"

namespace hta::detail {

template <class T>
struct SparseLeaf {
  Index<2> origin;
  SparseTile<T> tile;

  /// Of its entries, in the matrix's indices.
  Interval bounds(int d) const {
    return {origin[d] + tile.bounds().begin[d], origin[d] + tile.bounds().end[d]};
  }
};

/// This rank's non-empty leaves in one row of leaves, from left to right.
template <class T>
struct SparseStrip {
  std::vector<SparseLeaf<T>> leaves;
  Allocation memory;

  /// Moves the tiles' arrays into one block, which gets huge pages if it is large.
  void consolidate(Pool& pool) {
    index_t bytes = 0;
    for (const SparseLeaf<T>& leaf : leaves) bytes += leaf.tile.bytes();
    memory = pool.allocate(bytes);
    std::byte* next = memory.data();
    for (SparseLeaf<T>& leaf : leaves) {
      leaf.tile.relocate(next);
      next += leaf.tile.bytes();
    }
  }
};

/// One rank's part of a sparse matrix: the leaves that it owns, and nothing of the others.
/// The entries never change, so tasks read them without dependences.
template <class T>
class SparseStore {
 public:
  /// `strips` are in order from the top.
  SparseStore(Runtime& runtime, std::shared_ptr<const Layout> layout,
              std::vector<SparseStrip<T>> strips)
      : runtime_(runtime.shared_from_this()),
        layout_(std::move(layout)),
        id_(mix(layout_->hash, runtime.position().statement)) {
    for (SparseStrip<T>& strip : strips) {
      for (SparseLeaf<T>& leaf : strip.leaves) leaves_.push_back(std::move(leaf));
      memory_.push_back(std::move(strip.memory));
    }
  }

  Runtime& runtime() const { return *runtime_; }
  const Layout& layout() const { return *layout_; }
  const std::shared_ptr<const Layout>& shared_layout() const { return layout_; }
  const std::vector<SparseLeaf<T>>& leaves() const { return leaves_; }
  /// The same on all ranks.
  std::uint64_t id() const { return id_; }

  /// This rank's leaf that starts at `origin`; null if it is empty.
  const SparseLeaf<T>* find(const Index<2>& origin) const {
    const auto at = std::partition_point(leaves_.begin(), leaves_.end(), [&](const auto& leaf) {
      return std::pair(leaf.origin[0], leaf.origin[1]) < std::pair(origin[0], origin[1]);
    });
    return at != leaves_.end() && at->origin == origin ? &*at : nullptr;
  }

  /// For y = matrix * x; null if no plan can write such a y. Collective, and blocking unless the
  /// layouts are those of a recent call.
  std::shared_ptr<const SparsePlan> plan(const Layout& x, const Layout& y) const {
    if (!y.exists.empty()) return nullptr;
    PlanCache& cache = runtime_->plans();
    PlanKey key = PlanKey("sparse pattern").add(id_).add(x.placement).add(y.placement);
    if (auto known = cache.find<SparsePlan>(key)) return known;
    if (!SparsePlan::can_write(*layout_, y)) return nullptr;
    const std::vector<LeafBounds> own = bounds();
    auto made = std::make_shared<SparsePlan>(own, gather_requests(*runtime_, own, *layout_, x, y),
                                             *layout_, y, runtime_->rank());
    cache.keep_agreed(key, made);
    return made;
  }

 private:
  std::vector<LeafBounds> bounds() const {
    const int rank = runtime_->rank();
    std::vector<LeafBounds> own;
    if (runtime_->dry()) {
      own = full_leaves(*layout_, leaves_of_share(*layout_, 0, rank),
                        leaves_of_share(*layout_, 1, rank));
      std::erase_if(own, [&](const LeafBounds& leaf) { return leaf.owner != rank; });
    }
    for (const SparseLeaf<T>& leaf : leaves_) own.push_back({leaf.bounds(0), leaf.bounds(1), rank});
    return own;
  }

  std::shared_ptr<Runtime> runtime_;
  std::shared_ptr<const Layout> layout_;
  std::vector<Allocation> memory_;
  std::vector<SparseLeaf<T>> leaves_;
  std::uint64_t id_;
};

}  // namespace hta::detail
