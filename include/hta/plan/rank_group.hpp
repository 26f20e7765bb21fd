#pragma once

#include <algorithm>

#include "hta/core/linkage.hpp"
#include "hta/core/list.hpp"

namespace hta::detail {

/// Ranks in increasing order. While they are evenly spaced they take no memory.
class RankGroup {
 public:
  RankGroup() = default;
  explicit RankGroup(int first, int count = 1, int step = 1)
      : first_(first), count_(count), step_(step) {}

  int size() const { return count_; }
  bool empty() const { return count_ == 0; }
  int operator[](int k) const { return first_ + (offsets_.empty() ? k * step_ : offsets_[k]); }

  /// How many are below `rank`.
  HTA_ONCE int position(int rank) const {
    if (offsets_.empty()) return std::clamp((rank - first_ + step_ - 1) / step_, 0, count_);
    return static_cast<int>(std::lower_bound(offsets_.begin(), offsets_.end(), rank - first_) -
                            offsets_.begin());
  }

  bool contains(int rank) const {
    const int at = position(rank);
    return at < count_ && (*this)[at] == rank;
  }

  bool is_only(int rank) const { return count_ == 1 && first_ == rank; }

  HTA_ONCE void add(int rank) {
    if (contains(rank)) return;
    if (count_ == 0) first_ = rank;
    if (count_ == 1) {
      step_ = std::max(rank - first_, first_ - rank);
      first_ = std::min(first_, rank);
    } else if (count_ > 1 && (!offsets_.empty() || rank != (*this)[count_])) {
      for (auto k = static_cast<int>(offsets_.size()); k < count_; ++k)
        offsets_.push_back(k * step_);
      offsets_.insert(position(rank), rank - first_);
    }
    ++count_;
  }

  /// Adds the same to all.
  void shift(int distance) { first_ += distance; }

 private:
  int first_ = 0;
  int count_ = 0;
  int step_ = 1;
  List<int> offsets_;  ///< From `first_`, if they are uneven.
};

/// Numbers the nodes of a broadcast's tree: the root is 0, and the other readers follow it round.
class Ring {
 public:
  Ring(const RankGroup& readers, int root)
      : readers_(readers),
        root_(root),
        start_(readers.position(root)),
        outside_(readers.contains(root) ? 0 : 1) {}

  int size() const { return readers_.size() + outside_; }

  int rank_of(int node) const {
    return node == 0 ? root_ : readers_[(start_ + node - outside_) % readers_.size()];
  }

  /// Negative for a rank that is not in the ring.
  int node_of(int rank) const {
    if (rank == root_) return 0;
    if (!readers_.contains(rank)) return -1;
    return (readers_.position(rank) - start_ + readers_.size()) % readers_.size() + outside_;
  }

 private:
  const RankGroup& readers_;
  int root_;
  int start_;
  int outside_;  ///< 1 if the root is no reader.
};

}  // namespace hta::detail
