#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "hta/linalg/pivoting.hpp"
#include "hta/linalg/row_tree.hpp"

// Tournament pivoting (Grigori, Demmel and Xiang, SIAM J. Matrix Anal. Appl. 32, 1317, 2011). Each
// node of the tree keeps, of its children's rows, those that partial pivoting would choose. The
// root's winners become the panel's top rows, and every leaf then solves for its part of L.

namespace hta::detail {

/// The kernels for a panel of `width` columns. A buffer of candidates has their rows' numbers, and
/// then the rows as they stand in the matrix, by columns.
template <class T>
struct Tournament {
  enum Kernel { play, finish_leaf, record };

  struct Match {
    int buffers;  ///< Its children are those, the job's first, or else its first operands.
    int children;
    index_t rows;  ///< Of all of them together.
    bool is_final;
  };

  index_t width;
  index_t first_column;

  static std::size_t candidate_bytes(index_t rows, index_t columns) {
    return rows * (sizeof(index_t) + columns * sizeof(T));
  }

  void play_match(Frame& frame) const {
    const auto& match = frame.take<Match>();
    std::vector<index_t> numbers;
    std::vector<std::pair<index_t, MatrixRef<const T>>> sources;
    for (int k = 0; k < match.children; ++k) {
      const index_t place = std::ssize(numbers);
      if (k < match.buffers) {
        const index_t* listed = frame.buffer(k).as<index_t>();
        const auto count = static_cast<index_t>(frame.buffer(k).size / candidate_bytes(1, width));
        numbers.insert(numbers.end(), listed, listed + count);
        sources.emplace_back(place, MatrixRef<const T>::by_columns(
                                        reinterpret_cast<const T*>(listed + count), count, width));
      } else {
        sources.emplace_back(place, frame.take<BlockHandle>().open<const T>(frame));
        numbers.resize(place + sources.back().second.rows);
        std::iota(numbers.begin() + place, numbers.end(), frame.take<index_t>());
      }
    }
    const MatrixRef<T> stack = scratch_matrix<T>(frame, match.rows, width);
    for (const auto& [place, rows] : sources)
      copy_matrix(rows, stack.row_range(place, place + rows.rows));
    std::vector<index_t> pivots(match.rows < width ? 0 : width);
    if (match.is_final) {
      PanelLu<T>::factor(stack, pivots.data(), first_column);
    } else if (!pivots.empty()) {
      PanelLu<T>::select(stack, pivots.data());
    }
    std::vector<index_t> order(match.rows);
    std::iota(order.begin(), order.end(), 0);
    for (index_t j = 0; j < std::ssize(pivots); ++j) std::swap(order[j], order[pivots[j]]);
    order.resize(std::min(match.rows, width));
    if (match.is_final) {
      for (index_t& row : order) row = numbers[row];
      return announce(frame, match.buffers, order, stack.row_range(0, width));
    }
    const index_t count = std::ssize(order);
    auto* listed = reinterpret_cast<index_t*>(
        frame.allocate(frame.buffer(match.buffers), candidate_bytes(count, width)));
    const auto winners =
        MatrixRef<T>::by_columns(reinterpret_cast<T*>(listed + count), count, width);
    for (index_t j = 0; j < count; ++j) {
      std::size_t k = sources.size() - 1;
      while (sources[k].first > order[j]) --k;
      for (index_t c = 0; c < width; ++c)
        winners(j, c) = sources[k].second(order[j] - sources[k].first, c);
      listed[j] = numbers[order[j]];
    }
  }

  /// Writes the swaps that bring the winners to the top, and the outcome: their factors, and below
  /// those the top rows that they displace.
  void announce(Frame& frame, int buffer, const std::vector<index_t>& winners,
                MatrixIn<T> factors) const {
    auto* swaps =
        reinterpret_cast<index_t*>(frame.allocate(frame.buffer(buffer), width * sizeof(index_t)));
    for (index_t j = 0; j < width; ++j) {
      // A top row that an earlier swap displaced is where that swap put it.
      for (swaps[j] = winners[j]; swaps[j] < j;) swaps[j] = swaps[swaps[j]];
    }
    const MatrixRef<T> outcome = allocate_matrix<T>(frame, buffer + 1, 2 * width, width);
    copy_matrix(factors, outcome.row_range(0, width));
    copy_matrix(frame.take<BlockHandle>().open<const T>(frame),
                outcome.row_range(width, 2 * width));
  }

