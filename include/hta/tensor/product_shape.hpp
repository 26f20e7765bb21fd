#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "hta/tensor/labelled.hpp"

namespace hta::detail {

/// One block for each label of a side.
struct BlockTuple {
  AxisValues blocks{};
  AxisValues extents{};
  unsigned increasing = 0;  ///< Bit d: labels d - 1 and d are of one set and share a block.
  unsigned diagonal = 0;    ///< Bit d: they are symmetric and equal, and label d has extent 1.
  index_t size = 1;         ///< The index combinations, counting only such ones there.
  int twin_order = 0;       ///< The sign of (the tuple with its spins flipped) - (the tuple).
};

/// Labels that act as one index of a matrix. Those of an antisymmetric set or a symmetric pair are
/// neighbours, and take only increasing values: the other orders follow. The diagonal of a pair is
/// a tuple of its own, which counts a half in each of the two orders.
class IndexSide {
 public:
  /// Labels have a symmetry if they have it in each of `holders`. Without `packs`, none do.
  IndexSide(std::string_view labels, const Factors& holders, bool packs) {
    for (const char first : labels) {
      if (has(labels_, first)) continue;
      std::vector<int> set{static_cast<int>(labels_.size())};
      labels_ += first;
      int sign = 0;
      for (const char label : labels_not_in(packs ? labels : "", labels_)) {
        const int common = common_sign(holders, first, label);
        if (common == 0 || sign > 0) continue;
        sign = common;
        set.push_back(static_cast<int>(labels_.size()));
        labels_ += label;
      }
      (sign > 0 ? pairs_ : sets_).push_back(set);
    }
    spaces_ = spaces_of(labels_, holders);
    for_each_block(spaces_, [&](const AxisValues& blocks) { add_tuples(blocks); });
  }

  const std::string& labels() const { return labels_; }
  /// The antisymmetric ones, and each label that has no symmetry.
  const AxisSets& sets() const { return sets_; }
  const AxisSets& pairs() const { return pairs_; }
  /// The orders of the labels that a packed index stands for.
  std::vector<Symmetry> orders() const { return signed_permutations(sets_, pairs_); }
  const std::vector<BlockTuple>& tuples() const { return tuples_; }

  /// Sets each tuple's `twin_order`, for spaces that have twins. Returns the share of the indices
  /// that are twins of earlier ones.
  double find_twins() {
    std::vector<std::vector<int>> twins(spaces_.size());
    std::transform(spaces_.begin(), spaces_.end(), twins.begin(), spin_twins);
    index_t later = 0;
    index_t total = 1;
    for (BlockTuple& tuple : tuples_) {
      AxisValues twin{};
      for (std::size_t d = 0; d < twins.size(); ++d) twin[d] = twins[d][tuple.blocks[d]];
      twin = sorted(twin);
      tuple.twin_order = int{twin > tuple.blocks} - int{twin < tuple.blocks};
      later += tuple.twin_order < 0 ? tuple.size : 0;
      total += tuple.size;
    }
    return static_cast<double>(later) / static_cast<double>(total);
  }

 private:
  static int common_sign(const Factors& holders, char first, char second) {
    const int sign = exchange_sign(holders[0], first, second);
    return sign == exchange_sign(holders.back(), first, second) ? sign : 0;
  }

  AxisValues sorted(AxisValues blocks) const {
    for (const AxisSets* sets : {&sets_, &pairs_}) {
      for (const std::vector<int>& set : *sets) {
        for (const int k : set) {
          for (int l = k; l > set[0] && blocks[l] < blocks[l - 1]; --l)
            std::swap(blocks[l], blocks[l - 1]);
        }
      }
    }
    return blocks;
  }

  void add_tuples(const AxisValues& blocks) {
    if (sorted(blocks) != blocks) return;
    unsigned shared = 0;
    for (const std::vector<int>& pair : pairs_)
      shared |= blocks[pair[0]] == blocks[pair[1]] ? 1U << pair[1] : 0;
    for (unsigned diagonal = 0; diagonal <= shared; ++diagonal) {
      if ((diagonal & ~shared) != 0) continue;
      BlockTuple& tuple = tuples_.emplace_back(BlockTuple{.blocks = blocks, .diagonal = diagonal});
      for (const AxisSets* sets : {&sets_, &pairs_}) {
        for (const std::vector<int>& set : *sets) measure(set, tuple);
      }
    }
  }

  void measure(const std::vector<int>& set, BlockTuple& tuple) const {
    int repeats = 0;
    for (const int d : set) {
      tuple.extents[d] = 1;
      if ((tuple.diagonal >> d & 1) != 0) continue;
      tuple.extents[d] = static_cast<int>(spaces_[d].blocks()[tuple.blocks[d]].size);
      repeats = d > set[0] && tuple.blocks[d] == tuple.blocks[d - 1] ? repeats + 1 : 0;
      if (repeats > 0) tuple.increasing |= 1U << d;
      // n choose (r + 1) = (n choose r) (n - r) / (r + 1)
      tuple.size = tuple.size * (tuple.extents[d] - repeats) / (repeats + 1);
    }
  }

