#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "hta/tensor/block_move.hpp"
#include "hta/tensor/rounds.hpp"

// One rank's part in a product of two tensors.

namespace hta::detail {

/// The shape of a stack of dense matrices, each stored by rows or by columns.
struct MatrixStack {
  index_t layers = 1;
  index_t rows = 0;
  index_t columns = 0;
  bool by_rows = true;

  index_t size() const { return layers * rows * columns; }
  index_t leading() const { return by_rows ? columns : rows; }

  DensePatch patch_at(index_t row, index_t column) const {
    return {by_rows ? row * columns + column : column * rows + row, leading(), rows * columns};
  }
};

/// All the panels that a product makes of one tensor, on all ranks.
struct Packing {
  int slot = 0;
  std::uint64_t key = 0;        ///< Equal for equal panels of one tensor on the same ranks.
  std::vector<index_t> shares;  ///< The `weight` of those on each of the plan's ranks.
  int own_panels = 0;
  bool relayed = false;  ///< Its tiles go down trees.
};

/// Blocks of an operand, permuted and packed side by side as a matrix, on one rank.
struct OperandPanel {
  int packing = 0;
  int share = 0;  ///< Its rank's position among the plan's.
  int place = 0;  ///< Its position among the packing's own panels, if it is one of them.
  int uses = 0;
  int blocks = 0;
  MatrixStack shape;
  /// The weight of its share up to and including itself.
  index_t end = 0;
  /// By packing, the weight of its rank's panels that are between their first and their last use
  /// when this one is made, itself included.
  std::array<index_t, 2> waiting{};
  /// Of another rank's panel, only those that this rank owns, or reads too if they are `relayed`.
  std::vector<int> tiles;
  std::vector<BlockMove> moves;

  /// Its elements, and an allowance for the records that keep it.
  index_t weight() const { return shape.size() + 64; }
};

/// One block of a job's result on its way to another rank.
struct ResultBlock {
  DensePatch from;
  MatrixStack shape;  ///< By rows.
  index_t to = 0;
};

/// What one owner adds to its tiles from one job's result. A remote owner is sent the `pieces`,
/// and its moves read those.
struct Contribution {
  int rank = 0;
  index_t size = 0;
  std::vector<ResultBlock> pieces;
  std::vector<int> tiles;
  std::vector<BlockMove> moves;
};

/// result = sum of left x right over pairs of panels, all on `rank`.
struct Multiplication {
  int rank = 0;
  MatrixStack result;
  /// Left and right in turn. Of another rank's job, only those that have tiles of this rank.
  std::vector<int> panels;
  /// Of another rank's job, only the one to this rank.
  std::vector<Contribution> contributions;
};

struct ContractionPlan {
  std::vector<int> ranks;         ///< Those that have jobs.
  std::vector<Packing> packings;  ///< One for each operand, or one for a tensor times itself.
  std::vector<OperandPanel> panels;
  /// The jobs that this rank does, sends tiles to or gets results from.
  Rounds<Multiplication> multiplications;
  int orders = 1;  ///< The orders of the summed indices that each packed one stands for.
};

/// Sets each panel's `waiting`, in a plan that still has all jobs.
inline void measure_waiting(ContractionPlan& plan) {
  std::vector<std::array<index_t, 2>> waiting(plan.ranks.size());
  std::vector<int> used(plan.panels.size());
  for (const Multiplication& job : plan.multiplications.items()) {
    for (const int number : job.panels) {
      OperandPanel& panel = plan.panels[number];
      if (used[number]++ == 0) {
        waiting[panel.share][panel.packing] += panel.weight();
        panel.waiting = waiting[panel.share];
      }
      if (used[number] == panel.uses) waiting[panel.share][panel.packing] -= panel.weight();
    }
  }
}

/// Drops the jobs and panels in which `rank` has no part.
inline void keep_own_part(ContractionPlan& plan, int rank) {
  std::vector<int> renumbered(plan.panels.size(), -1);
  std::vector<OperandPanel> panels;
  for (std::size_t k = 0; k < plan.panels.size(); ++k) {
    if (plan.ranks[plan.panels[k].share] != rank && plan.panels[k].tiles.empty()) continue;
    renumbered[k] = static_cast<int>(panels.size());
    panels.push_back(std::move(plan.panels[k]));
  }
  plan.panels = std::move(panels);
  plan.multiplications.keep_if([&](Multiplication& job) {
    for (int& number : job.panels) number = renumbered[number];
    std::erase(job.panels, -1);
    return !job.panels.empty() || !job.contributions.empty();
  });
}

}  // namespace hta::detail