  /// The job's buffers are the swaps and the outcome.
  void finish(Frame& frame) const {
    const auto& handle = frame.take<BlockHandle>();
    const index_t first = frame.take<index_t>();
    if (first > 0 && handle.is_zero(frame)) return;
    const MatrixRef<T> leaf = handle.open<T>(frame);
    const MatrixRef<T> outcome = buffered_matrix<T>(frame, 1, width);
    std::map<index_t, index_t> moved;  // From a place to the row that is there now.
    for (index_t j = 0; j < width; ++j) {
      const index_t other = frame.buffer(0).as<index_t>()[j];
      std::swap(moved.try_emplace(j, j).first->second,
                moved.try_emplace(other, other).first->second);
    }
    const index_t top = first == 0 ? width : 0;
    for (const auto& [place, row] : moved) {
      if (place < first + top || place >= first + leaf.rows) continue;
      copy_matrix(outcome.row_range(width + row, width + row + 1),
                  leaf.row_range(place - first, place - first + 1));
    }
    copy_matrix(outcome.row_range(0, top), leaf.row_range(0, top));
    trsm<T>(outcome.row_range(0, width).transposed(), {.lower = true},
            leaf.row_range(top, leaf.rows).transposed());
  }

  void plan_matches(PlanBuilder& plan, const MatrixView& panel, BufferId swaps) const {
    const RowTree tree = tree_of_leaves(panel);
    const BufferId outcome = plan.buffer(2 * width * width * sizeof(T));
    std::vector<BufferId> candidates(tree.size());
    std::vector<index_t> counts(tree.size());
    tree.for_each_upward([&](int k) {
      const RowTree::Node& node = tree[k];
      if (node.children == 0) return void(counts[k] = length(node.rows));
      Match match{node.first_child < tree.leaves() ? 0 : node.children, node.children, 0,
                  k == tree.root()};
      for (int c = 0; c < node.children; ++c) match.rows += counts[node.first_child + c];
      counts[k] = std::min(match.rows, width);
      candidates[k] = plan.buffer(candidate_bytes(counts[k], width));
      plan.job(node.rank, play, urgency::critical).pass(match);
      for (int c = 0; c < match.buffers; ++c) plan.read(candidates[node.first_child + c]);
      match.is_final ? plan.write(swaps).write(outcome) : plan.write(candidates[k]);
      for (int c = match.buffers; c < node.children; ++c) {
        const Interval& rows = tree[node.first_child + c].rows;
        plan.pass(panel.use(plan, rows, panel.all(1), Access::read)).pass(rows.begin);
      }
      if (match.is_final) plan.pass(panel.use(plan, {0, width}, panel.all(1), Access::read));
    });
    RankGroup owners;
    for (int k = 0; k < tree.leaves(); ++k) owners.add(tree[k].rank);
    plan.share(outcome, owners);
    plan.share(swaps);
    for (int k = 0; k < tree.leaves(); ++k) {
      if (tree[k].rank != plan.rank()) continue;
      plan.job(plan.rank(), finish_leaf, urgency::critical).read(swaps).read(outcome);
      plan.pass(panel.use(plan, tree[k].rows, panel.all(1), Access::update))
          .pass(tree[k].rows.begin);
    }
  }
};

/// As `factor_panel`.
template <class T>
Swaps factor_panel_by_tournament(const MatrixView& panel, index_t first, const MatrixView& pivots) {
  const Tournament<T> game{panel.extent(1), panel.array_index(1, 0)};
  Bindings bindings = step_bindings(
      "lu_factor", {&panel, &pivots},
      blas_kernels([game](Frame& frame) { game.play_match(frame); },
                   [game](Frame& frame) { game.finish(frame); }, swap_recorder(first)));
  bindings.buffers.resize(1);
  submit(bindings, [&](PlanBuilder& plan) {
    const BufferId swaps = plan.bound(0, panel.first_owner(), game.width * sizeof(index_t));
    panel.may_own(1, panel.first_tile(1)) ? game.plan_matches(plan, panel, swaps)
                                          : plan.share(swaps);
    record_swaps(plan, swaps, Tournament<T>::record, pivots);
    plan.writes(panel.view());
  });
  return bindings.buffers[0];
}

}  // namespace hta::detail