  std::string labels_;
  AxisSets sets_;
  AxisSets pairs_;
  std::vector<Space> spaces_;
  std::vector<BlockTuple> tuples_;
};

using Tuples = std::vector<const BlockTuple*>;

inline index_t total_size(const Tuples& tuples) {
  index_t total = 0;
  for (const BlockTuple* tuple : tuples) total += tuple->size;
  return total;
}

/// A dense part of a product: all blocks of rows x summed and of summed x columns are allowed.
/// For symmetric tensors it is one spin and one irrep of the summed indices.
struct Sector {
  const BlockTuple* batch = nullptr;
  Tuples rows;
  Tuples columns;
  Tuples summed;
};

/// A product of two tensors as a batch of matrix products. Labels that are not `kept` are summed,
/// and `left` has them all.
struct ProductShape {
  Labelled left;
  Labelled right;
  IndexSide batch;
  IndexSide rows;
  IndexSide columns;
  IndexSide summed;

  ProductShape(const Labelled& first, const Labelled& second, std::string_view kept)
      : left(first),
        right(second),
        batch(labels_in(labels_in(left.labels, right.labels), kept), {left}, false),
        rows(labels_in(labels_not_in(left.labels, right.labels), kept), {left}, true),
        columns(labels_not_in(right.labels, left.labels), {right}, true),
        summed(labels_not_in(left.labels, kept), {left, right}, true) {}

  /// Sectors do not share a block of the result. They are found from the allowed blocks alone, so
  /// any pattern works.
  std::vector<Sector> sectors() const {
    std::vector<Sector> result;
    for (const BlockTuple& layer : batch.tuples()) {
      const Classes column_classes = classes(right, columns, layer);
      for (const auto& [row_reach, row_tuples] : classes(left, rows, layer)) {
        for (const auto& [column_reach, column_tuples] : column_classes) {
          Tuples common;
          for (std::size_t k = 0; k < row_reach.size(); ++k) {
            if (row_reach[k] == '1' && column_reach[k] == '1')
              common.push_back(&summed.tuples()[k]);
          }
          if (!common.empty()) result.push_back({&layer, row_tuples, column_tuples, common});
        }
      }
    }
    return result;
  }

  /// The layout that holds the product and no more, and its labels.
  Labelled result(int slot) const {
    const std::string labels = batch.labels() + rows.labels() + columns.labels();
    TensorOptions options{.closed_shell =
                              left.layout->closed_shell() && right.layout->closed_shell()};
    for (const IndexSide* side : {&rows, &columns}) {
      const auto inherit = [&](const AxisSets& from, AxisSets& to) {
        for (std::vector<int> set : from) {
          for (int& axis : set) axis = static_cast<int>(labels.find(side->labels()[axis]));
          if (set.size() > 1) to.push_back(set);
        }
      };
      inherit(side->sets(), options.antisymmetric);
      inherit(side->pairs(), options.symmetric);
    }
    const std::vector<Space> spaces = spaces_of(labels, {left, right});
    BlockLayout::check_size(spaces);
    const std::vector<AxisValues> reached = reached_blocks(labels, options);
    const auto allows = [&](const AxisValues& block) {
      return std::binary_search(reached.begin(), reached.end(), block);
    };
    return {std::make_shared<BlockLayout>(spaces, options, allows), labels, slot};
  }

 private:
  /// Tuples, by the summed tuples with which the operand allows them.
  using Classes = std::map<std::string, Tuples>;

  Classes classes(const Labelled& operand, const IndexSide& side, const BlockTuple& layer) const {
    Classes result;
    ByLabel blocks;
    blocks.set(batch.labels(), layer.blocks);
    for (const BlockTuple& tuple : side.tuples()) {
      blocks.set(side.labels(), tuple.blocks);
      std::string reach;
      for (const BlockTuple& inner : summed.tuples()) {
        blocks.set(summed.labels(), inner.blocks);
        reach += operand.layout->allows(blocks.get(operand.labels)) ? '1' : '0';
      }
      if (has(reach, '1')) result[reach].push_back(&tuple);
    }
    return result;
  }

  std::vector<AxisValues> reached_blocks(const std::string& labels,
                                         const TensorOptions& options) const {
    const std::vector<Symmetry> orders =
        signed_permutations(options.antisymmetric, options.symmetric);
    std::vector<AxisValues> reached;
    ByLabel blocks;
    const auto add_orders = [&](const AxisValues& block) {
      for (const Symmetry& order : orders) {
        reached.emplace_back();
        for (int d = 0; d < max_tensor_dims; ++d) reached.back()[d] = block[order.axes[d]];
      }
    };
    for (const Sector& sector : sectors()) {
      blocks.set(batch.labels(), sector.batch->blocks);
      for (const BlockTuple* row : sector.rows) {
        blocks.set(rows.labels(), row->blocks);
        for (const BlockTuple* column : sector.columns) {
          blocks.set(columns.labels(), column->blocks);
          add_orders(blocks.get(labels));
        }
      }
    }
    std::sort(reached.begin(), reached.end());
    return reached;
  }
};

}  // namespace hta::detail
